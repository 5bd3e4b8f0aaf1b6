"""Networks from time series, against a whole correlation matrix for each slice."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gpu_lollipop as gl
from benchmarks import timing
from benchmarks.bench import SEED, Bench, Row, short
from benchmarks.problem import verify

NODES, SLICES, WINDOW, EVERY, ABOVE = 2500, 100, 60, 20, 0.7
GROUP = 25  # nodes that follow one factor, which gives each about ten links
GAPS = 0.1
# Each slice costs a peer the same, and pandas would take minutes over them all.
PEER_SLICES = 5


def correlate(bench: Bench) -> Iterator[Row]:
    """From a wide frame to every slice's links. The peers' time is scaled up from a few slices."""
    import pandas as pd

    nodes = max(int(NODES * bench.scale**0.5), 2 * GROUP)
    random = np.random.default_rng(SEED)
    times = np.arange(1, SLICES * EVERY + 1)
    factors = random.standard_normal((len(times), nodes // GROUP + 1))
    whole = 1.5 * factors[:, np.arange(nodes) // GROUP] + random.standard_normal(
        (len(times), nodes)
    )
    gappy = np.where(random.random(whole.shape) < GAPS, np.nan, whole)
    cases: list[tuple[str, Any, str, Callable[[Any], Any]]] = [
        (f"{GAPS:.0%} gaps", gappy, "pandas", lambda part: part.corr(min_periods=3).to_numpy()),
        ("no gaps", whole, "NumPy", lambda part: np.corrcoef(part.to_numpy().T)),
    ]
    for title, values, peer, matrix_of in cases:
        ours, theirs = _race(bench, pd.DataFrame(values, times), matrix_of)
        yield Row("", f"{short(nodes)} nodes, {SLICES} slices, {title}", ours, peers={peer: theirs})


def _race(bench: Bench, frame: Any, matrix_of: Callable[[Any], Any]) -> tuple[float, float]:
    def slices(part: Any) -> list[Any]:
        rule = {"window": WINDOW, "every": EVERY, "above": ABOVE}
        return list(gl.correlate(part, **rule, backend=bench.backend))

    def peer_links(end: int) -> tuple[Any, Any]:
        return np.nonzero(np.triu(matrix_of(frame.iloc[end - WINDOW : end]) >= ABOVE, 1))

    slices(frame.iloc[:WINDOW, :GROUP])  # compiles
    ours, tables = timing.median_seconds(lambda: slices(frame), bench.repeats)
    theirs = 0.0
    for at in range(SLICES - PEER_SLICES, SLICES):
        spent, expected = timing.seconds(lambda at=at: peer_links((at + 1) * EVERY))
        theirs += spent * SLICES / PEER_SLICES
        # Every weight changes from one slice to the next, so its adds are all of its links.
        adds = tables[at].to_pandas().query("op == 'a'")
        verify(np.array_equal([adds.src, adds.dst], expected), "correlate found other links")
    return ours, theirs
