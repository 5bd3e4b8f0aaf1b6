"""PageRank by pushing integer flow, with a guaranteed bound on the L1 error.

Solves x = base*share + alpha * P^T x with sinks leaking; x / sum(x) is then PageRank with sinks
following the teleport. An edge change only moves `inflow`, and what it unsettles is pushed: from
a frontier while that is cheap (Andersen, Chung and Lang, 2006), else from every vertex at once.
Integer sums do not depend on order, so every backend and thread count gives the same bits.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from decimal import ROUND_CEILING, Context
from typing import Any, NamedTuple

import numpy as np

from gpu_lollipop.algorithms.pagerank.bound import goal_for, tolerance_floor
from gpu_lollipop.algorithms.pagerank.descent import Descent, Round, WarmStart
from gpu_lollipop.algorithms.pagerank.teleport import Shares, Teleport
from gpu_lollipop.algorithms.pagerank.weights import OutWeights
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import ToleranceError
from gpu_lollipop.engine.log import Cursor
from gpu_lollipop.engine.store import Ranked, Store
from gpu_lollipop.primitives.buffers import with_room
from gpu_lollipop.primitives.layout import BASE, ROUNDS, TALLY_LENGTH, TOTAL, VISITED, Flow


class Solution(NamedTuple):
    flow: Array  # int64 x of each present vertex
    total: int
    base: int
    error_bound: float
    rounds: int
    edges_visited: int
    seeds_present: int


class _Answer(NamedTuple):
    moment: tuple[Cursor, int]  # of the log, and the number of vertices held
    present: Array | None
    tol: float
    solution: Solution


class Solver:
    def __init__(self, store: Store, alpha: float, seeds: Mapping[Any, float] | None) -> None:
        self._store = store
        self._alpha = alpha
        self._teleport = Teleport(store, seeds)
        self._cursor: Cursor | None = None
        self._last: _Answer | None = None
        self.warm_start = WarmStart(*(store.backend.xp.zeros(0, np.int64) for _ in range(2)))

    def solve(
        self, present: Array | None, tol: float, on_round: Callable[[Round], None] | None
    ) -> Solution:
        store, start = self._store, self.warm_start
        vertices = store.ids.count if present is None else len(present)
        if not vertices:
            return Solution(start.settled[:0], 1, 1, 0.0, 0, 0, 0)
        arcs = store.log.live * (1 if store.directed else 2)
        if tol < (floor := tolerance_floor(vertices, arcs, self._alpha)):
            # Rounded up, so that asking for what the message says succeeds.
            shown = Context(2, ROUND_CEILING).create_decimal(floor)
            raise ToleranceError(f"tol={tol:g} is under this graph's floor of {float(shown):g}")
        last, moment = self._last, (store.log.cursor, store.ids.count)
        if last and last.moment == moment and last.tol <= tol and last.present is present:
            return last.solution._replace(rounds=0, edges_visited=0)
        self._last = None
        if (shares := self._teleport.shares(present)) is None:
            return Solution(store.backend.xp.zeros(vertices, np.int64), 1, 1, 0.0, 0, 0, 0)
        ranked = store.ranked()
        flow = self._catch_up(ranked, shares)
        # Pushes happen in place: if they are cut short, `inflow` must be summed again.
        cursor, self._cursor = self._cursor, None
        goal = goal_for(self._alpha, tol, vertices, 0 if flow.root_weight is None else arcs)
        descent = Descent(ranked, flow, shares, goal, arcs, present, on_round)
        descent.run(start)
        tally = descent.tally
        start.settled, start.base, start.seeded = descent.x(), tally[BASE], shares.seeded
        self._cursor = cursor
        solution = Solution(
            start.settled if present is None else start.settled[present],
            tally[TOTAL],
            start.base,
            descent.bound(),
            tally[ROUNDS],
            tally[VISITED],
            shares.seeds,
        )
        self._last = _Answer(moment, present, tol, solution)
        return solution

    def _catch_up(self, store: Ranked, shares: Shares) -> Flow:
        """Bring `inflow` and `degree` up to date. Summing them afresh gives the same bits."""
        start, vertices = self.warm_start, self._store.ids.count
        backend, xp, log = store.backend, store.backend.xp, store.log
        change, self._cursor = log.since(self._cursor), None
        weighted = log.columns.weight is not None
        if weighted and start.sent.dtype != np.float64:
            start.sent = xp.sqrt(start.sent.astype(np.float64))
        if change.restart:
            start.sent = start.sent.copy()  # away from any thread that an interrupt left running
            self._inflow, self._degree = xp.zeros(0, np.int64), xp.zeros(0, np.int32)
            self._step = xp.zeros(0, np.float64 if weighted else np.int16)
            self._out_weights = OutWeights(store)
        start.sent = with_room(start.sent, vertices)
        self._inflow = with_room(self._inflow, vertices)
        self._degree = with_room(self._degree, vertices)
        self._step = with_room(self._step, vertices + 1)
        flow = Flow(
            xp.zeros(TALLY_LENGTH, np.int64),
            shares.share,
            self._inflow[:vertices],
            self._degree[:vertices],
            start.sent[:vertices],
            None,
            self._step,
        )
        added = log.span(change.first)
        removed = log.removed(change) if len(change.died) else log.span(0, 0)
        if len(removed.alive):
            backend.carry_edges(flow, removed, store.directed, -1)
        if weighted:
            flow = flow._replace(root_weight=self._out_weights.update(removed, added, flow.degree))
        if len(added.alive):
            backend.carry_edges(flow, added, store.directed, 1)
        self._cursor = log.cursor
        return flow
