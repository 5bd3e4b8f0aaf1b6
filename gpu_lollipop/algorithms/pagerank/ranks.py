"""PageRank's result."""

from functools import cached_property
from typing import Any

import pyarrow as pa

from gpu_lollipop.algorithms.leaders import Leaders
from gpu_lollipop.algorithms.pagerank.solver import Solution
from gpu_lollipop.algorithms.results import NumericResult, checked_count
from gpu_lollipop.algorithms.vertices import Vertices
from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.engine.patched import Patched

# Under this many vertices, a pass over them all is as quick as keeping contenders for the top.
FEWEST_TO_CONTEND = 4096
# So it is for a top longer than this share of them.
LONGEST_TOP = 1 / 256


class Ranks(NumericResult):
    """PageRank scores. On the probability scale their L1 error is at most `error_bound`."""

    _solution: Solution
    _scale: str
    _personalized: bool
    _unit: float

    def __init__(
        self,
        name: str,
        vertices: Vertices,
        solution: Solution,
        scale: str,
        alpha: float,
        personalized: bool,
    ) -> None:
        super().__init__(name, vertices)
        units = {
            "probability": solution.total,
            "relative": solution.base,
            "plato": solution.base / (1 - alpha),
        }
        unit = float(units[scale])
        vars(self).update(_solution=solution, _scale=scale, _personalized=personalized, _unit=unit)

    def __getstate__(self) -> dict[str, Any]:
        solution = self._solution._replace(flow=Patched(self._flow), contenders=None)
        return vars(self) | {"_solution": solution}

    @property
    def scale(self) -> str:
        return self._scale

    @property
    def error_bound(self) -> float:
        return self._solution.error_bound

    @property
    def rounds(self) -> int:
        return self._solution.rounds

    @property
    def edges_visited(self) -> int:
        return self._solution.edges_visited

    @property
    def seeds_present(self) -> int | None:
        """How many seeds are in the graph, or None if none were given. At 0, every score is 0."""
        return self._solution.seeds_present if self._personalized else None

    @cached_property
    def scores(self) -> Array:
        return self.to_numpy()

    def top(self, k: int = 10) -> list[tuple[Any, Any]]:
        """The highest `k` as (id, value)."""
        return (self._contenders(checked_count(k)) or super()._leaders(k)).pairs()

    def take(self, positions: Array) -> pa.Array:
        flow = arrow.to_numpy(self._vertices.pick(self._flow, positions))
        return arrow.from_numpy(flow / self._unit)

    def _leaders(self, k: int | None) -> Leaders:
        if (best := self._contenders(k)) is None:
            return super()._leaders(k)
        if (present := self._vertices.present) is None:
            return best
        return best._replace(positions=present.searchsorted(best.positions))

    def _contenders(self, k: int | None) -> Leaders | None:
        """The leaders by their numbers in the store, if they can be told without all the scores."""
        flow, contenders = self._solution.flow, self._solution.contenders
        if (
            contenders is None
            or not k
            or flow.length < FEWEST_TO_CONTEND
            or k > LONGEST_TOP * flow.length
        ):
            return None
        return contenders.best(flow, self._vertices, self._unit, int(k))

    @cached_property
    def _flow(self) -> Array:
        return self._vertices.of(self._solution.flow.whole())

    @cached_property
    def _values(self) -> Array:
        return self._flow / self._unit

    def _value_at(self, position: int) -> float:
        return float(self._flow[position].item()) / self._unit

    def __repr__(self) -> str:
        error = f"error at most {self.error_bound:.2g}"
        state = "all 0, as no seed is in the graph" if self.seeds_present == 0 else error
        return f"<Ranks: {len(self):,} vertices, {state}>"
