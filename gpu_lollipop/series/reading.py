"""Tables of series, long or wide, checked and turned into `Observations`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.cells import RowError, first_cells, quote
from gpu_lollipop.data.columns import common_ids, parse_ids, to_floats
from gpu_lollipop.data.events import join
from gpu_lollipop.data.times import Times, instant, rescale, to_times
from gpu_lollipop.readers.endpoints import NULLS, NULLS_OR_NAMES, EndpointIds, MissingCells
from gpu_lollipop.readers.group import Group
from gpu_lollipop.readers.id_lists import read_ids
from gpu_lollipop.readers.numbers import PlainNumbers
from gpu_lollipop.readers.options import ReadOptions
from gpu_lollipop.readers.reading import BAD_ROW, Reading
from gpu_lollipop.readers.rows import CellRows, checked
from gpu_lollipop.readers.spellings import folded, refuse_twins
from gpu_lollipop.series.observations import Observations
from gpu_lollipop.series.shapes import LONG_HINT, Shape, find_shape
from gpu_lollipop.series.tables import Table, TypedTable, read_tables


class _Part(NamedTuple):
    """One table. `values` has a row for each time, and `ids` names its rows or else its columns."""

    reading: Reading
    places: Array
    times: Times
    ids: Array
    values: Array
    is_wide: bool


def read_series(
    source: Any, columns: Mapping[str, str | int | None], options: ReadOptions
) -> tuple[Observations, list[str]]:
    """The observations, and notes on how they were read. `columns` is as for `find_shape`."""
    parts = [_part(table, columns) for table in read_tables(source, options)]
    notes = list(dict.fromkeys(note for part in parts for note in part.reading.notes))
    ids = common_ids([part.ids for part in parts]) or [arrow.as_text(part.ids) for part in parts]
    if options.ids == "fold":
        ids = list(map(folded, ids))
    nodes = pc.unique(pa.chunked_array(map(arrow.as_arrow, ids))).sort()
    if arrow.is_text(nodes) and options.ids not in ("fold", "exact"):
        refuse_twins([nodes], [part.reading for part in parts])
    nodes = nodes if arrow.is_text(nodes) else arrow.to_numpy(nodes)
    if options.only is not None:
        only = read_ids(options.only, options.encoding)
        every, nodes = nodes, Group(folded(only) if options.ids == "fold" else only).members(nodes)
        notes.append(f"{Option('only')} kept {len(nodes):,} of the {len(every):,} nodes")
    return _gathered(parts, ids, nodes), notes


def _part(table: Table, columns: Mapping[str, str | int | None]) -> _Part:
    reading, names = table.reading, table.names
    with reading.at(None):
        shape = find_shape(names, columns, table.index)
    time = f"time={names[shape.time] or shape.time + 1}"
    if shape.node is None:
        reading.notes.append(f"wide table: {time}, and {len(shape.values):,} columns of nodes")
    else:
        node, value = names[shape.node], names[shape.values[0]]
        reading.notes.append(f"long table: node={node}, {time}, value={value}")
    wanted = [shape.time, *shape.values, *([] if shape.node is None else [shape.node])]
    rows = CellRows({index: table.column(index) for index in wanted}, table.places)
    if shape.node is not None:
        ids = rows.columns[shape.node]
        is_missing = MissingCells(reading, first_cells(ids), isinstance(table, TypedTable))
        if (missing := is_missing(ids, rows.places)).any():
            reading.notes.append(f"skipped {missing.sum():,} row(s) with no node")
            rows = rows.select(~missing)
            if not len(rows):
                raise reading.error(None, f"the column {quote(names[shape.node])} names no node")
    if not len(rows):
        raise reading.error(None, "no rows below the header")
    part = checked(reading, rows, partial(_converted, table, shape))
    if bad := reading.skipped.get(BAD_ROW):
        first = f"{reading.unit} {bad.first}: {bad.cause}"
        reading.notes.append(f"skipped {bad.rows:,} row(s) as bad (first: {first})")
    return part


def _converted(table: Table, shape: Shape, rows: CellRows) -> _Part:
    reading, options = table.reading, table.reading.options
    if not len(rows):
        raise reading.error(None, f"every row is bad: {reading.skipped[BAD_ROW].cause}")
    numbers = partial(PlainNumbers, table.delimiter, options.decimal)
    try:
        times = numbers()(rows.columns[shape.time])
        times = to_times(times, options.time_unit, options.time_format)
        reading.stray_times.check(times)
    except RowError as error:
        if len(error.rows) < len(rows) or type(error) is not RowError:
            raise
        raise RowError(error.rows, f"{error.cause}; {Option('time')} names the column") from None
    values = _values(table, shape, rows, numbers())
    if shape.node is None:
        ids = arrow.strings([table.names[index] for index in shape.values])
        ids = ids if options.text_ids else parse_ids(ids)
    else:
        cells = rows.columns[shape.node]
        ids = EndpointIds(reading, isinstance(table, TypedTable))(cells, cells[:0])[0]
    return _Part(reading, rows.places, times, ids, values, shape.node is None)


def _values(table: Table, shape: Shape, rows: CellRows, numbers: PlainNumbers) -> Array:
    """A row of floats for each of the table's, with NaN for gaps."""
    values = np.empty((len(shape.values), len(rows)))
    texts = {}
    for at, index in enumerate(shape.values):
        column = rows.columns[index]
        if not column.null_count and pa.types.is_floating(column.type):
            values[at] = arrow.to_numpy(column)
        elif pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            values[at] = np.where(arrow.is_blank(column), np.nan, arrow.to_numpy(column))
        else:
            texts[at] = arrow.as_text(column)
    if texts:
        # As one column, so that any cell can show what the others mean by `1,234`.
        cells = join(list(texts.values()))
        gaps = arrow.strings([*NULLS, *NULLS_OR_NAMES, *table.reading.options.missing])
        cells = arrow.fill(cells, arrow.to_numpy(pc.is_in(cells, gaps)), "")
        try:
            values[list(texts)] = to_floats(numbers(cells), "the value").reshape(len(texts), -1)
        except RowError as error:
            column, row = np.divmod(error.rows, len(rows))
            name = quote(table.names[shape.values[list(texts)[column[0]]]])
            cause = f"in the column {name}, {error.cause}"
            if shape.node is None and len(row) >= len(rows):
                cause += f"; remove a column that is no series, or {LONG_HINT}"
            elif cause.endswith("not a number"):
                cause += f"; {Option('missing')} names a word for a gap"
            raise RowError(row[column == column[0]], cause) from None
    return values.T


def _gathered(parts: list[_Part], ids: list[Array], nodes: Array) -> Observations:
    digits = max(part.times.digits for part in parts)
    ticks = [rescale(part.times, digits).ticks for part in parts]
    times = Times(np.unique(np.concatenate(ticks)), digits, parts[0].times.dates)
    grids, kept = [], []
    for part, its_ids, its_ticks in zip(parts, ids, ticks, strict=True):
        if part.times.dates != times.dates:
            raise part.reading.error(None, "the files mix dates and numbers as times")
        found = pc.index_in(arrow.as_arrow(its_ids), arrow.as_arrow(nodes))
        along = (1, -1) if part.is_wide else (-1, 1)
        node, wanted = (arrow.to_numpy(each).reshape(along) for each in (found, found.is_valid()))
        grids.append(np.searchsorted(times.ticks, its_ticks)[:, None] * len(nodes) + node)
        kept.append(wanted & np.isfinite(part.values))
    cells = np.concatenate([grid[keep] for grid, keep in zip(grids, kept, strict=True)])
    values = np.concatenate([part.values[keep] for part, keep in zip(parts, kept, strict=True)])
    if not (cells[1:] > cells[:-1]).all():
        order = np.argsort(cells, kind="stable")
        cells, values = cells[order], values[order]
        again = np.r_[False, cells[1:] == cells[:-1]]
        if (clash := np.flatnonzero(again[1:] & (values[1:] != values[:-1]))).size:
            cell = cells[clash[0]]
            part, grid = next(
                (p, g) for p, g in zip(parts[::-1], grids[::-1], strict=True) if (g == cell).any()
            )
            time, node = divmod(int(cell), len(nodes))
            when = instant(times.ticks[time], digits, times.dates, part.reading.options.time_unit)
            cause = f"{quote(arrow.as_arrow(nodes)[node].as_py())} has two values at {when}"
            place = part.places[np.nonzero(grid == cell)[0][-1]]
            raise part.reading.error(place, cause + f"; {LONG_HINT}" * part.is_wide)
        cells, values = cells[~again], values[~again]
    return Observations(nodes, times, cells, values)
