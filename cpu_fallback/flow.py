"""The arithmetic of integer flow. kernels/pagerank.cu does the same steps in the same order.

`root_weight` and `weights` are None on an unweighted graph, and Numba then compiles only that side.
"""

import math

import numpy as np

from gpu_lollipop.arrays import Array
from gpu_lollipop.cpu_fallback.machine import helper, index, leading_zeros
from gpu_lollipop.engine.layout import (
    CONVERGED,
    HIGHEST_TOTAL,
    LOWEST_TOTAL,
    OUT_OF_RANGE,
    RUNNING,
    Goal,
    Slot,
)

# Floats are capped before they become integers. A capped amount is out of range, so it is never
# part of an answer.
_CAP = 2.0**62


@helper
def teleport(base: float, share: float) -> Array:
    return np.int64(base * share)


@helper
def carried(weight: float, sent: float) -> Array:
    return np.int64(np.rint(min(weight * sent * sent, _CAP)))


@helper
def outflow(vertex: Array, degree: Array, sent: Array, root_weight: Array | None) -> Array:
    if root_weight is None:
        fits = np.float64(sent[vertex]) * degree[vertex] < _CAP
        return np.int64(sent[vertex]) * degree[vertex] if fits else np.int64(_CAP)
    root = sent[vertex] * root_weight[vertex]
    return np.int64(min(root * root, _CAP))


@helper
def pending_at(
    vertex: Array, x: int, alpha: float, degree: Array, sent: Array, root_weight: Array | None
) -> Array:
    owed = np.int64(alpha * x) - outflow(vertex, degree, sent, root_weight)
    return owed if degree[vertex] else np.int64(0)


@helper
def per_edge(pending: int, degree: int) -> Array:
    """abs(pending) // degree."""
    return np.int64(index(abs(pending)) // index(max(degree, 1)))


@helper
def pack_step(pending: int, degree: int) -> Array:
    """pending / degree to its nine leading bits, toward zero."""
    amount = per_edge(pending, degree)
    shift = max(0, 55 - leading_zeros(amount))
    leading = amount >> shift
    return ((-leading if pending < 0 else leading) << 6) | shift


@helper
def unpack_step(step: int) -> Array:
    return (np.int64(step) >> 6) << (np.int64(step) & 63)


@helper
def root_rate(vertex: Array, due: int, degree: Array, root_weight: Array) -> float:
    """The weighted `sent` at which the vertex's edges carry `due` in all."""
    return float(math.sqrt(max(due, 0)) / root_weight[vertex]) if degree[vertex] else 0.0


@helper
def judge(tally: Array, goal: Goal) -> None:
    total = tally[Slot.TOTAL.value]
    unsettled = np.float64(tally[Slot.UNSETTLED.value]) + abs(np.float64(tally[Slot.NET.value]))
    if not LOWEST_TOTAL <= total <= HIGHEST_TOTAL:
        tally[Slot.STATE.value] = OUT_OF_RANGE
    else:
        converged = unsettled + goal.slack <= goal.limit * total
        tally[Slot.STATE.value] = CONVERGED if converged else RUNNING
