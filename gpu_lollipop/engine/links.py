"""The graph with direction, loops and parallel edges ignored. Each adjacent pair is one link.

A link keeps its number and its places when its last edge goes, so the graph before a change can
be read beside the graph after it.
"""

import numpy as np

from gpu_lollipop.base.arrays import Array, module_of
from gpu_lollipop.engine.adjacency import Adjacency
from gpu_lollipop.engine.ids import IntegerIds
from gpu_lollipop.engine.log import EdgeLog
from gpu_lollipop.primitives.buffers import distinct, packed, with_room
from gpu_lollipop.primitives.layout import BOTH, IS, WAS, Links
from gpu_lollipop.primitives.protocol import Backend


def link_keys(ends: Array) -> Array:
    """For each edge but a loop, its lower end above its higher, as int64."""
    xp, src, dst = module_of(ends), ends[::2], ends[1::2]
    keys: Array = xp.minimum(src, dst).astype(np.int64)
    keys <<= 32
    keys |= xp.maximum(src, dst)
    return keys[src != dst]


class _LinkNumbers(IntegerIds):
    """Links are numbered as vertices are, and the loops read the table themselves."""

    _sparsest_direct = 0

    @property
    def table(self) -> Array:
        return self._index_for(self.count).table


class LinkIndex:
    def __init__(self, backend: Backend, ends: Array) -> None:
        xp = self._xp = backend.xp
        self._numbers = _LinkNumbers(backend)
        self._log, self._adjacency = EdgeLog(backend), Adjacency(backend, BOTH)
        self._edges = xp.zeros(0, np.int32)  # how many each link stands for
        self._state = xp.zeros(0, np.uint8)
        self._count(ends, 1)
        self._state[: self._numbers.count] = WAS | IS
        self._changed = xp.zeros(0, np.int32)

    def update(self, removed: Array, added: Array, vertices: int) -> tuple[Links, Array]:
        """Take in a change, as the ends of edges. Also returns the links that came or went."""
        earlier = self._changed
        self._state[earlier] = (self._edges[earlier] > 0) * np.uint8(WAS | IS)
        touched = distinct(self._xp.concatenate([self._count(removed, -1), self._count(added, 1)]))
        before = self._state[touched] & WAS
        state = before | (self._edges[touched] > 0) * np.uint8(IS)
        self._state[touched], self._changed = state, touched[(state == WAS) | (state == IS)]
        numbers, rows = self._numbers, self._adjacency.rows(self._log, vertices)
        return Links(numbers.table, numbers.keys, self._state, rows), self._changed

    def _count(self, ends: Array, sign: int) -> Array:
        keys, known = link_keys(ends), self._numbers.count
        links = self._numbers.number_keys(keys, keys, None)[0][::2]
        if (count := self._numbers.count) > known:
            room = self._log.room(count - known, weighted=False, timed=False)
            packed(room.ends)[:], room.alive[:] = self._numbers.keys[known:], True
            self._log.commit(count, [])
            self._edges, self._state = with_room(self._edges, count), with_room(self._state, count)
        self._xp.add.at(self._edges, links, np.int32(sign))
        return links
