"""Dask and dask-cuDF frames, whose rows go from worker to worker and never to the client."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

from distributed import wait

from gpu_lollipop.base import arrow
from gpu_lollipop.cluster.crew import Crew
from gpu_lollipop.cluster.peers import even_slices
from gpu_lollipop.data.events import Events, join

# On a worker: frames, from the task that brings them until the call that takes them.
BROUGHT: dict[tuple[str, int], tuple[Any, ...]] = {}
# A task that is pinned to a lost worker waits for ever, so the links are checked this often.
WATCH_SECONDS = 0.5


def is_dask_frame(frame: object) -> bool:
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(frame, frames.DataFrame)


def bring(crew: Crew, frame: Any) -> None:
    """Have Dask compute a run of the partitions for each worker, and leave it in `BROUGHT`."""
    client, futures = crew.client, crew.client.compute(frame.to_delayed())
    tasks = [
        client.submit(_keep, crew.token, rank, *futures[run], workers=[address], pure=False)
        for rank, (address, run) in enumerate(
            zip(crew.addresses, even_slices(len(futures), crew.size), strict=True)
        )
    ]
    try:
        while not all(task.done() for task in tasks):
            crew.take_roll()
            crew.check()
            with suppress(TimeoutError):
                wait(tasks, WATCH_SECONDS)
        client.gather(tasks)
    except BaseException:
        client.cancel(tasks)
        raise


def compact(events: Events) -> Events:
    """Joining copies a text column, whose slice would be sent with its whole buffer."""
    return events.map(lambda column: join([column]) if arrow.is_text(column) else column)


def _keep(token: str, rank: int, *frames: Any) -> None:
    BROUGHT[token, rank] = frames
