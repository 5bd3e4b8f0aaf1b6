"""The workers that share a graph's edges. On one machine there is one, and nothing to combine.

On a cluster each worker holds a share of the edges and all that is kept by vertex. Every worker
must make the same calls in the same order, so a choice that leads to one rests only on what they
all know.
"""

from typing import Literal

from gpu_lollipop.base.arrays import Array

type Operation = Literal["add", "minimum", "maximum"]


class Team:
    size = 1

    def total(self, count: int) -> int:
        """The sum of each worker's count."""
        return count

    def combine(self, array: Array, operation: Operation = "add") -> Array:
        """The workers' arrays, of one length, reduced item by item. It may be `array` itself."""
        return array

    def joined(self, *columns: Array) -> tuple[Array, ...]:
        """The workers' columns, each end to end, in the same order everywhere."""
        return columns


ALONE = Team()
