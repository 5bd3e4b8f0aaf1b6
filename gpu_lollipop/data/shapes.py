"""Text by its shape: `31/01/2024` and `07/12/1999` are both `00/00/0000`.

A column of dates or numbers has few shapes, so a pattern is tried on those and not on each cell.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array


class Shapes:
    def __init__(self, texts: Array, least: int = 0) -> None:
        """Every digit from `least` up is written as `least`. A null has the empty shape."""
        if texts.null_count:
            texts = arrow.fill(texts, arrow.is_blank(texts), "")
        data, offsets = arrow.to_bytes(texts)
        self._data, self._offsets = data[offsets[0] : offsets[-1]], offsets - np.int64(offsets[0])
        shaped = self._data - _digits(self._data, least)
        shapes = arrow.from_bytes(shaped, self._offsets)
        self._index: Array | None = None  # each row's shape, unless there is but one
        width = int(self._offsets[1]) if len(texts) else 0
        even = width and len(shaped) == width * len(texts) and (np.diff(offsets) == width).all()
        if even and (shaped[width:] == shaped[:-width]).all():
            self.distinct = shapes[:1]
        else:
            coded = pc.dictionary_encode(shapes)
            self.distinct = coded.dictionary
            self._index = arrow.to_numpy(coded.indices).astype(np.intp)

    def by_row(self, values: Array) -> Array:
        """From a value for each shape, one for each row. The result is read-only."""
        if self._index is None or (len(values) and (values == values[0]).all()):
            return np.broadcast_to(values[0], len(self._offsets) - 1)
        return values.take(self._index)

    def numbers(self, starts: Array, lengths: Array) -> Array:
        """Each row's number, given where its digits are in each shape: none to nine of them."""
        value = np.zeros(len(self._offsets) - 1, np.int32)
        for place in range(0, lengths.max(initial=0), 2):
            count = np.clip(lengths - place, 0, 2)
            at = (2 - count) * len(self._data) + starts + place
            if place:
                value *= self.by_row((10**count).astype(np.int32))
            value += self._pieces(at)
        return value

    def _pieces(self, at: Array) -> Array:
        if self._index is None:  # the rows are of one length
            return self._values[at[0] :: self._offsets[1]][: len(self._offsets) - 1]
        return self._values.take(self._offsets[:-1] + self.by_row(at), mode="clip")

    @cached_property
    def _values(self) -> Array:
        """At each byte, the number of two digits; then at each, that of one; and then a zero."""
        size = len(self._data)
        values = np.zeros(2 * size + 1, np.uint8)
        np.subtract(self._data, ord("0"), out=values[size:-1])
        np.multiply(values[size:-1], 10, out=values[:size])
        values[:size] += values[size + 1 :]
        return values


def _digits(data: Array, least: int) -> Array:
    """By how much each byte is a digit above `least`."""
    above = data - np.uint8(ord("0") + least)
    above *= (above <= 9 - least).view(np.uint8)
    return above
