"""What comes before any solving: starting up, parsing and converting."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from scipy.sparse import csgraph, csr_array

from benchmarks import timing
from benchmarks.bench import Bench, Row, Stream
from benchmarks.problem import verify
from gpu_lollipop.convert.converting import Conversion, convert
from gpu_lollipop.data.events import Events, concat
from gpu_lollipop.readers import ReadOptions, open_events

COMMAND = ["-m", "gpu_lollipop"]
OTHER_FORMATS = {
    "SNAP": "g.txt",
    "Adjacency lists": "g-adj.txt",
    "Pajek": "g.net",
    "Matrix Market": "g.mtx",
}
DAY_FIRST = "%d/%m/%Y %H:%M:%S"


def start(bench: Bench) -> Iterator[Row]:
    """Whole processes that have next to nothing to do."""
    yield Row("`--help`", "", timing.python([*COMMAND, "--help"], bench.repeats).seconds)
    path, title, _ = bench.file(Stream("communities", 10_000, 0.2))
    run = [*COMMAND, "run", path, "--every-events=1000", f"--backend={bench.backend}"]
    caches = dict.fromkeys(("NUMBA_CACHE_DIR", "CUPY_CACHE_DIR"), str(bench.folder / "caches"))
    yield Row("The first run on a machine", title, timing.python(run, 1, caches).seconds)
    yield Row("Later runs", title, timing.python(run, bench.repeats, caches).seconds)


def parse(bench: Bench) -> Iterator[Row]:
    """Reading a file to its events, beside Arrow's bare parser, which is told the layout."""
    stream = bench.stream("rmat", 1e7)
    events = concat(list(stream.batches(np)))
    ends = {"src": events.src, "dst": events.dst}

    def row(work: str, path: Path, bare: float, **expected: Any) -> Row:
        def count() -> int:
            with open_events(path, ReadOptions()) as source:
                return sum(map(len, source.batches()))

        read = _read(path)
        verify(len(read) == len(events), f"{path.name} lost edges")
        found = {"src": read.src, "weight": read.weight, "time": read.time and read.time.ticks}
        for name, column in expected.items():
            verify(np.array_equal(found[name], column), f"{work} gave another {name}")
        spent = timing.median_seconds(count, bench.repeats)[0]
        return Row(work, str(stream), spent, peers={"Arrow": bare})

    def by_arrow(path: Path, delimiter: str = ",", **options: Any) -> float:
        layout = pa.csv.ParseOptions(delimiter=delimiter), pa.csv.ConvertOptions(**options)
        return timing.median_seconds(lambda: pa.csv.read_csv(path, None, *layout), bench.repeats)[0]

    path = bench.write("events.csv", ends)
    bare = by_arrow(path)
    yield row("CSV", path, bare, src=events.src)
    for work, name in OTHER_FORMATS.items():
        convert([str(path)], str(bench.folder / name), ReadOptions(), Conversion())
        yield row(work, bench.folder / name, bare)
        (bench.folder / name).unlink()
    spanning = _for_spanning_tree(bench, path, events)

    dates = pc.strftime(pa.array(events.time.ticks, pa.timestamp("s")), DAY_FIRST)
    path = bench.write("events.csv", ends | {"time": dates})
    bare = by_arrow(path, timestamp_parsers=[DAY_FIRST])
    yield row("CSV with day-first dates", path, bare, time=events.time.ticks)

    weight = np.random.default_rng(0).lognormal(size=len(events)).round(2)
    commas = pc.replace_substring(pa.array(weight).cast("string"), ".", ",")
    path = bench.write("events.csv", ends | {"weight": commas}, ";")
    bare = by_arrow(path, ";", decimal_point=",")
    yield row("CSV with decimal commas", path, bare, weight=weight)
    yield Row("`convert --mst`", str(stream), spanning[0], peers={"SciPy": spanning[1]})


def _read(path: Path) -> Events:
    with open_events(path, ReadOptions()) as source:
        return concat(list(source.batches()))


def _for_spanning_tree(bench: Bench, path: Path, events: Events) -> tuple[float, float]:
    """Our seconds to write the input of a spanning-tree program, and SciPy's to write the tree."""
    output = bench.folder / "g-mst-adj.txt"

    def converted(source: Path) -> None:
        convert([str(source)], str(output), ReadOptions(), Conversion(mst=True))

    def tree() -> None:
        table = pa.csv.read_csv(path)
        matrix = _pairs(table["src"].to_numpy(), table["dst"].to_numpy())
        matrix.data = np.random.default_rng(0).permutation(matrix.nnz) + 1.0
        found = csgraph.minimum_spanning_tree(matrix, overwrite=True).tocoo()
        bench.write("tree.csv", {"src": found.row, "dst": found.col, "weight": found.data})

    converted(bench.write("few.csv", {"src": events.src[:1000], "dst": events.dst[:1000]}))
    ours = timing.median_seconds(lambda: converted(path), bench.repeats)[0]
    written, expected = _read(output), _pairs(events.src, events.dst)
    once = written.src <= written.dst  # each edge is listed at both ends
    verify(not (_pairs(written.src[once], written.dst[once]) != expected).nnz, "--mst lost pairs")
    weights = np.sort(written.weight[once])
    verify(np.array_equal(weights, np.arange(expected.nnz) + 1), "--mst gave other weights")
    return ours, timing.median_seconds(tree, bench.repeats)[0]


def _pairs(src: Any, dst: Any) -> Any:
    low, high = np.minimum(src, dst), np.maximum(src, dst)
    return csr_array((np.ones(len(low), bool), (low, high)), shape=(high.max() + 1,) * 2)
