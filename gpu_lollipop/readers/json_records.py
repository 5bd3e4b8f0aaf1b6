"""JSON with an object for each event: one on each line, or all in one array."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import compress, repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.data.cells import SAMPLE_ROWS, list_as_text, plain_arrow
from gpu_lollipop.data.events import no_events
from gpu_lollipop.data.names import endpoint_pairs, usual_columns
from gpu_lollipop.data.operations import is_action, is_flag
from gpu_lollipop.data.roles import ENDS
from gpu_lollipop.readers.blocks import Block, count_byte
from gpu_lollipop.readers.converter import Converter
from gpu_lollipop.readers.reading import Job, LineParser, Part, Reading
from gpu_lollipop.readers.rows import CellRows

BATCH_RECORDS = 1 << 16
_EXACT_NUMBER = pa.decimal128(38, 18)
NESTED = (
    "the JSON is nested, where each record must hold its source and target itself; flatten it "
    "first, as with jq -c '.edges[]' or, for change events, jq -c '(.after // .before) + {op}'"
)


def open_json_lines(first: Block, reading: Reading) -> LineParser | None:
    if not first.data.strip():
        return None
    sample = map(_decode, first.head(SAMPLE_ROWS))
    return LineParser(_Records(reading, "JSON Lines", sample, first.first_line).parse)


def read_json_array(chunks: Iterator[bytes], reading: Reading) -> Iterator[Job]:
    """One array of objects. It is often one long line, so it is not cut into blocks."""
    try:
        data = b"".join(chunks)
        encoding = reading.options.encoding
        records = _loads(data.decode(encoding or "utf-8").removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        line, cause = getattr(error, "lineno", None), getattr(error, "msg", error)
        raise reading.error(line, f"not one JSON document ({cause})") from None
    if not isinstance(records, list):
        raise reading.error(None, NESTED)
    reading.unit = "record"
    if records:
        parser = _Records(reading, "JSON array", records[:SAMPLE_ROWS], 1)
        for start in range(0, len(records), BATCH_RECORDS):
            some = records[start : start + BATCH_RECORDS]
            yield partial(parser.convert_records, some, np.arange(len(some)) + start + 1)


class _Number(str):
    """A JSON number as it was written, which keeps long ids and decimal times exact."""

    __slots__ = ()


class _Records:
    def __init__(self, reading: Reading, kind: str, first: Iterable[Any], place: int) -> None:
        self._reading = reading
        sample = [row for row in first if isinstance(row, dict)]
        if not sample:
            raise reading.error(place, 'expected JSON objects such as {"src": 1, "dst": 2}')
        names = list(dict.fromkeys(key for row in sample for key in row))
        nested = {key for row in sample for key in row if isinstance(row[key], dict | list)}
        flat = ["" if name in nested else name for name in names]
        options = reading.options
        chosen = [end for end in (options.src, options.dst) if end is not None]
        if nested and (not endpoint_pairs(flat) if not chosen else _reach_into(chosen, nested)):
            raise reading.error(place, NESTED)
        self._convert = Converter(
            reading,
            kind,
            names,
            lambda index: _cells(sample, names[index]).to_pylist(),
            place=place,
            has_nulls=True,
        )
        self._keys = {index: names[index] for index in self._convert.wanted}
        self._ends = [reading.names[reading.roles[end]] for end in ENDS]
        kinds = {key: _json_type([row.get(key) for row in sample]) for key in self._keys.values()}
        weight = self._keys.get(reading.roles.get("weight", -1))
        if weight is not None and kinds[weight] != pa.string():
            kinds[weight] = pa.float64()
        odd_ids = any(kinds.get(key) in (_EXACT_NUMBER, pa.bool_()) for key in self._ends)
        self._schema = None if odd_ids else pa.schema(kinds)

    def parse(self, block: Block) -> Part:
        if not block.data:
            return Part(no_events())
        if rows := self._by_arrow(block):
            return self._convert(rows)
        lines = block.data.decode().split("\n")
        places = np.flatnonzero([bool(line.strip()) for line in lines]) + block.first_line
        return self.convert_records(list(map(_decode, filter(str.strip, lines))), places)

    def _by_arrow(self, block: Block) -> CellRows | None:
        """None if a line is malformed or empty, or has other types than the first ones had."""
        if self._schema is None:
            return None
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(block.data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1),
                pyarrow.json.ParseOptions(explicit_schema=self._schema),
            )
            table.validate(full=True)
        except pa.ArrowException:
            return None
        if len(table) != count_byte(block.data, "\n") or self._new_role(table.column_names):
            return None
        columns = {index: plain_arrow(table[key]) for index, key in self._keys.items()}
        return CellRows(columns, range(block.first_line, block.first_line + len(table)))

    def convert_records(self, records: list[Any], places: Array) -> Part:
        if self._flaw(records):
            good = list(map(self._admits, records, places.tolist()))
            records, places = list(compress(records, good)), places[good]
        columns = {index: _cells(records, key) for index, key in self._keys.items()}
        return self._convert(CellRows(columns, places))

    def _flaw(self, records: list[Any]) -> tuple[str, bool] | None:
        """What is wrong with any of the records, and whether it could be skipped."""
        if set(map(type, records)) - {dict}:
            return "expected one JSON object", True
        if {dict, list, bool} & {kind for end in self._ends for kind in _types(records, end)}:
            return "an id must be an integer or text, and not nested", True
        if role := self._new_role(list(set().union(*records))):
            return f"the first {self._reading.unit}s have no {role}, but this one has", False
        return None

    def _admits(self, record: Any, place: int) -> bool:
        if not (flaw := self._flaw([record])):
            return True
        cause, skippable = flaw
        if not skippable:
            raise self._reading.error(place, cause)
        self._reading.reject([place], cause)
        return False

    def _new_role(self, keys: list[str]) -> str | None:
        new = [key for key in keys if key not in self._reading.names]
        for role in ("op", "weight", "time") if new else ():
            open_role = role not in self._reading.roles and not self._reading.options.columns[role]
            acts = role == "op" and any(is_flag(key) or is_action(key) for key in new)
            if open_role and (acts or usual_columns(new, role)):
                return role
        return None


def _reach_into(chosen: list[str | int], nested: set[str]) -> bool:
    return any(str(name).partition(".")[0] in nested for name in chosen)


def _loads(text: str) -> Any:
    value = json.loads(text, parse_int=_Number, parse_float=_Number, parse_constant=_constant)
    if "\\u" in text:
        json.dumps(value, ensure_ascii=False).encode()  # refuses half of a surrogate pair
    return value


def _constant(word: str) -> _Number | None:
    """Python writes a missing number as NaN."""
    return None if word == "NaN" else _Number(word)


def _decode(line: str) -> Any:
    try:
        return _loads(line)
    except (ValueError, RecursionError):
        return None


def _types(records: list[dict[str, Any]], key: str) -> set[type]:
    return set(map(type, map(dict.get, records, repeat(key))))


def _cells(records: list[dict[str, Any]], key: str) -> Array:
    values: list[Any] = list(map(dict.get, records, repeat(key)))
    if set(map(type, values)) <= {str, _Number}:
        return arrow.strings(values)
    return list_as_text([json.dumps(value) if type(value) is bool else value for value in values])


def _json_type(values: list[Any]) -> Any:
    numbers = [value for value in values if isinstance(value, _Number)]
    if not numbers:
        return pa.bool_() if bool in map(type, values) else pa.string()
    return pa.int64() if all(number.lstrip("-").isdigit() for number in numbers) else _EXACT_NUMBER
