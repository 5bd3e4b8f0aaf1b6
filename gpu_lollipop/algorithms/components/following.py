"""Components under small changes, at a cost that follows the vertices that move.

Each vertex has the number of its group. An add renumbers the smaller of two groups. A delete
matters only if its edge vouches for a group: at first the edges of a spanning forest do, and a
filter of bits holds them, which errs only toward doubt. Then a search runs from both ends at one
pace (Even and Shiloach, 1981). If the two meet, their path vouches from then on. If one runs out,
it has listed a new component, for about the cost of its own edges. The other deleted edges of that
part then count as edges of the vertex that it hung on, since the rest may have relied on them.
"""

from functools import partial

import numpy as np

from gpu_lollipop import cpu_fallback
from gpu_lollipop.algorithms.components.forest import Labelling, Partition, summarized
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback import groups as loops
from gpu_lollipop.engine.log import NetChange
from gpu_lollipop.engine.patched import Patched, Patches
from gpu_lollipop.engine.store import Store
from gpu_lollipop.primitives.buffers import with_room

# A change is given up after this many steps for each vertex, about the cost of repairing a forest.
MOST_STEPS = 2
# The filter starts with at least this many bits for each vertex. When an eighth are set, too many
# deletes raise a false doubt, and it is made again.
FILTER_BITS, FULLEST = 32, 1 / 8
MOST_NUMBERS = 2**30  # well within int32


class Follower:
    def __init__(self, store: Store, roots: Array, tree: Array) -> None:
        self._store, self._column = store, Patched(roots)
        vouching = np.zeros(1 << (FILTER_BITS // 8 * len(roots)).bit_length(), np.uint8)
        none = np.zeros(0, np.int32)
        self._groups = loops.Groups(np.zeros(loops.FIGURES, np.int64), vouching, *[none] * 6)
        self._search = loops.Search(*[none] * 4)
        self._make_room(store.ids.count)
        loops.begin(self._groups, roots, tree)

    def follow(self, change: NetChange) -> Partition | None:
        """None if a pass over all vertices is the better way. This one is then spoiled."""
        store, log, vertices = self._store, self._store.log, self._store.ids.count
        known, figures = self._column.length, self._groups.figures
        self._make_room(int(figures[loops.NUMBERED]) + vertices - known + len(change.died))
        groups = self._groups
        figures[loops.MOVED], figures[loops.STEPS_LEFT] = 0, MOST_STEPS * vertices
        if known < vertices or len(change.died):
            self._split(known, change)
        if change.first < log.size:
            loops.merge(groups, *log.span(change.first)[:2])
        numbered, count, largest, vouched, moves, stamp, steps_left = figures.tolist()
        worn = vouched > FULLEST * 8 * len(groups.vouching) or max(numbered, stamp) > MOST_NUMBERS
        if steps_left < 0 or worn:
            return None
        moved = groups.moved[:moves]
        self._column = self._column.patched(Patches(moved, groups.group[moved]), vertices)
        ids = None if store.ids.text else store.ids.values
        return Partition(count, largest, partial(_labelling, self._column, numbered, ids))

    def _split(self, known: int, change: NetChange) -> None:
        store, (ends, counted, _, _) = self._store, self._store.log.removed(change)
        doubts = np.empty_like(ends)
        if count := loops.admit(self._groups, known, store.ids.count, ends, counted, doubts):
            sides = store.outgoing(), store.incoming() if store.directed else None
            rows = tuple((side.start, side.size, side.entries) for side in sides if side)
            loops.split(self._groups, self._search, rows, doubts[:count])

    def _make_room(self, groups: int) -> None:
        """There are never fewer group numbers than vertices, so one length serves every array."""
        if len(self._groups.size) <= groups:
            grown = (with_room(column, groups + 1) for column in self._groups[2:])
            self._groups = loops.Groups(*self._groups[:2], *grown)
            self._search = loops.Search._make(with_room(each, groups + 1) for each in self._search)


def _labelling(column: Patched, numbered: int, ids: Array | None) -> Labelling:
    roots = np.empty(column.length, np.int32)
    loops.name_by_lowest(column.whole(), np.zeros(numbered, np.int32), roots)
    return Labelling(roots, None) if ids is None else summarized(cpu_fallback, roots, ids, None)
