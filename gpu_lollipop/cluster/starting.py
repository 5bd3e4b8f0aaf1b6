"""A client for a command: of a cluster that is running, or of one on this machine."""

from __future__ import annotations

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from gpu_lollipop.base.errors import ClusterError, InputError
from gpu_lollipop.base.wording import Option

LOOPBACK = "127.0.0.1"
# Dask's own 30 s are for a scheduler that is still starting.
CONNECT_SECONDS = 5
_SETTINGS = {
    # Dask has malloc give every large array back at once, so each round would fault its pages in.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
}


@contextmanager
def connected(address: str) -> Iterator[Client]:
    """TLS and the like come from Dask's own configuration."""
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"{address} is not a scheduler's address: {error}") from None
    except OSError:
        raise ClusterError(f"no Dask scheduler answers at {address}") from None
    with client:
        yield client


@contextmanager
def local(workers: int, threads: int | None, gpus: bool, port: int | None) -> Iterator[Client]:
    """On loopback only, with a dashboard only if it is given a `port`."""
    options: dict[str, Any] = {
        "n_workers": workers,
        "threads_per_worker": threads or max(1, CPU_COUNT // workers),
        "host": LOOPBACK,
        # With no dashboard, Dask would still take its usual port for a status page.
        "scheduler_kwargs": {
            "dashboard": bool(port),
            "dashboard_address": f"{LOOPBACK}:{port or 0}",
        },
        "memory_limit": 0,  # Dask cannot spill a graph, and would only kill the worker
        "silence_logs": logging.CRITICAL,
    }
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        cluster = stack.enter_context((_cuda_cluster() if gpus else LocalCluster)(**options))
        client = stack.enter_context(Client(cluster, set_as_default=False))
        client.run(_ignore_signals)
        yield client


def _ignore_signals() -> None:
    """A terminal or a service manager signals the workers too, but a last checkpoint needs them."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def _cuda_cluster() -> Any:
    try:
        from dask_cuda import LocalCUDACluster
    except ImportError:
        cause = "a worker for each GPU needs dask-cuda: pip install dask-cuda"
        raise InputError(f"{cause}, or say {Option('backend', 'cpu')}") from None
    return LocalCUDACluster
