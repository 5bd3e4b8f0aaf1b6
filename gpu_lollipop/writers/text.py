"""Columns into lines of text, a whole column at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.workers import in_order
from gpu_lollipop.data.cells import plain_arrow
from gpu_lollipop.writers import digits

# Rows formatted at once: enough to hide Arrow's cost per call, few enough to stay in cache.
CHUNK_ROWS = 1 << 16


def table(columns: Mapping[str, Array]) -> Any:
    """An Arrow table of NumPy or Arrow columns."""
    arrays = [arrow.from_numpy(c) if isinstance(c, np.ndarray) else c for c in columns.values()]
    return pa.Table.from_arrays(arrays, list(columns))


def as_text(column: Array) -> Array:
    """An Arrow column as text: the shortest floats that round-trip, and ISO 8601 times."""
    column = plain_arrow(column)
    if not pa.types.is_timestamp(column.type):
        return arrow.as_text(column)
    in_utc = column.type.tz == "UTC"  # Arrow spells a time with no zone many times faster
    text = arrow.as_text(column.view(pa.timestamp(column.type.unit)) if in_utc else column)
    text = pc.replace_substring(text, " ", "T", max_replacements=1)
    return pc.binary_join_element_wise(text, scalar("Z"), scalar("")) if in_utc else text


def scalar(value: str) -> Any:
    return arrow.strings([value])[0]


def join(*pieces: Array | str, separator: str = "") -> Array:
    """Row by row, the pieces one after another. A string is repeated, and a null is empty."""
    texts = [scalar(piece) if isinstance(piece, str) else as_text(piece) for piece in pieces]
    return pc.binary_join_element_wise(*texts, scalar(separator), null_handling="replace")


def concatenated(text: Array) -> memoryview:
    """The UTF-8 of every row, end to end, without a copy."""
    if len(text) == 0:
        return memoryview(b"")
    data, bounds = arrow.to_bytes(text)
    return memoryview(data[bounds[0] : bounds[-1]])


def lines(*columns: Array | str, separator: str) -> memoryview:
    """One line for each row."""
    if len(separator) == 1 and all(map(digits.are_natural, columns)):
        marks = [separator] * (len(columns) - 1) + ["\n"]
        numbers = (arrow.to_numpy(plain_arrow(column)) for column in columns)
        words = [word for each in map(digits.words, numbers, marks) for word in each]
        return digits.unpadded(np.column_stack(words))
    pieces = [piece for column in columns for piece in (column, separator)]
    return concatenated(join(*pieces[:-1], "\n"))


def ragged_lines(values: Array, bounds: Array) -> memoryview:
    """A line of values, parted by blanks, from each bound to the next. No line is empty."""
    if digits.are_natural(values):
        words = np.column_stack(digits.words(arrow.to_numpy(values), " "))
        words.view(np.uint8)[bounds[1:] - 1, -1] = ord("\n")
        return digits.unpadded(words)
    rows = pa.LargeListArray.from_arrays(arrow.from_numpy(bounds), as_text(values))
    return lines(pc.binary_join(rows, scalar(" ")), separator="")


def write(stream: Any, spell: Callable[[Any], bytes | memoryview], pieces: Iterable[Any]) -> None:
    """Write the text of each piece, spelled on several threads."""
    for data in in_order((partial(spell, piece) for piece in pieces), pa.cpu_count()):
        stream.write(data)


def chunks(rows: Array) -> Iterator[Array]:
    """Slices of a table or column, so that the text of a whole graph is never held at once."""
    for start in range(0, len(rows), CHUNK_ROWS):
        yield rows[start : start + CHUNK_ROWS]


def first_match(text: Array, pattern: str) -> str | None:
    """The first value that the regular expression finds something in."""
    found = text.filter(pc.match_substring_regex(text, pattern))
    return found[0].as_py() if len(found) else None
