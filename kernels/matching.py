"""Launchers for matching.cu, which must act out each pair's events in order.

An event that is alone in its pair acts at once. The others are sorted, and a thread takes each
pair's. A hot pair would keep that thread busy for long, so its queue is read from the log into an
array, where all of its edges find their events together.
"""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.kernels import launch as cuda
from gpu_lollipop.kernels.workspace import Workspace, pair_table, sparse_slots
from gpu_lollipop.primitives.layout import Edges, Pairs

# Up to this many events that repeat a pair are sorted within the launch that finds them.
MOST_RANKED = 1024
# A pair is hot once its events would take a thread longer than a pass over the log takes the card.
# By estimate: an event waits half a microsecond for memory, in which a card reads so many edges.
FEWEST_HOT_EVENTS, EDGES_PER_HOT_EVENT = 1024, 1 << 16
# Work space is kept between batches only while allocating it would take much of their time.
LONGEST_KEPT = 1 << 16
# The 32-bit words of a `HotPair` and of a `Turn`.
HOT_PAIR_WORDS, TURN_WORDS = 4, 3


class MatchingKernels(Workspace):
    def match_events(
        self,
        pairs: Pairs,
        edges: Edges,
        ends: Array,
        added: Array,
        horizon: Array | None,
        replace: bool,
        victims: Array,
    ) -> None:
        xp, count, slots = self.xp, len(added), sparse_slots(len(added))
        index = *pair_table(pairs, edges.ends), pairs.twin
        events = edges.time, added, horizon, replace, victims
        args = *index, edges.alive if pairs.expiring else None, *events
        keys, repeated = self._space("keys", count, np.int64), self._space("repeated", count, bool)
        space = self._space("seen", slots, np.int32), slots, keys, repeated
        ranking = self.scratch("listed", 2 * MOST_RANKED, np.int64), MOST_RANKED, self.work
        cuda.launch("matching", "match_events", count, *args, ends, count, *space, *ranking)
        if count <= MOST_RANKED or self.answers(1)[0] <= MOST_RANKED:
            return
        order = repeated.nonzero()[0]
        order = order[xp.argsort(keys[order], kind="stable")]
        runs = order, keys, len(order)
        most = max(FEWEST_HOT_EVENTS, len(edges.alive) // EDGES_PER_HOT_EVENT)
        cuda.launch("matching", "match_runs", len(order), *args, *runs, most)
        if len(order) <= most or not len(hot := _longer_runs(keys[order], most)):
            return
        queue = self._hot_edges(edges, pairs.directed, hot, 2 * len(order))
        zeros = xp.zeros(HOT_PAIR_WORDS * len(hot) + TURN_WORDS * len(queue), np.int32)
        found = hot, len(hot), queue, len(queue), xp.empty(len(order), np.int32), zeros, self.work
        items = max(len(order), len(queue))
        cuda.launch("matching", "match_hot_pairs", items, *index, *events, *runs, *found)

    def carry_pairs(self, pairs: Pairs, ends: Array, old_twin: Array, ranks: Array) -> None:
        args = *pair_table(pairs, ends), pairs.twin, old_twin, len(old_twin), ranks, self.work
        cuda.launch("matching", "carry_pairs", len(pairs.table), *args)

    def enter_pairs(self, pairs: Pairs, edges: Edges) -> None:
        args = *pair_table(pairs, edges.ends), pairs.twin, edges.alive, len(edges.alive)
        cuda.launch("matching", "enter_pairs", len(edges.alive), *args)

    def _space(self, name: str, length: int, dtype: type) -> Array:
        kept = length <= LONGEST_KEPT
        return self.scratch(name, length, dtype) if kept else self.xp.empty(length, dtype)

    def _hot_edges(self, log: Edges, directed: bool, hot: Array, room: int) -> Array:
        """Their live edges, staged adds included: pair by pair, and oldest first."""
        queue, count = self.xp.empty(room, np.int64), len(log.alive)
        args = log.ends, log.alive, count, directed, hot, len(hot), queue, room, self.work
        cuda.launch("matching", "find_hot_edges", max(count, 1), *args)
        if (length := self.answers(1)[0]) > room:
            return self._hot_edges(log, directed, hot, length)
        return self.xp.sort(queue[:length])


def _longer_runs(keys: Array, most: int) -> Array:
    """Those of the sorted keys that come more than `most` times, once each."""
    longer = keys[most:] == keys[:-most]
    longer[1:] &= keys[1:-most] != keys[: -most - 1]
    return keys[most:][longer]
