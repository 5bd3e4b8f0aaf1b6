"""The one path from any format's rows to events: filtering, skipping, checking and converting."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.cells import RowError
from gpu_lollipop.data.columns import to_weights
from gpu_lollipop.data.dates import AmbiguousDates, settle_order
from gpu_lollipop.data.events import Events, concat, join, no_events
from gpu_lollipop.data.formulas import ESCAPED_COLUMN, unescaped
from gpu_lollipop.data.names import are_two_sides, plain, usual_columns
from gpu_lollipop.data.operations import Operations, is_flag, op_columns
from gpu_lollipop.data.roles import ENDS, NO_COLUMN, assign_roles, only_column
from gpu_lollipop.data.times import Times, to_times
from gpu_lollipop.readers.directions import DIRECTION_WORDS, undirected_rows
from gpu_lollipop.readers.doubts import UnusedOperations, check_named_endpoints
from gpu_lollipop.readers.endpoints import EndpointIds, MissingCells
from gpu_lollipop.readers.filters import Condition
from gpu_lollipop.readers.numbers import PlainNumbers
from gpu_lollipop.readers.reading import FILTERED, MISSING_ENDPOINT, Part, Reading
from gpu_lollipop.readers.rows import CellRows, checked

MOST_UNUSED_SHOWN = 20


class Converter:
    """Gives a table's columns their roles, and then turns its rows into events."""

    def __init__(
        self,
        reading: Reading,
        kind: str,
        names: Sequence[str],
        sample: Callable[[int], Sequence[str]],
        implied: Mapping[str, int] | None = None,
        *,
        place: int | None = None,
        typed: bool = False,
        has_nulls: bool = False,
        delimiter: str = ",",
    ) -> None:
        """`sample` gives the first cells of a column, and `place` is where the names stand.

        In a `typed` format, text that looks like a number is text. In one that `has_nulls`,
        no word stands for an empty cell.
        """
        self._reading, options = reading, reading.options
        folders = {name: value for name, value in reading.folders.items() if name not in names}
        self._constants = dict(enumerate(folders.values(), len(names)))
        reading.header, reading.names = list(names), [*names, *folders]

        @cache
        def cells(index: int) -> Sequence[str]:
            return [self._constants[index]] if index in self._constants else sample(index)

        def words(index: int) -> set[str]:
            return {cell.strip().lower() for cell in cells(index)} - {""}

        with reading.at(place):
            self._roles = reading.roles = assign_roles(
                reading.names,
                options.columns,
                _roles_by_content(reading, words) | dict(implied or {}),
                time_needed=options.time_needed,
                own=len(names),
            )
            check_named_endpoints(reading, cells)
        with reading.at(None):
            self._conditions = [Condition(c, reading.names, self._roles) for c in options.where]
        self._used = {*self._roles.values(), *(i for c in self._conditions for i in c.columns)}
        self._escaped = ESCAPED_COLUMN in names
        self._unused_ops = UnusedOperations(reading, words)
        self._needed = self._used | self._unused_ops.columns
        self.wanted = self._needed - self._constants.keys()  # what the format has to supply

        ends = [self._roles[end] for end in ENDS]
        first_ids = {index: cells(index) for index in ends}
        self._missing = {
            index: MissingCells(reading, first_ids[index], typed or has_nulls) for index in ends
        }
        self._ids = EndpointIds(reading, typed)
        self._op_name = reading.names[self._roles["op"]] if "op" in self._roles else ""
        self._operations = Operations(self._op_name)
        self._plain: dict[int, PlainNumbers] = defaultdict(
            lambda: PlainNumbers(delimiter, options.decimal)
        )
        self._undated: list[CellRows] = []  # waiting for a date that shows which field is the day
        self._dates_settled = options.time_format is not None or "time" not in self._roles
        if reading.previous:
            reading.date_order = reading.previous.date_order
        if options.bipartite is None:
            reading.maybe_two_sided = are_two_sides(*(reading.names[index] for index in ends))
        reading.final_checks.append(self._check_dated)
        reading.notes[:0] = [kind, self._describe()]

    @property
    def is_direct(self) -> bool:
        """Whether columns that need no cleaning may skip this class, and be events as they are."""
        more = self._conditions or self._unused_ops.columns or self._reading.options.missing
        special = "direction" in self._roles or is_flag(self._op_name) or self._escaped
        return not (more or special or self._needed - self.wanted)

    def _describe(self) -> str:
        names = self._reading.names

        def show(index: int) -> str:
            return names[index] or str(index + 1)

        used = ", ".join(f"{role}={show(index)}" for role, index in self._roles.items())
        unused = [show(index) for index in range(len(names)) if index not in self._used]
        unused = [name for name in unused if name != ESCAPED_COLUMN]
        if len(unused) > MOST_UNUSED_SHOWN:
            unused[MOST_UNUSED_SHOWN:] = [f"{len(unused) - MOST_UNUSED_SHOWN} more"]
        return f"columns: {used}" + (f"; unused: {', '.join(unused)}" if unused else "")

    def __call__(self, rows: CellRows) -> Part:
        rows = self._with_constants(rows)
        if self._escaped:
            ends = {index: unescaped(rows.columns[index]) for index in self._missing}
            rows = CellRows(rows.columns | ends, rows.places)
        rows = self._with_endpoints(rows)
        if not len(rows):
            return Part(no_events())
        if self._dates_settled:
            return self._part(rows)
        self._undated.append(rows)
        times = rows.columns[self._roles["time"]]
        if arrow.is_text(times) and not self._reading.date_order:
            try:
                self._reading.date_order = settle_order(times)
            except AmbiguousDates:
                if not self._reading.live:
                    return Part(no_events())
        self._dates_settled = True
        parts, self._undated = list(map(self._part, self._undated)), []
        two_way = [part.two_way for part in parts if part.two_way is not None]
        events = concat([part.events for part in parts], as_text=True)
        places = [part.place_array for part in parts if len(part.events)]
        return Part(
            events, None, join(two_way) if two_way else None, join(places) if places else None
        )

    def _check_dated(self) -> None:
        if self._undated:
            checked(self._reading, self._undated[0], self._convert)

    def _with_constants(self, rows: CellRows) -> CellRows:
        constants = {
            index: pa.repeat(arrow.strings([self._constants[index]])[0], len(rows))
            for index in self._needed - self.wanted
        }
        return CellRows(rows.columns | constants, rows.places)

    def _with_endpoints(self, rows: CellRows) -> CellRows:
        src, dst = (find(rows.columns[at], rows.places) for at, find in self._missing.items())
        missing = src | dst
        if missing.any():
            self._reading.skip(MISSING_ENDPOINT, rows.places_of(missing))
        return rows.select(~missing)

    def _part(self, rows: CellRows) -> Part:
        if self._conditions:
            rows = checked(self._reading, rows, self._filter)
        self._unused_ops.see(rows)
        part = checked(self._reading, rows, self._convert)
        if self._reading.live and len(part.events) and not arrow.is_text(part.events.src):
            self._ids.integers_only = True
        return part

    def _filter(self, rows: CellRows) -> CellRows:
        keep = np.ones(len(rows), bool)
        for condition in self._conditions:
            holds = condition.holds(rows.columns, self._times, self._plain)
            if "op" in self._roles:  # a delete need not repeat its edge's attributes
                deletes = Operations(self._op_name).signs(rows.columns[self._roles["op"]]) < 0
                for index in condition.columns:
                    holds |= deletes & arrow.is_blank(rows.columns[index])
            keep &= holds
        self._reading.skip(FILTERED, rows.places_of(~keep))
        return rows.select(keep)

    def _convert(self, rows: CellRows) -> Part:
        if not len(rows):
            return Part(no_events())
        cells = {role: rows.columns[index] for role, index in self._roles.items()}
        delete = weight = time = None
        try:
            role = "op"
            if role in cells:
                delete = self._operations(cells[role])
            role = "weight"
            if role in cells:
                weight = to_weights(self._plain[self._roles[role]](cells[role]), delete)
        except RowError as error:
            raise RowError(error.rows, error.cause + self._ways_out(role, error.cause)) from None
        if "time" in cells:
            time = self._times(self._plain[self._roles["time"]](cells["time"]))
            self._reading.stray_times.check(time)
        two_way = undirected_rows(cells["direction"]) if "direction" in cells else None
        src, dst = self._ids(cells["src"], cells["dst"])
        return Part(Events(src, dst, delete, weight, time), two_way=two_way, places=rows.places)

    def _ways_out(self, role: str, cause: str) -> str:
        off = Option(role, NO_COLUMN)
        if role == "op":
            return f"; {Option('where')} can leave such rows out, and {off} makes every row an add"
        keep = f"{Option('where', 'weight>0')} keeps the positive ones, and "
        return f"; {keep * cause.endswith('negative')}{off} reads the edges without weights"

    def _times(self, column: Array) -> Times:
        options, order = self._reading.options, self._reading.date_order
        return to_times(column, options.time_unit, options.time_format or order)


def _roles_by_content(reading: Reading, words: Callable[[int], set[str]]) -> dict[str, int]:
    """Roles for columns whose name has other uses too, where their cells bear it out."""
    names, roles = reading.names, {}
    if reading.options.op is None and not usual_columns(names, "op"):
        roles = only_column("op", names, op_columns(names, words))
    for index, name in enumerate(names):
        named = plain(name) in ("type", "edgetype", "direction")
        if (
            named
            and words(index)
            and ("undirected" in words(index) or words(index) <= DIRECTION_WORDS)
        ):
            roles["direction"] = index
    return roles


def fixed_converter(reading: Reading, format: str, weighted: bool) -> Converter:
    """For formats whose rows are always a source, a target and perhaps a weight."""
    for role, column in reading.options.columns.items():
        if column is not None and column != NO_COLUMN:
            raise reading.error(None, f"{Option(role)} does not apply to this format ({format})")
    reading.optional_weights = True
    names = ["src", "dst", "weight"][: 2 + weighted]
    convert = Converter(reading, format, names, lambda _: (), has_nulls=True)
    del reading.notes[1]  # the list of columns
    return convert
