"""One cluster of three worker processes, of which a test uses as many as it asks for."""

import logging
from contextlib import ExitStack, contextmanager

import pytest

from tests import host_gpu, support

_patches = ExitStack()  # on a worker


def _patch(name):
    patches = {"large": support.large_graph_paths, "gpu": host_gpu.rapids_stand_in}
    _patches.enter_context(patches[name]())


def _unpatch():
    _patches.close()


def local_cluster(workers, **options):
    distributed = pytest.importorskip("distributed")
    quiet = {"dashboard_address": None, "silence_logs": logging.CRITICAL}
    quiet["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", **quiet, **options
    )


@pytest.fixture(scope="package")
def client():
    """Its scheduler runs in this process, where later tests would count its memory as theirs."""
    with local_cluster(3) as cluster, cluster.get_client() as client:
        yield client


@pytest.fixture
def first(client, monkeypatch):
    """`first(n)` gives the client, and what is made on it next uses only n of its workers."""
    from gpu_lollipop.cluster import crew

    everyone = crew._ready_workers

    def limited(count):
        monkeypatch.setattr(crew, "_ready_workers", lambda client: everyone(client)[:count])
        return client if count else None

    return limited


@contextmanager
def on_workers(client, name):
    client.run(_patch, name)
    try:
        yield
    finally:
        client.run(_unpatch)


@pytest.fixture
def large_paths(client):
    with support.large_graph_paths(), on_workers(client, "large"):
        yield
