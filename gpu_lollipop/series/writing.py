"""The log of a network's slices, written as they are found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

import pyarrow as pa

from gpu_lollipop.base import arrow
from gpu_lollipop.base.atomic import PathLike, check_outputs, replacing
from gpu_lollipop.base.compression import compressing
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.convert import edge_lists
from gpu_lollipop.convert.formats import named_format
from gpu_lollipop.data.formulas import are_formulas
from gpu_lollipop.series.correlating import Slices
from gpu_lollipop.writers.tables import delimiter_for, is_parquet


def check_log(path: PathLike, inputs: Iterable[object]) -> None:
    if (format := named_format(path)) and "isolated" in format.holds:
        raise InputError(f"{format.name} holds one graph and no deletes; write .csv or .parquet")
    check_outputs([path], inputs)


def write_log(slices: Slices, path: PathLike) -> int:
    """Replace `path` with the slices' events, and count them."""
    rows = 0

    def counted() -> Iterator[pa.Table]:
        nonlocal rows
        for table in chain([slices.empty_table()], slices):
            rows += len(table)
            yield table

    with replacing(path) as file, compressing(file, path) as stream:
        if is_parquet(path):
            edge_lists.write_parquet(counted(), stream)
        else:
            marked = are_formulas(arrow.as_arrow(slices.ids)).any()
            tables = map(edge_lists.with_escapes_marked, counted()) if marked else counted()
            edge_lists.write_csv(tables, stream, delimiter=delimiter_for(path))
    return rows
