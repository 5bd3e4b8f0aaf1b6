"""Lets the threads of one job go through several phases, each needing all of the last one.

A thread waits only for ranges that another has claimed, never for another to start, so the first
could do everything alone. It spins, since a range takes less time than waking a thread does.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.machine import fetch_add, helper, load_once

# The places in a phase's row. Its own sums follow, in the next cache line.
NEXT, DONE, OVER, SUMS, ROW = 0, 1, 2, 8, 16


def new_phases(count: int) -> Array:
    return np.zeros((count, ROW), np.int64)


@intrinsic  # type: ignore[untyped-decorator]
def _fence(_: Any) -> Any:
    return types.void(), lambda context, builder, signature, args: builder.fence("seq_cst")


@helper
def claim_in(phase: Array, job: Array) -> tuple[int, int]:
    """The next range of the job's items; empty when all are claimed."""
    first = fetch_add(phase, NEXT, job[2])
    return first, min(first + job[2], job[1])


@helper
def is_last(phase: Array, job: Array, done: int) -> bool:
    """Report so many items done. True for the one thread that must then `finish` the phase."""
    _fence()
    last = done > 0 and fetch_add(phase, DONE, done) + done == job[1]
    _fence()
    return bool(last)


@helper
def finish(phase: Array) -> None:
    _fence()
    fetch_add(phase, OVER, 1)


@helper
def wait_for(phase: Array) -> None:
    while not load_once(phase, OVER):
        pass
    _fence()
