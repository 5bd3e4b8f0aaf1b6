"""What is known about one input while it is read, and the shapes that every format shares."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.memory import memory_limit
from gpu_lollipop.base.workers import in_order
from gpu_lollipop.data.cells import RowError, quote
from gpu_lollipop.data.events import Events
from gpu_lollipop.readers.blocks import Block
from gpu_lollipop.readers.continuation import Continuation
from gpu_lollipop.readers.options import WHITESPACE, ReadOptions
from gpu_lollipop.readers.stray_times import StrayTimes

MISSING_ENDPOINT = "missing_endpoint"
BAD_ROW = "bad_row"
FILTERED = "filtered"
COMMENT = "comment"
TOMBSTONE = "tombstone"
CUT_SHORT = "cut_short"
# The largest public matrices have half as many.
MOST_DECLARED_VERTICES = 500_000_000
# A run on 20 million isolated vertices peaks at 155 bytes for each, before any output.
BYTES_PER_VERTEX = 200


class Part(NamedTuple):
    events: Events
    vertices: Array | None = None  # ids that the input declares
    two_way: Array | None = None  # which events are undirected, where each edge says so
    places: Array | None = None  # each event's line or row, as an array or a range
    bookmark: dict[str, Any] | None = None  # where to take a live input up after this part
    is_sample: bool = False  # read by an earlier run, and here only to show the kind of events
    unfinished: bool = False  # from a last line that may still be being written

    @property
    def place_array(self) -> Array:
        places = self.places
        return np.arange(places.start, places.stop) if type(places) is range else places


class LineParser(NamedTuple):
    parse: Callable[[Block], Part]
    lines_above: int = 0  # the first row
    delimiter: str = WHITESPACE  # with any other, a quoted field may hold line breaks


class PlaceError(InputError):
    """Something is wrong at one line or row, so those before it may be good."""

    place = 0


# A format yields jobs, which may run on several threads once the first events are out.
type Job = Callable[[], Part]


class Skipped(NamedTuple):
    rows: int
    first: int  # line or row
    first_name: str
    cause: str


@dataclass
class Reading:
    name: str
    options: ReadOptions
    previous: Reading | None = None  # the part before, whose header and date order carry over
    folders: dict[str, str] = field(default_factory=dict)  # columns from a path like op=add/
    continuation: Continuation = field(default_factory=Continuation)
    live: bool = False
    sought: bool = False  # it goes on from the continuation's bookmark, and not from its start
    unfinished_line: int | None = None  # the last, if it has no line feed and that matters
    on_device: bool = False  # cuDF may decode it
    unit: str = "line"  # what places are counted in
    place_name: Callable[[int], str] | None = None  # if a unit and a number will not do
    notes: list[str] = field(default_factory=list)
    directed: bool | None = None
    header: list[str] = field(default_factory=list)  # the input's own columns
    names: list[str] = field(default_factory=list)  # those, and then the folders'
    roles: dict[str, int] = field(default_factory=dict)
    date_order: str | None = None
    two_sided: bool = False  # the ids get a prefix for their side
    maybe_two_sided: bool = False  # the endpoints are named as two kinds of thing
    show_first_edge: bool = False  # the first row might have been a header
    # If it is all names, its line and its ids, which have to come again to make it an edge.
    maybe_header: tuple[int, list[str]] | None = None
    odd_id: str | None = None  # text among integers
    optional_weights: bool = False  # the format has weights whether or not the graph does
    skipped: dict[str, Skipped] = field(default_factory=dict)
    line_of: Callable[[str], int | None] | None = None  # if the text can be searched again
    final_checks: list[Callable[[], None]] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.two_sided = bool(self.options.bipartite)
        self.stray_times: StrayTimes = (
            self.previous.stray_times
            if self.previous
            else StrayTimes(self.options, self.continuation)
        )

    def name_of(self, place: int) -> str:
        return self.place_name(place) if self.place_name else f"{self.unit} {place}"

    def error(self, place: int | None, cause: str) -> InputError:
        if place is None:
            return InputError(f"{self.name}: {cause}")
        error = PlaceError(f"{self.name}, {self.name_of(place)}: {cause}")
        error.place = int(place)
        return error

    @contextmanager
    def at(self, place: int | None) -> Iterator[None]:
        """Say where the InputErrors raised inside come from."""
        try:
            yield
        except InputError as error:
            raise self.error(
                place, error.cause if isinstance(error, RowError) else error.wording
            ) from None

    def skip(self, kind: str, places: Array, cause: str = "") -> None:
        if not len(places):
            return
        new = Skipped(len(places), int(places[0]), self.name_of(places[0]), cause)
        with self._lock:
            if old := self.skipped.get(kind):
                new = min(old, new, key=lambda each: each.first)._replace(rows=old.rows + new.rows)
            self.skipped[kind] = new

    def reject(self, places: Array, cause: str) -> None:
        """Bad rows: an error that names the first, unless they are to be skipped."""
        cut_short = len(places) == 1 and places[0] == self.unfinished_line
        if len(places) and not (self.options.skip_bad_rows or cut_short):
            raise self.error(places[0], cause)
        self.skip(CUT_SHORT if cut_short else BAD_ROW, places, cause)

    def vertex_count(self, text: str, place: int) -> int:
        if not (text.isascii() and text.isdigit()):
            raise self.error(place, f"{quote(text)} is not a number of vertices")
        if len(text) > 18 or int(text) > MOST_DECLARED_VERTICES:
            raise self.error(
                place, f"{quote(text)} vertices is over the limit, {MOST_DECLARED_VERTICES:,}"
            )
        if (needed := int(text) * BYTES_PER_VERTEX) > (limit := memory_limit()):
            raise self.error(
                place,
                f"{int(text):,} vertices are declared, which need about {needed / 2**30:.0f} GiB "
                f"of memory; the limit here is {limit / 2**30:.1f} GiB",
            )
        return int(text)


def run_jobs(jobs: Iterator[Job], reading: Reading) -> Iterator[Part]:
    """Their parts in order, parsed on several threads."""
    # Jobs run one by one until the first events are out, since those settle how dates are read.
    for job in jobs:
        yield (part := job())
        if len(part.events) and not reading.on_device:
            break
    yield from in_order(jobs, pa.cpu_count())
