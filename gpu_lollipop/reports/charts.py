"""Charts as inline SVG. Legends are HTML, so ids wrap, use any font, and are never read as TeX."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import numpy as np
from matplotlib import dates, style, ticker
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from gpu_lollipop.reports.page import Html, escape

COLORS = (
    *("#1f6fb2", "#e8790c", "#2b9348", "#d1293d", "#8456b8"),
    *("#8c5a3c", "#d95fb0", "#5f6b7a", "#a3a314", "#13a8b8"),
)
# Sizes in inches for one, two and three charts to a row, at which labels match the page's text.
SIZES = {1: (11.2, 3.3), 2: (5.5, 2.9), 3: (3.6, 2.8)}
MAX_MARKED_POINTS = 40  # past this, markers run together

_STYLE = {
    "svg.fonttype": "none",
    "font.size": 9.5,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8b94a1",
    "axes.grid": True,
    "grid.color": "#e8ebf0",
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))

# count: whole numbers. place: 1 at the top, and the first places spread out.
Scale = Literal["linear", "count", "log", "place"]


@dataclass(frozen=True, slots=True)
class Series:
    label: object
    x: Sequence[Any]
    y: Sequence[float]  # NaN leaves a gap
    color: str = COLORS[0]
    line: Literal["solid", "dashed", "none"] = "solid"


def legend(series: Sequence[Series]) -> Html:
    items = (
        f'<li><i style="border-top: 3px {each.line} {each.color}"></i>{escape(each.label)}</li>'
        for each in series
    )
    return Html(f'<ul class="legend">{"".join(items)}</ul>\n')


def chart(
    title: str,
    series: Sequence[Series],
    x_label: str,
    y_label: str = "",
    *,
    x_scale: Scale = "linear",
    y_scale: Scale = "linear",
    per_row: int = 1,
    limit: float | None = None,
) -> Html:
    """A captioned plot. `limit` draws a dotted level, such as the tolerance."""
    drawing = io.StringIO()
    # The salt fixes the ids inside the SVG, and keeps those of two charts on a page apart.
    with style.context(["default", _STYLE | {"svg.hashsalt": title}]):
        figure = Figure(figsize=SIZES[per_row], layout="constrained")
        axes = figure.subplots()
        for each in reversed(series):  # the first is on top
            _draw(axes, each, x_scale == "log", y_scale == "log")
        if limit is not None:
            axes.axhline(limit, color="#1c2430", linestyle="dotted", linewidth=1)
        axes.set(xlabel=x_label, ylabel=y_label)
        x_values = [x for each in series for x in each.x]
        if x_values and isinstance(x_values[0], datetime):
            _date_axis(axes, min(x_values), max(x_values), per_row)
        else:
            _number_axis(axes, axes.xaxis, x_scale)
        _number_axis(axes, axes.yaxis, y_scale)
        if y_scale in ("linear", "count"):
            axes.set_ylim(0, max(axes.dataLim.y1, 0) * 1.06 or 1)
        figure.savefig(drawing, format="svg", metadata=_NO_METADATA)
    svg = _inline(drawing.getvalue(), title)
    return Html(f"<figure><figcaption>{escape(title)}</figcaption>{svg}</figure>\n")


def _draw(axes: Any, series: Series, log_x: bool, log_y: bool) -> None:
    y = np.array(series.y, np.float64)
    if log_x:
        y[np.asarray(series.x) <= 0] = np.nan
    if log_y:
        y[y <= 0] = np.nan
    shown = np.isfinite(y)
    beside = np.pad(shown, 1)
    # A point between two gaps has no line through it, so it always gets a marker.
    alone = shown & ~beside[:-2] & ~beside[2:]
    marked = shown if len(y) <= MAX_MARKED_POINTS or series.line == "none" else alone
    axes.plot(
        series.x,
        y,
        color=series.color,
        linestyle=series.line,
        linewidth=1.5,
        marker="o",
        markersize=5 if series.line == "none" else 3,
        markevery=marked.tolist() or None,
    )


def _date_axis(axes: Any, first: datetime, last: datetime, per_row: int) -> None:
    # The whole run, whichever part of it has data, or two days around a single instant.
    margin = (last - first) / 30 or timedelta(days=1)
    axes.set_xlim(first - margin, last + margin)
    locator: Any = dates.AutoDateLocator  # Matplotlib leaves its date classes unannotated
    formatter: Any = dates.ConciseDateFormatter
    ticks = locator(UTC, minticks=3, maxticks=12 if per_row == 1 else 7)
    axes.xaxis.set(major_locator=ticks, major_formatter=formatter(ticks, UTC))


def _number_axis(axes: Any, axis: Axis, scale: Scale) -> None:
    name = "x" if axis is axes.xaxis else "y"
    low, high = axis.get_data_interval()
    if scale in ("log", "place") and 0 < high < np.inf:
        low = axis.get_minpos()
        axes.set(**{f"{name}scale": "log"})
        ends = (high * 1.15, 0.9) if scale == "place" else (low / 1.7, high * 1.7)
        axes.set(**{f"{name}lim": ends})
        subs = (1, 2, 5) if high / low < 200 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=subs, numticks=7))
        axis.set_minor_locator(ticker.NullLocator())
    else:
        axis.set_major_locator(
            ticker.MaxNLocator(5, steps=[1, 2, 5, 10], integer=scale == "count", min_n_ticks=1)
        )
    axis.set_major_formatter(ticker.FuncFormatter(_tick_label))


def _tick_label(value: float, _position: int | None) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size and value % (size / 100) == 0:
            return f"{value / size:,.10g}{suffix}"
    if 0 < abs(value) < 1e-3:
        return np.format_float_scientific(value, 2, trim="-", exp_digits=1)
    return f"{value:,.15g}" if abs(value) >= 1e3 else f"{value:.6g}"


def _inline(document: str, title: str) -> str:
    """Without the XML prologue, the fixed size, and group ids that would repeat on the page."""
    root, body = document[document.index("<svg") :].split(">", 1)
    (box,) = re.findall(r'viewBox="[^"]*"', root)
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    return f'<svg {box} role="img" aria-label="{escape(title)}">{body}'
