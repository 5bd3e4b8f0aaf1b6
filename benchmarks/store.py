"""The edge store alone: its rate, its memory, and a long run through a window."""

from __future__ import annotations

import gc
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, product
from typing import Any

import numpy as np

import gpu_lollipop as gl
from benchmarks import timing
from benchmarks.bench import Bench, Row, Stream, short, untimed
from benchmarks.live import killed_soak
from benchmarks.problem import verify, verify_results
from gpu_lollipop.base.arrays import to_host
from gpu_lollipop.base.hashing import key, permuted
from gpu_lollipop.data.events import Events, concat, join
from gpu_lollipop.engine.store import RECLAIM_SHARE

# In a steady state the store reclaims each time this share of its edges has been replaced.
TURNOVER = RECLAIM_SHARE / (1 - RECLAIM_SHARE)
SOAK_WINDOW, SOAK_SNAPSHOTS = "7d", 400


def _churn(
    bench: Bench, live: int, batch: int, hot: bool = False
) -> tuple[gl.StreamGraph, Iterator[Events]]:
    """A graph, and batches of half adds and half deletes that replace `TURNOVER` of its edges."""
    xp, half = bench.xp, batch // 2
    replaced = min(int(TURNOVER * live) // half + 2, live // half) * half
    stream = Stream("rmat", live + replaced, vertices=max(live // 10, 4))
    events = concat([untimed(part) for part in stream.batches(xp)])
    graph = bench.graph(
        (events[at : min(at + batch, live)] for at in range(0, live, batch)), tol=1e-3
    )
    delete = xp.arange(2 * half) >= half

    def batches() -> Iterator[Events]:
        for at in range(0, replaced, half):
            doomed = permuted(xp.arange(at, at + half), live, key(0, "doomed"))
            ends = (
                join([end[live + at :][:half], end[doomed]]) for end in (events.src, events.dst)
            )
            mixed = Events(*ends, delete)
            if hot:  # Every other add and delete is of one pair.
                for column in (mixed.src, mixed.dst):
                    column[:half:2] = column[half::2] = 0
            yield mixed

    return graph, batches()


def store(bench: Bench) -> Iterator[Row]:
    yield from _rate(bench)
    if bench.backend == "cpu":
        yield from _memory(bench)


def _rate(bench: Bench) -> Iterator[Row]:
    """Events a second with no query, indexing and reclaiming included."""
    gpu = bench.backend == "gpu"
    batch = bench.size(1e6 if gpu else 1e5)
    graph, batches = _churn(bench, batch, batch // 4)
    for events in batches:  # compiles the loops, those of a compaction too
        graph.apply(events)
    for size, hot in ((1e8, False), (1e8, True)) if gpu else product((1e6, 1e7, 1e8), [False]):
        live = bench.size(size)
        graph, batches = _churn(bench, live, min(batch, live), hot)
        graph.apply(next(batches))  # indexes the edges loaded so far
        began = graph.events
        spent = sum(timing.seconds(lambda: graph.apply(events))[0] for events in batches)  # noqa: B023
        verify((graph.num_edges, graph.unmatched_deletes) == (live, 0), "edges were lost")
        work = f"Batches of {short(batch)}, half deletes" + ", half on one pair" * hot
        yield Row(work, f"rmat {short(live)}", (graph.events - began) / spent, "/s")


@contextmanager
def _bytes_in_use(bench: Bench) -> Iterator[Any]:
    """Counts what arrays have reserved, which is never less than what they have touched."""
    if bench.backend == "gpu":
        yield bench.xp.get_default_memory_pool().used_bytes
        return
    tracemalloc.start()
    try:
        yield lambda: tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def _memory(bench: Bench) -> Iterator[Row]:
    """Bytes per live edge under adds, deletes and both queries, over a reclaiming cycle."""
    live = bench.size(1e7)
    _bytes_per_edge(bench, bench.size(1e6))  # compiles the loops, which takes memory too
    yield Row("Memory for each live edge", f"rmat {short(live)}", _bytes_per_edge(bench, live), "B")


def _bytes_per_edge(bench: Bench, live: int) -> float:
    with _bytes_in_use(bench) as in_use:
        graph, batches = _churn(bench, live, max(live // 100, 2))
        held, batches = [], list(batches)  # so that the input is the same throughout
        for events in batches:
            graph.apply(events)
            graph.pagerank()
            graph.components()
            held.append(in_use())
        # What remains without the graph is the input, which is not ours.
        del graph
        gc.collect()
        return float(np.mean(held) - in_use()) / live


def soak(bench: Bench) -> Iterator[Row]:
    """Ever-new ids through a window: memory must level off, and the answer must not drift."""
    stream = bench.stream("rmat", 1e8)
    stream = Stream("rmat", stream.events, vertices=max(stream.events // 500, 4))
    # Each batch shifts the ids a little, so that old vertices leave and new ones come.
    drift = count(0, max(stream.events // 100_000, 1))
    frames = (
        Events(part.src + shift, part.dst + shift, time=part.time)
        for part, shift in zip(stream.batches(bench.xp), drift, strict=False)
    )
    every = max(stream.events // SOAK_SNAPSHOTS, 1)
    options = {"window": SOAK_WINDOW, "every_events": every, "backend": bench.backend, "tol": 1e-3}
    with _bytes_in_use(bench) as in_use, gl.replay(frames, **options) as replayed:
        held, spent = np.array([(in_use(), snapshot.seconds) for snapshot in replayed]).T
    graph = replayed.graph
    verify_results(graph, graph.pagerank(tol=1e-9), graph.components())
    verify(inflow_is_exact(graph), "the inflow has drifted")
    _, second, _, last = map(np.max, np.array_split(held, 4))
    title = f"{stream}, {SOAK_WINDOW} window"
    yield Row(f"soak with {len(held)} snapshots", title, stream.events / spent.sum(), "/s")
    yield Row("soak memory, last quarter over second", title, last / second, "x")
    del graph, replayed
    yield from killed_soak(bench)


def inflow_is_exact(graph: gl.StreamGraph) -> bool:
    """After a query: each vertex's inflow is, to the last bit, what its in-edges carry."""
    ranked, solver = graph._store.ranked(), graph._pagerank.solver
    edges = ranked.log.live_edges()
    src, dst = to_host(edges.ends).reshape(-1, 2).T
    weight = np.ones(len(src)) if edges.weight is None else to_host(edges.weight)
    if not ranked.directed:
        back = src != dst
        src, dst, weight = np.r_[src, dst[back]], np.r_[dst, src[back]], np.r_[weight, weight[back]]
    carried = to_host(solver.warm_start.sent)[src]
    if edges.weight is not None:
        carried = np.rint(weight * carried * carried).astype(np.int64)
    expected = np.zeros(len(solver._inflow), np.int64)
    np.add.at(expected, dst, carried)
    return np.array_equal(to_host(solver._inflow), expected)
