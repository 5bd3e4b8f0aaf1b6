"""A whole input in memory, and the changes that `convert` makes to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.hashing import key, permuted
from gpu_lollipop.base.sorting import stable_order
from gpu_lollipop.base.workers import in_order
from gpu_lollipop.data.cells import plain_arrow
from gpu_lollipop.writers import text

# Ids index a table if it has at most this many slots for each id that the rows hold.
_SLOTS_PER_ID = 2


class Numbering(NamedTuple):
    vertices: Array  # every id, in ascending order
    src: Array  # where each add's endpoints are among them
    dst: Array


@dataclass
class EdgeTable:
    rows: Any  # an Arrow table, as `event_table` makes it
    declared: Array  # ids that are vertices whether or not a row names them
    directed: bool

    def has(self, column: str) -> bool:
        return column in self.rows.column_names

    @cached_property
    def _numbering(self) -> Numbering:
        adds = self.rows
        if self.has("op"):
            adds = adds.select(["src", "dst"]).filter(pc.equal(adds["op"], text.scalar("a")))
        return _numbered(*map(plain_arrow, (adds["src"], adds["dst"], self.declared)))

    @property
    def vertices(self) -> Array:
        """Every vertex, in ascending order."""
        return self._numbering.vertices

    @property
    def positions(self) -> tuple[Array, Array]:
        """Where each add's endpoints are in `vertices`."""
        return self._numbering.src, self._numbering.dst

    @property
    def isolated(self) -> int:
        """How many vertices no add names."""
        if not len(self.declared):
            return 0
        alone = np.ones(len(self.vertices), bool)
        for ends in self.positions:
            alone[ends] = False
        return int(alone.sum())

    def drop(self, columns: list[str]) -> None:
        """Leave out the weights or the times."""
        self.rows = self.rows.drop_columns(columns)

    def in_time_order(self) -> EdgeTable:
        return replace(self, rows=self.rows.sort_by("time"))  # stable, so ties keep their order

    def shuffled(self, seed: int) -> EdgeTable:
        order = _permutation(len(self.rows), seed, "shuffle")
        return replace(self, rows=self._rows_at(order))

    def final(self) -> EdgeTable:
        """The adds that outlive the deletes, in their present order. Every vertex stays."""
        from gpu_lollipop.graph.stream_graph import StreamGraph

        # Each add carries its row number as its weight, so the live edges name their own rows.
        events = self.rows.select(["op", "src", "dst"])
        events = events.append_column(
            "weight", arrow.from_numpy(np.arange(len(events), dtype=np.float64))
        )
        if self.has("time"):
            events = events.take(pc.sort_indices(self.rows["time"]))
        graph = StreamGraph(directed=self.directed, backend="cpu")
        graph.apply(events)
        live = _numbers(graph.edges()["weight"]) if graph.num_edges else np.empty(0)
        rows = self._rows_at(np.sort(live).astype(np.int64)).drop_columns("op")
        return EdgeTable(rows, self.vertices, self.directed)

    def for_spanning_tree(self, seed: int) -> EdgeTable:
        """Undirected, with the first edge between each pair, and weights 1 to E in random order."""
        src, dst = self.positions
        pairs = np.minimum(src, dst).astype(np.int64)
        pairs *= len(self.vertices)
        pairs += np.maximum(src, dst)
        order = stable_order(pairs)
        pairs, first = _in_pieces(pairs.take, order), np.ones(len(order), bool)
        first[order[1:][pairs[1:] == pairs[:-1]]] = False
        del pairs, order
        kept = self.rows.filter(arrow.from_numpy(first))
        columns = {"src": kept["src"], "dst": kept["dst"]}
        columns["weight"] = _permutation(len(kept), seed, "weights") + 1
        if self.has("time"):
            columns["time"] = kept["time"]
        graph = EdgeTable(text.table(columns), self.declared, directed=False)
        graph._numbering = Numbering(self.vertices, src[first], dst[first])
        return graph

    def _rows_at(self, positions: Array) -> Any:
        return self.rows.take(arrow.from_numpy(positions))


def _numbers(column: Array) -> Array:
    return arrow.to_numpy(plain_arrow(column))


def _numbered(src: Array, dst: Array, declared: Array) -> Numbering:
    if pa.types.is_signed_integer(src.type) and len(src):
        columns = [arrow.to_numpy(ids) for ids in (src, dst, declared) if len(ids)]
        slots = max(int(ids.max()) for ids in columns) + 1
        if slots <= _SLOTS_PER_ID * sum(map(len, columns)) and min(map(np.min, columns)) >= 0:
            used = np.zeros(slots, bool)
            for ids in columns:
                used[ids] = True
            vertices = arrow.from_numpy(np.flatnonzero(used).astype(columns[0].dtype))
            places = np.cumsum(used, dtype=np.int32) - 1
            return Numbering(vertices, places.take(columns[0]), places.take(columns[1]))
    coded = pc.dictionary_encode(pa.chunked_array([src, dst, declared])).combine_chunks()
    order = pc.sort_indices(coded.dictionary)
    places = np.empty(len(order), np.int32)
    places[arrow.to_numpy(order)] = np.arange(len(order))
    ends = places.take(arrow.to_numpy(coded.indices)[: 2 * len(src)])
    return Numbering(coded.dictionary.take(order), *np.split(ends, 2))


def _permutation(size: int, seed: int, purpose: str) -> Array:
    return _in_pieces(partial(permuted, size=size, key=key(seed, purpose)), np.arange(size))


def _in_pieces(function: Callable[[Array], Array], numbers: Array) -> Array:
    """On every core, in pieces that stay in cache."""
    calls = (partial(function, piece) for piece in text.chunks(numbers))
    return np.concatenate([numbers[:0], *in_order(calls, pa.cpu_count())])
