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

from gpu_lollipop.algorithms.contenders import Contenders
from gpu_lollipop.algorithms.pagerank.bound import error_bound, goal_for, tolerance_floor
from gpu_lollipop.algorithms.pagerank.descent import Descent, Round, WarmStart
from gpu_lollipop.algorithms.pagerank.sums import Sums
from gpu_lollipop.algorithms.pagerank.teleport import Shares, Teleport
from gpu_lollipop.algorithms.pagerank.weights import OutWeights
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import ToleranceError
from gpu_lollipop.engine.log import Cursor
from gpu_lollipop.engine.patched import Patched
from gpu_lollipop.engine.presence import Presence
from gpu_lollipop.engine.store import Ranked, Store
from gpu_lollipop.primitives.buffers import distinct, packed, unpacked, with_room
from gpu_lollipop.primitives.layout import (
    BASE,
    CONVERGED,
    ROUNDS,
    STATE,
    TALLY_LENGTH,
    TOTAL,
    VISITED,
    Flow,
    Goal,
)

_NO_VERTICES = np.zeros(0, np.int32)


class Solution(NamedTuple):
    flow: Patched  # int64 x of each of the store's vertices
    total: int = 1
    base: int = 1
    error_bound: float = 0.0
    rounds: int = 0
    edges_visited: int = 0
    seeds_present: int = 0
    contenders: Contenders | None = None


class _Answer(NamedTuple):
    moment: tuple[object, ...]
    presence: Presence | None
    tol: float
    flow: Flow
    shares: Shares
    goal: Goal
    solution: Solution


class Solver:
    def __init__(self, store: Store, alpha: float, seeds: Mapping[Any, float] | None) -> None:
        self._store = store
        self._alpha = alpha
        self._teleport = Teleport(store, seeds)
        self._cursor: Cursor | None = None
        self._last: _Answer | None = None
        self._contenders = Contenders()
        self.warm_start = WarmStart(*(store.backend.xp.zeros(0, np.int64) for _ in range(2)))

    @property
    def warm_start(self) -> WarmStart:
        self._start.settled = self._settled.whole()
        return self._start

    @warm_start.setter
    def warm_start(self, start: WarmStart) -> None:
        self._last, self._start, self._settled = None, start, Patched(start.settled)

    def solve(
        self, presence: Presence | None, tol: float, on_round: Callable[[Round], None] | None
    ) -> Solution:
        store, held = self._store, self._store.ids.count
        if not (vertices := held if presence is None else presence.count):
            return self._zeros()
        arcs = store.live * (1 if store.directed else 2)
        self._check_floor(tol, vertices, arcs)
        last, moment = self._last, (store.log.cursor.epoch, store.extent, held)
        if last and last.moment == moment and last.tol <= tol and last.presence is presence:
            return last.solution._replace(rounds=0, edges_visited=0)
        self._last = None
        flips = None if last is None else _flips(last.presence, presence)
        sums = self._sums_before(last, flips) if store.short_cuts else None
        if (
            shares := self._teleport.shares(presence, flips is not None and not len(flips))
        ) is None:
            return self._zeros()
        ranked = store.ranked()
        flow = self._catch_up(ranked, shares)
        goal = goal_for(self._alpha, tol, vertices, 0 if flow.root_weight is None else arcs)
        summed = sums is not None and sums.complete(flow, shares, goal)
        if sums and summed and flow.tally[STATE] == CONVERGED:
            self._settled, tally = self._settled.patched(sums.patches, held), flow.tally.tolist()
        else:
            present = presence.vertices if presence and on_round else None
            descent = Descent(ranked, flow, shares, goal, arcs, present, on_round)
            tally = self._descend(descent, shares, summed)
        figures = tally[TOTAL], tally[BASE], error_bound(tally, goal), tally[ROUNDS], tally[VISITED]
        contenders = self._contenders if store.short_cuts else None
        solution = Solution(self._settled, *figures, shares.seeds, contenders)
        self._last = _Answer(moment, presence, tol, flow, shares, goal, solution)
        return solution

    def _zeros(self) -> Solution:
        return Solution(Patched(self._store.backend.xp.zeros(0, np.int64), self._store.ids.count))

    def _check_floor(self, tol: float, vertices: int, arcs: int) -> None:
        if tol < (floor := tolerance_floor(vertices, arcs, self._alpha)):
            # Rounded up, so that asking for what the message says succeeds.
            shown = Context(2, ROUND_CEILING).create_decimal(floor)
            raise ToleranceError(f"tol={tol:g} is under this graph's floor of {float(shown):g}")

    def _sums_before(self, last: _Answer | None, flips: Array | None) -> Sums | None:
        """If the change since the last answer touches few vertices."""
        if last is None or flips is None:
            return None
        store, known = self._store, len(last.flow.inflow)
        log = store.ranked().log
        change = log.since(self._cursor)
        if change.restart or not store.few(change.size(log) + len(flips) + store.ids.count - known):
            return None
        removed = unpacked(packed(log.columns.ends)[change.died])
        new = np.arange(known, store.ids.count, dtype=np.int32)
        touched = distinct(np.concatenate([removed, log.span(change.first).ends, flips, new]))
        return Sums(last.flow, last.shares, last.goal, touched)

    def _descend(self, descent: Descent, shares: Shares, summed: bool) -> list[int]:
        # Pushes happen in place: if they are cut short, `inflow` must be summed again.
        start, cursor, self._cursor = self.warm_start, self._cursor, None
        descent.run(start, summed)
        start.settled, start.base, start.seeded = descent.x(), descent.tally[BASE], shares.seeded
        self._settled, self._contenders = Patched(start.settled), Contenders()
        self._cursor = cursor
        return descent.tally

    def _catch_up(self, store: Ranked, shares: Shares) -> Flow:
        """Bring `inflow` and `degree` up to date. Summing them afresh gives the same bits."""
        start, vertices, team = self._start, self._store.ids.count, self._store.team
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
        if team.total(len(removed.alive)):
            backend.carry_edges(flow, removed, store.directed, -1)
        if weighted:
            flow = flow._replace(root_weight=self._out_weights.update(removed, added, flow.degree))
        if team.total(len(added.alive)):
            backend.carry_edges(flow, added, store.directed, 1)
        self._cursor = log.cursor
        return flow


def _flips(before: Presence | None, after: Presence | None) -> Array | None:
    """The vertices that came or went, if that is known."""
    if before is None or after is None:
        return _NO_VERTICES
    flips = after.here.since(before.here)
    return None if flips is None else flips.vertices
