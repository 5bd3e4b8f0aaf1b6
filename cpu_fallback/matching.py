"""Matching deletes to edges."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.machine import (
    AHEAD,
    claim,
    helper,
    index,
    loop,
    mix,
    prefetch,
    whole,
)
from gpu_lollipop.cpu_fallback.pairs import (
    edge_of,
    enter,
    find,
    first_slot,
    home,
    key_at,
    share_of,
    tagged_slots,
)
from gpu_lollipop.cpu_fallback.store import NO_FLAGS, NO_TIMES
from gpu_lollipop.cpu_fallback.threads import spread
from gpu_lollipop.primitives.layout import TWINNED, Edges, Pairs

# Matching an event waits for memory about as long as this many simple steps take.
EVENT_WORK = 16
# A batch is sorted into parts, each a stretch of the table. Threads then share no pair, and a
# part's pages stay in the TLB, which halves the time of a visit. More parts gain nothing.
MOST_PARTS, EVENTS_PER_PART = 128, 512
# What the sorted batch holds of an event: its pair, and its row beside its new edge.
_KEY, _EVENT = range(2)


@loop
def _sort(ends: Array, added: Array, directed: bool, starts: Array, queue: Array) -> None:
    """List the events whose pair is known, part by part, in order. `starts` begins as zeros."""
    parts = len(starts) - 2
    for event in range(len(added)):
        key = key_at(ends, event, directed)
        starts[share_of(mix(key), parts) + index(2)] += key >= 0
    for part in range(2, len(starts)):
        starts[part] += starts[part - 1]
    for event in range(len(added)):
        key = key_at(ends, event, directed)
        if key >= 0:
            after = share_of(mix(key), parts) + index(1)
            at = index(starts[after])
            queue[at, _KEY], queue[at, _EVENT] = key, whole(added[index(event)]) << 32 | event
            starts[after] += 1


@helper
def _warm_up(table: Array, tags: Array, twin: Array, ends: Array, far: Array, near: Array) -> None:
    """Fetch one hash's bucket. For one that comes sooner, fetch the edge that bears its tag."""
    prefetch(table, home(table, far))
    bucket = home(table, near)
    slots = tagged_slots(tags, bucket, near)
    if slots:
        entry = table[first_slot(bucket, slots)]
        prefetch(ends, 2 * edge_of(entry))
        if entry & TWINNED:
            prefetch(twin, edge_of(entry))


@helper
def _act(
    twin: Array, alive: Array, time: Array, entry: int, edge: int, horizon: int, replace: bool
) -> tuple[int, int]:
    """One event on its pair's queue. Returns the edge that it removes or -1, and the new entry."""
    newest, victim = edge_of(entry), -1
    oldest = newest + twin[index(newest)] if entry & TWINNED else newest
    while (edge < 0 or replace) and victim < 0 and oldest >= 0:
        if not (len(alive) and (not alive[oldest] or (len(time) and time[oldest] <= horizon))):
            victim = oldest
        oldest = -1 if oldest == newest else oldest + twin[index(oldest)]
    if oldest < 0:
        return victim, edge + 1
    if edge >= 0:
        twin[index(newest)], newest = edge - newest, edge
    twin[index(newest)] = oldest - newest
    return victim, (newest + 1) | (TWINNED if oldest != newest else 0)


@loop
def _match(
    job: Array,
    table: Array,
    tags: Array,
    twin: Array,
    directed: bool,
    log_ends: Array,
    alive: Array,
    time: Array,
    horizon: Array,
    replace: bool,
    victims: Array,
    starts: Array,
    queue: Array,
) -> None:
    part, stop = claim(job)
    while part < stop:
        first, last = starts[part], starts[stop] - 1
        for step in range(first - 2 * AHEAD if first <= last else first, last + 1):
            far, near = min(step + 2 * AHEAD, last), min(max(step + AHEAD, first), last)
            hashes = mix(queue[index(far), _KEY]), mix(queue[index(near), _KEY])
            _warm_up(table, tags, twin, log_ends, hashes[0], hashes[1])
            if step < first:
                continue
            key, event = queue[index(step), _KEY], queue[index(step), _EVENT]
            slot, entry = find(table, tags, log_ends, directed, key, mix(key))
            row = index(event & 0xFFFFFFFF)
            limit = horizon[row] if len(horizon) else 0
            victim, after = _act(twin, alive, time, entry, event >> 32, limit, replace)
            if entry:
                table[slot], victims[row] = after, victim
            elif after:
                enter(table, tags, mix(key), after)
        part, stop = claim(job)


def match_events(
    pairs: Pairs,
    edges: Edges,
    ends: Array,
    added: Array,
    horizon: Array | None,
    replace: bool,
    victims: Array,
) -> None:
    time, horizon = (NO_TIMES, NO_TIMES) if horizon is None else (edges.time, horizon)
    table = pairs.table, pairs.table.view(np.uint8), pairs.twin, pairs.directed
    log = edges.ends, edges.alive if pairs.expiring else NO_FLAGS, time
    parts = min(len(added) // EVENTS_PER_PART + 1, MOST_PARTS)
    batch = np.zeros(parts + 2, np.int64), np.empty((len(added), 2), np.int64)
    _sort(ends, added, pairs.directed, *batch)
    victims.fill(-1)
    events = horizon, replace, victims, *batch
    spread(_match, parts, EVENT_WORK * len(added), *table, *log, *events, claimed=1)
