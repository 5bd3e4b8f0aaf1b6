"""The horizontal axis of a chart over snapshots: dates, else the log's own clock, else events."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from gpu_lollipop.reports import charts
from gpu_lollipop.reports.page import Html, moment

# Numbers are shown as dates if all fall in 1980 to 2100, in a unit from seconds to nanoseconds.
# The span is narrower than the step between units, so at most one unit fits.
UNIX_TIMES = (315_532_800, 4_102_444_800)
_PER_SECOND = (1, 10**3, 10**6, 10**9)
# A placeholder such as 9999-12-31 would push an axis's margins off Matplotlib's calendar.
PLOTTED_YEARS = range(500, 9000)


@dataclass(frozen=True, slots=True)
class Timeline:
    x: list[Any]
    label: str
    names: list[str]  # each snapshot's moment, in words

    @classmethod
    def of(cls, times: Sequence[Any], events: Sequence[int]) -> Timeline:
        if not _plottable(times):
            return cls(list(events), "events", [f"event {count:,}" for count in events])
        if not isinstance(times[0], datetime):
            first, last = UNIX_TIMES
            units = [n for n in _PER_SECOND if first * n <= min(times) and max(times) < last * n]
            if not units:
                return cls(list(times), "time", [f"time {time}" for time in times])
            times = [datetime.fromtimestamp(time / units[0], UTC) for time in times]
        return cls(list(times), "date (UTC)", [moment(time) for time in times])

    def chart(self, title: str, series: Sequence[charts.Series], **options: Any) -> Html:
        scale: charts.Scale = "count" if self.label == "events" else "linear"
        return charts.chart(title, series, self.label, x_scale=scale, **options)


def _plottable(times: Sequence[Any]) -> bool:
    if not times or None in times or (len(times) > 1 and len(set(times)) == 1):
        return False
    dates = [time for time in times if isinstance(time, datetime)]
    return len(dates) in (0, len(times)) and all(date.year in PLOTTED_YEARS for date in dates)
