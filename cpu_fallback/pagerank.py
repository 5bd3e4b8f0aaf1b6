"""PageRank's wide rounds, and taking in edge changes."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.flow import (
    VERTEX_WORK,
    carried,
    carries_rank,
    judge,
    outflow,
    pack_step,
    pending_at,
    per_edge,
    root_rate,
    teleport,
    unpack_step,
)
from gpu_lollipop.cpu_fallback.machine import (
    AHEAD,
    claim,
    fetch_add,
    helper,
    index,
    loop,
    prefetch,
    whole,
)
from gpu_lollipop.cpu_fallback.phases import SUMS, claim_in, finish, is_last, new_phases, wait_for
from gpu_lollipop.cpu_fallback.threads import spread
from gpu_lollipop.primitives.layout import (
    BASE,
    COARSE_BITS,
    MEASURE,
    NET,
    OUTFLOW,
    PULL,
    PUSHED,
    ROUNDS,
    ROW_ALIGN,
    RUNNING,
    STATE,
    TAKE,
    TOTAL,
    UNSETTLED,
    VISITED,
    Edges,
    Flow,
    Goal,
    Rows,
)

# Entries between a prefetch and its use, in a pool that is mostly read in order.
READ_AHEAD = 256
# Entries of the pool for each vertex, slack included, under which most rows are one group.
SHORT_ROW = 3 * ROW_ALIGN
_NO_ROWS = np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.uint32)

type State = tuple[Array, Array, Array, Array, Array]  # of a flow: all that is never None
type Walked = tuple[Array, Array, Array]  # of rows: start, size and entries


@loop
def _carry(
    job: Array,
    inflow: Array,
    degree: Array,
    sent: Array,
    ends: Array,
    alive: Array,
    weight: Array | None,
    directed: bool,
    sign: int,
) -> None:
    """In two parts that write to different arrays, so that two threads need no atomics."""
    part, stop = claim(job)
    while part < stop:
        for end in range(0, len(ends), 2 if directed else 1):
            soon = index(min(end + 4 * AHEAD, len(ends) - 1))
            if part:
                prefetch(degree, ends[soon])
                degree[index(ends[index(end)])] += sign * carries_rank(end, ends, alive, weight)
                continue
            prefetch(sent, ends[soon])
            prefetch(inflow, ends[soon ^ index(1)])
            rate = sent[index(ends[index(end)])]
            if rate and carries_rank(end, ends, alive, weight):
                amount = whole(rate) if weight is None else carried(weight[end >> 1], rate)
                inflow[index(ends[index(end ^ 1)])] += sign * amount
        part, stop = claim(job)


def carry_edges(flow: Flow, edges: Edges, directed: bool, sign: int) -> None:
    state = flow.inflow, flow.degree, flow.sent
    spread(_carry, 2, 2 * len(edges.ends), *state, *edges[:3], directed, sign, claimed=1)


@helper
def _group_sum(first: Array, entries: Array, weights: Array | None, step: Array) -> int:
    """Over four entries: the holes that pad a row add nothing."""
    total = 0
    for offset in range(ROW_ALIGN):
        at = first + index(offset)
        if weights is None:
            total += unpack_step(step[entries[at]])
        else:
            total += carried(weights[at], step[entries[at]])
    return total


@helper
def _prefetch_group(first: Array, entries: Array, step: Array) -> None:
    for offset in range(ROW_ALIGN):
        prefetch(step, entries[first + index(offset)])


@helper
def _row_sum(at: Array, end: Array, entries: Array, weights: Array | None, step: Array) -> int:
    total = 0
    while at < end:
        prefetch(entries, at + index(READ_AHEAD))
        if weights is not None:
            prefetch(weights, at + index(READ_AHEAD))
            # Four times the size of packed steps, these do not stay in cache.
            soon = min(at + index(8 * AHEAD), index(len(entries) - ROW_ALIGN))
            _prefetch_group(soon, entries, step)
        total += _group_sum(at, entries, weights, step)
        at += index(ROW_ALIGN)
    return total


@helper
def _pull(
    first: int, stop: int, inflow: Array, step: Array, rows: Walked, weights: Array | None
) -> None:
    start, size, entries = rows
    last, last_group = index(len(inflow) - 1), index(len(entries) - ROW_ALIGN)
    if weights is not None or not ROW_ALIGN <= len(entries) < SHORT_ROW * len(inflow):
        for vertex in range(index(first), index(stop)):
            prefetch(entries, start[min(vertex + index(AHEAD), last)])
            at = index(start[vertex])
            pulled = _row_sum(at, at + index(size[vertex]), entries, weights, step)
            inflow[vertex] = inflow[vertex] + pulled if weights is None else pulled
        return
    # For short rows: read ahead by row, and take the first group with no branch to mispredict.
    for vertex in range(index(first), index(stop)):
        prefetch(entries, start[min(vertex + index(2 * AHEAD), last)])
        soon = index(start[min(vertex + index(AHEAD), last)])
        _prefetch_group(min(soon, last_group), entries, step)
        at, filled = index(start[vertex]), -whole(size[vertex] > 0)
        rest = _row_sum(at + index(ROW_ALIGN), at + index(size[vertex]), entries, None, step)
        inflow[vertex] += (_group_sum(min(at, last_group), entries, None, step) & filled) + rest


@helper
def _take_steps(
    first: int,
    stop: int,
    state: State,
    share: Array | None,
    root_weight: Array | None,
    alpha: float,
    sums: Array,
) -> None:
    tally, inflow, degree, sent, step = state
    base, net, landing = np.float64(tally[BASE]), 0, 0
    for vertex in range(index(first), index(stop)):
        if root_weight is None:
            sent[vertex] += unpack_step(step[vertex + index(1)])
        else:
            sent[vertex] = step[vertex + index(1)]
        jump = teleport(vertex, base, share)
        net += whole(pending_at(vertex, jump + inflow[vertex], alpha, degree, sent, root_weight))
        landing += jump & -whole(degree[vertex] != 0)
    fetch_add(sums, SUMS, net)
    fetch_add(sums, SUMS + 1, landing)


@helper
def _rebase(tally: Array, alpha: float, sums: Array) -> None:
    base, reach = np.float64(tally[BASE]), alpha * sums[SUMS + 1]
    if reach > 0:
        tally[BASE] -= whole(min(max(base * (sums[SUMS] / reach), -base), base / 2))


@helper
def _measure(
    first: int,
    stop: int,
    state: State,
    share: Array | None,
    root_weight: Array | None,
    alpha: float,
    residual: Array,
    sums: Array,
) -> None:
    tally, inflow, degree, sent, step = state
    base = np.float64(tally[BASE])
    total = unsettled = net = carrying = 0
    for vertex in range(index(first), index(stop)):
        x = teleport(vertex, base, share) + inflow[vertex]
        pending = pending_at(vertex, x, alpha, degree, sent, root_weight)
        residual[vertex] = pending
        total += x
        unsettled += abs(whole(pending))
        net += whole(pending)
        carrying += whole(outflow(vertex, degree, sent, root_weight)) >> COARSE_BITS
        if root_weight is None:
            step[vertex + index(1)] = pack_step(per_edge(pending, degree[vertex]))
        else:
            step[vertex + index(1)] = root_rate(vertex, alpha * x, degree, root_weight)
    for place, amount in enumerate((total, unsettled, net, carrying)):
        fetch_add(sums, SUMS + place, amount)


@loop
def _wide(
    job: Array,
    phases: Array,
    stages: int,
    state: State,
    share: Array | None,
    root_weight: Array | None,
    rows: Walked,
    weights: Array | None,
    goal: tuple[float, ...],
    arcs: int,
    residuals: Array,
) -> None:
    tally, inflow, _, _, step = state
    for number in range(len(residuals)):
        if stages != MEASURE:
            if tally[STATE] != RUNNING:
                return
            phase, done = phases[2 * number], 0
            first, stop = claim_in(phase, job)
            while first < stop:
                if stages & PULL:
                    _pull(first, stop, inflow, step, rows, weights)
                if stages & TAKE:
                    _take_steps(first, stop, state, share, root_weight, goal[0], phase)
                done += stop - first
                first, stop = claim_in(phase, job)
            if stages == PULL:
                return
            if is_last(phase, job, done):
                _rebase(tally, goal[0], phase)
                tally[ROUNDS] += 1
                tally[VISITED] += arcs
                tally[PUSHED] = len(inflow)
                finish(phase)
            wait_for(phase)
        phase, done = phases[2 * number + 1], 0
        first, stop = claim_in(phase, job)
        while first < stop:
            _measure(first, stop, state, share, root_weight, goal[0], residuals[number], phase)
            done += stop - first
            first, stop = claim_in(phase, job)
        if is_last(phase, job, done):
            for place, slot in enumerate((TOTAL, UNSETTLED, NET, OUTFLOW)):
                tally[slot] = phase[SUMS + place]
            judge(tally, Goal(*goal))
            finish(phase)
        wait_for(phase)


def _run(
    stages: int, flow: Flow, goal: Goal, incoming: Rows | None, arcs: int, residuals: Array
) -> None:
    tally, share, inflow, degree, sent, root_weight, step = flow
    rows, weights, work = _NO_ROWS, root_weight, VERTEX_WORK * len(inflow)
    if incoming is not None:
        rows, weights = (incoming.start, incoming.size, incoming.entries), incoming.weights
        work += len(incoming.entries)
    state, phases = (tally, inflow, degree, sent, step), new_phases(2 * len(residuals))
    # Plain tuples, whose types Numba finds several times sooner than those of named ones.
    args = stages, state, share, root_weight, rows, weights, tuple(goal), arcs, residuals
    spread(_wide, len(inflow), work * len(residuals), phases, *args)


def measure(flow: Flow, goal: Goal, residual: Array) -> None:
    _run(MEASURE, flow, goal, None, 0, residual[None])


def pull(flow: Flow, incoming: Rows) -> None:
    _run(PULL, flow, Goal(0.0, 0.0, 0.0), incoming, 0, np.empty((1, 0), np.float32))


def wide_rounds(flow: Flow, goal: Goal, incoming: Rows | None, arcs: int, residuals: Array) -> None:
    _run((0 if incoming is None else PULL) | TAKE | MEASURE, flow, goal, incoming, arcs, residuals)
