"""Weakly connected components as a tracked algorithm, and their check."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from gpu_lollipop.algorithms.components.forest import Connectivity, Partition
from gpu_lollipop.algorithms.components.labels import Components
from gpu_lollipop.algorithms.live_graph import LiveGraph
from gpu_lollipop.algorithms.protocol import Algorithm, Finding, Tracker
from gpu_lollipop.algorithms.vertices import Vertices
from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.engine.log import Cursor, NetChange
from gpu_lollipop.engine.store import Store

if TYPE_CHECKING:
    from gpu_lollipop.algorithms.components.following import Follower

# Following a change, only to give it up, takes twice as long as the pass that must then be made. So
# it is not tried again for this many solves.
RESTS = 8


@dataclass(frozen=True)
class WeakComponents(Algorithm):
    """Each vertex's component, with direction ignored, labelled by its smallest id."""

    def tracker(self, store: Store) -> Tracker:
        return _ComponentTracker(store)

    def from_scratch(self, graph: LiveGraph) -> Array:
        """A number for each vertex that is equal within a component, by a traversal."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        ends = to_host(graph.src), to_host(graph.dst)
        links = coo_array((np.ones(len(graph.src)), ends), shape=(len(graph.ids),) * 2)
        return connected_components(links, directed=False)[1]

    def by_cugraph(self, graph: LiveGraph) -> Array:
        from gpu_lollipop.algorithms import cugraph_oracle

        src, dst, _ = graph.arcs()
        return cugraph_oracle.components(src, dst, len(graph.ids))

    def check(self, result: Components, expected: Array) -> Finding:
        by_id = arrow.to_numpy(pc.sort_indices(result.to_arrow()["vertex"].combine_chunks()))
        groups, first, sizes = np.unique(expected[by_id], return_index=True, return_counts=True)
        smallest = by_id[first][np.searchsorted(groups, expected)]
        counted = (result.count, result.largest) == (len(groups), int(sizes.max(initial=0)))
        right = counted and np.array_equal(result.labels, result.vertices[smallest])
        return Finding(None if right else "has other components")


class _ComponentTracker(Tracker):
    def __init__(self, store: Store) -> None:
        self._store, self._connectivity = store, Connectivity(store)
        self._last: tuple[Cursor, int, Partition] | None = None  # with its number of vertices
        self._follower: Follower | None = None
        self._rests = 0

    def solve(self, name: str, vertices: Vertices) -> Components:
        log, count = self._store.log, self._store.ids.count
        last, self._last, partition = self._last, None, None
        if last:
            cursor, known, earlier = last
            change = log.since(cursor)
            if (cursor, known) == (log.cursor, count):
                partition = earlier
            elif not change.restart and self._store.few(change.size(log) + count - known):
                partition = self._followed(change, earlier)
        if partition is None:
            self._follower = None
            partition = self._connectivity.solve()
        if self._store.short_cuts:
            self._last = log.cursor, count, partition
        return Components(name, vertices, partition)

    def _followed(self, change: NetChange, earlier: Partition) -> Partition | None:
        if self._rests:
            self._rests -= 1
            return None
        if self._follower is None:
            # Here, so that a GPU graph never waits for Numba to load.
            from gpu_lollipop.algorithms.components.following import Follower

            roots = earlier.labelling().roots
            self._follower = Follower(self._store, roots, self._connectivity.tree)
        partition = self._follower.follow(change)
        self._rests = 0 if partition else RESTS
        return partition
