"""The id index: small ids are looked up directly, and the others by open addressing."""

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.machine import AHEAD, claim, helper, index, loop, mix, prefetch
from gpu_lollipop.cpu_fallback.store import flags
from gpu_lollipop.cpu_fallback.threads import frozen, spread
from gpu_lollipop.primitives.layout import IdIndex

# Looking up a row's ids takes about as long as this many simple steps.
ROW_WORK = 8


@helper
def home_slot(table: Array, key: int) -> Array:
    return mix(key) & index(len(table) - 1)


@helper
def slot_of(table: Array, keys: Array, key: int) -> Array:
    slot = home_slot(table, key)
    while table[slot] and keys[index(table[slot] - 1)] != key:
        slot = (slot + index(1)) & index(len(table) - 1)
    return slot


@helper
def _place_of(ids: IdIndex, key: int) -> tuple[Array, Array]:
    if 0 <= key < len(ids.direct):
        return ids.direct, index(key)
    return ids.table, slot_of(ids.table, ids.keys, key)


@helper
def _warm_up(ids: IdIndex, key: int) -> None:
    if 0 <= key < len(ids.direct):
        prefetch(ids.direct, key)
    else:
        prefetch(ids.table, home_slot(ids.table, key))


@helper
def _look_up(ids: IdIndex, src: Array, dst: Array, ends: Array, first: int, stop: int) -> None:
    for row in range(first, stop):
        far, near = index(min(row + 2 * AHEAD, stop - 1)), index(min(row + AHEAD, stop - 1))
        for side, column in enumerate((src, dst)):
            _warm_up(ids, column[far])
            if not 0 <= column[near] < len(ids.direct):
                prefetch(ids.keys, ids.table[home_slot(ids.table, column[near])] - 1)
            slots, slot = _place_of(ids, column[index(row)])
            ends[index(2 * row + side)] = slots[slot] - 1


@loop
def _find(
    job: Array, direct: Array, table: Array, keys: Array, src: Array, dst: Array, ends: Array
) -> None:
    first, stop = claim(job)
    while first < stop:
        _look_up(IdIndex(direct, table, keys), src, dst, ends, first, stop)
        first, stop = claim(job)


def find_ids(ids: IdIndex, src: Array, dst: Array, ends: Array) -> None:
    spread(_find, len(src), ROW_WORK * len(src), *ids, frozen(src), frozen(dst), ends)


@loop
def _number(
    direct: Array,
    table: Array,
    keys: Array,
    count: int,
    src: Array,
    dst: Array,
    skip: Array,
    ends: Array,
) -> tuple[int, bool]:
    ids, bits = IdIndex(direct, table, keys), 0
    for row in range(index(len(src))):
        bits |= src[row] | dst[row]
        soon = min(row + index(AHEAD), index(len(src) - 1))
        for side, column in enumerate((src, dst)):
            if ends[index(2) * soon + index(side)] < 0:
                _warm_up(ids, column[soon])
            end = index(2) * row + index(side)
            if ends[end] >= 0:
                continue
            slots, slot = _place_of(ids, column[row])
            if not slots[slot] and not (len(skip) and skip[row]):
                keys[count] = column[row]
                count += 1
                slots[slot] = count
            ends[end] = slots[slot] - 1
    return count, bits < 0


def number_ids(
    ids: IdIndex, count: int, src: Array, dst: Array, skip: Array | None, ends: Array, found: bool
) -> tuple[int, bool]:
    if not found and count and len(src) > AHEAD:
        find_ids(ids, src, dst, ends)
    elif not found:
        ends.fill(-1)
    return _number(*ids, count, frozen(src), frozen(dst), flags(skip), ends)


@loop
def _index(direct: Array, table: Array, keys: Array, count: int) -> None:
    ids = IdIndex(direct, table, keys)
    for vertex in range(count):
        _warm_up(ids, keys[min(vertex + AHEAD, count - 1)])
        slots, slot = _place_of(ids, keys[vertex])
        slots[slot] = vertex + 1


def index_ids(ids: IdIndex, count: int) -> None:
    _index(*ids, count)
