"""The sums behind the bound, carried over a small change.

Each is a sum of integers that depend on one vertex alone. So taking out the touched vertices' terms
before the change, and putting them back after it, gives the very bits of measuring all vertices.
"""

import numpy as np

from gpu_lollipop.algorithms.pagerank.teleport import Shares
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.engine.patched import Patches
from gpu_lollipop.primitives.layout import BASE, HIGHEST_TOTAL, NET, TOTAL, UNSETTLED, Flow, Goal


class Sums:
    """Made before the change, from the last answer and the distinct vertices that it touches."""

    def __init__(self, flow: Flow, shares: Shares, goal: Goal, touched: Array) -> None:
        from gpu_lollipop.cpu_fallback.sums import add_terms

        self._add_terms, self._weighing = add_terms, shares.weighing
        self._tally = np.zeros(len(flow.tally), np.int64)
        self._tally[BASE : NET + 1] = flow.tally[BASE : NET + 1]
        self.patches = Patches(touched, np.empty(len(touched), np.int64))  # of x
        self._add(flow, goal, -1)

    def complete(self, flow: Flow, shares: Shares, goal: Goal) -> bool:
        """After the change, fill in the flow's tally, unless all vertices must be measured.

        They must if the seeds' shares have changed, or if any sum is near to overflowing.
        """
        tally = self._tally
        sound = (
            shares.weighing == self._weighing
            and int(tally[BASE]) * shares.total <= HIGHEST_TOTAL
            and self._add(flow, goal, 1) <= HIGHEST_TOTAL
            and tally[TOTAL] + tally[UNSETTLED] <= HIGHEST_TOTAL  # which holds OUTFLOW under it
        )
        if sound:
            flow.tally[:] = tally
        return bool(sound)

    def _add(self, flow: Flow, goal: Goal, sign: int) -> float:
        state = flow.share, flow.inflow, flow.degree, flow.sent, flow.root_weight
        vertices, xs = self.patches
        return self._add_terms(self._tally, *state, *goal, vertices, sign, xs)
