"""Paths that respect time: a `Propagation` in which an edge offers its time, unless it is past."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from gpu_lollipop.algorithms.live_graph import LiveGraph
from gpu_lollipop.algorithms.propagation import Propagation
from gpu_lollipop.algorithms.protocol import Finding
from gpu_lollipop.algorithms.results import Result
from gpu_lollipop.algorithms.seeds import checked_sources, listed_sources, spread_over
from gpu_lollipop.algorithms.spreading import Rule, Spreading
from gpu_lollipop.algorithms.traversal import EdgeArrays, added_since
from gpu_lollipop.algorithms.vertices import Vertices, read_only
from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, module_of, to_host
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.data.times import Times, instant, is_single, rescale, to_times
from gpu_lollipop.engine import instants
from gpu_lollipop.engine.earliest import EarliestTime
from gpu_lollipop.engine.log import NO_TIME, NetChange
from gpu_lollipop.engine.store import Store
from gpu_lollipop.engine.team import Team
from gpu_lollipop.primitives.layout import NO_OFFER, TAKE_TIME


def _next_departure(value: Array, edges: EdgeArrays) -> Array:
    return module_of(value).where(edges.ticks >= value, edges.ticks, NO_OFFER)


@dataclass(frozen=True, init=False, repr=False)
class EarliestArrival(Propagation):
    """The earliest time at which each vertex is reached by edges whose times never go back.

    A path leaves a source at `start` or later. A source has `start`, or else the earliest time of a
    live edge. A vertex that is not reached has None.

    >>> graph = gl.StreamGraph()
    >>> graph.add_edges(["b", "a", "b"], ["c", "b", "d"], time=[1, 2, 3])
    >>> graph.track("arrival", EarliestArrival(["a"]))
    >>> dict(graph.result("arrival"))
    {'b': 2, 'c': None, 'a': 1, 'd': 3}
    """

    start: Any = None

    kinds: ClassVar[dict[str, dict[str, Any]]] = {"arrival": {}}

    def __init__(self, sources: Iterable[Any], start: Any = None) -> None:
        super().__init__(
            dict.fromkeys(checked_sources(sources), NO_TIME), _next_departure, dtype=int
        )
        vars(self).update(start=_checked_start(start))

    def __repr__(self) -> str:
        return f"EarliestArrival({self.seeds!r}, start={self.start!r})"

    @classmethod
    def of_kind(cls, kind: str, seeds: dict[Any, float] | None, options: Mapping[str, Any]) -> Self:
        return cls(listed_sources(kind, seeds))

    def settings(self) -> dict[str, Any]:
        return {"sources": self.seeds, "start": self.start}

    def tracker(self, store: Store) -> Spreading:
        start = None if self.start is None else to_times(self.start, store.time_unit)
        return _ArrivalTracker(store, self.rule()._replace(fused=TAKE_TIME), start)

    def from_scratch(self, graph: LiveGraph) -> Array:
        """As the result's ticks."""
        src, dst = to_host(graph.src), to_host(graph.dst)
        ticks = np.zeros(0, np.int64) if graph.ticks is None else to_host(graph.ticks)
        clock, timed = graph.clock, ticks[ticks != NO_TIME]
        if self.start is None:
            (timed,) = graph.team.joined(timed.min(keepdims=True) if len(timed) else timed)
            leaving, shown = NO_TIME, timed.min() if len(timed) else clock.now
        else:
            start = to_times(self.start, graph.time_unit)
            ticks = clock.finer_ticks(ticks, digits := max(start.digits, clock.digits))
            leaving = shown = rescale(start, digits).ticks[0]
        if not graph.directed:
            src, dst, ticks = np.r_[src, dst], np.r_[dst, src], np.r_[ticks, ticks]
        sources = np.flatnonzero(spread_over(graph, self.sources, 0))
        search = _searched if graph.team.size == 1 else partial(_relaxed, graph.team)
        arrival = search(len(graph.ids), src, dst, ticks, sources, leaving)
        arrival[arrival == leaving] = NO_TIME if shown is None else shown
        return np.where(arrival == NO_OFFER, NO_TIME, arrival)

    def check(self, result: Arrivals, expected: Array) -> Finding:
        return Finding.of_equality(to_host(result._times.ticks), expected)


def _searched(
    count: int, src: Array, dst: Array, ticks: Array, sources: Array, leaving: int
) -> Array:
    """Arrivals, by a search of the graph that has a node for each vertex at each of its times."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra

    arrival = np.full(count, NO_OFFER)
    if not len(sources):
        return arrival
    times = np.r_[ticks, ticks, np.full(len(sources), leaving)]
    moments, when = np.unique(times, return_inverse=True)
    nodes, node = np.unique(np.r_[src, dst, sources] * len(moments) + when, return_inverse=True)
    vertex, moment = np.divmod(nodes, len(moments))
    tails, heads, firsts = np.split(node, [len(src), 2 * len(src)])
    waits = np.flatnonzero(np.diff(vertex) == 0)  # from a vertex's node to its next
    ends = np.r_[tails, waits].astype(np.int32), np.r_[heads, waits + 1].astype(np.int32)
    steps = coo_array((np.ones(len(ends[0])), ends), shape=(len(nodes),) * 2)
    reached = np.isfinite(dijkstra(steps, indices=firsts, min_only=True))
    np.minimum.at(arrival, vertex[reached], moments[moment[reached]])
    return arrival


def _relaxed(
    team: Team, count: int, src: Array, dst: Array, ticks: Array, sources: Array, leaving: int
) -> Array:
    """The same where no worker has every edge: all are tried, until none arrives sooner."""
    arrival, before = np.full(count, NO_OFFER), None
    arrival[sources] = leaving
    while before is None or (arrival != before).any():
        before, usable = arrival.copy(), ticks >= arrival[src]
        np.minimum.at(arrival, dst[usable], ticks[usable])
        arrival = team.combine(arrival, "minimum")
    return arrival


def _checked_start(start: Any) -> int | float | str | None:
    """As a JSON value."""
    if start is None:
        return None
    if not is_single(start):
        raise InputError(f"start must be one time, not {start!r}")
    if isinstance(start, Real):
        start = int(start) if isinstance(start, Integral) else float(start)
    else:
        start = str(start)
    try:
        to_times(start)
    except InputError as error:
        raise InputError(f"start must be a number or a date, not {start!r}") from error
    return start  # type: ignore[no-any-return]


class _ArrivalTracker(Spreading):
    """With no `start`, sources hold NO_TIME, so that a moving window changes no value."""

    def __init__(self, store: Store, rule: Rule, start: Times | None) -> None:
        super().__init__(store, rule)
        self._leaving, self._earliest = start, EarliestTime(store.backend.xp, store.team)
        self._digits: int | None = None

    def _catch_up(self, change: NetChange) -> None:
        store, digits = self._store, self._store.clock.digits
        if store.log.columns.time is None:
            added_since(store, 0).ticks  # noqa: B018 (it refuses edges with no times)
        if digits != self._digits:
            change, self._digits = store.log.since(None), digits
        if self._leaving is None:
            self._earliest.catch_up(store.log, change)
        elif change.restart:
            finest = max(digits, self._leaving.digits)
            tick = -(-rescale(self._leaving, finest).ticks.item() // 10 ** (finest - digits))
            self._rule = self._rule._replace(sources=dict.fromkeys(self._rule.sources, tick))
        super()._catch_up(change)

    def _result(self, name: str, vertices: Vertices) -> Arrivals:
        xp, clock, ticks = self._xp, self._store.clock, vertices.of(self._value)
        digits, dates = clock.digits, clock.dates
        if (start := self._leaving) is None:
            first, at_start = self._earliest.time(clock.now), ticks == NO_TIME
        else:
            if start.digits > digits:
                ticks, digits = clock.finer_ticks(ticks, start.digits), start.digits
            dates = start.dates if clock.now is None else dates
            first = rescale(start, digits).ticks.item()
            at_start = vertices.of(self._start) != NO_OFFER
        ticks = xp.where(at_start, first, xp.where(ticks == NO_OFFER, NO_TIME, ticks))
        return Arrivals(name, vertices, Times(ticks, digits, dates), self._store.time_unit)


class Arrivals(Result):
    """A time for each vertex, as the input gave times, or None."""

    def __init__(self, name: str, vertices: Vertices, times: Times, unit: str) -> None:
        super().__init__(name, vertices)
        self._times, self._unit = times, unit

    @property
    def reached(self) -> int:
        """How many vertices have a time, the sources among them."""
        return int((self._times.ticks != NO_TIME).sum())

    def headline(self) -> str:
        return f"{self.reached:,} of {len(self):,} reached"

    def take(self, positions: Array) -> pa.Array:
        ticks = arrow.to_numpy(self._vertices.pick(self._times.ticks, positions))
        return instants.as_column(Times(ticks, self._times.digits, self._times.dates), self._unit)

    @cached_property
    def _values(self) -> pa.Array:
        return instants.as_column(self._times, self._unit)

    @cached_property
    def _on_host(self) -> Array:
        ticks, which = np.unique(to_host(self._times.ticks), return_inverse=True)
        return read_only(np.array(list(map(self._instant, ticks.tolist())), object)[which])

    def _value_at(self, position: int) -> Any:
        return self._instant(self._times.ticks[position].item())

    def _instant(self, ticks: int) -> Any:
        digits, dates = self._times.digits, self._times.dates
        return None if ticks == NO_TIME else instant(ticks, digits, dates, self._unit)
