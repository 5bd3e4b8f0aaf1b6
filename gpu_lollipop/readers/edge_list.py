"""Text with an event on each line: SNAP, CSV, KONECT and `a u v` logs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from gpu_lollipop import arrow
from gpu_lollipop.arrays import Array
from gpu_lollipop.errors import InputError
from gpu_lollipop.events import Events, no_events
from gpu_lollipop.readers import device
from gpu_lollipop.readers.blocks import Block
from gpu_lollipop.readers.fields import SPACED_COMMENT_LINE, split, split_regular, whole_records
from gpu_lollipop.readers.layout import Layout, find_layout, is_event_log, starts_with_time
from gpu_lollipop.readers.options import WHITESPACE
from gpu_lollipop.readers.reading import COMMENT, Job, Part, Reading
from gpu_lollipop.readers.rows import Converter, Rows
from gpu_lollipop.roles import assign_roles

_KONECT_HEADER = re.compile(r"%\s*(sym|asym|bip)\s+(\w+)")
_KONECT_WEIGHTS = {"positive", "posweighted", "multiposweighted"}
_DELIMITERS = {WHITESPACE: "blanks", "\t": "tabs", ",": "commas", ";": "semicolons"}
# With fewer rows than this, a graph whose only sources are 0 and 1 is nothing odd.
_FEWEST_FLAG_ROWS = 20


def read_edge_list(blocks: Iterator[Block], reading: Reading) -> Iterator[Job]:
    first = next(blocks, Block(b"", 1))
    layout = find_layout(first, reading)
    if not layout.names:
        reading.notes.append("no rows")
        return
    parser = EdgeList(layout, reading)
    rest = chain([first.after(layout.data_line - first.first_line)], blocks)
    for block in whole_records(rest, layout.delimiter):
        yield partial(parser.parse, block)


class EdgeList:
    def __init__(self, layout: Layout, reading: Reading) -> None:
        self._layout, self._reading = layout, reading
        self._two_sided = False
        self._sources: set[int] | None = None  # while they are all 1, 0 or -1
        self._rows = 0
        options, previous = reading.options, reading.previous
        names = layout.names
        if not layout.has_header:
            if previous and any(previous.names) and len(previous.names) == len(names):
                names = previous.names  # one table cut into parts
            else:
                logged = options.op is not None or is_event_log(layout.sample)
                width = len(layout.sample[0])
                loose = logged or options.format is not None
                names = [""] * (max(map(len, layout.sample)) if loose else max(width, len(names)))
                self._width = width
        if any(names):
            self._width = len(names)
        if len(names) < 2:
            raise reading.error(
                layout.data_line - layout.has_header,
                "one field, where an edge needs two; --delimiter names another separator, and "
                "--format adj reads adjacency lists",
            )
        konect = self._read_konect_header(len(names))
        implied = konect or {}
        named = any(names)
        if not named and konect is None and str(options.src) != "1" and is_event_log(layout.sample):
            implied = {"op": 0}
        reading.names = names
        with reading.at(layout.data_line - layout.has_header):
            reading.roles = assign_roles(names, options.columns, implied)
        if not named and konect is None and options.src is None and reading.roles["src"] == 0:
            self._doubt_first_column()
        # Ragged rows may be an adjacency list, unless something says that they are edges.
        self._ragged = not named and ("op" in reading.roles or options.format is not None)
        self._convert = Converter(reading, delimiter=layout.delimiter)
        reading.on_device = device.can_decode(reading)

        if any(re.match(r"#\s*undirected\b", line, re.IGNORECASE) for line in layout.comments):
            reading.directed = False
        reading.show_first_edge = not named and konect is None and options.header is None
        separator = _DELIMITERS.get(layout.delimiter, repr(layout.delimiter))
        kind = "KONECT edge list" if konect is not None else "edge list"
        kind = "event log" if "op" in reading.roles else kind
        header = "a header" if layout.has_header else "no header"
        reading.notes[:0] = [f"{kind} separated by {separator}, {header}", self._convert.describe()]

    def _read_konect_header(self, width: int) -> dict[str, int] | None:
        """The roles that `% asym positive` and the like give to the columns."""
        reading = self._reading
        headers = [m for line in self._layout.comments if (m := _KONECT_HEADER.match(line))]
        if not headers:
            if reading.options.format == "konect":
                raise reading.error(1, "no KONECT header, such as '% asym positive'")
            return None
        shape, kinds = headers[0][1], {header[2] for header in headers}
        reading.directed = shape == "asym"
        self._two_sided = shape == "bip"
        reading.optional_weights = reading.options.weight is None
        if self._two_sided:
            reading.notes.append("bipartite: ids are prefixed with left: and right:")
        implied = {"time": 3} if width > 3 else {}
        if width > 2 and kinds == {"dynamic"}:
            implied["op"] = 2
        elif width > 2 and kinds <= _KONECT_WEIGHTS:
            implied["weight"] = 2
        elif width > 2 and kinds != {"unweighted"} and reading.options.weight is None:
            reading.notes.append(f"column 3 is {' and '.join(sorted(kinds))}, so it is no weight")
        return implied

    def _doubt_first_column(self) -> None:
        if starts_with_time(self._layout.sample):
            raise self._reading.error(
                self._layout.data_line,
                "column 1 looks like a time; say --time 1, or --src 1 if it is the source",
            )
        if len(self._reading.names) > len(self._reading.roles):
            self._sources = set()
            self._reading.final_checks.append(self._check_not_flags)

    def _watch_sources(self, src: Array) -> None:
        seen = self._sources
        if seen is None or not len(src):
            return
        if arrow.is_text(src) or int(src.max()) > 1 or int(src.min()) < -1:
            self._sources = None
        else:
            seen.update((int(src.min()), int(src.max())))
            self._rows += len(src)

    def _check_not_flags(self) -> None:
        if self._sources and len(self._sources) > 1 and self._rows >= _FEWEST_FLAG_ROWS:
            raise InputError(
                f"{self._reading.name}: column 1 holds only {sorted(self._sources)}; say --op 1 if "
                "it marks adds and deletes, or --src 1 if it is the source"
            )

    def parse(self, block: Block) -> Part:
        if not block.data:
            return Part(no_events())
        events = None
        if self._reading.on_device:
            events = device.decode_lines(block, self._reading, self._layout.delimiter, self._width)
        if events is None:
            events = self._convert(self._without_headers(self._split(block)))
        self._watch_sources(events.src)
        return Part(_separate_sides(events) if self._two_sided and len(events) else events)

    def _split(self, block: Block) -> Rows:
        reading, layout, wanted = self._reading, self._layout, self._convert.wanted
        if max(wanted) < self._width and (
            columns := split_regular(block, layout.delimiter, self._width, wanted)
        ):
            rows = len(columns[max(wanted)])
            return Rows(columns, range(block.first_line, block.first_line + rows))

        fields = split(block, layout.delimiter, reading, layout.comment)
        filled = fields.trimmed()
        fields = fields.select(np.isin(fields.lines, filled.lines))
        short = fields.counts <= max(reading.roles["src"], reading.roles["dst"])
        uneven = np.zeros(len(fields), bool) if self._ragged else filled.counts > self._width
        named = any(reading.names)
        if not self._ragged and not named:
            uneven |= fields.counts < self._width
        if layout.comment == SPACED_COMMENT_LINE and (short | uneven).any():
            remarks = (short | uneven) & arrow.matches(fields.column(0), "[#%].*")
            reading.skip(COMMENT, fields.lines[remarks])
            fields, short, uneven = fields.select(~remarks), short[~remarks], uneven[~remarks]
        if (bad := short | uneven).any():
            count = int(fields.counts[bad][0])
            cause = f"{count} field{'s' * (count != 1)} where "
            cause += f"the {'header' if named else 'first row'} has {self._width}"
            if not named and not self._ragged:
                cause += "; use --format adj for adjacency lists"
                cause += "" if short[bad][0] else ", or --format edges to ignore extra fields"
            reading.reject(fields.lines[bad], cause)
            fields = fields.select(~bad)
        return Rows({index: fields.column(index) for index in wanted}, fields.lines)

    def _without_headers(self, rows: Rows) -> Rows:
        """Files joined end to end repeat their header."""
        if not self._layout.has_header:
            return rows
        header = np.ones(len(rows), bool)
        for index, column in rows.columns.items():
            name = arrow.strings([self._reading.names[index]]).cast(column.type)[0]
            header &= arrow.to_numpy(pc.equal(column, name))
            if not header.any():
                return rows
        self._reading.skip(COMMENT, rows.places_of(header))
        return rows.select(~header)


def _separate_sides(events: Events) -> Events:
    """A bipartite graph numbers both of its sides from 1."""
    left, right, nothing = arrow.strings(["left:", "right:", ""])
    return replace(
        events,
        src=pc.binary_join_element_wise(left, arrow.as_text(events.src), nothing),
        dst=pc.binary_join_element_wise(right, arrow.as_text(events.dst), nothing),
    )
