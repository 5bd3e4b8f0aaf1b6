"""The pair index's table. `layout.py` describes its buckets."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.machine import (
    AHEAD,
    claim,
    equal_lanes,
    helper,
    index,
    load_once,
    loop,
    lowest_bit,
    mix,
    prefetch,
    swap_if,
    whole,
)
from gpu_lollipop.cpu_fallback.ranks import is_kept, rank_of
from gpu_lollipop.cpu_fallback.threads import spread
from gpu_lollipop.primitives.layout import (
    BUCKET_SLOTS,
    BUCKET_WORDS,
    FIRST_SLOT,
    PASSED,
    RANK_GROUP,
    TWINNED,
    Edges,
    Pairs,
)

_ALL_SLOTS = (1 << BUCKET_SLOTS) - 1


@helper
def pair_key(u: int, v: int, directed: bool) -> Array:
    """Negative if an end is unknown."""
    if not directed and v < u:
        u, v = v, u
    return (np.int64(u) << 32) | np.int64(v)


@helper
def key_at(ends: Array, edge: int, directed: bool) -> Array:
    return pair_key(ends[index(2 * edge)], ends[index(2 * edge + 1)], directed)


@helper
def share_of(hashed: Array, shares: int) -> Array:
    return ((hashed >> index(32)) * index(shares)) >> index(32)


@helper
def home(table: Array, hashed: Array) -> Array:
    return share_of(hashed, len(table) // BUCKET_WORDS) * index(BUCKET_WORDS)


@helper
def _next_bucket(table: Array, bucket: Array) -> Array:
    following = bucket + index(BUCKET_WORDS)
    return following if following < index(len(table)) else index(0)


@helper
def _passing_bit(hashed: Array) -> Array:
    return np.uint32(1 << (whole(hashed) >> 8 & 31))


@helper
def tagged_slots(tags: Array, bucket: Array, hashed: Array) -> Array:
    """A bit for each of the bucket's slots that bears the hash's tag. It may be free."""
    return equal_lanes(tags, index(4) * bucket, np.uint8(hashed)) & _ALL_SLOTS


@helper
def first_slot(bucket: Array, slots: int) -> Array:
    return bucket + index(FIRST_SLOT) + lowest_bit(slots)


@helper
def edge_of(entry: int) -> Array:
    return (whole(entry) & TWINNED - 1) - 1


@helper
def find(
    table: Array, tags: Array, ends: Array, directed: bool, key: int, hashed: Array
) -> tuple[Array, int]:
    """The pair's slot and its entry, which is 0 if it has none."""
    bucket = home(table, hashed)
    for _ in range(len(table) // BUCKET_WORDS):
        slots = tagged_slots(tags, bucket, hashed)
        while slots:
            slot = first_slot(bucket, slots)
            entry = whole(load_once(table, slot))
            if entry and key_at(ends, edge_of(entry), directed) == key:
                return slot, entry
            slots &= slots - 1
        if not load_once(table, bucket + index(PASSED)) & _passing_bit(hashed):
            break
        bucket = _next_bucket(table, bucket)
    return index(0), 0


@helper
def enter(table: Array, tags: Array, hashed: Array, entry: int) -> None:
    """Give a new pair the first free slot, which other threads may be after too."""
    bucket = home(table, hashed)
    while True:
        free = equal_lanes(table, bucket, np.uint32(0)) >> FIRST_SLOT
        if free:
            if swap_if(table, first_slot(bucket, free), np.uint32(0), np.uint32(entry)):
                tags[index(4) * bucket + lowest_bit(free)] = np.uint8(hashed)
                return
            continue
        passed = load_once(table, bucket + index(PASSED))
        if swap_if(table, bucket + index(PASSED), passed, np.uint32(passed | _passing_bit(hashed))):
            bucket = _next_bucket(table, bucket)


@loop
def _find_live(
    table: Array, tags: Array, directed: bool, log: Array, alive: Array, ends: Array, live: Array
) -> None:
    for end in range(len(ends)):
        key = pair_key(ends[end], ends[end ^ 1], directed)
        entry = find(table, tags, log, directed, key, mix(key))[1]
        if entry and alive[edge_of(entry)]:
            live[end >> 1] = True


def known_live(pairs: Pairs, edges: Edges, ends: Array) -> Array:
    """Whether the newest edge between each two vertices, either way round, is alive."""
    live, tags = np.zeros(len(ends) // 2, bool), pairs.table.view(np.uint8)
    _find_live(pairs.table, tags, pairs.directed, edges.ends, edges.alive, ends, live)
    return live


@loop
def _renumber(job: Array, table: Array, ranks: Array) -> None:
    first, stop = claim(job)
    while first < stop:
        for bucket in range(first, stop):
            soon = min(bucket + AHEAD // 4, stop - 1) - bucket
            for word in range(FIRST_SLOT, BUCKET_WORDS):
                slot = index(bucket * BUCKET_WORDS + word)
                prefetch(
                    ranks, (table[slot + index(soon * BUCKET_WORDS)] & TWINNED - 1) // RANK_GROUP
                )
                edge = max(edge_of(table[slot]), 0)
                entry = table[slot] & TWINNED | rank_of(ranks, edge) + 1
                table[slot] = entry & -(is_kept(ranks, edge) & (table[slot] != 0))
        first, stop = claim(job)


@loop
def _relink(
    job: Array, pairs: Pairs, tags: Array, ends: Array, old_twin: Array, ranks: Array
) -> None:
    first, stop = claim(job)
    while first < stop:
        for old in range(first, stop):
            if not old_twin[index(old)] or not is_kept(ranks, old):
                continue
            edge, later = rank_of(ranks, old), old + old_twin[index(old)]
            while not is_kept(ranks, later):
                later += old_twin[index(later)]
            pairs.twin[index(edge)] = rank_of(ranks, later) - edge
            if later <= old and old_twin[index(old)] > 0:  # all newer twins have expired
                hashed = mix(key_at(ends, edge, pairs.directed))
                enter(pairs.table, tags, hashed, TWINNED | edge + 1)
        first, stop = claim(job)


def carry_pairs(pairs: Pairs, ends: Array, old_twin: Array, ranks: Array) -> None:
    table = pairs.table
    spread(_renumber, len(table) // BUCKET_WORDS, 4 * len(table), table, ranks)
    spread(
        _relink, len(old_twin), len(old_twin), pairs, table.view(np.uint8), ends, old_twin, ranks
    )


@loop
def _enter_all(job: Array, pairs: Pairs, tags: Array, ends: Array, alive: Array) -> None:
    first, stop = claim(job)
    while first < stop:
        for edge in range(first, stop):
            soon = min(edge + 2 * AHEAD, stop - 1)
            if alive[index(soon)]:
                prefetch(pairs.table, home(pairs.table, mix(key_at(ends, soon, pairs.directed))))
            if alive[index(edge)] and pairs.twin[index(edge)] <= 0:
                entry = edge + 1 | (TWINNED if pairs.twin[index(edge)] else 0)
                enter(pairs.table, tags, mix(key_at(ends, edge, pairs.directed)), entry)
        first, stop = claim(job)


def enter_pairs(pairs: Pairs, edges: Edges) -> None:
    count, tags = len(edges.alive), pairs.table.view(np.uint8)
    spread(_enter_all, count, 8 * count, pairs, tags, edges.ends, edges.alive)
