"""Ordering and numbering long columns of integers, with NumPy's quickest operations."""

from __future__ import annotations

import numpy as np

from gpu_lollipop.base.arrays import Array, module_of


def stable_order(keys: Array) -> Array:
    """`argsort(keys, kind="stable")` for signed integers, on NumPy or CuPy.

    A key and its position are sorted as one number, which is stable and several times faster.
    Where they do not fit in one, the key's low bits are sorted first.
    """
    xp, bits = module_of(keys), len(keys).bit_length()
    if not len(keys):
        return xp.empty(0, np.int64)
    least = int(keys.min())
    packed = keys.astype(np.int64)
    packed -= least
    packed, order = packed.view(np.uint64), None
    shifts = range(0, max(1, (int(keys.max()) - least).bit_length()), 64 - bits)
    for shift in shifts:
        part = packed if len(shifts) == 1 else packed >> np.uint64(shift)
        part = part if order is None else part[order]
        part <<= np.uint64(bits)
        part |= xp.arange(len(keys), dtype=np.min_scalar_type(len(keys)))
        part.sort()
        part &= np.uint64((1 << bits) - 1)
        order = part.view(np.int64) if order is None else order[part.view(np.int64)]
    return order
