"""PageRank's sums over a few vertices."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.flow import judge, pending_at, teleport
from gpu_lollipop.cpu_fallback.machine import index, loop, whole
from gpu_lollipop.primitives.layout import BASE, NET, TOTAL, UNSETTLED, Goal


@loop
def add_terms(
    tally: Array,
    share: Array | None,
    inflow: Array,
    degree: Array,
    sent: Array,
    root_weight: Array | None,
    alpha: float,
    slack: float,
    limit: float,
    vertices: Array,
    sign: int,
    xs: Array,
) -> float:
    """Add or subtract what `measure` counts for those of these vertices that the flow has.

    It writes their x and sets STATE. It returns the terms' size as a double, which cannot overflow.
    """
    base, size = np.float64(tally[BASE]), 0.0
    for position in range(len(vertices)):
        vertex = index(vertices[position])
        if vertex < index(len(inflow)):
            x = xs[position] = teleport(vertex, base, share) + inflow[vertex]
            pending = pending_at(vertex, x, alpha, degree, sent, root_weight)
            tally[TOTAL] += sign * x
            tally[UNSETTLED] += sign * abs(whole(pending))
            tally[NET] += sign * whole(pending)
            size += abs(np.float64(x)) + abs(pending)
    judge(tally, Goal(alpha, slack, limit))
    return size
