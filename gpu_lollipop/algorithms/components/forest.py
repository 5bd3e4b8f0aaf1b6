"""Weakly connected components, exact under deletes, by repairing a spanning forest.

Adds are unions. A delete matters only if it takes a forest edge that has no live twin. The forest
is then rebuilt from its surviving edges, and each cut tree's fragments rejoined through the edges
of all but the largest. No vertex is asked whether it is still connected, so a cycle cannot
vouch for its own stale label.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.engine.log import Cursor
from gpu_lollipop.engine.store import Store
from gpu_lollipop.primitives.buffers import unpacked, with_room
from gpu_lollipop.primitives.layout import Forest
from gpu_lollipop.primitives.protocol import Backend

# Repair reads both adjacencies, whose upkeep costs nearly a hundred times more per changed edge
# than a fresh pass spends per edge. Past this share of the edges changed, the fresh pass wins.
MOST_REPAIRED_SHARE = 0.01
SIGN_BIT = -(2**63)


class Labelling(NamedTuple):
    roots: Array  # int32: the lowest vertex of each one's component
    smallest: Array | None  # the smallest integer id, at each root


class Partition(NamedTuple):
    """Of all the store's vertices."""

    components: int
    largest: int
    labelling: Callable[[], Labelling]  # it may be called at any time, from any thread


class Connectivity:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._cursor: Cursor | None = None

    @property
    def tree(self) -> Array:
        """`Forest.tree`, as the last solve left it."""
        return unpacked(self._tree)

    def solve(self) -> Partition:
        store, log = self._store, self._store.log
        change, self._cursor = log.since(self._cursor), None
        removed = len(change.died)
        changed = removed and removed + log.size - change.first
        fresh = change.restart or changed > MOST_REPAIRED_SHARE * log.live
        forest = self._forest(fresh)
        if removed and not fresh:
            pairs = store.pairs.current(log)
            if len(loose_ends := store.backend.cut_forest(forest, log.columns, change.died, pairs)):
                forest = self._repaired(forest, loose_ends)
        added = log.span(0 if fresh else change.first)
        store.backend.link_edges(forest, added.ends, added.alive)
        partition = self._partition(forest)
        self._cursor = log.cursor
        return partition

    def _forest(self, fresh: bool) -> Forest:
        xp, vertices = self._store.backend.xp, self._store.ids.count
        if fresh:
            self._parent, self._tree = xp.zeros(0, np.int32), xp.zeros(0, np.int64)
        if (known := len(self._parent)) < vertices:
            self._parent = with_room(self._parent, vertices)
            self._parent[known:] = xp.arange(known, len(self._parent), dtype=np.int32)
            self._tree = with_room(self._tree, vertices, -1)
        return Forest(self._parent[:vertices], unpacked(self._tree[:vertices]))

    def _repaired(self, cut: Forest, loose_ends: Array) -> Forest:
        store, xp = self._store, self._store.backend.xp
        adjacencies = [store.outgoing(), store.incoming()] if store.directed else [store.outgoing()]
        self._parent, self._tree = xp.empty_like(self._parent), xp.empty_like(self._tree)
        # The last solve left every parent a root.
        store.backend.rejoin(Forest(self._parent, self.tree), cut, loose_ends, adjacencies)
        return self._forest(fresh=False)

    def _partition(self, forest: Forest) -> Partition:
        backend, ids = self._store.backend, self._store.ids
        if not ids.count:
            return Partition(0, 0, lambda: Labelling(forest.parent, ids.keys))
        figures = backend.xp.empty(2, np.int64)
        labelling = summarized(backend, forest.parent, None if ids.text else ids.values, figures)
        count, largest = figures.tolist()
        return Partition(count, largest, lambda: labelling)


def summarized(
    backend: Backend, parent: Array, ids: Array | None, figures: Array | None
) -> Labelling:
    """Flattens `parent`. `ids` are None for text, and `figures` is as for `Backend.summarize`."""
    unsigned = ids is not None and ids.dtype == np.uint64
    keys: Array = ids.view(np.int64) ^ SIGN_BIT if ids is not None and unsigned else ids
    roots, sizes = backend.xp.empty_like(parent), backend.xp.empty_like(parent)
    smallest: Array = None if keys is None else backend.xp.empty_like(keys)
    backend.summarize(parent, keys, roots, sizes, smallest, figures)
    return Labelling(roots, (smallest ^ SIGN_BIT).view(np.uint64) if unsigned else smallest)
