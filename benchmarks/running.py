"""Runs each case in a process of its own, which can fail, hang or run out of memory alone."""

import multiprocessing
import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any

from benchmarks import page, tables
from benchmarks.bench import Bench
from benchmarks.cases import LONG, PUBLISHED

# A published case takes a few minutes at most, so one that is still running by then has hung.
HUNG_SECONDS = 900


def run_apart(name: str, settings: dict[str, Any], write: bool) -> bool:
    """Whether the case succeeded. One that did not leaves the page as it was."""
    print(f"\n{name}", flush=True)
    long = settings["full"] or settings["scale"] > 1 or name not in PUBLISHED[settings["backend"]]
    with tempfile.TemporaryDirectory() as folder:
        bench, began = Bench(folder=Path(folder), **settings), perf_counter()
        process = multiprocessing.get_context("spawn").Process(
            target=run, args=(name, bench, write)
        )
        process.start()
        try:
            process.join(None if long else HUNG_SECONDS)
        finally:
            process.kill()
            process.join()
    outcome = f"failed with status {process.exitcode} after" if process.exitcode else "took"
    print(f"{name} {outcome} {perf_counter() - began:.0f} s", flush=True)
    return not process.exitcode


def run(name: str, bench: Bench, write: bool) -> None:
    published, rows = PUBLISHED[bench.backend], []
    for row in (published | LONG)[name](bench):
        rows.append(row)
        print(f"  {tables.line(row)}", flush=True)
    if write and rows and name in published:
        page.publish(bench.backend, name, rows)
