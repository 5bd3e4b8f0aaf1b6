"""The edge log: taking a batch in, and committing it."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.machine import AHEAD, index, loop, prefetch
from gpu_lollipop.cpu_fallback.threads import frozen
from gpu_lollipop.primitives.layout import Batch, Edges, Screening, Window
from gpu_lollipop.primitives.screening import screen_on_host

# An empty array stands for a column that is absent, so that one compiled loop serves all batches.
NO_EDGES, NO_TIMES, NO_WEIGHTS = np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(0)
NO_FLAGS = np.zeros(0, bool)
_UNGIVEN_FLAGS, _UNGIVEN_TIMES, _UNGIVEN_WEIGHTS = map(frozen, (NO_FLAGS, NO_TIMES, NO_WEIGHTS))
_LATEST = 2**63 - 1
# Many edges are sorted into stretches of the log before they die, so that this and all that follows
# them reads a few pages at a time.
STRETCH_BITS, FEWEST_SORTED = 8, 1024


def flags(column: Array | None) -> Array:
    return _UNGIVEN_FLAGS if column is None else frozen(column)


def _columns(batch: Batch) -> tuple[Array, Array, Array]:
    weight = _UNGIVEN_WEIGHTS if batch.weight is None else frozen(batch.weight)
    ticks = _UNGIVEN_TIMES if batch.ticks is None else frozen(batch.ticks)
    return flags(batch.delete), weight, ticks


@loop
def _screen(
    delete: Array, weight: Array, ticks: Array, clock: int, span: int, horizons: Array, skip: Array
) -> tuple[int, int, bool, int, int, int, bool]:
    adds, late, weighted, in_order = 0, 0, False, True
    latest, earliest_add, latest_add = ~_LATEST, _LATEST, ~_LATEST
    for event in range(index(len(ticks))):
        time, is_delete = ticks[event], len(delete) > 0 and delete[event]
        in_order &= time >= latest
        latest = max(latest, time)
        horizons[event] = max(latest, clock) - span
        skip[event] = skipped = is_delete | (time <= horizons[event])
        adds, late = adds + (not skipped), late + (skipped ^ is_delete)
        weighted |= len(weight) > 0 and (weight[event] != 1) & (not skipped)
        earliest_add = min(earliest_add, _LATEST if skipped else time)
        latest_add = max(latest_add, ~_LATEST if skipped else time)
    return adds, late, weighted, latest, earliest_add, latest_add, in_order


def screen_events(batch: Batch, window: Window | None) -> Screening:
    if window is None:
        return screen_on_host(batch)
    horizons, skip = np.empty(batch.size, np.int64), np.empty(batch.size, bool)
    facts = _screen(*_columns(batch), *window, horizons, skip)
    return Screening(skip, horizons, *facts[:4], facts[4:] if facts[0] else None)


@loop
def _stage(
    log_ends: Array,
    alive: Array,
    log_weight: Array,
    log_time: Array,
    first: int,
    delete: Array,
    weight: Array,
    ticks: Array,
    ends: Array,
    skip: Array,
    now: int,
    added: Array,
) -> None:
    place, adds = index(0), index(len(alive))
    for event in range(index(len(ends) // 2)):
        is_add, end = not (len(skip) and skip[event]), index(2) * event
        # Adds and deletes come in no order, so each is written, and the next overwrites a delete.
        if place < adds:
            log_ends[index(2) * place] = ends[end]
            log_ends[index(2) * place + index(1)] = ends[end + index(1)]
            if len(log_weight):
                log_weight[place] = weight[event] if len(weight) else 1.0
            if len(log_time):
                log_time[place] = ticks[event] if len(ticks) else now
        if len(added):
            added[event] = (first + np.int64(place)) | (np.int64(is_add) - 1)
            if not is_add | (len(delete) > 0 and delete[event]):
                ends[end] = ends[end + index(1)] = -1
        place += index(is_add)
    for place in range(adds):
        alive[place] = True


def stage_edges(
    room: Edges,
    first: int,
    batch: Batch,
    ends: Array,
    skip: Array | None,
    now: int,
    added: Array | None,
) -> None:
    weight = NO_WEIGHTS if room.weight is None else room.weight
    log = room.ends, room.alive, weight, NO_TIMES if room.time is None else room.time, first
    _stage(*log, *_columns(batch), ends, flags(skip), now, NO_EDGES if added is None else added)


@loop
def _sort_roughly(doomed: Array, shift: int, starts: Array, edges: Array) -> None:
    """Those that are -1 come first."""
    for edge in doomed:
        starts[index((edge >> shift) + 2)] += 1
    for stretch in range(1, len(starts)):
        starts[stretch] += starts[stretch - 1]
    for edge in doomed:
        edges[index(starts[index((edge >> shift) + 1)])] = edge
        starts[index((edge >> shift) + 1)] += 1


@loop
def _kill(
    alive: Array, edges: Array, doomed: Array, delete: Array, dead: Array, counts: Array
) -> None:
    count, unmatched = counts[0], 0
    for position in range(len(edges)):
        prefetch(alive, max(edges[index(min(position + 2 * AHEAD, len(edges) - 1))], 0))
        edge = edges[index(position)]
        if edge >= 0 and alive[index(edge)]:
            alive[index(edge)] = False
            dead[index(count)] = edge
            count += 1
    for event in range(index(len(delete))):
        unmatched += delete[event] & (doomed[event] < 0)
    counts[0] = count
    if len(delete):
        counts[1] = unmatched


def kill_edges(
    alive: Array, doomed: Array, delete: Array | None, dead: Array, counts: Array
) -> None:
    edges = doomed
    if delete is not None and len(doomed) >= FEWEST_SORTED:
        edges, shift = np.empty_like(doomed), max(len(alive).bit_length() - STRETCH_BITS, 0)
        _sort_roughly(doomed, shift, np.zeros((1 << STRETCH_BITS) + 2, np.int64), edges)
    _kill(alive, edges, doomed, flags(delete), dead, counts)


@loop
def stamp_vertices(last_seen: Array, ends: Array, time: Array) -> None:
    for end in range(len(ends)):
        vertex = index(ends[end])
        last_seen[vertex] = max(last_seen[vertex], time[end >> 1])
