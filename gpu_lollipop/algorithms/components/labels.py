"""The components' result."""

from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_lollipop.algorithms.components.forest import Labelling, Partition
from gpu_lollipop.algorithms.results import NOTEBOOK_ROWS, Result
from gpu_lollipop.algorithms.vertices import Vertices, read_only
from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, module_of
from gpu_lollipop.base.notebook import html_table


class Components(Result):
    """Weakly connected components, each labelled by its smallest id."""

    _count: int
    _largest: int
    _label: Callable[[], Labelling]

    def __init__(self, name: str, vertices: Vertices, partition: Partition) -> None:
        super().__init__(name, vertices)
        # One that has left is a component of its own until it is reclaimed.
        count = partition.components - (len(vertices.held) - len(vertices))
        largest = partition.largest if count else 0
        vars(self).update(_count=count, _largest=largest, _label=partition.labelling)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_labelling": self._labelling, "_label": None}

    @cached_property
    def _labelling(self) -> Labelling:
        roots, smallest = self._label()
        return Labelling(self._vertices.of(roots), smallest)

    @property
    def count(self) -> int:
        return self._count

    @property
    def largest(self) -> int:
        """The number of vertices in the biggest component."""
        return self._largest

    @property
    def labels(self) -> Array:
        return self.to_numpy()

    @cached_property
    def roots(self) -> Array:
        """A number per vertex that is equal within a component, and cheaper than its label."""
        return read_only(self._labelling.roots)

    def sizes(self) -> dict[Any, int]:
        """Each component's size by label, biggest first and ties by label."""
        _, first, sizes = np.unique(self.roots, return_index=True, return_counts=True)
        labels = self.take(first)
        order = arrow.ranking(sizes, labels)
        return dict(
            zip(arrow.select(labels, order).to_pylist(), sizes[order].tolist(), strict=True)
        )

    def members(self, vertex: object) -> list[Any]:
        """The sorted ids of the component that holds `vertex`."""
        together = np.flatnonzero(self.roots == self.roots[self._vertices.position(vertex)])
        return list(self._vertices.take(together).sort().to_pylist())

    def take(self, positions: Array) -> pa.Array:
        roots, smallest = self._labelling
        if smallest is None:
            return arrow.repeating(self._vertices.ids, self._namesakes[positions])
        return arrow.as_arrow(smallest[roots[self._vertices.backend.upload(positions)]])

    @cached_property
    def _namesakes(self) -> Array:
        """With text ids, the position of each vertex's label, which may be too long to copy."""
        from gpu_lollipop.cpu_fallback.texts import smallest_texts

        return smallest_texts(self._vertices.ids, self.roots)

    @cached_property
    def _values(self) -> Array:
        roots, smallest = self._labelling
        if smallest is None:
            return arrow.repeating(self._vertices.ids, self._namesakes)
        return module_of(roots).take(smallest, roots)

    @cached_property
    def _on_host(self) -> Array:
        text = self._labelling.smallest is None
        return read_only(self.vertices[self._namesakes] if text else self._values)

    def _value_at(self, position: int) -> Any:
        return self.take(np.array([position]))[0].as_py()

    def __repr__(self) -> str:
        return (
            f"<Components: {self.count:,} among {len(self):,} vertices, largest {self.largest:,}>"
        )

    def _repr_html_(self) -> str:
        biggest = islice(self.sizes().items(), NOTEBOOK_ROWS)
        return html_table(("component", "size"), biggest, caption=repr(self))
