"""`gl.replay`: a replay that can also give its time series and its report."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from gpu_lollipop.base.atomic import PathLike, check_outputs
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.graph.snapshot import Snapshot
from gpu_lollipop.graph.tracking import ALWAYS_TRACKED
from gpu_lollipop.stream import replaying

if TYPE_CHECKING:
    from gpu_lollipop.reports.history import History

# Rows that a loop keeps unasked, about 20 MB, so that an endless one does not fill the memory.
MOST_UNASKED_ROWS = 50_000


def replay(inputs: Any, **options: Any) -> RememberingReplay:
    """Apply a log's events to a graph, and iterate over its snapshots.

    `inputs` is a path, a URL, a Kafka topic, "-", a list of them, a frame or an iterable of frames.
    The options are those of `ReadOptions` and `StreamGraph` (`personalization` may be a file), and:

    every         a snapshot at each multiple of this duration, such as "7d" or "1mo"
    at            a snapshot at each of these times, or of those in this file
    timezone      whose days, weeks and months `every` follows, such as "Europe/Berlin"
    origin        a time that the multiples are counted from, in place of 1970
    until         take no later event, and run the clock and the snapshots on to this time
    every_events  a snapshot after each this many events
    track         more results by name, each an algorithm or text such as "pagerank:seeds.txt"
    results       the names that a snapshot solves; by default, all that are tracked
    scale         "probability", "relative" or "plato"
    cluster       a Dask client, whose workers read a folder's parts and hold the edges
    graph         a graph to carry on from, in place of a new one
    on_round      passed to `StreamGraph.pagerank`
    on_pause      with no schedule, whether text that arrives live is reported as it comes
    remember      keep each snapshot's leaders during a loop, for `report`
    watch         vertices that `report` follows whatever their place; implies `remember`

    A snapshot holds the events up to and at its time. The last is at `until`, else at the last of
    `at` if nothing else is scheduled, else at the last event.
    """
    return RememberingReplay(inputs, **options)


class RememberingReplay(replaying.Replay):
    """Finding each snapshot's leaders takes time, so a loop keeps them only with `remember`."""

    def __init__(
        self, inputs: Any, *, remember: bool = False, watch: Iterable[Any] = (), **options: Any
    ) -> None:
        self._watch = [watch] if isinstance(watch, str | int) else _plain_ids(watch)
        super().__init__(inputs, **options)
        self._rows: deque[dict[str, Any]] = deque(maxlen=MOST_UNASKED_ROWS)
        self._taken = 0
        self._history: History | None = None
        if remember or self._watch:
            try:
                self._remember()
            except InputError:
                self.close()
                raise

    def __next__(self) -> Snapshot:
        snapshot = super().__next__()
        self._rows.append(snapshot.properties())
        self._taken += 1
        if self._history is not None:
            self._history.add(snapshot)
        return snapshot

    def history(self) -> pa.Table:
        """Run to the end, and give each snapshot's `properties()` as a row.

        >>> gl.replay({"src": [1, 2], "dst": [2, 3]}, every_events=1).history()["edges"].to_pylist()
        [1, 2]
        """
        self._keep_every_row()
        deque(self, maxlen=0)
        if not self._rows:
            return pa.Table.from_pylist([self.snapshot().properties()])[:0]
        return pa.Table.from_pylist(list(self._rows))

    def report(self, path: PathLike) -> None:
        """Run to the end, and write one offline HTML page."""
        from gpu_lollipop.reports.run import write_run_report

        check_outputs([path], self.source.files)
        history = self._remember()
        deque(self, maxlen=0)
        name = ", ".join(self.source.files) or "Data frames"
        write_run_report(path, history, self.snapshot(), name, self.source.notes, replay=self)

    def _keep_every_row(self) -> None:
        if self._taken > len(self._rows):
            raise InputError(
                f"a loop keeps its last {MOST_UNASKED_ROWS:,} snapshots, and this one took "
                f"{self._taken:,}; pass {Option('remember', True)} to keep them all"
            )
        self._rows = deque(self._rows)

    def _remember(self) -> History:
        from gpu_lollipop.reports.history import History

        if self._history is None:
            if self._results is not None and not set(ALWAYS_TRACKED) <= set(self._results):
                raise InputError(f"a report needs pagerank and component in {Option('results')}")
            self._keep_every_row()
            self._history = History(watch=self._watch)
            for row in self._rows:
                self._history.add_figures(row)
        return self._history


def _plain_ids(ids: Iterable[Any]) -> list[Any]:
    return [id_.item() if hasattr(id_, "item") else id_ for id_ in ids]
