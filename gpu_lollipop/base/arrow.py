"""Moving data between NumPy, Python and Arrow.

PyArrow's own conversions (`pa.array`, `pa.scalar`, `to_numpy`) import pandas when it is installed,
which takes longer than a small run. These go through buffers.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.base.errors import InputError

# Text may grow by this much through being repeated, or to this many times its size if that is more.
MOST_REPEATED_BYTES, MOST_GROWTH = 1 << 26, 16
# Up to this many rows, calling Arrow's sort takes longer than running NumPy's.
MOST_SORTED_BY_NUMPY = 256


def from_numpy(array: Array) -> Array:
    """Numbers or booleans as an Arrow array."""
    array = np.ascontiguousarray(to_host(array))
    data = np.packbits(array, bitorder="little") if array.dtype == bool else array
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(array.dtype), len(array), [None, pa.py_buffer(data)]
    )


def as_arrow(column: Array) -> pa.Array:
    return column if isinstance(column, pa.Array) else from_numpy(column)


def to_numpy(array: Array) -> Array:
    """A read-only view of an Arrow array's numbers. Nulls are arbitrary; null booleans, False."""
    kind = array.type
    if pa.types.is_boolean(kind):
        if array.null_count:
            array = pc.and_kleene(array, array.is_valid())
        bits = np.frombuffer(array.buffers()[1] or b"", np.uint8)
        unpacked = np.unpackbits(bits, count=array.offset + len(array), bitorder="little")
        return unpacked[array.offset :].view(bool)
    letter = "f" if pa.types.is_floating(kind) else "i"
    letter = "u" if pa.types.is_unsigned_integer(kind) else letter
    values = np.frombuffer(
        array.buffers()[1] or b"", f"{letter}{kind.byte_width}", array.offset + len(array)
    )
    return values[array.offset :]


def from_bytes(data: Any, offsets: Array) -> Array:
    """UTF-8 `data`, cut at int64 `offsets`, as `large_string`."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def to_bytes(texts: Array) -> tuple[Array, Array]:
    """The bytes of an Arrow text array, and the offsets at which its values start and end."""
    _, offsets, data = texts.buffers()
    width = np.int64 if pa.types.is_large_string(texts.type) else np.int32
    bounds = np.frombuffer(offsets, width, texts.offset + len(texts) + 1)[texts.offset :]
    return np.frombuffer(data or b"", np.uint8), bounds


def strings(values: Sequence[str]) -> Array:
    """Python strings as `large_string`."""
    joined = "".join(values)
    pieces = values if joined.isascii() else map(str.encode, values)
    offsets = np.zeros(len(values) + 1, np.int64)
    offsets[1:] = list(map(len, pieces))
    return from_bytes(joined.encode(), offsets.cumsum())


def is_text(column: object) -> bool:
    return isinstance(column, pa.Array) and (
        pa.types.is_large_string(column.type) or pa.types.is_string(column.type)
    )


def as_text(column: Array) -> Array:
    """Any column as `large_string`."""
    column = as_arrow(column)
    try:
        return column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise InputError(f"a column of {column.type} holds neither numbers nor text") from None


def matches(texts: Array, pattern: str) -> Array:
    """Which texts match the whole of a regular expression, as NumPy booleans."""
    return to_numpy(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def is_blank(column: Array) -> Array:
    """Which cells of an Arrow column are null or empty text, as NumPy booleans."""
    blank = np.diff(to_bytes(column)[1]) == 0 if is_text(column) else np.zeros(len(column), bool)
    return blank | to_numpy(column.is_null()) if column.null_count else blank


def trimmed(texts: Array, blanks: str | None = None) -> Array:
    """Without these blanks, or any, at either end. Looking for some is quicker than trimming."""
    data, offsets = to_bytes(texts)
    data = data.view(np.int8)  # so that the bytes beyond ASCII are below the blank too
    if data.min(initial=127) > ord(" ") or all(
        data.take(ends, mode="clip").min(initial=127) > ord(" ")
        for ends in (offsets[:-1], offsets[1:] - 1)
    ):
        return texts
    return pc.utf8_trim(texts, blanks) if blanks else pc.utf8_trim_whitespace(texts)


def fill(texts: Array, rows: Array, value: str) -> Array:
    """`texts` with `value` wherever `rows` is true."""
    return pc.if_else(from_numpy(rows), strings([value]).cast(texts.type)[0], texts)


def select(column: Array, rows: Array) -> Array:
    """The rows of a NumPy, CuPy or Arrow column that a mask or an array of positions picks."""
    if not isinstance(column, pa.Array):
        return column[rows]
    return (column.filter if rows.dtype == bool else column.take)(from_numpy(rows))


def repeating(texts: pa.Array, rows: Array) -> pa.Array:
    """As `select`, but dictionary-encoded where a long text would be copied for many rows."""
    offsets = to_bytes(texts)[1]
    size = int((offsets[rows + 1] - offsets[rows]).sum())
    if size <= max(MOST_REPEATED_BYTES, MOST_GROWTH * int(offsets[-1] - offsets[0])):
        return select(texts, rows)
    used, indices = np.unique(rows, return_inverse=True)
    return pa.DictionaryArray.from_arrays(from_numpy(indices.astype(np.int32)), select(texts, used))


def to_list(column: pa.ChunkedArray) -> list[Any]:
    """Python values. Rows that share a dictionary's text share one string."""
    if not pa.types.is_dictionary(column.type):
        return list(column.to_pylist())
    whole = column.combine_chunks()
    return list(map(whole.dictionary.to_pylist().__getitem__, whole.indices.to_pylist()))


def decodable_pieces(table: pa.Table) -> list[pa.Table]:
    """The table in slices whose dictionary-encoded text can be copied out for each row."""
    longest = max(
        (
            pc.max(pc.binary_length(chunk.dictionary)).as_py() or 0
            for column in table.columns
            if pa.types.is_dictionary(column.type)
            for chunk in column.chunks
        ),
        default=0,
    )
    if not longest or not len(table):
        return [table]
    # Writers hold several copies of a piece's text at once.
    rows = max(1, MOST_REPEATED_BYTES // 8 // longest)
    return [table[start : start + rows] for start in range(0, len(table), rows)]


def ranking(values: Array, ids: pa.Array, top: int | None = None) -> Array:
    """Positions of the `top` largest of the NumPy values, or of all: largest first, ties by id."""
    if len(values) <= MOST_SORTED_BY_NUMPY and pa.types.is_integer(ids.type):
        return np.lexsort((to_numpy(ids), -values))[:top]
    table = pa.Table.from_arrays([from_numpy(values), ids], ["value", "id"])
    keys = [("value", "descending"), ("id", "ascending")]
    if top is None or top >= len(values):
        return to_numpy(pc.sort_indices(table, keys))
    return to_numpy(pc.select_k_unstable(table, top, keys))
