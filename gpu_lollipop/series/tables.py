"""A file or a frame as a table of named columns, before any of them has a meaning."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.cells import as_column, list_as_text, plain_arrow, quote
from gpu_lollipop.data.frames import frame_columns
from gpu_lollipop.readers.blocks import Block, file_chunks, to_blocks
from gpu_lollipop.readers.fields import SPACED_COMMENT_LINE, Fields, split
from gpu_lollipop.readers.files import File, list_files
from gpu_lollipop.readers.formats import STANDARD_INPUT
from gpu_lollipop.readers.layout import TITLE_ROWS, VALUE, find_delimiter, is_comment, sample_of
from gpu_lollipop.readers.options import WHITESPACE, ReadOptions
from gpu_lollipop.readers.reading import Reading
from gpu_lollipop.readers.recognising import format_by_name, format_by_start
from gpu_lollipop.readers.tables import seekable
from gpu_lollipop.readers.workbooks import sheet_as_csv
from gpu_lollipop.series.shapes import names_long_columns, time_columns

_TELLING_BYTES = 1 << 10


@dataclass
class TextTable:
    reading: Reading
    names: list[str]
    fields: Fields
    delimiter: str
    index = None

    @property
    def places(self) -> Array:
        return self.fields.lines

    def column(self, index: int) -> Array:
        return self.fields.column(index)


@dataclass
class TypedTable:
    reading: Reading
    names: list[str]
    columns: Sequence[Any]
    places: Array
    index: int | None = None  # the column that was a frame's index, where that is not the first
    delimiter = ","

    def column(self, index: int) -> Array:
        values = self.columns[index]
        if isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind == "f":
            values = to_host(getattr(values, "values", values))  # NaN stays, as a gap
        column = as_column(values, self.names[index])
        if len(column) != len(self.places):
            raise self.reading.error(None, "the columns differ in length")
        return list_as_text(column) if type(column) is list else arrow.as_arrow(column)


type Table = TextTable | TypedTable


def read_tables(source: Any, options: ReadOptions) -> Iterator[Table]:
    """A frame, or each file of a path, a URL or `-`."""
    if not isinstance(source, str | os.PathLike):
        yield _frame_table(source, Reading("the series", options, unit="row"))
        return
    for file in [STANDARD_INPUT] if source == "-" else list_files(source):
        reading = Reading(file.name, options)
        format = format_by_name(file, reading)
        data = b"".join(file_chunks(file))
        format = format_by_start(data[:_TELLING_BYTES]) or format
        if format in ("parquet", "arrow"):
            yield _typed_table(File(file.plain_name, partial(io.BytesIO, data)), format, reading)
        elif format == "excel":
            yield _text_table(sheet_as_csv(file, reading)[0], reading)
        elif format is None:
            yield _text_table(to_blocks([data], file.name, options.encoding), reading)
        else:
            raise reading.error(None, "series are read from CSV, Excel, Parquet or Arrow files")


def _frame_table(frame: Any, reading: Reading) -> TypedTable:
    import narwhals as nw

    native = nw.from_native(frame, pass_through=True)
    index = nw.maybe_get_index(native) if isinstance(native, nw.DataFrame) else None
    columns = frame_columns(frame)
    if not columns:
        raise InputError(f"expected a path, a data frame or a dict of columns, not {quote(frame)}")
    names, cells = list(columns), list(columns.values())
    # pandas keeps a wide table's times in its index, and perhaps a long one's nodes too.
    if index is not None:
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        names[:0] = ["" if level.name is None else str(level.name) for level in levels]
        cells[:0] = [level.to_series() for level in levels]
    return TypedTable(reading, names, cells, np.arange(len(as_column(cells[0], names[0]))))


def _typed_table(file: File, format: str, reading: Reading) -> TypedTable:
    import pyarrow.parquet as pq

    reading.unit = "row"
    with seekable(file, f"in the {format.title()} format") as stream:
        if format == "parquet":
            table = pq.ParquetFile(stream).read()
        else:
            is_file = stream.getvalue().startswith(b"ARROW1")
            table = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(stream).read_all()
    table, index = _with_index(table)
    columns = list(map(plain_arrow, table.columns))
    return TypedTable(reading, table.column_names, columns, np.arange(len(table)) + 1, index)


def _with_index(table: pa.Table) -> tuple[pa.Table, int | None]:
    """pandas saves its index as the last columns, or as no column if it is a range of numbers."""
    match (table.schema.pandas_metadata or {}).get("index_columns"):
        case [str(name), *_] if name in table.column_names:
            return table, table.column_names.index(name)
        case [{"name": name, "start": int(start), "stop": int(stop), "step": int(step)}]:
            title = "" if name is None else str(name)
            fits = step and len(range(start, stop, step)) == len(table)
            lacks_time = not time_columns(table.column_names)
            if fits and lacks_time and (time_columns([title]) or _holds_only_series(table)):
                numbers = arrow.from_numpy(np.arange(start, stop, step))
                return table.append_column(title, numbers), table.num_columns
    return table, None


def _holds_only_series(table: pa.Table) -> bool:
    """Whether all columns are numbers, and the first is no list of times."""
    kinds = [pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in table.schema.types]
    if not kinds or not all(kinds) or names_long_columns(table.column_names):
        return False
    values = arrow.to_numpy(plain_arrow(table[0].drop_null()))
    # Times that are out of order are still distinct whole numbers.
    shuffled = pa.types.is_integer(table[0].type) and len(np.unique(values)) == len(values)
    return not shuffled and bool(
        (values[1:] > values[:-1]).any() & (values[1:] < values[:-1]).any()
    )


def _text_table(blocks: Iterator[Block], reading: Reading) -> TextTable:
    text = Block(b"".join(block.data for block in blocks), 1)
    top = [line for line in sample_of(text) if not is_comment(line)][: 2 * TITLE_ROWS]
    delimiter = reading.options.delimiter or find_delimiter(top)
    fields = split(text, delimiter, reading, SPACED_COMMENT_LINE).trimmed()
    header = _header_row(fields, reading)
    names, line = fields.row(header), fields.lines[header]
    if VALUE.fullmatch(names[0]) and not time_columns(names):
        cause = "no header; the first row must name the columns, as node,time,value or time,A,B do"
        raise reading.error(line, cause)
    fields = fields.select(slice(header + 1, None))
    bad = fields.counts != len(names) if delimiter == WHITESPACE else fields.counts > len(names)
    if bad.any():
        cause = f"{fields.counts[bad][0]} fields where the header has {len(names)}"
        reading.reject(fields.lines[bad], cause)
    # Files joined end to end repeat their header.
    repeats = np.ones(len(fields), bool)
    for index, name in enumerate(names[:3]):
        repeats &= arrow.to_numpy(pc.equal(fields.column(index), arrow.strings([name])[0]))
    return TextTable(reading, names, fields.select(~bad & ~repeats), delimiter)


def _header_row(fields: Fields, reading: Reading) -> int:
    """The first row that names a time, else the first that is too full to be a title."""
    rows = [fields.row(row) for row in range(min(len(fields), TITLE_ROWS))]
    filled = [sum(map(bool, row)) for row in rows]
    if max(filled, default=0) < 2:
        cause = f"no row has a time and a value; {Option('delimiter')} names another separator"
        raise reading.error(None, cause)
    full = [at for at, count in enumerate(filled) if count >= max(2, max(filled) - 1)]
    named = (at for at in full if time_columns(rows[at]) and filled[at] > 2)
    return next(named, next(at for at in full if len(rows[at]) >= len(rows[full[-1]])))
