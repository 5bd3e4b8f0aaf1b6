"""The edge log's loops: matching deletes to edges, and committing a batch."""

import numpy as np

from gpu_lollipop.arrays import Array
from gpu_lollipop.cpu_fallback.machine import AHEAD, helper, index, loop, mix, prefetch
from gpu_lollipop.engine.layout import Edges, Pairs

_NO_TIMES = np.zeros(0, np.int64)


@helper
def _key(u: int, v: int, directed: bool) -> Array:
    if not directed and v < u:
        u, v = v, u
    return (np.int64(u) << 32) | np.int64(v)


@helper
def _home(table: Array, hashed: Array) -> Array:
    return ((hashed >> index(32)) * index(len(table))) >> index(32)


@helper
def _probe(pairs: Pairs, ends: Array, key: int) -> tuple[Array, int, int]:
    """The pair's slot, the hash bits that tag it, and its newest edge or -1."""
    table, mask, hashed = pairs.table, (1 << pairs.edge_bits) - 1, mix(key)
    slot, tag = _home(table, hashed), np.int64(hashed) & 0xFFFFFFFF & ~mask
    while table[slot]:
        if table[slot] & ~mask == tag:
            edge = (table[slot] & mask) - 1
            if _key(ends[index(2 * edge)], ends[index(2 * edge + 1)], pairs.directed) == key:
                return slot, tag, edge
        slot = slot + index(1) if slot + index(1) < index(len(table)) else index(0)
    return slot, tag, -1


@loop
def _match(
    pairs: Pairs,
    log_ends: Array,
    alive: Array,
    time: Array,
    ends: Array,
    added: Array,
    horizon: Array,
    replace: bool,
    victims: Array,
) -> None:
    table, twin, directed = pairs.table, pairs.twin, pairs.directed
    for event in range(len(added)):
        if event + 2 * AHEAD < len(added):
            far, near = 2 * (event + 2 * AHEAD), 2 * (event + AHEAD)
            prefetch(table, _home(table, mix(_key(ends[far], ends[far + 1], directed))))
            if added[event + AHEAD] < 0:
                home = _home(table, mix(_key(ends[near], ends[near + 1], directed)))
                likely = (table[home] & ((1 << pairs.edge_bits) - 1)) - 1
                prefetch(log_ends, 2 * likely)
                prefetch(twin, likely)
                prefetch(alive, likely)
        u, v, edge = ends[2 * event], ends[2 * event + 1], added[event]
        victims[event] = -1
        if u < 0 or v < 0:
            continue
        slot, tag, newest = _probe(pairs, log_ends, _key(u, v, directed))
        while (edge < 0 or replace) and newest >= 0 and twin[newest] >= 0:
            oldest = twin[newest]
            twin[newest] = -1 if oldest == newest else twin[oldest]
            if alive[oldest] and not (len(horizon) and time[oldest] <= horizon[event]):
                victims[event] = oldest
                break
        if edge >= 0:
            twin[edge] = edge
            if newest >= 0 and twin[newest] >= 0:
                twin[edge], twin[newest] = twin[newest], edge
            table[slot] = tag | (edge + 1)


def match_events(
    pairs: Pairs,
    edges: Edges,
    ends: Array,
    added: Array,
    horizon: Array | None,
    replace: bool,
    victims: Array,
) -> None:
    time, horizon = (_NO_TIMES, _NO_TIMES) if horizon is None else (edges.time, horizon)
    _match(pairs, edges.ends, edges.alive, time, ends, added, horizon, replace, victims)


@loop
def _find_live(pairs: Pairs, log_ends: Array, alive: Array, ends: Array, live: Array) -> None:
    for end in range(len(ends)):
        newest = _probe(pairs, log_ends, _key(ends[end], ends[end ^ 1], pairs.directed))[2]
        if newest >= 0 and alive[newest]:
            live[end >> 1] = True


def find_live_pairs(pairs: Pairs, edges: Edges, ends: Array, live: Array) -> None:
    _find_live(pairs, edges.ends, edges.alive, ends, live)


@loop
def kill_edges(alive: Array, doomed: Array, dead: Array, dead_count: Array) -> None:
    count = dead_count[0]
    for edge in doomed:
        if edge >= 0 and alive[edge]:
            alive[edge] = False
            dead[count] = edge
            count += 1
    dead_count[0] = count


@loop
def stamp_vertices(last_seen: Array, ends: Array, time: Array) -> None:
    for end in range(len(ends)):
        vertex = index(ends[end])
        last_seen[vertex] = max(last_seen[vertex], time[end >> 1])
