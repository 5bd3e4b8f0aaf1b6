"""Adjacency lists: a line for each vertex, with its neighbours and perhaps their weights."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.sorting import stable_order
from gpu_lollipop.convert.edge_table import EdgeTable
from gpu_lollipop.data.cells import plain_arrow
from gpu_lollipop.data.columns import narrow
from gpu_lollipop.writers import text


class AdjacencyLists:
    """An undirected edge is listed at both of its ends: after the edges that start there."""

    def __init__(self, graph: EdgeTable, weighted: bool) -> None:
        self._ids, self._edges = graph.vertices, len(graph.rows)
        src, dst = graph.positions
        if not graph.directed:  # a loop's second entry goes to a line past the last
            src, dst = np.r_[src, np.where(src == dst, len(self._ids), dst)], np.r_[dst, src]
        self._targets, self._order = dst, stable_order(src)
        self._starts = np.r_[0, np.cumsum(np.bincount(src, minlength=len(self._ids)))]
        self._weights = None
        if weighted and graph.has("weight"):
            self._weights = plain_arrow(graph.rows["weight"])
            if pa.types.is_integer(self._weights.type):  # half the bytes to fetch and to divide
                self._weights = arrow.from_numpy(narrow(arrow.to_numpy(self._weights)))
        elif weighted:
            self._weights = arrow.from_numpy(np.ones(self._edges, np.int8))

    def write(self, vertices: range, stream: Any) -> None:
        """The lines of the vertices at these positions."""
        cost = self._starts[vertices.start : vertices.stop] + np.arange(len(vertices))
        cuts = np.flatnonzero(np.diff(cost // text.CHUNK_ROWS, prepend=-1)) + vertices.start
        text.write(stream, self._lines, pairwise([*cuts.tolist(), vertices.stop]))

    def _lines(self, vertices: tuple[int, int]) -> memoryview:
        first, stop = vertices
        starts = self._starts[first : stop + 1]
        entries = self._order[starts[0] : starts[-1]]
        columns = [arrow.select(self._ids, self._targets.take(entries))]
        if self._weights is not None:
            edges = entries - self._edges * (entries >= self._edges)
            columns.append(arrow.select(self._weights, edges))
        heads = (starts - starts[0]) * len(columns)
        # Each line's vertex, then its entries with their columns side by side.
        places = np.arange(len(columns) * len(entries)).reshape(len(columns), -1).T.ravel()
        places = np.insert(places, heads[:-1], len(places) + np.arange(stop - first))
        values = arrow.select(_end_to_end([*columns, self._ids[first:stop]]), places)
        return text.ragged_lines(values, heads + np.arange(len(heads)))


def _end_to_end(columns: list[Array]) -> Array:
    if all(pa.types.is_signed_integer(column.type) for column in columns):
        return arrow.from_numpy(np.concatenate(list(map(arrow.to_numpy, columns))))
    return pa.concat_arrays(list(map(text.as_text, columns)))
