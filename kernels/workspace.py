"""What the launchers share: scratch space, and the patterns that take two launches."""

import sys
from functools import cached_property
from typing import Any

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.kernels import launch as cuda
from gpu_lollipop.kernels.header import ANSWERS, BLOCK, PARTIALS, PIECE, WARP
from gpu_lollipop.primitives.buffers import GROWTH
from gpu_lollipop.primitives.layout import BUCKET_WORDS, Pairs, Rows

# Items for each thread of a scan, so that a short batch fits one block and takes one launch.
SCANNED_PER_THREAD = 4


class Workspace:
    """One graph's. Its calls take turns, so its kernels can share this space."""

    def __init__(self) -> None:
        self.xp: Any = sys.modules["cupy"]
        self._scratch: dict[str, Array] = {}

    @cached_property
    def work(self) -> Array:
        """The counters that header.py lays out."""
        return self.xp.zeros(PARTIALS + cuda.most_blocks(), np.int64)

    def answers(self, count: int) -> list[int]:
        """What the last kernels left for the host. This waits for them."""
        return list(self.work[ANSWERS : ANSWERS + count].tolist())

    def scratch(self, name: str, length: int, dtype: type) -> Array:
        """An array of any contents, good until the name is next asked for."""
        if name not in self._scratch or len(self._scratch[name]) < length:
            held = len(self._scratch.pop(name, ()))
            self._scratch[name] = self.xp.empty(max(length, int(GROWTH * held)), dtype)
        return self._scratch[name][:length]

    def scan(self, file: str, kernel: str, items: int, *args: Any) -> None:
        threads = -(-items // SCANNED_PER_THREAD)
        if threads > BLOCK:
            cuda.launch(file, kernel, threads, *args, self.work, False)
        cuda.launch(file, kernel, threads, *args, self.work, True)

    def walk(self, file: str, kernel: str, items: int, rows: Rows, *args: Any) -> None:
        """A kernel over rows, and if any may be a hub's, again over the pieces that it queued."""
        queue = self.hub_queue(rows) if items else None
        cuda.launch(file, kernel, items, *args, queue, self.work, False)
        if queue is not None:
            cuda.launch(file, kernel, WARP * len(queue), *args, queue, self.work, True)

    def hub_queue(self, *adjacencies: Rows) -> Array | None:
        entries = max(len(rows.entries) * (rows.longest > PIECE) for rows in adjacencies)
        # A queued row is longer than a piece, so it has under twice its share of them.
        return self.scratch("pieces", 2 * (entries // PIECE), np.int64) if entries else None


def pair_table(pairs: Pairs | None, log_ends: Array) -> tuple[Any, ...]:
    """The arguments from which a kernel makes a `PairTable`."""
    if pairs is None:
        return None, 0, False, log_ends
    return pairs.table, len(pairs.table) // BUCKET_WORDS, pairs.directed, log_ends


def sparse_slots(items: int) -> int:
    """The size of a hash table that is at most half full."""
    return 2 << items.bit_length()
