"""Closing gaps: where each item that is kept comes to lie. `layout.py` describes the ranks."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.machine import claim, count_bits, helper, index, loop, whole
from gpu_lollipop.cpu_fallback.threads import spread
from gpu_lollipop.primitives.layout import RANK_GROUP

# Copying is so quick that a thread takes a long stretch at a time.
STRETCH = 1 << 16


def rank_kept(kept: Array) -> Array:
    bits = np.zeros(len(kept) // RANK_GROUP + 1, np.uint32)
    flags = np.packbits(kept, bitorder="little")
    bits.view(np.uint8)[: len(flags)] = flags
    counts = np.bitwise_count(bits)
    return (counts.cumsum(dtype=np.int64) - counts) << RANK_GROUP | bits


@helper
def is_kept(ranks: Array, item: int) -> Array:
    return ranks[index(item) // index(RANK_GROUP)] >> (whole(item) & RANK_GROUP - 1) & 1


@helper
def rank_of(ranks: Array, item: int) -> Array:
    group = ranks[index(item) // index(RANK_GROUP)]
    earlier = group & (1 << (whole(item) & RANK_GROUP - 1)) - 1
    return whole(index(group) >> index(RANK_GROUP)) + count_bits(earlier)


@loop
def _keep(job: Array, ranks: Array, column: Array, kept: Array) -> None:
    first, stop = claim(job)
    while first < stop:
        place, last = index(rank_of(ranks, first)), index(rank_of(ranks, stop))
        item = index(first)
        # Every item is written, and one that is not kept is overwritten by the next.
        while place < last:
            kept[place] = column[item]
            place += index(is_kept(ranks, item))
            item += index(1)
        first, stop = claim(job)


def keep_items(ranks: Array, column: Array, kept: Array) -> None:
    bits = f"u{column.itemsize}"
    spread(
        _keep, len(column), len(column), ranks, column.view(bits), kept.view(bits), claimed=STRETCH
    )
