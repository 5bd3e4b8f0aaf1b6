"""One id spelled in two ways: hex digits in either case, invisible marks, or Unicode's forms."""

from __future__ import annotations

import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from enum import Flag, auto
from functools import reduce
from operator import or_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_lollipop.base import arrow, hashing
from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.cells import LONGEST_QUOTE
from gpu_lollipop.data.events import Events
from gpu_lollipop.readers.reading import Reading
from gpu_lollipop.readers.sides import separate_sides

# A live input cannot be read twice, and its memory must not grow, so only these are compared.
RECENT_LIVE_IDS = 50_000
# Addresses, hashes, UUIDs, MAC and IPv6 addresses. Without 0x, a short one may be a word.
_HEX = "(?i:(?:left:|right:)?(?:0x[0-9a-f]+|[0-9a-f][0-9a-f:-]{15,}|[0-9a-f:]+::[0-9a-f:]*))"
_INVISIBLE = re.compile("[\xad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_ODD_SPACE = re.compile("(?<! ) *+(?:[\xa0\u2007\u202f] *+)++")
# East Asian keyboards type digits and Latin letters at full width.
_NARROWED = {code + 0xFEE0: code for code in range(128) if chr(code).isalnum()}
_HASHED_IDS = 1 << 13  # at once, which stay in cache
_WIDEST_HASHED = 132  # bytes: a public key in hex
_MULTIPLIERS = hashing.random_bits(np.arange(_WIDEST_HASHED), hashing.key(0, "spellings"))
_SEEN_SLOTS = 1 << 20  # 8 MiB. An id that is pushed out is only compared again.
_FEWEST_MERGED = 1 << 22
_SHORTEST_BARE_HEX = 16
_IN_HEX = np.array([chr(byte) in "0123456789abcdefABCDEFxX:" for byte in range(256)])
# The bytes that start a character which folding may change. Accented Latin letters, Greek,
# Cyrillic, Chinese and Korean start with none of them.
_ODD_BYTES = ((0xC2, 0xC2), (0xCC, 0xCD), (0xD6, 0xE3), (0xEF, 0xFF))
_LOWER_CASE_BIT = 0x20  # digits and most punctuation have it too


class Traits(Flag):
    """What a column's bytes show, in a few quick passes that spare most inputs the search."""

    NONE = 0
    ODD_CHARACTER = auto()
    UPPER_HEX = auto()
    LOWER_CASE = auto()

    @property
    def allow_twins(self) -> bool:
        return Traits.ODD_CHARACTER in self or (Traits.UPPER_HEX | Traits.LOWER_CASE) in self


def _odd_bytes(data: Array, highest: int = 0xFF) -> Iterator[Array]:
    for low, high in _ODD_BYTES:
        if low <= highest:
            yield data == low if low == high else data - np.uint8(low) <= high - low


def _has_hex(ids: Array) -> bool:
    data, offsets = arrow.to_bytes(ids)
    if len(data) < 2:
        return False
    second = data[1:].take(offsets[:-1], mode="clip") | np.uint8(_LOWER_CASE_BIT)
    maybe = (second - np.uint8(ord("0")) <= 10) | (second - np.uint8(ord("a")) < 6)
    ipv6 = b"::" in data[offsets[0] :][:4096].tobytes()  # which may be short
    if maybe.any() and not ipv6:
        maybe &= np.diff(offsets) >= _SHORTEST_BARE_HEX
    rows = np.flatnonzero(maybe | (second == ord("x")))
    # A column of addresses shows itself at once.
    if len(rows) and arrow.matches(arrow.select(ids, rows[:16]), _HEX).any():
        return True
    for bounds, step in ((offsets, 0), (offsets, 2), (offsets[1:], -1)):
        rows = rows[_IN_HEX.take(data.take(bounds[rows] + step, mode="clip"))]
    return bool(len(rows) and arrow.matches(arrow.select(ids, rows), _HEX).any())


def traits_of(ids: Array, traits: Traits = Traits.NONE) -> Traits:
    """Those of the ids, added to the ones that are known."""
    if not arrow.is_text(ids) or not len(ids):
        return traits
    data, offsets = arrow.to_bytes(ids)
    data = data[offsets[0] : offsets[-1]]
    highest = int(data.max(initial=0))
    if highest >= ord("a"):
        traits |= Traits.LOWER_CASE
    if any(mask.any() for mask in _odd_bytes(data, highest)):
        traits |= Traits.ODD_CHARACTER
    capitals = Traits.UPPER_HEX not in traits and not _common_bits(data) & _LOWER_CASE_BIT
    if capitals and _has_hex(ids):
        traits |= Traits.UPPER_HEX
    return traits


def _common_bits(data: Array) -> int:
    """The bits that every byte has, taken eight bytes at a time."""
    whole = len(data) // 8 * 8
    word = np.bitwise_and.reduce(data[:whole].view(np.uint64), keepdims=True)
    return int(np.bitwise_and.reduce(np.concatenate([word.view(np.uint8), data[whole:]])))


def _fold_text(text: str) -> str:
    def space(found: re.Match[str]) -> str:
        return " " if found.start() and found.end() < len(found.string) else ""

    plain = _ODD_SPACE.sub(space, _INVISIBLE.sub("", text)).translate(_NARROWED)
    return unicodedata.normalize("NFC", plain) or text


def _without_odd_characters(ids: Array) -> Array:
    data, offsets = arrow.to_bytes(ids)
    data = data[offsets[0] : offsets[-1]]
    masks = list(_odd_bytes(data, int(data.max(initial=0))))
    if not masks or not len(places := np.flatnonzero(reduce(or_, masks)) + offsets[0]):
        return ids
    odd = np.zeros(len(ids), bool)
    odd[np.searchsorted(offsets, places, "right") - 1] = True
    texts = arrow.strings(list(map(_fold_text, arrow.select(ids, odd).to_pylist())))
    return pc.replace_with_mask(ids, arrow.from_numpy(odd), texts)


def _with_lower_hex(ids: Array) -> Array:
    return pc.if_else(arrow.from_numpy(arrow.matches(ids, _HEX)), pc.ascii_lower(ids), ids)


def folded(ids: Array) -> Array:
    """Each id in one spelling: hex in lower case, composed, with plain spaces and no marks."""
    if not traits_of(ids) & (Traits.ODD_CHARACTER | Traits.UPPER_HEX):
        return ids
    coded = pc.dictionary_encode(arrow.as_text(ids))
    return _with_lower_hex(_without_odd_characters(coded.dictionary)).take(coded.indices)


def _without_most_repeats(columns: Iterable[Array]) -> Iterator[Array]:
    """Addresses have one length, so they are hashed as rows of words, far faster than as text."""
    seen = np.zeros(_SEEN_SLOTS, np.uint64)
    for column in columns:
        for ids in (column[at : at + _HASHED_IDS] for at in range(0, len(column), _HASHED_IDS)):
            data, offsets = arrow.to_bytes(ids)
            width = int(offsets[1] - offsets[0])
            if not 4 <= width <= _WIDEST_HASHED or (np.diff(offsets) != width).any():
                yield ids
                continue
            rows = data[offsets[0] : offsets[-1]].reshape(len(ids), width)
            words = rows[:, : width // 4 * 4].view(np.uint32)
            hashes = np.einsum("ij,j->i", words, _MULTIPLIERS[1 : 1 + width // 4])
            hashes += rows[:, -4:].view(np.uint32)[:, 0] * _MULTIPLIERS[0]
            slots = (hashes >> np.uint64(32)).astype(np.int64) & (_SEEN_SLOTS - 1)
            new = seen.take(slots) != hashes
            seen[slots[new]] = hashes[new]
            yield arrow.select(ids, new)


def refuse_twins(columns: Iterable[Array], readings: Sequence[Reading]) -> None:
    """Raise if two of the ids would be one after folding."""
    distinct, waiting, count = arrow.strings([]), [], 0
    for ids in _without_most_repeats(columns):
        waiting.append(ids)
        count += len(ids)
        # Merging ever larger sets keeps both the time and the memory in proportion.
        if count > max(2 * len(distinct), _FEWEST_MERGED):
            distinct, waiting, count = pc.unique(pa.chunked_array([distinct, *waiting])), [], 0
    distinct = pc.unique(pa.chunked_array([distinct, *waiting]))
    plain = _without_odd_characters(distinct)
    if len(pc.unique(pc.ascii_lower(plain))) == len(distinct):  # whichever of them are hex
        return
    coded = pc.dictionary_encode(_with_lower_hex(plain))
    if len(coded.dictionary) == len(distinct):
        return
    codes = arrow.to_numpy(coded.indices)
    code = int(np.argmax(np.bincount(codes) > 1))
    twins = arrow.select(distinct, codes == code)[:2].to_pylist()
    odd = re.sub("^(?:left|right):", "", twins[twins[1] != coded.dictionary[code].as_py()])
    places = ((each, each.line_of and each.line_of(odd)) for each in readings)
    reading, line = next((place for place in places if place[1]), (readings[0], None))
    one, other = (ascii(twin[: 2 * LONGEST_QUOTE]) for twin in twins)
    raise reading.error(
        line,
        f"the ids {one} and {other} look like one id spelled in two ways; "
        f"{Option('ids', 'fold')} makes them one vertex, and {Option('ids', 'exact')} keeps two",
    )


class RecentIds:
    """Looks for twins among the latest ids of a live input."""

    def __init__(self) -> None:
        self._recent: deque[tuple[Array, Traits]] = deque()
        self._count = 0

    def good_start(self, events: Events, reading: Reading) -> tuple[int, InputError | None]:
        """How many events come before the first twin, and the error if there is one."""
        good, step, failure = 0, len(events), None
        while step and good < len(events):
            try:
                self._take(events[good : good + step], reading)
                good += step
            except InputError as error:
                step, failure = step // 2, error
        return good, failure

    def _take(self, events: Events, reading: Reading) -> None:
        while self._recent and self._count - len(self._recent[0][0]) > RECENT_LIVE_IDS:
            self._count -= len(self._recent.popleft()[0])
        events = separate_sides(events) if reading.two_sided else events
        new = [(ids, traits_of(ids)) for ids in (events.src, events.dst)]
        if reduce(or_, (traits for _, traits in [*self._recent, *new])).allow_twins:
            refuse_twins((ids for ids, _ in [*self._recent, *new]), [reading])
        self._recent += new
        self._count += 2 * len(events)
