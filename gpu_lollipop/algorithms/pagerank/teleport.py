"""Where PageRank's teleport lands: on every vertex, or on the seeds that are in the graph."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gpu_lollipop.algorithms.seeds import Lookup
from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.engine.presence import Presence
from gpu_lollipop.engine.store import Store
from gpu_lollipop.primitives.buffers import with_room


class Shares(NamedTuple):
    share: Array | None  # float64 per vertex; None when it is 1 everywhere
    total: float
    seeds: int  # how many are in the graph; 0 too when none were given
    weighing: int = 0  # between answers with the same, only vertices that came or went differ

    @property
    def seeded(self) -> bool:
        return self.seeds > 0

    def teleport(self, base: float) -> Array | int:
        """What lands on each vertex."""
        return int(base) if self.share is None else (base * self.share).astype(np.int64)


class Teleport:
    """Keeps its last answer, and changes only the shares of vertices that came or went."""

    def __init__(self, store: Store, seeds: Mapping[Any, float] | None) -> None:
        self._store = store
        seeds = {seed: weight for seed, weight in (seeds or {}).items() if weight > 0}
        self._lookup = Lookup(store, list(seeds))
        self._weights = np.array(list(seeds.values()), np.float64)
        self._even: tuple[Presence, Array] | None = None
        self._last: tuple[Array, Array, int] | None = None  # each seed's vertex or -1; the answer
        self._known = 0  # vertices, when the seeds were looked up
        self._weighing = 0

    def shares(self, presence: Presence | None, steady: bool) -> Shares | None:
        """None while it has nowhere to land.

        `steady` says that since the last call no vertex was renumbered, left or came back.
        """
        vertices = self._store.ids.count
        if len(self._weights):
            complete = self._last is not None and self._last[2] == len(self._weights)
            if not (steady and (complete or self._known == vertices)):
                self._find_seeds()
            if self._last is None:
                return None
            seeds, share, count = self._last
            self._last = seeds, (share := with_room(share, vertices)), count
            return Shares(share[:vertices], 1.0, count, self._weighing)
        if presence is None or presence.count == vertices:
            return Shares(None, vertices, 0)
        return Shares(self._on_present(presence), presence.count, 0)

    def _on_present(self, presence: Presence) -> Array:
        even, self._even, vertices = self._even, None, presence.here.length
        if even and self._store.short_cuts and (flips := presence.here.since(even[0].here)):
            share = with_room(even[1], vertices)
            share.put(*flips)
        else:
            share = presence.here.whole().astype(np.float64)
        self._even = presence, share
        return share[:vertices]

    def _find_seeds(self) -> None:
        store, backend, xp = self._store, self._store.backend, self._store.backend.xp
        seeds, self._known = self._lookup.vertices(), store.ids.count
        if store.clock.window is not None:
            seeds = xp.where(store.last_seen[xp.maximum(seeds, 0)] > store.clock.horizon, seeds, -1)
        if self._last is None or not xp.array_equal(self._last[0], seeds):
            self._last, self._weighing = None, self._weighing + 1
            share, found = xp.zeros(store.ids.count, np.float64), seeds >= 0
            if len(weights := self._weights[to_host(found)]):
                weights /= weights.max()
                share[seeds[found]] = backend.upload(weights / math.fsum(weights))
                self._last = seeds, share, len(weights)
