"""Components under a small change: see algorithms/components/following.py."""

from typing import NamedTuple

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.machine import helper, index, loop, mix, whole

# The slots of `Groups.figures`.
(
    NUMBERED,  # group numbers handed out; none is used again
    COUNT,  # of groups that have members
    LARGEST,
    VOUCHED,  # edges entered in the filter
    MOVED,  # vertices listed in `moved`
    STAMP,  # the last that a search used
    STEPS_LEFT,  # negative once the work was given up
    FIGURES,
) = range(8)

# An adjacency's start, size and entries.
type Row = tuple[Array, Array, Array]
# Of a search: the head of its queue, how many entries of the head's rows it has read, and the tail.
type Side = tuple[int, int, int]
MET = -2
# Entries of a row that a side reads in its turn. Two hubs' sides meet long before their rows end.
STRIDE = 8


class Groups(NamedTuple):
    """All but the first two are int32."""

    figures: Array  # int64
    vouching: Array  # uint8: a bit, by hash, for each edge that a group's connection rests on
    group: Array  # by vertex
    after: Array  # by vertex: each group's members form a ring
    before: Array
    size: Array  # by group
    sized: Array  # by size: how many groups have it
    moved: Array  # the vertices that this change gave a group; they may repeat


class Search(NamedTuple):
    """Work space, int32."""

    seen: Array  # by vertex: the stamp of the side that reached it
    source: Array  # by vertex: whence, or itself where a side began
    queue: Array  # one side's vertices from the front, the other's from the back
    anchor: Array  # for each group that this change split off: a vertex that it hung on


@helper
def _bit(vouching: Array, u: int, v: int) -> Array:
    key = (np.int64(min(u, v)) << 32) | np.int64(max(u, v))
    return whole(mix(key) & index(8 * len(vouching) - 1))


@helper
def _vouch(groups: Groups, u: int, v: int) -> None:
    bit = _bit(groups.vouching, u, v)
    groups.vouching[bit >> 3] |= 1 << (bit & 7)
    groups.figures[VOUCHED] += 1


@helper
def _resize(groups: Groups, group: int, size: int) -> None:
    old, figures = groups.size[group], groups.figures
    groups.size[group] = size
    groups.sized[old] -= old > 0
    groups.sized[size] += size > 0
    figures[COUNT] += whole(size > 0) - whole(old > 0)
    figures[LARGEST] = max(figures[LARGEST], size)


@helper
def _seat(groups: Groups, vertex: int, beside: int) -> None:
    """Put a vertex that is in no ring into that of another, or with itself in one of its own."""
    following = vertex if vertex == beside else groups.after[beside]
    groups.after[beside], groups.before[vertex] = vertex, beside
    groups.after[vertex], groups.before[following] = following, vertex


@helper
def _move(groups: Groups, vertex: int, group: int) -> None:
    groups.group[vertex] = group
    groups.moved[groups.figures[MOVED]] = vertex
    groups.figures[MOVED] += 1


@helper
def _afford(groups: Groups, steps: int, moves: int) -> bool:
    figures = groups.figures
    figures[STEPS_LEFT] -= steps
    if figures[MOVED] + moves > len(groups.moved):
        figures[STEPS_LEFT] = -1
    return bool(figures[STEPS_LEFT] >= 0)


@loop
def begin(groups: Groups, roots: Array, tree: Array) -> None:
    """From a spanning forest, whose roots come before their trees."""
    for vertex in range(len(roots)):
        root = groups.group[vertex] = roots[vertex]
        _seat(groups, vertex, root)
        _resize(groups, root, groups.size[root] + 1)
        if tree[2 * vertex] >= 0:
            _vouch(groups, tree[2 * vertex], tree[2 * vertex + 1])
    groups.figures[NUMBERED] = len(roots)


@loop
def admit(
    groups: Groups, known: int, vertices: int, ends: Array, alive: Array, doubts: Array
) -> int:
    """Give each new vertex a group, and list the ends of those removed edges that may vouch."""
    count = 0
    for vertex in range(known, vertices):
        _seat(groups, vertex, vertex)
        _move(groups, vertex, groups.figures[NUMBERED])
        _resize(groups, groups.figures[NUMBERED], 1)
        groups.figures[NUMBERED] += 1
    for edge in range(len(alive)):
        u, v = ends[2 * edge], ends[2 * edge + 1]
        bit = _bit(groups.vouching, u, v)
        if alive[edge] and groups.vouching[bit >> 3] >> (bit & 7) & 1:
            doubts[count], doubts[count + 1] = u, v
            count += 2
    return count


@helper
def _vouch_for_path(groups: Groups, search: Search, vertex: int) -> None:
    while search.source[vertex] != vertex:
        _vouch(groups, vertex, search.source[vertex])
        vertex = search.source[vertex]


@helper
def _advance(groups: Groups, search: Search, rows: tuple[Row, ...], side: Side, way: int) -> Side:
    """Queue more of the head's neighbours in its group. The tail is MET if the sides meet."""
    head, taken, tail = side
    vertex, longest = search.queue[head], 0
    stamp, group = search.seen[vertex], groups.group[vertex]
    for start, size, entries in rows:
        longest, left = max(longest, size[vertex]), size[vertex] - taken
        # Newest first, since a window takes the oldest edges next.
        for offset in range(left - 1, max(left - STRIDE, 0) - 1, -1):
            groups.figures[STEPS_LEFT] -= 1
            other = whole(entries[index(start[vertex] + offset)]) - 1
            if other < 0 or search.seen[index(other)] == stamp:
                continue
            if search.seen[index(other)] == stamp ^ 1:
                _vouch(groups, vertex, other)
                _vouch_for_path(groups, search, vertex)
                _vouch_for_path(groups, search, other)
                return head, taken, MET
            if groups.group[index(other)] == group:
                search.seen[index(other)], search.source[index(other)] = stamp, vertex
                search.queue[index(tail)] = other
                tail += way
    return (head, taken + STRIDE, tail) if taken + STRIDE < longest else (head + way, 0, tail)


@helper
def _cut_off(
    groups: Groups, search: Search, rows: tuple[Row, ...], u: int, v: int
) -> tuple[int, int]:
    """Search from both until they meet. If one side ends first, returns its span of the queue."""
    queue, last = search.queue, len(search.queue) - 1
    groups.figures[STAMP] += 2
    search.seen[u], search.seen[v] = groups.figures[STAMP], groups.figures[STAMP] + 1
    search.source[u], search.source[v], queue[0], queue[last] = u, v, u, v
    sides, way = ((0, 0, 1), (last, 0, last - 1)), 1
    while _afford(groups, 1, 0):
        head, _, tail = side = _advance(groups, search, rows, sides[0], way)
        if tail == MET:
            break
        if head == tail:
            return (0, tail) if way > 0 else (tail + 1, last + 1)
        sides, way = (sides[1], side), -way
    return 0, 0


@helper
def _split_off(groups: Groups, search: Search, first: int, stop: int) -> None:
    figures, leader = groups.figures, search.queue[first]
    old, new = groups.group[leader], figures[NUMBERED]
    figures[NUMBERED] += 1
    for at in range(first, stop):
        vertex = search.queue[at]
        before, after = groups.before[vertex], groups.after[vertex]
        groups.after[before], groups.before[after] = after, before
        _seat(groups, vertex, leader)
        _move(groups, vertex, new)
        if search.source[vertex] != vertex:
            _vouch(groups, vertex, search.source[vertex])
    _resize(groups, new, stop - first)
    _resize(groups, old, groups.size[old] - (stop - first))
    while not groups.sized[figures[LARGEST]]:
        figures[LARGEST] -= 1


@helper
def _stand_in(groups: Groups, search: Search, vertex: int, first_new: int) -> int:
    """The vertex, or if its part was split off, the one that this hung on."""
    while groups.group[vertex] >= first_new:
        vertex = search.anchor[groups.group[vertex] - first_new]
        groups.figures[STEPS_LEFT] -= 1
    return vertex


@loop
def split(groups: Groups, search: Search, rows: tuple[Row, ...], doubts: Array) -> None:
    first_new = groups.figures[NUMBERED]
    for end in range(0, len(doubts), 2):
        u = _stand_in(groups, search, doubts[end], first_new)
        v = _stand_in(groups, search, doubts[end + 1], first_new)
        first, stop = (0, 0) if u == v else _cut_off(groups, search, rows, u, v)
        if not _afford(groups, 0, stop - first):
            return
        if first < stop:
            search.anchor[groups.figures[NUMBERED] - first_new] = u if first else v
            _split_off(groups, search, first, stop)


@loop
def merge(groups: Groups, ends: Array, alive: Array) -> None:
    """The smaller group's members join the larger."""
    group, size, after, before = groups.group, groups.size, groups.after, groups.before
    for edge in range(len(alive)):
        u, v = ends[2 * edge], ends[2 * edge + 1]
        if not alive[edge] or group[u] == group[v]:
            continue
        if size[group[u]] < size[group[v]]:
            u, v = v, u
        kept, gone = group[u], group[v]
        if not _afford(groups, size[gone], size[gone]):
            return
        _vouch(groups, u, v)
        for _ in range(size[gone]):
            _move(groups, v, kept)
            v = after[v]
        next_u, next_v = after[u], after[v]
        after[u], before[next_v], after[v], before[next_u] = next_v, u, next_u, v
        _resize(groups, kept, size[kept] + size[gone])
        _resize(groups, gone, 0)


@loop
def name_by_lowest(group: Array, lowest: Array, roots: Array) -> None:
    """`lowest` is zeros, with a place for each group."""
    for vertex in range(len(group)):
        if not lowest[index(group[vertex])]:
            lowest[index(group[vertex])] = vertex + 1
        roots[vertex] = lowest[index(group[vertex])] - 1
