"""What a cluster refuses, and what becomes of a graph when something goes wrong."""

import inspect
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import gpu_lollipop as gl
from tests.cluster.conftest import local_cluster
from tests.commands import wait_until
from tests.support import bits


class Nothing(gl.Algorithm):
    def update(self, graph, change):
        return graph.kept("zeros")


def ring(cluster, **options):
    graph = gl.StreamGraph(backend="cpu", tol=1e-2, cluster=cluster, **options)
    graph.add_edges(np.arange(30), np.roll(np.arange(30), -1), weight=np.arange(30) + 1.0, time=5)
    return graph


@pytest.mark.parametrize("algorithm", [gl.Triangles(), gl.Colouring(), Nothing()])
def test_what_needs_a_whole_row_is_refused_at_once(client, algorithm):
    refused = pytest.raises(gl.InputError, match="mine cannot be tracked on a cluster")
    with ring(client) as graph:
        with refused:
            graph.track("mine", algorithm)
        assert list(graph.tracked) == ["pagerank", "component"]
    with refused:
        gl.replay("no such file", track={"mine": algorithm}, cluster=client)


def test_a_saved_graph_with_triangles_is_refused(client, tmp_path):
    graph = ring(None)
    graph.track("triangles", gl.Triangles())
    graph.save(tmp_path / "graph")
    with pytest.raises(gl.InputError, match="triangles cannot be tracked on a cluster"):
        gl.StreamGraph.load(tmp_path / "graph", cluster=client)


@pytest.mark.parametrize(
    "refused",
    [
        lambda graph: graph.add_edges(["a"], ["b"]),
        lambda graph: graph.add_edges(*np.array([[40, 41, 2**63], [1, 2, 3]], np.uint64), time=9),
        lambda graph: graph.remove_edges(*np.array([[0, 1, 2**63], [1, 2, 3]], np.uint64)),
        lambda graph: graph.pagerank(tol=1e-15),
        lambda graph: graph.result("unknown"),
        lambda graph: graph.explain("nobody"),
    ],
)
def test_a_refusal_leaves_the_graph_as_it_was(client, refused):
    alone = ring(None)
    with ring(client) as shared:
        raised = []
        for graph in (alone, shared):
            graph.add_edges([-1], [0])
            graph.pagerank()
            with pytest.raises(gl.InputError) as error:
                refused(graph)
            raised.append(error.value)
            graph.add_edges([40], [3])
        assert type(raised[1]) is type(raised[0])
        assert str(raised[1]) in str(raised[0])
        assert (bits(shared), shared.edges()) == (bits(alone), alone.edges())
        assert (shared.events, shared.time) == (alone.events, alone.time)


def test_a_rule_that_fails_on_one_worker_holds_up_none(client):
    def along(value, edges):
        if (edges.weight == 7).any():
            raise ZeroDivisionError("seven")
        return value + 1

    with ring(client) as graph:
        graph.track("mine", gl.Propagation({0: 0.0}, along))
        with pytest.raises(gl.InputError, match="mine: along raised ZeroDivisionError") as error:
            graph.result("mine")
        assert isinstance(error.value.__cause__, ZeroDivisionError)
        graph.remove_edges([6], [7])
        assert graph.result("mine").reached == 7


@pytest.fixture
def interruptible():
    """A suite that a script starts in the background inherits an ignored SIGINT."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


def test_ctrl_c_ends_the_wait_and_leaves_the_graph_sound(client, interruptible):
    def slowly(value, edges):
        time.sleep(0.02)
        return value + 1

    with ring(client) as graph:
        graph.track("mine", gl.Propagation({0: 0.0}, slowly))
        threading.Timer(0.1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            graph.result("mine")
        graph.remove_edges([3], [4])
        assert (graph.num_edges, graph.result("mine").reached) == (29, 4)


def held_graphs():
    import gc

    from gpu_lollipop.cluster.store import SharedStore

    return sum(type(each) is SharedStore for each in gc.get_objects())


@pytest.mark.parametrize("closed", [True, False], ids=["closed", "dropped"])
def test_closing_frees_the_workers(client, closed):
    import gc

    gc.collect()
    graph = ring(client)
    ranks = graph.pagerank()
    assert min(client.run(held_graphs).values()) >= 1
    if closed:
        graph.close()
        with pytest.raises(gl.ClusterError, match="the graph has been closed"):
            graph.pagerank()
    else:
        del graph
    wait_until(lambda: not any(client.run(held_graphs).values()))
    assert ranks.top(1) == ring(None).pagerank().top(1)


def test_another_version_on_a_worker_is_named(client):
    def set_version(version):
        sys.modules["gpu_lollipop"].__version__ = version

    address = max(client.nthreads())
    client.run(set_version, "0.0.9", workers=[address])
    try:
        with pytest.raises(gl.ClusterError, match=f"{address} has gpu-lollipop 0.0.9; install"):
            ring(client)
    finally:
        client.run(set_version, gl.__version__)


def test_what_is_no_running_cluster_is_refused():
    with local_cluster(0) as cluster, cluster.get_client() as client:
        with pytest.raises(gl.ClusterError, match="has no workers"):
            ring(client)
        with pytest.raises(gl.InputError, match="must be a blocking Dask Client"):
            ring(cluster)
    with pytest.raises(gl.ClusterError, match="client is closed"):
        ring(client)


def test_links_keep_the_clusters_tls_and_a_killed_worker_is_one_error(tmp_path):
    security = pytest.importorskip("distributed").Security
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=test"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    files = {
        f"tls_{role}_{part}": str(path)
        for role in ("client", "scheduler", "worker")
        for part, path in (("key", key), ("cert", certificate))
    }
    tls = security(require_encryption=True, tls_ca_file=str(certificate), **files)

    def fatal(value, edges):
        if (edges.weight == 7).any():
            os.kill(os.getpid(), signal.SIGKILL)
        return value + 1

    with local_cluster(2, security=tls) as cluster, cluster.get_client() as client:
        graph = ring(client)
        assert bits(graph) == bits(ring(None))
        assert {type(comm).__name__ for comm in graph._crew.links.comms.values()} == {"TLS"}
        graph.track("mine", gl.Propagation({0: 0.0}, fatal))
        for call in (graph.snapshot, graph.pagerank):
            with pytest.raises(gl.ClusterError, match=r"the worker at tls://\S+ was lost"):
                call()


def test_a_frozen_worker_ends_the_wait_once_the_scheduler_drops_it():
    with local_cluster(2) as cluster, cluster.get_client() as client:
        graph = ring(client)
        address, process = max(client.run(os.getpid).items())
        os.kill(process, signal.SIGSTOP)
        try:
            # As the scheduler does by itself after minutes with no heartbeat.
            client.sync(cluster.scheduler.remove_worker, address, stimulus_id="silent")
            with pytest.raises(gl.ClusterError, match=f"the worker at {address} was lost"):
                graph.pagerank()
        finally:
            os.kill(process, signal.SIGCONT)


def test_help_shows_the_graphs_own_arguments():
    names = list(inspect.signature(gl.StreamGraph).parameters)
    assert (names[0], names[-1]) == ("directed", "cluster")


def test_one_machine_never_imports_dask():
    code = (
        "import sys, gpu_lollipop as gl, gpu_lollipop.cli.running\n"
        "list(gl.replay({'src': [1], 'dst': [2]}))\n"
        "assert not {'dask', 'distributed', 'gpu_lollipop.cluster'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_limit_on_edges_is_for_each_worker(client):
    def set_limit(edges):
        from gpu_lollipop.engine import log

        log.MOST_EDGES, before = edges, log.MOST_EDGES
        return before

    usual = max(client.run(set_limit, 20).values())
    try:
        with ring(client) as graph:
            with pytest.raises(gl.InputError, match="at most 20 edges"):
                graph.add_edges([0] * 20, [40] * 20)  # which all go to one worker
            assert bits(graph) == bits(ring(None))
    finally:
        client.run(set_limit, usual)


def test_closing_the_client_closes_its_graphs(client):
    with type(client)(client.scheduler.address, set_as_default=False) as another:
        graph = ring(another)
    with pytest.raises(gl.ClusterError, match="client is closed"):
        graph.pagerank()
    wait_until(lambda: not any(client.run(held_graphs).values()))


@pytest.mark.parametrize(
    "change",
    [
        lambda graph: graph.add_edges([1, 50], [50, 2], time=8),
        lambda graph: graph.track("pagerank", gl.PageRank(alpha=0.5, tol=1e-2)),
        lambda graph: graph.untrack("degree"),
    ],
)
def test_a_change_whose_answer_was_missed_is_caught_up_with(client, change, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    alone, shared = ring(None), ring(client)
    for graph in (alone, shared):
        graph.track("degree", gl.Degree())
    change(alone)
    with monkeypatch.context() as patch:
        patch.setattr(shared._crew.links, "receive", interrupted)
        with pytest.raises(KeyboardInterrupt):
            change(shared)
    with shared:
        for read in (lambda graph: (graph.tracked, graph.events, graph.time, graph.options), bits):
            assert read(shared) == read(alone)


def test_a_worker_out_of_memory_closes_the_graph(client):
    def greedy(value, edges):
        if (edges.weight == 7).any():
            raise MemoryError
        return value

    graph = ring(client)
    graph.track("mine", gl.Propagation({0: 0.0}, greedy))
    for call in (graph.snapshot, graph.components):
        with pytest.raises(gl.ClusterError, match="a worker is out of memory"):
            call()
