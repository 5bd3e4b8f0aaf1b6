"""Writes the figures of docs/performance.md: its tables, what they were measured on, its picture.

A table stands between `<!-- BACKEND CASE: SETUP -->` and `<!-- end -->`. The comment keeps its
setup, so that the list between `<!-- BACKEND setups: -->` and its end stays true when only some
cases are run again.
"""

import os
import platform
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import distributions
from pathlib import Path

from benchmarks import tables
from benchmarks.bench import Row
from gpu_lollipop import __version__
from gpu_lollipop import backend as backends
from gpu_lollipop.base.atomic import replacing

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"
PICTURED = ("cpu", "replay")
BLOCK = re.compile(r"<!-- (cpu|gpu) (\w+): ?(.*?) ?-->\n(?s:.*?)<!-- end -->")
_LIBRARIES = {
    "cpu": ("SciPy", "NetworKit", "igraph", "Raphtory", "pandas", "Dask"),
    "gpu": ("cuGraph-cu12", "cuGraph-cu13"),
}


def setup(backend: str) -> str:
    """The machine, and the versions of what ran on it."""
    facts = backends.describe()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    host = f"{facts.pop('CPU threads')} cores of {_processor()} with {memory:.0f} GiB"
    del facts["backend"], facts["why"]
    if backend == "cpu":
        facts = {name: facts[name] for name in ("NumPy", "Numba", "PyArrow")}
    else:
        host = f"{facts.pop('device')} with {facts.pop('device memory')}, beside {host}"
    installed = {each.name.lower(): each.version for each in distributions() if each.name}
    facts = {"gpu-lollipop": __version__, "Python": platform.python_version()} | facts
    facts |= {name: installed.get(name.lower(), "") for name in _LIBRARIES[backend]}
    versions = ", ".join(f"{name} {value}" for name, value in facts.items() if value)
    return f"{host}, {platform.system()}; {versions}"


def _processor() -> str:
    if shutil.which("lscpu"):  # Python's own answer on Linux is only the architecture
        english = {**os.environ, "LC_ALL": "C"}
        listing = subprocess.run("lscpu", capture_output=True, text=True, env=english).stdout
        if model := re.search(r"Model name: +(.*)", listing):
            return model[1]
    return platform.processor() or platform.machine()


def publish(backend: str, case: str, rows: Sequence[Row]) -> None:
    text = _filled(PAGE.read_text("utf-8"), backend, case, setup(backend), tables.table(rows))
    text = _filled(text, backend, "setups", "", _setups(text, backend))
    with replacing(PAGE) as file:
        file.write(text.encode())
    if (backend, case) == PICTURED:
        plot(rows, PAGE.parent / "images" / "speed.png", setup(backend).partition(";")[0])


def _filled(text: str, backend: str, name: str, measured_on: str, body: str) -> str:
    (old,) = (block for block in BLOCK.finditer(text) if block.group(1, 2) == (backend, name))
    opening = f"{backend} {name}: {measured_on}".strip()
    return f"{text[: old.start()]}<!-- {opening} -->\n{body}\n<!-- end -->{text[old.end() :]}"


def _setups(text: str, backend: str) -> str:
    cases = defaultdict(list)
    for side, case, measured_on in BLOCK.findall(text):
        if side == backend and measured_on:
            cases[measured_on].append(f"`{case}`")
    if len(cases) == 1:
        return f"Measured on {next(iter(cases))}."
    return "\n".join(f"- {', '.join(names)}: {where}." for where, names in cases.items())


def plot(rows: Sequence[Row], path: Path, machine: str) -> None:
    """Our speed-up over the fastest peer, for each row."""
    from matplotlib.figure import Figure

    from gpu_lollipop.reports.charts import COLORS

    speedups, notes = [], []
    for row in rows:
        peer, spent = min(row.peers.items(), key=lambda item: item[1])
        speedups.append(spent / row.ours)
        times = f"{tables.amount(row.ours, 's')}, {peer} {tables.amount(spent, 's')}"
        notes.append(f"{tables.amount(speedups[-1], 'x')} ({times})")
    figure = Figure(figsize=(10, 1.1 + 0.27 * len(rows)), layout="constrained")
    axes = figure.subplots()
    names = [f"{row.input}: {row.work}" for row in rows]
    colors = [COLORS[speedup < 1] for speedup in speedups]
    axes.barh(range(len(rows)), [speedup - 1 for speedup in speedups], left=1, color=colors)
    for place, (speedup, note) in enumerate(zip(speedups, notes, strict=True)):
        axes.text(1.04 * max(speedup, 1), place, note, va="center", fontsize=9)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlim=(min(*speedups, 1) / 1.5, 3 * max(*speedups, 2) ** 1.3))
    axes.set_yticks(range(len(rows)), names)
    axes.invert_yaxis()
    axes.set_title(f"100 snapshots of PageRank and components, on {machine}", fontsize=10)
    axes.set_xlabel("times as fast as the fastest peer, at equal measured error")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_formatter("")
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
