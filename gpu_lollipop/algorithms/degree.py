"""Degree: how many live edges meet each vertex, or how much they weigh.

Weights are cut into integer digits and summed digit by digit. A total then depends on the live
edges alone, and not on their order or on a huge edge that has come and gone.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gpu_lollipop.algorithms.live_graph import LiveGraph
from gpu_lollipop.algorithms.protocol import Algorithm, Finding, Tracker
from gpu_lollipop.algorithms.results import NumericResult
from gpu_lollipop.algorithms.vertices import Vertices
from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.engine.log import Cursor
from gpu_lollipop.engine.store import Store
from gpu_lollipop.primitives.buffers import with_room
from gpu_lollipop.primitives.layout import Edges

# The ends of an edge that count it: 0 is its source, and 1 its target.
ENDS = {"both": (0, 1), "out": (0,), "in": (1,)}
# 64 bits hold the sum of such a digit over both ends of every edge that a graph can have.
DIGIT_BITS = 30


@dataclass(frozen=True)
class Degree(Algorithm):
    """As NetworkX's: parallel edges count, and a loop counts at both of its ends.

    `direction` is "both", "in" or "out". In an undirected graph, each is "both".
    """

    direction: str = "both"
    weighted: bool = False

    kinds: ClassVar[dict[str, dict[str, Any]]] = {
        "degree": {},
        "in-degree": {"direction": "in"},
        "out-degree": {"direction": "out"},
        "in-weight": {"direction": "in", "weighted": True},
        "out-weight": {"direction": "out", "weighted": True},
    }

    def __post_init__(self) -> None:
        if self.direction not in list(ENDS):
            raise InputError(f"direction must be both, in or out, not {self.direction!r}")
        vars(self).update(weighted=bool(self.weighted))

    def tracker(self, store: Store) -> Tracker:
        return _DegreeTracker(store, self._ends(store.directed), self.weighted)

    def from_scratch(self, graph: LiveGraph) -> Array:
        sides = [to_host((graph.src, graph.dst)[end]) for end in self._ends(graph.directed)]
        owners, count = np.concatenate(sides), len(graph.ids)
        if not self.weighted or graph.weight is None:
            return graph.team.combine(np.bincount(owners, minlength=count))
        totals = np.zeros(count)
        with np.errstate(over="ignore"):
            np.add.at(totals, owners, np.tile(to_host(graph.weight), len(sides)))
            return graph.team.combine(totals)

    def check(self, result: NumericResult, expected: Array) -> Finding:
        if self.weighted:  # A running sum rounds at each edge, so it is only close.
            found = result.to_numpy()
            expected = np.where(np.isclose(found, expected, rtol=1e-7, atol=0), found, expected)
        return super().check(result, expected)

    def _ends(self, directed: bool) -> tuple[int, ...]:
        return ENDS[self.direction if directed else "both"]


class _DegreeTracker(Tracker):
    def __init__(self, store: Store, ends: tuple[int, ...], weighted: bool) -> None:
        self._store, self._ends, self._weighted = store, ends, weighted
        self._xp = store.backend.xp
        self._cursor: Cursor | None = None
        # For each power of two that is the unit of some digit, every vertex's sum of those digits.
        self._sums: dict[int, Array] = {}

    def solve(self, name: str, vertices: Vertices) -> NumericResult:
        log, count = self._store.log, self._store.ids.count
        change, self._cursor = log.since(self._cursor), None
        if change.restart:
            self._sums = {0: self._xp.zeros(0, np.int64)}
        self._sums = {power: with_room(sums, count) for power, sums in self._sums.items()}
        self._count(log.take(change.removed), -1)
        self._count(log.span(change.first), 1)
        self._cursor = log.cursor
        totals = self._weights(vertices) if self._weighted else self._total(0, vertices).copy()
        return NumericResult(name, vertices, totals)

    def _count(self, edges: Edges, sign: int) -> None:
        if not self._weighted or edges.weight is None:
            self._add(0, edges, sign * edges.alive.astype(np.int64))
            return
        xp, rest = self._xp, edges.weight * edges.alive
        while len(rest) and (largest := rest.max().item()):
            power = (math.frexp(largest)[1] - 1) // DIGIT_BITS * DIGIT_BITS
            digits = xp.floor(xp.ldexp(rest, -power))
            self._add(power, edges, sign * digits.astype(np.int64))
            rest = rest - xp.ldexp(digits, power)

    def _add(self, power: int, edges: Edges, digits: Array) -> None:
        if power not in self._sums:
            self._sums[power] = self._xp.zeros_like(self._sums[0])
        for end in self._ends:
            self._xp.add.at(self._sums[power], edges.ends[end::2], digits)

    def _total(self, power: int, vertices: Vertices) -> Array:
        own = self._sums[power] if power in self._sums else self._xp.zeros_like(self._sums[0])
        return self._store.team.combine(vertices.of(own))

    def _weights(self, vertices: Vertices) -> Array:
        (powers,) = self._store.team.joined(np.array(list(self._sums)))
        with np.errstate(over="ignore"):
            return sum(
                self._xp.ldexp(self._total(power, vertices).astype(np.float64), power)
                for power in sorted(set(powers.tolist()))
            )
