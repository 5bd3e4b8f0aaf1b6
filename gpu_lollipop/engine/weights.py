"""Each vertex's total out-weight, exact enough to survive deleting a huge edge beside tiny ones.

Weights are scaled by the vertex's largest and summed in two integer limbs, so the total depends
on the live edges alone and not on their history. A change costs O(1) unless it alters the largest
weight's exponent, and then the vertex's row is summed again.
"""

import numpy as np

from gpu_lollipop.arrays import Array, module_of
from gpu_lollipop.engine.buffers import with_room
from gpu_lollipop.engine.layout import Edges
from gpu_lollipop.engine.log import Change
from gpu_lollipop.engine.store import Store

LIMB = 2.0**32
NO_EXPONENT = -2000  # below any double's
# Summing the whole log goes in slices, so that its temporaries stay small beside the graph.
SLICE = 1 << 22


def _exponents(weight: Array) -> Array:
    """Rounded up to even, so that the total's square root scales exactly."""
    return (module_of(weight).frexp(weight)[1] + 1) & -2


class OutWeights:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._xp = store.backend.xp

    def update(self, change: Change) -> Array:
        """Take in the change, and return the square root of each vertex's total."""
        xp, log, vertices = self._xp, self._store.log, self._store.ids.count
        if change.restart:
            self._exponent, self._top = xp.zeros(0, np.int32), xp.zeros(0, np.int32)
            self._high, self._low = xp.zeros(0, np.int64), xp.zeros(0, np.int64)
            self._root = xp.zeros(0, np.float64)
        self._exponent = with_room(self._exponent, vertices, NO_EXPONENT)
        self._top, self._high, self._low, self._root = (
            with_room(column, vertices) for column in (self._top, self._high, self._low, self._root)
        )
        if change.restart:
            parts = [log.span(at, min(at + SLICE, log.size)) for at in range(0, log.size, SLICE)]
            for part in parts:
                self._raise_exponents(*self._arcs(part))
            for part in parts:
                self._add(*self._arcs(part), 1)
            self._take_roots(slice(None))
        else:
            self._apply(self._arcs(log.span(change.first)), self._arcs(log.take(change.removed)))
        return self._root[:vertices]

    def _apply(self, added: tuple[Array, Array], removed: tuple[Array, Array]) -> None:
        xp = self._xp
        self._add(*removed, -1)
        owner, weight = added
        fits = _exponents(weight) <= self._exponent[owner]
        self._add(owner[fits], weight[fits], 1)
        self._top[owner[~fits]] = 0
        touched = xp.concatenate([owner, removed[0]])
        stale = touched[self._top[touched] == 0]
        if len(stale):
            self._sum_rows(xp.unique(stale))
        self._take_roots(touched)

    def _sum_rows(self, vertices: Array) -> None:
        xp, rows = self._xp, self._store.outgoing()
        self._exponent[vertices] = NO_EXPONENT
        self._high[vertices] = self._low[vertices] = 0
        size = rows.size[vertices].astype(np.int64)
        owner = xp.repeat(vertices, size)
        place = xp.repeat(rows.start[vertices] - (size.cumsum() - size), size)
        weight = rows.weights[place + xp.arange(len(owner))]  # type: ignore[index]
        owner, weight = owner[weight > 0], weight[weight > 0]  # a hole weighs nothing
        self._raise_exponents(owner, weight)
        self._add(owner, weight, 1)

    def _arcs(self, edges: Edges) -> tuple[Array, Array]:
        """The owner and weight of each way that a live edge carries rank."""
        assert edges.weight is not None
        # NumPy would widen 32-bit indices again at each use.
        xp, src, dst = self._xp, edges.ends[::2].astype(np.int64), edges.ends[1::2]
        forward = edges.alive & (edges.weight > 0)
        if self._store.directed:
            return src[forward], edges.weight[forward]
        back = forward & (src != dst)
        return (
            xp.concatenate([src[forward], dst[back]]),
            xp.concatenate([edges.weight[forward], edges.weight[back]]),
        )

    def _raise_exponents(self, owner: Array, weight: Array) -> None:
        self._xp.maximum.at(self._exponent, owner, _exponents(weight))

    def _add(self, owner: Array, weight: Array, sign: int) -> None:
        xp, exponent = self._xp, self._exponent[owner]
        scaled = xp.ldexp(weight, 32 - exponent)
        high = xp.floor(scaled)
        xp.add.at(self._high, owner, (sign * high).astype(np.int64))
        xp.add.at(self._low, owner, (sign * xp.rint((scaled - high) * LIMB)).astype(np.int64))
        xp.add.at(self._top, owner, sign * (_exponents(weight) == exponent).astype(np.int32))

    def _take_roots(self, vertices: Array) -> None:
        xp = self._xp
        total = (self._high[vertices] + self._low[vertices] / LIMB) / LIMB
        self._root[vertices] = xp.ldexp(xp.sqrt(total), self._exponent[vertices] // 2)
