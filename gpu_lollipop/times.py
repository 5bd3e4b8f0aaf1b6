"""Instants and durations, held exactly as integer ticks."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from gpu_lollipop.arrays import Array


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
