"""Text with an event on each line: SNAP, CSV, KONECT and `a u v` logs."""

from __future__ import annotations

import re
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.compression import plain_name
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.cells import quote
from gpu_lollipop.data.events import no_events
from gpu_lollipop.data.roles import ENDS
from gpu_lollipop.readers import device, doubts
from gpu_lollipop.readers.blocks import Block
from gpu_lollipop.readers.converter import Converter
from gpu_lollipop.readers.fields import (
    COMMENT_LINE,
    COMMENT_OR_ROW,
    SPACED_COMMENT_LINE,
    Fields,
    marked_words,
    split,
    split_numbers,
    split_regular,
)
from gpu_lollipop.readers.layout import VALUE, TextLayout, are_values, find_layout, widened_header
from gpu_lollipop.readers.options import WHITESPACE
from gpu_lollipop.readers.other_shapes import BLANKS_IN_IDS, check_third_column, refuse_other_shapes
from gpu_lollipop.readers.reading import COMMENT, LineParser, Part, Reading
from gpu_lollipop.readers.rows import CellRows

_KONECT_HEADER = re.compile(r"%\s*(sym|asym|bip)\s+(\w+)")
_KONECT_WEIGHTS = {"positive", "posweighted", "multiposweighted"}
_DELIMITERS = {WHITESPACE: "blanks", "\t": "tabs", ",": "commas", ";": "semicolons"}


def open_edge_list(first: Block, reading: Reading, sheet: str | None = None) -> LineParser | None:
    layout = find_layout(first, reading)
    if not layout.names:
        reading.notes.append("no rows")
        return None
    refuse_other_shapes(layout, reading)
    if layout.has_header:
        layout.names = widened_header(layout, first, reading)
    parser = EdgeList(layout, reading, sheet)
    above = layout.data_line - first.first_line
    if not layout.has_header:
        parser.check_comments(first.before(layout.data_line))
    return LineParser(parser.parse, above, layout.delimiter)


class EdgeList:
    def __init__(self, layout: TextLayout, reading: Reading, sheet: str | None) -> None:
        self._layout, self._reading = layout, reading
        options, top = reading.options, layout.data_line - layout.header_is_row
        names = self._names()
        self._named = named = any(names)
        self._width = len(names if named else layout.sample[0])
        if len(names) < 2:
            raise reading.error(
                top,
                f"one field, where an edge needs two; {Option('delimiter')} names another "
                f"separator, and {Option('format', 'adj')} reads adjacency lists",
            )
        konect = self._read_konect_header(len(names))
        logged = not named and str(options.src) != "1" and doubts.is_event_log(layout.sample)
        self._convert = Converter(
            reading,
            "",
            names,
            lambda index: [row[index] for row in layout.sample if index < len(row)],
            {"op": 0} if logged and konect is None else konect,
            place=top,
            delimiter=layout.delimiter,
        )
        self._flags = doubts.FlagWatch(reading) if konect is None else None
        if konect is None:
            doubts.check_sample(layout, reading)
        by_default = doubts.first_column_is_default(reading) and options.dst is None
        if by_default and options.format is None and 2 not in reading.roles.values():
            check_third_column(layout, reading)
        # Ragged rows may be an adjacency list, unless something says that they are edges.
        self._ragged = not named and ("op" in reading.roles or options.format is not None)
        self._text_first = not are_values([row[0] for row in layout.sample]) and not logged
        reading.on_device = self._convert.is_direct and device.can_decode(reading)
        self._all_numbers = self._may_skip_text()

        if any(re.match(r"#\s*undirected\b", line, re.IGNORECASE) for line in layout.comments):
            reading.directed = False
        reading.show_first_edge = not named and konect is None and options.header is None
        table = sheet is not None or plain_name(reading.name).endswith((".csv", ".tsv"))
        if reading.show_first_edge and table and not logged and doubts.may_be_header(layout):
            first = layout.sample[0] + [""] * len(names)
            reading.maybe_header = top, [first[reading.roles[end]] for end in ENDS]
        separator = _DELIMITERS.get(layout.delimiter, repr(layout.delimiter))
        where = f"separated by {separator}" if sheet is None else f"in the sheet {quote(sheet)}"
        kind = "event log" if "op" in reading.roles else "edge list"
        header = "a header" if layout.has_header else "no header"
        header = "a KONECT header" if konect is not None else header
        reading.notes[0] = f"{kind} {where}, {header}"

    def _names(self) -> list[str]:
        layout, previous = self._layout, self._reading.previous
        if layout.has_header:
            return layout.names
        if previous and any(previous.header) and len(previous.header) == len(layout.names):
            return previous.header  # one table, cut into parts
        return [""] * max(map(len, layout.sample))

    def _may_skip_text(self) -> bool:
        """Whether the first rows are all numbers, and nothing would be learnt from their text."""
        layout, reading, wanted = self._layout, self._reading, self._convert.wanted
        return (
            self._convert.is_direct
            and max(wanted) < self._width
            and not (reading.options.text_ids or reading.options.time_format)
            and layout.delimiter in ",\t" + WHITESPACE  # among semicolons, 1234 bears on 1.234
            and not all(reading.names[index].isdigit() for index in wanted)  # it may come again
            and all(map(str.isdigit, chain.from_iterable(layout.sample)))
        )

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
        if reading.options.bipartite is None:
            reading.two_sided = shape == "bip"
        reading.optional_weights = reading.options.weight is None
        implied = {"time": 3} if width > 3 else {}
        if width > 2 and kinds == {"dynamic"}:
            implied["op"] = 2
        elif width > 2 and kinds <= _KONECT_WEIGHTS:
            implied["weight"] = 2
        elif width > 2 and kinds != {"unweighted"} and reading.options.weight is None:
            reading.notes.append(f"column 3 is {' and '.join(sorted(kinds))}, so it is no weight")
        return implied

    def parse(self, block: Block) -> Part:
        if not block.data:
            return Part(no_events())
        events = None
        if self._reading.on_device:
            events = device.decode_lines(block, self._reading, self._layout.delimiter, self._width)
        if events is None:
            part = self._convert(self._numbers(block) or self._without_headers(self._split(block)))
        else:
            part = Part(events, places=range(block.first_line, block.first_line + len(events)))
        if self._flags:
            self._flags.see(part.events.src)
        return part

    def check_comments(self, block: Block) -> None:
        """A line such as `#python 12`, which has a row's fields, may well be one."""
        layout = self._layout
        if layout.comment != COMMENT_LINE or not (fields := marked_words(block, layout.delimiter)):
            return
        doubtful = fields.counts == self._width
        if not self._text_first:  # among numbers, `#nodes 12` is a remark
            numbered = arrow.matches(fields.column(1), VALUE.pattern)
            doubtful &= numbered & (layout.delimiter != WHITESPACE)
        cause = f"{COMMENT_OR_ROW}; {Option('ids', 'exact')} reads all such lines as rows"
        self._reading.reject(fields.lines[doubtful], cause)

    def _without_swallowed_rows(self, block: Block, fields: Fields) -> Fields:
        """A stray quote runs to the next one, and the rows between look like one long field."""
        delimiter = self._layout.delimiter
        broken = np.flatnonzero(arrow.to_numpy(pc.match_substring(fields.values, "\n")))
        lines = block.data.decode().split("\n") if len(broken) else []
        bad = np.zeros(len(fields), bool)
        for place in broken.tolist():
            row = int(np.searchsorted(fields.starts, place, "right")) - 1
            if row < 0 or (column := place - fields.starts[row]) >= fields.counts[row]:
                continue  # in a row that was rejected already
            start = fields.lines[row] - block.first_line
            spanned = lines[start : start + 1 + "".join(fields.row(row)).count("\n")]
            rows = [line for line in spanned if line.strip()]
            prose = column not in self._convert.wanted and ", " in fields.values[place].as_py()
            bad[row] |= not prose and all(r.count(delimiter) == self._width - 1 for r in rows)
        cause = 'a quote opens here and swallows the rows after it; write a quote in a field as ""'
        self._reading.reject(fields.lines[bad], cause)
        return fields.select(~bad)

    def _numbers(self, block: Block) -> CellRows | None:
        if not self._all_numbers:
            return None
        if not (columns := split_numbers(block, self._layout.delimiter, self._width)):
            self._all_numbers = False  # or every block might be parsed twice
            return None
        if (op := self._reading.roles.get("op")) is not None and pc.max(columns[op]).as_py() > 1:
            return None  # an error, which quotes the text
        lines = range(block.first_line, block.first_line + len(columns[0]))
        return CellRows({index: columns[index] for index in self._convert.wanted}, lines)

    def _split(self, block: Block) -> CellRows:
        reading, layout, wanted = self._reading, self._layout, self._convert.wanted
        if max(wanted) < self._width and (
            columns := split_regular(block, layout.delimiter, self._width, wanted)
        ):
            rows = len(columns[max(wanted)])
            return CellRows(columns, range(block.first_line, block.first_line + rows))

        self.check_comments(block)
        fields = split(block, layout.delimiter, reading, layout.comment)
        if b'"' in block.data:
            fields = self._without_swallowed_rows(block, fields)
        filled = fields.trimmed()
        fields = fields.select(np.isin(fields.lines, filled.lines))
        short = fields.counts <= max(wanted & {reading.roles[end] for end in ENDS})
        uneven = np.zeros(len(fields), bool) if self._ragged else filled.counts > self._width
        named = self._named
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
                cause += f"; use {Option('format', 'adj')} for adjacency lists"
                if not short[bad][0]:
                    cause += f", or {Option('format', 'edges')} to ignore extra fields"
            if layout.delimiter == WHITESPACE and self._text_first:
                cause += f"; {BLANKS_IN_IDS}"
            reading.reject(fields.lines[bad], cause)
            fields = fields.select(~bad)
        return CellRows({index: fields.column(index) for index in wanted}, fields.lines)

    def _without_headers(self, rows: CellRows) -> CellRows:
        """Files joined end to end repeat their header."""
        if not self._layout.header_is_row:
            return rows
        header = np.ones(len(rows), bool)
        for index, column in rows.columns.items():
            name = arrow.strings([self._reading.names[index]]).cast(column.type)[0]
            header &= arrow.to_numpy(pc.equal(column, name))
            if not header.any():
                return rows
        self._reading.skip(COMMENT, rows.places_of(header))
        return rows.select(~header)
