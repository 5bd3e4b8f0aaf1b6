"""Keeps spreading values exact under deletes, after KickStarter (Vora, Gupta and Xu, 2017).

Each vertex remembers the parent whose offer it took, and takes one only if it is strictly better.
So the parents form a forest even where values tie, and a cycle cannot vouch for itself once it is
cut off. Removing the edge from a parent puts the subtree back to its starting values. Those
vertices then hear their in-edges again, and improvements spread as they do from added edges.

On a cluster, a parent is known only to the worker whose edge made the offer.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpu_lollipop.algorithms.guarding import blaming, called, checked_column
from gpu_lollipop.algorithms.protocol import Tracker
from gpu_lollipop.algorithms.results import NumericResult, Result
from gpu_lollipop.algorithms.seeds import Lookup
from gpu_lollipop.algorithms.traversal import EdgeArrays, Traversal, added_since, logged
from gpu_lollipop.algorithms.vertices import Vertices, ids_for_users
from gpu_lollipop.base.arrays import Array, keep_best, module_of
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.engine.log import Cursor, NetChange
from gpu_lollipop.engine.store import Store
from gpu_lollipop.primitives.buffers import distinct, with_room
from gpu_lollipop.primitives.layout import (
    ADD_ONE,
    ADD_WEIGHT,
    IN,
    NO_OFFER,
    OUT,
    OWN_RULE,
    Edges,
    Reach,
)

# Past this share of the edges changed, or of the vertices cut, starting afresh is quicker: a repair
# hands edges over as arrays, which about doubles what each costs.
MOST_REPAIRED_SHARE = 0.4


class Rule(NamedTuple):
    """As `Propagation`'s fields. `fused` names the loop that does the same as `along`, if any."""

    sources: Any
    along: Callable[[Array, EdgeArrays], Array]
    keep: str
    unreached: Any  # a NumPy scalar, of the values' type
    fused: int = OWN_RULE

    def best(self, xp: Any) -> Any:
        return xp.minimum if self.keep == "min" else xp.maximum

    def beats(self, one: Array, other: Array) -> Array:
        return one < other if self.keep == "min" else one > other

    def starts(self, ids: Array, xp: Any) -> Array:
        given = called("sources", self.sources, ids)
        return checked_column("sources", given, len(ids), xp, self.unreached.dtype)

    def offers(self, value: Array, edges: EdgeArrays) -> Array:
        """What the edges offer, from sources that are all reached."""
        if self.fused != OWN_RULE or not len(edges):
            with np.errstate(over="ignore"):
                return self.along(value[edges.src], edges) if len(edges) else value[:0]
        given = called("along", self.along, value[edges.src], edges)
        offers = checked_column("along", given, len(edges), module_of(value), value.dtype)
        if len(improved := self.beats(offers, value[edges.src]).nonzero()[0]):
            before, after = value[edges.src[improved[:1]]].item(), offers[improved[:1]].item()
            raise InputError(
                f"along turned {before!r} into {after!r}, which is better, so a cycle would never "
                f'settle; it must never improve a value, with keep="{self.keep}"'
            )
        return offers


class Spreading(Tracker):
    def __init__(self, store: Store, rule: Rule) -> None:
        self._store, self._rule, self._xp = store, rule, store.backend.xp
        self._team = store.team
        self._traversal = Traversal(store, numbered=rule.fused not in (ADD_ONE, ADD_WEIGHT))
        self._by_number = Traversal(store, numbered=True)
        self._cursor: Cursor | None = None

    def solve(self, name: str, vertices: Vertices) -> Result:
        log = self._store.log
        change, self._cursor = log.since(self._cursor), None
        with blaming(name):
            self._catch_up(change)
        self._cursor = log.cursor
        return self._result(name, vertices)

    def path(self, vertex: int) -> Edges:
        """Edges from a source, each of which offers just what its target has, after a `solve`.

        The parents depend on the batches, so this searches back for the fewest and oldest edges.
        """
        xp, value, team = self._xp, self._value, self._team
        # From each vertex found, the serial of the edge that leads towards the target.
        onward, levels = xp.full(len(value), NO_OFFER, np.int64), []
        level, found = xp.full(1, vertex, np.int32), xp.zeros(len(value), bool)
        while not len(sources := level[value[level] == self._start[level]]):
            found[level] = True
            edges = self._by_number.edges(IN, level)
            edges, offers = self._offers(edges[~found[edges.src]])
            edges = edges[offers == value[edges.dst]]
            serials = self._store.serials(edges.places).astype(np.int64)
            levels.append(team.joined(edges.src, edges.dst, serials))
            if not len(level := distinct(levels[-1][0])):
                raise InputError("along gave another offer for the same edge and value")
            xp.minimum.at(onward, levels[-1][0], levels[-1][2])
        stops = [sources[onward[sources].argmin()].item()]
        for _, dst, serials in reversed(levels):
            stops.append(dst[(serials == onward[stops[-1]]).argmax()].item())
        route = xp.asarray(stops, np.int32)
        taken = self._store.by_serial(onward[route[:-1]])
        taken.ends[::2], taken.ends[1::2] = route[:-1], route[1:]  # as it is travelled
        return taken

    def _catch_up(self, change: NetChange) -> None:
        store, changed = self._store, self._team.total(change.size(self._store.log))
        if not change.restart and changed <= MOST_REPAIRED_SHARE * store.live:
            sources = self._admit_vertices()
            cut = self._cut(change)
            if len(cut) <= MOST_REPAIRED_SHARE * store.ids.count:
                heard = [self._traversal.edges(IN, cut)] if len(cut) else []
                heard.append(self._each_way(added_since(store, change.first)))
                improved = [self._take_offers(*self._offers(edges)) for edges in heard]
                self._spread(
                    distinct(self._xp.concatenate([sources, self._reached(cut), *improved]))
                )
                return
        self._start = self._value = self._xp.zeros(0, self._rule.unreached.dtype)
        self._parent, self._known = self._xp.zeros(0, np.int32), 0
        self._spread(self._admit_vertices())

    def _admit_vertices(self) -> Array:
        """Give the new ones their starting values, and return those that are sources."""
        store, rule, xp = self._store, self._rule, self._xp
        first, self._known = self._known, store.ids.count
        if first == self._known:
            return self._parent[:0]
        self._start, self._value = (
            with_room(each, self._known) for each in (self._start, self._value)
        )
        self._parent = with_room(self._parent, self._known, -1)
        starts = self._start[first : self._known]
        starts[:] = rule.unreached
        if callable(rule.sources):
            starts[:] = rule.best(xp)(
                starts, rule.starts(ids_for_users(store.ids.values[first:]), xp)
            )
        else:
            vertices = Lookup(store, list(rule.sources)).vertices()
            given = store.backend.upload(np.array(list(rule.sources.values()), starts.dtype))
            new = (vertices >= first).nonzero()[0]
            keep_best(rule.best(xp), starts, vertices[new] - first, given[new])
        self._value[first : self._known] = starts
        return (first + (starts != rule.unreached).nonzero()[0]).astype(np.int32)

    def _cut(self, change: NetChange) -> Array:
        """Put back to its start every vertex whose value came by a removed edge."""
        if not self._team.total(len(change.died)):
            return self._parent[:0]
        edges = self._each_way(logged(self._store, change.removed))
        edges, offers = self._offers(edges[self._parent[edges.dst] == edges.src])
        (roots,) = self._team.joined(edges.dst[offers == self._value[edges.dst]])
        if not len(roots := distinct(roots)):
            return roots
        adjacencies = map(self._traversal.rows, (OUT, IN))
        return self._store.backend.cut_subtrees(self._reach(), *adjacencies, roots)  # type: ignore[call-arg]

    def _spread(self, frontier: Array) -> None:
        if len(frontier) and self._rule.fused != OWN_RULE and self._team.size == 1:
            self._store.backend.spread_values(self._reach(), self._traversal.rows(OUT), frontier)
            return
        # No offer beats the value that it came from, so there is at most a round for each vertex.
        while len(frontier):
            edges, offers = self._offers(self._traversal.edges(OUT, frontier))
            self._check_order(edges, offers)
            frontier = self._take_offers(edges, offers)

    def _offers(self, edges: EdgeArrays) -> tuple[EdgeArrays, Array]:
        edges = edges[self._value[edges.src] != self._rule.unreached]
        return edges, self._rule.offers(self._value, edges)

    def _take_offers(self, edges: EdgeArrays, offers: Array) -> Array:
        """Returns the vertices that improved."""
        better = self._rule.beats(offers, self._value[edges.dst]).nonzero()[0]
        src, dst, offers = edges.src[better], edges.dst[better], offers[better]
        keep_best(self._rule.best(self._xp), self._value, dst, offers)
        taken = (offers == self._value[dst]).nonzero()[0]
        self._parent[dst[taken]] = src[taken]
        return distinct(dst) if self._team.size == 1 else self._share(distinct(dst))

    def _share(self, improved: Array) -> Array:
        """Keep the best that any worker found. Returns the vertices that improved on any."""
        vertices, values = self._team.joined(improved, self._value[improved])
        self._parent[vertices[self._rule.beats(values, self._value[vertices])]] = -1
        keep_best(self._rule.best(self._xp), self._value, vertices, values)
        return distinct(vertices)

    def _check_order(self, edges: EdgeArrays, offers: Array) -> None:
        """A parent that has improved must still offer each child as much as it has."""
        to_child = self._parent[edges.dst] == edges.src
        enough = to_child & ~self._rule.beats(self._value[edges.dst], offers)
        if len(distinct(edges.dst[enough])) < len(distinct(edges.dst[to_child])):
            raise InputError(
                "along made a worse offer from a better value, by the same edge; "
                "it must keep the order of values"
            )

    def _each_way(self, edges: EdgeArrays) -> EdgeArrays:
        return edges if self._store.directed else edges.both_ways()

    def _reached(self, vertices: Array) -> Array:
        return vertices[self._value[vertices] != self._rule.unreached]

    def _reach(self) -> Reach:
        store, fused = self._store, self._rule.fused
        value, start = (each[: self._known].view(np.int64) for each in (self._value, self._start))
        rule = ADD_ONE if fused == ADD_WEIGHT and store.log.columns.weight is None else fused
        return Reach(rule, value, start, self._parent[: self._known], store.log.columns.time)

    def _result(self, name: str, vertices: Vertices) -> Result:
        # Adding 0 makes -0.0 into 0.0: they tie, so either may have been kept.
        return Reached(name, vertices, vertices.of(self._value) + 0, self._rule.unreached.item())


class Reached(NumericResult):
    """A number for each vertex, of which one stands for not being reached."""

    def __init__(self, name: str, vertices: Vertices, values: Array, unreached: Any) -> None:
        super().__init__(name, vertices, values)
        self._unreached = unreached

    @property
    def reached(self) -> int:
        """How many vertices are reached, the sources among them."""
        return int((self._values != self._unreached).sum())

    def headline(self) -> str:
        return f"{self.reached:,} of {len(self):,} reached"
