"""The cells of the source and target columns, as ids."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.cells import NUMBER, as_column, quote, refuse
from gpu_lollipop.data.columns import (
    INTEGER,
    common_ids,
    narrow,
    parse_ids,
    to_floats,
    to_ids,
    whole_floats_as_ids,
)
from gpu_lollipop.data.roles import ENDS
from gpu_lollipop.readers.reading import Reading

# How databases and spreadsheets write an empty cell.
NULLS = ("\\N", "NULL", "#N/A", "<NA>")
# How R, pandas and Spark do. Each may also be a name.
NULLS_OR_NAMES = ("NA", "N/A", "n/a", "null", "Null", "None", "NaN", "nan")
_NO_NAME = re.compile(r"[+-]?\d[\d.,]*(?:[eE][+-]?\d+)?|0[xX][0-9a-fA-F]+|[0-9a-fA-F:-]{16,}")
# As pandas, R, NumPy, Java and Excel write them. In `1.000`, the point may part thousands.
WHOLE_FLOAT = rf"(?:{INTEGER})(?:[.,](?:00?|0000+))?|-?\d(?:[.,]\d+)?(?:[eE]\+\d|E\d?)\d"
DECIMAL = r"-?\d+[.,]\d+(?:[eE][+-]?\d+)?"
_AS_WRITTEN = f"{Option('ids', 'text')} keeps the ids as they are written"


class MissingCells:
    """Finds the cells of one endpoint column that stand for no id."""

    def __init__(self, reading: Reading, first_cells: Sequence[str], has_nulls: bool) -> None:
        """`has_nulls`: the format has a way of its own to leave a cell out."""
        self._reading = reading
        self._missing = list(reading.options.missing)
        self._doubtful: list[str] = []
        self._seen: Counter[str] = Counter()
        if not has_nulls and reading.options.ids != "exact":
            self._missing += NULLS
            rest = set(first_cells) - {"", *self._missing, *NULLS_OR_NAMES}
            if rest and (all(map(str.isdecimal, rest)) or all(map(_NO_NAME.fullmatch, rest))):
                self._missing += NULLS_OR_NAMES
            elif not reading.options.missing:
                countries = rest and all(re.fullmatch("[A-Z]{2}", cell) for cell in rest)
                self._doubtful = [w for w in NULLS_OR_NAMES if not (countries and w == "NA")]
        words = [word.encode() for word in self._missing + self._doubtful if word]
        self._longest = max(map(len, words), default=0)
        self._lowest = min((max(word) for word in words), default=256)
        self._starts = np.zeros(256, bool)
        self._starts[[word[0] for word in words]] = True

    def __call__(self, column: Array, places: Array) -> Array:
        if not arrow.is_text(column):
            missing = arrow.is_blank(column)
            if pa.types.is_floating(column.type):
                missing = missing | np.isnan(arrow.to_numpy(column))
            named = self._reading.options.missing
            return missing | _among(arrow.as_text(column), named) if named else missing
        data, offsets = arrow.to_bytes(column)
        lengths = np.diff(offsets)
        missing = arrow.is_blank(column) if column.null_count else lengths == 0
        if not len(column) or lengths.min() > self._longest:
            return missing
        if data[offsets[0] : offsets[-1]].max(initial=0) < self._lowest:  # numbers alone
            return missing
        rows = np.flatnonzero(lengths <= self._longest)
        rows = rows[self._starts.take(data.take(offsets[rows], mode="clip"))]
        if len(rows):
            cells = arrow.select(column, rows)
            missing[rows[_among(cells, self._missing)]] = True
            for row in rows[_among(cells, self._doubtful)].tolist():
                self._doubt(column[row].as_py(), places[row])
        return missing

    def _doubt(self, word: str, place: int) -> None:
        """A word that comes again would join vertices that may have nothing in common."""
        self._seen[word] += 1
        cause = (
            f"{quote(word)} may be a name or a missing id; {Option('missing', word)} skips such "
            f"rows, and {Option('ids', 'exact')} keeps it as a vertex"
        )
        if self._seen[word] > 1:
            raise self._reading.error(place, cause)
        self._reading.notes.append(cause)


def _among(cells: Array, words: Sequence[str]) -> Array:
    return arrow.to_numpy(pc.is_in(cells, arrow.strings(words)))


class EndpointIds:
    """Converts the two columns to ids of one kind, batch after batch."""

    def __init__(self, reading: Reading, typed: bool) -> None:
        self._reading = reading
        self._typed = typed  # the format has column types, so text that looks like a number is text
        self._as_text = reading.options.text_ids
        self._seen_integers = self._seen_whole_floats = self._seen_decimals = False
        self.integers_only = False  # a live input's first events have fixed the kind

    def __call__(self, src: Array, dst: Array) -> list[Array]:
        ids = [self._ids(column, role) for column, role in zip((src, dst), ENDS, strict=True)]
        if not self._typed and not self._as_text and any(map(arrow.is_text, ids)):
            ids = self._without_whole_floats(ids)
        if not self._typed and not self._as_text:
            self._explain_text_ids(ids)
        if self.integers_only:
            for column in filter(arrow.is_text, ids):
                cause = f"{{}} is a text id after integer ids; start with {Option('ids', 'text')}"
                refuse(~arrow.matches(column, INTEGER), column, cause)
                refuse(~arrow.matches(column, ".{1,18}"), column, cause)  # beyond 64 bits
        return common_ids(ids) or [arrow.as_text(each) for each in ids]

    def _ids(self, column: Array, role: str) -> Array:
        if arrow.is_text(column) and not self._typed:
            return arrow.as_text(column) if self._as_text else parse_ids(column)
        ids = to_ids(whole_floats_as_ids(as_column(column, role), role), role)
        return arrow.as_text(ids) if self._as_text or isinstance(ids, pa.Array) else narrow(ids)

    def _without_whole_floats(self, ids: list[Array]) -> list[Array]:
        """A column such as `2.0` holds integers, unless ids such as `2.5` stand beside it."""
        if self._seen_decimals and not self._seen_whole_floats:
            return ids
        floats = {}
        for at, column in enumerate(ids):
            if not _starts_with_floats(column):
                continue
            cause = f"a spreadsheet has rounded the id {{}}; save ids as text, or {_AS_WRITTEN}"
            refuse(_rounded(column), column, cause)
            whole = arrow.matches(column, WHOLE_FLOAT)
            if whole.all():
                floats[at] = to_floats(pc.replace_substring(column, ",", "."), ENDS[at])
                whole = floats[at] == np.rint(floats[at])
            if not whole.all() and (pointed := arrow.matches(column, DECIMAL)).any():
                # Left as text, 2.0 would not be the 2 of the other column, or of earlier rows.
                slip = pointed.mean() >= 0.5 and whole[pointed].all()
                cause = f"the id {{}} stands among whole numbers such as 2.0; {_AS_WRITTEN}"
                refuse(~whole & (self._seen_whole_floats or slip), column, cause)
                self._seen_decimals = True
        if self._seen_decimals or not floats:
            return ids
        for at, numbers in floats.items():
            cause = f"{ENDS[at]} {{}} is too large for a float to hold exactly; {_AS_WRITTEN}"
            refuse(abs(numbers) >= 2**53, ids[at], cause)
        self._seen_whole_floats = True
        return [narrow(floats[at].astype(np.int64)) if at in floats else ids[at] for at in (0, 1)]

    def _explain_text_ids(self, ids: list[Array]) -> None:
        """Among integers, a text id is often a slip, so the first is named."""
        for column in ids:
            if not arrow.is_text(column):
                self._seen_integers = True
            elif self._reading.odd_id is None and (
                self._seen_integers or arrow.matches(column[:9], INTEGER).mean() > 0.5
            ):
                self._reading.odd_id = column[int(arrow.matches(column, INTEGER).argmin())].as_py()


def _starts_with_floats(ids: Array) -> bool:
    """Whether text ids are worth a closer look, which `007` and `10.0.0.1` are not."""
    if not arrow.is_text(ids) or not arrow.matches(ids[:16], f"{NUMBER}|{DECIMAL}").any():
        return False
    data, offsets = arrow.to_bytes(ids)
    used = data[offsets[0] : offsets[-1]].tobytes()
    return any(mark in used for mark in b".,+")


def _rounded(ids: Array) -> Array:
    """Which are written as `1.23457E+11`, with fewer digits than the number has."""
    parts = pc.extract_regex(ids, r"^\d[.,]?(?P<digits>\d*)E\+(?P<power>\d\d)$")
    power = pc.utf8_lpad(parts.field("power"), 1, "0").cast(pa.int64())
    return arrow.to_numpy(pc.less(pc.binary_length(parts.field("digits")), power))
