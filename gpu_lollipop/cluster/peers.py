"""What workers do together within one call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from gpu_lollipop.base.arrays import Array, module_of
from gpu_lollipop.cluster.links import Links, pack, unpack
from gpu_lollipop.engine.team import Operation, Team

# Past this many bytes, each worker reduces one slice of an array. That takes two exchanges, but a
# worker then sends under twice the array, however many others there are.
MOST_SENT_WHOLE = 1 << 16


class PeerFailedError(Exception):
    """Another worker has given this call up, and will tell the client why."""


class Peers(Team):
    def __init__(self, links: Links, rank: int) -> None:
        self.links, self.rank, self.size = links, rank, len(links.addresses)
        self.call = self.exchanges = 0
        self._others = [other for other in range(self.size) if other != rank]

    def total(self, count: int) -> int:
        return sum(self.everyones(count))

    def combine(self, array: Array, operation: Operation = "add") -> Array:
        step = getattr(module_of(array), operation)
        parts = self._parts(array, True, step)
        return parts[0] if len(parts) == 1 else step(*parts)

    def add_to(self, total: Array, own: Array) -> None:
        """As `total += combine(own)`, with no copies, for an `own` that is not written again."""
        for part in self._parts(own, False, module_of(own).add):
            total += part

    def _parts(self, array: Array, copy: bool, step: Any) -> list[Array]:
        """One or two arrays, which reduce to what all the workers' do."""
        xp = module_of(array)
        if self.size <= 2:
            return list(map(xp.asarray, self.everyones(array, copy)))
        if array.nbytes <= MOST_SENT_WHOLE:
            return [reduce(step, map(xp.asarray, self.everyones(array)))]
        slices = self.deal([array[rows] for rows in even_slices(len(array), self.size)])
        return list(self.joined(reduce(step, map(xp.asarray, slices))))

    def joined(self, *columns: Array) -> tuple[Array, ...]:
        xp = module_of(columns[0])
        parts = zip(*self.everyones(columns), strict=True)
        return tuple(xp.concatenate(list(map(xp.asarray, each))) for each in parts)

    def everyones(self, own: Any, copy: bool = True) -> list[Any]:
        """Each worker's value, by rank."""
        self.links.send(self.call, dict.fromkeys(self._others, pack(own, copy)))
        return self._answers(own)

    def deal(self, parts: Sequence[Any]) -> list[Any]:
        """Send each worker its part, and return what each has sent to this one.

        The parts are not copied, so none may be written before another exchange has ended.
        """
        self.links.send(
            self.call, {other: pack(parts[other], copy=False) for other in self._others}
        )
        return self._answers(parts[self.rank])

    def fold(self, own: Array, merge: Callable[[Array, Array], Array]) -> list[Array]:
        """Merge the workers' arrays in a tree. The first gets the last two, and the others none."""
        held, step = [own], 1
        while step < self.size:
            own = merge(*held) if len(held) > 1 else own
            if self.rank & step:
                self.links.send(self.call, {self.rank - step: pack(own)})
                return []
            others = [self._from(self.rank + step)] if self.rank + step < self.size else []
            held, step = [own, *map(module_of(own).asarray, others)], 2 * step
        return held

    def give_up(self) -> None:
        """Release those that wait for this worker."""
        self.links.send(self.call, dict.fromkeys(self._others, pack(PeerFailedError())))

    def _answers(self, own: Any) -> list[Any]:
        self.exchanges += 1
        return [own if rank == self.rank else self._from(rank) for rank in range(self.size)]

    def _from(self, rank: int) -> Any:
        message = unpack(self.links.receive(rank, self.call)[1])
        if isinstance(message, PeerFailedError):
            raise message
        return message


def even_slices(length: int, count: int) -> list[slice]:
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]
