"""Each edge's place in the whole stream, which orders the edges of all workers by age.

Along one worker's log they only rise. So an edge keeps its lowest 16 bits, and the rest are kept
once for each run of edges that share them.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.primitives.buffers import with_room

LOW_BITS = 16


class Serials:
    def __init__(self, xp: Any) -> None:
        self._xp, self._low = xp, xp.zeros(0, np.uint16)
        self._starts, self._high = xp.zeros((2, 0), np.int64)  # of each run

    def write(self, first: int, serials: Array) -> None:
        """For the log's edges from `first` on, in place of any that a refused batch left there."""
        xp, stop = self._xp, first + len(serials)
        self._low = with_room(self._low, stop)
        self._low[first:stop] = serials.astype(np.uint16)
        high, kept = serials >> LOW_BITS, self._starts < first
        before = xp.concatenate([xp.full(1, -1, np.int64), self._high[kept]])[-1:]
        starts = (high != xp.concatenate([before, high])[:-1]).nonzero()[0]
        self._starts = xp.concatenate([self._starts[kept], first + starts])
        self._high = xp.concatenate([self._high[kept], high[starts]])

    def of(self, edges: Array) -> Array:
        runs = self._xp.searchsorted(self._starts, edges.astype(np.int64), side="right") - 1
        return self._high[runs] << LOW_BITS | self._low[edges]

    def first_from(self, serial: int, size: int) -> int:
        """Among the log's `size` edges, the first with this serial or a later one; else `size`."""
        xp, (high, low) = self._xp, divmod(serial, 1 << LOW_BITS)
        runs = xp.searchsorted(self._high, xp.asarray([high, high + 1], np.int64)).tolist()
        start, stop = (min([size, *self._starts[run : run + 1].tolist()]) for run in runs)
        return int(start + (self._low[start:stop] < low).sum().item())
