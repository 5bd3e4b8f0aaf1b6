"""Dates written as text, to seconds and nanoseconds since the epoch."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.cells import RowError, quote, refuse
from gpu_lollipop.data.shapes import Shapes

DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}(?:[T ].*)?")  # how most of them look
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONE = r"(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<zone_h>\d\d):?(?P<zone_m>\d\d)?)?"
_CLOCK = (
    r"(?:(?:T|,? +)(?P<H>\d\d?)(?::(?P<M>\d\d)(?::(?P<S>\d\d)(?:[.,](?P<f>\d+))?)?)?"
    rf" ?(?P<p>[AP]M)? ?{_ZONE})?"
)
_NAME = rf"(?P<b>{'|'.join(_MONTHS)})[a-z]*"
_WEEKDAY = r"(?:[a-z]{3,9},? )?"
_UNAMBIGUOUS = (
    rf"(?P<Y>\d{{4}})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?){_CLOCK}",
    rf"(?P<Y>\d{{4}})(?P<m>\d\d)(?P<d>\d\d)T(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)?{_ZONE}",
    rf"{_WEEKDAY}(?P<d>\d\d?)[- ]{_NAME}[- ](?P<Y>\d{{4}}){_CLOCK}",
    rf"{_WEEKDAY}{_NAME} (?P<d>\d\d?),? (?P<Y>\d{{4}}){_CLOCK}",
)
_YEAR_LAST = r"(?P<{}>\d\d?)[-/.](?P<{}>\d\d?)[-/.](?P<Y>\d{{4}})"
DAY_FIRST = "day first"
MONTH_FIRST = "month first"
_ORDERS = {
    DAY_FIRST: _YEAR_LAST.format("d", "m") + _CLOCK,
    MONTH_FIRST: _YEAR_LAST.format("m", "d") + _CLOCK,
}
_DIRECTIVES = {
    **{letter: rf"(?P<{letter}>\d\d?)" for letter in "mdHMS"},
    "Y": r"(?P<Y>\d{4})",
    "y": r"(?P<y>\d\d)",
    "I": r"(?P<H>\d\d?)",
    "f": r"(?P<f>\d+)",
    "p": r"(?P<p>[AP]M)",
    "b": _NAME,
    "B": _NAME,
    "a": "[a-z]+",
    "A": "[a-z]+",
    "z": _ZONE,
    "Z": "(?:UTC|GMT|Z)",
    "%": "%",
}


class AmbiguousDates(RowError):
    """Every date so far reads both day first and month first."""


def settle_order(texts: Array, shapes: Shapes | None = None) -> str | None:
    """DAY_FIRST or MONTH_FIRST if the dates end in the year, as a day past the 12th shows."""
    dates = _Fields(shapes or Shapes(texts), "^" + _YEAR_LAST.format("d", "m"))
    if not dates.any_match:
        return None
    first, second = dates.number("d"), dates.number("m")
    telling = np.flatnonzero((first > 12) != (second > 12))
    if len(telling):
        return DAY_FIRST if first[telling[0]] > 12 else MONTH_FIRST
    rows = np.flatnonzero(dates.matched)
    shown = texts[int(rows[0])].as_py()
    day, month = (Option("time_format", _format_of(shown, order)) for order in ("dm", "md"))
    raise AmbiguousDates(
        rows,
        f"time {quote(shown)} could be day first or month first; say which with {day} or {month}",
    )


def _format_of(date: str, order: str) -> str:
    """The strptime format of a date that ends in its year, and of any clock after it."""
    letters = iter(order + ("YIMSf" if re.search("(?i)[AP]M", date) else "YHMSf"))
    marked = re.sub("(?i)[AP]M", "%p", re.sub(r"(:\d\d ?)[+-]\d\d:?\d\d$", r"\1%z", date))
    return re.sub(r"\d+", lambda _: f"%{next(letters)}", marked, count=len("dmYHMSf"))


def parse_dates(texts: Array, format: str | None) -> tuple[Array, Array]:
    """Seconds and nanoseconds of each date. `format` is strptime's, or from `settle_order`."""
    # A digit in the format stands for itself, so then the shapes must keep every digit.
    shapes = Shapes(texts, 9 if re.search(r"\d", format or "") else 0)
    format = format or settle_order(texts, shapes)
    if format is None or format in _ORDERS:
        patterns = [_ORDERS[format], *_UNAMBIGUOUS] if format else list(_UNAMBIGUOUS)
        cause = f"is not a date with the {format}" if format else "is not a number or a known date"
        cause += f"; {Option('time_format')} describes other dates"
    else:
        patterns = [_translate(format)]
        cause = f"is not a date of the form {format!r}"
    seconds, nanoseconds = np.zeros((2, len(texts)), np.int64)
    left = np.ones(len(texts), bool)
    for pattern in patterns:
        if left.any() and (fields := _Fields(shapes, f"(?i)^{pattern}$")).any_match:
            whole, fraction, valid = _assemble(fields)
            np.copyto(seconds, whole, where=left)
            np.copyto(nanoseconds, fraction, where=left)
            left &= ~valid
    refuse(left, texts, f"time {{}} {cause}")
    return seconds, nanoseconds


def _translate(format: str) -> str:
    """A strptime format as a regular expression. Arrow's strptime lacks %f and accepts 31 June."""
    pieces = re.split("(%.)", format.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S"))
    letters = [piece[1] for piece in pieces[1::2]]
    fields = [letter for letter in letters if letter != "%"]
    known = set(letters) <= _DIRECTIVES.keys() and len(set(fields)) == len(fields)
    if not known or not {"Y", "y"} & set(letters):
        raise InputError(
            f"{Option('time_format', format)} needs a year, and may use each of these once: "
            + " ".join(f"%{letter}" for letter in _DIRECTIVES)
        )
    pieces[1::2] = [_DIRECTIVES[letter] for letter in letters]
    pieces[::2] = [" +".join(map(re.escape, piece.split(" "))) for piece in pieces[::2]]
    return "".join(pieces)


class _Fields:
    """The named groups of a pattern, in each row. Where a group is absent it is 0, or empty."""

    def __init__(self, shapes: Shapes, pattern: str) -> None:
        self._shapes = shapes
        self._texts = pc.extract_regex(shapes.distinct, pattern)
        self._spans = pc.extract_regex_span(shapes.distinct, pattern)
        self.any_match = self._texts.null_count < len(self._texts)

    def __contains__(self, name: str) -> bool:
        return bool(self._texts.type.get_field_index(name) >= 0)

    @property
    def matched(self) -> Array:
        return self._shapes.by_row(arrow.to_numpy(self._texts.is_valid()))

    def has(self, name: str) -> bool:
        """Whether any row has this group."""
        return name in self and not arrow.is_blank(self._texts.field(name)).all()

    def number(self, name: str, default: int = 0) -> Array:
        return self._shapes.numbers(*self._span(name)) if self.has(name) else default

    def nanoseconds(self, name: str) -> Array:
        starts, lengths = self._span(name)
        lengths = np.minimum(lengths, 9)
        return self._shapes.numbers(starts, lengths) * self._shapes.by_row(10 ** (9 - lengths))

    def word(self, name: str, words: Sequence[str]) -> Array:
        """Which of the words it is, counting from 1."""
        found = pc.index_in(pc.ascii_lower(self._texts.field(name)), arrow.strings(words))
        return self._shapes.by_row((arrow.to_numpy(found) + 1) * ~arrow.is_blank(found))

    def _span(self, name: str) -> tuple[Array, Array]:
        starts = arrow.to_numpy(self._spans.field(name).values)[::2]
        lengths = np.diff(arrow.to_bytes(self._texts.field(name))[1])
        return starts * (lengths > 0), lengths


def _assemble(fields: _Fields) -> tuple[Array, Array, Array]:
    """Seconds, nanoseconds and validity, from the named groups that a pattern matched."""
    number = fields.number
    year = number("Y") if "Y" in fields else (number("y") + 31) % 100 + 1969
    month = fields.word("b", _MONTHS) if "b" in fields else number("m", 1)
    day, hour, minute, second = number("d", 1), number("H"), number("M"), number("S")
    valid = fields.matched & (year > 0) & (month >= 1) & (month <= 12)
    if fields.has("p"):
        half = fields.word("p", ("am", "pm"))
        valid &= (half == 0) | (hour <= 12)
        hour = hour + 12 * (half == 2) - 12 * ((half > 0) & (hour == 12))
    valid &= (hour < 24) & (minute < 60) & (second <= 60)

    months = (year - 1970) * 12 + month - 1
    first = months.min()
    # NumPy's calendar is slow, so it is asked once for each month.
    starts = np.arange(first, months.max() + 2).astype("datetime64[M]").astype("datetime64[D]")
    starts, months = starts.view(np.int64), (months - first).astype(np.intp)
    valid &= (day >= 1) & (day <= np.diff(starts).take(months))
    clock = ((day - 1) * 24 + hour) * 3600 + minute * 60 + second
    if fields.has("sign"):
        zone = number("zone_h") * 3600 + number("zone_m") * 60
        clock = clock + np.where(fields.word("sign", ["-"]), zone, -zone)
    nanoseconds = fields.nanoseconds("f") if fields.has("f") else 0
    return (starts * 86400).take(months) + clock, nanoseconds, valid
