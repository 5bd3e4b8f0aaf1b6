"""Text that splits into columns and is still no edge list. Each refusal names what it is."""

from __future__ import annotations

import re
from itertools import chain

from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.cells import SAMPLE_ROWS, quote
from gpu_lollipop.readers.layout import TITLE_ROWS, VALUE, TextLayout, are_values
from gpu_lollipop.readers.options import WHITESPACE
from gpu_lollipop.readers.reading import Reading

_ARROW = re.compile(r"(?:^|\s)(?:<?-+>|=>|--|<-+|[→←↔])(?:\s|$)|\w->\w")
THIRD_IS_TARGET = f"{Option('src', 1)} {Option('dst', 3)}"
BLANKS_IN_IDS = (
    f"if ids hold blanks, quote them, or part the columns by a tab or a {Option('delimiter')}"
)


def refuse_other_shapes(layout: TextLayout, reading: Reading) -> None:
    options = reading.options
    if not layout.sample or (options.src is not None and options.dst is not None):
        return
    cause = _matrix(layout)
    if not layout.has_header:
        cause = cause or _brackets(layout) or _arrows(layout)
    if cause:
        raise reading.error(layout.data_line - layout.header_is_row, cause)


def _matrix(layout: TextLayout) -> str | None:
    rows = layout.top_rows
    labelled = any(_labels_rows(row, rows[at + 1 :]) for at, row in enumerate(rows[:TITLE_ROWS]))
    square = not layout.has_header and len(rows) > 2 and {len(row) for row in rows} == {len(rows)}
    bare = square and all(cell in ("0", "1", "0.0", "1.0") for row in rows for cell in row)
    hollow = (
        square and len(rows) > 3 and all(row[at] in ("0", "0.0") for at, row in enumerate(rows))
    )
    if labelled or bare or hollow:
        return (
            "this is an adjacency matrix; save it with a row for each edge (pandas: "
            f"matrix.stack()), or name the endpoints with {Option('src')} and {Option('dst')}"
        )
    return None


def _labels_rows(header: list[str], rows: list[list[str]]) -> bool:
    """Whether the names across the top come again down the side, around numbers."""
    width = len(rows[0]) - 1 if rows else 0
    labels = header[-width:]
    if (
        width < 2
        or len(header) not in (width, width + 1)
        or VALUE.fullmatch("".join(header[:-width]))
    ):
        return False
    sides = {row[0] for row in rows}
    whole = len(rows) == width or width >= len(rows) >= SAMPLE_ROWS - TITLE_ROWS
    numbers = (not cell or VALUE.fullmatch(cell) for row in rows for cell in row[1:])
    return whole and len(sides) == len(rows) and sides <= set(labels) and any(numbers)


def _brackets(layout: TextLayout) -> str | None:
    opened = re.compile(r"\w*(?:\([^)]*|\[[^]]*)")
    if all(opened.fullmatch(row[0]) and re.search(r"[])]", "".join(row)) for row in layout.sample):
        return "the rows are tuples in brackets, as Spark's saveAsTextFile writes; save them as CSV"
    return None


def _arrows(layout: TextLayout) -> str | None:
    if all(map(str.isalnum, chain.from_iterable(layout.sample))):
        return None
    blanks = layout.delimiter == WHITESPACE
    # Further along, an arrow may be a remark on an edge.
    starts = [" ".join(row[: 2 + blanks * (not VALUE.fullmatch(row[0]))]) for row in layout.sample]
    drawn = [start for start in starts if _ARROW.search(start)]
    if 2 * len(drawn) > len(starts):
        return (
            f"the edges are drawn with arrows, as in {quote(drawn[0])}; {THIRD_IS_TARGET} reads "
            "rows of the form a -> b"
        )
    return None


def check_third_column(layout: TextLayout, reading: Reading) -> None:
    """Only the ids can show whether `a b c` is an edge and a label, or something else."""
    if any(len(row) < 3 for row in layout.sample):
        return
    first, second, third = ({row[at] for row in layout.sample} for at in range(3))
    numeric = [are_values(cells - {""}) for cells in (first, second, third)]
    linked = bool(first & second)
    if linked or numeric[1] or numeric[0] != numeric[2] or second & third:
        is_relation = False
    elif numeric[0]:
        is_relation = len(second) < len(third) and bool(first & third)
    else:
        is_relation = bool(first & third) or len(second) < min(len(first), len(third))
    words = layout.delimiter == WHITESPACE and not (layout.tabbed or numeric[0] or numeric[2])
    if is_relation and not (words and len(layout.sample[0]) > 3):
        cause = "column 2 looks like a relation between columns 1 and 3, as in SIF; "
        cause += f"{THIRD_IS_TARGET} reads them so"
    elif words and (third & (first | second) or not (linked or numeric[1])):
        cause = f"the rows hold more than two words; {BLANKS_IN_IDS}"
    else:
        return
    first_two = f"{Option('src', 1)} {Option('dst', 2)} reads the first two columns"
    raise reading.error(layout.data_line, f"{cause}; {first_two}")
