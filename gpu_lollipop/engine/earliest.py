"""The earliest time of a live edge, kept up without reading the whole log."""

from typing import Any

import numpy as np

from gpu_lollipop.engine.clock import FOREVER
from gpu_lollipop.engine.log import NO_TIME, EdgeLog, NetChange
from gpu_lollipop.engine.team import Team
from gpu_lollipop.primitives.buffers import distinct, with_room

# Each delete reads one block of this many edges again, and each answer reads one time a block.
BLOCK = 128


class EarliestTime:
    def __init__(self, xp: Any, team: Team) -> None:
        self._xp, self._team = xp, team
        self._of_block = xp.full(1, FOREVER, np.int64)

    def catch_up(self, log: EdgeLog, change: NetChange) -> None:
        xp, (_, alive, _, time) = self._xp, log.columns
        if change.restart:
            self._of_block = xp.full(1, FOREVER, np.int64)
        if time is None:
            return
        count = -(-log.size // BLOCK)
        self._of_block = with_room(self._of_block, count, FOREVER)
        grown = xp.arange(change.first // BLOCK, count, dtype=np.int32)
        blocks = distinct(xp.concatenate([change.died // BLOCK, grown]))
        edges = xp.minimum(blocks[:, None] * np.int64(BLOCK) + xp.arange(BLOCK), log.size - 1)
        times = time[edges]
        self._of_block[blocks] = xp.where(alive[edges] & (times != NO_TIME), times, FOREVER).min(
            axis=1
        )

    def time(self, otherwise: int | None) -> int:
        """In ticks. With no timed edge it is `otherwise`, and failing that NO_TIME."""
        earliest: int = self._team.combine(self._of_block.min(keepdims=True), "minimum").item()
        if earliest < FOREVER:
            return earliest
        return NO_TIME if otherwise is None else otherwise
