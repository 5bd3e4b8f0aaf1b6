"""PageRank's rounds."""

import numpy as np

from gpu_lollipop.arrays import Array
from gpu_lollipop.cpu_fallback.flow import (
    carried,
    judge,
    outflow,
    pack_step,
    pending_at,
    per_edge,
    root_rate,
    teleport,
    unpack_step,
)
from gpu_lollipop.cpu_fallback.machine import AHEAD, claim, fetch_add, helper, index, loop, prefetch
from gpu_lollipop.cpu_fallback.threads import spread
from gpu_lollipop.engine.layout import (
    COARSE_BITS,
    ROW_ALIGN,
    RUNNING,
    Edges,
    Flow,
    Frontier,
    Goal,
    Rows,
    Slot,
)

(
    STATE, BASE, TOTAL, UNSETTLED, NET, OUTFLOW, ROUNDS, VISITED, THRESHOLD, FRONTIER,
    FRONTIER_MASS, PUSHED, _, PULLED_NET, PULLED_TELEPORT, _,
) = map(int, Slot)  # fmt: skip
# A vertex's turn in a round takes about as long as this many edges.
VERTEX_WORK = 4


@loop
def _carry(
    inflow: Array,
    degree: Array,
    sent: Array,
    ends: Array,
    alive: Array,
    weight: Array | None,
    directed: bool,
    sign: int,
) -> None:
    for end in range(0, len(ends), 2 if directed else 1):
        if end + 2 * AHEAD < len(ends):
            prefetch(sent, ends[end + 2 * AHEAD])
            prefetch(degree, ends[end + 2 * AHEAD])
            prefetch(inflow, ends[(end + 2 * AHEAD) ^ 1])
        u, v = index(ends[index(end)]), index(ends[index(end ^ 1)])
        if not alive[index(end >> 1)] or (end & 1 and u == v):
            continue
        if weight is None:
            degree[u] += sign
            inflow[v] += sign * np.int64(sent[u])
        elif weight[end >> 1] > 0:
            degree[u] += sign
            inflow[v] += sign * carried(weight[end >> 1], sent[u])


def carry_edges(flow: Flow, edges: Edges, directed: bool, sign: int) -> None:
    _carry(flow.inflow, flow.degree, flow.sent, *edges[:3], directed, sign)


@loop
def _measure(
    job: Array,
    tally: Array,
    share: Array,
    inflow: Array,
    degree: Array,
    sent: Array,
    root_weight: Array | None,
    step: Array,
    alpha: float,
) -> None:
    base = np.float64(tally[BASE])
    total = unsettled = net = carrying = 0
    first, stop = claim(job)
    while first < stop:
        for vertex in range(index(first), index(stop)):
            x = teleport(base, share[vertex]) + inflow[vertex]
            pending = pending_at(vertex, x, alpha, degree, sent, root_weight)
            total += x
            unsettled += abs(pending)
            net += pending
            carrying += outflow(vertex, degree, sent, root_weight) >> COARSE_BITS
            if root_weight is None:
                step[vertex + index(1)] = pack_step(pending, degree[vertex])
            else:
                step[vertex + index(1)] = root_rate(
                    vertex, np.int64(alpha * x), degree, root_weight
                )
        first, stop = claim(job)
    fetch_add(tally, TOTAL, total)
    fetch_add(tally, UNSETTLED, unsettled)
    fetch_add(tally, NET, net)
    fetch_add(tally, OUTFLOW, carrying)


@loop
def _judge(tally: Array, alpha: float, slack: float, limit: float) -> None:
    judge(tally, Goal(alpha, slack, limit))


def measure(flow: Flow, goal: Goal) -> None:
    flow.tally[TOTAL : OUTFLOW + 1] = 0
    vertices = len(flow.inflow)
    spread(_measure, vertices, VERTEX_WORK * vertices, *flow, goal.alpha)
    _judge(flow.tally, *goal)


@helper
def _row_sum(begin: Array, end: Array, entries: Array, weights: Array | None, step: Array) -> int:
    """Reads whole groups of four: the holes that pad a row add nothing."""
    total = 0
    while begin < end:
        for offset in range(ROW_ALIGN):
            at = begin + index(offset)
            if weights is None:
                total += unpack_step(step[entries[at]])
            else:
                total += carried(weights[at], step[entries[at]])
        begin += index(ROW_ALIGN)
    return total


@loop
def _pull(
    job: Array,
    tally: Array,
    share: Array,
    inflow: Array,
    degree: Array,
    sent: Array,
    root_weight: Array | None,
    step: Array,
    alpha: float,
    start: Array,
    size: Array,
    entries: Array,
    weights: Array | None,
) -> None:
    base = np.float64(tally[BASE])
    net = landing = 0
    first, stop = claim(job)
    while first < stop:
        for vertex in range(index(first), index(stop)):
            prefetch(entries, start[min(vertex + index(AHEAD), index(stop - 1))])
            begin = index(start[vertex])
            pulled = _row_sum(begin, begin + index(size[vertex]), entries, weights, step)
            if root_weight is None:
                inflow[vertex] += pulled
            else:
                inflow[vertex] = pulled
        for vertex in range(index(first), index(stop)):
            if root_weight is None:
                sent[vertex] += unpack_step(step[vertex + index(1)])
            else:
                sent[vertex] = step[vertex + index(1)]
            jump = teleport(base, share[vertex])
            net += pending_at(vertex, jump + inflow[vertex], alpha, degree, sent, root_weight)
            landing += jump if degree[vertex] else 0
        first, stop = claim(job)
    fetch_add(tally, PULLED_NET, net)
    fetch_add(tally, PULLED_TELEPORT, landing)


@loop
def _rebase(tally: Array, alpha: float, vertices: int, arcs: int) -> None:
    base, reach = np.float64(tally[BASE]), alpha * tally[PULLED_TELEPORT]
    if reach > 0:
        shift = base * (tally[PULLED_NET] / reach)
        tally[BASE] -= np.int64(min(max(shift, -base), base / 2))
    tally[PULLED_NET] = tally[PULLED_TELEPORT] = 0
    tally[ROUNDS] += 1
    tally[VISITED] += arcs
    tally[PUSHED] = vertices


def wide_round(flow: Flow, goal: Goal, incoming: Rows, arcs: int) -> None:
    if flow.tally[STATE] != RUNNING:
        return
    vertices = len(flow.inflow)
    rows = incoming.start, incoming.size, incoming.entries, incoming.weights
    spread(_pull, vertices, arcs + VERTEX_WORK * vertices, *flow, goal.alpha, *rows)
    _rebase(flow.tally, goal.alpha, vertices, arcs)
    measure(flow, goal)


@helper
def _stands_out(pending: int, degree: int, threshold: int) -> bool:
    return bool(pending != 0 and abs(np.float64(pending)) >= np.float64(threshold) * degree)


@loop
def _select(
    job: Array,
    tally: Array,
    share: Array,
    inflow: Array,
    degree: Array,
    sent: Array,
    root_weight: Array | None,
    alpha: float,
    pending: Array,
    members: Array,
    scratch: Array,
    marked: Array,
) -> None:
    base, threshold, mass = np.float64(tally[BASE]), tally[THRESHOLD], 0
    first, stop = claim(job)
    while first < stop:
        found = first
        for vertex in range(index(first), index(stop)):
            x = teleport(base, share[vertex]) + inflow[vertex]
            owed = pending[vertex] = pending_at(vertex, x, alpha, degree, sent, root_weight)
            marked[vertex] = 0
            chosen = _stands_out(owed, degree[vertex], threshold)
            scratch[index(found)] = vertex
            found += chosen
            mass += abs(owed) * chosen
        at = fetch_add(tally, FRONTIER, found - first)
        for offset in range(found - first):
            members[at + offset] = scratch[first + offset]
        first, stop = claim(job)
    fetch_add(tally, FRONTIER_MASS, mass)


def select_frontier(flow: Flow, goal: Goal, frontier: Frontier, fraction: float) -> None:
    tally, vertices = flow.tally, len(flow.inflow)
    if tally[STATE] != RUNNING:
        return
    tally[THRESHOLD] = int(min(float(tally[UNSETTLED]) * fraction, 2.0**62)) + 1
    tally[FRONTIER] = tally[FRONTIER_MASS] = 0
    spread(_select, vertices, VERTEX_WORK * vertices, *flow[:6], goal.alpha, *frontier)


@loop
def _push(
    tally: Array,
    share: Array,
    inflow: Array,
    degree: Array,
    sent: Array,
    root_weight: Array | None,
    goal: Goal,
    frontier: Frontier,
    start: Array,
    size: Array,
    entries: Array,
    weights: Array | None,
) -> None:
    pending, members, touched, marked = frontier
    reached = 0
    for position in range(tally[FRONTIER]):
        marked[members[position]] = 1
        touched[reached] = members[position]
        reached += 1
    moved = visited = 0
    for position in range(tally[FRONTIER]):
        u = index(members[position])
        before, owed = sent[u], pending[u]
        if root_weight is None:
            sent[u] += per_edge(owed, degree[u]) * (-1 if owed < 0 else 1)
        else:
            due = owed + outflow(u, degree, sent, root_weight)
            sent[u] = root_rate(u, due, degree, root_weight)
        after = sent[u]
        visited += degree[u]
        for at in range(index(start[u]), index(start[u] + size[u])):
            if entries[at]:
                v = index(entries[at] - 1)
                if weights is None:
                    change = np.int64(after - before)
                else:
                    change = carried(weights[at], after) - carried(weights[at], before)
                inflow[v] += change
                moved += change
                if not marked[v]:
                    marked[v] = 1
                    touched[reached] = v
                    reached += 1

    base, count, mass = np.float64(tally[BASE]), 0, 0
    for position in range(reached):
        v = index(touched[position])
        x = teleport(base, share[v]) + inflow[v]
        owed = pending_at(v, x, goal.alpha, degree, sent, root_weight)
        tally[UNSETTLED] += abs(owed) - abs(pending[v])
        tally[NET] += owed - pending[v]
        pending[v], marked[v] = owed, 0
        chosen = _stands_out(owed, degree[v], tally[THRESHOLD])
        members[count] = v
        count += chosen
        mass += abs(owed) * chosen
    tally[TOTAL] += moved
    tally[VISITED] += visited
    tally[ROUNDS] += 1
    tally[PUSHED], tally[FRONTIER], tally[FRONTIER_MASS] = tally[FRONTIER], count, mass
    judge(tally, goal)


def narrow_round(
    flow: Flow, goal: Goal, frontier: Frontier, outgoing: Rows, least_mass: int
) -> None:
    if flow.tally[STATE] == RUNNING and flow.tally[FRONTIER_MASS] >= least_mass:
        rows = outgoing.start, outgoing.size, outgoing.entries, outgoing.weights
        _push(*flow[:6], goal, frontier, *rows)
