"""Checking and converting columns of ids, operations and weights, for frames and files alike."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, module_of, to_host
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.data.cells import NUMBER, as_column, is_missing, list_as_text, refuse

INTEGER = "0|-?[1-9][0-9]{0,19}"  # written plainly
_INT32_DIGITS = 9  # any number of this length fits
_ID_TYPES = (np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.uint64))


def to_ids(values: Any, name: str = "id") -> Array:
    """Ids as an int32, int64 or uint64 array, or as Arrow `large_string`."""
    column = as_column(values, name)
    if type(column) is list:
        return _ids_from_list(column, name)
    if not len(column) and not arrow.is_text(column):
        return np.empty(0, np.int64)
    if isinstance(column, pa.Array):
        refuse(arrow.is_blank(column), column, f"{name} is missing")
        if arrow.is_text(column) or column.type == pa.binary():  # as Hive and Impala store text
            return arrow.as_text(column)
        if pa.types.is_decimal(column.type) and column.type.scale == 0:
            return parse_ids(arrow.as_text(column))
        return _ids_from_list(column.to_pylist(), name)
    if column.dtype in _ID_TYPES:
        return column
    if column.dtype.kind not in "iu":
        refuse(column != column, column, f"{name} is missing")
        refuse(np.ones(len(column), bool), column, f"{name} {{}} is not an integer or text")
    return column.astype(np.int32 if column.itemsize < 4 else np.int64)


def whole_floats_as_ids(column: Array, name: str) -> Array:
    """A table's column of floats as integers: one missing value makes pandas store them so."""
    if getattr(getattr(column, "dtype", None), "kind", "") != "f":
        return column
    refuse(column != column, column, f"{name} is missing")
    refuse(
        column != module_of(column).rint(column), column, f"{name} {{}} is not an integer or text"
    )
    inexact = abs(column) >= 2 ** (np.finfo(column.dtype).nmant + 1)
    refuse(inexact, column, f"{name} {{}} is too large for a float to hold exactly")
    return column.astype(np.int64)


def _ids_from_list(values: list[Any], name: str) -> Array:
    kinds = set(map(type, values))
    if kinds <= {int}:
        try:
            return np.array(values, np.int64)
        except OverflowError:
            return _unsigned_ids(values, name)
    if all(issubclass(kind, str) for kind in kinds):
        if not all(values):
            refuse(np.array([not value for value in values]), values, f"{name} is missing")
        try:
            return arrow.strings(values)
        except UnicodeEncodeError as error:
            raise InputError(f"{name} holds text that is not valid Unicode: {error}") from None
    integer = np.array([isinstance(v, int | np.integer) and type(v) is not bool for v in values])
    if integer.all():
        return _ids_from_list(list(map(int, values)), name)
    text = np.array([isinstance(value, str) for value in values])
    refuse(np.array(list(map(is_missing, values))), values, f"{name} is missing")
    refuse(~(integer | text), values, f"{name} {{}} is not an integer or text")
    refuse(text != text[0], values, f"{name} {{}} mixes integer and text ids")
    raise AssertionError("every list of mixed types is refused above")


def _unsigned_ids(values: list[int], name: str) -> Array:
    exact = np.array(values, object)
    refuse(
        (exact >= 2**64) | (exact < -(2**63)),
        values,
        f"{name} {{}} does not fit in 64 bits; give the ids as text",
    )
    refuse(exact < 0, values, f"{name} {{}} is negative beside ids of 2**63 or more; use text ids")
    return exact.astype(np.uint64)


def parse_ids(texts: Array) -> Array:
    """Ids read from a file, none empty: integers if all are written plainly, otherwise text."""
    if not len(texts):
        return np.empty(0, np.int32)
    if not (texts[0].as_py() or "").lstrip("-").isdigit():
        return arrow.as_text(texts)
    # Arrow's parser also accepts 007, +7, -0 and 0x1f, which all show in the first two bytes.
    data, offsets = arrow.to_bytes(texts)
    first = data.take(offsets[:-1])
    odd = np.flatnonzero(first - np.uint8(ord("1")) > 8)
    start, lead = offsets[odd], first[odd]
    zero = (lead == ord("0")) & (offsets[odd + 1] == start + 1)
    negative = (lead == ord("-")) & (data.take(start + 1, mode="clip") != ord("0"))
    if (zero | negative).all():
        longest = int(np.diff(offsets).max())
        for kind in (pa.int32(), pa.int64(), pa.uint64())[longest > _INT32_DIGITS :]:
            integers = try_cast(texts, kind)
            if integers is not None:
                return narrow(arrow.to_numpy(integers))
    return arrow.as_text(texts)


def try_cast(texts: Array, kind: Any) -> Array | None:
    """`texts` as another Arrow type, or None if a value does not parse."""
    try:
        # Arrow words an error for every bad value, so a hopeless cast is tried on a few first.
        texts[:16].cast(kind)
        return texts.cast(kind)
    except pa.ArrowInvalid:
        return None


def narrow(ids: Array) -> Array:
    """Integer ids as int32 if they all fit, which halves what a parsed file holds."""
    if ids.dtype != np.int64 or not len(ids) or ids.max() >= 2**31 or ids.min() < -(2**31):
        return ids
    return ids.astype(np.int32)


def common_ids(columns: list[Array]) -> list[Array] | None:
    """Id columns in one type, or None if only text could hold them all."""
    filled = [ids for ids in columns if len(ids)] or columns[:1]
    texts = [isinstance(ids, pa.Array) for ids in filled]
    if any(texts):
        return [arrow.as_text(ids) for ids in columns] if all(texts) else None
    types = {ids.dtype for ids in filled}
    dtype = np.result_type(*types)
    if dtype.kind == "f":  # signed beside unsigned
        if all(int(ids.max()) < 2**63 for ids in filled):
            dtype = np.dtype(np.int64)
        elif all(int(ids.min()) >= 0 for ids in filled):
            dtype = np.dtype(np.uint64)
        else:
            return None
    empty = module_of(filled[0]).empty(0, dtype)
    return [ids.astype(dtype, copy=False) if len(ids) else empty for ids in columns]


def to_floats(column: Array, name: str) -> Array:
    """An array or Arrow column as float64, with NaN where a value is missing."""
    if not isinstance(column, pa.Array):
        return column.astype(np.float64, copy=False)
    texts = column if arrow.is_text(column) else arrow.as_text(column)
    blank = arrow.is_blank(texts)
    if blank.any():
        texts = arrow.fill(texts, blank, "nan")
    numbers = try_cast(texts, pa.float64())
    if numbers is None:
        texts = pc.utf8_trim_whitespace(texts)
        known = arrow.matches(texts, f"{NUMBER}|(?i:[+-]?(?:nan|inf|infinity))")
        refuse(~known, texts, f"{name} {{}} is not a number")
        numbers = texts.cast(pa.float64())
    return arrow.to_numpy(numbers)


def _floats_or_text(values: list[Any]) -> Array:
    if set(map(type, values)) <= {int, float}:
        with suppress(OverflowError):
            return np.array(values, np.float64)
    return list_as_text(values)


def to_weights(values: Any, delete: Array | None = None) -> Array:
    """Weights as float64, finite and >= 0. A delete needs none, and is given 0."""
    column = as_column(values, "weight")
    if type(column) is list:
        column = _floats_or_text(column)
    if delete is not None and arrow.is_text(column):
        column = arrow.fill(column, delete, "0")
    weight = to_floats(column, "weight")
    if delete is not None:
        xp = module_of(weight)
        weight = xp.where(xp.asarray(delete) if xp is not np else to_host(delete), 0.0, weight)
    if len(weight) and not (weight.min() >= 0 and weight.max() < np.inf):
        refuse(weight != weight, weight, "weight is missing or NaN")
        refuse(weight < 0, weight, "weight {} is negative")
        refuse(weight == np.inf, weight, "weight {} is not finite")
    return weight
