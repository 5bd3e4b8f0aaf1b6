"""Working out from an edge list's first lines how the rest is laid out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import filterfalse, islice

from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.cells import SAMPLE_ROWS, quote
from gpu_lollipop.data.dates import DATE
from gpu_lollipop.data.names import endpoint_pairs, plain, usual_columns
from gpu_lollipop.data.operations import OP_WORDS
from gpu_lollipop.data.roles import NO_COLUMN
from gpu_lollipop.readers.blocks import Block, block_of
from gpu_lollipop.readers.fields import COMMENT_LINE, SPACED_COMMENT_LINE, split
from gpu_lollipop.readers.options import WHITESPACE
from gpu_lollipop.readers.reading import Reading

SAMPLE_CHARACTERS = 1 << 20  # of each line
MOST_LEADING_COMMENTS = 100_000
MOST_COLUMNS = 10_000
TITLE_ROWS = 10  # how far down a header is looked for
_NUMBER = r"[+-]?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?"
VALUE = re.compile(f"{_NUMBER}|{DATE.pattern}|0x[0-9a-fA-F]+")
_DIGITS = re.compile(r"\d+")
_COMMENT = re.compile(COMMENT_LINE)
# A cell that a wrong delimiter has left holding several fields.
_SEVERAL_FIELDS = re.compile(rf"(?:[ad+-]|{_NUMBER})\s+{_NUMBER}(?:\s.*)?")


@dataclass
class TextLayout:
    delimiter: str
    comments: list[str]  # those above the first row
    comment: str  # the pattern of a comment line
    names: list[str]  # empty strings without a header
    has_header: bool
    header_is_row: bool  # and no comment, so files joined end to end repeat it among the rows
    data_line: int  # where the rows start
    sample: list[list[str]]  # the first rows
    top_rows: list[list[str]]  # those, after any titles and the header
    tabbed: bool  # tabs stand between the fields, if not only they


def is_comment(line: str) -> bool:
    return not line.strip() or bool(_COMMENT.fullmatch(line.strip()))


def sample_of(block: Block) -> list[str]:
    """The leading comments and the first rows."""
    leading = re.match(rb"(?:[ \t]*(?:(?:[#%]|//).*)?\n)*+", block.data)
    comments = min(leading[0].count(b"\n") if leading else 0, MOST_LEADING_COMMENTS)
    return block.head(comments + SAMPLE_ROWS, SAMPLE_CHARACTERS)


type Rows = dict[int, list[str]]


class _Lines(list[str]):
    """An input's first lines, which are split in each way only once."""

    def __init__(self, lines: Iterable[str]) -> None:
        super().__init__(lines)
        self._marked = any(mark in "".join(self) for mark in "#%/")
        self._splits: dict[tuple[str, str], Rows] = {}

    def rows(self, delimiter: str, comment: str = COMMENT_LINE) -> Rows:
        """Each row that holds anything, by its position among the lines."""
        way = delimiter, comment * self._marked
        if way not in self._splits:
            fields = split(block_of(self, 0), delimiter, comment=comment)
            rows = zip(fields.lines.tolist(), fields.as_lists(MOST_COLUMNS + 1), strict=True)
            self._splits[way] = {line: row for line, row in rows if any(row)}
        return self._splits[way]


def are_values(cells: Collection[str]) -> bool:
    """Whether all are numbers or dates."""
    return all(map(str.isdecimal, cells)) or all(map(VALUE.fullmatch, cells))


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 0


def find_delimiter(lines: list[str]) -> str:
    lines, text = lines if isinstance(lines, _Lines) else _Lines(lines), "".join(lines)
    spaced = '"' in text or re.search(r"\s", text)  # a quoted field may hold a line break
    for delimiter in "\t;,|":
        if delimiter not in text:
            continue
        rows = list(lines.rows(delimiter).values())
        cut = [row for row in rows if len(row) > 1]
        # Title rows need not hold the delimiter, so a short file is judged by its end as well.
        if not cut or (2 * len(cut) <= len(rows) and min(map(len, rows[-2:])) < 2):
            continue
        several = (any(map(_SEVERAL_FIELDS.fullmatch, row[:2])) for row in cut)
        if spaced and 2 * sum(several) >= len(cut) and not _ids_hold_blanks(cut, delimiter):
            continue
        if delimiter in ";\t" and len(cut) < len(rows) and _splits_all(lines, ","):
            continue
        if delimiter == "\t" and _tabs_are_spacing(rows, lines):
            return WHITESPACE
        if delimiter == "\t" and all(row[0].endswith((",", ";")) for row in cut):
            continue
        return delimiter
    return WHITESPACE


def _ids_hold_blanks(rows: list[list[str]], delimiter: str) -> bool:
    """Whether cells such as `020 7946 0018` are ids, and not fields that blanks part."""
    width = _usual_width(rows)
    top = [row for row in rows[:TITLE_ROWS] if len(row) == width]
    headers = [row for row in top if row[0][:1].isalpha() and not _SEVERAL_FIELDS.fullmatch(row[0])]
    if any(map(spells_out_ends, headers)):
        return True
    pairs = [row[:2] for row in rows if all(map(_SEVERAL_FIELDS.fullmatch, row[:2]))]
    if 2 * len(pairs) < len(rows):
        return False
    sources, targets = map(set, zip(*pairs, strict=True))
    alike = all(len(src.split()) == len(dst.split()) for src, dst in pairs)
    return (
        (alike and any(" " not in "".join(row) for row in headers))
        or all(re.match(r"\+\d", cell) for cell in sources | targets)
        or (delimiter != "\t" and not sources.isdisjoint(targets))  # `1 2<tab>1 2` may be chance
    )


def _splits_all(lines: _Lines, delimiter: str) -> bool:
    widths = {len(row) for row in lines.rows(delimiter).values()}
    return len(widths) == 1 and widths != {1}


def _tabs_are_spacing(tabbed: list[list[str]], lines: _Lines) -> bool:
    """Whether runs of blanks give an even table where single tabs give gaps or a ragged one."""
    spaced = list(lines.rows(WHITESPACE).values())
    if len(set(map(len, spaced))) > 1 or len(spaced[0]) < 2:
        return False
    return len(set(map(len, tabbed))) > 1 or not all(row[0] and row[1] for row in tabbed)


def find_layout(block: Block, reading: Reading) -> TextLayout:
    lines = sample_of(block)
    delimiter = reading.options.delimiter
    if lines and (excel := re.fullmatch(r'"?sep=([\t -~])"?', lines[0])):
        delimiter, lines[0] = delimiter or excel[1], ""
    lines = _Lines(lines)
    if zeek := next((line for line in lines if line.startswith("#fields\t")), None):
        return _zeek_layout(block, lines, zeek.split("\t")[1:], reading)
    delimiter, rows = _top_rows(lines, delimiter)
    for line, row in rows.items():
        if len(row) > MOST_COLUMNS:
            raise reading.error(
                block.first_line + line,
                f"more fields than the limit, {MOST_COLUMNS:,}; "
                f"{Option('format', 'adj')} reads adjacency lists",
            )
    comments = [line.strip() for line in lines[: min(rows, default=None)] if line.strip()]
    width = _usual_width(list(rows.values()))

    names, has_header = [""] * width, False
    start = min(rows, default=len(lines))
    commented = _commented_header(comments, delimiter, width)
    header = _find_header(rows, width, delimiter, reading)
    if commented and header is not None and not reading.options.header:
        # The comment has named the columns, so a row is an edge unless its values rule that out.
        below = [row for line, row in rows.items() if line > header]
        header = header if _heads_values(rows[header], below) else None
    if header is not None:
        names, has_header, start = rows[header], True, header + 1
    elif reading.options.header is not False:
        start = _after_titles(rows, width, start)
        if commented:
            names, has_header = commented, True
    titles = [line for line in rows if line < (start if header is None else header)]
    if titles:
        reading.notes.append(f"skipped {len(titles)} title row(s): {quote(lines[titles[0]])}")
    sample = [row for line, row in rows.items() if line >= start]

    comment = COMMENT_LINE
    numbered = sample and are_values([row[0] for row in sample])
    if (delimiter != WHITESPACE and not numbered) or reading.options.ids == "exact":
        # A delimited row such as `#python,alice` is an edge, even as the first.
        comment = SPACED_COMMENT_LINE
        for line, row in reversed(_Lines(lines[:start]).rows(delimiter, comment).items()):
            if has_header or titles or len(row) != width:
                break
            start, sample = line, [row, *sample]
    data_line = block.first_line + start
    if has_header and comment == SPACED_COMMENT_LINE:
        sample = [row for line, row in lines.rows(delimiter, comment).items() if line >= start]
    tabbed = "\t" in "".join(lines[start:])
    return TextLayout(
        delimiter,
        comments,
        comment,
        names,
        has_header,
        header is not None,
        data_line,
        sample,
        list(rows.values()),
        tabbed,
    )


def _top_rows(lines: _Lines, delimiter: str | None) -> tuple[str, Rows]:
    """The delimiter and the rows. If all below the header start like `#python`, they are rows."""
    plain_lines = list(islice(filterfalse(is_comment, lines), 2))
    headed = len(plain_lines) == 1 and not re.search(r"\d", plain_lines[0])
    if (headed or not plain_lines) and not _commented_header(lines[:1], ",", 0):
        unmarked = [re.sub(r"^[#%](?=\w)", "", line) for line in lines]
        found = delimiter or find_delimiter(unmarked)
        rows = lines.rows(found, SPACED_COMMENT_LINE)
        widths = set(map(len, rows.values()))
        if len(widths) == 1 and widths != {1} and (found != WHITESPACE or not headed):
            return found, rows
    delimiter = delimiter or find_delimiter(lines)
    return delimiter, lines.rows(delimiter)


def _zeek_layout(block: Block, lines: _Lines, names: list[str], reading: Reading) -> TextLayout:
    reading.options = replace(reading.options, missing=(*reading.options.missing, "-"))
    rows = lines.rows("\t")
    start, sample = block.first_line + min(rows, default=len(lines)), list(rows.values())
    return TextLayout("\t", [], COMMENT_LINE, names, True, False, start, sample, [], True)


def widened_header(layout: TextLayout, block: Block, reading: Reading) -> list[str]:
    """The header's names, with empty ones for the columns that every row has beyond them."""
    names, rows = layout.names, layout.sample
    if not rows or not all(any(row[len(names) :]) for row in rows):
        return names
    surplus = max(map(len, rows)) - len(names)
    if surplus == 1:  # R leaves the name of its first column out, and not that of its last
        row_line = block.after(layout.data_line - block.first_line).data.lstrip()
        quoted_number = re.match(rb'"\d+"', row_line) and len({row[0] for row in rows}) == len(rows)
        if quoted_number:
            return ["", *names]
        by_number = all(str(end).isdigit() for end in (reading.options.src, reading.options.dst))
        if _is_counted(rows) and not by_number:
            raise reading.error(
                layout.data_line,
                "the rows have a field more than the header, and column 1 could number them; give "
                f"{Option('src')} and {Option('dst')} as numbers, or name every column",
            )

    # The surplus must not come of a name, a date or a weight that the delimiter has cut in two.
    def column(at: int) -> list[str]:
        return [row[at] for row in rows]

    last, beyond = column(len(names) - 1), column(len(names))
    after_number = all(map(VALUE.fullmatch, last)) and not any(map(DATE.fullmatch, last))
    whole = after_number or all(map(VALUE.fullmatch, beyond))
    if layout.delimiter == "," and surplus == 1:
        chosen = plain(str(reading.options.weight))
        weights = [at for at, name in enumerate(names) if chosen in (plain(name), str(at + 1))]
        for at in weights or usual_columns(names, "weight"):
            whole &= not all(map(str.isdigit, column(at) + column(at + 1)))
    return [*names, *[""] * surplus] if whole else names


def shape_of(cell: str) -> str:
    """What `user1` and `user27` have in common."""
    return _DIGITS.sub("0", cell)


def _names_endpoints(row: list[str], below: list[list[str]]) -> tuple[bool, bool]:
    """Whether a row holds the names of a source and a target, and whether they can be no ids."""
    pairs = [(pair, (row[pair.src], row[pair.dst])) for pair in endpoint_pairs(row)]
    if clear := [names for pair, names in pairs if pair.clear]:
        return True, any(min(len(plain(name)) for name in names) > 1 for names in clear)
    if not pairs:
        return False, False
    shapes = {shape_of(cell) for other in below for cell in other}
    unlike = (
        all(len(plain(n)) > 1 and shape_of(n) not in shapes for n in names) for _, names in pairs
    )
    return bool(below) and any(unlike), False


def spells_out_ends(row: list[str]) -> bool:
    """Whether a row holds names, such as `source` and `target`, that only a header would."""
    return _names_endpoints(row, [])[1]


def _heads_index(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row is a frame's header, with no name above the numbers of the rows."""
    names = row if row[0] else row[1:]
    if not below or len(names) < 2 or len(below[0]) != len(names) + 1:
        return False
    if not all(other[0].isdigit() for other in below):
        return False
    words = all(names) and not any(map(VALUE.fullmatch, names))
    if row[0]:  # R leaves no gap for it
        return words and _is_counted(below)
    return words or names == [str(n) for n in range(len(names))]


def _is_counted(rows: list[list[str]]) -> bool:
    return len(rows) > 1 and all(row[0] == str(n) for n, row in enumerate(rows, 1))


def _find_header(rows: Rows, width: int, delimiter: str, reading: Reading) -> int | None:
    """The line of the header: a row of familiar names, or failing that of any above values."""
    options = reading.options
    if options.header is False or not rows:
        return None
    asked = {plain(c) for c in options.columns.values() if isinstance(c, str) and not c.isdigit()}
    asked.discard(NO_COLUMN)
    listed = list(rows.values())
    unfamiliar = []
    for index, (line, row) in enumerate(list(rows.items())[:TITLE_ROWS]):
        above, below = listed[:index], listed[index + 1 :]
        filled = sum(map(bool, row))
        if asked and asked <= set(map(plain, row)) and len(row) >= width - 1 and filled > 1:
            return line
        if _heads_index(row, below):
            return line
        if VALUE.fullmatch(row[0]) and len(row) >= width:
            break
        if sum(not cell.isdecimal() for cell in row) < 2 <= filled:  # too few to name two ends
            continue
        named, spelled_out = _names_endpoints(row, below)
        # In `u v` above `v w`, and in `u v 2.5`, the names are ids.
        if filled < 2 or (not spelled_out and any(map(VALUE.fullmatch, row))):
            continue
        others = (other[:3] for other in below if other != row)
        recurs = (cell and cell in other for other in others for cell in row[:2])
        if not spelled_out and any(recurs) and not (named and _heads_values(row, below)):
            continue
        alike = [other for other in above if sum(map(bool, other)) >= filled]
        if named and not alike:
            return line
        heads = _heads_values(row, below)
        if named and heads:
            return line
        above_ids = all(VALUE.fullmatch(other[0]) for other in below)
        edges_above = any(any(map(VALUE.fullmatch, other)) for other in alike)
        fits = len(row) == width or (len(row) < width and delimiter != WHITESPACE)
        if heads and fits and (not alike or (above_ids and not edges_above)):
            unfamiliar.append(line)
    if unfamiliar:
        return unfamiliar[-1]
    return _after_titles(rows, width, min(rows)) if options.header else None


def _heads_values(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row of names lies above columns of numbers or dates."""
    if any(map(VALUE.fullmatch, row)) or not below:
        return False
    for index, name in enumerate(row):
        cells = [other[index] for other in below if index < len(other) and other[index]]
        named = name.lower() not in ("", "na", "n/a", "nan", "null", "none")
        if named and 2 * sum(bool(VALUE.fullmatch(cell)) for cell in cells) > len(cells):
            return True
    return False


def _is_title(row: list[str], width: int) -> bool:
    if VALUE.fullmatch(row[0]) or row[0].lower() in OP_WORDS:
        return False
    return len(row) == 1 < width or (len(row) > 2 and not any(row[1:]))


def _after_titles(rows: Rows, width: int, first: int) -> int:
    """The first row that is no title: a single cell, or prose above rows of numbers."""
    listed = list(rows.values())
    numeric = 2 * sum(bool(VALUE.fullmatch(row[0])) for row in listed) > len(listed)
    for line, row in list(rows.items())[:TITLE_ROWS]:
        prose = numeric and len(row) != width and not any(map(VALUE.fullmatch, row[:2]))
        if not (prose or _is_title(row, width)):
            return line
    return first


def _commented_header(comments: list[str], delimiter: str, width: int) -> list[str] | None:
    """The names in a last comment such as `# FromNodeId ToNodeId`."""
    for separator in (delimiter, WHITESPACE) if comments else ():
        for row in _Lines([comments[-1].lstrip("#%/ ")]).rows(separator).values():
            if width in (0, len(row)) and _names_endpoints(row, [["0"]] * bool(width))[0]:
                return row
    return None
