"""Components on a cluster: each worker keeps a forest of its own edges, and these are united.

A tree joins the same vertices as a star from its root, so a worker sends one root for each vertex.
"""

from __future__ import annotations

import numpy as np

from gpu_lollipop.algorithms.components.algorithm import WeakComponents
from gpu_lollipop.algorithms.components.forest import Connectivity, Labelling, Partition, summarized
from gpu_lollipop.algorithms.components.labels import Components
from gpu_lollipop.algorithms.live_graph import LiveGraph
from gpu_lollipop.algorithms.protocol import Tracker
from gpu_lollipop.algorithms.vertices import Vertices
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cluster.peers import Peers
from gpu_lollipop.cluster.store import SharedStore
from gpu_lollipop.primitives.layout import Forest


class UnitedComponents(Tracker):
    """Only the first worker's result is whole, and only that one is read."""

    def __init__(self, store: SharedStore) -> None:
        self._connectivity = _United(store)

    def solve(self, name: str, vertices: Vertices) -> Components:
        return Components(name, vertices, self._connectivity.solve())


class _United(Connectivity):
    _store: SharedStore

    def _partition(self, forest: Forest) -> Partition:
        if len(forest.parent):
            parts = self._store.team.fold(
                self._roots(forest.parent), lambda *two: self._roots(self._united(*two))
            )
            if not parts:
                return Partition(0, 0, lambda: Labelling(forest.parent, None))
            forest = forest._replace(parent=self._united(*parts))
        return super()._partition(forest)

    def _roots(self, parent: Array) -> Array:
        return summarized(self._store.backend, parent, None, None).roots

    def _united(self, parent: Array, other: Array) -> Array:
        backend, xp = self._store.backend, self._store.backend.xp
        apart = (parent[other] != parent).nonzero()[0]
        ends = xp.stack([apart.astype(np.int32), other[apart]], axis=1).reshape(-1)
        backend.link_edges(Forest(parent, xp.empty(2 * len(parent), np.int32)), ends, None)
        return parent


def from_scratch(graph: LiveGraph, team: Peers) -> Array:
    """As the check's on one machine. Only the first worker gets it."""

    def roots(graph: LiveGraph) -> Array:
        labels = WeakComponents().from_scratch(graph)
        return np.unique(labels, return_index=True)[1][labels]

    def merged(*parts: Array) -> Array:
        vertices = np.tile(np.arange(len(graph.ids)), len(parts))
        return roots(graph._replace(src=vertices, dst=np.concatenate(parts)))

    parts = team.fold(roots(graph), merged)
    return merged(*parts) if parts else None
