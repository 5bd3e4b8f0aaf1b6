"""What people use today, each stopped at the fewest iterations that match our measured error."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.problem import ALPHA, Edges, Problem, verify
from benchmarks.timing import median_seconds
from gpu_lollipop.algorithms.pagerank import power_iteration
from gpu_lollipop.backend import rapids
from gpu_lollipop.base.arrays import Array, module_of, to_host

MOST_ITERATIONS = 256


class Seconds(NamedTuple):
    build: float
    rank: float
    label: float


class Peer:
    name: str
    module: str
    # One that can add and delete edges in place is not charged for that, nor for rebuilding.
    updates_in_place = False
    warm = False  # starts from the exact answer before the batch
    least_error = 0.0  # the closest that it can come
    slow = False  # on large graphs

    def __init__(self) -> None:
        self.library: Any = import_module(self.module)

    def prepare(self, problem: Problem) -> Any:
        """What `build` takes, in the form that the peer's own users would already hold it."""
        return problem.edges

    def build(self, prepared: Any, /) -> Any:
        raise NotImplementedError

    def rank(self, graph: Any, iterations: int) -> Any:
        raise NotImplementedError

    def label(self, graph: Any) -> Any:
        raise NotImplementedError

    def scores(self, ranked: Any) -> Array:
        return np.asarray(ranked)

    def labels(self, labelled: Any) -> Array | None:
        return np.asarray(labelled)

    def measure(self, problem: Problem, repeats: int) -> Seconds:
        """Preparing the input is not timed, nor is fetching the answers or verifying them."""
        prepared = self.prepare(problem)
        build, graph = median_seconds(lambda: self.build(prepared), repeats)
        iterations = self.fewest_iterations(graph, problem)
        rank, ranked = median_seconds(lambda: self.rank(graph, iterations), repeats)
        error = problem.error_of(self.scores(ranked))
        # Sums whose order varies from run to run can end just over the error that was found.
        allowed = max(1.1 * problem.allowed_error, self.least_error)
        verify(error <= allowed, f"{self.name}'s scores are wrong")
        label, labelled = median_seconds(lambda: self.label(graph), repeats)
        if (labels := self.labels(labelled)) is not None:
            verify(problem.same_components(labels), f"{self.name}'s components are wrong")
        return Seconds(build, rank, label)

    def fewest_iterations(self, graph: Any, problem: Problem) -> int:
        @cache
        def suffice(iterations: int) -> bool:
            error = problem.error_of(self.scores(self.rank(graph, iterations)))
            return error <= problem.allowed_error

        # Cold power iteration is much the same everywhere, so plain SciPy's count is close.
        enough, stride = _iterations_needed(problem, problem.edges, problem.uniform()), 1
        too_few = enough - 1
        while not suffice(enough):
            too_few, enough, stride = enough, enough + stride, 2 * stride
            verify(enough <= MOST_ITERATIONS, f"{self.name} does not reach our error")
        while too_few and suffice(too_few):
            too_few, enough, stride = max(too_few - stride, 0), too_few, 2 * stride
        return bisect_left(range(enough), True, lo=too_few + 1, key=suffice)


def _iterates(matrix: Any, start: Array) -> Iterator[Array]:
    jump = module_of(start).full(len(start), 1 / len(start))
    return (scores for scores, _ in power_iteration.iterate(matrix, jump, ALPHA, start, -1.0))


def _iterations_needed(problem: Problem, matrix: Any, start: Array) -> int:
    errors = map(problem.error_of, islice(_iterates(matrix, start), MOST_ITERATIONS))
    return next(count for count, error in enumerate(errors, 1) if error <= problem.allowed_error)


class SciPy(Peer):
    """Rebuilds the matrix, and starts power iteration from the previous answer."""

    name, module, warm = "SciPy", "scipy.sparse.csgraph", True

    def prepare(self, problem: Problem) -> Problem:
        return problem

    def build(self, problem: Problem) -> Any:
        return problem.edges.transition(), problem.warm_start()

    def rank(self, graph: Any, iterations: int) -> Array:
        return next(islice(_iterates(*graph), iterations - 1, None))

    def label(self, graph: Any) -> Any:
        return self.library.connected_components(graph[0], directed=True, connection="weak")[1]

    def scores(self, ranked: Array) -> Array:
        return ranked

    def fewest_iterations(self, graph: Any, problem: Problem) -> int:
        return _iterations_needed(problem, *graph)


class CuSparse(SciPy):
    """Its components need pylibcugraph. Without that it is charged for PageRank alone."""

    name, module = "cuSPARSE", "cupyx.scipy.sparse.csgraph"

    def label(self, graph: Any) -> Any:
        return super().label(graph) if find_spec("pylibcugraph") else None

    def labels(self, labelled: Any) -> Array | None:
        return None if labelled is None else to_host(labelled)


class CuGraphInput(NamedTuple):
    ids: Array
    edges: Any
    start: Any


class CuGraph(Peer):
    """It works in float32, which is faster, wherever that can reach our error."""

    name, module, warm = "cuGraph", "cugraph", True

    def prepare(self, problem: Problem) -> CuGraphInput:
        single = self._input(problem, np.float32)
        closest = self.scores(self.rank(self.build(single), MOST_ITERATIONS))
        if problem.error_of(closest) <= problem.allowed_error / 2:
            return single
        return self._input(problem, np.float64)

    def _input(self, problem: Problem, real: type[np.floating]) -> CuGraphInput:
        edges, start = problem.edges, None
        xp = module_of(edges.src)
        ids = xp.arange(edges.vertices, dtype=edges.src.dtype)
        weight = xp.ones(len(edges.src)) if real is np.float64 else None
        if problem.previous is not None:
            # cuGraph neither normalises a start nor fills in the vertices that it lacks.
            start = rapids.to_frame({"vertex": ids, "values": problem.warm_start().astype(real)})
        return CuGraphInput(ids, rapids.edge_list(edges.src, edges.dst, weight), start)

    def build(self, prepared: CuGraphInput) -> Any:
        ids, edges, start = prepared
        graph = rapids.multigraph(ids, edges, directed=True)
        return graph, rapids.undirected_twin(ids, edges), start

    def rank(self, graph: Any, iterations: int) -> Any:
        return self.library.pagerank(
            graph[0], ALPHA, max_iter=iterations, tol=0.0, nstart=graph[2],
            fail_on_nonconvergence=False,
        )[0]  # fmt: skip

    def label(self, graph: Any) -> Any:
        return self.library.weakly_connected_components(graph[1])

    def scores(self, ranked: Any) -> Array:
        return rapids.by_vertex(ranked, "pagerank", len(ranked))

    def labels(self, labelled: Any) -> Array:
        return rapids.by_vertex(labelled, "labels", len(labelled))


class NetworKit(Peer):
    name, module, updates_in_place = "NetworKit", "networkit", True

    def build(self, edges: Edges) -> Any:
        ends = edges.src.astype(np.uint64), edges.dst.astype(np.uint64)
        return self.library.GraphFromCoo(ends, n=edges.vertices, directed=True)

    def rank(self, graph: Any, iterations: int) -> Any:
        centrality = self.library.centrality
        sinks = centrality.SinkHandling.DistributeSinks
        solver = centrality.PageRank(graph, ALPHA, 0.0, distributeSinks=sinks)
        solver.maxIterations = iterations
        return solver.run()

    def label(self, graph: Any) -> Any:
        return self.library.components.WeaklyConnectedComponents(graph).run()

    def scores(self, ranked: Any) -> Array:
        return np.array(ranked.scores())

    def labels(self, labelled: Any) -> Array:
        return np.array(labelled.getPartition().getVector())


class IGraph(Peer):
    """PRPACK cannot be stopped early: it always works to about 1e-10."""

    name, module, updates_in_place, slow = "igraph", "igraph", True, True
    least_error = 1e-8

    def build(self, edges: Edges) -> Any:
        pairs = np.column_stack([edges.src, edges.dst])
        return self.library.Graph(edges.vertices, pairs, directed=True)

    def rank(self, graph: Any, iterations: int) -> Any:
        return graph.pagerank(damping=ALPHA)

    def label(self, graph: Any) -> Any:
        return graph.connected_components("weak").membership

    def fewest_iterations(self, graph: Any, problem: Problem) -> int:
        return 0


class Raphtory(Peer):
    """It merges parallel edges, so it solves the smaller graph without them."""

    name, module, updates_in_place, slow = "Raphtory", "raphtory", True, True

    def measure(self, problem: Problem, repeats: int) -> Seconds:
        return super().measure(problem.simple(), repeats)

    def build(self, edges: Edges) -> Any:
        graph, ids = self.library.Graph(), np.arange(edges.vertices, dtype=np.uint64)
        graph.load_nodes(pa.table({"t": np.zeros_like(ids, np.int64), "id": ids}), "t", "id")
        ends = {"src": edges.src.astype(np.uint64), "dst": edges.dst.astype(np.uint64)}
        graph.load_edges(pa.table({"t": np.zeros_like(edges.src), **ends}), "t", "src", "dst")
        return graph

    def rank(self, graph: Any, iterations: int) -> Any:
        return self.library.algorithms.pagerank(graph, iterations, 0.0, False, ALPHA)

    def label(self, graph: Any) -> Any:
        return self.library.algorithms.weakly_connected_components(graph)

    def scores(self, ranked: Any) -> Array:
        return self._by_id(ranked, "pagerank_score")

    def labels(self, labelled: Any) -> Array:
        return self._by_id(labelled, "component_id")

    @staticmethod
    def _by_id(state: Any, name: str) -> Array:
        values = np.array([row[name] for row in state.values()])
        return values[np.argsort(state.nodes().id.collect())]


def installed(backend: str) -> list[type[Peer]]:
    if backend == "gpu":
        return [CuSparse, CuGraph] if rapids.cugraph_available() else [CuSparse]
    return [SciPy, *(peer for peer in (NetworKit, IGraph, Raphtory) if find_spec(peer.module))]
