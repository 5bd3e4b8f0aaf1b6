"""Formats with a row for each event. They are written as the events arrive, in any number."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.data import formulas
from gpu_lollipop.data.cells import plain_arrow
from gpu_lollipop.data.events import Events
from gpu_lollipop.data.times import Times
from gpu_lollipop.writers import tables, text

_TIMESTAMP_UNITS = ("s", "ms", "us", "ns")
_INT64_DIGITS = 19


def event_table(events: Events) -> Any:
    """The columns that the events have, of op, src, dst, weight and time."""
    columns = {"src": events.src, "dst": events.dst}
    if events.delete is not None:
        columns = {
            "op": pc.if_else(arrow.from_numpy(events.delete), *arrow.strings(["d", "a"])),
            **columns,
        }
    if events.weight is not None:
        weight = events.weight.copy()
        if events.delete is not None:
            weight[events.delete] = 0  # a delete has none, and an empty field would shift the rest
        columns["weight"] = weight
    if events.time is not None:
        columns["time"] = _time_column(events.time)
    return text.table(columns)


def _time_column(times: Times) -> Array:
    """Timestamps for dates, else seconds: whole, or as decimals, since floats would round."""
    ticks = arrow.from_numpy(times.ticks)
    if times.dates:
        unit, spare = divmod(times.digits + 2, 3)
        ticks = pc.multiply_checked(ticks, arrow.from_numpy(np.array([10 ** (2 - spare)]))[0])
        return ticks.cast(pa.timestamp(_TIMESTAMP_UNITS[unit], "UTC"))
    if times.digits == 0:
        return ticks
    whole = ticks.cast(pa.decimal128(_INT64_DIGITS, 0))
    return whole.view(pa.decimal128(_INT64_DIGITS, times.digits))


def write_snap(batches: Iterable[Any], stream: Any, *, directed: bool) -> None:
    """Tab-separated rows under a `#` header. With an op column, this is an `a u v` log."""
    first, batches = _peek(batches)
    kind = "Directed" if directed else "Undirected"
    stream.write(f"# {kind} graph\n# ".encode() + "\t".join(first.column_names).encode() + b"\n")
    text.write(stream, lambda rows: text.lines(*rows.columns, separator="\t"), _chunks(batches))


def with_escapes_marked(rows: Any) -> Any:
    """With the column that has readers take off the apostrophes which CSV puts before formulas."""
    src, dst = (formulas.are_formulas(plain_arrow(rows[end])) for end in ("src", "dst"))
    return rows.append_column(formulas.ESCAPED_COLUMN, arrow.from_numpy((src | dst).view(np.int8)))


def write_csv(batches: Iterable[Any], stream: Any, *, delimiter: str) -> None:
    first, batches = _peek(batches)
    stream.write(tables.csv_bytes(first[:0], delimiter=delimiter))
    spell = partial(tables.csv_bytes, header=False, delimiter=delimiter)
    text.write(stream, spell, _chunks(batches))


def write_parquet(batches: Iterable[Any], stream: Any) -> None:
    import pyarrow.parquet as pq

    first, batches = _peek(batches)
    with pq.ParquetWriter(stream, first.schema) as writer:
        for batch in batches:
            writer.write_table(batch)


def _peek(batches: Iterable[Any]) -> tuple[Any, Iterator[Any]]:
    rest = iter(batches)
    first = next(rest)
    return first, chain([first], rest)


def _chunks(batches: Iterable[Any]) -> Iterator[Any]:
    return chain.from_iterable(map(text.chunks, batches))
