"""The highest values of a patched column, kept from one version to the next."""

from typing import Any, NamedTuple

import numpy as np

from gpu_lollipop.algorithms.leaders import Leaders, best_of, leaders
from gpu_lollipop.algorithms.vertices import Vertices
from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.engine.patched import Patched

# Beyond the k asked for, so that many must fall before all vertices are looked at again.
SPARE = 32
# Python takes in one patch while NumPy passes over about this many vertices.
VERTICES_PER_PATCH = 128


class _Field(NamedTuple):
    """Every vertex whose value is above `floor`, or is on it with an id up to `last_id`."""

    column: Patched
    floor: int
    last_id: Any  # None admits no vertex on the floor
    members: dict[int, int]  # with their values
    room: int  # with more members than this, the floor has fallen behind and is set again


class Contenders:
    """For a column of integers on the host, which is 0 where a vertex has left and never less.

    Any thread may use it, since a field is replaced and never changed.
    """

    def __init__(self) -> None:
        self._field: _Field | None = None

    def best(self, column: Patched, vertices: Vertices, unit: float, k: int) -> Leaders | None:
        """By value over `unit`, with the store's numbers for positions. None if it cannot tell."""
        field = self._field and _followed(self._field, column, vertices.held)
        best = field and _best(field, vertices.held, unit, k)
        if field is None or best is None:
            field = _selected(column, vertices, k + SPARE)
            best = _best(field, vertices.held, unit, k)
        self._field = field
        return best


def _selected(column: Patched, vertices: Vertices, count: int) -> _Field:
    best = leaders(vertices.backend, column.whole(), vertices.held, count)
    members = dict(zip(best.positions.tolist(), best.values.tolist(), strict=True))
    floor, last_id = int(best.values[-1]), best.ids[-1:].tolist()[0]
    if not floor and vertices.presence is not None:  # the column does not tell who has left
        last_id, members = None, {vertex: value for vertex, value in members.items() if value}
    return _Field(column, floor, last_id, members, 4 * count)


def _followed(field: _Field, column: Patched, ids: Array) -> _Field | None:
    patches = column.since(field.column)
    if patches is None or len(patches.vertices) > SPARE + column.length // VERTICES_PER_PATCH:
        return None
    floor, last_id, members = field.floor, field.last_id, dict(field.members)
    for vertex, value in zip(patches.vertices.tolist(), patches.values.tolist(), strict=True):
        tied = value == floor and last_id is not None
        if value > floor or (tied and ids[vertex : vertex + 1].tolist()[0] <= last_id):
            members[vertex] = value
        else:
            members.pop(vertex, None)
    if len(members) > field.room:
        return None
    return _Field(column, floor, last_id, members, field.room)


def _best(field: _Field, ids: Array, unit: float, k: int) -> Leaders | None:
    if len(field.members) < k:
        return None
    numbers = np.fromiter(field.members, np.int64)
    values = np.fromiter(field.members.values(), np.int64) / unit
    best = best_of(numbers, values, arrow.select(ids, numbers), k)
    # Integers that differ may round to one double, and then tie with a vertex outside the field.
    below, floor, above = (float(field.floor + step) / unit for step in (-1, 0, 1))
    return best if best.values[-1] > floor or below < floor < above else None
