"""GraphML: nodes are declared vertices, and an edge's data are its columns."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain
from operator import iadd
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from gpu_lollipop.base import arrow
from gpu_lollipop.data.cells import SAMPLE_ROWS
from gpu_lollipop.data.columns import parse_ids
from gpu_lollipop.data.events import no_events
from gpu_lollipop.readers.converter import Converter
from gpu_lollipop.readers.files import File
from gpu_lollipop.readers.reading import Job, Part, Reading
from gpu_lollipop.readers.rows import CellRows

BATCH_EDGES = 1 << 16
# The elements of this much text stay in cache.
CHUNK_BYTES = 1 << 15
_FIXED_COLUMNS = {"src": 0, "dst": 1, "direction": 2}
_DIRECTIONS = {"true": "directed", "1": "directed", "false": "undirected", "0": "undirected"}


def read_graphml(file: File, reading: Reading) -> Iterator[Job]:
    reading.unit = "edge"
    reading.optional_weights = reading.options.weight is None
    document = _Document(reading)
    with file.open() as stream:
        batches = document.columns(stream)
        first = next(batches, None) or [[] for _ in document.names]
        convert = Converter(
            reading,
            "GraphML",
            document.names,
            lambda index: first[index][:SAMPLE_ROWS],
            _FIXED_COLUMNS,
            has_nulls=True,
        )
        place = 1
        for cells in chain([first], batches):
            columns = {index: arrow.strings(cells[index]) for index in convert.wanted}
            if (weight := reading.roles.get("weight")) in columns:
                columns[weight] = arrow.fill(columns[weight], arrow.is_blank(columns[weight]), "1")
            yield partial(convert, CellRows(columns, range(place, place + len(cells[0]))))
            place += len(cells[0])
    if not first[0]:
        reading.directed = document.direction == "directed"
    ids = arrow.strings(document.nodes)
    yield partial(Part, no_events(), ids if reading.options.text_ids else parse_ids(ids))


class _Document:
    def __init__(self, reading: Reading) -> None:
        self._refuse = partial(reading.error, None)
        self.names = ["source", "target", "directed"]
        self.nodes: list[str] = []
        self.direction = ""  # of the edges that do not say
        self._columns: dict[str | None, int] = {}  # by key
        self._defaults: list[str] = []
        self._graph: Element | None = None

    def columns(self, stream: Any) -> Iterator[list[list[str]]]:
        """The cells of some edges. The names are known by the first, and the nodes by the last."""
        held: list[list[str]] = []
        for elements in self._elements(stream):
            if edges := self._edges_among(elements):
                cells = self._cells(edges)
                held = list(map(iadd, held, cells)) if held else cells
                if len(held[0]) >= BATCH_EDGES:
                    yield held
                    held = []
        if held:
            yield held

    def _elements(self, stream: Any) -> Iterator[list[Element]]:
        """A few at a time, which is twice as fast as an event for each."""
        builder = ElementTree.TreeBuilder()
        above, parser = builder.start("", {}), ElementTree.XMLParser(target=builder)
        try:
            while chunk := stream.read(CHUNK_BYTES):
                parser.feed(chunk)
                yield from (some for root in above for some in self._finished(root, False))
            parser.close()
        except (ElementTree.ParseError, LookupError) as error:
            raise self._refuse(f"not GraphML, or truncated ({error})") from None
        yield from self._finished(above[0], True)

    def _finished(self, root: Element, ended: bool) -> Iterator[list[Element]]:
        """Takes what is complete out of the tree, which so never holds the graph."""
        if (kind := _kind(root.tag)) != "graphml":
            raise self._refuse(f"this is XML of the kind <{kind}>, and not GraphML")
        stop = None if ended else -1  # a last child may still be open
        closed = len(root[:stop])
        for place, child in enumerate(root):
            if _kind(child.tag) == "graph":
                self._enter(child)
                complete = slice(None if place < closed else -1)
                yield list(chain.from_iterable(map(Element.iter, child[complete])))
                del child[complete]
            elif place < closed:
                yield list(child.iter())
        del root[:closed]

    def _enter(self, graph: Element) -> None:
        if self._graph not in (None, graph):
            raise self._refuse("there are several graphs; keep one in each file")
        self._graph, self.direction = graph, graph.get("edgedefault") or "directed"

    def _edges_among(self, elements: list[Element]) -> list[Element]:
        """The keys and the nodes are noted."""
        edges = []
        for element in elements:
            kind = _kind(element.tag)
            if kind == "edge":
                edges.append(element)
            elif kind == "node":
                if not element.get("id"):
                    raise self._refuse(f"node {len(self.nodes) + 1} has no id")
                self.nodes.append(element.attrib["id"])
            elif kind == "key" and element.get("for", "all") in ("edge", "all"):
                self._declare(element)
            elif kind == "hyperedge":
                raise self._refuse("a hyperedge has no source and target; write it as edges")
        return edges

    def _declare(self, key: Element) -> None:
        if self.direction:
            raise self._refuse("a <key> comes after the graph's start")
        self._columns[key.get("id")] = len(self.names)
        self.names.append(key.get("attr.name") or key.get("id", ""))
        self._defaults.append(key.findtext("{*}default", "").strip())

    def _cells(self, edges: list[Element]) -> list[list[str]]:
        cells = [[edge.get(name, "") for edge in edges] for name in self.names[:3]]
        cells[2] = [_DIRECTIONS.get(said.lower(), self.direction) for said in cells[2]]
        cells += [[default] * len(edges) for default in self._defaults]
        for row, edge in enumerate(edges):
            for data in edge[:]:  # iterating an element itself ends in a slow exception
                if column := self._columns.get(data.get("key")):
                    cells[column][row] = (data.text or "").strip()
        return cells


@lru_cache
def _kind(tag: str) -> str:
    """Without its namespace, which writers often leave out or get wrong."""
    return tag.rpartition("}")[2]
