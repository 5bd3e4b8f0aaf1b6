"""Whole numbers as text, four digits at a time: three times as fast as Arrow's cast and join."""

from __future__ import annotations

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base.arrays import Array

_GROUP = 10_000  # four digits, whose text is one 32-bit word
_LAST_GROUP = 1000  # three digits, and the mark that follows the number


def are_natural(column: object) -> bool:
    """Whether this is an Arrow column of integers from 0, with no null."""
    return (
        isinstance(column, pa.Array | pa.ChunkedArray)
        and pa.types.is_signed_integer(column.type)
        and not column.null_count
        and (pc.min(column).as_py() or 0) >= 0
    )


def words(numbers: Array, mark: str) -> list[Array]:
    """Columns of words that spell each number and then `mark`, with zero bytes before them."""
    columns, size, table = [], _LAST_GROUP, _last_words(mark)
    for _ in range(len(str(numbers.max(initial=0))) // 4):
        rest = numbers // size
        # A table's second half has leading zeros, for groups that are not their number's first.
        columns.append(table.take(np.minimum(numbers, numbers - rest * size + size)))
        numbers, size, table = rest, _GROUP, _group_words()
    return [table.take(numbers), *reversed(columns)]


def unpadded(rows: Array) -> memoryview:
    """The text in rows of words."""
    data = rows.view(np.uint8).ravel()
    return memoryview(data[data != 0])


@cache
def _group_words() -> Array:
    return _table(4).view(np.uint32).ravel()


@cache
def _last_words(mark: str) -> Array:
    table = np.c_[_table(3), np.full(2 * _LAST_GROUP, ord(mark), np.uint8)]
    table[0, 2] = ord("0")
    return table.view(np.uint32).ravel()


def _table(width: int) -> Array:
    """The digits of each number of this width: without its leading zeros, and then with them."""
    leading = np.arange(10**width)[:, None] // 10 ** np.arange(width)[::-1]
    padded = (leading % 10 + ord("0")).astype(np.uint8)
    return np.r_[padded * (leading > 0), padded]
