"""The adjacency's loops. A place belongs to one end of an edge, the row's owner."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.machine import (
    AHEAD,
    claim,
    helper,
    index,
    loop,
    prefetch,
    swap_if,
    whole,
)
from gpu_lollipop.cpu_fallback.ranks import rank_of
from gpu_lollipop.cpu_fallback.store import FEWEST_SORTED, NO_EDGES, NO_WEIGHTS, STRETCH_BITS
from gpu_lollipop.cpu_fallback.threads import spread
from gpu_lollipop.primitives.layout import (
    BOTH,
    HINT_SPAN,
    LONGEST_ROW,
    RANK_GROUP,
    ROW_ALIGN,
    SLACK_DIVISOR,
    Edges,
    Placement,
    Rows,
)

# In an entry of a long row: some edge's hint has been found to mean it.
_TAKEN = 1 << 31
_NO_RANKS = np.zeros(0, np.int64)
# The columns of the claims, which are sorted so that a few pages of the pool are written at a time.
_OWNER, _ENTRY, _PLACE, _POSITION = range(4)


def _or_empty(weights: Array | None) -> Array:
    return NO_WEIGHTS if weights is None else weights


@helper
def places_of(rows: Rows, vertex: Array) -> range:
    return range(index(rows.start[vertex]), index(rows.start[vertex] + rows.size[vertex]))


@helper
def _owning_end(place: int, side: int) -> Array:
    return index(place if side == BOTH else 2 * place + side)


@helper
def _is_echo(ends: Array, end: Array, side: int) -> bool:
    """The second end of an undirected self-loop, which has one place only."""
    return bool(side == BOTH and end & index(1) and ends[end] == ends[end ^ index(1)])


@helper
def _sort_claims(
    ends: Array, alive: Array, side: int, shift: int, starts: Array, claims: Array
) -> int:
    """List the live edges' places by their owner's stretch of the vertices. Returns how many."""
    for listing in (False, True):
        for place in range(len(claims)):
            end = _owning_end(place, side)
            if not alive[end >> index(1)] or _is_echo(ends, end, side):
                continue
            stretch = index(ends[end] >> shift) + index(not listing)
            if listing:
                at = index(starts[stretch])
                claims[at, _OWNER], claims[at, _ENTRY] = ends[end], ends[end ^ index(1)] + 1
                claims[at, _PLACE] = place
            starts[stretch] += 1
        for later in range(1, 0 if listing else len(starts)):
            starts[later] += starts[later - 1]
    return starts[-1]  # type: ignore[no-any-return]


@loop
def _claim(
    size: Array,
    capacity: Array,
    ends: Array,
    alive: Array,
    side: int,
    shift: int,
    starts: Array,
    claims: Array,
    grown: Array,
) -> tuple[int, int]:
    listed, count = _sort_claims(ends, alive, side, shift, starts, claims), 0
    for at in range(index(listed)):
        owner = claims[at, _OWNER]
        claims[at, _POSITION] = size[owner]
        if size[owner] == capacity[owner]:
            grown[count] = owner
            count += 1
        size[owner] += 1
    return listed, count


def append_places(rows: Rows, edges: Edges, side: int, hints: Array, used: int) -> Placement:
    places, vertices = len(edges.ends if side == BOTH else edges.alive), len(rows.size)
    claims, grown = np.empty((places, 4), np.uint32), np.empty(min(places, vertices), np.int32)
    shift = max(vertices.bit_length() - STRETCH_BITS * (places >= FEWEST_SORTED), 0)
    sorting = shift, np.zeros((vertices >> shift) + 2, np.int64), claims
    listed, count = _claim(rows.size, rows.capacity, edges.ends, edges.alive, side, *sorting, grown)
    move = Placement(NO_EDGES, _NO_RANKS, NO_EDGES, used, 0)
    if count:
        move = plan_rows(rows, grown[:count], None, used)
        if move.used > len(rows.entries):
            return move._replace(claims=claims[:listed])
        move_rows(rows, move, rows.entries, rows.weights, None)
    fill_places(rows, edges, side, claims[:listed], hints)
    return move


@loop
def _plan(
    start: Array,
    size: Array,
    capacity: Array,
    vertices: Array,
    ranks: Array,
    used: int,
    source: Array,
    filled: Array,
) -> tuple[int, int]:
    longest = 0
    for position in range(index(len(vertices))):
        vertex = index(vertices[position])
        begin, length = start[vertex], whole(size[vertex])
        source[position], filled[position] = begin, min(length, capacity[vertex])
        if len(ranks):
            size[vertex] = length = rank_of(ranks, begin + length) - rank_of(ranks, begin)
        room = min((length + length // SLACK_DIVISOR + ROW_ALIGN - 1) & -ROW_ALIGN, LONGEST_ROW)
        start[vertex], capacity[vertex] = used, room
        used, longest = used + room, max(longest, room)
    return used, longest


def plan_rows(rows: Rows, vertices: Array, ranks: Array | None, used: int = 0) -> Placement:
    old = np.empty(len(vertices), np.int64), np.empty(len(vertices), np.int32)
    ranks = _NO_RANKS if ranks is None else ranks
    return Placement(vertices, *old, *_plan(*rows[:3], vertices, ranks, used, *old))


@loop
def _move(
    job: Array,
    start: Array,
    old_entries: Array,
    old_weights: Array,
    vertices: Array,
    source: Array,
    filled: Array,
    entries: Array,
    weights: Array,
    closing: bool,
) -> None:
    first, stop = claim(job)
    while first < stop:
        for position in range(index(first), index(stop)):
            prefetch(old_entries, source[min(position + index(AHEAD), index(stop - 1))])
            begin, target = index(source[position]), index(start[index(vertices[position])])
            end = begin + index(filled[position])
            while end > begin and not old_entries[end - index(1)]:
                end -= index(1)
            # A hole that is closed is written all the same, and then overwritten.
            for at in range(begin, end):
                entries[target] = entry = old_entries[at] & _TAKEN - 1
                if len(weights):
                    weights[target] = old_weights[at]
                target += index((entry != 0) | (not closing))
        first, stop = claim(job)


def move_rows(
    rows: Rows, move: Placement, entries: Array, weights: Array | None, ranks: Array | None
) -> None:
    old, count = (rows.start, rows.entries, _or_empty(rows.weights)), len(move.vertices)
    spread(
        _move, count, 32 * count, *old, *move[:3], entries, _or_empty(weights), ranks is not None
    )


@loop
def _fill(
    job: Array,
    start: Array,
    entries: Array,
    weights: Array,
    weight: Array,
    side: int,
    claims: Array,
    hints: Array,
) -> None:
    first, stop = claim(job)
    while first < stop:
        for row in range(index(first), index(stop)):
            soon = min(row + index(AHEAD), index(stop - 1))
            prefetch(start, claims[min(soon + index(AHEAD), index(stop - 1)), _OWNER])
            prefetch(entries, start[claims[soon, _OWNER]] + claims[soon, _POSITION])
            place, position = claims[row, _PLACE], claims[row, _POSITION]
            at = index(start[claims[row, _OWNER]] + position)
            entries[at], hints[place] = claims[row, _ENTRY], position & HINT_SPAN - 1
            if len(weights):
                weights[at] = weight[index(place >> (side == BOTH))]
        first, stop = claim(job)


def fill_places(rows: Rows, edges: Edges, side: int, claims: Array, hints: Array) -> None:
    pool = rows.start, rows.entries, _or_empty(rows.weights)
    spread(_fill, len(claims), 8 * len(claims), *pool, _or_empty(edges.weight), side, claims, hints)


@helper
def _take(entries: Array, weights: Array, at: int, entry: int, weight: float, after: int) -> int:
    """Replace the entry that a hint means. Twins that share weight and hint take one each."""
    while (len(weights) and weights[index(at)] != weight) or not swap_if(
        entries, at, np.uint32(entry), np.uint32(after)
    ):
        at += HINT_SPAN
    return at


@loop
def _erase(
    job: Array,
    start: Array,
    entries: Array,
    weights: Array,
    ends: Array,
    weight: Array,
    side: int,
    died: Array,
    placed: int,
    hints: Array,
    long_rows: bool,
) -> None:
    per_edge = 2 if side == BOTH else 1
    first, stop = claim(job)
    while first < stop:
        for position in range(first, stop):
            if position + 3 * AHEAD < stop:
                prefetch(ends, 2 * died[position + 3 * AHEAD])
                prefetch(hints, per_edge * died[position + 3 * AHEAD])
                prefetch(start, ends[_owning_end(per_edge * died[position + 2 * AHEAD], side)])
                soon = per_edge * died[position + AHEAD]
                if soon < per_edge * placed:
                    prefetch(entries, start[ends[_owning_end(soon, side)]] + hints[soon])
            edge = died[position]
            for place in range(per_edge * edge, per_edge * min(edge + 1, placed)):
                end = _owning_end(place, side)
                if _is_echo(ends, end, side):
                    continue
                at = start[index(ends[end])] + hints[place]
                if long_rows:
                    own = weight[edge] if len(weights) else 0.0
                    at = _take(entries, weights, at, ends[end ^ index(1)] + 1, own, 0)
                entries[index(at)] = 0
                if len(weights):
                    weights[index(at)] = 0.0
        first, stop = claim(job)


def erase_places(
    rows: Rows, edges: Edges, side: int, died: Array, placed: int, hints: Array
) -> None:
    pool = rows.start, rows.entries, _or_empty(rows.weights)
    log = edges.ends, _or_empty(edges.weight), side, died, placed, hints
    spread(_erase, len(died), 32 * len(died), *pool, *log, rows.longest > HINT_SPAN)


@loop
def _follow(job: Array, rows: Rows, edges: Edges, side: int, ranks: Array, hints: Array) -> None:
    (ends, alive, weight, _), weights = edges, rows.weights
    first, stop = claim(job)
    while first < stop:
        for place in range(first, stop):
            if place + 2 * AHEAD < stop:
                prefetch(rows.start, ends[_owning_end(place + 2 * AHEAD, side)])
                soon = rows.start[index(ends[_owning_end(place + AHEAD, side)])]
                prefetch(ranks, index(soon) // index(RANK_GROUP))
                prefetch(ranks, index(soon + hints[index(place + AHEAD)]) // index(RANK_GROUP))
            end = _owning_end(place, side)
            if not alive[end >> index(1)] or _is_echo(ends, end, side):
                continue
            begin = rows.start[index(ends[end])]
            at = begin + hints[index(place)]
            if rows.longest > HINT_SPAN and rows.size[index(ends[end])] > HINT_SPAN:
                entry = ends[end ^ index(1)] + 1
                own = weight[end >> index(1)] if len(weights) else 0.0  # type: ignore[index, arg-type]
                at = _take(rows.entries, weights, at, entry, own, entry | _TAKEN)
            hints[index(place)] = rank_of(ranks, at) - rank_of(ranks, begin) & HINT_SPAN - 1
        first, stop = claim(job)


def follow_places(rows: Rows, edges: Edges, side: int, ranks: Array, hints: Array) -> None:
    rows = rows._replace(weights=_or_empty(rows.weights))
    edges = edges._replace(weight=_or_empty(edges.weight), time=None)
    places = len(edges.ends if side == BOTH else edges.alive)
    spread(_follow, places, 8 * places, rows, edges, side, ranks, hints)
