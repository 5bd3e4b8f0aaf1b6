"""Each vertex's total out-weight, exact enough to survive deleting a huge edge beside tiny ones.

Weights are scaled by the magnitude of the vertex's largest and summed in integer limbs, so the
total depends on the live edges alone and not on their history. A change costs O(1) unless it alters
that magnitude, and then the vertex's row is summed again. Magnitudes are coarse so that most graphs
never need that, nor the out-adjacency that it reads.
"""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.engine.store import Ranked
from gpu_lollipop.primitives.buffers import with_room
from gpu_lollipop.primitives.layout import LIMBS, NO_EXPONENT, Edges, WeightSums


class OutWeights:
    def __init__(self, store: Ranked) -> None:
        self._store = store
        types = np.int32, np.int32, np.int64, np.float64
        self._sums = WeightSums._make(store.backend.xp.zeros(0, dtype) for dtype in types)

    def update(self, removed: Edges, added: Edges, degree: Array) -> Array:
        """Take in a change, and return the square root of each vertex's total.

        `degree` counts the edges that carry rank, with the removed ones gone and none added yet.
        """
        store, vertices, (exponent, top, limbs, root) = self._store, len(degree), self._sums
        sums = self._sums = WeightSums(
            with_room(exponent, vertices, NO_EXPONENT),
            with_room(top, vertices),
            with_room(limbs, LIMBS * vertices),
            with_room(root, vertices),
        )
        if store.team.total(len(removed.alive) + len(added.alive)):
            stale = store.backend.weigh_edges(sums, degree, removed, added, store.directed)
            if len(stale):
                store.backend.weigh_rows(sums, store.outgoing(), stale)
        return sums.root[:vertices]
