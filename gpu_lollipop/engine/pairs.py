"""Finds the oldest live edge of a pair in constant time, however many twins it has."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.engine.log import CARRIED_SHARE, Cursor, EdgeLog
from gpu_lollipop.primitives.buffers import aligned_zeros, fetch, packed, resized, unpacked
from gpu_lollipop.primitives.layout import BUCKET_SLOTS, BUCKET_WORDS, Pairs
from gpu_lollipop.primitives.protocol import Backend

# How full the table is when it is built, when it is given up for a larger one, and that one then.
# A delete frees its slot, so a graph of steady size keeps its first.
FIRST_LOAD, FULLEST, GROWN_LOAD = 0.78, 0.88, 0.44
# An edge that expires keeps its slot until the next compaction, so this table starts emptier.
FIRST_EXPIRING_LOAD = 0.55
# A table under this share of its first load shrinks, unless it has grown since the last compaction.
EMPTIEST = 0.8
# A bucket never forgets that a pair has passed it, which slowly lengthens searches. So the table is
# built again after this many adds for each slot.
MOST_TURNOVER = 3
# Catching up goes in slices, so that its work space does not grow with the graph.
CATCH_UP_SLICE = 1 << 21


class PairIndex:
    """Unless edges are `expiring`, the only ones to die are those that `match` names."""

    def __init__(self, backend: Backend, directed: bool, expiring: bool) -> None:
        self._backend = backend
        self._directed, self._expiring = directed, expiring
        self._pairs: Pairs | None = None
        self._cursor: Cursor | None = None
        self._first_load = FIRST_EXPIRING_LOAD if expiring else FIRST_LOAD
        self._slots = self._entered = 0
        self._has_grown = False

    def match(
        self,
        log: EdgeLog,
        size: int,
        ends: Array,
        added: Array,
        horizon: Array | None,
        replace: bool,
    ) -> Array:
        """The edge that each event removes, or -1. The adds are staged in `log` up to `size`."""
        backend, xp = self._backend, self._backend.xp
        pairs = self._caught_up(log, size)
        victims = xp.empty(len(added), np.int32)
        backend.match_events(pairs, log.span(0, size), ends, added, horizon, replace, victims)
        self._cursor = Cursor(log.cursor.epoch, size, log.dead)
        return victims

    def current(self, log: EdgeLog) -> Pairs | None:
        """The index, if it is of this log. It may lack the latest adds."""
        return self._pairs if self._indexed(log) else None

    def carry_over(self, old: EdgeLog, ranks: Array, new: EdgeLog, renumbered: bool) -> None:
        """Follow a compaction. Unless the vertices are `renumbered`, each pair keeps its slot."""
        xp, indexed, pairs = self._backend.xp, self._indexed(old), self._pairs
        self._pairs = self._cursor = None
        if not (pairs and indexed) or indexed < CARRIED_SHARE * old.size:
            return
        carried = new.size - fetch(xp.count_nonzero(old.span(indexed).alive))[0]
        old_twin = pairs.twin[:indexed]
        pairs = pairs._replace(twin=xp.zeros(new.capacity, np.int32))
        self._backend.carry_pairs(pairs, new.columns.ends, old_twin, ranks)
        sparse = not self._has_grown and new.size < EMPTIEST * self._first_load * self._slots
        if renumbered or sparse:
            pairs = self._entered_afresh(pairs.twin, new, carried, new.size, self._first_load)
        self._has_grown = False
        self._pairs, self._cursor = pairs, new.cursor._replace(size=carried)

    def _indexed(self, log: EdgeLog) -> int:
        cursor = self._cursor
        return cursor.size if cursor and cursor.epoch is log.cursor.epoch else 0

    def _caught_up(self, log: EdgeLog, size: int) -> Pairs:
        xp, (pairs, indexed) = self._backend.xp, self._reserve(log, size)
        for first in range(indexed, log.size, CATCH_UP_SLICE):
            stop = min(first + CATCH_UP_SLICE, log.size)
            edges, known = xp.arange(first, stop, dtype=np.int32), log.span(0, stop)
            ends = known.ends[2 * first :]
            if log.dead and (self._expiring or not indexed):
                live = known.alive[first:].nonzero()[0]
                edges, ends = edges[live], unpacked(packed(ends)[live])
            victims = xp.empty(len(edges), np.int32)
            self._backend.match_events(pairs, known, ends, edges, None, False, victims)
        return pairs

    def _reserve(self, log: EdgeLog, size: int) -> tuple[Pairs, int]:
        """An index with room for the log at this size, and how many of its edges it has."""
        pairs, indexed, xp = self._pairs, self._indexed(log), self._backend.xp
        held = size if self._expiring else size - log.dead
        outgrown = indexed > 0 and held > FULLEST * self._slots
        self._entered += size - indexed
        if not (pairs and indexed) or outgrown or self._entered > MOST_TURNOVER * self._slots:
            # Expired edges may still be queued, and are shed by starting from the log.
            indexed = 0 if self._expiring else indexed
            twin = pairs.twin if pairs and indexed else xp.zeros(0, np.int32)
            pairs = self._pairs = self._cursor = None
            load = GROWN_LOAD if outgrown else self._first_load
            pairs = self._entered_afresh(twin, log, indexed, held, load)
            self._has_grown |= outgrown
        if len(pairs.twin) < size:
            pairs = pairs._replace(twin=resized(pairs.twin, log.capacity))
        self._pairs = pairs
        return pairs, indexed

    def _entered_afresh(
        self, twin: Array, log: EdgeLog, indexed: int, held: int, load: float
    ) -> Pairs:
        """A table for the queues in `twin`, which `held` edges would fill to this load."""
        buckets = int(held / load / BUCKET_SLOTS) + 1
        table = aligned_zeros(self._backend.xp, buckets * BUCKET_WORDS, np.uint32)
        pairs = Pairs(table, twin, self._directed, self._expiring)
        if indexed:
            self._backend.enter_pairs(pairs, log.span(0, indexed))
        self._slots, self._entered = buckets * BUCKET_SLOTS, held
        return pairs
