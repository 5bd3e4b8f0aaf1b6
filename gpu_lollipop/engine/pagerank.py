"""PageRank by pushing integer flow, with a guaranteed bound on the L1 error.

Solves x = base*share + alpha * P^T x with sinks leaking; x / sum(x) is then PageRank with sinks
following the teleport. An edge change only moves `inflow`, and what it unsettles is pushed: from
a frontier while that is cheap (Andersen, Chung and Lang, 2006), else from every vertex at once.
Integer sums do not depend on order, so every backend and thread count gives the same bits.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpu_lollipop.arrays import Array, to_host
from gpu_lollipop.engine.buffers import read, with_room
from gpu_lollipop.engine.layout import (
    COARSE_BITS,
    CONVERGED,
    HIGHEST_TOTAL,
    OUT_OF_RANGE,
    Flow,
    Frontier,
    Goal,
    Slot,
)
from gpu_lollipop.engine.log import Cursor
from gpu_lollipop.engine.store import Store
from gpu_lollipop.engine.teleport import Shares, Teleport
from gpu_lollipop.engine.weights import OutWeights
from gpu_lollipop.errors import ToleranceError

TARGET_TOTAL = HIGHEST_TOTAL // 2
# Twice the relative rounding of the dozen floating-point steps behind a pending amount.
FLOAT_ROUNDING = 2.0**-48
# Rounds issued between two looks at the tally; those past the goal do nothing.
WIDE_BURST, NARROW_BURST = 4, 12
# A pushed edge is a scattered write and a pulled one a cached read, about this many times dearer.
# The frontier is the vertices whose pending per edge is that many times the average.
PUSH_COST = 16
# A frontier is worth pushing if it holds this share of the pending rank.
FRONTIER_SHARE = 0.25
# Up to this many edges, a whole wide round costs less than setting up a narrow one.
FEWEST_EDGES_TO_PUSH = 50_000
# From a uniform guess, pending rank is spread everywhere for about this many rounds.
COLD_ROUNDS = 24
# Rounds without a better bound before giving up, in units of 1 / (1 - alpha).
PATIENCE = 10


class Round(NamedTuple):
    """The state after one round of pushes."""

    number: int
    kind: str  # "wide" or "narrow"
    error_bound: float
    frontier: int
    edges_visited: int
    scores: Array


class Solution(NamedTuple):
    flow: Array  # int64 x of each present vertex
    total: int
    base: int
    error_bound: float
    rounds: int
    edges_visited: int
    seeded: bool


@dataclass(slots=True)
class Memory:
    """All that one solve hands to the next. Everything else follows from it and the graph."""

    sent: Array
    settled: Array  # x when last converged
    base: int = 0  # 0 before the first solve
    seeded: bool = False

    def subset(self, kept: Array, vertices: int) -> Memory:
        sent, settled = (with_room(column, vertices)[kept] for column in (self.sent, self.settled))
        return Memory(sent, settled, self.base, self.seeded)


def tolerance_floor(vertices: int, arcs: int, alpha: float) -> float:
    return ((vertices + arcs) / 2**56 + 2 * FLOAT_ROUNDING) / (1 - alpha)


class PageRank:
    def __init__(self, store: Store, alpha: float, seeds: Mapping[Any, float] | None) -> None:
        self._store = store
        self._alpha = alpha
        self._teleport = Teleport(store, seeds)
        self._out_weights = OutWeights(store)
        self._cursor: Cursor | None = None
        self.memory = Memory(*(store.backend.xp.zeros(0, np.int64) for _ in range(2)))

    def solve(
        self, present: Array | None, tol: float, on_round: Callable[[Round], None] | None
    ) -> Solution:
        store, memory = self._store, self.memory
        vertices = store.ids.count if present is None else len(present)
        if not vertices:
            return Solution(memory.settled[:0], 1, 1, 0.0, 0, 0, False)
        arcs = store.log.live * (1 if store.directed else 2)
        if tol < (floor := tolerance_floor(vertices, arcs, self._alpha)):
            raise ToleranceError(f"tol={tol:g} is under this graph's floor of {floor:.2g}")
        shares = self._teleport.shares(present)
        flow = self._catch_up(shares)
        # Pushes happen in place: if they are cut short, `inflow` must be summed again.
        cursor, self._cursor = self._cursor, None
        descent = _Descent(store, flow, shares, self._alpha, tol, arcs, present, on_round)
        descent.run(memory)
        tally = descent.tally
        memory.settled, memory.base, memory.seeded = descent.x(), tally[Slot.BASE], shares.seeded
        self._cursor = cursor
        return Solution(
            memory.settled if present is None else memory.settled[present],
            tally[Slot.TOTAL],
            memory.base,
            descent.bound(),
            tally[Slot.ROUNDS],
            tally[Slot.VISITED],
            shares.seeded,
        )

    def _catch_up(self, shares: Shares) -> Flow:
        """Bring `inflow` and `degree` up to date. Summing them afresh gives the same bits."""
        store, memory = self._store, self.memory
        backend, xp, log, vertices = store.backend, store.backend.xp, store.log, store.ids.count
        change, self._cursor = log.since(self._cursor), None
        weighted = log.columns.weight is not None
        if weighted and memory.sent.dtype != np.float64:
            memory.sent = xp.sqrt(memory.sent.astype(np.float64))
        if change.restart:
            self._inflow, self._degree = xp.zeros(0, np.int64), xp.zeros(0, np.int32)
            self._step = xp.zeros(0, np.float64 if weighted else np.int16)
        memory.sent = with_room(memory.sent, vertices)
        self._inflow = with_room(self._inflow, vertices)
        self._degree = with_room(self._degree, vertices)
        self._step = with_room(self._step, vertices + 1)
        flow = Flow(
            xp.zeros(len(Slot), np.int64),
            shares.share,
            self._inflow[:vertices],
            self._degree[:vertices],
            memory.sent[:vertices],
            self._out_weights.update(change) if weighted else None,
            self._step,
        )
        if len(change.removed):
            backend.carry_edges(flow, log.take(change.removed), store.directed, -1)
        if change.first < log.size:
            backend.carry_edges(flow, log.span(change.first), store.directed, 1)
        self._cursor = log.cursor
        return flow


class _Descent:
    """One run of rounds, from the state that a change left down to the tolerance."""

    def __init__(
        self,
        store: Store,
        flow: Flow,
        shares: Shares,
        alpha: float,
        tol: float,
        arcs: int,
        present: Array | None,
        on_round: Callable[[Round], None] | None,
    ) -> None:
        self._store, self._backend, self._flow, self._shares = store, store.backend, flow, shares
        self._tol, self._arcs, self._present, self._on_round = tol, arcs, present, on_round
        vertices = len(flow.inflow) if present is None else len(present)
        # Each teleport is rounded by under 1, as is what each weighted edge carries.
        slack = 2.0 * (vertices + (0 if flow.root_weight is None else arcs))
        self._goal = Goal(alpha, slack, tol * (1 - alpha) * (1 - 1e-12) - FLOAT_ROUNDING)
        self._frontier: Frontier | None = None
        self._wide_until = 0
        self._reported = 0
        self.tally: list[int] = []

    def run(self, memory: Memory) -> None:
        self._start(memory)
        best, best_round = np.inf, 0
        while self.tally[Slot.STATE] != CONVERGED:
            rounds = self.tally[Slot.ROUNDS]
            if self.tally[Slot.STATE] == OUT_OF_RANGE:
                self._restart(self.x(), self.tally[Slot.BASE])
            elif least_mass := self._frontier_worth_pushing():
                self._narrow_burst(least_mass)
            else:
                self._wide_burst()
            if self.bound() < best:
                best, best_round = self.bound(), rounds
            elif rounds - best_round > PATIENCE / (1 - self._goal.alpha):
                raise ToleranceError(f"tol={self._tol:g} is under this graph's floor of {best:.2g}")

    def x(self) -> Array:
        base, flow = float(self.tally[Slot.BASE]), self._flow
        if self._shares.seeded or self._present is not None:
            return (base * flow.share).astype(np.int64) + flow.inflow
        return flow.inflow + int(base)

    def bound(self) -> float:
        tally, goal = self.tally, self._goal
        unsettled = tally[Slot.UNSETTLED] + abs(tally[Slot.NET]) + goal.slack
        return (unsettled / max(1, tally[Slot.TOTAL]) + FLOAT_ROUNDING) / (1 - goal.alpha)

    def _start(self, memory: Memory) -> None:
        flow, shares, xp = self._flow, self._shares, self._backend.xp
        if not memory.base or memory.seeded != shares.seeded:
            self._wide_until = COLD_ROUNDS
            each = TARGET_TOTAL / shares.total
            self._restart((each * flow.share).astype(np.int64), (1 - self._goal.alpha) * each)
            return
        if memory.base * shares.total <= HIGHEST_TOTAL:
            flow.tally[Slot.BASE] = memory.base
            self._backend.measure(flow, self._goal)
            self._look()
            if self.tally[Slot.OUTFLOW] <= HIGHEST_TOTAL >> COARSE_BITS:
                return
        # The change multiplied the flow past what the integers hold: scale the last answer down.
        vertices = len(flow.inflow)
        teleport = (float(memory.base) * flow.share).astype(np.int64)
        guess = xp.maximum(with_room(memory.settled, vertices)[:vertices], teleport)
        self._restart(guess, memory.base)

    def _restart(self, guess: Array, base: float) -> None:
        """Scale a guess at x into range, and push all of it as one wide round."""
        backend, flow = self._backend, self._flow
        coarse = read(((guess >> COARSE_BITS) + 1).sum())[0] << COARSE_BITS
        total = read(guess.sum())[0] if coarse < 2**63 else coarse
        scale = TARGET_TOTAL / max(1, total)
        flow.sent[:] = 0
        flow.inflow[:] = (guess * scale).astype(np.int64)
        flow.tally[Slot.BASE] = 0
        backend.measure(flow, self._goal._replace(limit=-1.0))
        flow.inflow[:] = 0
        flow.tally[Slot.BASE] = max(1, int(base * scale))
        self._wide_burst()

    def _frontier_worth_pushing(self) -> int:
        """The mass at which to stop pushing the frontier, or 0 if it is not worth starting."""
        mass = self.tally[Slot.FRONTIER_MASS]
        if self.tally[Slot.ROUNDS] < self._wide_until:
            return 0
        return mass // 4 if mass >= FRONTIER_SHARE * self.tally[Slot.UNSETTLED] else 0

    def _wide_burst(self) -> None:
        incoming = self._store.incoming()
        for _ in range(WIDE_BURST):
            self._backend.wide_round(self._flow, self._goal, incoming, self._arcs)
            self._report("wide")
        self._look()

    def _narrow_burst(self, least_mass: int) -> None:
        assert self._frontier is not None
        outgoing = self._store.outgoing()
        for _ in range(NARROW_BURST):
            self._backend.narrow_round(self._flow, self._goal, self._frontier, outgoing, least_mass)
            self._report("narrow")
        self._look()
        if self.tally[Slot.STATE] != CONVERGED and not self._frontier_worth_pushing():
            self._backend.measure(self._flow, self._goal)  # a wide round needs fresh proposals

    def _look(self) -> None:
        """Select a frontier and fetch the tally: the one host wait of a burst."""
        if self._arcs > FEWEST_EDGES_TO_PUSH:
            if self._frontier is None:
                xp, count = self._backend.xp, len(self._flow.inflow)
                lists = (
                    xp.empty(count, dtype) for dtype in (np.int64, np.int32, np.int32, np.int32)
                )
                self._frontier = Frontier(*lists)
            fraction = PUSH_COST / self._arcs
            self._backend.select_frontier(self._flow, self._goal, self._frontier, fraction)
        self.tally = self._flow.tally.tolist()

    def _report(self, kind: str) -> None:
        if self._on_round is None:
            return
        self.tally = tally = self._flow.tally.tolist()
        if tally[Slot.ROUNDS] > self._reported:
            self._reported = number = tally[Slot.ROUNDS]
            x = self.x() if self._present is None else self.x()[self._present]
            scores = to_host(x) / float(tally[Slot.TOTAL])
            pushed, visited = tally[Slot.PUSHED], tally[Slot.VISITED]
            self._on_round(Round(number, kind, self.bound(), pushed, visited, scores))
