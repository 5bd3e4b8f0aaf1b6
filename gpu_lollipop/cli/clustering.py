"""`--workers` and `--cluster`."""

from contextlib import ExitStack
from typing import Any

from gpu_lollipop import backend
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.cli.plan import MachineFlags
from gpu_lollipop.graph.stream_graph import cluster_module


def cluster_for(machine: MachineFlags, cleanup: ExitStack) -> Any:
    """A Dask client that lasts until the cleanup, or None."""
    if machine.workers and machine.cluster:
        raise InputError("--workers starts a cluster and --cluster names one; drop one of the two")
    if machine.dashboard is not None and not machine.workers:
        raise InputError("--dashboard is that of the cluster that --workers starts")
    if machine.cluster:
        return cleanup.enter_context(cluster_module("starting").connected(machine.cluster))
    if not machine.workers:
        return None
    gpus = backend.select(machine.backend.value).name == "gpu"
    local = cluster_module("starting").local
    return cleanup.enter_context(local(machine.workers, machine.threads, gpus, machine.dashboard))
