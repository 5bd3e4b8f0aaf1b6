"""A folder or a Dask frame, parsed, sorted and kept by the workers, each a run of its parts.

The client settles what only the whole can tell, such as the kind of id, from what each has seen.
It then draws the events in order a batch at a time, since it keeps the schedule and the checkpoint.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple

from gpu_lollipop.base.errors import InputError
from gpu_lollipop.cluster import partitions
from gpu_lollipop.cluster.crew import Crew
from gpu_lollipop.cluster.peers import Peers, even_slices
from gpu_lollipop.data.events import Events
from gpu_lollipop.readers import backlog
from gpu_lollipop.readers.continuation import Continuation
from gpu_lollipop.readers.doubts import HeaderWatch
from gpu_lollipop.readers.files import KAFKA, File
from gpu_lollipop.readers.formats import STANDARD_INPUT
from gpu_lollipop.readers.options import ReadOptions
from gpu_lollipop.readers.reading import Part, Reading
from gpu_lollipop.readers.source import Source

# What a file takes over from the one before it.
_CARRIED = ("header", "date_order")
# The rest of a `Reading` is of use only while its file is read.
_REPORTED = (
    *(*_CARRIED, "name", "notes", "directed", "names", "roles", "two_sided", "show_first_edge"),
    *("maybe_header", "odd_id", "optional_weights", "skipped"),
)
# Of a `Source`: what is learned from the parts and only grows, and what is then settled.
_GATHERED = ("_earlier", "_declared", "_spans")
_SETTLED = ("text_ids", "weighted", "time_span", "_id_type")


class Findings(NamedTuple):
    """What a worker has seen of its parts."""

    readings: list[dict[str, Any]]
    assumed: dict[str, Any]  # of the file before its first
    source: dict[str, Any]
    first: Events | None
    in_order: bool
    last_time: Any
    latest_times: list[Any]
    header_seen: tuple[bool, Any] | None
    numbers: tuple[list[Any], list[Any]]
    left_out: int


def opened(cluster: Any, inputs: Any, options: ReadOptions, continuation: Continuation) -> Source:
    source = ClusterSource(cluster, options, continuation)
    with ExitStack() as on_failure:
        on_failure.enter_context(source)._open(inputs)
        on_failure.pop_all()
    return source


class ClusterSource(Source):
    def __init__(self, cluster: Any, options: ReadOptions, continuation: Continuation) -> None:
        super().__init__(replace(options, device=False), continuation)
        self._cluster = cluster
        self._crew: Crew | None = None

    def close(self) -> None:
        super().close()
        if self._crew is not None:
            self._crew.close()

    def _parts_of(self, inputs: Any) -> Generator[Part]:
        if partitions.is_dask_frame(inputs):
            crew = self._start()
            partitions.bring(crew, inputs)
            self._take(crew.calls("read_frames", [()] * crew.size))
            return
        yield from super()._parts_of(inputs)

    def _read_files(self, files: list[File]) -> Generator[Part]:
        """The client reads what only it can: a pipe, and a last file that may yet grow."""
        growing = self._options.follow or self._continuation.resumable
        kept = growing or len(files) == 1 or not all(map(_is_stored, files[-1:]))
        shared = files[: len(files) - kept]
        if shared and all(map(_is_stored, shared)):
            self._take(self._read_on_workers(list(map(_from_anywhere, shared))))
            files = files[len(shared) :]
        yield from super()._read_files(files)

    def _start(self) -> Crew:
        continuation = Continuation(self._continuation.clock, self._continuation.window)
        only = self._group and self._group._texts
        options = replace(self._options, follow=False, only=only, vertices=None, kafka_config=None)
        self._crew = Crew(self._cluster, Reader, options, continuation)
        return self._crew

    def _read_on_workers(self, files: list[File]) -> list[Findings]:
        """Each assumes that the file before its own is laid out as the first. If not, again."""
        crew = self._start()
        runs = even_slices(len(files), crew.size)
        carried: list[dict[str, Any] | None] = [None] * crew.size
        while True:
            args = [(files[: r.start], files[r], c) for r, c in zip(runs, carried, strict=True)]
            found: list[Findings] = crew.calls("read_files", args)
            carried, before = [], None
            for each in found:
                carried.append(before if each.readings and before else None)
                before = _carried(each.readings[-1]) if each.readings else before
            if all(c in (None, each.assumed) for c, each in zip(carried, found, strict=True)):
                return found

    def _take(self, found: list[Findings]) -> None:
        assert self._crew is not None
        self._backlog = held = _Held(self._options.sort_time, self._crew, self)
        for rank, each in enumerate(found):
            for fields in each.readings:
                previous = self._readings[-1] if self._readings else None
                reading = Reading("", self._options, previous, continuation=self._continuation)
                vars(reading).update(fields)
                self._readings.append(reading)
            for name in _GATHERED:
                vars(self)[name] += each.source[name]
            for bounds in each.source["_id_bounds"].values():
                self._note_ids(Events(bounds, bounds))
            self._id_traits |= each.source["_id_traits"]
            self._unit_weights &= each.source["_unit_weights"]
            self.timed |= each.source["timed"]
            self.weighted |= each.source["weighted"]
            self._take_doubts(each)
            held.include(rank, each)

    def _take_doubts(self, found: Findings) -> None:
        if found.first is None:
            return
        if self._shape is None:
            first = next(r for r in self._readings if r.name == found.source["first"])
            self._shape = first, found.first
            self._header = first.maybe_header and HeaderWatch(first, *first.maybe_header)
        if self._header and found.header_seen:
            self._header._others |= found.header_seen[0]
            self._header._copies.update(found.header_seen[1])
        for left, right in zip(*found.numbers, strict=True):
            self._shared_numbers.see(Events(left, right), self._readings[-1])
        for time in found.latest_times:
            self._readings[-1].stray_times.note_latest(time)
        if self._group:
            self._group.left_out += found.left_out


class _Held(backlog.Backlog):
    """The workers' events, and after them any that the client adds."""

    def __init__(self, sort: bool, crew: Crew, source: Source) -> None:
        super().__init__(sort)
        self._crew, self._source, self._passes = crew, source, count()
        self._holders: list[int] = []

    def include(self, rank: int, found: Findings) -> None:
        if found.source["_earlier"]:
            self._holders.append(rank)
        if self._sort and (spans := found.source["_spans"]):
            late = self._last is not None and backlog._exceeds(self._last, spans[0])
            self.in_order &= found.in_order and not late
            self._last = found.last_time

    def finish(self, conform: Callable[[Events], Events]) -> None:
        super().finish(conform)
        self._crew.call("settle", {name: vars(self._source)[name] for name in _SETTLED})

    def __iter__(self) -> Iterator[Events]:
        runs = [self._drawn(rank, "__iter__") for rank in self._holders]
        if self._held or self._runs:
            runs.append(self._own())
        return chain(*runs) if self.in_order else backlog._gathered(backlog._merged(runs))

    def pieces(self) -> Iterator[Events]:
        return chain(*(self._drawn(rank, "pieces") for rank in self._holders), super().pieces())

    def _own(self) -> Iterator[Events]:
        plain = backlog.Backlog(self._sort)
        vars(plain).update(vars(self))
        return iter(plain)

    def _drawn(self, rank: int, how: str) -> Iterator[Events]:
        args = [(rank, next(self._passes), how)] * self._crew.size
        return iter(lambda: self._crew.calls("draw", args, [rank])[0], None)


class Reader:
    """On a worker."""

    def __init__(self, team: Peers, options: ReadOptions, continuation: Continuation) -> None:
        self._team, self._open = team, partial(_Run, options, continuation)
        self._run, self._passes = self._open(), dict[int, Iterator[Events]]()

    def read_frames(self) -> Findings:
        self._run._open(list(partitions.BROUGHT.pop((self._team.links.token, self._team.rank))))
        return self._run.findings()

    def read_files(self, earlier: list[File], own: list[File], carried: Any) -> Findings:
        for file in [*earlier[:1], *own]:
            if file.path and not os.path.exists(file.path):
                raise InputError(
                    f"{file.path} is not on the worker at "
                    f"{self._team.links.addresses[self._team.rank]}; workers read their own parts "
                    "of a folder, so it must be on storage that they share"
                )
        self._run.close()
        self._run = self._open()
        if earlier and own:
            self._run.follow(earlier, carried)
        self._run._open(_Files(own))
        return self._run.findings()

    def settle(self, settled: dict[str, Any]) -> None:
        vars(self._run).update(settled)
        self._run._backlog.finish(self._run._conform)

    def draw(self, rank: int, number: int, how: str) -> Events | None:
        if rank != self._team.rank:
            return None
        if number not in self._passes:
            self._passes[number] = filter(len, getattr(self._run._backlog, how)())
        events = next(self._passes[number], None)
        return events and partitions.compact(events)

    def recover(self) -> None:
        """No call here waits for another worker."""

    def close(self) -> None:
        partitions.BROUGHT.pop((self._team.links.token, self._team.rank), None)
        self._run.close()


class _Files(list[File]):
    pass


class _Run(Source):
    """Some of an input's parts. It leaves the whole for the client to settle."""

    _followed = 0

    def follow(self, earlier: list[File], carried: dict[str, Any] | None) -> None:
        """Read up to the input's first events, by which all later ones are judged."""
        for part in self._read_files(earlier):
            if len(part.events):
                self._admit(self._with_final_ids(part.events[:1]))
                break
        first = self._readings[-1]
        self._header = first.maybe_header and HeaderWatch(first, *first.maybe_header)
        vars(first).update(carried or {})
        self._followed = len(self._readings)

    def findings(self) -> Findings:
        readings, header = self._readings, self._header
        reported = [{name: vars(each)[name] for name in _REPORTED} for each in readings]
        names = (*_GATHERED, "_id_bounds", "_id_traits", "_unit_weights", "timed", "weighted")
        return Findings(
            reported[self._followed :],
            _carried(reported[self._followed - 1]) if self._followed else {},
            {name: vars(self)[name] for name in names}
            | {"first": self._shape and self._shape[0].name},
            self._shape and self._shape[1],
            self._backlog.in_order,
            self._backlog._last,
            [time for _, time in readings[-1].stray_times._latest] if readings else [],
            (header._others, header._copies) if header else None,
            self._shared_numbers._sides,
            self._group.left_out if self._group else 0,
        )

    def _parts_of(self, inputs: Any) -> Generator[Part]:
        if not isinstance(inputs, _Files):
            return self._read_frames(iter(inputs))
        self.files = [file.name for file in inputs]
        return self._read_files(inputs)

    def _settle(self) -> None:
        pass

    def _refuse_last_leap(self, total: int) -> int:
        return 0


def _carried(reading: dict[str, Any]) -> dict[str, Any]:
    return {name: reading[name] for name in _CARRIED}


def _is_stored(file: File) -> bool:
    """Whether another process could read it."""
    live = file is STANDARD_INPUT or file.name.startswith(KAFKA)
    return not live and (file.path is None or os.path.isfile(file.path))


def _from_anywhere(file: File) -> File:
    if file.path is None:
        return file
    path = os.path.realpath(file.path)
    return File(file.name, partial(open, path, "rb"), path)
