"""Matching deletes to edges."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.machine import AHEAD, claim, helper, index, loop, mix, prefetch
from gpu_lollipop.cpu_fallback.pairs import (
    edge_of,
    enter,
    find,
    first_slot,
    home,
    key_at,
    known_live,
    share_of,
    tagged_slots,
)
from gpu_lollipop.cpu_fallback.store import NO_FLAGS, NO_TIMES
from gpu_lollipop.cpu_fallback.threads import RANGE, affordable, spread
from gpu_lollipop.primitives.layout import TWINNED, Edges, Pairs

__all__ = ["known_live", "match_events"]

# Matching an event waits for memory about as long as this many simple steps take.
EVENT_WORK = 16
# Every part reads the whole batch, which past this many costs more than sharing the rest saves.
MOST_PARTS = 8
# What a part's queue remembers of an event.
_EVENT, _KEY, _HASH = range(3)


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
    ends: Array,
    added: Array,
    horizon: Array,
    replace: bool,
    victims: Array,
    queues: Array,
) -> None:
    """Each part takes the pairs that hash to it, so a pair's events stay in order."""
    part, stop = claim(job)
    while part < stop:
        queue = queues[part]
        for first in range(0, len(added), len(queue)):
            count = 0
            for event in range(first, min(first + len(queue), len(added))):
                key, at = key_at(ends, event, directed), index(count)
                queue[at, _EVENT], queue[at, _KEY], queue[at, _HASH] = event, key, mix(key)
                count += (key >= 0) & (share_of(mix(key), len(queues)) == index(part))
            for step in range(-2 * AHEAD, count if count else -2 * AHEAD):
                far, near = min(step + 2 * AHEAD, count - 1), min(max(step + AHEAD, 0), count - 1)
                hashes = index(queue[index(far), _HASH]), index(queue[index(near), _HASH])
                _warm_up(table, tags, twin, log_ends, hashes[0], hashes[1])
                if step < 0:
                    continue
                row, hashed = index(queue[index(step), _EVENT]), index(queue[index(step), _HASH])
                slot, entry = find(
                    table, tags, log_ends, directed, queue[index(step), _KEY], hashed
                )
                limit = horizon[row] if len(horizon) else 0
                victim, after = _act(twin, alive, time, entry, added[row], limit, replace)
                if entry:
                    table[slot], victims[row] = after, victim
                elif after:
                    enter(table, tags, hashed, after)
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
    work = EVENT_WORK * len(added)
    queues = np.empty((min(affordable(work), MOST_PARTS), min(len(added) + 1, RANGE), 3), np.int64)
    victims.fill(-1)
    events = ends, added, horizon, replace, victims, queues
    spread(_match, len(queues), work, *table, *log, *events, claimed=1)
