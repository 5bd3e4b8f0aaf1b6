"""Putting long columns of integers in order."""

from __future__ import annotations

from collections import deque

import numpy as np
import pyarrow as pa

from gpu_lollipop.base.arrays import Array, module_of
from gpu_lollipop.base.workers import MOST_THREADS, in_order

# Fewer numbers than this are sorted before a second thread has paid for itself.
_FEWEST_SHARED = 1 << 18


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
        _sort(part, pa.cpu_count() if xp is np else 1)
        part &= np.uint64((1 << bits) - 1)
        order = part.view(np.int64) if order is None else order[part.view(np.int64)]
    return order


def _sort(numbers: Array, threads: int) -> None:
    """In place. Halving at the median is quick, and leaves each thread a piece of its own."""
    pieces = [numbers]
    while 2 * len(pieces) <= min(threads, MOST_THREADS) and len(pieces[0]) >= _FEWEST_SHARED:
        for piece in pieces:
            piece.partition(len(piece) // 2)
        pieces = [half for piece in pieces for half in np.split(piece, [len(piece) // 2])]
    deque(in_order((piece.sort for piece in pieces), threads), maxlen=0)
