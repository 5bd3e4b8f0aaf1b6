"""Any input, opened as a stream of event batches."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, Self

import numpy as np

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option, spelled
from gpu_lollipop.data.cells import quote
from gpu_lollipop.data.columns import common_ids
from gpu_lollipop.data.events import Events, join
from gpu_lollipop.data.frames import frame_columns
from gpu_lollipop.data.times import Times, rescale
from gpu_lollipop.readers.backlog import Backlog
from gpu_lollipop.readers.continuation import Continuation
from gpu_lollipop.readers.directions import settle_direction
from gpu_lollipop.readers.doubts import HeaderWatch
from gpu_lollipop.readers.files import KAFKA, File, folder_columns, followed_files, list_files
from gpu_lollipop.readers.formats import STANDARD_INPUT, read_file
from gpu_lollipop.readers.frame_input import read_frames
from gpu_lollipop.readers.group import Group
from gpu_lollipop.readers.id_lists import read_ids
from gpu_lollipop.readers.options import ReadOptions
from gpu_lollipop.readers.reading import (
    CUT_SHORT,
    Part,
    Reading,
)
from gpu_lollipop.readers.sides import SIDES_NOTE, SharedNumbers, separate_sides
from gpu_lollipop.readers.skip_notes import skip_notes, skipped_rows
from gpu_lollipop.readers.spellings import RecentIds, Traits, folded, refuse_twins, traits_of

_EARLIER = "earlier events"


def open_events(
    inputs: Any, options: ReadOptions | None = None, continuation: Continuation | None = None
) -> Source:
    """Open a path, a URL or `-`, a list of them, a data frame, or an iterable of frames.

    Files are parsed and checked to their end here. Live inputs are read up to their first rows.
    """
    source = Source(options or ReadOptions(), continuation or Continuation())
    try:
        source._open(inputs)
    except BaseException:
        source.close()
        raise
    return source


class Source:
    def __init__(self, options: ReadOptions, continuation: Continuation) -> None:
        self.directed: bool | None = None  # None unless the input says
        self.weighted = False
        self.timed = False
        self.text_ids = options.text_ids
        self.live = False
        self.vertices: Array | None = None  # declared ids
        self.total: int | None = None  # events; None if live
        self.time_span: Times | None = None  # the earliest and the latest time
        self.files: list[str] = []
        self.bookmark: dict[str, Any] = {}  # where a live input goes on after the last batch
        self.sought = False  # it went on from an earlier bookmark, and not from its start
        self.settled: int | None = None  # events before that of a line still being written

        self._options, self._continuation = options, continuation
        self._earlier = 0  # events before the live input
        self._stray: Times | None = None  # the times from this one on are skipped
        self._stray_note: str | None = None
        self._readings: list[Reading] = []
        self._parts: Generator[Part] | None = None
        self._waiting: list[Part] = []  # a live input's first events
        self._backlog = Backlog(sort=False)
        self._group: Group | None = None
        self._declared: list[Array] = []
        self._id_bounds: dict[object, Array] = {}  # the least and greatest id of each type
        self._id_type: Any = None
        self._spans: list[Times] = []
        self._shape: tuple[Reading, Events] | None = None  # the first events seen
        self._unit_weights = True
        self._header: HeaderWatch | None = None
        self._shared_numbers = SharedNumbers()
        self._id_traits = Traits.NONE
        self._recent = RecentIds()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._backlog.close()
        if self._parts is not None:
            self._parts.close()

    def _open(self, inputs: Any) -> None:
        options = self._options
        if options.only is not None:
            self._group = Group(self._spelled(read_ids(options.only, options.encoding)))
        if options.vertices is not None:
            self._declared.append(self._spelled(read_ids(options.vertices, options.encoding)))
        self._parts = self._parts_of(inputs)
        self._backlog = Backlog(sort=options.sort_time)
        unfinished = None
        for part in self._parts:
            if part.vertices is not None:
                self._declared.append(self._spelled(part.vertices))
            # A log in time order whose last time goes back has lost that time's last digits.
            if part.unfinished and not self.live and self._backlog.would_disorder(part.events):
                self._readings[-1].skip(CUT_SHORT, part.place_array)
                continue
            events = self._with_final_ids(part.events)
            self._note_ids(events)
            events = self._admit(events)
            if self.live:
                self._waiting.append(part._replace(events=events))
                break
            if len(events):
                unfinished = events if part.unfinished else None
                self._earlier += len(events)
                self._note_times(events)
                self._backlog.add(events)
        self._settle()
        total = self._earlier
        if unfinished:
            self.settled = self._backlog.count_up_to(unfinished, total) - len(unfinished)
        self._earlier -= self._refuse_last_leap(total)
        self.total = None if self.live else self._earlier
        self._note_seeking()

    def _refuse_last_leap(self, total: int) -> int:
        """The number of events that are skipped instead."""
        if not self._readings or not (leap := self._readings[0].stray_times.last_leap(total)):
            return 0
        self._stray, count, cause = leap
        if not self._options.skip_bad_rows:
            raise self._readings[-1].error(None, cause)
        self._stray_note = f"skipped {count:,} row{'s' * (count != 1)} as bad: {cause}"
        self._spans = []
        for events in filter(len, self._stored()):
            self._note_times(events)
        self._settle_span()
        return count

    def _note_seeking(self) -> None:
        """A bookmark lies in the last input, so the events of any others are in the graph."""
        self.sought = any(reading.sought for reading in self._readings)
        before = self._continuation.bookmark.get(_EARLIER, 0)
        if self.sought and self._earlier != before:
            cause = f"hold {self._earlier:,} events and held {before:,}"
            raise InputError(f"the inputs before {self.files[-1]} {cause}")

    def _parts_of(self, inputs: Any) -> Generator[Part]:
        locations = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        if isinstance(locations, list | tuple) and all(
            isinstance(each, str | os.PathLike) for each in locations
        ):
            files_of = followed_files if self._options.follow else list_files
            files = [
                file
                for location in locations
                for file in ([STANDARD_INPUT] if location == "-" else files_of(location))
            ]
            self.files = [file.name for file in files]
            return self._read_files(files)
        if isinstance(inputs, Events) or frame_columns(inputs) is not None:
            inputs = [inputs]
        elif not isinstance(inputs, Iterable):
            raise InputError(f"expected a path, a data frame or several, not {quote(inputs)}")
        frames = iter(inputs)
        first = next(frames, None)
        if isinstance(first, str | os.PathLike) and not isinstance(inputs, list | tuple):
            return self._parts_of([first, *frames])  # such as Path.glob gives
        self.live = not isinstance(inputs, list | tuple)
        return self._read_frames(frames if first is None else chain([first], frames))

    def _read_frames(self, frames: Iterator[Any]) -> Generator[Part]:
        self._readings.append(
            Reading("frames", self._options, continuation=self._continuation, live=self.live)
        )
        parts = settle_direction(read_frames(frames, self._readings[0]), self._readings[0])
        for part in parts:
            if len(part.events) or self._shape:
                yield from self._up_to_twins(part, self._readings[0], piped=False)

    def _read_files(self, files: list[File]) -> Generator[Part]:
        if STANDARD_INPUT in files[:-1]:
            raise InputError("standard input (-) must be the last input")
        if any(file.name.startswith(KAFKA) for file in files[:-1]):
            raise InputError("a Kafka topic must be the last input")
        for file in files:
            previous = self._readings[-1] if self._readings else None
            folders = folder_columns(file.name)
            reading = Reading(file.name, self._options, previous, folders, self._continuation)
            self._readings.append(reading)
            for whole in read_file(file, reading, is_last=file is files[-1]):
                for part in _apart_from_unfinished(whole, reading.unfinished_line):
                    # The first events fix the kind of id, so a live input is not open until then.
                    if len(part.events) or part.is_sample or self._shape or not reading.live:
                        self.live = reading.live
                        yield from self._up_to_twins(part, reading, file is STANDARD_INPUT)

    def _up_to_twins(self, part: Part, reading: Reading, piped: bool) -> Iterator[Part]:
        """A pipe cannot be read again, so the events before a look-alike id are handed on."""
        events = part.events
        if self.live and arrow.is_text(events.src) and self._options.ids not in ("exact", "fold"):
            good, failure = self._recent.good_start(events, reading)
            if failure:
                yield from [part._replace(events=events[:good])] * (piped and good > 0)
                raise failure
        yield part

    def _spelled(self, ids: Array) -> Array:
        """The ids folded, if that was asked for. Otherwise, note whether it could matter."""
        if self._options.ids == "fold":
            return folded(ids)
        if self._options.ids != "exact" and not self._id_traits.allow_twins and not self.live:
            self._id_traits = traits_of(ids, self._id_traits)
        return ids

    def _with_final_ids(self, events: Events) -> Events:
        if not len(events):
            return events
        reading = self._readings[-1]
        if reading.maybe_header and self._shape is None:
            self._header = HeaderWatch(reading, *reading.maybe_header)
        if self._header:
            self._header.see(events, reading.name)
        if reading.maybe_two_sided:
            self._shared_numbers.see(events, reading)
        events = replace(events, src=self._spelled(events.src), dst=self._spelled(events.dst))
        if reading.two_sided:
            events = separate_sides(events)
        return events

    def _admit(self, events: Events) -> Events:
        """Check a batch against the first, and keep what `only` allows."""
        if not len(events):
            return events
        reading = self._readings[-1]
        self._shape = self._shape or (reading, events[:1].map(lambda column: join([column])))
        first_reading, first = self._shape
        for what, before, now in (
            ("times", first.time is not None, events.time is not None),
            (
                "dates",
                bool(first.time and first.time.dates),
                bool(events.time and events.time.dates),
            ),
            ("weights", first.weight is not None, events.weight is not None),
        ):
            if before != now and self.files:
                having, lacking = (first_reading, reading) if before else (reading, first_reading)
                if having is lacking:
                    raise InputError(f"{reading.name}: the time column mixes numbers and dates")
                raise InputError(f"{having.name} has {what}, but {lacking.name} has none")
        self.timed |= events.time is not None
        self.weighted |= events.weight is not None
        if events.weight is not None and self._unit_weights:
            self._unit_weights = bool((events.weight == 1).all())
        return self._group.among(events) if self._group else events

    def _note_ids(self, events: Events) -> None:
        for ids in (events.src, events.dst) if len(events) else ():
            bounds, kind = _bounds(ids), None if arrow.is_text(ids) else ids.dtype
            self._id_bounds[kind] = _bounds(join([self._id_bounds.get(kind, bounds), bounds]))

    def _note_times(self, events: Events) -> None:
        if time := events.time:
            span = _bounds(time.ticks)
            if self._spans and self._spans[-1].digits == time.digits:
                span = _bounds(join([self._spans.pop().ticks, span]))
            self._spans.append(replace(time, ticks=span))
            self._readings[-1].stray_times.note_latest(time)

    def _settle_span(self) -> None:
        if self._spans:
            digits = max(span.digits for span in self._spans)
            ticks = join([rescale(span, digits).ticks for span in self._spans])
            self.time_span = Times(_bounds(ticks), digits, self._spans[0].dates)

    def _settle(self) -> None:
        """What only the whole input can tell: the kind of id, the digits of time, the direction."""
        if self._header:
            self._header.check()
            self._header = None
        self._shared_numbers.check()
        declared = [ids for ids in self._declared if len(ids)]
        samples = [*self._id_bounds.values(), *map(_bounds, declared)]
        common = common_ids(samples or [np.empty(0, np.int32)])
        if common is None and not self.files:
            raise InputError(f"the frames mix integer and text ids; use {Option('ids', 'text')}")
        self.text_ids |= common is None or arrow.is_text(common[0])
        self._id_type = None if self.text_ids or common is None else common[0].dtype
        if declared:
            vertices = join([self._typed(ids) for ids in declared])
            self.vertices = self._group.members(vertices) if self._group else vertices

        self._settle_span()
        stated = {
            bool(r.directed) and not r.two_sided: r.name
            for r in self._readings
            if r.directed is not None or r.two_sided
        }
        if len(stated) > 1:
            raise InputError(f"{stated[True]} is directed, but {stated[False]} is undirected")
        self.directed = next(iter(stated), None)
        if self._shape is None and self._readings:
            self.timed, self.weighted = (r in self._readings[0].roles for r in ("time", "weight"))
        # Some formats always carry weights. Where they are all 1, the unweighted graph is the same.
        optional = all(reading.optional_weights for reading in self._readings)
        self.weighted &= not (optional and self._unit_weights and not self.live)
        self._backlog.finish(self._conform)
        if self._id_traits.allow_twins:
            ends = (ids for events in self._backlog.pieces() for ids in (events.src, events.dst))
            refuse_twins(chain(map(self._typed, declared), ends), self._readings)

    def _typed(self, ids: Array) -> Array:
        return arrow.as_text(ids) if self.text_ids else ids.astype(self._id_type, copy=False)

    def _conform(self, events: Events) -> Events:
        time = events.time and self.time_span and rescale(events.time, self.time_span.digits)
        weight = events.weight if self.weighted else None
        return Events(self._typed(events.src), self._typed(events.dst), events.delete, weight, time)

    def batches(self) -> Iterator[Events]:
        """The events. A live input gives an empty batch after each short silence."""
        if not self.sought:
            yield from self._stored()
        if not self.live or self._parts is None:
            return
        waiting, self._waiting, given = self._waiting, [], self._earlier
        for part in chain(waiting, self._admitted(self._parts)):
            events = part.events
            if self.text_ids and self.files:
                events = replace(events, src=self._typed(events.src), dst=self._typed(events.dst))
            if part.bookmark is not None:
                self.bookmark = part.bookmark | {_EARLIER: self._earlier}
            if part.unfinished:
                self.settled = given
            if not part.is_sample:
                given += len(events)
                yield events

    def _stored(self) -> Iterator[Events]:
        for events in self._backlog:
            if self._stray and events.time:
                first = int(rescale(self._stray, events.time.digits).ticks[0])
                events = events.select(events.time.ticks < first)
            yield events

    def _admitted(self, parts: Iterator[Part]) -> Iterator[Part]:
        for part in parts:
            yield part._replace(events=self._admit(self._with_final_ids(part.events)))

    @property
    def skipped(self) -> dict[str, int]:
        """Rows left out so far, by reason: missing_endpoint, bad_row, comment, filtered."""
        return skipped_rows(self._readings)

    def describe(self) -> list[str]:
        """How the input was read, and what was left out."""
        return [spelled(note) for note in self.notes]

    @property
    def notes(self) -> list[str]:
        """The wording of `describe`, with its options not yet spelled."""
        notes = list(dict.fromkeys(note for reading in self._readings for note in reading.notes))
        if any(reading.two_sided for reading in self._readings):
            notes.append(SIDES_NOTE)
        if len(self.files) > 1:
            notes.insert(0, f"{len(self.files)} files, {self.files[0]} to {self.files[-1]}")
        if self._shape and self._shape[0].show_first_edge and self.text_ids:
            first = self._shape[1]
            src, dst = (quote(arrow.as_text(ids)[0].as_py()) for ids in (first.src, first.dst))
            hint = f"use {Option('header', True)} if those are column names"
            notes.append(f"first edge: {src} -> {dst} ({hint})")
        if odd := next((each.odd_id for each in self._readings if each.odd_id), None):
            notes.append(f"the ids are text, because {quote(odd)} is not a plain integer")
        if not self._backlog.in_order:
            notes.append("the rows were not in time order, and were sorted")
        notes += skip_notes(self._readings, self.text_ids)
        if self._stray_note:
            notes.append(self._stray_note)
        if self._group:
            notes.append(f"{Option('only')} left out {self._group.left_out:,} of the events")
        return notes


def _apart_from_unfinished(part: Part, line: int | None) -> Iterator[Part]:
    if line is None or part.places is None or not len(part.events) or part.places[-1] != line:
        yield part
        return
    cut = int(np.searchsorted(part.place_array, line))
    yield part._replace(events=part.events[:cut], places=part.places[:cut])
    yield Part(part.events[cut:], None, None, part.places[cut:], part.bookmark, unfinished=True)


def _bounds(column: Array) -> Array:
    """The least and the greatest number, which are all that decide a common type."""
    if arrow.is_text(column):
        return arrow.strings([""])
    return np.array([int(column.min()), int(column.max())], column.dtype)
