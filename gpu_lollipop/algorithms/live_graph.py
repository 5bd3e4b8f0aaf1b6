"""The live graph as plain arrays, for independent checks and for other libraries."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gpu_lollipop.base.arrays import Array, module_of, to_host
from gpu_lollipop.engine.clock import Clock
from gpu_lollipop.engine.team import ALONE, Team


class LiveGraph(NamedTuple):
    """The edges are on the backend, oldest first, and their ends are positions in `ids`."""

    ids: pa.Array
    src: Array
    dst: Array
    weight: Array | None
    directed: bool
    ticks: Array | None = None  # each edge's time, as `clock` counts it
    clock: Clock = Clock(None)
    time_unit: str = "s"
    team: Team = ALONE  # on a worker, these are only its own edges

    def arcs(self) -> tuple[Array, Array, Array]:
        """Source, target and weight for each direction in which an edge runs."""
        src, dst, xp = self.src, self.dst, module_of(self.src)
        weight = xp.ones(len(src), np.float64) if self.weight is None else self.weight
        if self.directed:
            return src, dst, weight
        back = (src != dst).nonzero()[0]
        both = (src, dst), (dst, src), (weight, weight)
        src, dst, weight = (xp.concatenate([forward, other[back]]) for forward, other in both)
        return src, dst, weight

    def simple_matrix(self) -> Any:
        """Which vertices are adjacent, for SciPy: without direction, loops or parallel edges."""
        from scipy.sparse import csr_array

        ends = np.stack([to_host(self.src), to_host(self.dst)])
        ends = ends[:, ends[0] != ends[1]]
        one_way = csr_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(len(self.ids),) * 2)
        return one_way + one_way.T
