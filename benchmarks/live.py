"""Live inputs: Kafka beside a bare consumer, and a long piped run that is killed on the way."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

import gpu_lollipop as gl
from benchmarks import timing
from benchmarks.bench import Bench, Row, Stream, short
from benchmarks.problem import verify, verify_results
from benchmarks.tables import amount
from gpu_lollipop.base.arrays import Array

# The built-in broker keeps 5 MB of each of a topic's four partitions.
MOST_MESSAGES = 500_000
# The soak's first 2**30 pairs all differ, so that its final edges follow from arithmetic alone.
SLOT_BITS, EVENTS_A_SECOND, DELETE_EVERY = 15, 10, 10
WINDOWS, SNAPSHOTS, PIECE_EVENTS = 2000, 100, 1 << 17
# As shares of the stream. Memory is watched through the long life between the last two.
KILLS = (0.03, 0.1, 0.98)


def kafka(bench: Bench) -> Iterator[Row]:
    """A whole replay, with its final solve, beside a loop that only counts the messages."""
    if not find_spec("confluent_kafka"):
        print("  skipped: needs the extra kafka")
        return
    import confluent_kafka

    total = min(bench.size(MOST_MESSAGES), MOST_MESSAGES)
    settings = {"test.mock.num.brokers": 1, "log_level": 0, "queue.buffering.max.messages": total}
    with closing(confluent_kafka.Producer(settings)) as producer:
        (broker,) = producer.list_topics().brokers.values()
        address = f"{broker.host}:{broker.port}"
        events = Stream("rmat", total).batches(np)
        columns = ((part.src.tolist(), part.dst.tolist()) for part in events)
        for number, pair in enumerate(p for ends in columns for p in zip(*ends, strict=True)):
            message = b"%d %d %d" % (*pair, number // EVENTS_A_SECOND)
            producer.produce("edges", message, partition=number % 4)
        producer.flush()

        def replayed(**options: Any) -> None:
            (last,) = gl.replay(f"kafka://{address}/edges", backend=bench.backend, **options)
            verify(last.events == total, "messages were lost or doubled")

        replayed()  # loads the compiled loops
        windowed = {"time": 3, "window": max(total // EVENTS_A_SECOND // 5, 1)}
        for work, options in (("Replay", {}), ("Merged by time, with a window", windowed)):
            pairs = [
                (
                    timing.seconds(lambda: replayed(**options))[0],  # noqa: B023
                    timing.seconds(lambda: _consume(address, total))[0],
                )
                for _ in range(2 * bench.repeats - 1)
            ]
            ours, bare = map(median, zip(*pairs, strict=True))
            title = f"rmat {short(total)}, 4 partitions"
            rate = {"Messages": amount(total / ours, "/s")}
            yield Row(work, title, ours, peers={"Bare consumer": bare}, more=rate)


def _consume(address: str, total: int) -> None:
    from confluent_kafka import Consumer, TopicPartition

    from gpu_lollipop.readers.kafka_topic import BATCH_MESSAGES

    settings = {"group.id": "bare", "enable.auto.commit": False, "bootstrap.servers": address}
    settings |= {"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 10}
    with closing(Consumer(settings)) as consumer:
        consumer.assign([TopicPartition("edges", number, 0) for number in range(4)])
        while total:
            messages = consumer.consume(min(BATCH_MESSAGES, total), 10)
            verify(bool(messages), "the broker has dropped messages")
            total -= len(messages)


class _Log:
    """Event n adds a pair of its own, or deletes the one from half a window before."""

    def __init__(self, events: int) -> None:
        self.events = events
        self.window = max(events // WINDOWS // EVENTS_A_SECOND, 10)  # in seconds
        self._lag = self.window // 2 * EVENTS_A_SECOND + 1

    def text(self, start: int, stop: int) -> Any:
        numbers = np.arange(start, stop)
        deletes = self._deletes(numbers)
        columns = [np.where(deletes, -1, 1), *self._pairs(numbers - deletes * self._lag)]
        table = pa.table([*columns, self._times(numbers)], names=["op", "src", "dst", "time"])
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=not start))
        return sink.getvalue()

    def final_edges(self) -> list[Array]:
        numbers = np.arange(max(self.events - 2 * self.window * EVENTS_A_SECOND, 0), self.events)
        recent = self._times(numbers) > self._times(self.events - 1) - self.window
        deleted = self._deletes(numbers + self._lag) & (numbers + self._lag < self.events)
        live = numbers[recent & ~self._deletes(numbers) & ~deleted]
        return [*self._pairs(live), self._times(live)]

    def _deletes(self, numbers: Array) -> Array:
        return (numbers % DELETE_EVERY == 0) & (numbers >= self._lag)

    def _times(self, numbers: Array) -> Array:
        return numbers // EVENTS_A_SECOND

    def _pairs(self, numbers: Array) -> list[Array]:
        """Each slot gets a new id every few windows, so that vertices keep coming and going."""
        mixed = numbers * 2_654_435_761 & (1 << 2 * SLOT_BITS) - 1
        mixed ^= mixed >> SLOT_BITS
        life = 8 * self.window * EVENTS_A_SECOND
        slots = mixed >> SLOT_BITS, mixed & (1 << SLOT_BITS) - 1
        return [s + ((numbers + (s * life >> SLOT_BITS)) // life << SLOT_BITS) for s in slots]


def killed_soak(bench: Bench) -> Iterator[Row]:
    """The command itself on a pipe, whose producer rewinds to the checkpoint after each kill."""
    log, path = _Log(bench.size(1e9)), bench.folder / "soak.ckpt"
    command = [sys.executable, "-m", "gpu_lollipop", "run", "-", "--backend", bench.backend]
    command += ["--window", log.window, "--every-events", max(log.events // SNAPSHOTS, 200)]
    command += ["--checkpoint", path, "--checkpoint-interval", 5 * bench.scale]
    command += ["--snapshots", bench.folder / "soak.parquet", "-o", bench.folder / "soak.csv"]

    def life(share: float) -> list[int]:
        start = gl.StreamGraph.load(path, backend="cpu").events if path.exists() else 0
        stop, held = int(share * log.events), []
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        starts = range(start, stop, PIECE_EVENTS)
        texts = (log.text(at, min(at + PIECE_EVENTS, stop)) for at in starts)
        with subprocess.Popen(list(map(str, command)), pipesize=1 << 20, **pipes) as process:
            for text in _made_ahead(texts):
                process.stdin.write(text)
                process.stdin.flush()
                held.append(_resident_bytes(process.pid))
            if share < 1:
                process.kill()
            errors = process.communicate()[1]
            verify(share < 1 or not process.returncode, errors.decode())
        return held

    spent, lives = timing.seconds(lambda: list(map(life, (*KILLS, 1))))
    graph = gl.StreamGraph.load(path, backend=bench.backend)
    edges = graph.edges()
    same = map(np.array_equal, (edges[name] for name in ("src", "dst", "time")), log.final_edges())
    verify(all(same), "the final edges differ")
    counts = graph.events, graph.late_adds, graph.unmatched_deletes
    verify(counts == (log.events, 0, 0), f"events, late adds and unmatched deletes are {counts}")
    verify_results(graph, graph.pagerank(), graph.components())
    title = f"{short(log.events)} on a pipe, {short(graph.num_edges)} edges live"
    yield Row(f"soak with {len(KILLS)} kills", title, log.events / spent, "/s")
    if len(longest := max(lives, key=len)) >= 100 and all(longest):
        _, second, _, last = map(np.max, np.array_split(longest, 4))
        yield Row("soak with kills, resident memory", title, last, "B")
        yield Row("soak with kills, last quarter over second", title, last / second, "x")


def _made_ahead(texts: Iterator[Any]) -> Iterator[Any]:
    """Each is made while the last one waits on the pipe."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(next, texts, None)
        while (text := coming.result()) is not None:
            coming = maker.submit(next, texts, None)
            yield text


def _resident_bytes(process: int) -> int:
    """0 where the system does not tell."""
    status = Path(f"/proc/{process}/status")
    words = status.read_text().split() if status.exists() else []
    return int(words[words.index("VmRSS:") + 1]) << 10 if "VmRSS:" in words else 0
