"""The highest values of a patched column, kept from one version to the next."""

from typing import NamedTuple

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.engine.patched import Patched
from gpu_lollipop.primitives.protocol import Backend

# Beyond the k asked for, so that many must fall before all vertices are looked at again.
SPARE = 32
# Python takes in one patch while NumPy passes over about this many vertices.
VERTICES_PER_PATCH = 128


class _Field(NamedTuple):
    column: Patched
    floor: int
    above: dict[int, int]  # every vertex whose value is above the floor


class Contenders:
    """For integers on the host. Any thread may use it, since a field is replaced, never changed."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._field: _Field | None = None

    def best(self, column: Patched, unit: float, k: int) -> tuple[Array, Array] | None:
        """Some vertices with their values over `unit`, among them the best `k` and all their ties.

        None if a long tie is in the way. No vertex with a value of 0 is among them.
        """
        if field := self._followed(column, k):
            self._field = field
            if found := _clear_of_floor(field, unit, k):
                return found
        self._field = field = self._selected(column, k + SPARE)
        return _clear_of_floor(field, unit, k)

    def _followed(self, column: Patched, k: int) -> _Field | None:
        field = self._field
        if field is None or (patches := column.since(field.column)) is None:
            return None
        if len(patches.vertices) > SPARE + column.length // VERTICES_PER_PATCH:
            return None
        floor, above = field.floor, dict(field.above)
        for vertex, value in zip(patches.vertices.tolist(), patches.values.tolist(), strict=True):
            if value > floor:
                above[vertex] = value
            else:
                above.pop(vertex, None)
        return _Field(column, floor, above) if len(above) <= 4 * (k + SPARE) else None

    def _selected(self, column: Patched, count: int) -> _Field:
        listed = self._backend.shortlist(column.whole(), None, min(count, column.length))
        assert listed is not None
        vertices, values, _ = listed
        floor = max(0, int(values.min()))
        chosen = values > floor
        above = dict(zip(vertices[chosen].tolist(), values[chosen].tolist(), strict=True))
        return _Field(column, floor, above)


def _clear_of_floor(field: _Field, unit: float, k: int) -> tuple[Array, Array] | None:
    # Integers that differ may round to one double, and would then tie with one on the floor.
    values = np.fromiter(field.above.values(), np.int64) / unit
    if np.count_nonzero(values > float(field.floor) / unit) < k:
        return None
    return np.fromiter(field.above, np.int64), values
