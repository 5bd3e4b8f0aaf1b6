"""`gpu-lollipop correlate`."""

from dataclasses import dataclass
from typing import Annotated

import typer

from gpu_lollipop.cli.options import (
    Backend,
    BackendName,
    given,
    graph_option,
    input_option,
    with_groups,
)
from gpu_lollipop.cli.read_flags import DecimalMark, IdKind, TimeUnit
from gpu_lollipop.cli.spelling import with_flags
from gpu_lollipop.cli.terminal import notice


@dataclass(frozen=True, kw_only=True)
class LinkFlags:
    window: Annotated[str, graph_option("How far back each slice looks: 12h, 30d, 2w.", "D")]
    every: Annotated[str, graph_option("A slice at each multiple of this duration.", "D")]
    above: Annotated[float, graph_option("The least correlation of a link, from 0 to 1.", "R")]
    absolute: Annotated[
        bool, graph_option("Link by the correlation's size, whatever its sign.", None, "--absolute")
    ] = False
    min_overlap: Annotated[
        int | None, graph_option("The fewest times that a pair must share. Default: 3.", "N")
    ] = None


@dataclass(frozen=True, kw_only=True)
class SeriesFlags:
    node: Annotated[str | None, input_option("A long table's node column.", "C")] = None
    time: Annotated[str | None, input_option("Time column: a name, or a number.", "C")] = None
    value: Annotated[str | None, input_option("A long table's value column.", "C")] = None
    only: Annotated[str | None, input_option("Keep the nodes in this file.", "FILE")] = None
    missing: Annotated[
        list[str] | None, input_option("One more word for a gap. Repeatable.", "WORD")
    ] = None
    ids: Annotated[IdKind | None, input_option("As for run.")] = None
    decimal: Annotated[DecimalMark | None, input_option("As for run.")] = None
    delimiter: Annotated[str | None, input_option("As for run.", "CHAR")] = None
    encoding: Annotated[str | None, input_option("As for run.", "NAME")] = None
    sheet: Annotated[str | None, input_option("As for run.", "NAME")] = None
    time_format: Annotated[str | None, input_option("As for run.", "F")] = None
    time_unit: Annotated[TimeUnit | None, input_option("As for run.")] = None
    skip_bad_rows: Annotated[bool, input_option("As for run.", None, "--skip-bad-rows")] = False


@with_groups
def correlate(
    series: Annotated[
        str,
        typer.Argument(
            metavar="SERIES", help="A table: node,time,value, or a time and a column for each node."
        ),
    ],
    events: Annotated[
        str,
        typer.Argument(metavar="EVENTS", help="The CSV or Parquet log to write, or - for stdout."),
    ],
    links: LinkFlags,
    reading: SeriesFlags,
    backend: Backend = BackendName.auto,
) -> None:
    """Turn a time series for each node into a changing network of the correlated ones."""
    from gpu_lollipop.series import correlating
    from gpu_lollipop.series.writing import check_log, write_log

    check_log(events, [series, reading.only])
    options = given(vars(links) | vars(reading) | {"backend": backend})
    slices = correlating.correlate(series, **options)
    for note in slices.notes:
        notice(with_flags(note))
    written = write_log(slices, events)
    notice(f"Wrote {written:,} events among {slices.nodes:,} nodes to {events}.")
    if written:
        notice("Replay them with: run --undirected --simple")
    elif not slices.comparable:
        notice("In no --window do two nodes share as many times as --min-overlap asks for.")
