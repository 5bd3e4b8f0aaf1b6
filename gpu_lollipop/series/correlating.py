"""`correlate`: a network for each slice of time, as the events that turn each into the next."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pyarrow as pa

from gpu_lollipop import backend as backends
from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.convert.edge_lists import event_table
from gpu_lollipop.data.cells import quote
from gpu_lollipop.data.events import Events
from gpu_lollipop.data.times import (
    LARGEST_TICK,
    MOST_DIGITS,
    Duration,
    Times,
    check_unit,
    parse_duration,
    unit_digits,
)
from gpu_lollipop.readers.options import ReadOptions
from gpu_lollipop.series.links import Criterion, find_links
from gpu_lollipop.series.reading import read_series

COLUMNS = ["src", "dst", "op", "weight", "time"]
NAMED = 3  # nodes in a note
SERIAL_DATES = (18_264, 73_051)  # 1950 to 2100, as spreadsheets count days
_READ_OPTIONS = {
    *("only", "ids", "missing", "skip_bad_rows", "delimiter", "decimal", "encoding"),
    *("time_unit", "time_format", "sheet"),
}


def correlate(series: Any, *, window: Any, every: Any, above: float, **options: Any) -> Slices:
    """The events of a changing network of correlated series, as an Arrow table for each slice.

    `series` is a path or a frame, long (`node, time, value`) or wide (a time column or index, then
    one for each node). At each multiple T of `every`, two nodes are linked if their Pearson
    correlation over (T - window, T] is at least `above`, taken over the times that both have.

    absolute           link by the correlation's size, and take that as the weight
    min_overlap        the fewest times that a pair must share; 3 by default
    node, time, value  the columns, where their names do not tell
    backend            "auto", "cpu" or "gpu", which all give the same bits

    `only`, `ids`, `missing`, `skip_bad_rows`, `delimiter`, `decimal`, `encoding`, `time_unit`,
    `time_format` and `sheet` are as for `replay`.

    >>> prices = {"time": [1, 2, 3], "a": [1, 2, 3], "b": [2, 4, 6], "c": [3, 1, 2]}
    >>> events = gl.correlate(prices, window=3, every=3, above=0.9)
    >>> [snapshot.edges for snapshot in gl.replay(events, directed=False, multigraph=False)]
    [1]
    """
    return Slices(series, window, every, above, **options)


class Slices:
    """An iterator of tables. A slice that changes nothing has none."""

    def __init__(
        self,
        series: Any,
        window: Any,
        every: Any,
        above: float,
        *,
        absolute: bool = False,
        min_overlap: int = 3,
        node: str | int | None = None,
        time: str | int | None = None,
        value: str | int | None = None,
        backend: str = "auto",
        **options: Any,
    ) -> None:
        if unknown := sorted(options.keys() - _READ_OPTIONS):
            raise TypeError(f"correlate() has no option {unknown[0]!r}")
        reading = ReadOptions(**options)
        self._rule = _checked_rule(above, absolute, min_overlap)
        self._unit = reading.time_unit
        durations = [self._duration("window", window), self._duration("every", every)]
        self._window, self._every = (duration.seconds for duration in durations)
        self._xp = backends.select(backend).xp
        columns = {"node": node, "time": time, "value": value}
        self._series, self.notes = read_series(series, columns, reading)
        for duration in durations:
            self._check_unit(duration)
        self.ids = self._series.nodes
        self.nodes = len(self.ids)
        if few := self._series.shorter_than(min_overlap):
            self.notes.append(
                f"{len(few):,} node(s) have under {min_overlap} values, and so no link; "
                f"check the spelling of {', '.join(map(quote, few[:NAMED]))}"
            )
        self.comparable = False  # whether any window so far has had two series long enough
        self._tables = self._all_tables()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> pa.Table:
        return next(self._tables)

    def empty_table(self) -> pa.Table:
        return self._table(0, np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))

    def _duration(self, name: str, value: Any) -> Duration:
        try:
            return parse_duration(value, self._unit)
        except InputError as error:
            raise InputError(f"{Option(name)}: {error.wording}") from None

    def _check_unit(self, duration: Duration) -> None:
        times = self._series.times
        check_unit(duration, times.ticks[0], times.digits, self._unit, times.dates)
        first, last = (int(tick) / 10**times.digits for tick in times.ticks[[0, -1]])
        serials = not times.dates and SERIAL_DATES[0] <= first and last < SERIAL_DATES[1]
        if serials and duration.has_unit and duration.seconds % 86400 == 0:
            raise InputError(
                f"times such as {first:g} may be a spreadsheet's dates, but count as seconds; save "
                f"them as dates, or give {Option('window')} and {Option('every')} as bare numbers"
            )

    def _all_tables(self) -> Iterator[pa.Table]:
        old_pairs, old_weights = np.empty(0, np.int64), np.empty(0)
        for multiple, start, stop in self._windows():
            nodes, rows = self._series.window(start, stop, self._rule.min_overlap)
            self.comparable |= len(nodes) > 1
            links = find_links(rows, self._rule, self._xp)
            pairs = nodes[links.src] * self.nodes + nodes[links.dst]
            order = np.argsort(pairs)
            pairs, weights = pairs[order], links.weight[order]

            place = np.searchsorted(pairs, old_pairs)
            stays = np.append(pairs, -1)[place] == old_pairs
            changed = np.ones(len(pairs), bool)
            changed[place[stays]] = weights[place[stays]] != old_weights[stays]
            if changed.any() or not stays.all():
                yield self._table(multiple, old_pairs[~stays], pairs[changed], weights[changed])
            old_pairs, old_weights = pairs, weights

    def _windows(self) -> Iterator[tuple[int, int, int]]:
        """Each multiple of `every` at which a time enters or leaves, and the times then inside."""
        ticks, per_second = self._series.times.ticks.tolist(), 10**self._series.times.digits
        every, window = self._every * per_second, self._window * per_second
        start = stop = 0
        while stop < len(ticks):
            change = min(ticks[stop], ticks[start] + window)
            multiple = math.ceil(change / every)
            stop = bisect_right(ticks, multiple * every)
            start = bisect_right(ticks, multiple * every - window)
            yield multiple, start, stop

    def _table(self, multiple: int, deleted: Array, added: Array, weights: Array) -> pa.Table:
        src, dst = np.divmod(np.concatenate([deleted, added]), max(self.nodes, 1))
        events = Events(
            arrow.select(self._series.nodes, src),
            arrow.select(self._series.nodes, dst),
            np.arange(len(src)) < len(deleted),
            np.concatenate([np.zeros(len(deleted)), weights]),
            self._times(multiple, len(src)),
        )
        return event_table(events).select(COLUMNS)

    def _times(self, multiple: int, rows: int) -> Times:
        """As dates, or as numbers in the input's own unit."""
        dates = self._series.times.dates
        every = self._every * (1 if dates else 10 ** unit_digits(self._unit))
        digits = next(d for d in range(MOST_DIGITS + 1) if 10**d % every.denominator == 0)
        tick = int(multiple * every * 10**digits)
        if abs(tick) > LARGEST_TICK:
            raise InputError(f"the multiples of {Option('every')} do not fit in 64 bits")
        return Times(np.full(rows, tick), digits, dates)


def _checked_rule(above: Any, absolute: bool, min_overlap: Any) -> Criterion:
    if not isinstance(above, Real) or not 0 <= float(above) <= 1:
        raise InputError(
            f"{Option('above')} must be from 0 to 1, not {above!r}; a weight cannot be negative, "
            f"so {Option('absolute', True)} links opposite series by the correlation's size"
        )
    if not isinstance(min_overlap, Integral) or min_overlap < 2:
        raise InputError(
            f"{Option('min_overlap')} must be a whole number from 2, not {min_overlap!r}"
        )
    return Criterion(float(above), bool(absolute), int(min_overlap))
