"""`replay`: run a log through a graph, and hand back its results at each snapshot."""

from __future__ import annotations

import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, tzinfo
from time import monotonic, perf_counter
from typing import Any, Self

from gpu_lollipop import backend as backends
from gpu_lollipop.algorithms.kinds import algorithm_of
from gpu_lollipop.algorithms.protocol import Algorithm
from gpu_lollipop.base import arrow, profiling
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.events import Events
from gpu_lollipop.data.times import parse_duration, to_times
from gpu_lollipop.graph.snapshot import Snapshot
from gpu_lollipop.graph.stream_graph import StreamGraph, cluster_module
from gpu_lollipop.graph.tracking import PAGERANK, check_name
from gpu_lollipop.readers import ReadOptions, Source, open_events, read_personalization
from gpu_lollipop.readers.continuation import Continuation
from gpu_lollipop.readers.seed_files import SeedFiles
from gpu_lollipop.stream.scheduling import Cut, Schedule
from gpu_lollipop.stream.timetable import Timetable

# With no schedule, live input that never pauses is still reported this often.
LIVE_SNAPSHOT_SECONDS = 1.0

_READ_OPTIONS = {field.name for field in dataclasses.fields(ReadOptions)}
_AGEING_OPTIONS = ("window", "half_life")
GRAPH_OPTIONS = {
    *("directed", "multigraph", "window", "alpha", "tol", "personalization"),
    *("transpose", "time_unit", "ids", "half_life"),
}


class Replay:
    """An iterator of snapshots. `graph` is as the latest one saw it; `source` is the input."""

    def __init__(
        self,
        inputs: Any,
        *,
        every: object = None,
        every_events: int | None = None,
        at: Any = None,
        timezone: str | tzinfo | None = None,
        origin: object = None,
        until: object = None,
        track: Mapping[str, Algorithm | str] | None = None,
        results: Iterable[str] | None = None,
        scale: str = "probability",
        backend: str = "auto",
        cluster: Any = None,
        graph: StreamGraph | None = None,
        on_round: Callable[..., None] | None = None,
        on_pause: bool = True,
        continuation: Continuation | None = None,
        to_be_continued: bool = False,
        **options: Any,
    ) -> None:
        if unknown := sorted(options.keys() - _READ_OPTIONS - GRAPH_OPTIONS):
            raise TypeError(f"replay() has no option {unknown[0]!r}")
        graph_options = {name: options[name] for name in options.keys() & GRAPH_OPTIONS}
        read_options = {name: options[name] for name in options.keys() & _READ_OPTIONS}
        if graph is not None:
            if cluster not in (None, graph.cluster):
                raise InputError(f"the graph is not on that {Option('cluster')}; load it there")
            backend, cluster = graph.backend, graph.cluster
            read_options = _reading_for(graph) | read_options
        track = _checked_track(track, options, cluster)
        if cluster is None:
            backend = backends.select(backend).name
        read_options.setdefault("device", backend == "gpu")
        settings = options if graph is None else graph.options
        ageing = any(settings.get(name) is not None for name in _AGEING_OPTIONS)
        timed = any(option is not None for option in (every, at, until))
        read_options.setdefault("time_needed", timed or ageing)
        reading = ReadOptions(**read_options)
        if reading.text_ids and "ids" in graph_options:  # the graph knows no kinds of text
            graph_options["ids"] = "text"
        timetable = Timetable(
            reading,
            every,
            at,
            timezone,
            origin,
            until,
            other_snapshots=every_events is not None,
            to_be_continued=to_be_continued,
        )
        self.schedule = Schedule(timetable, every_events)
        self.times_missed = 0  # of `at`, since the graph was past them from the start
        last = _last_location(inputs)
        self.from_stdin = last == "-"
        self.follows_file = reading.follow and not self.from_stdin
        self.endless = self.from_stdin or (reading.follow and bool(last))
        continuation = _with_clock(continuation or Continuation(), graph, options, reading)
        self._results = [results] if isinstance(results, str) else results and list(results)
        self._scale = scale
        self._on_round = on_round
        self._seconds = 0.0
        self._past_first = False
        with profiling.stage("read"):
            self.source = _opened(inputs, reading, continuation, cluster)
        try:
            self.graph = self._prepare_graph(
                graph, graph_options, reading, backend=backend, cluster=cluster
            )
            self._prepare_schedule(reading.time_unit)
            self._track(track, reading)
        except BaseException:
            self.close()
            raise
        self.reports_pauses = on_pause and self.endless and not self.schedule
        # A producer may refill its arrays for the next frame, so frames are never held back.
        self._holds_events = bool(self.source.files) or not self.source.live
        self._reported = (
            self._moment() if graph is not None or not self.graph.num_vertices else None
        )
        self._snapshots = self._all_snapshots()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Snapshot:
        return next(self._snapshots)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.source.__exit__(None, None, None)

    def batches(self) -> Iterator[Events]:
        """The input's events, as far as the schedule goes."""
        return self.schedule.up_to_end(self.source.batches())

    def steps(self, chunks: Iterable[Events]) -> Iterator[Snapshot | None]:
        """Each scheduled snapshot, and None at the other points where `state` may be taken."""
        overdue = None
        for chunk in _timed_reads(chunks):
            for cut in self.schedule.cuts(chunk):
                yield self._take(cut)
            if not self._holds_events:
                self.flush()
            if self.reports_pauses:
                overdue = overdue or (monotonic() + LIVE_SNAPSHOT_SECONDS if len(chunk) else None)
                if overdue and (len(chunk) == 0 or monotonic() > overdue):
                    overdue = None
                    yield self.finish()
            yield None

    def flush(self) -> None:
        """Apply the events that were being held for a fuller batch."""
        self._take(Cut(self.schedule.release()))

    def last_snapshots(self) -> Iterator[Snapshot]:
        """Those that are due once the input is over."""
        return filter(None, map(self._take, self.schedule.last_cuts()))

    def finish(self) -> Snapshot | None:
        """The snapshot at the last event read, unless it has been taken."""
        return self._take(Cut(self.schedule.release(), due=True))

    def snapshot(self) -> Snapshot:
        """The results as the graph stands."""
        taken = self.graph.snapshot(self._results, scale=self._scale, on_round=self._on_round)
        updating, self._seconds = self._seconds, 0.0
        return taken.plus_seconds(updating)

    @property
    def at_snapshot(self) -> bool:
        """Whether the graph is as the last snapshot left it."""
        return self._moment() == self._reported

    def state(self) -> dict[str, Any]:
        """What `restore` needs beside the graph. Events held back are not in either."""
        return self.schedule.timetable.state() | {
            "reported": self._reported,
            "missed": self.times_missed,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.schedule.timetable.restore(state, self.source.live)
        self.times_missed = state.get("missed", 0)
        self._reported = state["reported"]

    def _all_snapshots(self) -> Iterator[Snapshot]:
        with self:
            yield from filter(None, self.steps(self.batches()))
            yield from self.last_snapshots()

    def _take(self, cut: Cut) -> Snapshot | None:
        started = perf_counter()
        if cut.events is not None:
            self.graph.apply(cut.events)
        if cut.boundary is not None:
            self.graph.advance(cut.boundary)
        self._seconds += perf_counter() - started
        # A snapshot by count, or an earlier run's last, can already have been taken at a boundary.
        first, self._past_first = not self._past_first, self._past_first or cut.due
        may_repeat = cut.boundary is None or self.schedule.every_events is not None or first
        if not cut.due or (may_repeat and self.at_snapshot):
            return None
        self._reported = self._moment()
        return self.snapshot()

    def _moment(self) -> list[Any]:
        time = self.graph.time
        return [self.graph.events, time.isoformat() if isinstance(time, datetime) else time]

    def _prepare_graph(
        self, saved: StreamGraph | None, options: dict[str, Any], reading: ReadOptions, **where: Any
    ) -> StreamGraph:
        source = self.source
        if isinstance(seeds := options.get("personalization"), str | os.PathLike):
            seeds = SeedFiles([os.fspath(seeds)])
        if isinstance(seeds, SeedFiles):
            options["personalization"] = self._seeds(seeds, reading)
        if options.get("directed") is None:
            options.pop("directed", None)
            if source.directed is not None:
                options["directed"] = source.directed
        if saved is None:
            if source.text_ids:
                options["ids"] = "text"
            graph = StreamGraph(**options, **where)
        else:
            graph = saved
            _check_same_options(saved, options)
        for option in _AGEING_OPTIONS:
            if graph.options[option] is not None:
                self._require_time(option)
        if source.vertices is not None:
            graph.add_vertices(source.vertices)
        return graph

    def _track(self, track: Mapping[str, Algorithm | str], reading: ReadOptions) -> None:
        def named(text: str) -> Algorithm:
            kind, _, file = text.partition(":")
            seeds = self._seeds([file], reading) if file else None
            return algorithm_of(kind).of_kind(kind, seeds, self.graph.options)

        # Every file is read first, so that a bad one leaves a caller's graph as it was.
        algorithms = [named(each) if isinstance(each, str) else each for each in track.values()]
        for name, algorithm in zip(track, algorithms, strict=True):
            self.graph.track(name, algorithm)

    def _seeds(self, files: Iterable[str], reading: ReadOptions) -> dict[Any, float]:
        how = self.source.text_ids, reading.encoding, reading.decimal, reading.ids == "fold"
        seeds: Counter[Any] = Counter()
        for file in files:
            seeds.update(read_personalization(file, *how))
        return dict(seeds)

    def _prepare_schedule(self, time_unit: str) -> None:
        self.schedule.events = self.graph.events
        timetable = self.schedule.timetable
        if not timetable.options:
            return
        self._require_time(timetable.options[0])
        if self.source.time_span is not None:
            timetable.check_span(self.source.time_span, self.source.total or 0)
        if self.graph.time is not None:
            self.times_missed = timetable.start_after(to_times(self.graph.time, time_unit))

    def _require_time(self, option: str) -> None:
        if not self.source.timed and self.source.total != 0:
            raise InputError(
                f"{Option(option)} needs a time column, and the input has none: "
                f"name one with {Option('time')}, by its header or its number from 1"
            )


def _opened(inputs: Any, reading: ReadOptions, continuation: Continuation, cluster: Any) -> Source:
    if cluster is None:
        return open_events(inputs, reading, continuation)
    source: Source = cluster_module("reading").opened(cluster, inputs, reading, continuation)
    return source


def _checked_track(
    track: Any, options: dict[str, Any], cluster: Any
) -> Mapping[str, Algorithm | str]:
    """Refuses what it can before the input is read, which may take long."""
    if track is None:
        return {}
    if not isinstance(track, Mapping):
        raise InputError(f"{Option('track')} must map names to algorithms, not {track!r}")
    for name, algorithm in track.items():
        named = isinstance(algorithm, str)
        kind = algorithm_of(algorithm.partition(":")[0]) if named else type(algorithm)
        check_name(name)
        if cluster is not None:
            cluster_module("graph").check_divisible(name, kind)
    # A KIND takes its alpha and tol from the graph's, so only its seeds can contradict them.
    settings = ["personalization"] + ["alpha", "tol"] * (not isinstance(track.get(PAGERANK), str))
    if PAGERANK in track and (given := [key for key in settings if options.get(key) is not None]):
        raise InputError(
            f"{Option(given[0])} and {Option('track')} both define {PAGERANK}; "
            "drop one, or track the second under another name"
        )
    return track


def _reading_for(graph: StreamGraph) -> dict[str, Any]:
    """How a saved graph's next input is read, unless the caller says otherwise."""
    options = {"time_unit": graph.options["time_unit"]}
    return options | {"ids": "text"} if arrow.is_text(graph.vertices()) else options


def _check_same_options(saved: StreamGraph, asked: dict[str, Any]) -> None:
    # A graph puts options in one form, so that `1d` and `24h` are the same window.
    options = {"time_unit": saved.options["time_unit"]} | asked
    wanted, kept = (
        graph.options | {"personalization": graph.personalization}
        for graph in (StreamGraph(backend="cpu", **options), saved)
    )
    for name in sorted(asked.keys() - {"ids"}):
        if wanted[name] != kept[name]:
            raise InputError(
                f"{Option(name)} differs from the saved graph, whose options cannot change"
            )


def _with_clock(
    continuation: Continuation,
    graph: StreamGraph | None,
    options: Mapping[str, Any],
    reading: ReadOptions,
) -> Continuation:
    window = options.get("window") if graph is None else graph.options["window"]
    time = None if graph is None else graph.time
    return dataclasses.replace(
        continuation,
        clock=None if time is None else to_times(time, reading.time_unit),
        window=None if window is None else parse_duration(window, reading.time_unit),
    )


def _last_location(inputs: object) -> str:
    """Empty for frames."""
    last = inputs[-1] if isinstance(inputs, list | tuple) and inputs else inputs
    return str(last) if isinstance(last, str | os.PathLike) else ""


def _timed_reads(chunks: Iterable[Events]) -> Iterator[Events]:
    remaining = iter(chunks)
    while True:
        with profiling.stage("read"):
            chunk = next(remaining, None)
        if chunk is None:
            return
        yield chunk
