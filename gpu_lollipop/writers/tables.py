"""Result tables as CSV or Parquet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.atomic import PathLike, replacing
from gpu_lollipop.base.compression import compressing, plain_name
from gpu_lollipop.data import formulas
from gpu_lollipop.data.cells import plain_arrow
from gpu_lollipop.writers import text

# Besides CSV's own marks: what a reader could take for another delimiter, padding or a comment.
_NEEDS_QUOTES = r'[",;|\p{Cc}\x{FEFF}]|^([\pZ#%]|//)|\pZ$|^$'
_MARKLESS = bytes(set(range(ord(" ") + 1, ord("~") + 1)) - set(b'",;|'))  # past a cell's start
# Of a Parquet table that is written in pieces: enough to compress well, in a few megabytes.
GROUP_ROWS = 1 << 17


def is_parquet(path: PathLike) -> bool:
    return plain_name(path).endswith((".parquet", ".pq"))


def delimiter_for(path: PathLike) -> str:
    return "\t" if plain_name(path).endswith(".tsv") else ","


def write_table(table: Any, path: PathLike) -> None:
    """Replace `path` with the table: Parquet if its name says so, else spreadsheet-safe CSV."""
    if is_parquet(path):
        write_parquet(table, path)
    else:
        write_csv(table, path, delimiter=delimiter_for(path))


def write_parquet(table: Any, path: PathLike) -> None:
    import pyarrow.parquet as pq

    with replacing(path) as file, compressing(file, path) as stream:
        pq.write_table(table, stream)


def write_csv(
    table: Any,
    path: PathLike,
    *,
    header: bool = True,
    delimiter: str = ",",
    more: Iterable[Any] = (),
) -> None:
    """The table, and then the rows of `more` like it. Shared labels are spelled out in turn."""
    spell = partial(csv_bytes, header=False, delimiter=delimiter)
    with replacing(path) as file, compressing(file, path) as stream:
        stream.write(csv_bytes(table[:0], header, delimiter=delimiter))
        for piece in chain.from_iterable(map(arrow.decodable_pieces, chain([table], more))):
            text.write(stream, spell, text.chunks(piece))


def write_pieces(schema: Any, pieces: Iterable[Any], path: PathLike) -> None:
    """As `write_table`, for one that comes in pieces and may be far larger than memory."""
    if not is_parquet(path):
        write_csv(
            pa.Table.from_batches([], schema), path, delimiter=delimiter_for(path), more=pieces
        )
        return
    import pyarrow.parquet as pq

    with (
        replacing(path) as file,
        compressing(file, path) as stream,
        pq.ParquetWriter(stream, schema) as writer,
    ):
        for group in _even_groups(pieces):
            writer.write_table(group)


def _even_groups(pieces: Iterable[Any]) -> Iterator[Any]:
    """Parquet's pages follow the chunks, which must not depend on when checkpoints were saved."""
    held, rows = [], 0
    for piece in pieces:
        held.append(piece)
        rows += len(piece)
        while rows >= GROUP_ROWS:
            table = pa.concat_tables(held)
            yield table[:GROUP_ROWS].combine_chunks()
            held, rows = [table[GROUP_ROWS:]], rows - GROUP_ROWS
    if rows:
        yield pa.concat_tables(held).combine_chunks()


def csv_bytes(table: Any, header: bool = True, *, delimiter: str = ",") -> bytes:
    """The table as CSV, with floats that round-trip and quotes only where they are needed.

    Text that a spreadsheet would run gets a leading apostrophe.
    """
    titles = _cells(arrow.strings(table.column_names)).to_pylist() if header else None
    names = b"" if titles is None else (delimiter.join(titles) + "\n").encode()
    return names + text.lines(*map(_cells, table.columns), separator=delimiter)


def _cells(column: Array) -> Array:
    column = plain_arrow(column)
    if not arrow.is_text(column):
        return column
    cells = text.as_text(column)
    marks = bytes(text.concatenated(cells)).translate(None, _MARKLESS)
    if not marks and not formulas.odd_starts(cells).any():
        return cells
    cells = formulas.escaped(cells)
    special = pc.match_substring_regex(cells, _NEEDS_QUOTES)
    if special.true_count:
        quoted = text.join('"', pc.replace_substring(cells, '"', '""'), '"')
        cells = pc.if_else(special, quoted, cells)
    return cells
