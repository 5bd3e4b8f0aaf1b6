"""Instants and durations, held exactly as integer ticks."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, module_of, to_host
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data import cudf_columns
from gpu_lollipop.data.cells import NUMBER, as_column, list_as_text, quote, refuse
from gpu_lollipop.data.columns import try_cast
from gpu_lollipop.data.dates import parse_dates

UNIT_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
MOST_DIGITS = 9
LARGEST_TICK = 2**63 - 1
# In seconds this is the year 5138; in milliseconds, 1973. A larger stamp is in a finer unit.
LATEST_PLAUSIBLE_SECOND = 10**11
# 1980 to 2100: narrower than the step between units, so a number fits in one at most.
UNIX_SECONDS = range(315_532_800, 4_102_444_800)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TOO_LARGE = "time {} does not fit in 64 bits at the precision of these times"
_NANOSECONDS_PER = {
    name: size
    for names, size in {
        "ns": 1,
        "us": 10**3,
        "ms": 10**6,
        "s sec secs second seconds": 10**9,
        "m min mins minute minutes": 60 * 10**9,
        "h H hr hour hours": 3600 * 10**9,
        "d D day days": 86400 * 10**9,
        "w W week weeks": 7 * 86400 * 10**9,
    }.items()
    for name in names.split()
}


@dataclass(frozen=True, slots=True)
class Times:
    """A column of instants: `ticks / 10**digits` seconds since the epoch.

    Each batch uses no more digits than it needs, so whole numbers of any size and nanosecond
    stamps both fit in 64 bits.
    """

    ticks: Array  # int64
    digits: int = 0  # 0 to 9
    dates: bool = False  # given as dates or timestamps, so reported as dates

    def __getitem__(self, rows: slice) -> Times:
        return Times(self.ticks[rows], self.digits, self.dates)


@dataclass(frozen=True, slots=True)
class Duration:
    seconds: Fraction
    has_unit: bool  # `30d` or a timedelta, and not a bare number in the column's unit


def unit_digits(unit: str) -> int:
    if unit not in UNIT_DIGITS:
        raise InputError(f"the time unit must be s, ms, us or ns, not {quote(unit)}")
    return UNIT_DIGITS[unit]


def to_times(values: Any, unit: str = "s", format: str | None = None) -> Times:
    """Numbers in `unit`, dates or text as exact ticks. One value gives a column of one."""
    digits = unit_digits(unit)
    if isinstance(values, Times):
        return values
    if (found := cudf_columns.time_ticks(values)) is not None:
        ticks, own_unit = found
        return _trimmed(ticks, UNIT_DIGITS[own_unit], dates=values.dtype.kind == "M")
    column = as_column([values] if is_single(values) else values, "time")
    if type(column) is list:
        kinds = set(map(type, column))
        if kinds == {float}:
            column = np.array(column)
        elif kinds <= {int} and max(map(abs, column), default=0) <= LARGEST_TICK:
            column = np.array(column, np.int64)
        else:
            column = list_as_text(column)
    if not len(column):
        return Times(np.empty(0, np.int64), digits)
    if not isinstance(column, pa.Array):
        if format is None and (times := _from_numbers(column, digits)) is not None:
            return times
        column = arrow.as_text(column)
    refuse(arrow.is_blank(column), column, "time is missing")
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(column.type):
        return _trimmed(arrow.to_numpy(column), UNIT_DIGITS[column.type.unit], dates=True)
    if pa.types.is_duration(column.type):
        return _trimmed(arrow.to_numpy(column), UNIT_DIGITS[column.type.unit])
    return _from_text(column if arrow.is_text(column) else arrow.as_text(column), digits, format)


def is_single(value: object) -> bool:
    """Whether `value` is one number, date or text, and not a column of them."""
    return type(value) is not list and isinstance(value, str | Number | date | np.generic)


def _from_numbers(numbers: Array, digits: int) -> Times | None:
    """None for floats whose decimal value only their text can tell."""
    if numbers.dtype.kind in "iu":
        if numbers.dtype == np.uint64:
            refuse(numbers > LARGEST_TICK, numbers, _TOO_LARGE)
        return Times(numbers.astype(np.int64, copy=False), digits)
    if numbers.dtype != np.float64:
        return None
    largest = float(abs(numbers).max())
    if not largest < np.inf:
        refuse(numbers != numbers, numbers, "time is missing")
        return None
    for decimals in range(MOST_DIGITS - digits + 1):
        if largest * 10**decimals >= 2**51:  # past this, two decimals may share a float
            break
        ticks = module_of(numbers).rint(numbers * 10**decimals)
        if (ticks / 10**decimals == numbers).all():
            return Times(ticks.astype(np.int64), digits + decimals)
    return None


def _from_text(texts: Array, digits: int, format: str | None) -> Times:
    if format is None:
        if (whole := try_cast(texts, pa.int64())) is not None and not _has_letters(texts):
            return Times(arrow.to_numpy(whole), digits)
        for zone in (None, "UTC"):
            if (stamps := try_cast(texts, pa.timestamp("ns", zone))) is not None:
                return _trimmed(arrow.to_numpy(stamps), MOST_DIGITS, dates=True)
    texts = arrow.trimmed(texts)
    if format is None and arrow.matches(texts[:16], NUMBER).mean() >= 0.5:
        return _from_decimals(texts, digits)
    seconds, nanoseconds = parse_dates(texts, format)
    if not nanoseconds.any():
        return Times(seconds, dates=True)
    fraction = _trimmed(nanoseconds, MOST_DIGITS)
    refuse(abs(seconds) >= LARGEST_TICK // 10**fraction.digits, texts, _TOO_LARGE)
    return Times(seconds * 10**fraction.digits + fraction.ticks, fraction.digits, dates=True)


def _has_letters(texts: Array) -> bool:
    data, offsets = arrow.to_bytes(texts)
    return bool(data[offsets[0] : offsets[-1]].max() > ord("9"))


def _from_decimals(texts: Array, digits: int) -> Times:
    floats = try_cast(texts, pa.float64())
    if floats is None or not np.isfinite(arrow.to_numpy(floats)).all():
        refuse(~arrow.matches(texts, NUMBER), texts, "time {} is not a number")
        floats = texts.cast(pa.float64())
    sizes = abs(arrow.to_numpy(floats))
    refuse(sizes >= 2.0**63, texts, _TOO_LARGE)
    # Up to 15 digits, a float stands for exactly one decimal.
    longest = np.diff(arrow.to_bytes(texts)[1]).max()
    if longest <= 16 and (times := _from_numbers(arrow.to_numpy(floats), digits)) is not None:
        return times
    for decimals in range(MOST_DIGITS - digits, -1, -1):
        if sizes.max() * 10**decimals < 2.0**63:
            break
    # Most need no rounding. With an exponent or too many digits, the cast could overflow.
    plain = longest <= 28 and not _has_letters(texts)
    scaled = try_cast(texts, pa.decimal128(38, decimals)) if plain else None
    if scaled is None:
        texts = arrow.fill(texts, sizes < 1e-10, "0")
        refuse(~arrow.matches(texts, ".{1,48}"), texts, "time {} has too many digits")
        exact = pc.round(texts.cast(pa.decimal256(70, 48), safe=False), MOST_DIGITS - digits)
        scaled = try_cast(exact, pa.decimal128(38, decimals))
    if scaled is None:
        refuse(sizes * 10 ** (decimals + 1) >= 2.0**63, texts, _TOO_LARGE)
    assert scaled is not None
    low_words = np.frombuffer(scaled.buffers()[1], np.int64, 2 * len(scaled))[::2]
    return _trimmed(low_words.copy(), digits + decimals)


def _trimmed(ticks: Array, digits: int, dates: bool = False) -> Times:
    """The same instants with no trailing zeros."""
    common = int(np.gcd.reduce(to_host(ticks[:64])))  # a few rows rule out most candidates
    for spare in range(digits, 0, -1):
        if common % 10**spare == 0:
            fewer = ticks // 10**spare
            if (fewer * 10**spare == ticks).all():
                return Times(fewer, digits - spare, dates)
    return Times(ticks, digits, dates)


def rescale(times: Times, digits: int) -> Times:
    """The same instants, with `digits` decimal places. That is at least as many as they have."""
    if digits == times.digits:
        return times
    factor = 10 ** (digits - times.digits)
    if len(times.ticks):
        largest = max(int(times.ticks.max()), -int(times.ticks.min()))
        if largest * factor > LARGEST_TICK:
            raise InputError(
                f"the time {instant(largest, times.digits, times.dates, 's')} does not fit in 64 "
                f"bits beside times with {digits} decimal places; check {Option('time_unit')}"
            )
    return Times(times.ticks * factor, digits, times.dates)


def instant(ticks: int, digits: int, dates: bool, unit: str) -> int | float | datetime:
    """One instant as users gave it: a date in UTC, or a number in `unit`."""
    ticks = int(ticks)
    if dates:
        try:
            return _EPOCH + timedelta(microseconds=ticks * 10**6 // 10**digits)
        except OverflowError:
            pass  # beyond the calendar, so only a number can say it
    scaled: int = ticks * 10 ** unit_digits(unit)
    per_unit: int = 10**digits
    return scaled / per_unit if scaled % per_unit else scaled // per_unit


def unix_date(number: int | float) -> datetime | None:
    """The date that a number stands for, if it is plainly a Unix time in one of the units."""
    for digits in UNIT_DIGITS.values():
        if (seconds := int(number // 10**digits)) in UNIX_SECONDS:
            return _EPOCH + timedelta(seconds=seconds)
    return None


def parse_duration(value: Any, unit: str = "s") -> Duration:
    """`90s`, `15m`, `12h`, `30d`, `2w`, a timedelta, or a bare number in `unit`."""
    if isinstance(value, Duration):
        return value
    if isinstance(value, np.timedelta64) and np.datetime_data(value.dtype)[0] not in "YM":
        value = f"{value.astype('timedelta64[ns]').astype(np.int64)}ns"
    elif isinstance(value, timedelta):
        microseconds = timedelta.__floordiv__(value, timedelta(microseconds=1))
        value = f"{microseconds * 1000 + getattr(value, 'nanoseconds', 0)}ns"
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)? *([a-zA-Z]*)", str(value).strip())
    if not found or (found[3] and found[3] not in _NANOSECONDS_PER) or not float(found[1]):
        raise InputError(
            f"{quote(value)} is not a duration above zero, such as 90s, 15m, 12h, 30d, 2w "
            "or a number in the time column's unit"
        )
    size = _NANOSECONDS_PER[found[3]] if found[3] else 10 ** (MOST_DIGITS - unit_digits(unit))
    seconds = Fraction(round(Fraction(found[1] + (found[2] or "")) * size), 10**9)
    if not seconds:
        raise InputError(f"the duration {quote(value)} is under a nanosecond")
    return Duration(seconds, has_unit=bool(found[3]))


def check_unit(duration: Duration, ticks: int, digits: int, unit: str, dates: bool) -> None:
    """Refuse a duration such as `30d` on numbers that cannot be in the unit they were read in."""
    seconds = abs(int(ticks)) // 10**digits
    if dates or not duration.has_unit or seconds < LATEST_PLAUSIBLE_SECOND:
        return
    for likely, finer in UNIT_DIGITS.items():
        if seconds * 10 ** UNIT_DIGITS[unit] // 10**finer < LATEST_PLAUSIBLE_SECOND:
            raise InputError(
                f"the time {instant(ticks, digits, dates, unit)} is thousands of years away if it "
                f"is in {unit}; use {Option('time_unit', likely)}, or give the duration as a bare "
                "number"
            )
