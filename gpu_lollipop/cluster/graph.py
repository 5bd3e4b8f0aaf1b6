"""`StreamGraph(cluster=client)`: the same interface, on a client that holds no edges."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_lollipop.algorithms.components.algorithm import WeakComponents
from gpu_lollipop.algorithms.degree import Degree
from gpu_lollipop.algorithms.live_graph import LiveGraph
from gpu_lollipop.algorithms.pagerank.algorithm import OnRound, PageRank
from gpu_lollipop.algorithms.propagation import Propagation
from gpu_lollipop.algorithms.protocol import Algorithm
from gpu_lollipop.backend import select
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.profiling import stage
from gpu_lollipop.cluster import partitions
from gpu_lollipop.cluster.crew import Crew
from gpu_lollipop.cluster.peers import even_slices
from gpu_lollipop.cluster.share import Facts, Share
from gpu_lollipop.data.events import Events
from gpu_lollipop.data.times import Times
from gpu_lollipop.engine.store import Store
from gpu_lollipop.graph import saving
from gpu_lollipop.graph.stream_graph import StreamGraph, _exclusive
from gpu_lollipop.graph.tracking import COMPONENT, PAGERANK, Tracking
from gpu_lollipop.primitives.buffers import unpacked
from gpu_lollipop.primitives.layout import Edges

_COLUMN_TYPES = {"ends": np.int32, "weight": np.float64, "time": np.int64}


class _RemoteStore(Store):
    """Hands each change to the workers, and keeps the few facts that come back."""

    crew: Crew | None = None
    columns: Sequence[str] = ("ends",)
    _extent = 0, 0
    catch_up: Callable[[], None] | None = None  # with a call whose end the client did not see

    @property
    def extent(self) -> tuple[int, int]:
        return self._extent

    def apply(self, events: Events) -> None:
        assert self.crew is not None
        slices = even_slices(len(events), self.crew.size)
        self.change("change", [("apply", partitions.compact(events[rows])) for rows in slices])

    def advance(self, time: Times) -> None:
        self.change("change", [("advance", time)])

    def declare(self, ids: Array) -> None:
        self.change("change", [("declare", ids)])

    def recover(self) -> None:
        """Ctrl-C ends the wait for a change, but the workers go on to finish it."""
        if self._changing:
            self.change("facts", [()])
        if self.catch_up is not None:
            self.catch_up()
            self.catch_up = None

    def change(self, method: str, args: list[tuple[Any, ...]]) -> None:
        """With each worker's arguments, or the same for all."""
        assert self.crew is not None
        self._changing = True
        facts: Facts = self.crew.calls(method, args * (self.crew.size // len(args)), [0])[0]
        self.clock, self.counts, self._extent, self.columns = facts
        self._changing = False


class ClusterGraph(StreamGraph):
    _store: _RemoteStore
    _backend: str

    def __init__(self, *args: Any, cluster: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        options = self.options | vars(self._pagerank.algorithm)
        self._crew = self._store.crew = Crew(
            cluster, Share, options, self._backend, self._store.clock
        )
        self._backend = self._crew.call("backend_name")
        self.workers, self.cluster = self._crew.size, cluster

    @_exclusive
    def apply(self, frame: Any) -> None:
        if not partitions.is_dask_frame(frame):
            return super().apply(frame)
        with stage("store"):
            partitions.bring(self._crew, frame)
            self._store.change("apply_partitions", [()])

    def track(self, name: str, algorithm: Algorithm) -> None:
        check_divisible(name, type(algorithm))
        self._retrack("track", name, algorithm)

    def untrack(self, name: str) -> None:
        self._retrack("untrack", name)

    def result(self, name: str, *, afresh: bool = False) -> Any:
        return self._call("result_of", name, afresh, question=f"result {name}")

    def path(self, name: str, vertex: Any) -> pa.Table:
        return self._call("path", name, vertex)

    def explain(self, vertex: Any, top: int | None = 10, name: str = PAGERANK) -> pa.Table:
        return self._call("explain", vertex, top, name)

    def pagerank(
        self, scale: str = "probability", tol: float | None = None, on_round: OnRound | None = None
    ) -> Any:
        return self._reporting(on_round, "pagerank", scale, tol)

    def components(self) -> Any:
        return self._call("components", question="components")

    def snapshot(
        self,
        results: Iterable[str] | None = None,
        *,
        scale: str = "probability",
        on_round: OnRound | None = None,
    ) -> Any:
        names = results if results is None or isinstance(results, str) else list(results)
        return self._reporting(on_round, "snapshot_of", names, scale)

    def vertices(self) -> pa.Array:
        return self._call("vertices")

    def live_graph(self) -> LiveGraph:
        return self._whole().live_graph()

    def around(self, ids: Iterable[Any], only_between: bool = False) -> LiveGraph:
        return self._call("around", list(ids), only_between)  # type: ignore[no-any-return]

    def indexed_edges(self) -> tuple[Array, Array, Array | None]:
        return self._whole().indexed_edges()

    def edges(self) -> pa.Table:
        return self._whole().edges()

    def from_scratch(self, name: str) -> Array:
        """The result's check, with each worker's edges staying where they are."""
        return self._call("from_scratch", name)

    def traffic(self) -> list[tuple[int, int]]:
        """For each worker, the exchanges that it has taken part in and the bytes it has sent."""
        return self._crew.calls("traffic", [()] * self.workers)

    def close(self) -> None:
        self._crew.close()

    @property
    def num_vertices(self) -> int:
        return self._call("count_vertices")  # type: ignore[no-any-return]

    @property
    def backend(self) -> str:
        return self._backend

    @property
    @_exclusive
    def weighted(self) -> bool:
        return "weight" in self._store.columns

    def _new_store(self, backend: str, *args: Any) -> Store:
        self._backend = backend
        return _RemoteStore(select("cpu"), *args)

    def _reclaim(self) -> None:
        """The workers have."""

    @_exclusive
    def _call(self, method: str, *args: Any, question: str | None = None) -> Any:
        with stage("workers"):
            return self._crew.call(method, *args, question=question)

    @_exclusive
    def _retrack(self, method: str, *args: Any) -> None:
        """The client lists the same algorithms as the workers, though it solves none."""
        self._store.catch_up = partial(_copy_tracking, self._crew, self._tracking)
        self._crew.call(method, *args)
        getattr(self._tracking, method)(*args)
        self._store.catch_up = None

    def _reporting(self, on_round: OnRound | None, method: str, *args: Any) -> Any:
        """The rounds come with the answer, since the workers do not wait for the client."""
        if on_round is None:
            return self._call(method, *args, question=method)
        answer, rounds = self._call("with_rounds", method, *args)
        for each in rounds:
            on_round(each)
        return answer

    def _contents(self) -> tuple[saving.Saved, dict[str, saving.Column]]:
        store = self._store
        return self._call("describe"), {
            name: saving.Column(_COLUMN_TYPES[name], items * store.live, self._pieces(name))
            for name, items in saving.EDGE_COLUMNS.items()
            if name in store.columns
        }

    def _pieces(self, name: str) -> Iterator[Array]:
        """One column of the live edges, oldest first."""
        first: int | None = 0
        while first is not None:
            args = first, first + saving.PIECE_EDGES, name
            columns, serials, later = zip(
                *self._crew.calls("piece", [args] * self.workers), strict=True
            )
            column = np.concatenate(columns)[np.argsort(np.concatenate(serials), kind="stable")]
            yield unpacked(column) if name == "ends" else column
            first = min(chain(*later), default=None)

    def _restore(self, saved: saving.Saved, unread: Iterable[Edges] = ()) -> None:
        try:
            saving.track_again(saved.manifest, self._tracking)
            for name, algorithm in self.tracked.items():
                check_divisible(name, type(algorithm))
            self._store.change("restore", [(saved,)])
            for edges in unread:
                slices = even_slices(len(edges.alive), self.workers)
                self._store.change("take_in", [(_span(edges, rows),) for rows in slices])
        except BaseException:
            self.close()
            raise

    @_exclusive
    def _whole(self) -> StreamGraph:
        """A copy on the client, for a caller that has asked for every edge."""
        saved, edges = self._contents()
        saved.arrays.update({name: np.concatenate(list(c.pieces)) for name, c in edges.items()})
        whole = StreamGraph(**self.options | vars(self._pagerank.algorithm), backend="cpu")
        whole._restore(saved)
        return whole


def _copy_tracking(crew: Crew, tracking: Tracking) -> None:
    algorithms: dict[str, Algorithm] = crew.call("algorithms")
    for name in tracking.keys() - algorithms.keys():
        tracking.untrack(name)
    for name in (name for name in algorithms if name != COMPONENT):
        tracking.track(name, algorithms[name])


def check_divisible(name: str, kind: type) -> None:
    divisible = PageRank, WeakComponents, Degree, Propagation
    if issubclass(kind, Algorithm) and not issubclass(kind, divisible):
        raise InputError(
            f"{name} cannot be tracked on a cluster, where no worker holds all of a vertex's "
            "edges; PageRank, Degree and every Propagation can"
        )


def _span(edges: Edges, rows: slice) -> Edges:
    ends, *others = edges
    return Edges._make(
        [ends[2 * rows.start : 2 * rows.stop], *(c if c is None else c[rows] for c in others)]
    )
