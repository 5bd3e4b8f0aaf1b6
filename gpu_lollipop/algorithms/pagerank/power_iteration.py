"""Plain float64 power iteration on SciPy: what one would run at each snapshot without us."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gpu_lollipop.algorithms.live_graph import LiveGraph
from gpu_lollipop.base.arrays import Array, keep_best, module_of, to_host
from gpu_lollipop.engine.team import ALONE, Team

# The L1 error that a from-scratch solve aims for; float64 sums over a hub round by not much less.
ORACLE_ERROR = 1e-12
# No two distributions are further apart.
LARGEST_L1_DISTANCE = 2.0


def solve(graph: LiveGraph, seeds: Mapping[Any, float] | None, alpha: float) -> Array:
    scores = jump = teleport(graph, seeds)
    if jump.any():
        matrix = transition_matrix(graph)
        for step, _ in iterate(matrix, jump, alpha, jump, ORACLE_ERROR, graph.team):
            scores = step
    return scores


def teleport(graph: LiveGraph, seeds: Mapping[Any, float] | None) -> Array:
    """The teleport distribution, in the order of the ids. All 0 if no seed is among them."""
    jump = np.ones(len(graph.ids))
    if seeds:
        ids = graph.ids.to_pylist()
        if ids and isinstance(ids[0], str):
            seeds = {str(seed): weight for seed, weight in seeds.items()}
        jump = np.array([seeds.get(vertex, 0.0) for vertex in ids])
    jump = jump / jump.max() if jump.any() else jump
    return jump / max(jump.sum(), 1)


def scaled_arcs(graph: LiveGraph) -> tuple[Array, Array, Array]:
    """The arcs, with each source's heaviest weight scaled to 1 so that no sum overflows."""
    src, dst, weight = graph.arcs() if graph.clock.half_life is None else _decayed_arcs(graph)
    xp = module_of(weight)
    heaviest = xp.zeros(len(graph.ids))
    keep_best(xp.maximum, heaviest, src, weight)
    heaviest = graph.team.combine(heaviest, "maximum")
    return src, dst, weight / xp.where(heaviest > 0, heaviest, 1.0)[src]


def _decayed_arcs(graph: LiveGraph) -> tuple[Array, Array, Array]:
    """Each weighs against its source's latest, by logarithms so that a huge weight can be old."""
    src, dst, weight = graph.arcs()
    if graph.ticks is None:
        return src, dst, weight
    xp, ticks = module_of(weight), graph._replace(weight=graph.ticks).arcs()[2]
    rows = (weight > 0).nonzero()[0]
    owner, ticks = src[rows], ticks[rows]
    latest, heaviest = xp.full(len(graph.ids), -(2**63)), xp.full(len(graph.ids), -np.inf)
    xp.maximum.at(latest, owner, ticks)
    latest = graph.team.combine(latest, "maximum")
    age = (latest[owner] - ticks).view(np.uint64) / float(graph.clock.half_life_ticks)
    logarithm, decayed = xp.log2(weight[rows]) - age, xp.zeros(len(weight))
    keep_best(xp.maximum, heaviest, owner, logarithm)
    heaviest = graph.team.combine(heaviest, "maximum")
    decayed[rows] = xp.exp2(logarithm - heaviest[owner])
    return src, dst, decayed


def transition_matrix(graph: LiveGraph) -> Any:
    """Entry (v, u) is the share of u's rank that goes to v. A sink's column is empty."""
    from scipy.sparse import csr_array

    src, dst, weight = map(to_host, scaled_arcs(graph))
    count = len(graph.ids)
    total = np.maximum(graph.team.combine(np.bincount(src, weight, count)), 1.0)
    return csr_array((weight / total[src], (dst, src)), shape=(count, count))


def iterate(
    matrix: Any, jump: Array, alpha: float, start: Array, tol: float, team: Team = ALONE
) -> Iterator[tuple[Array, float]]:
    """Each iterate and a bound on its L1 error, rounding aside, until that is within `tol`."""
    scores, bound = start, LARGEST_L1_DISTANCE
    while bound > tol:
        followed = alpha * team.combine(matrix @ scores)
        previous, scores = scores, followed + max(1 - followed.sum(), 0.0) * jump
        bound = alpha * min(bound, float(np.abs(scores - previous).sum()) / (1 - alpha))
        yield scores, bound
