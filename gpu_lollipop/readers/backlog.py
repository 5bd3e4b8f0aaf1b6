"""Holding a file's events between parsing and replay: in time order, and in bounded memory."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa

from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.base.sorting import stable_order
from gpu_lollipop.data.events import Events, concat, join
from gpu_lollipop.data.times import Times

# Sorting needs about three times as much again.
MEMORY_BYTES = 192 << 20
# A merge holds one piece of every sorted run.
PIECE_EVENTS = 1 << 16
BATCH_EVENTS = 1 << 20


class Backlog:
    """Events in, and the same out: as they came, or by time with ties as they came."""

    def __init__(self, sort: bool) -> None:
        self._sort = sort
        self._held: list[Events] = []
        self._held_bytes = 0
        self._file: IO[bytes] | None = None
        self._runs: list[list[int]] = []  # where each run's pieces start in the file
        self._conform: Callable[[Events], Events] = lambda events: events
        self._last: Times | None = None
        self.in_order = True

    def add(self, events: Events) -> None:
        if self._sort and self.in_order and (time := events.time):
            self.in_order = bool((time.ticks[1:] >= time.ticks[:-1]).all()) and not (
                self._last and _exceeds(self._last, time)
            )
            self._last = time[-1:]
        self._held.append(events)
        self._held_bytes += events.nbytes
        if self._held_bytes > MEMORY_BYTES:
            self._spill()

    def would_disorder(self, events: Events) -> bool:
        """Whether these would be the first events out of time order."""
        last = self._last if self.in_order else None
        return bool(last and events.time and _exceeds(last, events.time))

    def count_up_to(self, last: Events, total: int) -> int:
        """How many of all `total` events come out no later than the `last` that were added."""
        if self.in_order:
            return total
        tick = int(_ticks(self._conform(last))[-1])
        return sum(int((_ticks(events) <= tick).sum()) for events in self)

    def _sorted_run(self) -> Events:
        events = concat(list(map(self._conform, self._held)), as_text=True)
        self._held, self._held_bytes = [], 0
        pa.default_memory_pool().release_unused()  # or it would keep what the batches held
        return events if self.in_order else _by_time(events)

    def _spill(self) -> None:
        self._file = self._file or tempfile.TemporaryFile(prefix="gpu-lollipop-")  # noqa: SIM115
        run = self._sorted_run().map(to_host)
        self._runs.append([])
        for start in range(0, len(run), PIECE_EVENTS):
            self._runs[-1].append(self._file.tell())
            # Joining copies a text column, whose slice would be written with its whole buffer.
            piece = run[start : start + PIECE_EVENTS].map(lambda column: join([column]))
            try:
                pickle.dump(piece, self._file, protocol=5)
                self._file.flush()
            except OSError as error:
                cause = f"{error.strerror} for the parsed events; TMPDIR names another folder"
                raise OSError(error.errno, cause, tempfile.gettempdir()) from None

    def finish(self, conform: Callable[[Events], Events]) -> None:
        """`conform` gives each batch the id type and the time digits of the whole."""
        self._conform = conform
        if self._runs and self._held:
            self._spill()
        elif not self.in_order and self._held:
            run = self._sorted_run()
            self._held = [run[at : at + BATCH_EVENTS] for at in range(0, len(run), BATCH_EVENTS)]

    def __iter__(self) -> Iterator[Events]:
        if self._runs and not self.in_order:
            return _gathered(_merged([map(self._load, run) for run in self._runs]))
        return _gathered(self.pieces())

    def pieces(self) -> Iterator[Events]:
        """The events as they are kept, for a pass that needs no order."""
        if self._runs:
            return map(self._load, chain(*self._runs))
        return map(self._conform, self._held)

    def _load(self, offset: int) -> Events:
        assert self._file is not None
        self._file.seek(offset)
        return self._conform(pickle.load(self._file))

    def close(self) -> None:
        self._held, self._runs = [], []
        if self._file:
            with suppress(OSError):  # a full disk has been reported already
                self._file.close()


def _exceeds(last: Times, following: Times) -> bool:
    return bool(
        int(last.ticks[0]) * 10**following.digits > int(following.ticks[0]) * 10**last.digits
    )


def _ticks(events: Events) -> Array:
    assert events.time is not None
    return events.time.ticks


def _by_time(events: Events) -> Events:
    return events.select(stable_order(_ticks(events)))


def _merged(runs: list[Any]) -> Iterator[Events]:
    heads = {index: next(run) for index, run in enumerate(runs)}
    while heads:
        # Nothing unread comes before the end of the piece that ends first.
        limit, owner = min((_ticks(head)[-1], index) for index, head in heads.items())
        ready = []
        for index, head in list(heads.items()):
            cut = int(np.searchsorted(_ticks(head), limit, "right" if index <= owner else "left"))
            ready.append(head[:cut])
            rest = head[cut:] if cut < len(head) else next(runs[index], None)
            if rest is None:
                del heads[index]
            else:
                heads[index] = rest
        yield _by_time(concat(ready))


def _gathered(pieces: Iterator[Events]) -> Iterator[Events]:
    """Batches large enough that a graph's cost for each does not show."""
    waiting, count = [], 0
    for piece in pieces:
        waiting.append(piece)
        count += len(piece)
        if count >= BATCH_EVENTS:
            yield concat(waiting)
            waiting, count = [], 0
    if waiting:
        yield concat(waiting)
