"""The graph as PageRank sees it under a half-life.

Rank is shared in proportion, so only the differences between one vertex's edge times matter, and
the clock drops out: an arc weighs its weight times 2**(time / half-life). That is far beyond a
double, so each vertex's arcs are scaled by a power of two of its own, its level. The level follows
from the live edges alone, which keeps the bits whatever the history. When it changes, the vertex's
arcs are removed and added again.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from gpu_lollipop.base.arrays import Array, module_of
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.engine.adjacency import Adjacency
from gpu_lollipop.engine.log import Cursor, Doomed, EdgeLog
from gpu_lollipop.engine.team import Team
from gpu_lollipop.primitives.buffers import distinct, fetch, with_room
from gpu_lollipop.primitives.layout import IN, OUT, Rows
from gpu_lollipop.primitives.protocol import Backend

# A level spans 2**LEVEL_BITS half-lives. A vertex's heaviest arc is then within 2**128 of 1,
# and one that rounds to 0 is over 2**900 times lighter.
LEVEL_BITS = 8
NO_LEVEL = -(2**63)
# Of 2**x for x from 0 to 1, highest power first. The next term is below a double's last bit.
_TAYLOR = [
    float(Fraction("0.69314718055994530942") ** n / math.factorial(n)) for n in range(16, -1, -1)
]


class _Arcs(NamedTuple):
    """Each weighs `fraction` * 2**`power`."""

    places: Array  # in the store's log: the edge if it is directed, else the end that it leaves by
    owner: Array
    target: Array
    fraction: Array
    power: Array

    @property
    def level(self) -> Array:
        return self.power >> LEVEL_BITS


class DecayedArcs:
    """A directed graph with a log and adjacencies of its own, which follows the store's log."""

    directed = True
    # For each vertex: its level; and of its arcs that are held here, those of that level, and all.
    _level: Array
    _top: Array
    _count: Array
    # From a place to its arc in this log, and back.
    _arc_at: Array
    _place_of: Array

    def __init__(self, backend: Backend, from_directed: bool, team: Team) -> None:
        self.backend, self.team = backend, team
        self._ways = 1 if from_directed else 2
        self._cursor: Cursor | None = None
        self._clear(Fraction(0))

    def outgoing(self) -> Rows:
        return self._outgoing.rows(self.log, self._vertices)

    def incoming(self) -> Rows:
        return self._incoming.rows(self.log, self._vertices)

    def catch_up(self, source: EdgeLog, vertices: int, half_life: Fraction) -> None:
        """`half_life` is in the ticks of the log's times."""
        self._vertices, xp, team = vertices, self.backend.xp, self.team
        if not team.total(self._cursor != source.cursor or half_life != self._half_life):
            return
        change, self._cursor = source.since(self._cursor), None
        mostly_dead = team.total(self.log.dead - self.log.live) > 0
        if change.restart or half_life != self._half_life or mostly_dead:
            self._clear(half_life)
            change = source.since(None)
        self._level = with_room(self._level, vertices, NO_LEVEL)
        self._top, self._count = with_room(self._top, vertices), with_room(self._count, vertices)
        self._arc_at = with_room(self._arc_at, self._ways * source.size)
        removed = self._arcs(source, change.removed)
        self._remove(removed)
        added = self._arcs(source, source.span(change.first).alive.nonzero()[0] + change.first)
        outgrown = added.owner[added.level > self._level[added.owner]]
        emptied = removed.owner[self._top[removed.owner] == 0]
        if team.size > 1:
            outgrown, emptied = team.joined(distinct(outgrown), distinct(emptied))
            emptied = emptied[team.combine(self._top[emptied]) == 0]
        stale = xp.concatenate([outgrown, emptied])
        if len(relevelled := stale[self._count[stale] > 0]):
            moved = self._weighed(source, self._places_of(relevelled))
            self._remove(moved)
            added = _Arcs._make(map(xp.concatenate, zip(added, moved, strict=True)))
        self._level[stale] = NO_LEVEL
        xp.maximum.at(self._level, added.owner, added.level)
        if team.size > 1:
            self._level[stale] = team.combine(self._level[stale], "maximum")
        self._add(added)
        self._cursor = source.cursor

    def _clear(self, half_life: Fraction) -> None:
        backend, xp = self.backend, self.backend.xp
        self._half_life, self.log = half_life, EdgeLog(backend)
        self.log.room(0, weighted=True, timed=False)
        self._outgoing, self._incoming = Adjacency(backend, OUT), Adjacency(backend, IN)
        self._level = xp.zeros(0, np.int64)
        self._top, self._count = xp.zeros(0, np.int32), xp.zeros(0, np.int32)
        self._arc_at, self._place_of = xp.zeros(0, np.int32), xp.zeros(0, np.uint32)

    def _arcs(self, source: EdgeLog, edges: Array) -> _Arcs:
        """The ways in which these edges carry rank."""
        xp, (ends, _, weight, _) = self.backend.xp, source.columns
        places = edges.astype(np.int64, copy=False)
        if weight is not None:
            places = places[weight[places] > 0]
        if self._ways == 2:
            places = 2 * places
            places = xp.concatenate([places, places[ends[places] != ends[places + 1]] + 1])
        return self._weighed(source, places)

    def _weighed(self, source: EdgeLog, places: Array) -> _Arcs:
        xp, (ends, _, weight, time) = self.backend.xp, source.columns
        edges, end = (places, 2 * places) if self._ways == 1 else (places >> 1, places)
        power, fraction = _growth(places if time is None else time[edges], self._half_life)
        if weight is not None:
            leading, exponent = xp.frexp(weight[edges])
            power, fraction = power + exponent, fraction * leading
        else:
            power, fraction = power + 1, fraction / 2  # as `frexp` splits a weight of 1
        return _Arcs(places, ends[end].astype(np.int64), ends[end ^ 1], fraction, power)

    def _places_of(self, vertices: Array) -> Array:
        chosen, arcs = self.backend.xp.zeros(self._vertices, bool), self.log.span()
        chosen[vertices] = True
        live = (chosen[arcs.ends[::2]] & arcs.alive).nonzero()[0]
        return self._place_of[live].astype(np.int64)

    def _tally(self, arcs: _Arcs, sign: int) -> None:
        xp, on_top = self.backend.xp, arcs.level == self._level[arcs.owner]
        xp.add.at(self._top, arcs.owner, sign * on_top.astype(np.int32))
        xp.add.at(self._count, arcs.owner, np.int32(sign))

    def _remove(self, arcs: _Arcs) -> None:
        doomed = [Doomed(self._arc_at[arcs.places])]
        self.log.reserve_dead(doomed)
        self.log.commit(self.log.size, doomed)
        self._tally(arcs, -1)

    def _add(self, arcs: _Arcs) -> None:
        xp, first, stop = self.backend.xp, self.log.size, self.log.size + len(arcs.places)
        self._tally(arcs, 1)
        middle = (self._level[arcs.owner] << LEVEL_BITS) + (1 << LEVEL_BITS - 1)
        power = xp.maximum(arcs.power - middle, np.iinfo(np.int16).min).astype(np.int32)
        ends, alive, weight, _ = self.log.room(stop - first, weighted=True, timed=False)
        assert weight is not None
        ends[::2], ends[1::2], alive[:] = arcs.owner, arcs.target, True
        weight[:] = xp.ldexp(arcs.fraction, power)
        self._arc_at[arcs.places] = xp.arange(first, stop, dtype=np.int32)
        self._place_of = with_room(self._place_of, stop)
        self._place_of[first:stop] = arcs.places
        self.log.commit(stop, [])


def _half_lives(ticks: Array, half_life: Fraction) -> tuple[Array, Array]:
    """Each time in half-lives: the whole number exactly, and the fraction as a double."""
    length, parts = half_life.as_integer_ratio()
    if length * parts >= 2**63 or (
        parts > length and len(ticks) and fetch(abs(ticks).max())[0] >= 2**62 * half_life
    ):
        raise InputError(f"{Option('half_life')} does not fit 64 bits beside these times: round it")
    xp = module_of(ticks)
    whole, rest = xp.divmod(ticks, length)
    if parts > 1:
        more, rest = xp.divmod(rest * parts, length)
        whole = whole * parts + more
    return whole, rest / float(length)


def _growth(ticks: Array, half_life: Fraction) -> tuple[Array, Array]:
    """2**(time / half-life), as a power and a factor from 1 to 2.

    By plain multiplying and adding, since `exp2` rounds differently on a CPU and a GPU.
    """
    whole, part = _half_lives(ticks, half_life)
    factor = part * _TAYLOR[0]
    for coefficient in _TAYLOR[1:-1]:
        factor += coefficient
        factor *= part
    return whole, factor + 1.0
