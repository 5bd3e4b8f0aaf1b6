"""The cases, by name. Each published one has a table in docs/performance.md."""

from collections.abc import Callable, Iterator

from benchmarks import algorithms, cluster, live, overheads, refreshes, replays, series, store
from benchmarks.bench import Bench, Row

type Case = Callable[[Bench], Iterator[Row]]


def _named(*cases: Case) -> dict[str, Case]:
    return {case.__name__: case for case in cases}


PUBLISHED = {
    "cpu": _named(
        *(replays.replay, replays.once, refreshes.refresh, refreshes.event, replays.variants),
        *(algorithms.algorithms, store.store, overheads.parse, overheads.start),
        *(live.kafka, series.correlate, cluster.cluster),
    ),
    "gpu": _named(refreshes.scratch, refreshes.refresh, store.store, refreshes.largest),
}
LONG = _named(refreshes.scratch, refreshes.largest, store.soak)
