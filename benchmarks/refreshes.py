"""A graph in memory: solving it from scratch, and keeping both results current after a batch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

import gpu_lollipop as gl
from benchmarks import tables, timing
from benchmarks.bench import Bench, Row, Stream, short, untimed
from benchmarks.problem import Problem, verify_results
from gpu_lollipop.base.hashing import key, permuted
from gpu_lollipop.data.events import Events, concat, join

# Small batches often need no push at all until one does, so a time is the mean of a run of them.
# For each repeat, a run has this many batches, or this many single events.
RUN_BATCHES, RUN_EVENTS = 50, 800
# A run changes no more than this share of the edges, unless its least length does.
RUN_SHARE = 0.02
WARM_UP_BATCHES = 4
TOP, SEEDS = 10, 20
_LOADED_AT_ONCE = 1 << 24


class Batch(NamedTuple):
    adds: int
    deletes: int

    def __str__(self) -> str:
        counts = ((self.adds, "add"), (self.deletes, "delete"))
        return " and ".join(f"{short(n)} {noun}{'s' * (n > 1)}" for n, noun in counts if n)


def refresh(bench: Bench) -> Iterator[Row]:
    """A batch, then both results."""
    gpu = bench.backend == "gpu"
    stream = bench.stream("rmat", 1e8 if gpu else 1e7)
    half = max(stream.events // 20_000, 1)
    for tol in (1e-3, 1e-6):
        yield refreshed(bench, stream, Batch(half, half), tol)
    if gpu:
        yield refreshed(bench, bench.stream("rmat", 1e6), Batch(100, 100), 1e-3)
        return
    yield refreshed(bench, bench.stream("grid", 3e6), Batch(half, half), 1e-3)
    if bench.full:
        for kind, events, tol in (("grid", 3e6, 1e-6), ("communities", 1e7, 1e-6)):
            yield refreshed(bench, bench.stream(kind, events), Batch(half, half), tol)
        for batch in (Batch(0, stream.events // 100), Batch(stream.events // 10, 0)):
            yield refreshed(bench, stream, batch, 1e-6)
    for batch in (Batch(1, 0), Batch(0, 1)):
        yield refreshed(bench, bench.stream("communities", 1e4), batch, 1e-3)


def largest(bench: Bench) -> Iterator[Row]:
    """A batch on ten times the edges of `refresh`. A card then has no room for a peer."""
    gpu = bench.backend == "gpu"
    stream = bench.stream("rmat", 1e9 if gpu else 1e8)
    half = max(stream.events // (2000 if gpu else 20_000), 1)
    yield refreshed(bench, stream, Batch(half, half), 1e-3, peers=0 if gpu else 1)


def scratch(bench: Bench) -> Iterator[Row]:
    """Both results at tol 1e-6, from arrays of edges."""
    for kind in ("rmat", "communities"):
        stream = bench.stream(kind, 1e8 if bench.backend == "gpu" else 1e6)
        events = concat([untimed(batch) for batch in stream.batches(bench.xp)])

        def solved(events: Events = events) -> tuple[gl.StreamGraph, gl.Ranks, gl.Components]:
            graph = bench.graph([events], tol=1e-6)
            return graph, graph.pagerank(), graph.components()

        problem = Problem.solved(*solved())
        ours = timing.median_seconds(solved, bench.repeats)[0]
        peers = {peer.name: sum(peer.measure(problem, bench.repeats)) for peer in bench.peers()}
        yield Row("", str(stream), ours, "s", peers, problem.allowed_error)


def refreshed(
    bench: Bench, stream: Stream, batch: Batch, tol: float, peers: int | None = None, **options: Any
) -> Row:
    """Beside the first `peers` peers, by default all that suit. `options` are the graph's."""
    run = int(RUN_SHARE * stream.events / sum(batch))
    run = min(max(run, bench.repeats), RUN_BATCHES * bench.repeats)
    graph, batches = _prepared(bench, stream, batch, WARM_UP_BATCHES + run + 1, tol=tol, **options)

    def step() -> tuple[gl.Ranks, gl.Components]:
        graph.apply(batches.pop())
        return graph.pagerank(), graph.components()

    graph.pagerank()
    graph.components()
    spent = [timing.seconds(step)[0] for _ in range(WARM_UP_BATCHES + run)]
    contenders = bench.peers(stream.events)[:peers]
    previous = Problem.of(graph, graph.pagerank()).exact if contenders else None
    problem, times = Problem.solved(graph, *step(), previous), {}
    for peer in contenders:
        build, rank, label = peer.measure(problem, bench.repeats)
        times[peer.name] = rank + label + (0 if peer.updates_in_place else build)
    ours = mean(spent[WARM_UP_BATCHES:])
    return Row(
        f"{batch}, tol {tables.power(tol)}", str(stream), ours, "s", times, problem.allowed_error
    )


def _prepared(
    bench: Bench, stream: Stream, batch: Batch, count: int, **options: Any
) -> tuple[gl.StreamGraph, list[Events]]:
    """The graph, and batches, last first, of the stream's next adds and random deletes."""
    xp, edges = bench.xp, stream.events
    longer = replace(stream, events=edges + count * batch.adds)
    events = concat([untimed(part) for part in longer.batches(xp)])
    starts = range(0, edges, _LOADED_AT_ONCE)
    graph = bench.graph((events[at : min(at + _LOADED_AT_ONCE, edges)] for at in starts), **options)
    doomed = permuted(xp.arange(count * batch.deletes), edges, key(0, "doomed"))
    delete = xp.arange(sum(batch)) >= batch.adds if batch.deletes else None

    def ends(column: Any, number: int) -> Any:
        added = column[edges + number * batch.adds :][: batch.adds]
        return join([added, column[doomed[number * batch.deletes :][: batch.deletes]]])

    numbers = reversed(range(count))
    return graph, [Events(ends(events.src, n), ends(events.dst, n), delete) for n in numbers]


def event(bench: Bench) -> Iterator[Row]:
    """One event, then the top 10 and the number of components, on a small graph and a large."""
    small, large = (bench.stream("rmat", edges) for edges in (1e5, 1e7))
    for (work, few), (_, many) in zip(*(_events(bench, s) for s in (small, large)), strict=True):
        more = {f"On {small}": tables.amount(few, "s"), "Ratio": tables.amount(many / few, "x")}
        yield Row(work, str(large), many, more=more)


def _events(bench: Bench, stream: Stream) -> Iterator[tuple[str, float]]:
    """For each kind of graph, the mean over the stream's next adds and random deletes in turn."""
    edges, random = stream.events, np.random.default_rng(0)
    # Batches come first, which build the indexes that single events only need now and then.
    sizes = [max(min(edges // 200, 500), 1)] * WARM_UP_BATCHES
    sizes += [1] * min(RUN_EVENTS * bench.repeats // 2, edges // 20)
    pairs = sum(sizes)
    timed = concat(list(replace(stream, events=edges + pairs).batches(np)))
    plain, doomed = untimed(timed), random.choice(edges, pairs, replace=False)
    weighted = replace(plain, weight=random.lognormal(size=len(plain)))
    seeds = random.choice(plain.src[:edges], SEEDS).tolist()
    # The window is just full, so that edges expire as fast as they come.
    window = int(timed.time.ticks[edges - 1] - timed.time.ticks[0])
    for work, events, options in (
        ("Plain", plain, {}),
        ("With weights", weighted, {}),
        (f"With {SEEDS} seeds", plain, {"personalization": seeds}),
        ("With a window", timed, {"window": window}),
    ):
        graph = gl.StreamGraph(backend=bench.backend, tol=1e-3, **options)
        graph.apply(events[:edges])
        batches = []
        for first, last in pairwise(accumulate(sizes, initial=0)):
            old = doomed[first:last]
            deletes = Events(plain.src[old], plain.dst[old], np.ones(len(old), bool))
            batches += [events[edges + first : edges + last], deletes]
        spent = [_after(graph, batch) for batch in batches]
        verify_results(graph, graph.pagerank(), graph.components())
        yield work, mean(spent[2 * WARM_UP_BATCHES :])


def _after(graph: gl.StreamGraph, batch: Events) -> float:
    def answers() -> tuple[Any, int]:
        graph.apply(batch)
        return graph.pagerank().top(TOP), graph.components().count

    return timing.seconds(answers)[0]
