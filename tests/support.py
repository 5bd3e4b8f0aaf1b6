"""Shared by the engine's tests."""

from contextlib import contextmanager

import numpy as np
import pytest

from gpu_lollipop.algorithms import colouring, spreading, triangles
from gpu_lollipop.algorithms.components import forest as components
from gpu_lollipop.algorithms.pagerank import descent
from gpu_lollipop.engine import adjacency, ids, store
from gpu_lollipop.kernels import matching
from gpu_lollipop.verify import checking


@contextmanager
def large_graph_paths(reclaiming=True):
    """Make small graphs push frontiers, repair forests, have hot pairs and reclaim."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(descent, "FEWEST_EDGES_TO_PUSH", 0)
        patch.setattr(descent, "PUSH_COST", 1.5)
        patch.setattr(descent, "COLD_ROUNDS", 0)
        patch.setattr(descent, "LARGE_CHANGE", 9)
        patch.setattr(components, "MOST_REPAIRED_SHARE", 1e9)
        patch.setattr(spreading, "MOST_REPAIRED_SHARE", 1e9)
        patch.setattr(colouring, "MOST_REPAIRED_SHARE", 1e9)
        patch.setattr(triangles, "MOST_RECOUNTED_SHARE", 1e9)
        if reclaiming:
            patch.setattr(store, "FEWEST_RECLAIMED", 2)
            patch.setattr(store, "RECLAIM_SHARE", 0.2)
        patch.setattr(matching, "MOST_RANKED", 8)
        patch.setattr(matching, "FEWEST_HOT_EVENTS", 2)
        patch.setattr(ids, "SMALLEST_SLICE", 8)
        patch.setattr(ids, "FEWEST_REVIEWED", 0)
        patch.setattr(adjacency, "FEWEST_CLOSED", 0)
        patch.setattr(adjacency, "SMALLEST_SLICE", 8)
        yield


def bits(graph):
    """Everything that must be identical between backends, runs and a save and load."""
    ranks, parts = graph.pagerank(), graph.components()
    return (
        ranks.vertices.tolist(),
        ranks.scores.tobytes(),
        (ranks.error_bound, ranks.rounds, ranks.edges_visited),
        (parts.labels.tolist(), parts.count, parts.largest),
    )


def assert_right(graph):
    ranks = graph.pagerank()
    verdict = checking.check(graph, ranks, graph.components())
    assert verdict.ok, verdict.message
    assert ranks.error_bound <= graph.tol
    return ranks


def skewed_batches(seed, batches, size, vertices, deletes=0.3, weighted=False):
    """Frames of events on a graph with hubs and twins. Deletes name earlier adds."""
    rng = np.random.default_rng(seed)
    pairs = (vertices * rng.random((batches * size, 2)) ** 4).astype(np.int64)
    delete = rng.random(len(pairs)) < deletes
    pairs[delete] = pairs[(rng.random(len(pairs)) * np.arange(len(pairs))).astype(int)[delete]]
    for rows in np.split(np.arange(len(pairs)), batches):
        frame = {"src": pairs[rows, 0], "dst": pairs[rows, 1], "op": 1 - delete[rows]}
        frame["time"] = rows - rng.integers(0, 3 * size, size) * (rng.random(size) < 0.1)
        if weighted:
            frame["weight"] = rng.lognormal(0, 8, size) * (rng.random(size) < 0.95)
        yield frame
