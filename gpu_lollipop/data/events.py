"""The one shape that every input takes on its way to the graph."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, module_of, on_device
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.columns import common_ids
from gpu_lollipop.data.times import Times, rescale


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
        return Events(*[None if column is None else column[rows] for column in columns])

    @property
    def nbytes(self) -> int:
        ticks = None if self.time is None else self.time.ticks
        columns = (self.src, self.dst, self.delete, self.weight, ticks)
        return sum(column.nbytes for column in columns if column is not None)

    def map(self, change: Callable[[Array], Array]) -> Events:
        """The batch with `change` applied to each of its columns."""
        columns = (self.src, self.dst, self.delete, self.weight)
        src, dst, delete, weight = (None if c is None else change(c) for c in columns)
        time = self.time and Times(change(self.time.ticks), self.time.digits, self.time.dates)
        return Events(src, dst, delete, weight, time)

    def select(self, rows: Array) -> Events:
        """The events that a mask or an array of positions picks."""
        return self.map(lambda column: arrow.select(column, rows))


def no_events() -> Events:
    return Events(np.empty(0, np.int32), np.empty(0, np.int32))


def concat(batches: list[Events], as_text: bool = False) -> Events:
    """Several batches as one. Beside weighted adds, the others weigh 1.

    Ids of different kinds are an error, or with `as_text` all become text.
    """
    parts = [batch for batch in batches if len(batch)]
    if len(parts) < 2:
        return (parts or batches or [no_events()])[0]
    ends = [part.src for part in parts] + [part.dst for part in parts]
    ids = common_ids(ends) or (list(map(arrow.as_text, ends)) if as_text else None)
    if ids is None:
        fix = f"{Option('ids', 'text')} reads them all as text"
        raise InputError(f"the batches mix kinds of id; {fix}")

    def optional(columns: list[Array | None], default: bool | float) -> Array | None:
        if all(column is None for column in columns):
            return None
        pairs = zip(parts, columns, strict=True)
        return join([np.full(len(part), default) if c is None else c for part, c in pairs])

    times = [part.time for part in parts if part.time is not None]
    time = None
    if times:
        if len(times) < len(parts):
            raise InputError("batches with times cannot be joined to batches without")
        digits = max(each.digits for each in times)
        time = Times(join([rescale(each, digits).ticks for each in times]), digits, times[0].dates)
    return Events(
        join(ids[: len(parts)]),
        join(ids[len(parts) :]),
        optional([part.delete for part in parts], False),
        optional([part.weight for part in parts], 1.0),
        time,
    )


def join(columns: list[Array]) -> Array:
    """Columns of one type end to end, on the device if any of them is there."""
    if isinstance(columns[0], pa.Array):
        return pa.concat_arrays(columns)
    xp = module_of(next(filter(on_device, columns), None))
    return xp.concatenate([xp.asarray(column) for column in columns])
