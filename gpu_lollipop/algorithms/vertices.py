"""The vertices of one moment, which its results share. Ids are fetched only when they are read."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.backend import select
from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.engine.presence import Presence
from gpu_lollipop.primitives.protocol import Backend

# A dictionary of every id costs about as much as this many scans for one.
SCANS_BEFORE_INDEXING = 64


def read_only(column: Array) -> Array:
    """A column of numbers or text as NumPy that cannot be written to."""
    array = np.array(column.to_pylist(), object) if arrow.is_text(column) else to_host(column)
    array = array.view()
    array.flags.writeable = False
    return array


def ids_for_users(ids: Array) -> Array:
    """For their functions, which may write to it: integers on the backend, or text in NumPy."""
    return read_only(ids) if arrow.is_text(ids) else ids.copy()


class Vertices:
    """Those of the store's `held` ids that are present: all, if there is no window."""

    def __init__(self, backend: Backend, held: Array, presence: Presence | None) -> None:
        self.backend, self.held, self.presence = backend, held, presence
        self._text = isinstance(held, pa.Array)
        self._scans = 0

    def __len__(self) -> int:
        return len(self.held) if self.presence is None else self.presence.count

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.backend.name, self.ids)

    @property
    def present(self) -> Array | None:
        """Their numbers in the store, or None if it has no others."""
        return None if self.presence is None else self.presence.vertices

    @cached_property
    def ids(self) -> Array:
        """Integers on the backend, or Arrow text."""
        return self.held if self.present is None else arrow.select(self.held, self.present)

    @cached_property
    def on_host(self) -> Array:
        return read_only(self.ids)

    @property
    def indexed(self) -> bool:
        """Whether so many have been looked up that whole columns are worth fetching."""
        return self._scans > SCANS_BEFORE_INDEXING

    def of(self, column: Array) -> Array:
        """Their items in a column by the store's vertices. It may be a view."""
        return column[: len(self.held)] if self.present is None else column[self.present]

    def take(self, positions: Array) -> pa.Array:
        return self.pick(self.ids, positions)

    def pick(self, column: Array, positions: Array) -> pa.Array:
        """A column's items at NumPy positions. Only they leave the device."""
        rows = positions if isinstance(column, pa.Array) else self.backend.upload(positions)
        return arrow.as_arrow(arrow.select(column, rows))

    def position(self, vertex: Any) -> int:
        """Raises `KeyError` for anything that is not one of the ids."""
        self._scans += 1
        if not isinstance(vertex, str if self._text else int | np.integer):
            raise KeyError(vertex)
        if self.indexed:
            return self._positions[vertex]
        if not len(found := self._scan(vertex)):
            raise KeyError(vertex)
        return int(to_host(found)[0])

    def locate(self, vertex: Any) -> tuple[int, int]:
        """An id's position here, and its number in the store."""
        if not (found := self.positions([vertex])):
            raise InputError(f"{vertex!r} is not a vertex of the graph")
        return found[0], found[0] if self.present is None else self.present[found[0]].item()

    def positions(self, ids: Iterable[Any]) -> list[int]:
        """Of those that are there."""
        found = []
        for vertex in ids:
            with suppress(KeyError):
                found.append(self.position(vertex))
        return found

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return dict(zip(self.on_host.tolist(), range(len(self)), strict=True))

    def _scan(self, vertex: Any) -> Array:
        if self._text:
            return arrow.to_numpy(pc.equal(self.ids, arrow.strings([vertex])[0])).nonzero()[0]
        limits, vertex = np.iinfo(self.ids.dtype), int(vertex)
        return (self.ids == vertex).nonzero()[0] if limits.min <= vertex <= limits.max else ()


def _unpickled(backend: str, ids: Array) -> Vertices:
    return Vertices(select(backend), ids, None)
