"""PageRank as a tracked algorithm: its settings, the state that it keeps, and its check."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from gpu_lollipop.algorithms.live_graph import LiveGraph
from gpu_lollipop.algorithms.pagerank import arguments, power_iteration
from gpu_lollipop.algorithms.pagerank.descent import Round, WarmStart
from gpu_lollipop.algorithms.pagerank.explaining import explanation, inflows
from gpu_lollipop.algorithms.pagerank.ranks import Ranks
from gpu_lollipop.algorithms.pagerank.solver import Solver
from gpu_lollipop.algorithms.protocol import Algorithm, Finding, State, Tracker
from gpu_lollipop.algorithms.vertices import Vertices
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.engine.store import Store
from gpu_lollipop.primitives.buffers import with_room

type OnRound = Callable[[Round], None]


@dataclass(frozen=True)
class PageRank(Algorithm):
    """Scores within `tol` of the exact vector in L1, guaranteed. Sinks follow the teleport.

    `personalization` says where the teleport lands: it maps ids to weights, or lists ids.
    """

    personalization: Any = None
    alpha: float = 0.85
    tol: float = 1e-6

    kinds: ClassVar[dict[str, dict[str, Any]]] = {"pagerank": {}}

    def __post_init__(self) -> None:
        vars(self).update(
            alpha=arguments.checked_alpha(self.alpha),
            tol=arguments.checked_tol(self.tol),
            personalization=arguments.checked_seeds(self.personalization),
        )

    @classmethod
    def of_kind(cls, kind: str, seeds: dict[Any, float] | None, options: Mapping[str, Any]) -> Self:
        return cls(seeds, options["alpha"], options["tol"])

    def settings(self) -> dict[str, Any]:
        # As pairs, since JSON would turn integer keys into text.
        pairs = self.personalization and list(map(list, self.personalization.items()))
        return {"alpha": self.alpha, "tol": self.tol, "personalization": pairs}

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        pairs = settings["personalization"]
        return cls(pairs and dict(pairs), settings["alpha"], settings["tol"])

    @property
    def seeds(self) -> list[Any]:
        return list(self.personalization or ())

    def tracker(self, store: Store) -> PageRankTracker:
        return PageRankTracker(self, store)

    def from_scratch(self, graph: LiveGraph) -> Array:
        return power_iteration.solve(graph, self.personalization, self.alpha)

    def by_cugraph(self, graph: LiveGraph) -> Array:
        from gpu_lollipop.algorithms import cugraph_oracle

        arcs = power_iteration.scaled_arcs(graph)
        jump = power_iteration.teleport(graph, self.personalization)
        if not jump.any():
            return jump
        return cugraph_oracle.pagerank(*arcs, jump, self.alpha, power_iteration.ORACLE_ERROR)

    def check(self, result: Ranks, expected: Array) -> Finding:
        scores, bound = result.scores, result.error_bound
        if result.scale != "probability":
            scores = scores / scores.sum()
        error = float(np.abs(scores - expected).sum())
        if error <= bound + power_iteration.ORACLE_ERROR:
            return Finding(None, error)
        return Finding(f"is off by {error:.3g}, over its bound of {bound:.3g}", error)


class PageRankTracker(Tracker):
    def __init__(self, algorithm: PageRank, store: Store) -> None:
        self.algorithm, self._store = algorithm, store
        self.solver = Solver(store, algorithm.alpha, algorithm.personalization)

    def solve(
        self,
        name: str,
        vertices: Vertices,
        scale: str = "probability",
        tol: float | None = None,
        on_round: OnRound | None = None,
    ) -> Ranks:
        algorithm = self.algorithm
        personalized = algorithm.personalization is not None
        scale = arguments.checked_scale(scale, personalized)
        tol = algorithm.tol if tol is None else arguments.checked_tol(tol)
        solution = self.solver.solve(vertices.presence, tol, on_round)
        return Ranks(name, vertices, solution, scale, algorithm.alpha, personalized)

    def explain(self, vertices: Vertices, vertex: Any, top: int | None) -> pa.Table:
        """Its in-neighbours' contributions to a vertex's score, and last the teleport's."""
        store, (_, number) = self._store, vertices.locate(vertex)
        solution = self.solver.solve(vertices.presence, self.algorithm.tol, None)
        sources = amounts = np.zeros(0, np.int64)
        if solution.seeds_present or self.algorithm.personalization is None:
            sources, amounts = inflows(store.ranked(), self.solver.warm_start.sent, number)
        ids = vertices.pick(store.ids.values, sources)
        return explanation(ids, amounts, int(solution.flow.whole()[number]), solution.total, top)

    def state(self) -> State:
        start, count = self.solver.warm_start, self._store.ids.count
        sent, settled = (with_room(column, count)[:count] for column in (start.sent, start.settled))
        return State(
            {"sent": sent, "settled": settled}, {"base": start.base, "seeded": start.seeded}
        )

    def restore(self, state: State) -> None:
        self.solver.warm_start = WarmStart(**state.arrays, **state.values)
