"""Launchers for rows.cu."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.kernels import launch as cuda
from gpu_lollipop.kernels.workspace import Workspace
from gpu_lollipop.primitives.layout import BOTH, ROW_ALIGN, Edges, Placement, Rows


class RowKernels(Workspace):
    def append_places(
        self, rows: Rows, edges: Edges, side: int, hints: Array, used: int
    ) -> Placement:
        places = self.xp.empty(len(edges.ends if side == BOTH else edges.alive), np.int32)
        most = min(len(places), len(rows.size))
        move = self.scratch("grown", most, np.int32), *self._old_places(most)
        args = edges.ends, edges.weight, side, places, len(places), hints, edges.alive
        pool = used, len(rows.entries), self.hub_queue(rows), self.work
        # Enough threads to move the longest row, too.
        threads = max(len(places), rows.longest // ROW_ALIGN)
        cuda.launch("rows", "append_places", threads, *rows[:5], *args, *move, *pool)
        return self._placement(*move)._replace(claims=places)

    def plan_rows(self, rows: Rows, vertices: Array, ranks: Array | None) -> Placement:
        move, count = (vertices, *self._old_places(len(vertices))), len(vertices)
        cuda.launch("rows", "plan_rows", count, *rows[:3], *move, count, ranks, self.work)
        return self._placement(*move)

    def _old_places(self, count: int) -> tuple[Array, Array]:
        return self.scratch("source", count, np.int64), self.scratch("filled", count, np.int32)

    def _placement(self, vertices: Array, source: Array, filled: Array) -> Placement:
        figures, used = self.answers(2)
        count, longest = divmod(figures, 1 << 32)
        return Placement(vertices[:count], source[:count], filled[:count], used, longest)

    def move_rows(
        self,
        rows: Rows,
        move: Placement,
        entries: Array,
        weights: Array | None,
        ranks: Array | None,
    ) -> None:
        args = rows.start, rows.entries, rows.weights, *move[:3], len(move.vertices)
        pool = entries, weights, ranks, self.hub_queue(rows), self.work
        cuda.launch("rows", "move_rows", len(rows.entries) // ROW_ALIGN + 1, *args, *pool)

    def fill_places(self, rows: Rows, edges: Edges, side: int, claims: Array, hints: Array) -> None:
        args = rows.start, rows.entries, rows.weights, edges.ends, edges.weight, side
        cuda.launch("rows", "fill_places", len(claims), *args, claims, len(claims), hints)

    def erase_places(
        self, rows: Rows, edges: Edges, side: int, died: Array, placed: int, hints: Array
    ) -> None:
        args = rows.start, rows.entries, rows.weights, edges.ends, edges.weight, side
        cuda.launch("rows", "erase_places", 2 * len(died), *args, died, len(died), placed, hints)

    def follow_places(
        self, rows: Rows, edges: Edges, side: int, ranks: Array, hints: Array
    ) -> None:
        count = len(edges.ends if side == BOTH else edges.alive)
        args = rows.start, rows.size, rows.entries, rows.weights, *edges[:3], side
        cuda.launch("rows", "follow_places", count, *args, ranks, hints, count)
