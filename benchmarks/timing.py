"""Clocks: for a call in this process, and for a whole process."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from time import perf_counter
from typing import NamedTuple

from numba.core.event import install_timer

# Work that takes longer than this is timed once: its noise is small beside it.
LONG_SECONDS = 1.5
# A child's peak memory starts from its parent's, so a small process stands in between.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Process(NamedTuple):
    seconds: float
    peak_bytes: int


def _device_idle() -> float:
    if (cupy := sys.modules.get("cupy")) and cupy.is_available():
        cupy.cuda.runtime.deviceSynchronize()
    return perf_counter()


def seconds[Result](work: Callable[[], Result]) -> tuple[float, Result]:
    """Less any compiling, which a machine does once, and which a rare loop may set off late."""
    compiling: list[float] = []
    with install_timer("numba:compile", compiling.append):
        began = _device_idle()
        result = work()
        spent = _device_idle() - began
    return spent - sum(compiling), result


def median_seconds[Result](work: Callable[[], Result], repeats: int) -> tuple[float, Result]:
    """The median time, and the last result."""
    times: list[float] = []
    while len(times) < repeats and sum(times[:1]) < LONG_SECONDS:
        results = []  # the previous one may be most of the memory
        results.append(seconds(work))
        times.append(results[0][0])
    return median(times), results[0][1]


def python(
    arguments: Sequence[object], repeats: int, environment: Mapping[str, str] | None = None
) -> Process:
    """The median run of `python *arguments`, from start to exit."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    runs: list[Process] = []
    while len(runs) < repeats and sum(run.seconds for run in runs[:1]) < LONG_SECONDS:
        done = subprocess.run(
            command, capture_output=True, text=True, env={**os.environ, **(environment or {})}
        )
        if done.returncode:
            raise RuntimeError(f"{command[3:]} failed:\n{done.stderr}")
        elapsed, peak = done.stdout.split()
        runs.append(Process(float(elapsed), int(peak) * (1 if sys.platform == "darwin" else 1024)))
    return sorted(runs)[len(runs) // 2]
