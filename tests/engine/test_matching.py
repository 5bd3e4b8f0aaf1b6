"""Deletes find the oldest live edge of their pair, however many events a batch gives one pair."""

from collections import defaultdict, deque

import numpy as np
import pytest

import gpu_lollipop as gl
from gpu_lollipop.cpu_fallback import threads
from gpu_lollipop.kernels import matching

EVENTS = 6000


@pytest.fixture
def three_threads(monkeypatch):
    monkeypatch.setattr(threads, "count", 3)
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1000)


def batches(seed, late):
    """Two pairs have half of the events. Each add's weight is its own, and tells it apart."""
    random = np.random.default_rng(seed)
    for number, deletes in enumerate((0.1, 0.6, 0.5, 0.9, 0.3)):
        rows = number * EVENTS + np.arange(EVENTS)
        src, dst = random.integers(0, 60, (2, EVENTS))
        hot = random.random(EVENTS) < 0.5
        src[hot], dst[hot] = 0, random.integers(0, 2, hot.sum())
        delay = random.integers(0, 2 * EVENTS, EVENTS) * (late & (dst == 1))
        op = (random.random(EVENTS) > deletes).astype(int)
        yield {"src": src, "dst": dst, "op": op, "weight": rows + 2.0, "time": rows - delay}


@pytest.mark.parametrize("window", [None, 300, EVENTS + 500])
@pytest.mark.parametrize("multigraph", [True, False], ids=["multigraph", "simple"])
@pytest.mark.parametrize("late", [False, True], ids=["in order", "late adds"])
def test_hot_pairs_act_as_a_plain_loop_does(backend, late, multigraph, window):
    graph = gl.StreamGraph(multigraph=multigraph, window=window, backend=backend)
    queues, unmatched, horizon = defaultdict(deque), 0, -np.inf
    for frame in batches(1, late):
        graph.apply(frame)
        for src, dst, op, weight, time in zip(*frame.values(), strict=True):
            horizon = max(horizon, time - (window or np.inf))
            queue = queues[src, dst]
            while queue and queue[0][1] <= horizon:
                queue.popleft()
            if op and time <= horizon:
                continue
            unmatched += not op and not queue
            if queue and not (op and multigraph):
                queue.popleft()
            if op:
                queue.append((weight, time))
        live = [weight for queue in queues.values() for weight, time in queue if time > horizon]
        assert graph.edges()["weight"].to_pylist() == sorted(live)
        assert graph.unmatched_deletes == unmatched


def test_a_delete_finds_the_twin_that_outlives_a_newer_one(backend):
    graph = gl.StreamGraph(window=100, backend=backend)
    graph.add_edges([1, 1, 1], [2, 2, 2], weight=[2, 3, 4], time=[90, 80, 10])
    graph.add_edges([1] * 80 + [2] * 100, [1] * 180, time=[10] * 80 + [90] * 100)
    graph.remove_edges([2], [2])
    log = graph._store.log
    graph.advance(150)
    assert graph._store.log is not log
    assert graph._store.pairs.current(graph._store.log)
    for left in ([3], []):
        graph.remove_edges([1], [2])
        assert [weight for weight in graph.edges()["weight"].to_pylist() if weight > 1] == left


def test_a_steady_graph_keeps_the_size_of_its_table_through_any_turnover(backend, three_threads):
    live, size = (40_000, 4000) if backend == "cpu" else (3000, 300)
    src, dst = np.random.default_rng(4).integers(0, live // 100, (2, 7 * live))
    graph, tables = gl.StreamGraph(backend=backend), {}
    graph.add_edges(src[:live], dst[:live])
    for first in range(live, len(src), size):
        rows = np.r_[first : first + size, first - live : first - live + size]
        graph.apply({"src": src[rows], "dst": dst[rows], "op": (rows >= first).astype(int)})
        table = graph._store.pairs.current(graph._store.log).table
        tables[id(table)] = table
    assert graph.unmatched_deletes == 0
    assert np.array_equal(graph.edges()["src"], src[-live:])
    assert np.array_equal(graph.edges()["dst"], dst[-live:])
    assert len(tables) == 2
    assert all(table.nbytes < 8 * live for table in tables.values())
    graph.remove_edges(src[-live : -live // 2], dst[-live : -live // 2])
    assert graph._store.pairs.current(graph._store.log).table.nbytes < 4 * live


@pytest.mark.parametrize("late", [False, True], ids=["in order", "late adds"])
def test_no_thread_is_left_with_a_hot_pair(stand_in, monkeypatch, late):
    launch, longest = matching.cuda.launch, []

    def watched(file, kernel, items, *args):
        if kernel == "match_hot_pairs":
            order, keys, _, hot = args[10:14]
            pairs, events = np.unique(keys[order].get(), return_counts=True)
            longest.append(events[~np.isin(pairs, hot.get())].max())
        launch(file, kernel, items, *args)

    monkeypatch.setattr(matching.cuda, "launch", watched)
    graph = gl.StreamGraph(window=2 * EVENTS + 500, backend="gpu")
    for frame in batches(2, late):
        graph.apply(frame)
    assert len(longest) == 5
    assert 1 < max(longest) <= matching.FEWEST_HOT_EVENTS < EVENTS / 5
