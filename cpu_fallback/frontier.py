"""PageRank's narrow rounds: pushes from a frontier."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.flow import (
    VERTEX_WORK,
    carried,
    judge,
    outflow,
    pending_at,
    per_edge,
    root_rate,
    teleport,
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
from gpu_lollipop.cpu_fallback.threads import spread
from gpu_lollipop.primitives.layout import (
    BASE,
    CAP,
    FRONTIER,
    FRONTIER_MASS,
    LEAST_MASS,
    NET,
    NEXT_STEP,
    PUSH,
    PUSHED,
    PUSHES_LEFT,
    ROUNDS,
    RUNNING,
    SELECT,
    SPENT_DIVISOR,
    STATE,
    STOP,
    THRESHOLD,
    TOTAL,
    TOUCHED,
    UNSETTLED,
    VISITED,
    Flow,
    Frontier,
    FrontierRule,
    Goal,
    Rows,
)


@helper
def _stands_out(pending: int, degree: int, threshold: int) -> bool:
    return bool(abs(np.float64(pending)) > np.float64(threshold) * degree)


@loop
def _select(
    job: Array,
    tally: Array,
    share: Array | None,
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
            x = teleport(vertex, base, share) + inflow[vertex]
            pending[vertex] = whole(pending_at(vertex, x, alpha, degree, sent, root_weight))
            marked[vertex] = 0
        for vertex in range(index(first), index(stop)):
            owed = pending[vertex]
            chosen = _stands_out(owed, degree[vertex], threshold)
            scratch[index(found)] = vertex
            found += chosen
            mass += abs(owed) * chosen
        at = fetch_add(tally, FRONTIER, found - first)
        for offset in range(found - first):
            members[at + offset] = scratch[first + offset]
        first, stop = claim(job)
    fetch_add(tally, FRONTIER_MASS, mass)


def select_frontier(
    flow: Flow, goal: Goal, frontier: Frontier, pace: FrontierRule, most_pending: float
) -> None:
    tally, vertices = flow.tally, len(flow.inflow)
    unsettled = float(tally[UNSETTLED])
    if tally[STATE] != RUNNING or not unsettled < most_pending * float(tally[TOTAL]):
        return
    tally[THRESHOLD] = int(min(unsettled * pace.fraction, CAP)) + 1
    tally[FRONTIER] = tally[FRONTIER_MASS] = 0
    spread(_select, vertices, VERTEX_WORK * vertices, *flow[:6], goal.alpha, *frontier)
    mass = int(tally[FRONTIER_MASS])
    tally[LEAST_MASS], tally[PUSHES_LEFT] = mass // SPENT_DIVISOR, pace.most_pushes
    worthy = float(mass) >= pace.least_share * unsettled
    tally[NEXT_STEP] = PUSH if worthy and tally[LEAST_MASS] else STOP


@loop
def _push(
    tally: Array,
    inflow: Array,
    degree: Array,
    sent: Array,
    root_weight: Array | None,
    pending: Array,
    members: Array,
    touched: Array,
    marked: Array,
    start: Array,
    size: Array,
    entries: Array,
    weights: Array | None,
) -> None:
    reached = 0
    for position in range(tally[FRONTIER]):
        marked[members[position]] = 1
        touched[reached] = members[position]
        reached += 1
    moved = visited = 0
    for position in range(tally[FRONTIER]):
        if position + AHEAD < tally[FRONTIER]:
            soon, sooner = members[position + AHEAD], members[position + AHEAD // 2]
            prefetch(start, soon)
            prefetch(size, soon)
            prefetch(entries, start[index(sooner)])
        u = index(members[position])
        before, owed = sent[u], pending[u]
        if root_weight is None:
            sent[u] += whole(per_edge(np.float64(owed), degree[u]))
        else:
            due = owed + outflow(u, degree, sent, root_weight)
            sent[u] = root_rate(u, due, degree, root_weight)
        after = sent[u]
        visited += degree[u]
        for at in range(index(start[u]), index(start[u] + size[u])):
            if entries[at]:
                v = index(entries[at] - 1)
                if weights is None:
                    change = whole(after - before)
                else:
                    change = carried(weights[at], after) - carried(weights[at], before)
                inflow[v] += change
                moved += change
                if not marked[v]:
                    marked[v] = 1
                    touched[reached] = v
                    reached += 1
    tally[TOTAL] += moved
    tally[VISITED] += visited
    tally[TOUCHED] = reached


def push(flow: Flow, frontier: Frontier, outgoing: Rows) -> None:
    if flow.tally[STATE] == RUNNING and flow.tally[NEXT_STEP] == PUSH:
        rows = outgoing.start, outgoing.size, outgoing.entries, outgoing.weights
        _push(flow.tally, *flow[2:6], *frontier, *rows)


@loop
def _follow_push(
    tally: Array,
    share: Array | None,
    inflow: Array,
    degree: Array,
    sent: Array,
    root_weight: Array | None,
    goal: tuple[float, ...],
    pending: Array,
    members: Array,
    touched: Array,
    marked: Array,
) -> None:
    base, reached, count, mass = np.float64(tally[BASE]), tally[TOUCHED], 0, 0
    for position in range(reached):
        soon = touched[min(position + AHEAD, reached - 1)]
        if share is not None:
            prefetch(share, soon)
        prefetch(degree, soon)
        prefetch(sent, soon)
        prefetch(pending, soon)
        v = index(touched[position])
        x = teleport(v, base, share) + inflow[v]
        owed = whole(pending_at(v, x, goal[0], degree, sent, root_weight))
        tally[UNSETTLED] += abs(owed) - abs(pending[v])
        tally[NET] += owed - pending[v]
        pending[v], marked[v] = owed, 0
        chosen = _stands_out(owed, degree[v], tally[THRESHOLD])
        members[count] = v
        count += chosen
        mass += abs(owed) * chosen
    tally[ROUNDS] += 1
    tally[TOUCHED] = 0
    tally[PUSHED], tally[FRONTIER], tally[FRONTIER_MASS] = tally[FRONTIER], count, mass
    judge(tally, Goal(*goal))
    tally[PUSHES_LEFT] -= 1
    tally[NEXT_STEP] = PUSH if tally[PUSHES_LEFT] and mass >= tally[LEAST_MASS] else SELECT


def narrow_steps(
    flow: Flow, goal: Goal, frontier: Frontier, pace: FrontierRule, outgoing: Rows | None, most: int
) -> None:
    for _ in range(most):
        if flow.tally[STATE] != RUNNING or flow.tally[NEXT_STEP] == STOP:
            return
        if flow.tally[NEXT_STEP] == SELECT:
            select_frontier(flow, goal, frontier, pace, np.inf)
            continue
        if outgoing is not None:
            push(flow, frontier, outgoing)
        _follow_push(*flow[:6], tuple(goal), *frontier)
