"""The one shape that every input takes on its way to the graph."""

from __future__ import annotations

from dataclasses import dataclass

from gpu_lollipop.arrays import Array
from gpu_lollipop.times import Times


@dataclass(frozen=True, slots=True)
class Events:
    """A validated batch of adds and deletes, in the order they act.

    `src` and `dst` are of one kind: both int32, int64 or uint64 arrays of one dtype, or both
    unchunked Arrow `large_string` arrays. Numeric columns are contiguous, and NumPy or CuPy.
    """

    src: Array
    dst: Array
    delete: Array | None = None  # bool; None when every event is an add
    weight: Array | None = None  # float64, finite and >= 0 on every add
    time: Times | None = None

    def __len__(self) -> int:
        return len(self.src)

    def __getitem__(self, rows: slice) -> Events:
        columns = (self.src, self.dst, self.delete, self.weight, self.time)
        return Events(*(None if column is None else column[rows] for column in columns))
