"""`Propagation`: a value that spreads along edges, of which each vertex keeps the best offer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from gpu_lollipop.algorithms.live_graph import LiveGraph
from gpu_lollipop.algorithms.protocol import Algorithm
from gpu_lollipop.algorithms.seeds import checked_sources, spread_over
from gpu_lollipop.algorithms.spreading import Rule, Spreading
from gpu_lollipop.algorithms.traversal import Columns, EdgeArrays
from gpu_lollipop.algorithms.vertices import read_only
from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, keep_best, module_of, to_host
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.engine.store import Store


@dataclass(frozen=True)
class Propagation(Algorithm):
    """Each vertex gets the best of its starting value and of what its in-edges offer.

    `sources` maps ids to starting values, or is a function from an array of ids to theirs.
    `along(value, edges)` gives what each edge offers, from arrays: the `value` at its source,
    `edges.weight` and `edges.time`. It must never improve a value, and must keep their order.
    `keep` is "min" or "max". `unreached`, the value of all other vertices, is by default the worst.
    `dtype` is "float64" or "int64".

    >>> import numpy as np
    >>> graph = gl.StreamGraph()
    >>> graph.add_edges(["a", "b", "a"], ["b", "c", "c"], weight=[5, 3, 1])
    >>> narrowed = lambda value, edges: np.minimum(value, edges.weight)
    >>> graph.track("widest", Propagation({"a": np.inf}, narrowed, "max", unreached=0))
    >>> dict(graph.result("widest"))
    {'a': inf, 'b': 5.0, 'c': 3.0}
    """

    sources: Any
    along: Callable[[Array, EdgeArrays], Array]
    keep: str = "min"
    unreached: Any = None
    dtype: Any = "float64"

    def __post_init__(self) -> None:
        if self.keep not in ("min", "max"):
            raise InputError(f'keep must be "min" or "max", not {self.keep!r}')
        if not callable(self.along):
            raise InputError(f"along must be a function of value and edges, not {self.along!r}")
        whole = self.dtype in ("int64", np.int64, int)
        if not whole and self.dtype not in ("float64", np.float64, float):
            raise InputError(f'dtype must be "float64" or "int64", not {self.dtype!r}')
        kind: Any = Integral if whole else Real
        limits = (-(2**63), 2**63 - 1) if whole else (-np.inf, np.inf)

        def checked(what: str, value: Any) -> Any:
            if isinstance(value, kind) and limits[0] <= value <= limits[1]:
                return int(value) if whole else float(value)
            raise InputError(f"{what} must be {'an int64' if whole else 'a number'}, not {value!r}")

        unreached = limits[self.keep == "min"] if self.unreached is None else self.unreached
        vars(self).update(
            dtype="int64" if whole else "float64", unreached=checked("unreached", unreached)
        )
        if callable(self.sources):
            return
        if not hasattr(self.sources, "items"):
            raise InputError("sources must map ids to starting values, or be a function of the ids")
        given = dict(self.sources.items())
        starts = (checked(f"the start of {id_!r}", value) for id_, value in given.items())
        vars(self).update(sources=dict(zip(checked_sources(given), starts, strict=True)))

    @property
    def seeds(self) -> list[Any]:
        return [] if callable(self.sources) else list(self.sources)

    def rule(self) -> Rule:
        return Rule(self.sources, self.along, self.keep, np.dtype(self.dtype).type(self.unreached))

    def tracker(self, store: Store) -> Spreading:
        return Spreading(store, self.rule())

    def from_scratch(self, graph: LiveGraph) -> Array:
        """By Bellman and Ford: every edge makes its offer, until none is taken."""
        rule, xp = self.rule(), module_of(graph.src)
        if callable(self.sources):
            ids = read_only(graph.ids) if arrow.is_text(graph.ids) else arrow.to_numpy(graph.ids)
            value = rule.starts(ids if ids.dtype == object else xp.asarray(ids), xp)
        else:
            value = xp.asarray(spread_over(graph, self.sources, rule.unreached))
        value = rule.best(xp)(value, rule.unreached)
        columns = Columns(graph.weight, graph.ticks, graph.clock, graph.time_unit)
        edges = EdgeArrays(graph.src, graph.dst, xp.arange(len(graph.src)), columns)
        edges, before = edges if graph.directed else edges.both_ways(), None
        while before is None or (value != before).any():
            before, offering = value.copy(), edges[value[edges.src] != rule.unreached]
            keep_best(rule.best(xp), value, offering.dst, rule.offers(before, offering))
            value = graph.team.combine(value, "minimum" if self.keep == "min" else "maximum")
        return to_host(value + 0)
