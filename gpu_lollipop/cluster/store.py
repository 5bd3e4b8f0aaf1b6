"""One worker's store: its share of the edges, and everything by vertex.

An edge lives on the worker that a hash of its two ids names, so deletes, parallel edges and expiry
are that worker's alone. A batch arrives as one slice on each worker, in order. Each numbers its
slice and sends the rows on to their owners. The clock, the vertices' numbers and the counts come
out as they would on one machine.
"""

from __future__ import annotations

import re
from dataclasses import astuple
from itertools import pairwise
from typing import Any

import numpy as np

from gpu_lollipop.base import arrow, hashing
from gpu_lollipop.base.arrays import Array, module_of, to_host
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.cluster.peers import Peers
from gpu_lollipop.cluster.serials import Serials
from gpu_lollipop.data.columns import common_ids
from gpu_lollipop.data.events import Events, join
from gpu_lollipop.data.times import Times
from gpu_lollipop.engine.log import Doomed
from gpu_lollipop.engine.store import Counts, Repair, Store
from gpu_lollipop.primitives.buffers import distinct, fetch, packed, unpacked
from gpu_lollipop.primitives.layout import Batch, Edges, Screening

_KEY = hashing.key(0, "owner")
# What a column holds for the rows of a slice that lacks it.
_DEFAULTS = {"delete": False, "weight": 1.0}

type Columns = dict[str, Array]


class SharedStore(Store):
    team: Peers

    def __init__(self, team: Peers, *args: Any) -> None:
        super().__init__(*args)
        self.team, self.short_cuts = team, False
        self._serials = Serials(self.backend.xp)
        self._next_serial = 0
        self._extent = 0, 0

    @property
    def extent(self) -> tuple[int, int]:
        return self._extent

    def serials(self, edges: Array) -> Array:
        return self._serials.of(edges)

    def by_serial(self, serials: Array) -> Edges:
        xp, size = self.backend.xp, self.log.size
        nearest = [self._serials.first_from(serial, size) for serial in serials.tolist()]
        places = xp.asarray(nearest, np.int64)
        found = (places < size).nonzero()[0]
        found = found[self.serials(places[found]) == serials[found]]
        rows = self._joined(self.team.everyones(_columns(self.log.take(places[found]), at=found)))
        order = xp.argsort(rows["at"])
        return edges_of({name: column[order] for name, column in rows.items()})

    def piece(self, first: int, stop: int, name: str) -> tuple[Array, Array, list[int]]:
        """Of the live edges in this range of serials: a column, the serials, and any next one."""
        log = self.log
        low, high = (self._serials.first_from(serial, log.size) for serial in (first, stop))
        edges = low + log.span(low, high).alive.nonzero()[0]
        following = self.serials(self.backend.xp.arange(high, min(high + 1, log.size))).tolist()
        return _columns(log.columns)[name][edges], self.serials(edges), following

    def take_in(self, edges: Edges) -> None:
        """Append saved edges, given as one slice on each worker."""
        edges = Edges._make(c if c is None else self.backend.upload(c) for c in edges)
        sizes, log = self.team.everyones(len(edges.alive)), self.log
        ends = (arrow.select(self.ids.values, edges.ends[side::2]) for side in (0, 1))
        rows = _columns(edges, serial=self._serials_of(sizes))
        rows = self._joined(self.team.deal(self._dealt(rows, self._owners(*ends))))
        edges, size = edges_of(rows), log.size + len(rows["serial"])
        room = log.room(size - log.size, edges.weight is not None, edges.time is not None)
        for space, column in zip(room, edges, strict=True):
            if space is not None:
                space[:] = column
        self._serials.write(log.size, rows["serial"])
        log.commit(size, [])
        self._extent = self._extent[0] + sum(sizes), 0

    def _stage(self, events: Events) -> Repair:
        rows, late, weighted = self._screen_slices(events)
        try:
            rows["ends"] = self._number_slices(events, rows.pop("skip", None))
        except InputError as error:  # whose row is not the batch's
            raise InputError(re.sub(r"^row \d+: ", "", error.wording)) from None
        owners = self._owners(events.src, events.dst)
        if late:  # these adds go to nobody
            owners[rows["late"]] = self.team.size
        rows.pop("late", None)
        unsigned = self.ids.mark()[1]
        parts = [(part, weighted, unsigned) for part in self._dealt(rows, owners)]
        received, weights, signs = zip(*self.team.deal(parts), strict=True)
        self._agree_on_sign(set(signs) - {None})
        self._tallied = len(events), late
        return self._stage_own(self._joined(received), any(weights))

    def _screen_slices(self, events: Events) -> tuple[Columns, int, bool]:
        """Move the clock through every slice, and screen this one when its turn comes."""
        time = events.time if len(events) else None
        latest = time and Times(to_host(time.ticks.max()).reshape(1), time.digits, time.dates)
        slices = self.team.everyones((len(events), arrow.is_text(events.src), latest))
        for size, text, latest in slices:
            if size:
                self.fix_kind(text)
            if latest is not None:
                self._ticks(latest)  # so that all count in the finest
        sizes = [size for size, _, _ in slices]
        rows, late, weighted = {"serial": self._serials_of(sizes)}, 0, False
        for rank, (size, _, latest) in enumerate(slices):
            if size and rank == self.team.rank:
                batch, screening = self._screen(events)
                skip, late, weighted = screening.skip, screening.late, screening.weighted
                rows |= {"skip": skip, "horizons": screening.horizons, **batch._asdict()}
                if late:
                    rows["late"] = skip if batch.delete is None else skip & ~batch.delete
            elif latest is not None:
                self._move_clock(fetch(self._ticks(latest)[0])[0])
        rows = {name: each for name, each in rows.items() if name != "size" and each is not None}
        return rows, late, weighted

    def _number_slices(self, events: Events, skip: Array | None) -> Array:
        """Each row's packed ends. All workers take in the new ids of each slice in turn."""
        xp = self.backend.xp
        ends = self._found(events.src, events.dst)
        unknown = ((ends[::2] | ends[1::2]) < 0).nonzero()[0]
        src, dst = (self._pick(ids, unknown) for ids in (events.src, events.dst))
        fresh = type(self.ids)(self.backend)
        if len(unknown):
            fresh.number(src, dst, None if skip is None else skip[unknown])
        if news := [ids for ids in self.team.everyones(fresh.values) if len(ids)]:
            if (alike := common_ids(news)) is None:
                raise _mixed_signs()
            self._number(new := join(alike), new, None)
            packed(ends)[unknown] = packed(self._found(src, dst))
        return xp.asarray(packed(ends))

    def _found(self, src: Array, dst: Array) -> Array:
        if not len(src):
            return self.backend.xp.zeros(0, np.int32)
        return self.ids.number(src, dst, self.backend.xp.ones(len(src), bool))

    def _pick(self, ids: Array, rows: Array) -> Array:
        return arrow.select(ids if arrow.is_text(ids) else self.backend.upload(ids), rows)

    def _agree_on_sign(self, signs: set[bool]) -> None:
        """Even a delete that matches nothing settles it, and only one worker has seen that."""
        if len(signs) > 1:
            raise _mixed_signs()
        if signs and self.ids.mark()[1] is None:
            self.ids.roll_back((self.ids.count, signs.pop()))

    def _stage_own(self, rows: Columns, weighted: bool) -> Repair:
        log, size = self.log, len(rows["ends"])
        if not size:
            log.room(0, weighted, self.clock.now is not None)
            return self._committing(log.size, self._expired(log.size, None))
        batch = Batch(size, *map(rows.get, ("delete", "weight", "ticks")))
        screening = Screening(None, None, size, 0, False, 0, None)
        if batch.delete is not None:
            screening = self.backend.screen_events(Batch(size, batch.delete, None, None), None)
            rows["serial"] = rows["serial"][~batch.delete]
        self._serials.write(log.size, rows["serial"])
        screening = screening._replace(horizons=rows.get("horizons"), weighted=weighted)
        return self._stage_numbered(batch, screening, unpacked(rows["ends"]))

    def advance(self, time: Times) -> None:
        self._tallied = 0, 0
        super().advance(time)

    def _committing(self, size: int, doomed: list[Doomed], *_: int) -> Repair:
        log, first, before = self.log, self.log.size, astuple(self.counts)
        commit_own = super()._committing(size, doomed, *self._tallied)
        self.team.everyones(None)  # none commits unless all can

        def commit() -> None:
            commit_own()
            own = [*np.subtract(astuple(self.counts), before), log.size, log.dead]
            *gains, size, dead = self.team.combine(np.array(own)).tolist()
            self.counts, self._extent = Counts(*np.add(before, gains).tolist()), (size, dead)
            if self.clock.window is not None:
                seen = distinct(log.span(first).ends)
                self.backend.xp.maximum.at(
                    self.last_seen, *self.team.joined(seen, self.last_seen[seen])
                )

        return commit

    def _compact(self, kept: Array | None, follow: Repair) -> Repair:
        serials, live = Serials(self.backend.xp), self.live
        serials.write(0, self.serials(self.log.span().alive.nonzero()[0]))
        switch_own = super()._compact(kept, follow)

        def switch() -> None:
            switch_own()
            self._serials, self._extent = serials, (live, 0)

        return switch

    def _serials_of(self, sizes: list[int]) -> Array:
        """For this worker's slice. A refused batch leaves a gap, which does no harm."""
        first, rank = self._next_serial + sum(sizes[: self.team.rank]), self.team.rank
        self._next_serial += sum(sizes)
        return self.backend.xp.arange(first, first + sizes[rank], dtype=np.int64)

    def _owners(self, src: Array, dst: Array) -> Array:
        """By id and not by vertex, which renumbering would change. Either way round is the same."""
        xp, (one, other) = self.backend.xp, map(self._keys, (src, dst))
        pair = (xp.minimum(one, other) << np.int64(31)) + xp.maximum(one, other)
        share = hashing.random_bits(pair, _KEY) >> np.uint64(32)
        return (share * np.uint64(self.team.size) >> np.uint64(32)).astype(np.uint16)

    def _keys(self, ids: Array) -> Array:
        if arrow.is_text(ids):
            from gpu_lollipop.cpu_fallback import texts

            ids = texts.hash_texts(*texts.column(ids), 0) if len(ids) else np.zeros(0, np.int64)
        return self.backend.upload(ids).astype(np.int64, copy=False)

    def _dealt(self, rows: Columns, owners: Array) -> list[Columns]:
        xp = self.backend.xp
        order = xp.argsort(owners, kind="stable")
        cuts = xp.searchsorted(owners[order], xp.arange(self.team.size + 1, dtype=np.uint16))
        return [
            {name: column[order[first:stop]] for name, column in rows.items()}
            for first, stop in pairwise(cuts.tolist())
        ]

    def _joined(self, parts: Any) -> Columns:
        return {name: self.backend.upload(column) for name, column in joined_rows(parts).items()}


def joined_rows(parts: list[Columns]) -> Columns:
    parts = [part for part in parts if len(part["ends"])] or parts[:1]
    return {
        name: join(
            [
                part[name] if name in part else np.full(len(part["ends"]), _DEFAULTS[name])
                for part in parts
            ]
        )
        for name in {name for part in parts for name in part}
    }


def edges_of(rows: Columns) -> Edges:
    alive = module_of(rows["ends"]).ones(len(rows["ends"]), bool)
    return Edges(unpacked(rows["ends"]), alive, rows.get("weight"), rows.get("time"))


def _columns(edges: Edges, **more: Array) -> Columns:
    columns = {"ends": packed(edges.ends), "weight": edges.weight, "time": edges.time, **more}
    return {name: column for name, column in columns.items() if column is not None}


def _mixed_signs() -> InputError:
    return InputError(
        "negative ids and ids of 2**63 or more cannot share a graph; give the ids as text"
    )
