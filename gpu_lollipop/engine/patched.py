"""A column by vertex that never changes, and whose next version costs only what differs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpu_lollipop.base.arrays import Array, module_of
from gpu_lollipop.primitives.buffers import with_room

# With this many patches for each vertex, a new base is made. Each patch then pays for copying 8
# items, and the patches never take much memory beside the base.
MOST_PATCHES = 1 / 8


class Patches(NamedTuple):
    """On the host, oldest first. A vertex may repeat."""

    vertices: Array
    values: Array


_NO_PATCHES = Patches(np.zeros(0, np.int32), np.zeros(0, bool))


class Patched:
    """A base, zeros up to `length`, and the first `count` patches of a buffer that versions share.

    The base is never written and the buffer only behind its end, so readers need no lock.
    """

    __slots__ = ("_base", "_buffer", "_count", "_whole", "length")

    def __init__(self, base: Array, length: int = 0) -> None:
        self._base, self.length = base, length or len(base)
        self._buffer, self._count = _NO_PATCHES, 0
        self._whole = base if self.length == len(base) else None

    def whole(self) -> Array:
        """As one array, which must not be written to."""
        if self._whole is None:
            base, count = self._base, self._count
            whole = module_of(base).zeros(self.length, base.dtype)
            whole[: len(base)] = base
            if count:
                whole.put(self._buffer.vertices[:count], self._buffer.values[:count])
            self._whole = whole
        return self._whole

    def patched(self, patches: Patches, length: int) -> Patched:
        """The next version. Only the latest may be patched, and only once."""
        first, stop = self._count, self._count + len(patches.vertices)
        if first == stop and length == self.length:
            return self
        vertices, values = self._buffer if first else (column[:0] for column in patches)
        vertices, values = with_room(vertices, stop), with_room(values, stop)
        vertices[first:stop], values[first:stop] = patches
        later = Patched(self._base, length)
        later._buffer, later._count, later._whole = Patches(vertices, values), stop, None
        return later if stop <= MOST_PATCHES * length else Patched(later.whole())

    def since(self, earlier: Patched) -> Patches | None:
        """What leads from an earlier version to this one, if they have one base."""
        if earlier._base is not self._base or earlier._count > self._count:
            return None
        between = slice(earlier._count, self._count)
        return Patches(self._buffer.vertices[between], self._buffer.values[between])
