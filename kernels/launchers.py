"""The GPU backend. `gpu_lollipop.primitives.protocol` says what each of its methods does."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.kernels import launch as cuda
from gpu_lollipop.kernels.components import ComponentKernels
from gpu_lollipop.kernels.frontiers import FrontierKernels
from gpu_lollipop.kernels.header import GROUPS, PARTIALS
from gpu_lollipop.kernels.matching import MatchingKernels
from gpu_lollipop.kernels.pagerank import PageRankKernels
from gpu_lollipop.kernels.rows import RowKernels
from gpu_lollipop.kernels.store import StoreKernels
from gpu_lollipop.kernels.triangles import TriangleKernels
from gpu_lollipop.primitives.layout import Shortlist

# Room on a shortlist beyond twice k, for a few ties. Up to a quarter of GROUPS, so few leaders
# share a group that twice is plenty.
SPARE_PLACES = 32


class Kernels(
    StoreKernels,
    MatchingKernels,
    RowKernels,
    PageRankKernels,
    ComponentKernels,
    FrontierKernels,
    TriangleKernels,
):
    name = "gpu"

    def upload(self, array: Array) -> Array:
        return cuda.upload(array)

    def shortlist(self, values: Array, ids: Array | None, k: int) -> Shortlist | None:
        if k > GROUPS // 4:
            return None
        # Results are read outside the graph's lock, so this shares no scratch space.
        room, count = 2 * int(k) + SPARE_PLACES, len(values)
        space = self.xp.zeros(PARTIALS + GROUPS + 1 + 3 * room, np.int64)
        keys = None if ids is None else ids.view(np.int64)
        args = values.view(np.int64), count, values.dtype == np.float64, keys, int(k), room, space
        cuda.launch("leaders", "shortlist", count, *args)
        fetched = space[PARTIALS + GROUPS :].get()
        if fetched[0] > room:
            return None
        positions, bits, keys = fetched[1:].reshape(room, 3)[: fetched[0]].T
        return positions, bits.view(values.dtype), None if ids is None else keys.view(ids.dtype)
