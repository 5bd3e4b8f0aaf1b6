"""PageRank's schedule: which rounds to run, from the state that a change left down to `tol`.

Any `sent` is a valid state and the bound is measured afresh, so the schedule can only cost time,
never accuracy. It reads nothing but the tally, so it is the same on every backend.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpu_lollipop.algorithms.pagerank.bound import error_bound
from gpu_lollipop.algorithms.pagerank.extrapolation import push_weights
from gpu_lollipop.algorithms.pagerank.teleport import Shares
from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.base.errors import ToleranceError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.engine.decay import DecayedArcs
from gpu_lollipop.engine.store import Ranked
from gpu_lollipop.primitives.buffers import fetch, with_room
from gpu_lollipop.primitives.layout import (
    BASE,
    COARSE_BITS,
    CONVERGED,
    HIGHEST_TOTAL,
    HISTORY,
    NEXT_STEP,
    OUT_OF_RANGE,
    OUTFLOW,
    PEAK,
    PRODUCTS,
    PUSHED,
    ROUNDS,
    STATE,
    STOP,
    TOTAL,
    UNSETTLED,
    VISITED,
    Flow,
    Frontier,
    FrontierRule,
    Goal,
)

TARGET_TOTAL = HIGHEST_TOTAL // 2
# When whole units prove too coarse for `tol`, rank is scaled up to this to reach the floor.
FINEST_TOTAL = HIGHEST_TOTAL // 16 * 15
# Narrow steps between two looks at the tally. A small batch takes under a dozen.
NARROW_BURST = 32
# A frontier only follows its own pushes, so after this many one is selected from all vertices.
MOST_PUSHES = 12
# Pushing along an edge, a scattered write, costs about this many times as much as pulling along it,
# a cached read. So a vertex is pushed only if it has this many times the average pending per edge.
PUSH_COST = 32
# A frontier is worth pushing if it holds this share of the pending rank.
FRONTIER_SHARE = 0.25
# Up to this many edges, a whole wide round costs less than setting up a narrow one.
FEWEST_EDGES_TO_PUSH = 50_000
# After a uniform guess, or a change that unsettles this share of all rank, pending rank is
# everywhere for about this many rounds. Not pushing then also spares building the out-adjacency.
LARGE_CHANGE, COLD_ROUNDS = 0.003, 24
# Under this many edges for each vertex, pushes die out sooner than they spread, however many there
# are. A wide round then spends its time on vertices, so an edge is relatively cheaper to push.
SPARSE, SPARSE_PUSH_COST = 0.8, 4
# Extrapolation is given up after this many blends that did worse than plain rounds guarantee.
MOST_BAD_BLENDS = 3
# Rounds without a better bound that count as a stall, in units of 1 / (1 - alpha).
PATIENCE = 10
# Rank that circles in a closed group fades only by alpha a round. This many rounds are enough for
# an alpha of 0.999 at any tol, and for 0.9999 at the default.
MOST_ROUNDS = 250_000


class Round(NamedTuple):
    """The state after one round of pushes."""

    number: int
    kind: str  # "wide" or "narrow"
    error_bound: float
    frontier: int
    edges_visited: int
    scores: Array


@dataclass(slots=True)
class WarmStart:
    """All that one solve hands to the next. Everything else follows from it and the graph."""

    sent: Array
    settled: Array  # x when last converged
    base: int = 0  # 0 before the first solve
    seeded: bool = False


class Descent:
    def __init__(
        self,
        store: Ranked,
        flow: Flow,
        shares: Shares,
        goal: Goal,
        arcs: int,
        present: Array | None,
        on_round: Callable[[Round], None] | None,
    ) -> None:
        self._store, self._backend, self._flow, self._shares = store, store.backend, flow, shares
        self._goal, self._arcs, self._present, self._on_round = goal, arcs, present, on_round
        self._history = store.backend.xp.empty((HISTORY, len(flow.inflow)), np.float32)
        sparse = arcs < SPARSE * len(flow.inflow)
        self._large_change = np.inf if sparse else LARGE_CHANGE
        cost = SPARSE_PUSH_COST if sparse else PUSH_COST
        self._pace = FrontierRule(cost / max(arcs, 1), FRONTIER_SHARE, MOST_PUSHES)
        self._was_wide = False
        self._wide_rounds_left = self._bad_blends = self._reported = 0
        self.tally = [0] * len(flow.tally)

    def run(self, start: WarmStart, summed: bool = False) -> None:
        """`summed` says that the tally already has BASE, TOTAL, UNSETTLED, NET and STATE."""
        self._start(start, summed)
        best, best_round, stalled = np.inf, 0, False
        while self.tally[STATE] != CONVERGED:
            rounds = self.tally[ROUNDS]
            if rounds > MOST_ROUNDS:
                raise self._giving_up(best)
            if rounds - best_round > PATIENCE / (1 - self._goal.alpha):
                if stalled:
                    raise self._giving_up(best)
                best, best_round, stalled = np.inf, rounds, True
                self._restart(self.x(), self.tally[BASE], FINEST_TOTAL)
            elif self.tally[STATE] == OUT_OF_RANGE:
                self._restart(self.x(), self.tally[BASE])
            elif self._wide_rounds_left <= 0 and self.tally[NEXT_STEP] != STOP:
                self._narrow_burst()
            elif weights := self._blend_worth_pushing():
                self._blended_burst(weights)
            else:
                self._wide_burst()
            if self.bound() < best:
                best, best_round = self.bound(), rounds

    def x(self) -> Array:
        return self._flow.inflow + self._shares.teleport(float(self.tally[BASE]))

    def bound(self) -> float:
        return error_bound(self.tally, self._goal)

    def _giving_up(self, best: float) -> ToleranceError:
        return ToleranceError(
            f"after {self.tally[ROUNDS]:,} rounds the error may still be {best:.2g}: ask for a "
            f"{Option('tol')} above that, or an {Option('alpha')} further from 1 than "
            f"{self._goal.alpha}"
        )

    def _start(self, start: WarmStart, summed: bool) -> None:
        flow, shares, xp = self._flow, self._shares, self._backend.xp
        self._wide_rounds_left = COLD_ROUNDS
        if not start.base or start.seeded != shares.seeded:
            each = TARGET_TOTAL / shares.total
            guess = xp.zeros_like(flow.inflow) + shares.teleport(each)
            self._restart(guess, (1 - self._goal.alpha) * each)
            return
        if start.base * shares.total <= HIGHEST_TOTAL:
            if not summed:
                flow.tally[BASE] = start.base
                self._measure(self._goal)
            self._select_frontier(self._large_change)
            self._look()
            if summed and self.tally[NEXT_STEP] == STOP:
                self._measure(self._goal)  # a wide round needs proposals
            if self.tally[OUTFLOW] <= HIGHEST_TOTAL >> COARSE_BITS:
                if float(self.tally[UNSETTLED]) < self._large_change * self.tally[TOTAL]:
                    self._wide_rounds_left = 0
                    return
                if self.tally[STATE] == CONVERGED or not isinstance(self._store, DecayedArcs):
                    return
        # The change multiplied the flow, past what the integers hold or, under decay, by new edges
        # that far outweigh the old. The last answer is then the better guess.
        vertices = len(flow.inflow)
        teleport = shares.teleport(float(start.base))
        guess = xp.maximum(with_room(start.settled, vertices)[:vertices], teleport)
        self._restart(guess, start.base)

    def _restart(self, guess: Array, base: float, target: int = TARGET_TOTAL) -> None:
        """Scale a guess at x into range, and push all of it."""
        flow = self._flow
        coarse, exact = fetch(((guess >> COARSE_BITS) + 1).sum(), guess.sum())
        total = exact if coarse << COARSE_BITS < 2**63 else coarse << COARSE_BITS
        scale = target / max(1, total)
        flow.sent[:] = 0
        flow.inflow[:] = (guess * scale).astype(np.int64)
        flow.tally[BASE] = 0
        self._measure(self._goal._replace(limit=-1.0))
        flow.inflow[:] = 0
        flow.tally[BASE] = max(1, int(base * scale))
        self._wide_burst()

    def _blend_worth_pushing(self) -> list[float] | None:
        if not self._was_wide or self._bad_blends >= MOST_BAD_BLENDS:
            return None
        weights = push_weights(self.tally[PRODUCTS:])
        # A push of more than all the rank there is could overflow.
        if weights and max(map(abs, weights)) * self.tally[PEAK] < self.tally[TOTAL] / 2:
            return weights
        return None

    def _blended_burst(self, weights: list[float]) -> None:
        guaranteed = self.bound() * self._goal.alpha * self._goal.alpha
        self._backend.propose_blend(self._flow, self._history, weights)
        self._wide_burst()
        self._bad_blends += self.bound() > guaranteed

    def _wide_burst(self) -> None:
        backend, flow, incoming = self._backend, self._flow, self._store.incoming()
        flow.tally[PEAK:] = 0
        for residuals in (self._history,) if self._on_round is None else self._history[:, None]:
            backend.wide_rounds(flow, self._goal, incoming, self._arcs, residuals)
            self._report("wide")
        backend.correlate(flow, self._history)
        self._was_wide = True
        self._wide_rounds_left -= HISTORY
        if self._wide_rounds_left <= 0:
            self._select_frontier(np.inf)
        self._look()

    def _narrow_burst(self) -> None:
        outgoing = self._store.outgoing()
        state = self._flow, self._goal, self._frontier, self._pace, outgoing
        for steps in (NARROW_BURST,) if self._on_round is None else (1,) * NARROW_BURST:
            self._backend.narrow_steps(*state, steps)
            self._report("narrow")
        self._was_wide = False
        self._look()
        if self.tally[NEXT_STEP] == STOP:
            self._measure(self._goal)  # a wide round needs fresh proposals

    def _measure(self, goal: Goal) -> None:
        self._backend.measure(self._flow, goal, self._history[0])

    @cached_property
    def _frontier(self) -> Frontier:
        xp, count = self._backend.xp, len(self._flow.inflow)
        return Frontier(xp.empty(count, np.int64), *xp.empty((3, count), np.int32))

    def _select_frontier(self, most_pending: float) -> None:
        """Have the tally say whether one is worth pushing, unless that share of rank is pending."""
        if self._arcs > FEWEST_EDGES_TO_PUSH:
            flow, goal = self._flow, self._goal
            self._backend.select_frontier(flow, goal, self._frontier, self._pace, most_pending)

    def _look(self) -> None:
        """Fetch the tally: a burst's one host wait."""
        self.tally = self._flow.tally.tolist()

    def _report(self, kind: str) -> None:
        if self._on_round is None:
            return
        self.tally = tally = self._flow.tally.tolist()
        if tally[ROUNDS] > self._reported:
            self._reported = number = tally[ROUNDS]
            x = self.x() if self._present is None else self.x()[self._present]
            scores = to_host(x) / float(tally[TOTAL])
            # A round also passes over the vertices that have left, until they are reclaimed.
            pushed, visited = min(tally[PUSHED], len(x)), tally[VISITED]
            self._on_round(Round(number, kind, self.bound(), pushed, visited, scores))
