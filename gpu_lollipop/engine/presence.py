"""The vertices that a window has not passed, kept up from those that arrive and leave."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.engine.log import NO_TIME, Cursor, EdgeLog
from gpu_lollipop.engine.patched import Patched, Patches
from gpu_lollipop.primitives.buffers import with_room


class Presence:
    """Of one moment. It never changes."""

    def __init__(self, here: Patched, count: int) -> None:
        self.here, self.count = here, count

    @classmethod
    def of(cls, here: Array) -> Presence:
        vertices = here.nonzero()[0]
        presence = cls(Patched(here), len(vertices))
        presence.vertices = None if len(vertices) == len(here) else vertices
        return presence

    @cached_property
    def vertices(self) -> Array | None:
        """None when that is all of the store's."""
        return None if self.count == self.here.length else self.here.whole().nonzero()[0]


class Census:
    """It must be replaced when `last_seen` changes other than by edges that the log gains."""

    def __init__(self) -> None:
        self._last: tuple[Cursor, Presence] | None = None
        self._departures: _Departures | None = None

    def take(
        self, log: EdgeLog, last_seen: Array, horizon: int, few: Callable[[int], bool]
    ) -> Presence:
        last, self._last = self._last, None
        change = log.since(last[0] if last else None)
        if last and not change.restart and few(change.size(log)):
            earlier = last[1]
            self._departures = self._departures or _Departures(earlier, last_seen)
            flips = self._departures.follow(log.span(change.first).ends, last_seen, horizon)
            count = earlier.count + 2 * int(np.count_nonzero(flips.values)) - len(flips.values)
            presence = Presence(earlier.here.patched(flips, len(last_seen)), count)
        else:
            self._departures, presence = None, Presence.of(last_seen > horizon)
        self._last = log.cursor, presence
        return presence


class _Departures:
    """A heap that holds each present vertex once, under a time at which it was seen."""

    def __init__(self, presence: Presence, last_seen: Array) -> None:
        from gpu_lollipop.cpu_fallback import presence as loops

        self._follow = loops.follow_presence
        self._keys, self._queued = np.zeros(0, np.int64), np.zeros(0, np.int32)
        self._here, self._flipped = np.zeros(0, bool), np.zeros(0, np.int32)
        self._size = 0
        self.follow(presence.here.whole().nonzero()[0].astype(np.int32), last_seen, NO_TIME)

    def follow(self, seen: Array, last_seen: Array, horizon: int) -> Patches:
        """Those that came or went, given all that were seen since."""
        if len(self._here) <= len(last_seen):
            self._keys, self._queued, self._here, self._flipped = (
                with_room(column, len(last_seen) + 1)
                for column in (self._keys, self._queued, self._here, self._flipped)
            )
        state = self._keys, self._queued, self._size, self._here, self._flipped
        self._size, flips = self._follow(*state, seen, last_seen, horizon)
        return Patches(self._flipped[:flips], self._here[self._flipped[:flips]])
