"""What dividing a graph among worker processes costs in time, and what it saves in memory."""

from __future__ import annotations

import gc
import tracemalloc
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import gpu_lollipop as gl
from benchmarks import refreshes, timing
from benchmarks.bench import Bench, Row, Stream, short
from benchmarks.problem import verify
from benchmarks.tables import amount
from gpu_lollipop.backend import set_threads
from gpu_lollipop.engine.store import Store
from gpu_lollipop.graph.stream_graph import cluster_module

SNAPSHOTS, TOL = 100, 1e-3
FEW_ADDS = 10
BATCH = refreshes.Batch(500, 500)


def cluster(bench: Bench) -> Iterator[Row]:
    """Workers of one thread each, on this machine's CPU."""
    bench, starting = replace(bench, backend="cpu"), cluster_module("starting")
    stream = bench.stream("rmat", 1e7)
    with starting.local(2, 1, False, None) as client:
        yield from _replay(bench, stream, client)
        refreshes.refreshed(bench, bench.stream("rmat", 1e6), BATCH, TOL, peers=0, cluster=client)
        row = refreshes.refreshed(bench, stream, BATCH, TOL, peers=1, cluster=client)
        yield replace(row, work=f"{row.work}, 2 workers")
        for each in (bench.stream("rmat", 1e6), stream):
            yield from _rounds(bench, each, client)
        alone, _ = _memory(bench, stream, None)
        edges, by_vertex = _memory(bench, stream, client)
        yield Row("Peak memory for each vertex, on every worker", str(stream), by_vertex, "B")
        yield _share(stream, 2, edges, alone)
    with starting.local(4, 1, False, None) as client:
        yield _share(stream, 4, _memory(bench, stream, client)[0], alone)


def _replay(bench: Bench, stream: Stream, client: Any) -> Iterator[Row]:
    path, title, events = bench.file(stream)
    options = {"every_events": -(-events // SNAPSHOTS), "tol": TOL, "backend": "cpu"}
    last, traffic = {}, []

    def replay(cluster: Any) -> None:
        replayed = gl.replay(path, cluster=cluster, **options)
        with replayed.graph as graph:
            last[graph.workers] = deque(replayed, maxlen=1)[0].to_arrow()
            traffic[:] = graph.traffic()[1] if cluster else traffic

    set_threads(2)
    replay(client)  # compiles, which on a worker the clock cannot leave out
    alone = timing.median_seconds(lambda: replay(None), bench.repeats)[0]
    shared = timing.median_seconds(lambda: replay(client), bench.repeats)[0]
    verify(last[2] == last[0], "the workers' results differ from one process's")
    more = {
        "One process": f"{amount(alone, 's')}, on two threads",
        "Ratio": amount(shared / alone, "x"),
        "Exchanges": f"{traffic[0]:,}",
    }
    yield Row(f"{SNAPSHOTS} snapshots from a file, 2 workers", title, shared, more=more)


def _rounds(bench: Bench, stream: Stream, client: Any) -> Iterator[Row]:
    """What a worker sends for each round. A few adds lead to both kinds."""

    def solve() -> tuple[int, list[Any]]:
        before, rounds = graph.traffic()[1][1], []
        graph.pagerank(tol=TOL / 1000, on_round=rounds.append)
        return graph.traffic()[1][1] - before, [each._replace(scores=None) for each in rounds]

    with bench.graph(stream.batches(np), cluster=client) as graph:
        first = graph.pagerank(tol=TOL).rounds
        sent, rounds = solve()
        first += len(rounds)
        wide, ids = sent / len(rounds), graph.vertices().to_numpy()
        verify({each.kind for each in rounds} == {"wide"}, "a first solve took narrow rounds")
        sent, frontiers = 0, []
        for ends in np.random.default_rng(0).choice(ids, (FEW_ADDS, 2, 1)):
            graph.add_edges(*ends)
            more, rounds = solve()
            sent += more - wide * sum(each.kind == "wide" for each in rounds)
            frontiers += [each.frontier for each in rounds if each.kind == "narrow"]
    work = f"Sent in a wide round, of which tol 1e-6 took {first}"
    yield Row(work, str(stream), wide, "B", more={"Vertices": short(len(ids))})
    if frontiers:
        pushed = {"Vertices": f"{np.mean(frontiers):,.0f} pushed, of {short(len(ids))}"}
        yield Row("Sent in a narrow round", str(stream), sent / len(frontiers), "B", more=pushed)


def _share(stream: Stream, workers: int, shared: int, alone: int) -> Row:
    more = {"One process": amount(alone, "B"), "Ratio": f"{workers * shared / alone:.2f}/{workers}"}
    return Row(f"Edge memory on each of {workers} workers", str(stream), shared, "B", more=more)


def _memory(bench: Bench, stream: Stream, client: Any) -> tuple[int, float]:
    """The most that a process holds for edges, with every index; and its peak for each vertex."""
    everywhere = (lambda f: [f()]) if client is None else lambda f: client.run(f).values()

    def held(graph: gl.StreamGraph) -> np.ndarray:
        graph.remove_edges(first.src[:1], first.dst[:1])
        everywhere(_index)
        graph.snapshot()
        return np.array(list(everywhere(_traced)))

    first = next(stream.batches(np))
    with bench.graph([first], tol=TOL, cluster=client) as graph:
        held(graph)  # loads the loops, which are no part of a graph
    everywhere(tracemalloc.start)
    with bench.graph(stream.batches(np), tol=TOL, cluster=client) as graph:
        whole, ids = held(graph), graph.vertices()
    del graph
    everywhere(tracemalloc.clear_traces)
    with bench.graph(tol=TOL, cluster=client) as bare:
        bare.add_vertices(ids)
        bare.add_edges(first.src[:10], first.dst[:10])
        vertices = held(bare)
    everywhere(tracemalloc.stop)
    return int((whole - vertices)[:, 0].max()), vertices[:, 1].max() / len(ids)


def _index() -> None:
    gc.collect()
    for store in (each for each in gc.get_objects() if isinstance(each, Store)):
        store.incoming(), store.outgoing()


def _traced() -> tuple[int, int]:
    gc.collect()
    return tracemalloc.get_traced_memory()
