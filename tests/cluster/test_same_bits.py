"""Any number of workers gives what one machine gives."""

import io
import pickle
import zipfile

import numpy as np
import pytest

import gpu_lollipop as gl
from gpu_lollipop.graph import saving
from gpu_lollipop.verify.checking import check
from tests.cluster.conftest import on_workers
from tests.support import bits, skewed_batches

VERTICES = 400
STREAMS = {
    "plain": ({}, {}),
    "weighted": ({"directed": False}, {"weighted": True}),
    "window": ({"window": 150, "personalization": [0, 1, 399]}, {}),
    "simple": ({"multigraph": False, "transpose": True, "window": 200}, {"weighted": True}),
    "decay": ({"half_life": 0.25, "directed": False}, {"weighted": True}),
    "text": ({"ids": "text", "window": 120, "half_life": 40}, {}),
}


def tracking(**options):
    graph = gl.StreamGraph(**{"backend": "cpu", "tol": 1e-3} | options)
    widest = gl.Propagation({0: np.inf}, lambda v, e: np.minimum(v, e.weight), "max", 0.0)
    for name, algorithm in {
        "seeded": gl.PageRank({1: 2, 7: 1}, alpha=0.3, tol=1e-2),
        "degree": gl.Degree(),
        "weight": gl.Degree("in", weighted=True),
        "distance": gl.Distances([0, 30]),
        "hops": gl.Distances([2], weighted=False),
        "arrival": gl.EarliestArrival([1]),
        "widest": widest,
    }.items():
        graph.track(name, algorithm)
    return graph


def frames(seed, batches=5, **options):
    """Large batches and batches with fewer rows than there are workers, in turn."""
    for frame in skewed_batches(seed, batches, 90, VERTICES, **options):
        for rows in (slice(0, 88), slice(88, None)):
            yield {name: column[rows] for name, column in frame.items()}


def everything(graph):
    counts = graph.events, graph.num_edges, graph.unmatched_deletes, graph.late_adds, graph.time
    return bits(graph), counts, graph.snapshot().to_arrow().to_pydict()


def saved(graph, path):
    graph.save(path)
    return path.read_bytes()


def assert_alike(alone, shared, stream, folder):
    for frame in stream:
        alone.apply(frame)
        shared.apply(frame)
        assert everything(shared) == everything(alone)
    assert saved(shared, folder / "shared") == saved(alone, folder / "alone")
    assert shared.edges() == alone.edges()
    some = alone.vertices().to_pylist()[:3]
    near = [each.around(some) for each in (shared, alone)]
    assert sorted(zip(*near[0][1:3], strict=True)) == sorted(zip(*near[1][1:3], strict=True))
    for vertex in alone.vertices().to_pylist()[::40]:
        assert shared.explain(vertex) == alone.explain(vertex)
        for name in ("distance", "hops", "arrival", "widest"):
            assert shared.path(name, vertex) == alone.path(name, vertex)
    snapshot = shared.snapshot()
    verdict = check(shared, *map(snapshot.result, snapshot.names))
    assert verdict.ok, verdict.message


@pytest.mark.usefixtures("large_paths")
@pytest.mark.parametrize(
    ("workers", "stream"),
    [(1, "simple"), (1, "text"), (2, "decay"), *zip((2, 3) * 3, STREAMS, strict=True)],
)
def test_a_random_stream_gives_the_same_bits(first, workers, stream, tmp_path):
    options, kind = STREAMS[stream]
    with tracking(**options, cluster=first(workers)) as shared:
        assert shared.workers == workers
        assert_alike(tracking(**options), shared, frames(workers, **kind), tmp_path)


@pytest.mark.parametrize("stream", ["simple", "text"])
def test_the_gpu_backend_on_workers_gives_the_cpus_bits(first, large_paths, stream, tmp_path):
    options, kind = STREAMS[stream]
    with (
        on_workers(first(2), "gpu"),
        tracking(**options, backend="gpu", cluster=first(2)) as shared,
    ):
        assert shared.backend == "gpu"
        assert_alike(tracking(**options), shared, frames(5, batches=2, **kind), tmp_path)


def test_large_arrays_go_in_slices_and_results_as_differences(client):
    rng = np.random.default_rng(0)
    alone, shared = (gl.StreamGraph(tol=1e-3, backend="cpu", cluster=c) for c in (None, client))
    with shared:
        results = []
        for size in (120_000, 5, 1, 70_000):
            ends = (30_000 * rng.random((2, size)) ** 2).astype(np.int64)
            for graph in (alone, shared):
                graph.add_edges(*ends)
            results.append((shared.snapshot(), alone.snapshot()))
            assert bits(shared) == bits(alone)
        assert all(held.to_arrow() == expected.to_arrow() for held, expected in results)
        before = shared.traffic()[0][1]
        shared.pagerank()
        assert shared.traffic()[0][1] - before < alone.num_vertices / 10
        assert shared.edges() == alone.edges()
        shares = [len(serials) for _, serials, _ in pieces(shared)]
    assert sum(shares) == alone.num_edges
    assert max(shares) < 1.05 * alone.num_edges / 3


def pieces(graph):
    return graph._crew.calls("piece", [(0, 2**62, "ends")] * graph.workers)


def test_a_narrow_round_sends_only_what_changed(first):
    def bytes_sent(vertices):
        with gl.StreamGraph(backend="cpu", tol=1e-9, cluster=first(2)) as graph:
            ring = np.arange(vertices)
            graph.add_edges(ring, np.roll(ring, 1))
            graph.pagerank()
            graph.add_edges([5], [900])
            before, rounds = graph.traffic()[1][1], []
            graph.pagerank(tol=1e-3 / vertices * 100, on_round=rounds.append)
            assert {each.kind for each in rounds} == {"narrow"}
            return (graph.traffic()[1][1] - before) / len(rounds)

    assert bytes_sent(240_000) < 1.2 * bytes_sent(60_000) < 2_000


def test_vertices_the_clock_and_weights_that_come_late(client, tmp_path):
    alone, shared = (tracking(window=10, cluster=each) for each in (None, client))
    steps = [
        lambda graph: graph.add_vertices([9, 0]),
        lambda graph: graph.remove_edges([-4], [5], time=1),
        lambda graph: graph.add_edges([0, 1, 2, 0], [1, 2, 0, 1], time=[2, 3, 4, 5]),
        lambda graph: graph.add_edges([2], [30], weight=2.5, time=6.25),
        lambda graph: graph.add_edges([30], [1]),
        lambda graph: graph.advance(13.5),
        lambda graph: graph.track("pagerank", gl.PageRank(alpha=0.6)),
        lambda graph: graph.untrack("hops"),
        lambda graph: graph.advance(100),
    ]
    with shared:
        for step in steps:
            step(alone), step(shared)
            assert everything(shared) == everything(alone)
            assert (shared.weighted, shared.options) == (alone.weighted, alone.options)
            assert (repr(shared), shared.edges()) == (repr(alone), alone.edges())
            assert saved(shared, tmp_path / "shared") == saved(alone, tmp_path / "alone")


@pytest.mark.parametrize("stream", ["simple", "text"])
def test_a_save_on_three_workers_loads_on_two_and_on_none(first, stream, tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "PIECE_EDGES", 50)
    options, kind = STREAMS[stream]
    batches, path = list(frames(0, **kind)), tmp_path / "graph"
    with tracking(**options, cluster=first(3)) as three:
        three.untrack("widest")
        for frame in batches[:6]:
            three.apply(frame)
        three.snapshot()
        three.save(path, {"note": 1})
        copies = [gl.StreamGraph.load(path, "cpu", cluster=first(count)) for count in (2, 0)]
        assert [(each.workers, each.attachment) for each in copies] == [
            (2, {"note": 1}),
            (0, {"note": 1}),
        ]
        copies.append(pickle.loads(pickle.dumps(three)))
        for frame in batches[6:9]:
            for graph in (three, *copies):
                graph.apply(frame)
            assert [everything(copy) for copy in copies] == [everything(three)] * 3
        assert copies[0].edges() == copies[1].edges() == three.edges()
        assert copies[0].tracked == three.tracked


def test_damaged_edges_are_refused_on_a_cluster_too(client, tmp_path):
    graph = gl.StreamGraph(backend="cpu")
    graph.add_edges([1, 2], [2, 3])
    with (
        zipfile.ZipFile(io.BytesIO(saved(graph, tmp_path / "graph"))) as sound,
        zipfile.ZipFile(tmp_path / "damaged", "w") as damaged,
    ):
        for name in sound.namelist():
            data = sound.read(name)
            damaged.writestr(name, data[:-4] + bytes(4) if name == "ends.npy" else data)
    with pytest.raises(gl.InputError, match="the checksum of ends does not match"):
        gl.StreamGraph.load(tmp_path / "damaged", cluster=client)


def test_the_check_on_a_cluster_finds_a_stale_result(client):
    with tracking(cluster=client) as graph:
        graph.add_edges([0, 1, 2, 30], [1, 2, 30, 7], weight=2, time=[1, 2, 3, 4])
        stale = graph.snapshot()
        graph.remove_edges([2], [30])
        graph.add_edges([0], [2], weight=0.5, time=5)
        for name in stale.names:
            assert not check(graph, stale.result(name)).ok, name


def test_serials_are_kept_whole_across_runs_and_refused_batches(backend):
    from gpu_lollipop.backend import select
    from gpu_lollipop.cluster.serials import Serials

    xp = select(backend).xp
    kept = [3, 65_535, 65_536, 70_000, 2**40, 2**40 + 9]
    serials = Serials(xp)
    for first, batch in ((0, kept[:3]), (3, [2**20, 2**30]), (3, []), (3, kept[3:]), (6, [2**50])):
        serials.write(first, xp.asarray(batch, np.int64))
    assert serials.of(xp.arange(6)).tolist() == kept
    for serial in (0, 4, 65_536, 65_537, 2**20, 2**40 + 9, 2**40 + 10, 2**50, 2**60):
        assert serials.first_from(serial, 6) == np.searchsorted(kept, serial)
