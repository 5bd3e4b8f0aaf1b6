"""Each vertex's neighbours, kept up with the log in amortised O(change).

A row has slack behind it. One that outgrows its slack moves to the end of the pool, and when the
pool is full all rows are packed again in vertex order. A removed edge leaves a hole, and when
there are many the rows are packed without them.
"""

from typing import Literal

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.engine.log import CARRIED_SHARE, Cursor, EdgeLog, NetChange
from gpu_lollipop.primitives.buffers import resized, with_room
from gpu_lollipop.primitives.layout import BOTH, Rows
from gpu_lollipop.primitives.protocol import Backend

# Holes are closed once there is one for this many live edges. That is just before the rows of a
# graph of steady size would outgrow their slack.
EDGES_PER_HOLE = 5
# Fewer are not worth the calls.
FEWEST_CLOSED = 64
# The pool's room for rows that move, as a share of the rest: at first, and once it has filled.
RESERVE, GROWING_RESERVE = 1 / 10, 1 / 4
# Very many edges are appended in slices, or the work space would be larger than the rows.
SMALLEST_SLICE, MOST_SLICES = 1 << 24, 4


class Adjacency:
    """`beside` says what `Rows.weights` holds for each entry: its weight, its edge or nothing.

    Only the first kind has its holes closed, and can be carried over a compaction.
    """

    def __init__(
        self, backend: Backend, side: int, beside: Literal["weight", "edge"] | None = "weight"
    ) -> None:
        self._backend = backend
        self._beside = beside
        self._side = side
        self._places_per_edge = 2 if side == BOTH else 1
        self.clear()

    def clear(self, weighted: bool = False) -> None:
        xp = self._backend.xp
        columns = [xp.zeros(0, dtype) for dtype in (np.int64, np.int32, np.int32, np.uint32)]
        self._rows = Rows._make([*columns, xp.zeros(0, np.float64) if weighted else None, 0])
        self._hints = xp.zeros(0, np.uint16)
        self._used = self._holes = 0
        self._cursor: Cursor | None = None

    def rows(self, log: EdgeLog, vertices: int) -> Rows:
        cursor = log.cursor
        if self._cursor == cursor and len(self._rows.start) >= vertices:
            return self._rows
        change, self._cursor = log.since(self._cursor), None
        if change.restart:
            weighted = self._beside == "weight" and log.columns.weight is not None
            self.clear(weighted or self._beside == "edge")
        if len(self._rows.start) < vertices:
            start, size, capacity = (with_room(column, vertices) for column in self._rows[:3])
            self._rows = self._rows._replace(start=start, size=size, capacity=capacity)
        if len(change.died):
            self._erase(log, change)
            self._holes += len(change.died)  # or fewer
            many = max(FEWEST_CLOSED, max(log.live, vertices) // EDGES_PER_HOLE)
            if self._beside == "weight" and self._holes > many:
                self._close_holes(log, change.first, vertices)
        step = max(SMALLEST_SLICE, log.size // MOST_SLICES + 1)
        for first in range(change.first, log.size, step):
            self._append(log, first, min(first + step, log.size), vertices)
        self._cursor = cursor
        return self._rows

    def carry_over(self, old: EdgeLog, vertices: int, ranks: Array, new: EdgeLog) -> None:
        """Follow a compaction."""
        behind = old.since(self._cursor)
        if behind.first - len(behind.died) < CARRIED_SHARE * old.size:
            self.clear()
            return
        self.rows(old, vertices)
        self._cursor, hints = None, self._by_edge(self._hints)[: old.size]
        self._hints = self._backend.xp.zeros(self._places_per_edge * new.capacity, np.uint16)
        self._backend.keep_items(ranks, hints, self._by_edge(self._hints))
        self._cursor = new.cursor

    def renumber(self, kept: Array, renumbering: Array) -> None:
        """Keep these vertices' rows. The others have no edge left."""
        if self._cursor is not None:
            xp, rows = self._backend.xp, self._rows
            shifted = xp.concatenate([xp.zeros(1, np.int32), renumbering + 1]).view(np.uint32)
            columns = rows.start[kept], rows.size[kept], rows.capacity[kept], shifted[rows.entries]
            self._rows = Rows(*columns, rows.weights, rows.longest)

    def _by_edge(self, hints: Array) -> Array:
        return hints.view(f"u{2 * self._places_per_edge}")

    def _erase(self, log: EdgeLog, change: NetChange) -> None:
        edges, died, placed, hints = log.columns, change.died, change.first, self._hints
        if self._beside == "edge":
            # The loop tells twins apart by weight, so it is shown a log of just these, numbered.
            removed = change.removed
            edges = log.take(removed)._replace(weight=removed.astype(np.float64))
            hints, placed = self._by_edge(hints)[removed].view(np.uint16), len(removed)
            died = self._backend.xp.arange(placed, dtype=np.int32)
        self._backend.erase_places(self._rows, edges, self._side, died, placed, hints)

    def _close_holes(self, log: EdgeLog, placed: int, vertices: int) -> None:
        ranks = self._backend.rank_kept(self._rows.entries != 0)
        self._backend.follow_places(self._rows, log.span(0, placed), self._side, ranks, self._hints)
        self._pack(vertices, RESERVE, ranks)
        self._holes = 0

    def _append(self, log: EdgeLog, first: int, stop: int, vertices: int) -> None:
        backend, rows, edges = self._backend, self._rows, log.span(first, stop)
        if self._beside == "edge":
            edges = edges._replace(weight=backend.xp.arange(first, stop, dtype=np.float64))
        if len(self._hints) < self._places_per_edge * log.size:
            self._hints = resized(self._hints, self._places_per_edge * log.capacity)
        hints = self._hints[self._places_per_edge * first :]
        move = backend.append_places(rows, edges, self._side, hints, self._used)
        self._used = move.used
        if move.used > len(rows.entries):
            rows.start[move.vertices], rows.capacity[move.vertices] = move.source, move.filled
            self._pack(vertices, GROWING_RESERVE if first else RESERVE)
            backend.fill_places(self._rows, edges, self._side, move.claims, hints)
        elif move.longest > rows.longest:
            self._rows = rows._replace(longest=move.longest)

    def _pack(self, vertices: int, reserve: float, ranks: Array | None = None) -> None:
        xp, rows = self._backend.xp, self._rows
        move = self._backend.plan_rows(rows, xp.arange(vertices, dtype=np.int32), ranks)
        # Room in step with the vertices too, since packing visits every one of them.
        pool = move.used + int((move.used + vertices) * reserve)
        entries = xp.zeros(pool, np.uint32)
        weights = None if rows.weights is None else xp.zeros(pool, np.float64)
        if len(rows.entries):
            self._backend.move_rows(rows, move, entries, weights, ranks)
        self._rows, self._used = Rows(*rows[:3], entries, weights, move.longest), move.used
