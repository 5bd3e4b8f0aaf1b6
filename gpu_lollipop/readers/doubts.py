"""Columns whose contents contradict the role that they would get by default.

Each doubt is an error that names the options which settle it either way.
"""

from __future__ import annotations

import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.cells import quote
from gpu_lollipop.data.dates import DATE
from gpu_lollipop.data.events import Events
from gpu_lollipop.data.names import plain
from gpu_lollipop.data.operations import (
    KNOWN_WORDS,
    OP_WORDS,
    Operations,
    may_show_deletes,
    shows_deletes,
    words_of,
)
from gpu_lollipop.data.roles import ENDS, NO_COLUMN, choosing, listed
from gpu_lollipop.readers.endpoints import DECIMAL, WHOLE_FLOAT
from gpu_lollipop.readers.layout import VALUE, TextLayout, shape_of
from gpu_lollipop.readers.reading import Reading
from gpu_lollipop.readers.rows import CellRows

# With fewer rows than this, a pattern in a column may be chance.
FEWEST_ROWS = 20
_COMPACT_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d"
_SPREADSHEET_MOMENT = r"4\d{4}[.,]\d+"  # the years 2009 to 2036
_SPREADSHEET_DAY = r"[2-6]\d{4}(?:[.,]\d+)?"
_UNIX_TIME = r"1\d{9}(?:\d{3})?"
_COUNT = re.compile("[0-9]{1,19}")
_COLUMN_NAME = re.compile(r"[\w(][\w .()/#%?:'-]*")
_OR_SOURCE = f"or {Option('src', 1)} if it is the source"


def is_event_log(sample: list[list[str]]) -> bool:
    """Whether the rows are `a u v` and `d u v`, and not edges out of vertices named a and d."""
    rows = [row for row in sample if len(row) >= 3]
    if 2 * len(rows) < len(sample) or not rows:
        return False
    if all(row[0].isdigit() for row in rows):
        return False
    second, third = (sum(bool(VALUE.fullmatch(row[i])) for row in rows) for i in (1, 2))
    words = {*OP_WORDS, "+1"} - (set() if second else {"c", "r"})  # among names, those are names
    ops = sum(row[0].lower() in words or row[0] == "-1" for row in rows)
    if not any(row[0].lower() in words for row in rows):
        return False
    if second == 0 and third == len(rows):
        return False
    return ops >= len(rows) * (0.5 if second else 0.7)


def _starts_with_time(sample: list[list[str]]) -> bool:
    """Whether the rows look like `t u v`: dates, or rising numbers, before two alike columns."""
    if not sample or any(len(row) < 3 for row in sample):
        return False
    if all(DATE.fullmatch(row[0]) for row in sample):
        return True
    if len(sample) < FEWEST_ROWS or not all(_COUNT.fullmatch(row[0]) for row in sample):
        return False
    first = [int(row[0]) for row in sample]
    sources, targets, thirds = ({row[index] for row in sample} for index in range(3))
    return (
        first == sorted(first)
        and len(sources) > 1
        and not sources & (targets | thirds)
        and len(thirds) > 10  # not ratings
        and 4 * len(targets & thirds) >= len(targets)
    )


def first_column_is_default(reading: Reading) -> bool:
    return not any(reading.header) and reading.options.src is None and reading.roles["src"] == 0


def check_sample(layout: TextLayout, reading: Reading) -> None:
    options, roles = reading.options, reading.roles

    @cache
    def cells(role: str) -> list[str]:
        index = roles[role]
        return [row[index] for row in layout.sample if index < len(row) and row[index]]

    def all_match(role: str, pattern: str) -> bool:
        return bool(cells(role)) and all(map(re.compile(pattern).fullmatch, cells(role)))

    if first_column_is_default(reading) and _starts_with_time(layout.sample):
        raise reading.error(
            layout.data_line,
            f"column 1 looks like a time; say {Option('time', 1)}, {_OR_SOURCE}",
        )
    for role, other in (("src", "dst"), ("dst", "src")):
        if options.text_ids or not all_match(role, DECIMAL) or all_match(role, WHOLE_FLOAT):
            continue
        if cells(other) and not re.search("[.,]", "".join(cells(other))):
            raise reading.error(
                layout.data_line,
                f"{role} holds decimals such as {quote(cells(role)[0])} and {other} does not; "
                f"choose another column with {Option(role)}, or keep them as written with "
                f"{Option('ids', 'text')}",
            )
    if "time" in roles and options.time is None and options.time_format is None:
        name = reading.names[roles["time"]]
        otherwise = f"if they are times in {options.time_unit}, say {Option('time', name)}"
        if "date" in plain(name) and all_match("time", _COMPACT_DATE):
            compact = Option("time_format", "%Y%m%d")
            cause = f"for dates such as {cells('time')[0]}, say {compact}; {otherwise}"
            raise reading.error(layout.data_line, cause)
        if all_match("time", _SPREADSHEET_DAY if "date" in plain(name) else _SPREADSHEET_MOMENT):
            cause = f"{cells('time')[0]} looks like a spreadsheet's day number; save dates as dates"
            raise reading.error(layout.data_line, f"{cause} or, {otherwise}")


def check_named_endpoints(reading: Reading, cells: Callable[[int], Sequence[str]]) -> None:
    """`from` and `to`, or `start` and `end`, as often name the ends of a period."""
    if len(reading.header) == 2:
        return
    for role in ENDS:
        index = reading.roles[role]
        filled = list(filter(None, cells(index)))
        unix = plain(reading.names[index]) in ("start", "end")
        moment = re.compile(rf"{DATE.pattern}|\d\d?:\d\d(?::\d\d)?" + rf"|{_UNIX_TIME}" * unix)
        by_name = reading.options.columns[role] is None and reading.names[index]
        if not (by_name and filled and all(map(moment.fullmatch, filled))):
            return
    raise InputError(
        f"the endpoints would be times such as {quote(filled[0])} ({listed(reading.names)}); "
        f"name them with {Option('src')} and {Option('dst')}"
    )


class UnusedOperations:
    """Notices a column that has no role, and turns out to hold adds and deletes."""

    def __init__(self, reading: Reading, first_words: Callable[[int], set[str]]) -> None:
        self._reading = reading
        watching = "op" not in reading.roles and reading.options.op is None
        self._words: dict[int, set[str]] = {
            index: set()
            for index, name in enumerate(reading.names if watching else ())
            if index not in reading.roles.values() and may_show_deletes(name, first_words(index))
        }
        self.columns = set(self._words)
        self._first_delete: dict[int, int] = {}
        self._lock = threading.Lock()
        reading.final_checks.append(self._check)

    def see(self, rows: CellRows) -> None:
        for index in self._words:
            if arrow.is_text(column := rows.columns[index]):
                words = words_of(column)
                deletes = Operations().signs(column) < 0
                with self._lock:  # any other word counts as "?", so that the set stays small
                    if deletes.any():
                        place = int(rows.places_of(deletes)[0])
                        self._first_delete[index] = min(self._first_delete.get(index, place), place)
                    self._words[index] |= {w if w in KNOWN_WORDS else "?" for w in words}
        if self._reading.live:
            self._check()

    def _check(self) -> None:
        names = self._reading.names
        for index, words in self._words.items():
            if shows_deletes(names[index], words):
                shown = ", ".join(sorted(words - {"?"}))
                raise self._reading.error(
                    self._first_delete[index],
                    f"column {names[index] or index + 1} holds the words {shown}; say "
                    f"{choosing('op', names, index)} if they mark adds and deletes, or "
                    f"{Option('op', NO_COLUMN)} if every row is an add",
                )


def may_be_header(layout: TextLayout) -> bool:
    """Whether a first row that was taken for an edge is all words that could name columns."""
    first, *rest = layout.sample
    shapes = {shape_of(cell) for row in rest for cell in row[:2] if shape_of(cell) != cell}
    named = all(
        _COLUMN_NAME.fullmatch(cell) and not VALUE.fullmatch(cell) for cell in first if cell
    )
    return named and shapes.isdisjoint(map(shape_of, first[:2]))


class HeaderWatch:
    """Refuses such a row, unless one of its ids is in another edge."""

    def __init__(self, reading: Reading, line: int, names: list[str]) -> None:
        self._reading, self._line, self._names = reading, line, names
        self._others = False
        self._copies: Counter[str] = Counter()  # of the row, in each input

    def see(self, events: Events, name: str) -> None:
        if self._others or not arrow.is_text(events.src):
            return
        names = arrow.strings(self._names)
        src, dst = (arrow.to_numpy(pc.is_in(ids, names)) for ids in (events.src, events.dst))
        self._others = bool((src != dst).any())
        self._copies[name] += int((src & dst).sum())

    def check(self) -> None:
        if not self._others and max(self._copies.values(), default=0) == 1:
            src, dst = map(quote, self._names)
            raise self._reading.error(
                self._line,
                f"{src} and {dst} in the first row never come again; say {Option('header', True)} "
                f"if they name columns, or {Option('header', False)} if they are an edge",
            )


class FlagWatch:
    """Notices a first column that holds nothing but 1 and 0 or -1, all the way down."""

    def __init__(self, reading: Reading) -> None:
        self._name = reading.name
        self._seen: set[int] = set()
        self._rows: list[int] = []
        self._watching = first_column_is_default(reading) and len(reading.header) > len(
            reading.roles
        )
        reading.final_checks.append(self._check)

    def see(self, src: Array) -> None:
        if not self._watching or not len(src):
            return
        if arrow.is_text(src) or int(src.max()) > 1 or int(src.min()) < -1:
            self._watching = False
        else:
            self._seen.update((int(src.min()), int(src.max())))
            self._rows.append(len(src))

    def _check(self) -> None:
        if self._watching and len(self._seen) > 1 and sum(self._rows) >= FEWEST_ROWS:
            raise InputError(
                f"{self._name}: column 1 holds only {sorted(self._seen)}; say {Option('op', 1)} "
                f"if it marks adds and deletes, {_OR_SOURCE}"
            )
