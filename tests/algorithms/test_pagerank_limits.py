"""A query's cost and its refusals stay within what the manual states."""

import numpy as np
import pytest

import gpu_lollipop as gl
from gpu_lollipop.algorithms.pagerank import descent, teleport
from gpu_lollipop.data.events import concat
from gpu_lollipop.generating import generate
from tests.support import assert_right


def floor_of(graph):
    arcs = graph.num_edges * (1 if graph.directed else 2)
    return ((graph.num_vertices + arcs) / 2**57 + 2**-47) / (1 - graph.alpha)


@pytest.mark.parametrize("weighted", [False, True], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("degree", [0.3, 1, 8])
@pytest.mark.parametrize("options", [{}, {"directed": False}, {"personalization": [0]}], ids=str)
def test_the_documented_floor_is_where_refusals_begin(options, degree, weighted):
    random = np.random.default_rng(1)
    graph = gl.StreamGraph(**options, backend="cpu")
    # Each step adds rank or takes it away, so the total lies anywhere in its range.
    for vertices in (2000, 2500, 3200, 4000, 5000):
        graph.add_vertices(np.arange(vertices))
        src, dst = random.integers(0, vertices, (2, int(degree * vertices / 3)))
        graph.add_edges(src, dst, random.lognormal(0, 2, len(src)) if weighted else None)
        graph.pagerank()
        graph.remove_edges(src[::2], dst[::2])
        with pytest.raises(gl.ToleranceError, match="floor of") as refusal:
            graph.pagerank(tol=0.999 * floor_of(graph))
        assert floor_of(graph) <= float(str(refusal.value).split()[-1]) < 1.1 * floor_of(graph)
        assert graph.pagerank(tol=floor_of(graph)).error_bound <= floor_of(graph)


def test_an_alpha_too_near_1_is_refused_and_the_graph_kept():
    graph = gl.StreamGraph(alpha=0.999999, backend="cpu")
    graph.add_edges([0, 1, 2, 3, 4, 5, 6, 6, 7], [1, 0, 3, 4, 5, 2, 0, 2, 6])
    rounds = descent.MOST_ROUNDS // 1000
    with pytest.raises(gl.ToleranceError, match=rf"after {rounds},\d+ rounds.*tol=.*alpha="):
        graph.pagerank(tol=1e-8)
    graph.track("pagerank", gl.PageRank(alpha=0.99))
    assert_right(graph)


@pytest.mark.parametrize("window", [None, 100])
def test_a_query_with_nothing_new_does_no_work(stand_in, window):
    graph = gl.StreamGraph(window=window, personalization=range(0, 500, 2), backend="gpu")
    graph.add_edges(np.arange(300) % 41, np.arange(300) % 37, time=np.arange(300))
    first = graph.pagerank()
    stand_in.reset()
    again = graph.pagerank()
    assert (stand_in.launches, stand_in.host_waits, again.rounds) == (0, 0, 0)
    assert (again, again.error_bound) == (first, first.error_bound)
    assert graph.pagerank(tol=1e-10).rounds > 0


def test_seeds_are_weighed_again_only_when_those_present_change(backend, monkeypatch):
    weighings, fsum = [], teleport.math.fsum
    monkeypatch.setattr(teleport.math, "fsum", lambda each: weighings.append(1) or fsum(each))
    graph = gl.StreamGraph(window=10, personalization={1: 1, 5: 3}, backend=backend)
    for src, time, weighed in ((1, 0, 1), (2, 1, 0), (5, 2, 1), (3, 3, 0), (3, 10, 1), (7, 11, 0)):
        graph.add_edges([src], [src + 100], time=time)
        weighings.clear()
        graph.pagerank()
        assert len(weighings) == weighed
        assert_right(graph)


def test_a_large_change_to_a_sparse_graph_is_pushed_where_it_lands():
    events = concat(list(generate("grid", 600_000)))
    graph = gl.StreamGraph(backend="cpu", tol=1e-3)
    graph.add_edges(events.src[:80_000], events.dst[:80_000])
    graph.pagerank()
    graph.add_edges(events.src[80_000:84_000], events.dst[80_000:84_000])
    assert assert_right(graph).edges_visited < 2 * graph.num_edges
