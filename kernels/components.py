"""Launchers for components.cu."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.kernels import launch as cuda
from gpu_lollipop.kernels.workspace import Workspace, pair_table, sparse_slots
from gpu_lollipop.primitives.layout import Edges, Forest, Pairs, Rows


class ComponentKernels(Workspace):
    def link_edges(self, forest: Forest, ends: Array, alive: Array | None) -> None:
        count = len(ends) // 2
        cuda.launch("components", "link_edges", count, *forest, ends, alive, count)

    def cut_forest(self, forest: Forest, edges: Edges, died: Array, pairs: Pairs | None) -> Array:
        gone, vertices = (
            self.scratch("gone", sparse_slots(len(died)), np.uint64),
            len(forest.parent),
        )
        loose_ends = self.scratch("loose ends", 2 * len(died), np.int32)
        args = *pair_table(pairs, edges.ends), edges.alive, died, len(died), gone, len(gone)
        cutting = forest.tree, vertices, loose_ends, self.work
        cuda.launch("components", "cut_forest", max(vertices, len(died)), *args, *cutting)
        return loose_ends[: 2 * self.answers(1)[0]]

    def rejoin(
        self, forest: Forest, cut: Forest, loose_ends: Array, adjacencies: list[Rows]
    ) -> None:
        vertices = len(cut.parent)
        space = [self.xp.empty(vertices, dtype) for dtype in (np.int32, np.int32, np.int64)]
        sides = [(rows.start, rows.size, rows.entries) for rows in adjacencies] + [(None,) * 3]
        forests = *forest, len(forest.parent), *cut, vertices, loose_ends, len(loose_ends)
        walked = *sides[0], *sides[1], self.hub_queue(*adjacencies), self.work
        cuda.launch("components", "rejoin", vertices, *forests, *space, *walked)

    def summarize(
        self,
        parent: Array,
        keys: Array | None,
        roots: Array,
        sizes: Array,
        smallest: Array | None,
        figures: Array | None,
    ) -> None:
        args = parent, keys, len(parent), roots, sizes, smallest, figures, self.work
        cuda.launch("components", "summarize", len(parent), *args)
