"""What every case shares: the settings, the inputs, and the rows that it reports."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

import gpu_lollipop as gl
from benchmarks import peers
from gpu_lollipop import backend as backends
from gpu_lollipop.data.events import Events, concat
from gpu_lollipop.generating import generate
from gpu_lollipop.readers import ReadOptions, open_events

# The engine was tuned on seed 0.
SEED = 2027
LEAST_EVENTS = 2000
# Past this many events the slow peers are left out, and a replay's are timed on a sample.
MANY_EVENTS = 1_000_000


@dataclass(frozen=True)
class Row:
    work: str
    input: str
    ours: float
    unit: str = "s"
    peers: dict[str, float] = field(default_factory=dict)  # their seconds
    error: float | None = None  # our measured L1 error, which each peer matched
    more: dict[str, str] = field(default_factory=dict)  # further cells, by column


@dataclass(frozen=True)
class Stream:
    kind: str
    events: int
    deletes: float = 0.0
    vertices: int | None = None

    def batches(self, xp: Any) -> Iterator[Events]:
        return generate(
            self.kind, self.events, vertices=self.vertices, deletes=self.deletes, seed=SEED, xp=xp
        )

    def __str__(self) -> str:
        deletes = f", {self.deletes:.0%} deletes" if self.deletes else ""
        return f"{self.kind} {short(self.events)}{deletes}"


def short(count: int) -> str:
    size, suffix = next(
        unit for unit in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1, "")) if count >= unit[0]
    )
    return f"{count / size:.3g}{suffix}"


def untimed(events: Events) -> Events:
    return Events(events.src, events.dst, events.delete)


@dataclass(frozen=True)
class Bench:
    backend: str
    folder: Path
    scale: float = 1.0
    repeats: int = 3
    real_streams: Sequence[Path] = ()
    peer_names: Sequence[str] = ()  # default: all that are installed
    full: bool = False

    @property
    def xp(self) -> Any:
        return backends.select(self.backend).xp

    def size(self, full: float) -> int:
        """A number of events. Inputs that are small already stay as they are."""
        return int(max(full * self.scale, min(full, LEAST_EVENTS)))

    def is_large(self, events: int) -> bool:
        return events > self.size(MANY_EVENTS)

    def stream(self, kind: str, events: float, deletes: float = 0.0) -> Stream:
        return Stream(kind, self.size(events), deletes)

    def graph(self, batches: Iterable[Events] = (), **options: Any) -> gl.StreamGraph:
        graph = gl.StreamGraph(backend=self.backend, **options)
        for batch in batches:
            graph.apply(untimed(batch))
        return graph

    def peers(self, events: int = 0) -> list[peers.Peer]:
        """Those that are worth the wait on a graph of this size."""
        wanted, every = set(map(str.lower, self.peer_names)), self.full or not self.is_large(events)
        return [
            kind()
            for kind in peers.installed(self.backend)
            if (kind.name.lower() in wanted if wanted else every or not kind.slow)
        ]

    def file(self, source: Stream | Path) -> tuple[Path, str, int]:
        """A plain CSV of the events, which every contender can read; its title; its length."""
        if isinstance(source, Stream):
            events, title = concat(list(source.batches(backends.select("cpu").xp))), str(source)
        else:
            with open_events(source, ReadOptions()) as opened:
                events = concat(list(opened.batches()))
            title = f"{source.name.partition('.txt')[0]} {short(len(events))}"
        columns = {"src": events.src, "dst": events.dst}
        if events.delete is not None:
            columns["op"] = (~events.delete).view("int8")
        return self.write("events.csv", columns), title, len(events)

    def write(self, name: str, columns: dict[str, Any], delimiter: str = ",") -> Path:
        path, layout = self.folder / name, {"delimiter": delimiter, "quoting_style": "none"}
        pyarrow.csv.write_csv(pa.table(columns), path, pa.csv.WriteOptions(**layout))
        return path
