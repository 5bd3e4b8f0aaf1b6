"""Distances, triangles and colours: after a batch, and from scratch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import mean
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

import gpu_lollipop as gl
from benchmarks import timing
from benchmarks.bench import Bench, Row, Stream
from benchmarks.problem import verify, verify_results
from benchmarks.refreshes import WARM_UP_BATCHES, Batch
from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.data.events import Events, concat
from gpu_lollipop.engine.links import link_keys
from gpu_lollipop.primitives.buffers import distinct

# What a batch changes varies a hundredfold, so a refresh is the mean of this many for each repeat.
RUN = 8


class Changing(NamedTuple):
    """A graph, and batches of the stream's next adds and of random deletes."""

    first: Events
    batches: list[Events]
    batch: Batch
    source: int

    @classmethod
    def of(cls, bench: Bench, stream: Stream, weighted: bool = False) -> Changing:
        edges, count = stream.events, WARM_UP_BATCHES + RUN * bench.repeats
        half, random = max(min(edges // 6000, 500), 1), np.random.default_rng(0)
        events = _events(replace(stream, events=edges + count * half))
        weight = random.uniform(1, 10, len(events)) if weighted else None

        def picked(rows: Array, delete: Array | None = None) -> Events:
            weights = None if weight is None else weight[rows]
            return Events(events.src[rows], events.dst[rows], delete, weights, events.time[rows])

        adds = np.arange(edges, len(events)).reshape(count, half)
        rows = np.hstack([adds, random.choice(edges, (count, half), replace=False)])
        batches = [picked(batch, batch < edges) for batch in rows]
        return cls(picked(slice(edges)), batches, Batch(half, half), _busiest(events[:edges]))


def algorithms(bench: Bench) -> Iterator[Row]:
    yield from _on_rmat(bench)
    yield from _on_a_grid(bench)


def _on_rmat(bench: Bench) -> Iterator[Row]:
    """A batch, then one result; and triangles from arrays of edges."""
    stream = bench.stream("rmat", 1e7)
    changing = Changing.of(bench, stream)
    for name, algorithm in {
        "hops": gl.Distances([changing.source], weighted=False),
        "arrival times": gl.EarliestArrival([changing.source]),
        "colours": gl.Colouring(),
        "triangles": gl.Triangles(),
    }.items():
        (ours, graph), peers = _refreshed(bench, changing, algorithm), {}
        if name == "hops":
            peers = {"SciPy": _by_scipy(bench, graph, changing.source)}
        elif name == "triangles":
            scratch, peers = _counted_afresh(bench, graph)
        else:
            verify_results(graph, graph.result("it"))
        yield Row(f"{changing.batch}, {name}", str(stream), ours, peers=peers)
    yield Row("Triangles from scratch", str(stream), scratch, peers=peers)


def _on_a_grid(bench: Bench) -> Iterator[Row]:
    """Weighted distances, where paths are thousands of edges long."""
    stream = bench.stream("grid", 3e6)
    changing = Changing.of(bench, stream, weighted=True)
    algorithm, networkit = gl.Distances([changing.source]), _networkit(bench)
    ours, first = _from_arrays(bench, changing.first, algorithm)
    refresh, last = _refreshed(bench, changing, algorithm)
    peers = [{"SciPy": _by_scipy(bench, graph, changing.source)} for graph in (first, last)]
    if networkit:
        times = _by_dynamic_dijkstra(networkit, changing, last.result("it"))
        peers = [each | {"NetworKit": spent} for each, spent in zip(peers, times, strict=True)]
    yield Row(f"{changing.batch}, distances", str(stream), refresh, peers=peers[1])
    yield Row("Distances from scratch", str(stream), ours, peers=peers[0])


def _counted_afresh(bench: Bench, graph: gl.StreamGraph) -> tuple[float, dict[str, float]]:
    """Our seconds and NetworKit's for the triangles of the live edges, which `graph` must have."""
    events, kept = Events(*graph.indexed_edges()[:2]), graph.result("it").to_numpy()
    ours, counted = _from_arrays(bench, events, gl.Triangles())
    result = counted.result("it")
    verify(np.array_equal(kept[result.vertices], result.to_numpy()), "our triangles differ")
    if not (networkit := _networkit(bench)):
        verify_results(graph, graph.result("it"))  # which takes minutes at full size
        return ours, {}
    spent, counts = _by_clustering(bench, networkit, events)
    verify(np.array_equal(counts, kept[: len(counts)]), "NetworKit's triangles differ")
    return ours, {"NetworKit": spent}


def _events(stream: Stream) -> Events:
    return concat(list(stream.batches(np)))


def _busiest(events: Events) -> int:
    return int(np.bincount(events.src).argmax())


def _solved(bench: Bench, events: Events, algorithm: gl.Algorithm) -> gl.StreamGraph:
    graph = bench.graph()
    graph.track("it", algorithm)
    graph.apply(events if isinstance(algorithm, gl.EarliestArrival) else replace(events, time=None))
    graph.result("it")
    return graph


def _from_arrays(
    bench: Bench, events: Events, algorithm: gl.Algorithm
) -> tuple[float, gl.StreamGraph]:
    _solved(bench, events[:1000], algorithm)  # loads the loops
    return timing.median_seconds(lambda: _solved(bench, events, algorithm), bench.repeats)


def _refreshed(
    bench: Bench, changing: Changing, algorithm: gl.Algorithm
) -> tuple[float, gl.StreamGraph]:
    graph, timed = (
        _solved(bench, changing.first, algorithm),
        isinstance(algorithm, gl.EarliestArrival),
    )

    def step(batch: Events) -> float:
        batch = batch if timed else replace(batch, time=None)
        return timing.seconds(lambda: (graph.apply(batch), graph.result("it")))[0]

    return mean(list(map(step, changing.batches))[WARM_UP_BATCHES:]), graph


def _by_scipy(bench: Bench, graph: gl.StreamGraph, source: int) -> float:
    """The seconds to build a matrix and search it, from edges that are numbered already."""
    live, result = graph.live_graph(), graph.result("it")
    src, dst, weight = map(to_host, live.arcs())
    start, shape = int(np.flatnonzero(result.vertices == source)[0]), (len(result),) * 2

    def search() -> Array:
        matrix = csr_array((weight, (src, dst)), shape=shape)
        return csgraph.dijkstra(matrix, indices=start, unweighted=live.weight is None)

    spent, found = timing.median_seconds(search, bench.repeats)
    verify(np.array_equal(found, result.to_numpy()), "SciPy's distances differ")
    return spent


def _networkit(bench: Bench) -> Any:
    return next((peer.library for peer in bench.peers() if peer.name == "NetworKit"), None)


def _by_clustering(bench: Bench, networkit: Any, events: Events) -> tuple[float, Array]:
    """The seconds, and the triangles by id. It is not charged for building its simple graph."""
    keys = distinct(link_keys(np.column_stack([events.src, events.dst]).ravel())).view(np.uint64)
    count = int(max(events.src.max(), events.dst.max())) + 1
    low, high = keys >> 32, keys & 0xFFFFFFFF
    graph = networkit.GraphFromCoo((low, high), n=count)
    solver = partial(networkit.centrality.LocalClusteringCoefficient, graph, turbo=True)
    spent, solved = timing.median_seconds(lambda: solver().run(), bench.repeats)
    degree = sum(np.bincount(ends.view(np.int64), minlength=count) for ends in (low, high))
    return spent, np.rint(np.array(solved.scores()) * (degree * (degree - 1) // 2))


def _by_dynamic_dijkstra(
    networkit: Any, changing: Changing, ours: gl.Result
) -> tuple[float, float]:
    """The seconds from scratch, and for a batch. It is not charged for changing its graph."""
    first, event, spent = changing.first, networkit.dynamics.GraphEvent, []

    def solved() -> tuple[Any, Any]:
        edges = first.weight, (first.src.astype(np.uint64), first.dst.astype(np.uint64))
        count = int(ours.vertices.max()) + 1
        graph = networkit.GraphFromCoo(edges, n=count, weighted=True, directed=True)
        return graph, networkit.distance.DynDijkstra(graph, changing.source).run()

    scratch, (graph, solver) = timing.seconds(solved)
    for batch in changing.batches:
        events = []
        for src, dst, delete, weight in zip(
            batch.src, batch.dst, batch.delete, batch.weight, strict=True
        ):
            graph.removeEdge(src, dst) if delete else graph.addEdge(src, dst, weight)
            events.append(
                event(event.EDGE_REMOVAL if delete else event.EDGE_ADDITION, src, dst, weight)
            )
        spent.append(timing.seconds(partial(solver.updateBatch, events))[0])
    found = np.array(solver.getDistances())[ours.vertices]
    found[found == np.finfo(float).max] = np.inf
    verify(np.allclose(found, ours.to_numpy()), "NetworKit's distances differ")
    return scratch, mean(spent[WARM_UP_BATCHES:])
