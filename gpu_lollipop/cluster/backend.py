"""A backend whose loops over edges take in every worker's, so that the algorithms need not."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cluster.peers import Peers
from gpu_lollipop.primitives.buffers import distinct, with_room
from gpu_lollipop.primitives.layout import (
    LIMBS,
    NEXT_STEP,
    NO_EXPONENT,
    OWN_RULE,
    PUSH,
    RUNNING,
    STATE,
    STOP,
    TOTAL,
    TOUCHED,
    Edges,
    Flow,
    Frontier,
    FrontierRule,
    Goal,
    Reach,
    Rows,
    WeightSums,
)
from gpu_lollipop.primitives.protocol import Backend


class SharedBackend:
    """Every other loop is the worker's own."""

    def __init__(self, own: Backend, team: Peers) -> None:
        self._own, self._team, self.xp = own, team, own.xp
        self._pushed = own.xp.zeros(0, np.int64)  # all 0 between pushes

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(self._own, name))

    def carry_edges(self, flow: Flow, edges: Edges, directed: bool, sign: int) -> None:
        if self._are_few(len(flow.inflow), edges):
            self._own.carry_edges(flow, self._everyones(edges), directed, sign)
            return
        inflow, degree = map(self.xp.zeros_like, (flow.inflow, flow.degree))
        if len(edges.alive):
            own = flow._replace(inflow=inflow, degree=degree)
            self._own.carry_edges(own, edges, directed, sign)
        self._team.add_to(flow.inflow, inflow)
        self._team.add_to(flow.degree, degree)

    def weigh_edges(
        self, sums: WeightSums, degree: Array, removed: Edges, added: Edges, directed: bool
    ) -> Array:
        if self._are_few(len(degree), removed, added):
            removed, added = map(self._everyones, (removed, added))
            return self.xp.sort(self._own.weigh_edges(sums, degree, removed, added, directed))
        sums.exponent[:], sums.top[:], sums.limbs[:] = NO_EXPONENT, 0, 0
        return self.xp.arange(len(degree), dtype=np.int32)

    def weigh_rows(self, sums: WeightSums, rows: Rows, vertices: Array) -> None:
        """Once to find the magnitudes, again to sum by the highest, and last for the roots."""
        own, team, limbs = self._own, self._team, sums.limbs[: len(sums.limbs) // LIMBS * LIMBS]
        limbs = limbs.reshape(-1, LIMBS)
        own.weigh_rows(sums, rows, vertices)
        sums.exponent[vertices] = team.combine(sums.exponent[vertices], "maximum")
        sums.top[vertices], limbs[vertices] = 0, 0
        own.weigh_rows(sums, rows, vertices)
        sums.top[vertices], limbs[vertices] = map(
            team.combine, (sums.top[vertices], limbs[vertices])
        )
        own.weigh_rows(sums, rows._replace(size=self.xp.zeros_like(rows.size)), vertices)

    def wide_rounds(
        self, flow: Flow, goal: Goal, incoming: Rows, arcs: int, residuals: Array
    ) -> None:
        for number in range(len(residuals)):
            if flow.tally[STATE].item() != RUNNING:
                return
            pulled = self.xp.zeros_like(flow.inflow)
            self._own.pull(flow._replace(inflow=pulled), incoming)
            if flow.root_weight is not None:  # where a pull gives the whole, and not the change
                flow.inflow[:] = 0
            self._team.add_to(flow.inflow, pulled)
            self._own.wide_rounds(flow, goal, None, arcs, residuals[number : number + 1])

    def narrow_steps(
        self,
        flow: Flow,
        goal: Goal,
        frontier: Frontier,
        pace: FrontierRule,
        outgoing: Rows,
        most: int,
    ) -> None:
        for _ in range(most):
            tally = flow.tally.tolist()
            if tally[STATE] != RUNNING or tally[NEXT_STEP] == STOP:
                return
            if tally[NEXT_STEP] == PUSH:
                self._push(flow, frontier, outgoing, tally[TOTAL])
            self._own.narrow_steps(flow, goal, frontier, pace, None, 1)

    def _push(self, flow: Flow, frontier: Frontier, outgoing: Rows, total: int) -> None:
        """Only the vertices that it reaches are sent."""
        self._pushed = pushed = with_room(self._pushed, len(flow.inflow))
        self._own.push(flow._replace(inflow=pushed[: len(flow.inflow)]), frontier, outgoing)
        own = frontier.touched[: flow.tally[TOUCHED].item()]
        vertices, changes = self._team.joined(own, pushed[own])
        pushed[own] = 0
        self.xp.add.at(flow.inflow, vertices, changes)
        touched = distinct(vertices)
        frontier.touched[: len(touched)] = touched
        flow.tally[TOUCHED], flow.tally[TOTAL] = len(touched), changes.sum() + total

    def cut_subtrees(self, reach: Reach, outgoing: Rows, incoming: Rows, roots: Array) -> Array:
        """Each worker follows the children that it knows of, until no other has news for it."""
        # Under a rule that it does not know, the loop spares nobody, as all workers must agree.
        reach, cut = reach._replace(rule=OWN_RULE), []
        done = self.xp.zeros(len(reach.value), bool)
        while len(roots):
            done[roots] = True
            cut.append(roots)
            reached = self._own.cut_subtrees(reach, outgoing, incoming, roots)
            roots = distinct(self._team.joined(reached[~done[reached]])[0])
        return self.xp.concatenate(cut)

    def _are_few(self, vertices: int, *changes: Edges) -> bool:
        """Whether the edges are cheaper to hand round than an array by vertex."""
        return self._team.total(sum(len(edges.alive) for edges in changes)) <= vertices // 4

    def _everyones(self, edges: Edges) -> Edges:
        if edges.weight is None:
            ends, alive = self._team.joined(edges.ends, edges.alive)
            return Edges(ends, alive, None, None)
        ends, alive, weight = self._team.joined(*edges[:3])
        return Edges(ends, alive, weight, None)
