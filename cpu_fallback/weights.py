"""Each vertex's total out-weight. kernels/weights.cu does the same steps."""

import math

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.flow import carries_rank
from gpu_lollipop.cpu_fallback.machine import AHEAD, exponent, helper, index, loop, prefetch, whole
from gpu_lollipop.primitives.layout import (
    LIMB_BITS,
    LIMBS,
    NO_EXPONENT,
    OUTGROWN,
    USUAL_EXPONENT,
    Edges,
    Rows,
    WeightSums,
)

_LIMB = 2.0**LIMB_BITS
# 2**n at [_MOST_HALVED + n]. Half of any exponent is in range, and a lookup is faster than ldexp.
_MOST_HALVED = -NO_EXPONENT // 2
_POWERS = np.ldexp(1.0, np.arange(-_MOST_HALVED, _MOST_HALVED + 1))


@helper
def _magnitude(weight: float) -> Array:
    # A subnormal's bits do not show its exponent until it is scaled up.
    power = (exponent(weight) if weight >= 1 else exponent(weight * _LIMB**2) - 2 * LIMB_BITS) + 1
    return ((power - USUAL_EXPONENT + LIMB_BITS - 1) & -LIMB_BITS) + USUAL_EXPONENT


@helper
def _clear(sums: WeightSums, vertex: Array) -> None:
    sums.exponent[vertex], sums.top[vertex] = NO_EXPONENT, 0
    for limb in range(LIMBS):
        sums.limbs[index(LIMBS * whole(vertex) + limb)] = 0


@helper
def _add(sums: WeightSums, vertex: Array, weight: float, sign: int) -> None:
    half = _POWERS[index(_MOST_HALVED + (LIMB_BITS - sums.exponent[vertex]) // 2)]
    rest = weight * half * half
    for limb in range(LIMBS):
        digit = whole(rest)
        sums.limbs[index(LIMBS * whole(vertex) + limb)] += sign * digit
        rest = (rest - digit) * _LIMB
    sums.top[vertex] += sign * (_magnitude(weight) == sums.exponent[vertex])


@helper
def _take_root(sums: WeightSums, vertex: Array) -> None:
    total = 0.0
    for limb in range(LIMBS - 1, -1, -1):
        total = (total + sums.limbs[index(LIMBS * whole(vertex) + limb)]) / _LIMB
    sums.root[vertex] = math.sqrt(total) * _POWERS[index(_MOST_HALVED + sums.exponent[vertex] // 2)]


@helper
def _later(edges: Edges, end: int) -> Array:
    return edges.ends[index(min(end + 2 * AHEAD, len(edges.ends) - 1))]


@helper
def _owner(sums: WeightSums, edges: Edges, end: int) -> Array:
    """The vertex at this end, with the sums of a later one on their way from memory."""
    soon = _later(edges, end)
    prefetch(sums.exponent, soon)
    prefetch(sums.top, soon)
    prefetch(sums.limbs, LIMBS * soon)
    return index(edges.ends[index(end)])


@loop
def _weigh_edges(
    sums: WeightSums, degree: Array, removed: Edges, added: Edges, stride: int, stale: Array
) -> int:
    weight: Array = removed.weight
    for end in range(0, len(removed.ends), stride):
        if carries_rank(end, removed.ends, removed.alive, weight):
            vertex = _owner(sums, removed, end)
            if degree[vertex]:
                _add(sums, vertex, weight[index(end >> 1)], -1)
            else:
                _clear(sums, vertex)
    weight = added.weight
    for end in range(0, len(added.ends), stride):
        if carries_rank(end, added.ends, added.alive, weight):
            vertex, own = _owner(sums, added, end), _magnitude(weight[index(end >> 1)])
            if own > sums.exponent[vertex]:
                sums.exponent[vertex] = own
                sums.top[vertex] = OUTGROWN if degree[vertex] else 0
    for end in range(0, len(added.ends), stride):
        if carries_rank(end, added.ends, added.alive, weight):
            _add(sums, _owner(sums, added, end), weight[index(end >> 1)], 1)
    count = 0
    for edges in (removed, added):
        for end in range(0, len(edges.ends), stride):
            vertex = _owner(sums, edges, end)
            prefetch(sums.root, _later(edges, end))  # only here: it slows the other passes
            if sums.top[vertex] > 0 or not degree[vertex]:
                _take_root(sums, vertex)
            elif sums.exponent[vertex] != NO_EXPONENT:
                _clear(sums, vertex)
                stale[count] = vertex
                count += 1
    return count


def weigh_edges(
    sums: WeightSums, degree: Array, removed: Edges, added: Edges, directed: bool
) -> Array:
    stale = np.empty(min(len(removed.ends) + len(added.ends), len(degree)), np.int32)
    removed, added = removed._replace(time=None), added._replace(time=None)
    return stale[: _weigh_edges(sums, degree, removed, added, 2 if directed else 1, stale)]


@loop
def _weigh_rows(
    sums: WeightSums, start: Array, size: Array, weights: Array, vertices: Array
) -> None:
    for vertex in vertices:
        places = range(start[vertex], start[vertex] + size[vertex])
        for at in places:
            if weights[at] > 0:
                sums.exponent[vertex] = max(sums.exponent[vertex], _magnitude(weights[at]))
        for at in places:
            if weights[at] > 0:
                _add(sums, index(vertex), weights[at], 1)
        _take_root(sums, index(vertex))


def weigh_rows(sums: WeightSums, rows: Rows, vertices: Array) -> None:
    _weigh_rows(sums, rows.start, rows.size, rows.weights, vertices)
