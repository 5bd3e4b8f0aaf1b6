"""Following a small change gives the bits of passing over all vertices, and passes over none."""

import itertools
import pickle
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpu_lollipop as gl
from gpu_lollipop import cpu_fallback
from gpu_lollipop.algorithms import contenders
from gpu_lollipop.algorithms.components import algorithm as components
from gpu_lollipop.algorithms.components import following
from gpu_lollipop.algorithms.pagerank import ranks, solver
from gpu_lollipop.algorithms.vertices import Vertices
from gpu_lollipop.base import arrow
from gpu_lollipop.engine import patched, presence, store
from tests.engine.test_interrupts import interrupted_at
from tests.support import assert_right, bits, large_graph_paths, skewed_batches

OPTIONS = {
    "plain": {},
    "undirected": {"directed": False},
    "simple": {"multigraph": False},
    "seeds": {"personalization": {1: 1, 40: 2, 250: 1}},
    "window": {"window": 500},
    "seeds in a window": {"window": 400, "personalization": [0, 30, 90]},
    "half-life": {"half_life": 150, "directed": False},
}


@pytest.fixture
def eager(monkeypatch):
    """Small graphs take every short cut."""
    monkeypatch.setattr(store, "SHORT_CUT_SHARE", 9)
    monkeypatch.setattr(patched, "MOST_PATCHES", 1)
    monkeypatch.setattr(following, "MOST_STEPS", 50)
    monkeypatch.setattr(components, "RESTS", 1)
    monkeypatch.setattr(contenders, "SPARE", 2)
    monkeypatch.setattr(contenders, "VERTICES_PER_PATCH", 1)
    monkeypatch.setattr(ranks, "FEWEST_TO_CONTEND", 0)
    monkeypatch.setattr(ranks, "LONGEST_TOP", 1)
    with large_graph_paths():
        yield


@pytest.fixture
def passes(monkeypatch):
    """Counts the steps that go over all vertices."""
    counts = Counter()

    def count(owner, name):
        original = getattr(owner, name)

        def counted(*args):
            counts[name] += 1
            return original(*args)

        monkeypatch.setattr(owner, name, counted)

    for name in ("summarize", "shortlist"):
        count(cpu_fallback, name)
    count(solver, "Descent")
    count(presence.Presence, "of")
    return counts


def twins(**options):
    quick, thorough = (gl.StreamGraph(backend="cpu", **options) for _ in range(2))
    thorough._store.short_cuts = False
    return quick, thorough


def reading(snapshot):
    scores, parts = snapshot.pagerank, snapshot.components
    return (
        snapshot.properties() | {"seconds": 0},
        (scores.top(3), scores.order(5).tolist(), scores.edges_visited),
        snapshot.table(4).to_pydict(),
        (scores.vertices.tolist(), scores.scores.tobytes()),
        (parts.labels.tolist(), parts.roots.tolist()),
    )


@pytest.mark.parametrize(
    ("name", "weighted", "kind"),
    [*itertools.product(OPTIONS, [False, True], [int]), ("seeds in a window", False, str)],
)
def test_short_cuts_change_no_bit(eager, passes, name, weighted, kind):
    graph, twin = twins(tol=0.4, **OPTIONS[name])
    held, spared = [], Counter()
    frames = skewed_batches(len(name), 220, 4, 300, deletes=0.4, weighted=weighted)
    for number, frame in enumerate(frames):
        frame["time"] -= 1000  # below 0, where finer ticks make a time's number smaller
        for each in (graph, twin):
            each.apply(frame | {end: frame[end].astype(kind) for end in ("src", "dst")})
            if number % 97 == 0:
                each.add_vertices([kind(number), kind(1000 + number)])
            if number % 83 == 0:
                each.advance(4 * number - 1000 + (0.5 if number > 100 else 40))
        if number % 7 == 0:
            continue
        before = passes.copy()
        snapshot = graph.snapshot()
        top = snapshot.pagerank.top(3)
        spared.update(step for step in passes if passes[step] == before[step])
        held.append((snapshot, reading(twin.snapshot())))
        assert top == held[-1][1][1][0]
    for snapshot, expected in reversed(held):
        assert reading(snapshot) == expected
    assert min(spared.values()) > 20
    assert len(spared) == len(passes)
    assert_right(graph)


@pytest.mark.parametrize("steps", [1, 1000], ids=["given up", "followed"])
@pytest.mark.parametrize("directed", [False, True])
def test_many_cuts_and_joins_in_one_batch(eager, monkeypatch, directed, steps):
    """On a sparse graph, where what is cut off often held the rest together."""
    monkeypatch.setattr(following, "MOST_STEPS", steps)
    rng, (graph, twin), live = np.random.default_rng(steps), twins(directed=directed), []
    for _ in range(400):
        rng.shuffle(live)
        cut = rng.integers(0, 1 + len(live) // 5)
        gone, live = live[:cut], live[cut:] + (new := rng.integers(0, 60, (6, 2)).tolist())
        src, dst = np.array(new + gone).T
        for each in (graph, twin):
            each.apply({"src": src, "dst": dst, "op": 1 * (np.arange(len(src)) < len(new))})
        found, expected = graph.components(), twin.components()
        assert (found.count, found.largest) == (expected.count, expected.largest)
        assert found == expected


def test_a_part_that_is_cut_off_notes_what_now_holds_it_together(passes):
    graph = gl.StreamGraph(backend="cpu")
    graph.add_edges(np.arange(1000), np.arange(1000) + 1)
    graph.add_edges([1000], [998])  # closes a triangle, and so is not in the forest
    assert graph.components().count == 1
    graph.remove_edges([997, 998], [998, 999])
    assert graph.components().count == 2
    graph.remove_edges([1000], [998])
    assert graph.components().count == 3
    assert passes == {"summarize": 1}


@pytest.mark.parametrize("kind", [int, str])
@pytest.mark.parametrize("least", [0, 2**60], ids=["tied at 0", "tied only as doubles"])
@pytest.mark.parametrize("windowed", [False, True])
def test_contenders_give_the_order_of_a_full_sort(eager, kind, least, windowed):
    rng, field, told = np.random.default_rng(0), contenders.Contenders(), 0
    ids = rng.permutation(200).astype(kind)
    held = arrow.strings(ids.tolist()) if kind is str else ids
    column = patched.Patched(np.full(len(ids), least))
    for _ in range(300):
        values = least + rng.choice([0, 1, 2, 9000], 8, p=[0.96, 0.01, 0.01, 0.02])
        column = column.patched(patched.Patches(rng.integers(0, 200, 8), values), len(ids))
        here = (column.whole() > 0) | (rng.random(len(ids)) < 0.5 if windowed else True)
        vertices = Vertices(cpu_fallback, held, presence.Presence.of(here) if windowed else None)
        order = np.lexsort((ids, -(column.whole() / 3.0)))
        if best := field.best(column, vertices, 3.0, 4):
            assert best.positions.tolist() == order[here[order]][:4].tolist()
            told += 1
    assert told == 300 if not (least or windowed) else told > 30


def test_a_huge_weight_beside_a_small_change_is_measured_in_full(eager):
    graphs = twins(tol=0.5)
    for graph in graphs:
        graph.add_edges(np.arange(50), np.arange(50) // 2, weight=1e-9)
        graph.pagerank()
        graph.add_edges([31, 32, 33, 34], [7] * 4, weight=1e200)  # 4 capped amounts sum to 2**64
    assert bits(graphs[0]) == bits(graphs[1])
    assert_right(graphs[0])


@pytest.mark.parametrize("name", ["plain", "seeds in a window"])
def test_a_save_or_a_pickle_holds_what_was_followed(eager, name):
    graph = gl.StreamGraph(backend="cpu", tol=0.3, **OPTIONS[name])
    for frame in skewed_batches(3, 150, 4, 200):
        loaded = pickle.loads(pickle.dumps(graph))
        for each in (graph, loaded):
            each.apply(frame)
        snapshot = graph.snapshot()
        assert reading(pickle.loads(pickle.dumps(snapshot))) == reading(loaded.snapshot())


@pytest.mark.parametrize("seeds", [None, [0, *range(100, 120)]])
def test_a_short_cut_may_be_interrupted_at_any_line(eager, passes, seeds):
    *frames, last, later = skewed_batches(2, 9, 5, 30, deletes=0.4)

    def prepared():
        graph = gl.StreamGraph(backend="cpu", window=25, tol=50, personalization=seeds)
        for frame in frames:
            graph.apply(frame)
        ring = np.arange(100, 120)  # holds the total steady
        graph.add_edges(ring, np.roll(ring, 1))
        (earlier := graph.snapshot()).pagerank.top(2)
        graph.apply(last)
        return graph, earlier

    def outcome(graph, earlier):
        now = graph.snapshot()
        graph.apply(later)
        return list(map(reading, (graph.snapshot(), now, earlier)))

    def refresh():
        graph.snapshot().pagerank.top(2)

    expected, (graph, earlier) = outcome(*prepared()), prepared()
    passes.clear()
    refresh()
    assert not passes.keys() - {"shortlist"}
    for line in itertools.count(1, 3):
        graph, earlier = prepared()
        if not interrupted_at(line, refresh):
            break
        assert outcome(graph, earlier) == expected, line
    assert line > 200


def test_results_are_read_on_other_threads_while_the_graph_moves_on(eager):
    graph, twin = twins(tol=0.3, window=600)
    with ThreadPoolExecutor(3) as pool:
        found, expected = [], []
        for frame in skewed_batches(6, 200, 4, 300):
            graph.apply(frame), twin.apply(frame)
            snapshot = graph.snapshot()
            found += [pool.submit(reading, snapshot) for _ in range(2)]
            expected += [reading(twin.snapshot())] * 2
    assert [each.result() for each in found] == expected


@pytest.mark.parametrize(
    "case", ["plain", "weights", "seeds", "few reached", "window", "half-life"]
)
def test_one_event_makes_no_pass_over_all_vertices(passes, case):
    edges, events, warm_up = 200_000, 100, 40
    rng = np.random.default_rng(1)
    src, dst = (edges * rng.random((2, edges + events)) ** 2).astype(int)
    weight = rng.lognormal(0, 1, len(src)) if case == "weights" else np.ones(len(src))
    options = {
        "seeds": {"personalization": src[:500]},
        "few reached": {"personalization": np.setdiff1d(dst[:50], src)[:1]},
        "window": {"window": edges - 1000},
        "half-life": {"half_life": edges},
    }
    graph = gl.StreamGraph(backend="cpu", tol=0.05, **options.get(case, {}))
    graph.add_edges(src[:edges], dst[:edges], weight[:edges], np.arange(edges))
    graph.pagerank(tol=1e-4)
    grown, counts = [], set()
    for number in range(events):
        if number == warm_up:
            passes.clear()
            tracemalloc.start()
        edge = [edges + number]
        if number % 2:
            graph.remove_edges(src[[2000 + number]], dst[[2000 + number]])
        else:
            graph.add_edges(src[edge], dst[edge], weight[edge], edge)
        tracemalloc.reset_peak()
        held = tracemalloc.get_traced_memory()[0]
        snapshot = graph.snapshot()
        assert len(snapshot.pagerank.top(10)) == 10
        counts.add(snapshot.components.count)
        grown.append(tracemalloc.get_traced_memory()[1] - held)
    tracemalloc.stop()
    assert not passes
    assert max(grown) < graph.num_vertices / 4  # no array of even a byte for each was made
    assert len(counts) > 2
    assert_right(graph)
