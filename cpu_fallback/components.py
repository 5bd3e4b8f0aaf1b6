"""Lock-free union-find: the higher root is hooked under the lower."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.machine import AHEAD, claim, helper, index, loop, prefetch, swap_if
from gpu_lollipop.cpu_fallback.pairs import known_live
from gpu_lollipop.cpu_fallback.threads import frozen, spread
from gpu_lollipop.primitives.buffers import packed, unpacked
from gpu_lollipop.primitives.layout import Edges, Forest, Pairs, Rows

_NO_KEYS = np.zeros(0, np.int64)


@helper
def _root(parent: Array, vertex: int) -> Array:
    above = parent[index(vertex)]
    higher = parent[index(above)]
    while higher != above:
        parent[index(vertex)] = higher
        vertex, above, higher = above, higher, parent[index(higher)]
    return above


@helper
def _unite(parent: Array, tree: Array, u: int, v: int) -> None:
    a, b = _root(parent, u), _root(parent, v)
    while a != b:
        lower, higher = min(a, b), max(a, b)
        if swap_if(parent, higher, higher, lower):
            tree[2 * higher], tree[2 * higher + 1] = min(u, v), max(u, v)
            return
        a, b = _root(parent, a), _root(parent, b)


@loop
def link_edges_loop(job: Array, parent: Array, tree: Array, ends: Array, alive: Array) -> None:
    first, stop = claim(job)
    while first < stop:
        for edge in range(first, stop):
            u, v = ends[index(2 * edge)], ends[index(2 * edge + 1)]
            if alive[index(edge)] and parent[index(u)] != parent[index(v)]:
                # Only here: where unions are rare, prefetching costs more than it saves.
                soon = index(2 * min(edge + AHEAD, stop - 1))
                prefetch(parent, ends[soon])
                prefetch(parent, ends[soon + index(1)])
                _unite(parent, tree, u, v)
        first, stop = claim(job)


def link_edges(forest: Forest, ends: Array, alive: Array | None) -> None:
    alive = ends[::2] >= 0 if alive is None else alive
    spread(link_edges_loop, len(alive), 4 * len(alive), *forest, ends, alive)


def cut_forest(forest: Forest, edges: Edges, died: Array, pairs: Pairs | None) -> Array:
    ends, tree = unpacked(packed(edges.ends)[died]), packed(forest.tree)
    lower, upper = np.minimum(ends[::2], ends[1::2]), np.maximum(ends[::2], ends[1::2])
    gone = np.sort((upper.astype(np.int64) << 32) | lower)
    named = np.zeros(len(tree) + 1, bool)  # the last is read for -1, no edge
    named[upper] = True
    suspects = named.take(forest.tree[1::2]).nonzero()[0]
    held = tree[suspects]
    cut = suspects[gone[np.minimum(np.searchsorted(gone, held), len(gone) - 1)] == held]
    if pairs is not None and len(cut):
        cut = cut[~known_live(pairs, edges, unpacked(tree[cut]))]
    loose_ends = unpacked(tree[cut])
    tree[cut] = -1
    return loose_ends


@loop
def _link_rows(
    parent: Array, tree: Array, start: Array, size: Array, entries: Array, vertices: Array
) -> None:
    for vertex in vertices:
        for at in range(start[vertex], start[vertex] + size[vertex]):
            if entries[at]:
                _unite(parent, tree, vertex, np.int32(entries[at] - 1))  # type: ignore[arg-type]


def rejoin(forest: Forest, cut: Forest, loose_ends: Array, adjacencies: list[Rows]) -> None:
    forest.parent[:], forest.tree[:] = np.arange(len(forest.parent), dtype=np.int32), -1
    link_edges(forest, cut.tree, None)
    roots, sizes = np.empty_like(cut.parent), np.empty_like(cut.parent)
    summarize(forest.parent[: len(roots)], None, roots, sizes, None, None)
    pieces, trees = roots[loose_ends], cut.parent[loose_ends]
    standing = (sizes[pieces].astype(np.int64) << 32) | pieces
    best, minor = np.zeros(len(roots), np.int64), np.zeros(len(roots), bool)
    np.maximum.at(best, trees, standing)
    minor[pieces] = standing != best[trees]
    strays = minor.take(roots).nonzero()[0].astype(np.int32)
    for rows in adjacencies:
        _link_rows(*forest, rows.start, rows.size, rows.entries, strays)


@loop
def _summarize(parent: Array, keys: Array, roots: Array, sizes: Array, smallest: Array) -> None:
    for vertex in range(len(parent)):
        soon = parent[index(min(vertex + 2 * AHEAD, len(parent) - 1))]
        if soon:  # vertex 0 is the root of most, and always at hand
            prefetch(parent, soon)
            likely = parent[index(parent[index(min(vertex + AHEAD, len(parent) - 1))])]
            prefetch(sizes, likely)
            prefetch(smallest, likely)
        # A parent comes before its child, so it is already flat.
        root = parent[vertex] = roots[vertex] = parent[index(parent[vertex])]
        sizes[vertex] = 0
        sizes[index(root)] += 1
        if len(keys):
            smallest[vertex] = keys[vertex]
            if keys[vertex] < smallest[index(root)]:
                smallest[index(root)] = keys[vertex]


def summarize(
    parent: Array,
    keys: Array | None,
    roots: Array,
    sizes: Array,
    smallest: Array | None,
    figures: Array | None,
) -> None:
    if keys is None:
        keys = smallest = _NO_KEYS
    _summarize(parent, frozen(keys), roots, sizes, smallest)
    if figures is not None:
        figures[0], figures[1] = np.count_nonzero(sizes), sizes.max()
