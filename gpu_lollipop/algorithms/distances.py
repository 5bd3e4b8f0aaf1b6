"""Shortest paths: a `Propagation` that adds each edge's weight, or 1."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from gpu_lollipop.algorithms.live_graph import LiveGraph
from gpu_lollipop.algorithms.propagation import Propagation
from gpu_lollipop.algorithms.seeds import checked_sources, listed_sources, spread_over
from gpu_lollipop.algorithms.spreading import Rule
from gpu_lollipop.algorithms.traversal import EdgeArrays
from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.primitives.layout import ADD_ONE, ADD_WEIGHT


def _plus_weight(value: Array, edges: EdgeArrays) -> Array:
    return value + edges.weight


def _plus_one(value: Array, edges: EdgeArrays) -> Array:
    return value + 1


class Distances(Propagation):
    """The length of the shortest path from any source, summed from it on; `inf` if there is none.

    Unless `weighted`, each edge counts as 1.

    >>> graph = gl.StreamGraph()
    >>> graph.add_edges(["a", "b", "c"], ["b", "c", "b"], weight=[2, 0.5, 1])
    >>> graph.track("distance", Distances(["b"]))
    >>> dict(graph.result("distance"))
    {'a': inf, 'b': 0.0, 'c': 0.5}
    """

    kinds: ClassVar[dict[str, dict[str, Any]]] = {"distance": {}, "hops": {"weighted": False}}

    def __init__(self, sources: Iterable[Any], weighted: bool = True) -> None:
        along = _plus_weight if weighted else _plus_one
        super().__init__(dict.fromkeys(checked_sources(sources), 0.0), along)

    @property
    def weighted(self) -> bool:
        return self.along is _plus_weight

    def __repr__(self) -> str:
        return f"Distances({self.seeds!r}, weighted={self.weighted})"

    @classmethod
    def of_kind(cls, kind: str, seeds: dict[Any, float] | None, options: Mapping[str, Any]) -> Self:
        return cls(listed_sources(kind, seeds), **cls.kinds[kind])

    def settings(self) -> dict[str, Any]:
        return {"sources": self.seeds, "weighted": self.weighted}

    def rule(self) -> Rule:
        return super().rule()._replace(fused=ADD_WEIGHT if self.weighted else ADD_ONE)

    def from_scratch(self, graph: LiveGraph) -> Array:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        if graph.team.size > 1:  # SciPy needs every edge in one place
            return super().from_scratch(graph)
        distances, (src, dst, weight) = (
            spread_over(graph, self.sources, np.inf),
            map(to_host, graph.arcs()),
        )
        if not len(sources := np.flatnonzero(distances == 0)):
            return distances
        # Built from its rows, a matrix keeps parallel edges apart, and those of no weight.
        order, count = np.argsort(src, kind="stable"), len(distances)
        starts = np.searchsorted(src[order], np.arange(count + 1)).astype(np.int32)
        lengths = weight[order] if self.weighted else np.ones(len(src))
        matrix = csr_array((lengths, dst[order], starts), shape=(count, count))
        return dijkstra(matrix, indices=sources, min_only=True)
