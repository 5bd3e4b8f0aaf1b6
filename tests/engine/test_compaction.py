"""The indexes follow a compaction of the log, and are not built again."""

import numpy as np
import pytest

import gpu_lollipop as gl
from gpu_lollipop.base.arrays import to_host
from gpu_lollipop.engine.adjacency import EDGES_PER_HOLE
from gpu_lollipop.primitives.layout import HINT_SPAN
from tests.support import assert_right, skewed_batches


def neighbours(rows, vertices):
    start, size, entries = map(to_host, (rows.start, rows.size, rows.entries))
    listed = (entries[start[v] : start[v] + size[v]] for v in range(vertices))
    return sorted((v, int(entry) - 1) for v, row in enumerate(listed) for entry in row if entry)


def churn():
    """4,000 edges, then batches that add 100 and delete 100. Old vertices fall out of use."""
    random = np.random.default_rng(6)
    time = np.arange(12_000)
    src, dst = time // 3 + (40 * random.random((2, len(time))) ** 4).astype(int)
    weight = random.choice([0, 1, 2.5], len(time))
    batches = [(time[:4000], time[:1])]
    batches += [(time[at : at + 100], time[at - 3800 : at - 3700]) for at in time[4000::100]]
    for adds, deletes in batches:
        rows, op = np.r_[adds, deletes], np.r_[adds * 0 + 1, deletes * 0]
        when = np.r_[adds, deletes * 0 + adds[-1]]
        yield {"src": src[rows], "dst": dst[rows], "op": op, "weight": weight[rows], "time": when}


@pytest.mark.parametrize("options", [{}, {"directed": False}, {"window": 4000}], ids=str)
def test_no_batch_pays_to_index_the_whole_graph(backend, monkeypatch, options):
    graph = gl.StreamGraph(**options, tol=1e-2, backend=backend)
    store, sizes, compactions, renumberings = graph._store, [], 0, 0

    def watch(name, size_of):
        primitive = getattr(store.backend, name)
        monkeypatch.setattr(
            store.backend, name, lambda *args: sizes.append(size_of(args)) or primitive(*args)
        )

    watch("match_events", lambda args: len(args[3]))
    watch("append_places", lambda args: len(args[1].alive))
    for number, frame in enumerate(churn()):
        log, ids, before, sizes[:] = store.log, store.ids, store.ids.count + 100, []
        graph.apply(frame)
        rows = store.outgoing(), store.incoming()
        if not number:
            continue
        assert max(sizes) <= 200
        if store.log is not log:
            compactions, renumberings = compactions + 1, renumberings + (store.ids is not ids)
            arcs = list(map(tuple, to_host(store.log.span().ends).reshape(-1, 2).tolist()))
            arcs += [] if graph.directed else [(v, u) for u, v in arcs if u != v]
            assert neighbours(rows[0], store.ids.count) == sorted(arcs)
            assert neighbours(rows[1], store.ids.count) == sorted((v, u) for u, v in arcs)
            holes = int(rows[0].size.sum()) - len(arcs)
            assert (
                holes <= (1 if graph.directed else 2) * (graph.num_edges + before) // EDGES_PER_HOLE
            )
            assert store.pairs.current(store.log) is not None
            assert_right(graph)
    assert compactions >= 3
    assert bool(renumberings) == ("window" in options)


def test_twins_keep_their_places_in_a_row_longer_than_a_hint_spans(backend):
    count = 2 * HINT_SPAN + 4000
    graph = gl.StreamGraph(tol=1e-2, backend=backend)
    src, dst = np.zeros(count, int), np.arange(count) % 2 + 1
    graph.add_edges(src, dst)
    for gone in (count // 8, count // 4, count // 2, count // 8):
        graph._store.outgoing()
        graph.remove_edges(src[:gone], dst[:gone])
        entries = to_host(graph._store.outgoing().entries)
        assert np.bincount(entries, minlength=4)[2:].tolist() == [graph.num_edges // 2] * 2
    assert graph.num_edges == 0


def test_an_index_that_is_out_of_use_is_dropped(backend):
    graph = gl.StreamGraph(window=2000, backend=backend)
    frames = skewed_batches(7, 20, 500, 300, deletes=0)
    graph.apply(next(frames))
    graph.remove_edges([0], [0])
    graph.pagerank()
    for frame in frames:
        graph.apply({name: frame[name] for name in ("src", "dst", "time")})
    assert graph._store.pairs.current(graph._store.log) is None
    assert len(graph._store._incoming._rows.entries) == 0
