"""Launchers for ids.cu, store.cu and rows.cu."""

from typing import Any

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.kernels import launch as cuda
from gpu_lollipop.kernels.header import BLOCK, WARP
from gpu_lollipop.kernels.workspace import SCANNED_PER_THREAD, Workspace
from gpu_lollipop.primitives.buffers import packed
from gpu_lollipop.primitives.layout import Batch, Edges, IdIndex, Placement, Rows, Screening, Window


def _id_index(ids: IdIndex) -> tuple[Any, ...]:
    return ids.direct, len(ids.direct), ids.table, len(ids.table), ids.keys


def _id_batch(src: Array, dst: Array, ends: Array) -> tuple[Any, ...]:
    if src.dtype == np.int32:
        return src, dst, False, ends, len(ends)
    return src.view(np.int32), dst.view(np.int32), True, ends, len(ends)


class StoreKernels(Workspace):
    def find_ids(self, ids: IdIndex, src: Array, dst: Array, ends: Array) -> None:
        cuda.launch("ids", "find_ids", len(ends), *_id_index(ids), *_id_batch(src, dst, ends))

    def number_ids(
        self,
        ids: IdIndex,
        count: int,
        src: Array,
        dst: Array,
        skip: Array | None,
        ends: Array,
        found: bool,
    ) -> tuple[int, bool]:
        args = *_id_index(ids), *_id_batch(src, dst, ends), skip, count, found
        self._in_steps("ids", "number_ids", 4, len(ends), *args)
        count, negative = self.answers(2)
        return count, bool(negative)

    def index_ids(self, ids: IdIndex, count: int) -> None:
        cuda.launch("ids", "index_ids", count, *_id_index(ids), count)

    def _in_steps(self, file: str, kernel: str, steps: int, items: int, *args: Any) -> None:
        """A launch for each step, or for few items one block that takes them all."""
        if items <= SCANNED_PER_THREAD * BLOCK:
            cuda.launch(file, kernel, BLOCK, *args, self.work, -1)
            return
        for step in range(steps):
            cuda.launch(file, kernel, items, *args, self.work, step)

    def screen_events(self, batch: Batch, window: Window | None) -> Screening:
        args = batch.size, batch.delete, batch.weight, batch.ticks
        if window is None:
            skip, horizons = batch.delete, None
            cuda.launch(
                "store", "screen_events", batch.size, *args, 0, 0, None, None, self.work, True
            )
        else:
            skip, horizons = self.xp.empty(batch.size, bool), self.xp.empty(batch.size, np.int64)
            self.scan("store", "screen_events", batch.size, *args, *window, horizons, skip)
        adds, late, weighted, latest, earliest_add, latest_add, disordered = self.answers(7)
        times = None if window is None else (earliest_add, latest_add, not disordered)
        return Screening(skip, horizons, adds, late, bool(weighted), latest, times)

    def stage_edges(
        self,
        room: Edges,
        first: int,
        batch: Batch,
        ends: Array,
        skip: Array | None,
        now: int,
        added: Array | None,
    ) -> None:
        log = packed(room.ends), *room[1:], first
        events = batch.size, packed(ends), batch.delete, skip, batch.weight, batch.ticks, now, added
        if skip is None:
            cuda.launch("store", "stage_edges", batch.size, *log, *events, None, True)
        else:
            self.scan("store", "stage_edges", batch.size, *log, *events)

    def kill_edges(
        self, alive: Array, doomed: Array, delete: Array | None, dead: Array, counts: Array
    ) -> None:
        args = alive, doomed, delete, len(doomed), dead, counts, self.work
        cuda.launch("store", "kill_edges", len(doomed), *args)

    def stamp_vertices(self, last_seen: Array, ends: Array, time: Array) -> None:
        cuda.launch("store", "stamp_vertices", len(ends), last_seen, ends, time, len(time))

    def claim_places(
        self, rows: Rows, edges: Edges, side: int, places: Array, used: int
    ) -> Placement:
        grown = self.scratch("grown", min(len(places), len(rows.size)), np.int32)
        args = rows.size, rows.capacity, edges.ends, edges.alive, side, places, len(places)
        cuda.launch("rows", "claim_places", len(places), *args, grown, self.work)
        return self._plan(rows, grown, -1, used)

    def plan_rows(self, rows: Rows, vertices: Array, used: int) -> Placement:
        return self._plan(rows, vertices, len(vertices), used)

    def _plan(self, rows: Rows, vertices: Array, count: int, used: int) -> Placement:
        capacity = self.scratch("capacity", len(vertices), np.int32)
        start = self.scratch("start", len(vertices), np.int64)
        args = rows.size, vertices, count, used, capacity, start
        self.scan("rows", "plan_rows", len(vertices), *args)
        count, used, longest = self.answers(3)
        return Placement(vertices[:count], start[:count], capacity[:count], used, longest)

    def move_rows(
        self, rows: Rows, vertices: Array, start: Array, entries: Array, weights: Array | None
    ) -> None:
        if len(rows.entries):
            args = *rows[:5], vertices, len(vertices), start, entries, weights
            self.walk("rows", "move_rows", len(vertices), rows, *args)

    def fill_places(self, rows: Rows, edges: Edges, side: int, places: Array, hints: Array) -> None:
        args = rows.start, rows.entries, rows.weights, edges.ends, edges.weight, side
        cuda.launch("rows", "fill_places", len(places), *args, places, len(places), hints)

    def erase_places(
        self, rows: Rows, edges: Edges, side: int, died: Array, placed: int, hints: Array
    ) -> None:
        args = rows.start, rows.entries, rows.weights, edges.ends, edges.weight, side
        cuda.launch("rows", "erase_places", 2 * len(died), *args, died, len(died), placed, hints)

    def close_holes(self, rows: Rows, edges: Edges, side: int, hints: Array) -> None:
        moved, count = self.xp.empty(len(rows.entries), np.int32), len(rows.size)
        pool = rows.entries, rows.weights
        cuda.launch("rows", "close_holes", WARP * count, rows.start, rows.size, *pool, count, moved)
        args = rows.start, rows.capacity, *pool, edges.ends, edges.weight, side
        cuda.launch("rows", "follow_places", len(hints), *args, moved, hints, len(hints))
