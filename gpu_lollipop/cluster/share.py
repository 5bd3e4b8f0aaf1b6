"""The graph as one worker holds it. The client's calls come here, on every worker at once."""

from __future__ import annotations

import gc
from typing import Any, NamedTuple

import pyarrow as pa

from gpu_lollipop.algorithms.pagerank.descent import Round
from gpu_lollipop.algorithms.protocol import Algorithm
from gpu_lollipop.backend import select
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cluster import components
from gpu_lollipop.cluster.backend import SharedBackend
from gpu_lollipop.cluster.partitions import BROUGHT
from gpu_lollipop.cluster.peers import Peers
from gpu_lollipop.cluster.store import SharedStore
from gpu_lollipop.data.events import concat
from gpu_lollipop.engine.clock import Clock
from gpu_lollipop.engine.store import Counts
from gpu_lollipop.graph import saving
from gpu_lollipop.graph.stream_graph import StreamGraph
from gpu_lollipop.graph.tracking import COMPONENT
from gpu_lollipop.primitives.layout import Edges


class Facts(NamedTuple):
    """What the client keeps, so that asking for it costs no call."""

    clock: Clock
    counts: Counts
    extent: tuple[int, int]
    columns: list[str]  # of the edges


class Share(StreamGraph):
    _store: SharedStore

    def __init__(self, team: Peers, options: dict[str, Any], backend: str, clock: Clock) -> None:
        self._team = team
        super().__init__(**options, backend=backend)
        self._store.clock = clock  # which knows whether the window was given a unit
        tracked = self._tracking[COMPONENT]
        self._tracking[COMPONENT] = tracked._replace(tracker=self._tracker(COMPONENT))

    def backend_name(self) -> str:
        """The bits are the same on both, so the workers need not all have one."""
        return "gpu" if set(self._team.everyones(self.backend)) == {"gpu"} else "cpu"

    def facts(self) -> Facts:
        store = self._store
        store.recover()
        held = store.log.columns._asdict()
        columns = [name for name in saving.EDGE_COLUMNS if held[name] is not None]
        return Facts(store.clock, store.counts, store.extent, columns)

    def change(self, method: str, given: Any) -> Facts:
        """One of the store's, with what the client has checked already."""
        self._store.recover()
        getattr(self._store, method)(given)
        if method != "declare":
            self._tracking.reclaim()
        return self.facts()

    def apply_partitions(self) -> Facts:
        """This worker's run of a Dask frame, which a task has left here."""
        frames = BROUGHT.pop((self._team.links.token, self._team.rank))
        return self.change("apply", concat(list(map(self._events_of, frames))))

    def with_rounds(self, method: str, *args: Any) -> tuple[Any, list[Round]]:
        rounds: list[Round] = []
        keep = rounds.append if self._team.rank == 0 else lambda _: None
        return getattr(self, method)(*args, keep), rounds

    def snapshot_of(self, results: Any, scale: str, on_round: Any = None) -> Any:
        return self.snapshot(results, scale=scale, on_round=on_round)

    def result_of(self, name: str, afresh: bool) -> Any:
        return self.result(name, afresh=afresh)

    def algorithms(self) -> dict[str, Algorithm]:
        return self.tracked

    def count_vertices(self) -> int:
        return self.num_vertices

    def from_scratch(self, name: str) -> Array:
        if name == COMPONENT:
            return components.from_scratch(self.live_graph(), self._team)
        return self.tracked[name].from_scratch(self.live_graph())

    def describe(self) -> saving.Saved:
        return saving.describe(self.options, self._store, self._tracking)

    def piece(self, first: int, stop: int, name: str) -> tuple[Array, Array, list[int]]:
        return self._store.piece(first, stop, name)

    def restore(self, saved: saving.Saved) -> Facts:
        self._restore(saved)
        return self.facts()

    def take_in(self, edges: Edges) -> Facts:
        self._store.take_in(edges)
        return self.facts()

    def traffic(self) -> tuple[int, int]:
        return self._team.exchanges, self._team.links.bytes_sent

    def recover(self) -> None:
        """Whatever follows the log starts afresh, so that all workers take the same steps again."""
        self._store.recover()
        self._store.log.void_cursors()

    def close(self) -> None:
        xp = self._store.backend.xp
        BROUGHT.pop((self._team.links.token, self._team.rank), None)
        vars(self).clear()
        gc.collect()
        pa.default_memory_pool().release_unused()
        if xp.__name__ == "cupy":
            xp.get_default_memory_pool().free_all_blocks()

    def _new_store(self, backend: str, *args: Any) -> SharedStore:
        return SharedStore(self._team, SharedBackend(select(backend), self._team), *args)

    def _tracker(self, name: str) -> Any:
        if name == COMPONENT and self._team.size > 1:
            return components.UnitedComponents(self._store)
        return super()._tracker(name)
