"""The live graph: applies a batch whole or not at all, and reclaims what has left.

Ctrl-C can strike between any two steps, so no `except` block is trusted to tidy up. A change first
notes how to undo it, and at its commit how to finish it. Whatever call comes next acts on the note.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa

from gpu_lollipop.base.arrays import Array, on_device
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.events import Events
from gpu_lollipop.data.times import Times, rescale
from gpu_lollipop.engine.adjacency import Adjacency
from gpu_lollipop.engine.clock import FOREVER, Clock
from gpu_lollipop.engine.decay import DecayedArcs
from gpu_lollipop.engine.expiry import ExpiryQueue
from gpu_lollipop.engine.ids import IntegerIds, TextIds
from gpu_lollipop.engine.log import NO_TIME, Doomed, EdgeLog
from gpu_lollipop.engine.pairs import PairIndex
from gpu_lollipop.engine.presence import Census, Presence
from gpu_lollipop.engine.team import ALONE, Team
from gpu_lollipop.primitives.buffers import fetch, with_room
from gpu_lollipop.primitives.layout import BOTH, IN, OUT, Batch, Edges, Rows, Screening
from gpu_lollipop.primitives.protocol import Backend
from gpu_lollipop.primitives.screening import screen_on_host

# Reclaiming costs O(graph), so it waits until a quarter of the edges or vertices have left:
# each departure then pays for copying three survivors.
RECLAIM_SHARE = 1 / 4
# Below this many departures there is nothing worth reclaiming.
FEWEST_RECLAIMED = 64
# Following an edge waits for memory about as long as a pass takes over 64 vertices.
SHORT_CUT_SHARE = 1 / 64

# Undoes or finishes a change. It may be cut short and called again.
type Repair = Callable[[], None]
type Ranked = Store | DecayedArcs


@dataclass(slots=True)
class Counts:
    events: int = 0
    unmatched_deletes: int = 0
    late_adds: int = 0
    since_census: int = 0  # edge changes since departed vertices were last counted


class Store:
    team: Team = ALONE

    def __init__(
        self, backend: Backend, directed: bool, multigraph: bool, clock: Clock, time_unit: str = "s"
    ) -> None:
        self.backend = backend
        self.directed = directed
        self.multigraph = multigraph
        self.clock = clock
        self.time_unit = time_unit  # of the numbers that users give and get
        # Whether a small change is followed from the vertices that it touches. On a GPU, a pass
        # over all of them costs less than the launches that would avoid it. The bits are the same.
        self.short_cuts = backend.name == "cpu"
        self._numbered: WeakValueDictionary[int, Adjacency] = WeakValueDictionary()
        self.counts = Counts()
        self.ids: IntegerIds | TextIds = IntegerIds(backend)
        self.kind_fixed = False
        self.log = EdgeLog(backend)
        # With a window: the latest add that named each vertex, or FOREVER if it was declared.
        self.last_seen = backend.xp.zeros(0, np.int64)
        self._census = Census()
        self._presence: Presence | None = None  # its answer, while that holds
        self._repair: Repair | None = None
        self._changing = False
        self._drop_indexes()

    def _drop_indexes(self) -> None:
        self.pairs = PairIndex(self.backend, self.directed, self.clock.window is not None)
        self._expiry = ExpiryQueue()
        self._decayed: DecayedArcs | None = None
        self._outgoing = Adjacency(self.backend, OUT if self.directed else BOTH)
        self._incoming = Adjacency(self.backend, IN) if self.directed else self._outgoing

    @property
    def extent(self) -> tuple[int, int]:
        """How many edges the whole team has logged, and how many of those are dead."""
        return self.log.size, self.log.dead

    @property
    def live(self) -> int:
        """The whole team's live edges."""
        size, dead = self.extent
        return size - dead

    def serials(self, edges: Array) -> Array:
        """For these of the log's edges, numbers that order all the team's by age."""
        return edges

    def by_serial(self, serials: Array) -> Edges:
        """Copies of these edges, whoever holds them."""
        return self.log.take(serials)

    def outgoing(self) -> Rows:
        return self._outgoing.rows(self.log, self.ids.count)

    def incoming(self) -> Rows:
        return self._incoming.rows(self.log, self.ids.count)

    def ranked(self) -> Ranked:
        """The edges that rank flows along: these, or under a half-life their decayed copies."""
        if self.clock.half_life is None:
            return self
        self._decayed = self._decayed or DecayedArcs(self.backend, self.directed, self.team)
        self._decayed.catch_up(self.log, self.ids.count, self.clock.half_life_ticks)
        return self._decayed

    def numbered_adjacency(self, side: int) -> Adjacency:
        """One that gives each entry's edge. It lasts as long as some tracker holds it."""
        return self._numbered.get(side) or self._numbered.setdefault(
            side, Adjacency(self.backend, side, beside="edge")
        )

    def few(self, changes: int) -> bool:
        """Whether this many edges or vertices are better followed than all vertices passed over."""
        return self.short_cuts and changes <= SHORT_CUT_SHARE * self.ids.count

    def presence(self) -> Presence | None:
        """The vertices that the window has not passed; None if there is no window."""
        if self._presence is None and self.clock.window is not None:
            last_seen = self.last_seen[: self.ids.count]
            self._presence = self._census.take(self.log, last_seen, self.clock.horizon, self.few)
        return self._presence

    def present(self) -> Array | None:
        """Their numbers; None when that is all of them."""
        presence = self.presence()
        return None if presence is None else presence.vertices

    def renumbering(self, kept: Array) -> Array:
        """Each vertex's position in `kept`."""
        positions = self.backend.xp.zeros(self.ids.count, np.int32)
        positions[kept] = self.backend.xp.arange(len(kept), dtype=np.int32)
        return positions

    def fix_kind(self, text: bool) -> None:
        if self.kind_fixed and text != self.ids.text:
            raise InputError(
                "row 0: these ids are integers, but the graph's are text"
                if self.ids.text
                else "row 0: these ids are text, but the graph's first were integers; "
                f"to mix them, start with {Option('ids', 'text')}"
            )
        if text != self.ids.text:
            self.ids = TextIds(self.backend)
        self.kind_fixed = True

    def recover(self) -> None:
        """Undo or finish a change that was cut short. This must come before any other use."""
        if self._repair is not None:
            if self._changing:
                raise RuntimeError("a signal handler cannot use a graph while it is being changed")
            self._repair()
            self._repair = None

    def declare(self, ids: Array) -> None:
        def prepare() -> Repair:
            vertices = self._number(ids, ids, None)
            if self.clock.window is None:
                return lambda: None
            self._census = Census()
            return partial(self.last_seen.__setitem__, vertices, FOREVER)

        self._change(prepare, self._undoing())

    def advance(self, time: Times) -> None:
        def prepare() -> Repair:
            self._move_clock(fetch(self._ticks(time).max())[0])
            return self._committing(self.log.size, self._expired(self.log.size, None))

        self._change(prepare, self._undoing())

    def apply(self, events: Events) -> None:
        self._change(partial(self._stage, events), self._undoing())

    def departed_enough(self) -> Array | None:
        """The vertices to keep, once enough others have left to pay for renumbering."""
        vertices = self.ids.count
        if self.clock.window is None or self.counts.since_census < RECLAIM_SHARE * vertices / 2:
            return None
        self.counts.since_census = 0
        present = self.present()
        departed = 0 if present is None else vertices - len(present)
        return present if departed >= max(FEWEST_RECLAIMED, RECLAIM_SHARE * vertices) else None

    def reclaim(self, kept: Array | None, follow: Repair) -> None:
        """Drop dead edges if enough have gathered, and every vertex but `kept`.

        `follow` is part of the same change, for whatever else is held by vertex.
        """
        size, dead = self.extent
        if dead >= max(FEWEST_RECLAIMED, RECLAIM_SHARE * size) or kept is not None:
            self._change(partial(self._compact, kept, follow), self._drop_indexes)

    def _change(self, prepare: Callable[[], Repair], undo: Repair) -> None:
        try:
            self._changing, self._repair, self._presence = True, undo, None
            self._repair = prepare()
            self._repair()
            self._repair = None
        finally:
            self._changing = False

    def _undoing(self) -> Repair:
        """Until the commit, a batch only writes behind the ends of arrays and into indexes."""
        before = self.ids, self.kind_fixed, self.clock, self.last_seen
        mark, (_, _, weight, time) = self.ids.mark(), self.log.columns

        def undo() -> None:
            self.ids, self.kind_fixed, self.clock, self.last_seen = before
            self.log.columns = self.log.columns._replace(weight=weight, time=time)
            self.ids.roll_back(mark)
            self.log.void_cursors()

        return undo

    def _stage(self, events: Events) -> Repair:
        batch, screening = self._screen(events)
        ends = self._number(events.src, events.dst, screening.skip)
        return self._stage_numbered(batch, screening, ends)

    def _stage_numbered(self, batch: Batch, screening: Screening, ends: Array) -> Repair:
        backend, log, simple = self.backend, self.log, not self.multigraph
        # Weights that are all 1 keep the graph on the faster unweighted path.
        room = log.room(screening.adds, screening.weighted, self.clock.now is not None)
        matching = simple or batch.delete is not None
        added = backend.xp.empty(batch.size, np.int32) if matching else None
        backend.stage_edges(room, log.size, batch, ends, screening.skip, self.clock.now or 0, added)
        size, doomed = log.size + screening.adds, []
        if matching:
            victims = self.pairs.match(log, size, ends, added, screening.horizons, simple)
            doomed.append(Doomed(victims, batch.delete))
        doomed += self._expired(size, screening.times)
        return self._committing(size, doomed, batch.size, screening.late)

    def _committing(
        self, size: int, doomed: list[Doomed], events: int = 0, late: int = 0
    ) -> Repair:
        log, counts, first, dead = self.log, self.counts, self.log.size, self.log.dead
        log.reserve_dead(doomed)

        def commit() -> None:
            if self.clock.window is not None and size > first:
                added = log.span(first, size)
                self.backend.stamp_vertices(self.last_seen, added.ends, added.time)
            unmatched = log.commit(size, doomed)
            self.counts = Counts(
                counts.events + events,
                counts.unmatched_deletes + unmatched,
                counts.late_adds + late,
                counts.since_census + size - first + log.dead - dead,
            )

        return commit

    def _compact(self, kept: Array | None, follow: Repair) -> Repair:
        old, ids, last_seen = self.log, self.ids, self.last_seen
        self._expiry, self._decayed = ExpiryQueue(), None
        ranks = self.backend.rank_kept(old.span().alive)
        new = old.compacted(ranks)
        adjacencies = dict.fromkeys((self._outgoing, self._incoming))
        for adjacency in adjacencies:
            adjacency.carry_over(old, ids.count, ranks, new)
        if kept is not None:
            renumbering = self.renumbering(kept)
            new.span().ends[:] = renumbering[new.span().ends]
            for adjacency in adjacencies:
                adjacency.renumber(kept, renumbering)
            ids, last_seen = ids.subset(kept), last_seen[kept]
        self.pairs.carry_over(old, ranks, new, renumbered=kept is not None)

        def switch() -> None:
            self.log, self.ids, self.last_seen = new, ids, last_seen
            follow()

        return switch

    def _number(self, src: Array, dst: Array, skip: Array | None) -> Array:
        self.fix_kind(isinstance(src, pa.Array))
        ends = self.ids.number(src, dst, skip)
        if self.clock.window is not None:
            self.last_seen = with_room(self.last_seen, self.ids.count, NO_TIME)
        return ends

    def _screen(self, events: Events) -> tuple[Batch, Screening]:
        """Upload the columns beside the ids, see what they hold, and move the clock."""
        upload, delete, weight = self.backend.upload, events.delete, events.weight
        batch = Batch(
            len(events),
            None if delete is None else upload(delete),
            None if weight is None else upload(weight),
            ticks := None if events.time is None else self._ticks(events.time),
        )
        given = None if events.time is None else rescale(events.time, self.clock.digits).ticks
        windowed = self.clock.window is not None
        if windowed and ticks is not None:
            screening = self.backend.screen_events(batch, self.clock.as_window())
        elif on_device(delete) or on_device(weight) or on_device(given):
            screening = self.backend.screen_events(batch, None)
        else:
            screening = screen_on_host(Batch(batch.size, delete, weight, given))
            if batch.delete is not delete:
                screening = screening._replace(skip=batch.delete)
        if ticks is not None:
            self._move_clock(screening.latest)
        elif self.clock.now is None and screening.adds and (windowed or self.clock.half_life):
            raise InputError(
                f"a {'window' if windowed else 'half-life'} needs times: pass {Option('time')}, "
                "or call advance() first"
            )
        return batch, screening

    def _ticks(self, time: Times) -> Array:
        """The times in the clock's ticks, which become finer first if they must."""
        clock = self.clock
        if time.digits > clock.digits:
            if (stored := self.log.span().time) is not None:
                self.log.columns = self.log.columns._replace(
                    time=clock.finer_ticks(stored, time.digits)
                )
            self.last_seen = clock.finer_ticks(self.last_seen, time.digits)
            self._expiry, self._census = ExpiryQueue(), Census()
            self.clock = clock.finer(time.digits)
        if clock.now is None:
            self.clock = replace(self.clock, dates=time.dates)
        return self.backend.upload(rescale(time, self.clock.digits).ticks)

    def _move_clock(self, latest: int) -> None:
        if self.clock.now is None or latest > self.clock.now:
            self.clock = replace(self.clock, now=latest)

    def _expired(self, size: int, staged: tuple[int, int, bool] | None) -> list[Doomed]:
        if self.clock.window is None or not size:
            return []
        return list(map(Doomed, self._expiry.pop(self.log, size, self.clock.horizon, staged)))
