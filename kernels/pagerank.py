"""Launchers for pagerank.cu and weights.cu."""

from typing import Any

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.kernels import launch as cuda
from gpu_lollipop.kernels.header import ADD, BLOCK, CORRELATED_TILE, RAISE, ROOT, SUBTRACT
from gpu_lollipop.kernels.workspace import Workspace
from gpu_lollipop.primitives.layout import (
    MEASURE,
    PULL,
    TAKE,
    Edges,
    Flow,
    Frontier,
    FrontierRule,
    Goal,
    Rows,
    WeightSums,
)

_NO_GOAL = Goal(0.0, 0.0, 0.0)


class PageRankKernels(Workspace):
    def carry_edges(self, flow: Flow, edges: Edges, directed: bool, sign: int) -> None:
        count = len(edges.alive)
        args = flow.inflow, flow.degree, _bits(flow), *edges[:3], count, directed, sign
        cuda.launch("pagerank", "carry_edges", count if directed else 2 * count, *args)

    def weigh_edges(
        self, sums: WeightSums, degree: Array, removed: Edges, added: Edges, directed: bool
    ) -> Array:
        ways = 1 if directed else 2
        touched = min(ways * (len(removed.alive) + len(added.alive)), len(degree))
        stale, found = self.scratch("stale", touched, np.int32), self.xp.zeros(1, np.int64)
        passes = (removed, SUBTRACT), (added, RAISE), (added, ADD), (removed, ROOT), (added, ROOT)
        for edges, step in passes:
            args = *sums, degree, *edges[:3], len(edges.alive), directed, step, stale, found
            cuda.launch("weights", "weigh_edges", ways * len(edges.alive), *args)
        return stale[: found.tolist()[0]]

    def weigh_rows(self, sums: WeightSums, rows: Rows, vertices: Array) -> None:
        args = *sums, vertices, len(vertices), rows.start, rows.size, rows.weights
        for step in (RAISE, ADD):
            self.walk("weights", "weigh_rows", len(vertices), rows, *args, step)
        cuda.launch("weights", "weigh_rows", len(vertices), *args, ROOT, None, None, False)

    def measure(self, flow: Flow, goal: Goal, residual: Array) -> None:
        self._run("wide_rounds", flow, goal, None, _steps(flow), residual, 1, 0, MEASURE)

    def pull(self, flow: Flow, incoming: Rows) -> None:
        self._run("wide_rounds", flow, _NO_GOAL, incoming, _steps(flow), None, 1, 0, PULL)

    def wide_rounds(
        self, flow: Flow, goal: Goal, incoming: Rows | None, arcs: int, residuals: Array
    ) -> None:
        stages = (0 if incoming is None else PULL) | TAKE | MEASURE
        args = _steps(flow), residuals, len(residuals), arcs, stages
        self._run("wide_rounds", flow, goal, incoming, *args)

    def correlate(self, flow: Flow, history: Array) -> None:
        vertices = len(flow.inflow)
        threads = BLOCK * -(-vertices // CORRELATED_TILE)
        cuda.launch("pagerank", "correlate", threads, flow.tally, flow.degree, history, vertices)

    def propose_blend(self, flow: Flow, history: Array, weights: list[float]) -> None:
        vertices = len(flow.inflow)
        args = flow.degree, _bits(flow), flow.root_weight, _steps(flow), history, vertices
        cuda.launch("pagerank", "propose_blend", vertices, *args, *weights)

    def select_frontier(
        self, flow: Flow, goal: Goal, frontier: Frontier, pace: FrontierRule, most_pending: float
    ) -> None:
        args = *frontier, None, *pace, 1, float(most_pending), True
        self._run("narrow_steps", flow, goal, None, *args)

    def push(self, flow: Flow, frontier: Frontier, outgoing: Rows) -> None:
        args = *frontier, self.scratch("before", len(flow.inflow), np.int64), 0.0, 0.0, 0
        self._run("narrow_steps", flow, _NO_GOAL, outgoing, *args, 1, 0.0, False)

    def narrow_steps(
        self,
        flow: Flow,
        goal: Goal,
        frontier: Frontier,
        pace: FrontierRule,
        outgoing: Rows | None,
        most: int,
    ) -> None:
        args = *frontier, self.scratch("before", len(flow.inflow), np.int64), *pace
        self._run("narrow_steps", flow, goal, outgoing, *args, most, 0.0, True)

    def _run(self, kernel: str, flow: Flow, goal: Goal, rows: Rows | None, *args: Any) -> None:
        vertices, walked = len(flow.inflow), (None,) * 5
        if rows is not None:
            walked = rows.start, rows.size, rows.entries, rows.weights, self.hub_queue(rows)
        state = *flow[:4], _bits(flow), flow.root_weight, *goal, vertices
        cuda.launch("pagerank", kernel, vertices, *state, *walked, self.work, *args)


def _bits(flow: Flow) -> Array:
    return flow.sent if flow.sent.dtype == np.int64 else flow.sent.view(np.int64)


def _steps(flow: Flow) -> Array:
    return flow.step.view(np.uint8)
