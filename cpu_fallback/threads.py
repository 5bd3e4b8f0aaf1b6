"""Runs a loop on several cores.

Plain threads and not Numba's parallel mode, whose thread layers are unsafe either after a fork or
under concurrent callers, and which takes several times longer to compile.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

# Waking a thread takes about as long as this many simple steps.
WORK_PER_THREAD = 100_000
# Threads claim short ranges as they go, so that a few hubs do not leave one with all the work.
RANGE = 2048

_pool: ThreadPoolExecutor | None = None
count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def set_count(threads: int) -> None:
    global count
    count = threads
    _forget_pool()


def _forget_pool() -> None:
    global _pool
    _pool = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_pool)


def affordable(work: int) -> int:
    return max(1, min(count, work // WORK_PER_THREAD))


def spread(
    loop: Callable[..., None], items: int, work: int, *args: Any, claimed: int = RANGE
) -> None:
    """Call `loop(job, *args)` on as many threads as `work` pays for; each claims from `job`."""
    global _pool
    job = np.array((0, items, claimed))
    helpers = affordable(work) - 1
    if helpers < 1:
        loop(job, *args)
        return
    pool = _pool = _pool or ThreadPoolExecutor(count - 1, "gpu-lollipop")
    futures = [pool.submit(loop, job, *args) for _ in range(helpers)]
    try:
        loop(job, *args)
    finally:
        for future in futures:
            if not future.cancel():
                future.result()


def frozen(array: Any) -> Any:
    """A read-only view: Numba would compile a loop twice for users' writable and Arrow's arrays."""
    view = array.view()
    view.flags.writeable = False
    return view
