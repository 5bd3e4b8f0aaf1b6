"""Launchers for ids.cu, store.cu and ranks.cu."""

from typing import Any

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.kernels import launch as cuda
from gpu_lollipop.kernels.workspace import Workspace
from gpu_lollipop.primitives.buffers import packed
from gpu_lollipop.primitives.layout import RANK_GROUP, Batch, Edges, IdIndex, Screening, Window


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
        cuda.launch("ids", "number_ids", len(ends), *args, self.work)
        count, negative = self.answers(2)
        return count, bool(negative)

    def index_ids(self, ids: IdIndex, count: int) -> None:
        cuda.launch("ids", "index_ids", count, *_id_index(ids), count)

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

    def rank_kept(self, kept: Array) -> Array:
        ranks = self.xp.empty(len(kept) // RANK_GROUP + 1, np.int64)
        cuda.launch("ranks", "rank_kept", len(kept) + 1, kept, len(kept), ranks, self.work)
        return ranks

    def keep_items(self, ranks: Array, column: Array, kept: Array) -> None:
        args = ranks, column.view(np.uint16), kept.view(np.uint16), column.itemsize, len(column)
        cuda.launch("ranks", "keep_items", len(column), *args)
