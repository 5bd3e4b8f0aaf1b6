"""A result's arrays, sent as their differences from the last result's. Ids seldom differ at all."""

from __future__ import annotations

from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from gpu_lollipop.base.arrays import Array

_WORD = np.dtype(np.int64)
# A changed word is sent with its place, and is slower to put there than to copy.
MOST_CHANGED_SHARE = 1 / 8


class Difference(NamedTuple):
    shared: int  # bytes at the start that both arrays have
    places: Array
    words: Array
    rest: Array

    @property
    def nbytes(self) -> int:
        return int(self.places.nbytes + self.words.nbytes + self.rest.nbytes)


class LastFrames(dict[str, list[Array]]):
    """By the question that they answered. Both ends keep one, and neither writes to its arrays."""

    def reduced(self, question: str, frames: list[Array]) -> list[Array | Difference]:
        earlier, self[question] = self.get(question, [])[: len(frames)], frames
        return [_reduced(*pair) for pair in zip_longest(frames, earlier)]

    def restored(self, question: str, frames: list[Array | Difference]) -> list[Array]:
        earlier = self.get(question, [])[: len(frames)]
        self[question] = [_restored(*pair) for pair in zip_longest(frames, earlier)]
        return self[question]


def _reduced(new: Array, old: Array | None) -> Array | Difference:
    if old is None:
        return new
    shared = min(len(new), len(old)) // _WORD.itemsize * _WORD.itemsize
    words = new[:shared].view(_WORD)
    changed = words != old[:shared].view(_WORD)
    if np.count_nonzero(changed) > MOST_CHANGED_SHARE * len(changed):
        return new
    places = changed.nonzero()[0]
    return Difference(shared, places, words[places], new[shared:])


def _restored(new: Array | Difference, old: Array) -> Array:
    if not isinstance(new, Difference):
        return new
    if len(old) == new.shared and not new.nbytes:
        return old
    whole = np.concatenate([old[: new.shared], new.rest])
    whole[: new.shared].view(_WORD)[new.places] = new.words
    return whole
