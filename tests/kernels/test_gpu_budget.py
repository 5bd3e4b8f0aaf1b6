"""What a refresh asks of the GPU, counted on the stand-in: none of it may grow with the graph."""

from copy import deepcopy

import numpy as np
import pytest

import gpu_lollipop as gl
from gpu_lollipop.data.events import Events, concat
from gpu_lollipop.data.times import Times
from gpu_lollipop.generating import generate
from gpu_lollipop.primitives.layout import TALLY_LENGTH

SIZES = (60_000, 1_000_000)  # both large enough to push frontiers
ADDS = DELETES = 100
BATCHES, WARM_UP = 8, 2  # the first build the indexes and the scratch space
LAUNCHES, ALLOCATIONS, WAITS = {False: 45, True: 100}, 36, 12
# Two 32-bit ids and a flag, and then a weight and a time.
BYTES_PER_EVENT = {False: 9, True: 25}


def counted_refreshes(counters, edges, tol, windowed):
    """For each batch: the counts of applying it, of PageRank, of components and of the top 10."""
    events = concat(list(generate("communities", edges + BATCHES * ADDS)))
    weights = np.random.default_rng(0).lognormal(0, 2, len(events))

    def batch(rows, delete, ticks):
        extra = (weights[rows], Times(ticks, 0, False)) if windowed else ()
        return Events(events.src[rows], events.dst[rows], delete, *extra)

    def counted(step, *arguments):
        counters.reset()
        outcome = step(*arguments)
        counts.append(deepcopy(counters))
        return outcome

    graph = gl.StreamGraph(backend="gpu", tol=tol, window=edges if windowed else None)
    graph.apply(batch(np.arange(edges), None, np.arange(edges)))
    graph.pagerank(), graph.components()
    for number in range(BATCHES):
        first, counts = edges + number * ADDS, []
        rows = np.r_[first + np.arange(ADDS), 5000 + np.arange(DELETES) * 500 + number]
        counted(graph.apply, batch(rows, rows < edges, first + np.arange(len(rows)) // 2))
        ranks = counted(graph.pagerank)
        assert counted(lambda: graph.components().count) > 0
        assert len(counted(ranks.top, 10)) == 10
        assert graph.unmatched_deletes == 0
        if number >= WARM_UP:
            yield counts


@pytest.mark.parametrize(("windowed", "allowance"), [(False, 1), (True, 1.5)])
@pytest.mark.parametrize("edges", SIZES)
def test_a_refresh_keeps_to_its_budget(stand_in, edges, windowed, allowance):
    for steps in counted_refreshes(stand_in, edges, 1e-3, windowed):
        assert sum(step.launches for step in steps) <= LAUNCHES[windowed]
        assert sum(step.allocations for step in steps) <= allowance * ALLOCATIONS
        assert sum(step.host_waits for step in steps) <= allowance * WAITS
        apply, pagerank, components, top = steps
        assert apply.bytes_to_device <= (ADDS + DELETES) * BYTES_PER_EVENT[windowed]
        assert pagerank.bytes_to_device == components.bytes_to_device == top.bytes_to_device == 0
        assert pagerank.bytes_to_host <= pagerank.host_waits * 8 * TALLY_LENGTH
        assert apply.bytes_to_host + components.bytes_to_host + top.bytes_to_host <= 1500


@pytest.mark.parametrize("edges", SIZES)
def test_a_tighter_tolerance_costs_only_its_rounds(stand_in, edges):
    for _, pagerank, _, _ in counted_refreshes(stand_in, edges, 1e-6, windowed=False):
        bursts = pagerank.kernels["correlate"]
        assert 0 < bursts <= 6
        assert pagerank.launches <= 14 + 6 * bursts
        assert pagerank.host_waits <= 5 + bursts
        assert pagerank.allocations <= 12
