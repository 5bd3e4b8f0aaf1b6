"""The formats that `convert` writes: what each can hold, and how a graph is laid out in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.atomic import PathLike, check_outputs, replacing
from gpu_lollipop.base.compression import compressing, plain_name
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.convert import edge_lists
from gpu_lollipop.convert.adjacency import AdjacencyLists
from gpu_lollipop.convert.edge_table import EdgeTable
from gpu_lollipop.data.events import Events
from gpu_lollipop.data.formulas import ESCAPED_COLUMN
from gpu_lollipop.writers import tables, text
from gpu_lollipop.writers.graphml import graphml


class Layout(NamedTuple):
    """Rows that may be divided among parts, and how to write any run of them as a whole file."""

    rows: Any
    write: Callable[[Any, Any], None]


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    suffixes: tuple[str, ...]  # the first is for files that we name
    layout: Callable[[EdgeTable], Layout]
    holds: frozenset[str]  # of the columns op, weight and time; direction; isolated vertices
    bad_id: str | None = None  # a pattern in a text id that would not read back


def _snap(graph: EdgeTable) -> Layout:
    write = partial(edge_lists.write_snap, directed=graph.directed)
    return Layout(graph.rows, lambda rows, stream: write([rows], stream))


def _csv(graph: EdgeTable, delimiter: str = ",") -> Layout:
    write = partial(edge_lists.write_csv, delimiter=delimiter)
    rows = graph.rows
    if arrow.is_text(graph.declared):
        marked = edge_lists.with_escapes_marked(rows)
        rows = _headed_unlike_any_edge(marked if pc.max(marked[ESCAPED_COLUMN]).as_py() else rows)
    return Layout(rows, lambda rows, stream: write([rows], stream))


def _headed_unlike_any_edge(rows: Any) -> Any:
    """Readers drop a row that repeats the header, so an edge from `src` to `dst` must not."""
    src, dst = "src", "dst"
    while pc.any(
        pc.and_(pc.equal(rows["src"], text.scalar(src)), pc.equal(rows["dst"], text.scalar(dst)))
    ).as_py():
        src, dst = f"{src}_", f"{dst}_"
    return rows.rename_columns({"src": src, "dst": dst})


def _parquet(graph: EdgeTable) -> Layout:
    return Layout(graph.rows, lambda rows, stream: edge_lists.write_parquet([rows], stream))


def _adjacency(graph: EdgeTable, weighted: bool = False) -> Layout:
    lists = AdjacencyLists(graph, weighted)
    return Layout(range(len(graph.vertices)), lists.write)


def _numbered(graph: EdgeTable, src: Any, dst: Any) -> Any:
    weight = {"weight": graph.rows["weight"]} if graph.has("weight") else {}
    return text.table({"src": src + 1, "dst": dst + 1, **weight})


def _write_spaced(rows: Any, stream: Any) -> None:
    text.write(stream, lambda chunk: text.lines(*chunk.columns, separator=" "), text.chunks(rows))


def _pajek(graph: EdgeTable) -> Layout:
    labels = text.as_text(graph.vertices)
    if arrow.is_text(graph.vertices):
        for plain, escaped in (("&#", "&#38;#"), ('"', "&#34;"), ("\n", "&#10;"), ("\r", "&#13;")):
            labels = pc.replace_substring(labels, plain, escaped)
    listing = text.table(
        {"number": np.arange(len(labels)) + 1, "label": text.join('"', labels, '"')}
    )

    def write(rows: Any, stream: Any) -> None:
        stream.write(f"*Vertices {len(listing)}\n".encode())
        _write_spaced(listing, stream)
        stream.write(b"*Arcs\n" if graph.directed else b"*Edges\n")
        _write_spaced(rows, stream)

    return Layout(_numbered(graph, *graph.positions), write)


def _matrix_market(graph: EdgeTable) -> Layout:
    src, dst = graph.positions
    if not graph.directed:  # a symmetric matrix lists its lower triangle
        src, dst = np.maximum(src, dst), np.minimum(src, dst)
    field = "real" if graph.has("weight") else "pattern"
    symmetry = "general" if graph.directed else "symmetric"
    size = len(graph.vertices)

    def write(rows: Any, stream: Any) -> None:
        stream.write(f"%%MatrixMarket matrix coordinate {field} {symmetry}\n".encode())
        stream.write(f"{size} {size} {len(rows)}\n".encode())
        _write_spaced(rows, stream)

    return Layout(_numbered(graph, src, dst), write)


def _graphml(graph: EdgeTable) -> Layout:
    def write(rows: Any, stream: Any) -> None:
        for piece in graphml(text.table({"vertex": graph.vertices}), rows, graph.directed):
            stream.write(piece)

    return Layout(graph.rows, write)


def _holding(features: str) -> frozenset[str]:
    return frozenset(features.split())


# Whitespace formats have no quoting: these would split a field, or turn a row into a comment.
_NOT_A_WORD = r'[\pZ\p{Cc}\x{FEFF},;|"]|^([#%]|//)|^(\d+:)?$'
_NOT_A_CELL = r"^$|[\x00\r]"
_NOT_A_LABEL = r"^$|\x00"
_EVENTS = _holding("op weight time")
_WHOLE_GRAPH = _holding("weight direction isolated")

# In the order that names are tried: a longer suffix comes before one that it ends with.
FORMATS = {
    format.name: format
    for format in (
        Format(
            "wadj",
            ("-mst-adj.txt", ".wadj"),
            partial(_adjacency, weighted=True),
            _holding("weight isolated"),
            _NOT_A_WORD,
        ),
        Format("adj", ("-adj.txt", ".adj"), _adjacency, _holding("isolated"), _NOT_A_WORD),
        Format(
            "snap", (".txt", ".edges", ".el"), _snap, _holding("weight time direction"), _NOT_A_WORD
        ),
        Format("log", (".log",), _snap, _EVENTS | {"direction"}, _NOT_A_WORD),
        Format("csv", (".csv",), _csv, _EVENTS, _NOT_A_CELL),
        Format("tsv", (".tsv",), partial(_csv, delimiter="\t"), _EVENTS, _NOT_A_CELL),
        Format("parquet", (".parquet", ".pq"), _parquet, _EVENTS),
        Format("pajek", (".net", ".paj"), _pajek, _WHOLE_GRAPH, _NOT_A_LABEL),
        Format("mtx", (".mtx", ".mm"), _matrix_market, _WHOLE_GRAPH),
        Format("graphml", (".graphml",), _graphml, _WHOLE_GRAPH | {"time"}),
    )
}


def named_format(path: PathLike) -> Format | None:
    name = plain_name(path)
    return next((format for format in FORMATS.values() if name.endswith(format.suffixes)), None)


def choose_format(path: PathLike, name: str | None) -> Format:
    """The format called `name`, else the one that the file's name gives."""
    format = named_format(path) if name is None else FORMATS.get(name.lower())
    if format is None:
        cause = f"the name {path} gives no format" if name is None else f"unknown format {name!r}"
        raise InputError(f"{cause}; pass {Option('to')} with one of {', '.join(sorted(FORMATS))}")
    return format


def write_stream(batches: Iterable[Events], path: PathLike) -> None:
    """Write directed events as they come, in the format that the name gives, else as a log."""
    name = (named_format(path) or FORMATS["log"]).name
    if name not in ("snap", "log", "csv", "tsv", "parquet"):
        raise InputError(
            f"{name} holds a graph and not a stream of events; write a .txt, .csv or .parquet "
            "file, and convert that"
        )
    check_outputs([path])
    rows = map(edge_lists.event_table, batches)
    with replacing(path) as file, compressing(file, path) as stream:
        if name == "parquet":
            edge_lists.write_parquet(rows, stream)
        elif name in ("csv", "tsv"):
            edge_lists.write_csv(rows, stream, delimiter=tables.delimiter_for(path))
        else:
            edge_lists.write_snap(rows, stream, directed=True)
