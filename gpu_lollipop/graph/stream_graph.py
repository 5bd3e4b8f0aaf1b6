"""`StreamGraph`: a graph that changes, and keeps its results current."""

from __future__ import annotations

import io
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from os import PathLike
from time import perf_counter
from typing import Any, BinaryIO, Concatenate, Self, cast

import numpy as np
import pyarrow as pa

from gpu_lollipop.algorithms.components.labels import Components
from gpu_lollipop.algorithms.live_graph import LiveGraph
from gpu_lollipop.algorithms.pagerank.algorithm import OnRound, PageRank, PageRankTracker
from gpu_lollipop.algorithms.pagerank.ranks import Ranks
from gpu_lollipop.algorithms.protocol import Algorithm, Tracker
from gpu_lollipop.algorithms.results import Result, checked_count
from gpu_lollipop.algorithms.vertices import Vertices
from gpu_lollipop.backend import select
from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.atomic import replacing
from gpu_lollipop.base.errors import ClusterError, DeviceMemoryError, InputError
from gpu_lollipop.base.profiling import stage
from gpu_lollipop.data import frames, times
from gpu_lollipop.data.events import Events
from gpu_lollipop.engine.clock import Clock
from gpu_lollipop.engine.store import Store
from gpu_lollipop.graph import interop, saving
from gpu_lollipop.graph.snapshot import Snapshot
from gpu_lollipop.graph.tracking import ALWAYS_TRACKED, COMPONENT, PAGERANK, Tracking
from gpu_lollipop.primitives.layout import Edges


def _exclusive[Graph: StreamGraph, **Arguments, Returned](
    method: Callable[Concatenate[Graph, Arguments], Returned],
) -> Callable[Concatenate[Graph, Arguments], Returned]:
    """Callers take turns, none sees half a change, and a full device is reported with sizes."""

    @wraps(method)
    def guarded(graph: Graph, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        # Not `with`: on Python 3.14, Ctrl-C just after it has taken a lock leaves the lock held.
        try:
            graph._lock.acquire()
            graph._store.recover()
            return method(graph, *args, **kwargs)
        except MemoryError as error:
            if graph.backend != "gpu" or isinstance(error, DeviceMemoryError):
                raise
            raise DeviceMemoryError(
                f"the GPU is out of memory in {method.__name__}(), with {graph.num_edges:,} "
                f"edges and {graph._store.ids.count:,} vertices held. {error} The graph is "
                "unchanged: use smaller batches or a shorter window, or save it and load it "
                'with backend="cpu".'
            ) from error
        finally:
            try:  # noqa: SIM105 (a call before the release would let Ctrl-C in)
                graph._lock.release()
            except RuntimeError:
                pass  # it was still waiting for its turn

    return guarded


class StreamGraph:
    """A multigraph under a stream of adds and deletes.

    Updates are cheap, and results settle when asked for. A refused batch raises `InputError` and
    leaves the graph as it was. The same calls give the same bits on both backends, and on the
    workers of a `cluster`, which is a Dask `Client`.

    >>> graph = StreamGraph()
    >>> graph.add_edges(["a", "b", "c"], ["b", "c", "b"])
    >>> graph.remove_edges(["a"], ["b"])
    >>> graph.components().sizes()
    {'b': 2, 'a': 1}
    """

    cluster: Any = None
    workers = 0  # of that cluster, which hold the edges

    def __new__(cls, *_: Any, cluster: Any = None, **__: Any) -> Self:
        return super().__new__(cls if cluster is None else cluster_module("graph").ClusterGraph)

    def __init__(
        self,
        directed: bool = True,
        multigraph: bool = True,
        window: Any = None,
        alpha: float = 0.85,
        tol: float = 1e-6,
        personalization: Mapping[Any, float] | Iterable[Any] | None = None,
        backend: str = "auto",
        *,
        transpose: bool = False,
        time_unit: str = "s",
        ids: str | None = None,
        half_life: Any = None,
        cluster: Any = None,
    ) -> None:
        times.unit_digits(time_unit)
        pagerank = PageRank(personalization, alpha, tol)
        if ids not in (None, "auto", "text"):
            raise InputError(f'ids must be "text" or None, not {ids!r}')
        self._id_kind = "text" if ids == "text" else None
        self._transpose, self._time_unit = bool(transpose), time_unit
        span, halving = (
            None if length is None else times.parse_duration(length, time_unit)
            for length in (window, half_life)
        )
        clock = Clock(span, half_life=halving)
        self._store = self._new_store(backend, bool(directed), bool(multigraph), clock, time_unit)
        if ids == "text":
            self._store.fix_kind(text=True)
        self._tracking = Tracking(self._store, pagerank)
        self._lock = threading.RLock()
        self._solving = False
        self.attachment: Any = None

    vars(__new__)["__wrapped__"] = __init__  # so that `help` shows these arguments

    def add_edges(self, src: Any, dst: Any, weight: Any = None, time: Any = None) -> None:
        """Add an edge per row. One value for `weight` or `time` holds for every row."""
        self._apply_columns(src, dst, None, weight, time)

    def remove_edges(self, src: Any, dst: Any, time: Any = None) -> None:
        """Remove each pair's oldest live edge. A pair with none counts in `unmatched_deletes`."""
        self._apply_columns(src, dst, True, None, time)

    @_exclusive
    def add_vertices(self, ids: Any) -> None:
        """Declare vertices. They stay whatever becomes of their edges."""
        self._check_idle()
        column = frames.to_events(ids, ids, ids=self._id_kind).src
        if len(column):
            self._store.declare(column)

    @_exclusive
    def apply(self, frame: Any) -> None:
        """Apply a frame's rows in order: src, dst and optional op, weight, time."""
        self._check_idle()
        if len(events := self._events_of(frame)):
            with stage("store"):
                self._store.apply(events)
                self._reclaim()

    @_exclusive
    def advance(self, time: Any) -> None:
        """Move the clock with no events. It never moves back."""
        self._check_idle()
        instant = times.to_times(time, self._time_unit)
        if len(instant.ticks) != 1:
            raise InputError(f"advance() takes one time, not {len(instant.ticks)}")
        self._check_unit(instant)
        with stage("store"):
            self._store.advance(instant)
            self._reclaim()

    @_exclusive
    def track(self, name: str, algorithm: Algorithm) -> None:
        """Keep a result current under this name, in place of any that has it.

        >>> from gpu_lollipop import Degree
        >>> graph = StreamGraph()
        >>> graph.add_edges([1, 3], [2, 2])
        >>> graph.track("fans", Degree("in"))
        >>> dict(graph.result("fans"))
        {1: 0, 2: 2, 3: 0}
        """
        self._check_idle()
        self._tracking.track(name, algorithm)

    @_exclusive
    def untrack(self, name: str) -> None:
        """Forget a result, and free its memory."""
        self._check_idle()
        self._tracking.untrack(name)

    @property
    @_exclusive
    def tracked(self) -> dict[str, Algorithm]:
        """Each result's name and algorithm, in the order of their columns."""
        return {name: each.algorithm for name, each in self._tracking.items()}

    @_exclusive
    def result(self, name: str, *, afresh: bool = False) -> Result:
        """A tracked result, brought up to date. No other is solved.

        With `afresh` it is solved from nothing, and what is tracked stays as it was.
        """
        tracker = self._tracker(name) if afresh else None
        return self._solve(name, self._vertices(), tracker)

    @_exclusive
    def path(self, name: str, vertex: Any) -> pa.Table:
        """The edges by which a `Distances`, `EarliestArrival` or `Propagation` reaches a vertex.

        They run from a source, with the columns of `edges`. There are none for a source, or for a
        vertex that is not reached. Of equally good paths, it is one with the fewest edges.

        >>> graph = StreamGraph()
        >>> graph.add_edges(["a", "b", "a"], ["b", "c", "c"], weight=[1, 2, 9])
        >>> graph.track("distance", gl.Distances(["a"]))
        >>> graph.path("distance", "c").to_pydict()
        {'src': ['a', 'b'], 'dst': ['b', 'c'], 'weight': [1.0, 2.0]}
        """
        from gpu_lollipop.algorithms.spreading import Spreading

        tracker, vertices = self._tracking[name].tracker, self._vertices()
        if not isinstance(tracker, Spreading):
            raise InputError(f"{name} has no paths: only distances, arrivals and propagations do")
        _, number = vertices.locate(vertex)
        self._solve(name, vertices)
        return interop.edge_table(self._store, tracker.path(number))

    @_exclusive
    def explain(self, vertex: Any, top: int | None = 10, name: str = PAGERANK) -> pa.Table:
        """What the `top` in-neighbours give to a score, and last, with no source, the teleport.

        With `top=None` it lists them all, and sums to the score.

        >>> graph = StreamGraph()
        >>> graph.add_edges(["a", "b", "b"], ["c", "c", "a"])
        >>> graph.explain("c")["source"].to_pylist()
        ['a', 'b', None]
        """
        self._check_idle()
        if not isinstance(tracker := self._tracking[name].tracker, PageRankTracker):
            raise InputError(f"{name} is not a PageRank, so it has no contributions to list")
        with stage(name):
            return tracker.explain(self._vertices(), vertex, checked_count(top))

    @_exclusive
    def pagerank(
        self,
        scale: str = "probability",
        tol: float | None = None,
        on_round: OnRound | None = None,
    ) -> Ranks:
        """Scores within `tol` of the exact vector in L1, guaranteed. Sinks follow the teleport.

        Raises `ToleranceError` if integer flow cannot guarantee `tol` on a graph of this size.
        """
        return self._rank(self._vertices(), scale, tol, on_round)

    @_exclusive
    def components(self) -> Components:
        """The weakly connected components, exactly."""
        return cast(Components, self._solve(COMPONENT, self._vertices()))

    @_exclusive
    def snapshot(
        self,
        results: Iterable[str] | None = None,
        *,
        scale: str = "probability",
        on_round: OnRound | None = None,
    ) -> Snapshot:
        """The named `results` (default: all) as of now. The other options are `pagerank`'s."""
        started, vertices = perf_counter(), self._vertices()
        names = [results] if isinstance(results, str) else results
        solved = {
            name: self._rank(vertices, scale, None, on_round)
            if name == PAGERANK
            else self._solve(name, vertices)
            for name in (self._tracking if names is None else names)
        }
        counts = self.events, len(vertices), self._store.live
        return Snapshot(self.time, *counts, perf_counter() - started, solved, vertices)

    @_exclusive
    def vertices(self) -> pa.Array:
        """The ids, in the order that results use."""
        return arrow.as_arrow(self._vertices().ids)

    @_exclusive
    def live_graph(self) -> LiveGraph:
        """`vertices` and `indexed_edges` of one moment, together."""
        store, (_, alive, _, time) = self._store, self._store.log.span()
        times = None if time is None else time[alive], store.clock, store.time_unit
        return LiveGraph(self.vertices(), *self.indexed_edges(), self.directed, *times, store.team)

    @_exclusive
    def around(self, ids: Iterable[Any], only_between: bool = False) -> LiveGraph:
        """As `live_graph`, with just the edges that meet these ids, in any order and untimed."""
        live, chosen = self.live_graph(), self._store.backend.xp.zeros(self.num_vertices, bool)
        positions = np.array(self._vertices().positions(ids), np.int64)
        chosen[self._store.backend.upload(positions)] = True
        ends = chosen[live.src], chosen[live.dst]
        rows = (ends[0] & ends[1] if only_between else ends[0] | ends[1]).nonzero()[0]
        columns = [each[rows] for each in (live.src, live.dst, live.weight) if each is not None]
        src, dst, *weight = live.team.joined(*columns)
        return LiveGraph(live.ids, src, dst, weight[0] if weight else None, live.directed)

    @_exclusive
    def indexed_edges(self) -> tuple[Array, Array, Array | None]:
        """Sources, targets and weights of the live edges, with ends as positions in `vertices`."""
        edges, present = self._store.log.live_edges(), self._store.present()
        ends = edges.ends if present is None else self._store.renumbering(present)[edges.ends]
        weight = None if edges.weight is None else edges.weight.copy()
        return ends[::2].copy(), ends[1::2].copy(), weight

    @_exclusive
    def edges(self) -> pa.Table:
        """The live edges, oldest first: src, dst, and weight and time if there are any."""
        return interop.edge_table(self._store, self._store.log.live_edges())

    @_exclusive
    def to_scipy(self) -> Any:
        """The adjacency as a CSR array in the order of `vertices`; parallel edges add up."""
        return interop.to_scipy(self.live_graph())

    @_exclusive
    def to_networkx(self, results: Iterable[str] | None = None) -> Any:
        """A NetworkX graph of the same kind, whose edges carry their weights and times.

        Its nodes carry the named `results`: by default all that are tracked but the usual two.
        """
        if results is None:
            results = [name for name in self._tracking if name not in ALWAYS_TRACKED]
        snapshot, kind = self.snapshot(results), (self.directed, self._store.multigraph)
        solved = list(map(snapshot.result, snapshot.names))
        return interop.to_networkx(self.vertices(), self.edges(), *kind, solved)

    @_exclusive
    def to_cugraph(self) -> Any:
        """A cuGraph graph of the live edges. See docs/gpu.md."""
        from gpu_lollipop.graph import cugraph_export

        live = self.live_graph()
        return cugraph_export.to_cugraph(live.ids, live.arcs(), directed=live.directed)

    @classmethod
    def from_networkx(
        cls, source: Any, weight: str | None = "weight", **options: Any
    ) -> StreamGraph:
        """A graph of the same kind, nodes and edges. An edge without `weight` weighs 1."""
        graph = cls(
            **{"directed": source.is_directed(), "multigraph": source.is_multigraph(), **options}
        )
        graph.add_vertices(list(source))
        if edges := list(source.edges(data=weight or "", default=1.0)):
            src, dst, weights = map(list, zip(*edges, strict=True))
            graph.add_edges(src, dst, weights if weight else None)
        return graph

    @_exclusive
    def save(self, path: str | PathLike[str], attachment: Any = None) -> None:
        """Write the whole state atomically. `attachment` is any JSON value to keep beside it."""
        with replacing(path) as file:
            saving.write(file, *self._contents(), attachment)

    @classmethod
    def load(
        cls, path: str | PathLike[str], backend: str = "auto", *, cluster: Any = None
    ) -> StreamGraph:
        """Carry on from a saved graph, on any backend or cluster, with the same bits."""
        with open(path, "rb") as file:
            return _read(file, str(path), backend, cluster)

    def close(self) -> None:
        """Free the workers' memory. With no cluster there is nothing to do."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @_exclusive
    def __reduce__(self) -> tuple[Any, ...]:
        file = io.BytesIO()
        saving.write(file, *self._contents(), self.attachment)
        return from_bytes, (file.getvalue(), self.backend)

    @property
    @_exclusive
    def num_vertices(self) -> int:
        return len(self._vertices())

    @property
    @_exclusive
    def num_edges(self) -> int:
        return self._store.live

    @property
    def backend(self) -> str:
        return self._store.backend.name

    @property
    def directed(self) -> bool:
        return self._store.directed

    @property
    @_exclusive
    def weighted(self) -> bool:
        """Whether any add has had a weight other than 1."""
        return self._store.log.columns.weight is not None

    @property
    def alpha(self) -> float:
        return self._pagerank.algorithm.alpha

    @property
    def tol(self) -> float:
        return self._pagerank.algorithm.tol

    @property
    def personalization(self) -> dict[Any, float] | None:
        seeds = self._pagerank.algorithm.personalization
        return None if seeds is None else dict(seeds)

    @property
    @_exclusive
    def time(self) -> int | float | datetime | None:
        """The clock: the latest time seen, or None before any."""
        clock = self._store.clock
        if clock.now is None:
            return None
        return times.instant(clock.now, clock.digits, clock.dates, self._time_unit)

    @property
    @_exclusive
    def events(self) -> int:
        return self._store.counts.events

    @property
    @_exclusive
    def unmatched_deletes(self) -> int:
        return self._store.counts.unmatched_deletes

    @property
    @_exclusive
    def late_adds(self) -> int:
        """Adds that were dropped because the window had already passed them."""
        return self._store.counts.late_adds

    @property
    def options(self) -> dict[str, Any]:
        """The constructor's arguments but `backend`, as JSON values. Seeds are [id, weight]."""
        window, half_life = self._store.clock.window, self._store.clock.half_life
        return {
            "directed": self.directed,
            "multigraph": self._store.multigraph,
            "window": window and f"{window.seconds * 10**9}ns",
            **self._pagerank.algorithm.settings(),
            "transpose": self._transpose,
            "time_unit": self._time_unit,
            "ids": self._id_kind,
            "half_life": half_life and f"{half_life.seconds * 10**9}ns",
        }

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        size = f"{self.num_vertices:,} vertices, {self.num_edges:,} edges"
        return f"<StreamGraph: {kind}, {size}, on the {self.backend.upper()}>"

    def _new_store(self, backend: str, *args: Any) -> Store:
        return Store(select(backend), *args)

    def _tracker(self, name: str) -> Tracker:
        return self._tracking[name].algorithm.tracker(self._store)

    def _contents(self) -> tuple[saving.Saved, dict[str, saving.Column]]:
        """What is saved: all but the edges, and those."""
        edges = self._store.log.live_edges()._asdict()
        held = [name for name in saving.EDGE_COLUMNS if edges[name] is not None]
        saved = saving.describe(self.options, self._store, self._tracking)
        return saved, {name: saving.whole(edges[name]) for name in held}

    def _restore(self, saved: saving.Saved, unread: Iterable[Edges] = ()) -> None:
        """Only a cluster is given `unread` edges."""
        saving.restore(saved, self._store, self._tracking)

    def _events_of(self, frame: Any) -> Events:
        events = frames.from_frame(frame, time_unit=self._time_unit, ids=self._id_kind)
        if self._transpose:
            events = Events(events.dst, events.src, events.delete, events.weight, events.time)
        if events.time is not None and len(events):
            self._check_unit(events.time)
        return events

    def _apply_columns(self, *columns: Any) -> None:
        self.apply(frames.to_events(*columns, time_unit=self._time_unit, ids=self._id_kind))

    def _check_idle(self) -> None:
        # The lock lets its own thread back in, and a solve in progress holds views of the graph.
        if self._solving:
            raise RuntimeError(
                "an algorithm or on_round may read the graph, but not change or rank it"
            )

    def _check_unit(self, time: times.Times) -> None:
        clock = self._store.clock
        for length in filter(None, (clock.window, clock.half_life) if clock.now is None else ()):
            times.check_unit(length, time.ticks[0], time.digits, self._time_unit, time.dates)

    def _reclaim(self) -> None:
        # The batch is already in: short of memory, it is better kept than reported as refused.
        with suppress(MemoryError):
            self._tracking.reclaim()

    def _vertices(self) -> Vertices:
        store = self._store
        return Vertices(store.backend, store.ids.values, store.presence())

    @property
    def _pagerank(self) -> PageRankTracker:
        return cast(PageRankTracker, self._tracking[PAGERANK].tracker)

    def _solve(self, name: str, vertices: Vertices, tracker: Tracker | None = None) -> Result:
        if name == PAGERANK:
            self._check_idle()
        solving = self._solving
        try:
            self._solving = True  # a user's algorithm may have the graph in reach
            with stage(name):
                return (tracker or self._tracking[name].tracker).solve(name, vertices)
        finally:
            self._solving = solving

    def _rank(
        self, vertices: Vertices, scale: str, tol: float | None, on_round: OnRound | None
    ) -> Ranks:
        self._check_idle()
        try:
            self._solving = True
            with stage(PAGERANK):
                return self._pagerank.solve(PAGERANK, vertices, scale, tol, on_round)
        finally:
            self._solving = False


def cluster_module(name: str) -> Any:
    """By name, since that layer builds on this one, and needs Dask."""
    if find_spec("distributed") is None:
        raise ClusterError("a cluster needs Dask: pip install 'gpu-lollipop[dask]'")
    return import_module(f"gpu_lollipop.cluster.{name}")


def from_bytes(data: bytes, backend: str) -> StreamGraph:
    return _read(io.BytesIO(data), "the pickled graph", backend)


# Pickles record this name, so it must not follow the package's layout.
from_bytes.__module__ = "gpu_lollipop.saving"


def _read(file: BinaryIO, name: str, backend: str, cluster: Any = None) -> StreamGraph:
    saved = saving.read(file, name, with_edges=cluster is None)
    options = saved.manifest["options"]
    settings = options | vars(PageRank.from_settings(options))
    graph = StreamGraph(**settings, backend=backend, cluster=cluster)
    graph._restore(saved, saving.read_edges(file, name, saved))
    graph.attachment = saved.manifest["attachment"]
    return graph
