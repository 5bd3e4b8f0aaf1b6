"""PageRank, components, paths and more, kept current over a stream of edge adds and deletes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpu_lollipop.base.errors import (
    BackendError,
    ClusterError,
    DeviceMemoryError,
    InputError,
    ToleranceError,
)
from gpu_lollipop.base.version import __version__ as __version__

if TYPE_CHECKING:
    from gpu_lollipop.algorithms.arrival import EarliestArrival
    from gpu_lollipop.algorithms.colouring import Colouring
    from gpu_lollipop.algorithms.components.labels import Components
    from gpu_lollipop.algorithms.degree import Degree
    from gpu_lollipop.algorithms.distances import Distances
    from gpu_lollipop.algorithms.live_graph import LiveGraph
    from gpu_lollipop.algorithms.pagerank.algorithm import PageRank
    from gpu_lollipop.algorithms.pagerank.ranks import Ranks
    from gpu_lollipop.algorithms.propagation import Propagation
    from gpu_lollipop.algorithms.protocol import Algorithm
    from gpu_lollipop.algorithms.results import Result
    from gpu_lollipop.algorithms.traversal import EdgeArrays
    from gpu_lollipop.algorithms.triangles import Triangles
    from gpu_lollipop.algorithms.view import Delta, GraphView
    from gpu_lollipop.graph.changes import Changes
    from gpu_lollipop.graph.snapshot import Snapshot
    from gpu_lollipop.graph.stream_graph import StreamGraph
    from gpu_lollipop.reports.replaying import replay
    from gpu_lollipop.series.correlating import correlate
    from gpu_lollipop.verify.comparison import compare
    from gpu_lollipop.verify.random_streams import check_algorithm

__all__ = [
    "Algorithm",
    "BackendError",
    "Changes",
    "ClusterError",
    "Colouring",
    "Components",
    "Degree",
    "Delta",
    "DeviceMemoryError",
    "Distances",
    "EarliestArrival",
    "EdgeArrays",
    "GraphView",
    "InputError",
    "LiveGraph",
    "PageRank",
    "Propagation",
    "Ranks",
    "Result",
    "Snapshot",
    "StreamGraph",
    "ToleranceError",
    "Triangles",
    "check_algorithm",
    "compare",
    "correlate",
    "replay",
]

# Loaded on first use, so that `--help` does not wait for NumPy, Arrow and Numba.
_MODULES = {
    "Algorithm": "algorithms.protocol",
    "Changes": "graph.changes",
    "Colouring": "algorithms.colouring",
    "Components": "algorithms.components.labels",
    "Degree": "algorithms.degree",
    "Delta": "algorithms.view",
    "Distances": "algorithms.distances",
    "EarliestArrival": "algorithms.arrival",
    "EdgeArrays": "algorithms.traversal",
    "GraphView": "algorithms.view",
    "LiveGraph": "algorithms.live_graph",
    "PageRank": "algorithms.pagerank.algorithm",
    "Propagation": "algorithms.propagation",
    "Ranks": "algorithms.pagerank.ranks",
    "Result": "algorithms.results",
    "Snapshot": "graph.snapshot",
    "StreamGraph": "graph.stream_graph",
    "Triangles": "algorithms.triangles",
    "check_algorithm": "verify.random_streams",
    "compare": "verify.comparison",
    "correlate": "series.correlating",
    "replay": "reports.replaying",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
