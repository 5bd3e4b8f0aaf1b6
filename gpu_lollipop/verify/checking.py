"""Checks results against solves from scratch, by other methods than those that made them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gpu_lollipop.algorithms.guarding import blaming, called, checked_column
from gpu_lollipop.algorithms.kinds import saved_kind
from gpu_lollipop.algorithms.live_graph import LiveGraph
from gpu_lollipop.algorithms.pagerank.power_iteration import ORACLE_ERROR
from gpu_lollipop.algorithms.results import Result
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.graph.stream_graph import StreamGraph
from gpu_lollipop.graph.tracking import ALWAYS_TRACKED


class Exact(NamedTuple):
    scores: Array
    roots: Array  # equal within a component
    error_bound: float


class Verdict(NamedTuple):
    ok: bool
    l1_error: float  # the largest among the results
    oracle: str
    message: str


def solve(graph: StreamGraph) -> Exact:
    """PageRank and components of the live graph, from scratch."""
    live = graph.live_graph()
    scores, roots = (graph.tracked[name].from_scratch(live) for name in ALWAYS_TRACKED)
    return Exact(scores, roots, ORACLE_ERROR if len(live.ids) else 0.0)


def solve_by_cugraph(graph: StreamGraph) -> Exact:
    live = graph.live_graph()
    scores, roots = (graph.tracked[name].by_cugraph(live) for name in ALWAYS_TRACKED)
    return Exact(scores, roots, ORACLE_ERROR)


def check(graph: StreamGraph, *results: Result) -> Verdict:
    """Whether each result is right for the graph as it stands, by its algorithm's own check."""
    ids, tracked = graph.vertices(), graph.tracked
    live = None if graph.workers else graph.live_graph()
    with_cugraph = live is not None and _has_cugraph(graph)
    oracles, faults, l1_error = set(), [], 0.0
    for result in results:
        algorithm = tracked[result.name]
        own = result.name not in ALWAYS_TRACKED and saved_kind(algorithm) is None
        oracle, expected = "a solve from scratch", None
        if live is None:
            expected = graph.from_scratch(result.name)  # type: ignore[attr-defined]
        elif own:
            expected = _own_from_scratch(graph, result.name, live)
        elif with_cugraph and (expected := algorithm.by_cugraph(live)) is not None:
            oracle = "cuGraph"
        else:
            oracle, expected = "SciPy", algorithm.from_scratch(live)
        oracles.add(oracle)
        if result.to_arrow()["vertex"].combine_chunks().equals(ids):
            fault, error = algorithm.check(result, expected)
        else:
            fault, error = "has other vertices", math.inf
        l1_error = max(l1_error, error)
        faults += [] if fault is None else [f"{result.name} {fault}"]
    oracle = " and ".join(sorted(oracles, reverse=True))
    found = "; ".join(faults) or f"all agree, with an L1 error of {l1_error:.2g}"
    return Verdict(not faults, l1_error, oracle, f"against {oracle}, {found}")


def _own_from_scratch(graph: StreamGraph, name: str, live: LiveGraph) -> Array:
    """For a user's algorithm, which need not have a second method."""
    with blaming(name):
        given = called("from_scratch", graph.tracked[name].from_scratch, live)
        if given is not None:
            return checked_column("from_scratch", given, len(live.ids), np)
    return graph.result(name, afresh=True).to_numpy()


def _has_cugraph(graph: StreamGraph) -> bool:
    if graph.backend != "gpu":
        return False
    from gpu_lollipop.backend import rapids

    return rapids.cugraph_available()
