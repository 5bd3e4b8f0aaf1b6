"""The edges in order of arrival, and how everything derived from them keeps up.

The log is the truth. Indexes and algorithms each hold a `Cursor` and catch up when next needed,
so one that is never needed costs nothing. Compaction makes a new log, which voids the cursors.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.primitives.buffers import packed, resized, unpacked, with_room
from gpu_lollipop.primitives.layout import Edges
from gpu_lollipop.primitives.protocol import Backend

MOST_EDGES = 2**31 - 2
NO_TIME = -(2**63)
# An index is carried over a compaction if it has seen this share of the log. One that is further
# behind is hardly in use, and is dropped.
CARRIED_SHARE = 0.9
# The log grows in step with its live edges. If only the dead ones gain, it will soon be compacted.
LEAST_GROWTH, MOST_GROWTH = 1.12, 1.3
# The list of dead edges starts at this fraction of the log, or small batches would each copy it.
FIRST_DEAD_DIVISOR = 32


class Cursor(NamedTuple):
    epoch: object
    size: int
    dead: int


class NetChange(NamedTuple):
    """The net change since a cursor: an edge that came and went in between is no part of it."""

    first: int  # the live edges from here on are new
    died: Array  # int32: the edges removed since, of which those below `first` count
    restart: bool  # the cursor was void, so the change is from an empty graph

    @property
    def removed(self) -> Array:
        """The edges that count. On a GPU this waits, which `EdgeLog.removed` does not."""
        return self.died[self.died < self.first]

    def size(self, log: EdgeLog) -> int:
        """At most this many edges came or went."""
        return len(self.died) + log.size - self.first


class Doomed(NamedTuple):
    edges: Array  # int32, and -1 for none
    delete: Array | None = None  # if there is an edge for each event, which of them are deletes


class EdgeLog:
    def __init__(self, backend: Backend, edges: Edges | None = None) -> None:
        self._backend = backend
        xp = backend.xp
        self.columns = edges or Edges(xp.zeros(0, np.int32), xp.zeros(0, bool), None, None)
        self.size = len(self.columns.alive)
        self.dead = 0
        self._dead_edges = xp.zeros(0, np.int32)
        self._counts = xp.zeros(2, np.int64)  # of dead edges, and a batch's unmatched deletes
        self._epoch = object()
        self._live_when_grown = self.size  # or when the first edge died

    @property
    def capacity(self) -> int:
        """What the columns have room for. Indexes make their arrays by edge as long."""
        return len(self.columns.alive)

    @property
    def live(self) -> int:
        return self.size - self.dead

    @property
    def cursor(self) -> Cursor:
        return Cursor(self._epoch, self.size, self.dead)

    def void_cursors(self) -> None:
        self._epoch = object()

    def since(self, cursor: Cursor | None) -> NetChange:
        if cursor is None or cursor.epoch is not self._epoch:
            return NetChange(0, self._dead_edges[:0], True)
        return NetChange(cursor.size, self._dead_edges[cursor.dead : self.dead], False)

    def removed(self, change: NetChange) -> Edges:
        """Copies of the edges that died, marked alive where they count."""
        return self._copies(change.died, change.died < change.first)

    def span(self, first: int = 0, stop: int | None = None) -> Edges:
        stop = self.size if stop is None else stop
        ends, alive, weight, time = self.columns
        return Edges(
            ends[2 * first : 2 * stop],
            alive[first:stop],
            None if weight is None else weight[first:stop],
            None if time is None else time[first:stop],
        )

    def take(self, edges: Array) -> Edges:
        """Copies of these edges, all marked alive."""
        return self._copies(edges, self._backend.xp.ones(len(edges), bool))

    def _copies(self, edges: Array, alive: Array) -> Edges:
        ends, _, weight, time = self.columns
        return Edges(
            unpacked(packed(ends)[edges]),
            alive,
            None if weight is None else weight[edges],
            None if time is None else time[edges],
        )

    def live_edges(self) -> Edges:
        return self.take(self.span().alive.nonzero()[0]) if self.dead else self.span()

    def live_ends(self, first: int = 0, stop: int | None = None) -> Array:
        ends, alive, _, _ = self.span(first, stop)
        return unpacked(packed(ends)[alive]) if self.dead else ends

    def room(self, count: int, weighted: bool, timed: bool) -> Edges:
        """Space behind the log's end to stage adds in, where `commit` will find them."""
        first, stop = self.size, self.size + count
        if stop > MOST_EDGES:
            raise InputError(f"a graph holds at most {MOST_EDGES:,} edges on one machine or worker")
        if weighted and self.columns.weight is None:
            self.void_cursors()
            self.columns = self.columns._replace(weight=self._backend.xp.ones(first, np.float64))
        if timed and self.columns.time is None:
            time = self._backend.xp.full(first, NO_TIME, np.int64)
            self.columns = self.columns._replace(time=time)
        if not self.dead:
            self._live_when_grown = first
        for column in self.columns[1:]:
            if column is not None and len(column) < stop:
                self._grow(stop)
                break
        return self.span(first, stop)

    def _grow(self, stop: int) -> None:
        if stop > (capacity := self.capacity):
            gain = (self.live - self._live_when_grown) / self.size if self.dead else 1
            growth = min(max(1 + 2 * gain, LEAST_GROWTH), MOST_GROWTH)
            capacity = max(stop, int(growth * self.size))
            self._live_when_grown = self.live
        # Each column is let go before the next is copied, which lowers the peak of memory.
        for name, length in zip(Edges._fields, (2 * capacity, *[capacity] * 3), strict=True):
            if (column := getattr(self.columns, name)) is not None and len(column) < length:
                self.columns = self.columns._replace(**{name: resized(column, length)})

    def compacted(self, ranks: Array) -> EdgeLog:
        """A log of the live edges, which these are the ranks of."""
        xp, (ends, _, weight, time) = self._backend.xp, self.span()
        capacity = int(LEAST_GROWTH * self.live)

        def kept(column: Array) -> Array:
            items = xp.empty(capacity, column.dtype)
            self._backend.keep_items(ranks, column, items)
            return items

        beside = (None if column is None else kept(column) for column in (weight, time))
        log = EdgeLog(
            self._backend, Edges(unpacked(kept(packed(ends))), xp.ones(capacity, bool), *beside)
        )
        log.size = self.live
        return log

    def reserve_dead(self, doomed: list[Doomed]) -> None:
        count = self.dead + sum(len(edges) for edges, _ in doomed)
        if count > len(self._dead_edges):
            self._dead_edges = with_room(
                self._dead_edges, max(count, self.size // FIRST_DEAD_DIVISOR)
            )

    def commit(self, size: int, doomed: list[Doomed]) -> int:
        """Accept the staged adds and kill edges. Returns how many deletes found no edge.

        It allocates nothing on the device, and doing it twice is as doing it once.
        """
        self.size, unmatched = size, 0
        for part in doomed:
            self._backend.kill_edges(self.columns.alive, *part, self._dead_edges, self._counts)
        if doomed:
            self.dead, unmatched = self._counts.tolist()
        return unmatched if doomed and doomed[0].delete is not None else 0
