"""Numbers as spreadsheets save them: with decimal commas, or with digits in groups."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.cells import refuse
from gpu_lollipop.data.shapes import Shapes

_GROUP_SPACE = "['\xa0\u202f]"
_AMBIGUOUS = (
    "the separator in {} could mark decimals or thousands; "
    f"name the decimal mark with {Option('decimal', 'point')} or {Option('decimal', 'comma')}"
)


class PlainNumbers:
    """For one column, whose earlier rows may settle what `1,234` means in later ones."""

    def __init__(self, delimiter: str, decimal: str | None = None) -> None:
        self._delimiter = delimiter
        self._given = decimal is not None
        self._ungrouped = False
        self._mark = decimal  # "point" or "comma"

    def __call__(self, column: Array) -> Array:
        """Numbers with a decimal point and no groups. Other cells are left as they are."""
        delimiter = self._delimiter
        if not arrow.is_text(column):
            return column
        data = arrow.to_bytes(column)[0].tobytes()
        marks = b",'." if delimiter == ";" or self._given else b",'"
        marked = not data.isascii() or any(mark in data for mark in marks)
        may_group = delimiter == ";" and not (self._mark or self._ungrouped)
        if not (marked or may_group):
            return column
        cells = _Cells(column)
        if may_group:
            # A program that groups digits would not have left a long number whole.
            self._ungrouped = bool(cells.like(r"[+-]?\d{4,}").any())
        if not marked:
            return column
        spaced = cells.like(rf"[+-]?\d{{1,3}}(?:{_GROUP_SPACE}\d{{3}})+(?:[.,]\d+)?")
        if spaced.any():
            cells.remove(spaced, _GROUP_SPACE)
            cells = _Cells(cells.column)

        comma_decimal, comma_groups, comma_either = cells.uses(",", r"\.")
        point_decimal, point_groups, point_either = cells.uses(r"\.", ",")
        commas = (comma_decimal | point_groups).any()  # evidence that the comma marks decimals
        points = (point_decimal | comma_groups).any()
        if self._given:
            other = (
                point_decimal | comma_groups
                if self._mark == "comma"
                else comma_decimal | point_groups
            )
            cells.refuse(other, f"{{}} does not fit {Option('decimal', self._mark)}")
        if commas != points:
            self._mark = "comma" if commas else "point"
        elif not commas:
            commas, points = self._mark == "comma", self._mark == "point"
        if not commas and not points:
            if delimiter == ";" and comma_either.any() and not point_either.any():
                commas = True
            else:
                cells.refuse(comma_either, _AMBIGUOUS)
                if delimiter == ";" and not self._ungrouped:
                    cells.refuse(point_either, _AMBIGUOUS)
        if commas and points:
            cause = "{} has a decimal comma, beside decimal points"
            cells.refuse(comma_decimal | point_groups, cause)
        if commas:
            cells.remove(point_groups | point_either, r"\.")
            cells.commas_to_points(comma_decimal | comma_either | point_groups)
        else:
            cells.remove(comma_groups | comma_either, ",")
        return cells.column


class _Cells:
    """A column whose cells are picked by the shapes that they came with, a flag for each shape."""

    def __init__(self, column: Array) -> None:
        self.column = column
        self._shapes = Shapes(column, least=1)  # no group of thousands starts with a zero

    def like(self, pattern: str) -> Array:
        return arrow.matches(self._shapes.distinct, pattern)

    def uses(self, mark: str, other: str) -> tuple[Array, Array, Array]:
        """Where `mark` must be decimal, must part groups, or could do either."""
        either = self.like(rf"[+-]?[1-9]\d{{0,2}}{mark}\d{{3}}")
        decimal = self.like(rf"[+-]?\d*{mark}\d+(?:[eE][+-]?\d+)?")
        groups = self.like(rf"[+-]?[1-9]\d{{0,2}}(?:{mark}\d{{3}})+(?:{other}\d+)?")
        return decimal & ~either, groups & ~either, either

    def refuse(self, picked: Array, cause: str) -> None:
        if picked.any():
            refuse(self._shapes.by_row(picked), self.column, cause)

    def remove(self, picked: Array, pattern: str) -> None:
        if picked.any():
            self._put(picked, pc.replace_substring_regex(self.column, pattern, ""))

    def commas_to_points(self, picked: Array) -> None:
        if not picked.any():
            return
        validity, offsets, data = self.column.buffers()
        data = np.frombuffer(data, np.uint8)
        data = data + (data == ord(",")).view(np.uint8) * np.uint8(ord(".") - ord(","))
        column, buffers = self.column, [validity, offsets, pa.py_buffer(data)]
        pointed = pa.Array.from_buffers(column.type, len(column), buffers, offset=column.offset)
        self._put(picked | self.like("[^,]*"), pointed)

    def _put(self, picked: Array, changed: Array) -> None:
        if not picked.all():
            rows = arrow.from_numpy(self._shapes.by_row(picked))
            changed = pc.if_else(rows, changed, self.column)
        self.column = changed
