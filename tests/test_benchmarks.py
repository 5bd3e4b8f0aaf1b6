"""The benchmarks run, and refuse a wrong answer. Nothing here looks at a time."""

import re
from dataclasses import replace

import numba
import numpy as np
import pytest
import typer

import gpu_lollipop as gl
from benchmarks import page, peers, replays, tables
from benchmarks.__main__ import main
from benchmarks.bench import Bench, Row
from benchmarks.cases import LONG, PUBLISHED
from benchmarks.problem import Edges, Problem, WrongAnswerError
from benchmarks.timing import median_seconds, seconds
from gpu_lollipop.generating import generate

TINY = 1e-6
CASES = PUBLISHED["cpu"] | LONG
# The others start processes, and the first of them compiles every loop again.
IN_PROCESS = ("variants", "refresh", "event", "scratch", "store", "soak", "parse", "algorithms")


def assert_measured(rows):
    assert rows
    assert all(row.ours > 0 for row in rows)
    assert len({line.count("|") for line in tables.table(rows).splitlines()}) == 1


@pytest.mark.parametrize("case", IN_PROCESS)
def test_a_case_runs_on_the_cpu(case, tmp_path):
    bench = Bench("cpu", tmp_path, TINY, 1, peer_names=["scipy", "networkit"])
    assert_measured(list(CASES[case](bench)))


@pytest.mark.parametrize("case", PUBLISHED["gpu"])
def test_a_case_runs_on_the_gpu(case, gpu, tmp_path):
    assert_measured(list(PUBLISHED["gpu"][case](Bench("gpu", tmp_path, TINY, 1))))


def test_a_file_is_timed_through_python_and_the_command(tmp_path):
    rows = CASES["once"](Bench("cpu", tmp_path, TINY, 1, peer_names=["scipy"]))
    python, command = next(rows), next(rows)
    assert_measured([python, command])
    assert (python.work, command.work) == ("Python", "Command")


@pytest.mark.parametrize(("many", "timed"), [(10**6, 100), (10, 5)])
def test_a_sampled_peer_starts_warm_and_is_charged_for_every_snapshot(
    many, timed, tmp_path, monkeypatch
):
    bench, starts = Bench("cpu", tmp_path, 1, 1), []
    path, _, events = bench.file(bench.stream("rmat", 2000))
    options = {"every_events": 20, "tol": 1e-3, "backend": "cpu"}
    sizes = [0, *(snapshot.vertices for snapshot in gl.replay(path, **options))]

    def measure(_, problem, repeats):
        before = sizes[len(problem.edges.src) // 20 - 1]
        starts.append(before == (0 if problem.previous is None else len(problem.previous)))
        return peers.Seconds(1000, 1000, 1000)

    monkeypatch.setattr("benchmarks.bench.MANY_EVENTS", many)
    monkeypatch.setattr(peers.SciPy, "measure", measure)
    totals, _, _ = replays._by_peers(bench, [peers.SciPy()], path, events, options)
    assert totals["SciPy"] == pytest.approx(100 * 3000, abs=100)
    assert starts == [True] * timed


def solved(backend):
    bench = Bench(backend, None)
    graph = bench.graph(generate("rmat", 3000, deletes=0.2, xp=bench.xp), tol=1e-4)
    return graph, graph.pagerank(), graph.components()


def assert_stops_at_our_error(peer, problem):
    graph = peer.build(peer.prepare(problem))
    fewest = peer.fewest_iterations(graph, problem)
    errors = [problem.error_of(peer.scores(peer.rank(graph, n))) for n in (fewest, fewest - 1)]
    assert errors[0] <= problem.allowed_error < errors[1]


def test_scipy_stops_as_soon_as_it_matches_our_error():
    assert_stops_at_our_error(peers.SciPy(), Problem.solved(*solved("cpu")))


def test_cugraph_stops_as_soon_as_it_matches_our_error(with_rapids):
    problem, peer = Problem.solved(*solved("gpu")), peers.CuGraph()
    assert_stops_at_our_error(peer, problem)
    warm = peer.build(peer.prepare(replace(problem, previous=problem.exact)))
    assert peer.fewest_iterations(warm, problem) == 1


def test_cugraph_is_not_charged_for_our_arrays(with_rapids):
    problem, peer = Problem.solved(*solved("gpu")), peers.CuGraph()
    prepared = peer.prepare(replace(problem, previous=problem.exact))
    with_rapids.reset()
    peer.build(prepared)
    assert with_rapids.allocations == 2  # cuGraph's own, one for each of its graphs


@pytest.mark.parametrize(("error", "dtype"), [(1e-4, np.float32), (1e-10, np.float64)])
def test_cugraph_works_in_float32_where_that_is_enough(with_rapids, error, dtype):
    peer = peers.CuGraph()
    graph = peer.build(peer.prepare(Problem.solved(*solved("gpu")).within(error)))
    assert peer.scores(peer.rank(graph, 1)).dtype == dtype


def test_cugraph_gets_the_same_warm_start_as_the_others(with_rapids):
    problem, peer = Problem.solved(*solved("gpu")), peers.CuGraph()
    edges = replace(problem.edges, vertices=problem.edges.vertices + 50)
    grown = Problem(edges, problem.allowed_error, previous=problem.exact)
    start = peer.prepare(grown).start["values"].to_numpy()
    assert len(start) == edges.vertices
    assert start.min() > 0
    assert start.sum() == pytest.approx(1, abs=1e-5)


def test_wrong_scores_of_ours_are_refused():
    graph, ranks, parts = solved("cpu")
    graph.add_edges(np.full(300, ranks.vertices[0]), np.full(300, ranks.vertices[-1]))
    with pytest.raises(WrongAnswerError, match="over its bound"):
        Problem.solved(graph, ranks, parts)


def test_wrong_components_of_a_peer_are_refused(monkeypatch):
    problem = Problem.solved(*solved("cpu"))
    monkeypatch.setattr(peers.SciPy, "label", lambda *_: np.arange(problem.edges.vertices))
    with pytest.raises(WrongAnswerError, match="SciPy's components"):
        peers.SciPy().measure(problem, 1)


def test_components_are_verified_across_pieces_of_the_edges(backend, monkeypatch):
    monkeypatch.setattr("benchmarks.problem.PIECE_EDGES", 2)
    xp = Bench(backend, None).xp
    problem = Problem(Edges(7, xp.asarray([5, 3, 1, 4, 2]), xp.asarray([4, 2, 6, 3, 0])), 1e-6)
    assert problem.same_components(np.array([9, 7, 9, 9, 9, 9, 7]))
    assert not problem.same_components(np.array([9, 9, 9, 9, 9, 9, 9]))
    assert not problem.same_components(np.array([9, 7, 9, 9, 8, 8, 7]))
    assert (problem.edges @ xp.arange(7.0)).tolist() == [2, 0, 3, 4, 5, 0, 1]


def test_a_peer_that_beats_us_is_in_bold():
    rows = [Row("", "a", 2.0, peers={"SciPy": 1.0}), Row("", "b", 0.002, peers={"igraph": 0.05})]
    assert tables.table(rows).splitlines()[::2] == [
        "| Input | Ours | SciPy | igraph |",
        "| a | 2 s | **1 s, 0.5x** |  |",
    ]
    assert tables.table(rows).endswith("| b | 2 ms |  | 50 ms, 25x |")


def test_the_page_has_one_place_for_each_published_case():
    places = [block[:2] for block in page.BLOCK.findall(page.PAGE.read_text("utf-8"))]
    wanted = [(side, name) for side, cases in PUBLISHED.items() for name in (*cases, "setups")]
    assert sorted(places) == sorted(wanted)


def test_a_case_rewrites_its_own_table_and_says_where_it_ran(tmp_path, monkeypatch):
    names = ("cpu setups:", "cpu once: an old box", "cpu event: an old box", "gpu once: a card")
    monkeypatch.setattr(page, "PAGE", tmp_path / "page.md")
    page.PAGE.write_text("".join(f"Prose\n<!-- {name} -->\nold\n<!-- end -->\n" for name in names))
    page.publish("cpu", "once", [Row("", "rmat", 2.0)])
    text = page.PAGE.read_text()
    assert (text.count("Prose"), text.count("\nold\n"), text.count("| rmat | 2 s |")) == (4, 2, 1)
    assert f"- `once`: {page.setup('cpu')}.\n- `event`: an old box.\n" in text


@pytest.mark.parametrize("options", [{"quick": True}, {"scale": 0.5}, {"peer": ["scipy"]}])
def test_only_true_sizes_and_peers_are_written(options):
    with pytest.raises(typer.BadParameter, match="true sizes"):
        main(write=True, **options)


def test_a_case_that_fails_does_not_stop_the_next(tmp_path, capfd):
    with pytest.raises(typer.Exit) as stopped:
        main(["once", "scratch"], scale=TINY, backend="cpu", stream=[tmp_path], peer=["scipy"])
    assert stopped.value.exit_code == 1
    assert re.search(r"scratch took \d+ s\s+Failed: once\.", capfd.readouterr().out)


def test_compiling_is_not_timed(monkeypatch):
    monkeypatch.setattr("benchmarks.timing.perf_counter", lambda: 0.0)
    assert seconds(lambda: numba.njit(lambda: 1)())[0] < 0 == seconds(lambda: 1)[0]


def test_the_last_result_of_the_repeats_is_kept():
    assert median_seconds(iter(range(9)).__next__, 3)[1] == 2


def test_the_kafka_case_runs(tmp_path):
    pytest.importorskip("confluent_kafka")
    assert_measured(list(CASES["kafka"](Bench("cpu", tmp_path, TINY, 1))))
