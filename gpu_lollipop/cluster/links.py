"""Connections that stay open between a client and its workers, and among the workers.

A task takes Dask's scheduler tens of milliseconds, and a refresh has dozens of rounds. So these go
straight to the port that each worker already listens on, with its protocol and its security.
"""

from __future__ import annotations

import asyncio
import io
import pickle
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle
import numpy as np
from distributed.comm import connect
from distributed.protocol.serialize import ToPickle

from gpu_lollipop.algorithms.vertices import Vertices
from gpu_lollipop.backend import select
from gpu_lollipop.base.arrays import Array, on_device, to_host
from gpu_lollipop.base.errors import ClusterError

HANDLER = "gpu_lollipop_link"
CLIENT = -1  # its rank
# An array of this many bytes is worth a frame of its own, which spares the receiver a copy.
SMALLEST_FRAME = 1 << 16
SILENCE_SECONDS = 1.0

type Packet = tuple[bytes, list[Array]]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Whatever is on a device travels by the host, since a client need not have one."""

    def reducer_override(self, value: Any) -> Any:
        if on_device(value):
            return np.asarray, (to_host(value),)
        if isinstance(value, Vertices):
            return _host_vertices, (value.ids,)
        if isinstance(value, BaseException):  # whose constructor may want other arguments
            return _error, (type(value), value.args, vars(value), value.__cause__)
        return super().reducer_override(value)


def _host_vertices(ids: Array) -> Vertices:
    return Vertices(select("cpu"), ids, None)


def _error(
    kind: type[BaseException], args: Any, fields: dict[str, Any], cause: BaseException | None
) -> BaseException:
    error = kind.__new__(kind, *args)
    error.args, error.__cause__ = args, cause
    vars(error).update(fields)
    return error


def pack(message: Any, copy: bool = True) -> Packet:
    """Without a `copy`, its arrays must never be written again: they may still be on their way."""
    file, frames = io.BytesIO(), []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if len(data := buffer.raw()) >= SMALLEST_FRAME:
            frames.append(np.array(data, copy=copy))
        return len(data) < SMALLEST_FRAME

    _Pickler(file, 5, stays_inside).dump(message)
    return file.getvalue(), frames


def unpack(packet: Packet) -> Any:
    return pickle.loads(packet[0], buffers=packet[1])


class Links:
    """One member's links, by the rank at the far end.

    Dask's event loop runs the coroutines, and one other thread sends and receives. Each message
    bears the number of the call that it belongs to, so what a failed call left unread is dropped.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, token: str, addresses: list[str]) -> None:
        self.token, self.addresses, self.bytes_sent = token, addresses, 0
        self.comms: dict[int, Any] = {}
        self.lost: list[int] = []
        self._loop = loop
        self._inboxes: defaultdict[int, deque[tuple[int, Packet]]] = defaultdict(deque)
        self._news: SimpleQueue[None] = SimpleQueue()
        self._turns: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._tasks: set[asyncio.Task[None]] = set()

    async def dial(self, rank: int, own_rank: int, security: dict[str, Any]) -> None:
        comm = await connect(self.addresses[rank], **security)
        hello = {"sender": own_rank, "rank": rank, "addresses": self.addresses}
        await comm.write({"op": HANDLER, "reply": False, "token": self.token, **hello})
        if refusal := await comm.read():
            comm.abort()
            raise ClusterError(refusal)
        self.comms[rank] = comm
        self._start(self.listen(rank))

    async def listen(self, rank: int) -> None:
        comm = self.comms[rank]
        comm.allow_offload = False  # a packet is bytes already
        try:
            while True:
                self._inboxes[rank].append((await comm.read())["message"])
                self._news.put(None)
        except OSError:
            comm.abort()
        finally:
            self.lose(rank)

    def lose(self, rank: int) -> None:
        self.lost.append(rank)
        self._news.put(None)

    def send(self, call: int, packets: Mapping[int, Packet]) -> None:
        """To all of these ranks or, if Ctrl-C comes first, to none."""

        def write_all() -> None:
            for rank, packet in packets.items():
                self._start(self._write(rank, (call, packet)))

        self.bytes_sent += sum(
            len(head) + sum(each.nbytes for each in rest) for head, rest in packets.values()
        )
        self._loop.call_soon_threadsafe(write_all)

    def receive(
        self, rank: int, call: int, in_silence: Callable[[], None] = lambda: None
    ) -> tuple[int, Packet]:
        """The next message of this call or a later one. Any link that is lost ends the wait."""
        inbox = self._inboxes[rank]
        while True:
            if inbox and (message := inbox.popleft())[0] >= call:
                return message
            if not inbox:
                self.check()
                try:
                    self._news.get(timeout=SILENCE_SECONDS)
                except Empty:
                    in_silence()

    def check(self) -> None:
        if self.lost:
            rank = self.lost[0]
            who = "the client" if rank == CLIENT else f"the worker at {self.addresses[rank]}"
            raise ClusterError(
                f"{who} was lost, and the graph with it; carry on from a checkpoint or a saved "
                "graph, on any number of workers"
            )

    def close(self) -> None:
        if not self._loop.is_closed():
            for comm in list(self.comms.values()):
                self._loop.call_soon_threadsafe(comm.abort)

    async def _write(self, rank: int, message: tuple[int, Packet]) -> None:
        try:
            async with self._turns[rank]:
                await self.comms[rank].write({"message": ToPickle(message)})
        except OSError:
            self.lose(rank)

    def _start(self, coroutine: Any) -> None:
        task = self._loop.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
