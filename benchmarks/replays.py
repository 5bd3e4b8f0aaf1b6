"""From a file to results, through Python and through the command line."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import gpu_lollipop as gl
from benchmarks import timing
from benchmarks.bench import Bench, Row, Stream
from benchmarks.peers import Peer
from benchmarks.problem import Problem, verify, verify_results
from benchmarks.tables import amount
from gpu_lollipop.data.events import concat

SNAPSHOTS = 100
# A peer that starts cold, and any on a large file, is timed on one snapshot in this many.
STRIDE = 20
SEED_LISTS, SEEDS = 8, 20


def replay(bench: Bench) -> Iterator[Row]:
    """100 snapshots of both results at tol 1e-3."""
    for source in (*_large(bench), *_small(bench)):
        yield from _from_file(bench, source, SNAPSHOTS, 1e-3)


def once(bench: Bench) -> Iterator[Row]:
    """Both results for a whole file at tol 1e-6."""
    for source in (*_large(bench)[: None if bench.full else 1], *_small(bench)):
        yield from _from_file(bench, source, 1, 1e-6)


def _large(bench: Bench) -> list[Stream]:
    return [
        bench.stream("rmat", 1e7),
        bench.stream("communities", 1e7, deletes=0.2),
        bench.stream("grid", 3e6),
    ]


def _small(bench: Bench) -> list[Stream | Path]:
    return [*bench.real_streams, bench.stream("communities", 1e4)]


def _from_file(bench: Bench, source: Stream | Path, snapshots: int, tol: float) -> Iterator[Row]:
    path, title, events = bench.file(source)
    options = {"every_events": -(-events // snapshots), "tol": tol, "backend": bench.backend}
    peers = bench.peers(events)
    totals, error, final = _by_peers(bench, peers, path, events, options)
    # On a large file the command tells enough: it differs from Python by its start alone.
    if bench.full or not bench.is_large(events):
        yield Row("Python", title, _replay_seconds(bench, path, options), "s", totals, error)

    scores = bench.folder / "scores.parquet"
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = ["-m", "gpu_lollipop", "run", path, *flags]
    timing.python([*command, "-o", scores], 1)
    written = pyarrow.parquet.read_table(scores)["pagerank"].to_numpy()
    verify(np.array_equal(written, np.sort(final.scores)[::-1]), "the command differs")
    ours = timing.python(command, bench.repeats)
    scripts = {p.name: totals[p.name] + _start_seconds(p.module, bench.repeats) for p in peers}
    memory = {"Peak memory": amount(ours.peak_bytes, "B")}
    yield Row("Command", title, ours.seconds, "s", scripts, error, memory)


def _by_peers(
    bench: Bench, peers: list[Peer], path: Path, events: int, options: dict[str, Any]
) -> tuple[dict[str, float], float, gl.Ranks]:
    """Each peer's seconds for the whole file, our median error, and our last scores."""
    snapshots, large = -(-events // options["every_events"]), bench.is_large(events)
    sampled = min(STRIDE, snapshots)
    strides = {peer: 1 if peer.warm and not large else sampled for peer in peers}

    def due(number: int) -> list[Peer]:
        """Each is timed just short of the middle of the snapshots that it is charged for."""
        return [peer for peer, stride in strides.items() if number % stride == (stride - 1) // 2]

    read = timing.median_seconds(lambda: _parse_and_renumber(path), bench.repeats)[0]
    totals, builds, errors = Counter({peer.name: read for peer in peers}), {}, []
    previous = None
    with gl.replay(path, **options) as replayed:
        for number, snapshot in enumerate(replayed):
            graph, ranks = replayed.graph, snapshot.pagerank
            if due(number) or snapshot.events == events:
                problem = Problem.solved(graph, ranks, snapshot.components, previous)
                previous = problem.exact
                errors.append(problem.allowed_error)
            elif due(number + 1):
                previous = Problem.of(graph, ranks).exact
            for peer in due(number):
                spent = peer.measure(problem, 1 if large and snapshots > 1 else bench.repeats)
                charged = min(strides[peer], snapshots - number + number % strides[peer])
                totals[peer.name] += charged * (spent.rank + spent.label)
                if peer.updates_in_place:  # which costs as much in all as its last build
                    builds[peer.name] = spent.build
                else:
                    totals[peer.name] += charged * spent.build
    totals.update(builds)
    return dict(totals), median(errors), ranks


def _parse_and_renumber(path: Path) -> Any:
    table = pyarrow.csv.read_csv(path)
    return pa.chunked_array(table["src"].chunks + table["dst"].chunks).dictionary_encode()


@cache
def _start_seconds(module: str, repeats: int) -> float:
    return timing.python(["-c", f"import pyarrow.csv, pyarrow.compute, {module}"], repeats).seconds


def _replay_seconds(bench: Bench, path: Path, options: dict[str, Any]) -> float:
    """To follow a verified run, which has loaded the loops as the peers' libraries are loaded."""
    return timing.median_seconds(
        lambda: deque(gl.replay(path, **options), maxlen=1), bench.repeats
    )[0]


def variants(bench: Bench) -> Iterator[Row]:
    """What each option costs in a replay, against the replay that lacks only that."""

    def row(work: str, columns: dict[str, Any], base: Row | None = None, **options: Any) -> Row:
        path = bench.write("events.csv", columns)
        every = stream.events // SNAPSHOTS
        options |= {"every_events": every, "tol": 1e-3, "backend": bench.backend}
        with gl.replay(path, **options) as replayed:
            (last,) = deque(replayed, maxlen=1)
            verify_results(replayed.graph, *map(last.result, last.names))
        spent = _replay_seconds(bench, path, options)
        ratio = f"{amount(spent / base.ours, 'x')} {base.work.lower()}" if base else ""
        return Row(work, str(stream), spent, more={"Cost": ratio})

    stream = bench.stream("rmat", 1e7)
    ends, weight, time = _columns(stream)
    yield (plain := row("Plain", ends))
    yield row("Weights", ends | weight, plain)
    yield row("90-day window", ends | time, plain, window="90d")
    names = {end: pa.compute.binary_join_element_wise("user", pa.array(ids).cast("string"), "")
             for end, ids in ends.items()}  # fmt: skip
    yield row("Text ids", names, plain)

    stream = bench.stream("rmat", 1e7 if bench.full else 2e6)
    ends, weight, time = _columns(stream)
    yield (weighted := row("Weights and times", ends | weight | time))
    yield row("30-day half-life", ends | weight | time, weighted, half_life="30d")
    first, *others = np.random.default_rng(0).choice(ends["src"], (SEED_LISTS, SEEDS)).tolist()
    more = {f"list{n}": gl.PageRank(seeds, tol=1e-3) for n, seeds in enumerate(others)}
    yield (seeded := row("One list of seeds", ends, personalization=first))
    yield row(f"{SEED_LISTS} lists of seeds", ends, seeded, personalization=first, track=more)


def _columns(stream: Stream) -> tuple[dict[str, Any], ...]:
    events = concat(list(stream.batches(np)))
    weight = np.random.default_rng(0).lognormal(size=len(events)).round(3)
    return {"src": events.src, "dst": events.dst}, {"weight": weight}, {"time": events.time.ticks}
