"""Arrays that grow in amortised constant time."""

from typing import Any

from gpu_lollipop.base.arrays import Array, module_of

# Growing by a quarter copies each item four times and leaves at most a fifth unused.
GROWTH = 1.25
CACHE_LINE = 64  # bytes


def with_room(array: Array, length: int, fill: float = 0) -> Array:
    """The array if it holds `length` items, else a longer copy whose new items are `fill`."""
    if len(array) >= length:
        return array
    return resized(array, max(length, int(len(array) * GROWTH)), fill)


def resized(array: Array, length: int, fill: float = 0) -> Array:
    """A longer copy, whose new items are `fill`."""
    xp = module_of(array)
    # Zeroed pages cost no memory until they are written.
    longer = xp.full(length, fill, array.dtype) if fill else xp.zeros(length, array.dtype)
    longer[: len(array)] = array
    return longer


def aligned_zeros(xp: Any, length: int, dtype: type) -> Array:
    """They start on a cache line, as all that CuPy allocates does."""
    if xp.__name__ != "numpy":
        return xp.zeros(length, dtype)
    array = xp.zeros(length + CACHE_LINE, dtype)
    return array[-array.ctypes.data % CACHE_LINE // array.itemsize :][:length]


def fetch(*scalars: Array) -> list[int]:
    """Several 0-d integer results for the price of one host wait."""
    xp = module_of(scalars[0])
    if xp.__name__ == "numpy":
        return [int(scalar) for scalar in scalars]
    if len(scalars) == 1:
        return [int(scalars[0])]
    wide = [scalar.astype(xp.int64, copy=False) for scalar in scalars]
    return list(xp.stack(wide).get().tolist())


def packed(ends: Array) -> Array:
    """Each pair of int32 ends as one int64, without a copy."""
    return ends.view("int64")


def unpacked(pairs: Array) -> Array:
    return pairs.view("int32")


def distinct(values: Array) -> Array:
    """Sorted. For integers, NumPy's `unique` goes through a hash set and is many times slower."""
    xp = module_of(values)
    values, first = xp.sort(values), xp.ones(len(values), bool)
    first[1:] = values[1:] != values[:-1]
    return values[first]
