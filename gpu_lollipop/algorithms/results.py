"""What queries return. A result never changes, and fetches from the device only what is read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_lollipop.algorithms.leaders import Leaders, leaders
from gpu_lollipop.algorithms.vertices import Vertices, read_only
from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.notebook import html_table

NOTEBOOK_ROWS = 10


class Result(Mapping[Any, Any]):
    """A read-only mapping from each vertex's id to its value.

    A subclass gives `_values`. One that can answer for a few vertices without them overrides
    `_value_at`, `take` and `_leaders`, through which every partial read goes.
    """

    _name: str
    _vertices: Vertices
    _values: Array  # on the backend, in the order of the vertices

    def __init__(self, name: str, vertices: Vertices) -> None:
        vars(self).update(_name=name, _vertices=vertices)  # quicker than going through the guard

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"a result is read-only, so {name} cannot be set")
        super().__setattr__(name, value)

    @property
    def name(self) -> str:
        """The name that it is tracked by, which is also that of its column."""
        return self._name

    @property
    def vertices(self) -> Array:
        """The ids as NumPy integers or strings, in order of first appearance."""
        return self._vertices.on_host

    def __repr__(self) -> str:
        return f"<{self._name}: {len(self):,} vertices>"

    def __len__(self) -> int:
        return len(self._vertices)

    def __iter__(self) -> Iterator[Any]:
        ids: list[Any] = self.vertices.tolist()
        return iter(ids)

    def __contains__(self, vertex: object) -> bool:
        return bool(self._vertices.positions([vertex]))

    def __getitem__(self, vertex: object) -> Any:
        position = self._vertices.position(vertex)
        return self._on_host.item(position) if self._vertices.indexed else self._value_at(position)

    def headline(self) -> str | None:
        """A few words on the whole, for summaries and reports."""
        return None

    def take(self, positions: Array) -> pa.Array:
        """The values at these NumPy positions in `vertices`."""
        return self._vertices.pick(self._values, positions)

    def to_numpy(self) -> Array:
        """The values, in the order of `vertices`."""
        return self._on_host

    def to_dict(self) -> dict[Any, Any]:
        return dict(zip(self, self._on_host.tolist(), strict=True))

    def to_arrow(self) -> pa.Table:
        columns = [arrow.as_arrow(self._vertices.ids), arrow.as_arrow(self._values)]
        return pa.Table.from_arrays(columns, ["vertex", self._name])

    def to_pandas(self) -> Any:
        return self.to_arrow().to_pandas()

    def to_cudf(self) -> Any:
        """A cuDF frame. On the GPU backend, numbers never visit the host."""
        from gpu_lollipop.backend import rapids

        return rapids.to_frame({"vertex": self._vertices.ids, self._name: self._values})

    @cached_property
    def _on_host(self) -> Array:
        return read_only(self._values)

    def _value_at(self, position: int) -> Any:
        return self._values[position].item()


class NumericResult(Result):
    """A number for each vertex."""

    def __init__(self, name: str, vertices: Vertices, values: Array = None) -> None:
        super().__init__(name, vertices)
        if values is not None:  # else a subclass makes them when they are first read
            self._values = values

    def order(self, k: int | None = None) -> Array:
        """The positions of the highest `k` vertices (default: all), best first and ties by id."""
        return self._leaders(checked_count(k)).positions

    def top(self, k: int = 10) -> list[tuple[Any, Any]]:
        """The highest `k` as (id, value)."""
        return self._leaders(checked_count(k)).pairs()

    def _leaders(self, k: int | None) -> Leaders:
        return leaders(self._vertices.backend, self._values, self._vertices.ids, k)

    def _repr_html_(self) -> str:
        return html_table(("vertex", self._name), self.top(NOTEBOOK_ROWS), caption=repr(self))


def checked_count(k: int | None) -> int | None:
    if k is not None and not (isinstance(k, int | np.integer) and k >= 0):
        raise InputError(f"k must be a whole number from 0, not {k!r}")
    return k
