"""Cutting a block of lines into fields."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.readers.blocks import LONGEST_LINE, Block, count_byte
from gpu_lollipop.readers.options import WHITESPACE
from gpu_lollipop.readers.reading import COMMENT, Reading

_PADDING = " \t\v\f\xa0\u202f\u3000"
_LONG_FIELD_BYTES, _PIECE_BYTES = 16, 128 << 10
COMMENT_LINE = r"(?:#|%|//).*"
# Where ids are text, `#python` is one and only `# python` is a comment.
SPACED_COMMENT_LINE = r"(?:#+|%+|//)(?:\s.*)?"
COMMENT_OR_ROW = (
    "this could be a comment or a row; put a blank after the mark of a comment, or quotes around "
    "an id"
)


@dataclass(frozen=True)
class Fields:
    """Rows of any length: row `r` is `values[starts[r]:starts[r] + counts[r]]`."""

    values: Array
    starts: Array
    counts: Array
    lines: Array

    def __len__(self) -> int:
        return len(self.starts)

    def select(self, rows: Array) -> Fields:
        return Fields(self.values, self.starts[rows], self.counts[rows], self.lines[rows])

    def column(self, index: int) -> Array:
        """Empty in rows that are too short."""
        short = self.counts <= index
        cells = arrow.select(self.values, np.where(short, 0, self.starts + index))
        return arrow.fill(cells, short, "") if short.any() else cells

    def row(self, index: int) -> list[str]:
        start = self.starts[index]
        return list(self.values[start : start + self.counts[index]].to_pylist())

    def as_lists(self, most: int) -> list[list[str]]:
        """The first `most` fields of each row."""
        counts = np.minimum(self.counts, most)
        places = Fields(self.values, self.starts, counts, self.lines).spread()[1]
        cells, ends = arrow.select(self.values, places).to_pylist(), counts.cumsum().tolist()
        return [cells[start:end] for start, end in pairwise([0, *ends])]

    def spread(self, skip: int = 0, step: int = 1) -> tuple[Array, Array]:
        """The row and the position in `values` of every `step`th field past the first `skip`."""
        counts = np.maximum(self.counts - skip + step - 1, 0) // step
        rows = np.repeat(np.arange(len(self)), counts)
        offsets = self.starts + skip - (np.cumsum(counts) - counts) * step
        return rows, offsets[rows] + np.arange(len(rows)) * step

    def trimmed(self) -> Fields:
        """Without each row's trailing empty fields, and without the rows that leaves empty."""
        blank = arrow.is_blank(self.values)
        if not blank.any():
            return self
        filled_to = np.maximum.accumulate(np.where(blank, 0, np.arange(1, len(blank) + 1)))
        counts = filled_to[self.starts + self.counts - 1] - self.starts
        return Fields(self.values, self.starts, counts, self.lines).select(counts > 0)


def lines_of(block: Block) -> tuple[Array, Array]:
    """Each line with its line feed, and its number."""
    ends = np.flatnonzero(np.frombuffer(block.data, np.uint8) == ord("\n")) + 1
    return arrow.from_bytes(block.data, np.append(0, ends)), np.arange(len(ends)) + block.first_line


def split(
    block: Block, delimiter: str, reading: Reading | None = None, comment: str = COMMENT_LINE
) -> Fields:
    """Any lines: ragged, padded or quoted. Comments and empty lines are left out."""
    quoted: list[bytes] = []
    if b'"' in block.data:
        # Each quoted field is set aside, and a zero byte and its number hold its place.
        pieces = _quoted_field(delimiter).split(block.data)
        quoted = pieces[1::2]
        pieces[1::2] = [b"\0%d" % index for index in range(len(quoted))]
        block = Block(b"".join(pieces), block.first_line)
    texts, lines = lines_of(block)
    if quoted:
        unquoted = pc.replace_substring(arrow.strings([q.decode() for q in quoted]), '""', '"')
        inner = np.r_[0, np.cumsum(arrow.to_numpy(pc.count_substring(unquoted, "\n")))]
        held = arrow.to_numpy(pc.count_substring(texts, "\0"))
        lines = lines + inner[np.cumsum(held) - held]

    bare = pc.ascii_trim_whitespace(texts)
    texts = bare if delimiter == WHITESPACE else pc.ascii_rtrim(texts, "\n")
    keep = ~arrow.is_blank(bare)
    if any(mark in block.data for mark in (b"#", b"%", b"/")):
        comments = arrow.matches(bare, comment)
        keep &= ~comments
        if reading:
            reading.skip(COMMENT, lines[comments])
        if delimiter == WHITESPACE:
            texts = pc.replace_substring_regex(texts, r"\s+#(\s.*)?$", "")
    if not keep.all():
        texts, lines = arrow.select(texts, keep), lines[keep]

    if delimiter == WHITESPACE:
        rows = pc.ascii_split_whitespace(texts)
        values = rows.values
    else:
        rows = pc.split_pattern(texts, delimiter)
        values = arrow.trimmed(rows.values, _PADDING)
    bounds = arrow.to_numpy(rows.offsets).astype(np.int64)
    fields = Fields(values, bounds[:-1], np.diff(bounds), lines)
    if reading and b'"' in block.data and delimiter != "\t":  # TSV need not escape its quotes
        unclosed = np.flatnonzero(arrow.to_numpy(pc.starts_with(values, '"')))
        bad = np.isin(np.arange(len(fields)), np.searchsorted(bounds, unclosed, "right") - 1)
        reading.reject(lines[bad], "a quoted field is not closed, or has text after its quote")
        fields = fields.select(~bad)
    if quoted:
        places = pc.starts_with(values, "\0")
        numbers = pc.ascii_ltrim(values.filter(places), "\0").cast(pa.int64())
        values = pc.replace_with_mask(values, places, unquoted.take(numbers))
    return Fields(values, fields.starts, fields.counts, fields.lines)


def marked_words(block: Block, delimiter: str) -> Fields | None:
    """The lines that start as `#python` does, and so could be comments or rows."""
    if not re.search(rb"(?:#|%|//)[^\s#%/]", block.data):
        return None
    fields = split(block, delimiter, comment=SPACED_COMMENT_LINE)
    texts, lines = lines_of(block)
    unquoted = np.isin(fields.lines, lines[arrow.matches(texts, r"(?s)\s*[#%/].*")])
    return fields.select(unquoted & arrow.matches(fields.column(0), r"(?:#|%|//)[\pL_]\S*"))


def _quoted_field(delimiter: str) -> re.Pattern[bytes]:
    if delimiter == WHITESPACE:
        return re.compile(rb'(?<!\S)"([^"\n]*+(?:""[^"\n]*+)*+)"(?!\S)')
    edge = re.escape(delimiter) + r"\n"
    return re.compile(rf'(?<![^{edge}]) *+"([^"]*+(?:""[^"]*+)*+)" *+(?![^{edge}])'.encode())


def split_regular(
    block: Block, delimiter: str, width: int, wanted: Iterable[int]
) -> dict[int, Array] | None:
    """The `wanted` columns at the speed of Arrow's CSV reader, a row for each line.

    None unless every line has `width` fields and `split` would find the same ones.
    """
    data, spaced = block.data, delimiter == WHITESPACE
    if _has_comment(data) or b"\v" in data or b"\f" in data:
        return None
    if spaced and b"\t" in data:
        data = data.replace(b"\t", b" ")
    has_quotes = b'"' in data
    if has_quotes and (spaced or not _plainly_quoted(data, delimiter)):
        return None
    wanted = sorted(range(width) if spaced else set(wanted))
    if not (columns := _parsed(data, delimiter, width, wanted, pa.string(), has_quotes)):
        return None
    if spaced:  # an empty field is a run of spaces, which shifts the rest
        return None if any(arrow.is_blank(each).any() for each in columns.values()) else columns
    if has_quotes and len(columns[wanted[0]]) != count_byte(data, "\n"):
        return None
    trimmed = {index: arrow.trimmed(column, _PADDING) for index, column in columns.items()}
    if has_quotes and any(not trimmed[index].equals(columns[index]) for index in wanted):
        return None  # padding inside quotes belongs to the value
    columns = trimmed
    blank = arrow.is_blank(columns[wanted[0]])
    if blank.any() and np.logical_and.reduce(list(map(arrow.is_blank, columns.values()))).any():
        return None  # perhaps an empty row
    return columns


def split_numbers(block: Block, delimiter: str, width: int) -> dict[int, Array] | None:
    """Every column as int64. None unless all are whole numbers from 0, each written plainly."""
    data = block.data.replace(b"\t", b" ") if delimiter == WHITESPACE else block.data
    # Arrow also takes 007, -0, padding and 0x1f. Only hex can be as short as the plain spelling.
    if b"x" in data or b"X" in data:
        return None
    columns = _parsed(data, delimiter, width, range(width), pa.int64())
    plain = columns and sum(map(_plain_size, columns.values())) == len(data)
    return columns if plain else None


def _plain_size(column: Array) -> int:
    """The bytes that these numbers take, each with a mark after it. A negative one counts as 0."""
    numbers = arrow.to_numpy(column)
    fewest, most = (len(str(max(0, end))) for end in (numbers.min(), numbers.max()))
    longer = sum(np.count_nonzero(numbers >= 10**digits) for digits in range(fewest, most))
    return int(len(numbers) * (fewest + 1) + longer)


def _parsed(
    data: bytes, delimiter: str, width: int, wanted: Sequence[int], kind: Any, quoted: bool = False
) -> dict[int, Array] | None:
    names = [str(index) for index in range(width)]
    # Arrow learns from its first piece to skip through long fields, which halves their time.
    in_pieces = not quoted and _LONG_FIELD_BYTES * width < data.find(b"\n") < _PIECE_BYTES // 8
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=_PIECE_BYTES if in_pieces else len(data) + 1,
                column_names=names,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, quote_char=quoted and '"', ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                null_values=[],
                column_types=dict.fromkeys(names, kind),
                include_columns=[names[index] for index in wanted],
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = (column.chunk(0) for column in table.combine_chunks().columns)
    return dict(zip(wanted, columns, strict=True))


def _has_comment(data: bytes) -> bool:
    """Whether a comment mark follows a line feed or a blank. Marks inside a word are harmless."""
    array = np.frombuffer(data, np.uint8)
    return any(
        data[0] == mark or ((array[1:] == mark) & (array[:-1] <= ord(" "))).any()
        for mark in b"#%/"
        if mark in data
    )


def _plainly_quoted(data: bytes, delimiter: str) -> bool:
    """Whether quotes come in pairs that open at a field's start and close at its end."""
    array = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(array == ord('"'))
    outside = np.r_[array[quotes[::2] - 1], array[quotes[1::2] + 1]]
    return len(quotes) % 2 == 0 and bool(np.isin(outside, list(f'{delimiter}\n"'.encode())).all())


def whole_records(blocks: Iterable[Block], delimiter: str) -> Iterator[Block]:
    """The same lines, cut so that no quoted field runs from one block into the next."""
    opening = re.compile(rf'(?<![^{re.escape(delimiter)}\n]) *+"(?:[^"]|"")*+\Z'.encode())
    held = None
    for block in blocks:
        data = block.data
        if held:
            block, held = Block(held.data + data, held.first_line), None
        if data and delimiter != WHITESPACE and b'"' in block.data:
            array = np.frombuffer(block.data, np.uint8)
            quotes = np.flatnonzero(array == ord('"'))
            if len(quotes) % 2:
                ends = np.r_[0, np.flatnonzero(array == ord("\n")) + 1]
                lines = int(np.flatnonzero(np.searchsorted(quotes, ends) % 2 == 0)[-1])
                rest = Block(block.data[ends[lines] :], block.first_line + lines)
                if len(rest.data) <= LONGEST_LINE and opening.search(rest.data):
                    block, held = Block(block.data[: ends[lines]], block.first_line), rest
        yield block
    if held:
        yield held
