"""Users' ids to dense vertex numbers, handed out in order of first appearance."""

from __future__ import annotations

import secrets

import numpy as np
import pyarrow as pa

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.primitives.buffers import fetch, with_room
from gpu_lollipop.primitives.layout import IdIndex
from gpu_lollipop.primitives.protocol import Backend

MOST_VERTICES = 2**31 - 2
# Linear probing stays near one probe per lookup up to half full.
SLOTS_PER_ID = 2
# A batch is numbered in slices no longer than the map (or this), so that the table is sized by
# the ids that turn up and not by the batch.
SMALLEST_SLICE = 1 << 16
# A batch with this many times fewer ends than the map has ids can be given room unseen.
SMALL_BATCH = 8
# Ids up to this many times their number get a slot each. That takes one trip to memory and not
# two, keeps ids that are close together in one cache line, and costs at most 32 bytes an id.
SPARSEST_DIRECT = 8
# Whether they are that dense is judged again as their number doubles, once they outgrow the cache.
FEWEST_REVIEWED = 4096


class IntegerIds:
    """64-bit ids. Unsigned ones are kept as the same bits, signed."""

    text = False
    _sparsest_direct = SPARSEST_DIRECT

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.count = 0
        self.unsigned: bool | None = None  # settled by the first id with its top bit set
        self._keys = backend.xp.zeros(0, np.int64)
        self._index: IdIndex | None = None
        self._room = 0  # the count that the index can reach, whatever the new ids are
        self._review_at = 0

    @property
    def keys(self) -> Array:
        """Each vertex's id. Entries are never overwritten, so results may hold on to this."""
        return self._keys[: self.count]

    @property
    def values(self) -> Array:
        return self.keys.view(np.uint64) if self.unsigned else self.keys

    def number(self, src: Array, dst: Array, skip: Array | None) -> Array:
        """Interleaved vertices. Rows in `skip` create none, and give -1 for an unknown id."""
        src, dst = self._backend.upload(src), self._backend.upload(dst)
        unsigned = src.dtype == np.uint64
        if unsigned:
            src, dst = src.view(np.int64), dst.view(np.int64)
        ends, top_bit = self.number_keys(src, dst, skip)
        if top_bit and self.unsigned not in (None, unsigned):
            raise InputError(
                f"row {fetch(((src | dst) < 0).argmax())[0]}: negative ids and ids of 2**63 or "
                "more cannot share a graph; give the ids as text"
            )
        if top_bit:
            self.unsigned = unsigned
        return ends

    def number_keys(self, src: Array, dst: Array, skip: Array | None) -> tuple[Array, bool]:
        """As `number`, for signed keys. Also says whether any has its top bit set."""
        ends = self._backend.xp.empty(2 * len(src), np.int32)
        if 0 < len(src) <= max(SMALLEST_SLICE, self.count):
            return ends, self._number_slice(src, dst, skip, ends)
        first, top_bit = 0, False
        while first < len(src):
            rows = slice(first, first + max(SMALLEST_SLICE, self.count))
            part = ends[2 * rows.start : 2 * rows.stop]
            top_bit |= self._number_slice(
                src[rows], dst[rows], None if skip is None else skip[rows], part
            )
            first = rows.stop
        return ends, top_bit

    def find(self, ids: Array) -> Array:
        """The vertex of each id, or -1. The ids are of this map's dtype."""
        keys = self._backend.upload(ids).view(np.int64)
        ends = self._backend.xp.empty(2 * len(keys), np.int32)
        self._backend.find_ids(self._index_for(self.count), keys, keys, ends)
        return ends[::2]

    def mark(self) -> tuple[int, bool | None]:
        return self.count, self.unsigned

    def roll_back(self, mark: tuple[int, bool | None]) -> None:
        self.count, self.unsigned = mark
        self._index = None

    def subset(self, vertices: Array) -> IntegerIds:
        kept = IntegerIds(self._backend)
        kept._keys, kept.count, kept.unsigned = self._keys[vertices], len(vertices), self.unsigned
        return kept

    def _number_slice(self, src: Array, dst: Array, skip: Array | None, ends: Array) -> bool:
        backend, index = self._backend, self._index_for(self.count or len(ends))
        # Counting the new ids costs a wait, which is spared when there is room even if all are.
        if counted := self.count + len(ends) > self._room:
            backend.find_ids(index, src, dst, ends)
            new = fetch(backend.xp.count_nonzero(ends < 0))[0]  # or fewer
            if self.count + new > MOST_VERTICES:
                raise InputError(f"a graph holds at most {MOST_VERTICES:,} vertices")
            # While a batch is small beside the map, make that room for the next one too.
            new = len(ends) if SMALL_BATCH * len(ends) < self.count else new
            index = self._index_for(min(self.count + new, MOST_VERTICES))
        self.count, top_bit = backend.number_ids(index, self.count, src, dst, skip, ends, counted)
        return top_bit

    def _index_for(self, count: int) -> IdIndex:
        if self._index is None or count > self._room or self.count > self._review_at:
            self._index, xp = None, self._backend.xp
            self._review_at = 2 * self.count + FEWEST_REVIEWED
            self._keys = with_room(self._keys, count)
            self._room = min(len(self._keys), MOST_VERTICES)
            span, direct = self._dense_range()
            slots = 1 << (SLOTS_PER_ID * (self._room - direct)).bit_length()
            index = IdIndex(xp.zeros(span, np.int32), xp.zeros(slots, np.int32), self._keys)
            if self.count:
                self._backend.index_ids(index, self.count)
            self._index = index
        return self._index

    def _dense_range(self) -> tuple[int, int]:
        """How many ids from 0 up get a slot each, and how many of ours are surely among them."""
        if not self.count:
            return 0, 0
        small = self.keys.view(np.uint64) < self._sparsest_direct * self.count
        direct, top = fetch(self._backend.xp.count_nonzero(small), (self.keys * small).max())
        # With room for ids that count upwards.
        return (top + 1 + self._room - self.count, direct) if 2 * direct > self.count else (0, 0)


class TextIds:
    """Text ids, kept on the host: numbered by a 64-bit hash, then compared byte for byte."""

    text = True
    keys = None

    def __init__(self, backend: Backend) -> None:
        # Here, so that a GPU graph with integer ids never waits for Numba to load.
        from gpu_lollipop import cpu_fallback
        from gpu_lollipop.cpu_fallback import texts

        self._backend, self._host, self._texts = backend, cpu_fallback, texts
        self._offsets = np.zeros(1, np.int64)
        self._bytes = np.zeros(0, np.uint8)
        self._hashes = IntegerIds(cpu_fallback)
        self._seed = secrets.randbits(63)

    @property
    def count(self) -> int:
        return self._hashes.count

    @property
    def values(self) -> pa.Array:
        return arrow.from_bytes(self._bytes, self._offsets[: self.count + 1])

    def number(self, src: pa.Array, dst: pa.Array, skip: Array | None) -> Array:
        skip = None if skip is None else self._host.upload(skip)
        columns = self._texts.column(src), self._texts.column(dst)
        known = self.count
        while True:
            src_hash, dst_hash = (self._texts.hash_texts(*c, self._seed) for c in columns)
            ends = self._hashes.number_keys(src_hash, dst_hash, skip)[0]
            if self._store_and_compare(columns, ends, known):
                return self._backend.upload(ends)
            self._reseed(known)

    def find(self, ids: pa.Array) -> Array:
        return self.number(ids, ids, np.ones(len(ids), bool))[::2]

    def mark(self) -> tuple[int, bool | None]:
        return self._hashes.mark()

    def roll_back(self, mark: tuple[int, bool | None]) -> None:
        self._hashes.roll_back(mark)

    def subset(self, vertices: Array) -> TextIds:
        kept = TextIds(self._backend)
        values = arrow.select(self.values, vertices)
        kept.number(values, values, None)
        return kept

    def _store_and_compare(
        self, columns: tuple[tuple[Array, Array], ...], ends: Array, known: int
    ) -> bool:
        if self.count > known:
            most_bytes = sum(int(offsets[-1] - offsets[0]) for offsets, _ in columns)
            self._offsets = with_room(self._offsets, self.count + 1)
            self._bytes = with_room(self._bytes, int(self._offsets[known]) + most_bytes)
            self._texts.append_texts(self._offsets, self._bytes, known, ends, *columns)
        return self._texts.texts_match(self._offsets, self._bytes, ends, *columns)

    def _reseed(self, known: int) -> None:
        """Two ids shared a hash: hash the first `known` again until they are all apart."""
        while True:
            seed = secrets.randbits(63)
            hashes = self._texts.hash_texts(self._offsets[: known + 1], self._bytes, seed)
            rehashed = IntegerIds(self._host)
            rehashed.number_keys(hashes, hashes, None)
            if rehashed.count == known:
                self._hashes, self._seed = rehashed, seed
                return
