"""Text that a spreadsheet would run, and the apostrophe before it that keeps it text."""

from __future__ import annotations

import numpy as np
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array

# A log that we write has a column of this name if any id got an apostrophe. Only there is it
# taken off again: in any other file, `'=1` is an id as it stands.
ESCAPED_COLUMN = "ids_escaped"
# The same behind apostrophes gets one more, so that no two texts come out alike.
_FORMULA = r"^'*(?:[\pZ\s]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r])"
_HARMLESS = r"'*(?:@\w+|[+-][\d .]*)"  # `@name` and `-1`
_IS_ALPHANUMERIC = np.array([bytes([byte]).isalnum() for byte in range(256)])


def odd_starts(texts: Array) -> Array:
    """Which texts do not start with a letter or a digit of ASCII."""
    data, offsets = arrow.to_bytes(texts)
    odd = arrow.is_blank(texts)
    return odd | ~_IS_ALPHANUMERIC.take(data.take(offsets[:-1], mode="clip")) if len(data) else odd


def are_formulas(column: Array) -> Array:
    """Which cells of an Arrow array get an apostrophe."""
    found = odd_starts(column) if arrow.is_text(column) else np.zeros(len(column), bool)
    if found.any():
        texts = arrow.select(column, found)
        starts = arrow.to_numpy(pc.match_substring_regex(texts, _FORMULA))
        found[found] = starts & ~arrow.matches(texts, _HARMLESS)
    return found


def escaped(texts: Array) -> Array:
    return _spliced(texts, are_formulas(texts), 0, "'")


def unescaped(column: Array) -> Array:
    if (rows := are_formulas(column)).any():
        rows &= arrow.to_numpy(pc.starts_with(column, "'"))
    return _spliced(column, rows, 1, "")


def _spliced(texts: Array, rows: Array, dropped: int, prefix: str) -> Array:
    if not rows.any():
        return texts
    changed = pc.utf8_replace_slice(texts, 0, dropped, prefix)
    return pc.if_else(arrow.from_numpy(rows), changed, texts)
