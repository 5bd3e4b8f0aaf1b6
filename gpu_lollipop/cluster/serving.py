"""On a worker: keeps one object for a client, and runs the client's calls on it in turn."""

from __future__ import annotations

import asyncio
import threading
import traceback
from contextlib import suppress
from typing import Any, NamedTuple

from gpu_lollipop.backend import set_threads
from gpu_lollipop.base.errors import ClusterError, InputError
from gpu_lollipop.cluster.differences import LastFrames
from gpu_lollipop.cluster.links import CLIENT, HANDLER, Links, Packet, pack, unpack
from gpu_lollipop.cluster.peers import PeerFailedError, Peers


class Call(NamedTuple):
    method: Any  # its name; or at first, the class to make the object from
    args: tuple[Any, ...]
    answers: bool  # whether the client wants this worker's result
    question: str | None  # if the result never changes, and may be like this question's last
    after_failure: bool  # the last call may have stopped at different points on different workers


class Reply(NamedTuple):
    result: Any = None
    error: Exception | None = None


def install(dask_worker: Any) -> None:
    sessions: dict[str, Links] = {}

    async def accept(comm: Any, token: str, sender: int, rank: int, addresses: list[str]) -> None:
        links = sessions.setdefault(
            token, Links(asyncio.get_running_loop(), token, list(addresses))
        )
        links.comms[sender] = comm
        if sender != CLIENT:
            await comm.write(None)
            return await links.listen(sender)
        try:
            # The client dials the workers one by one, so those before this one are ready for it.
            for other in range(rank):
                try:
                    await links.dial(other, rank, dask_worker.connection_args)
                except OSError:
                    await comm.write(f"{addresses[rank]} cannot reach {addresses[other]}")
                    return
            await comm.write(None)
            server = _Server(links, rank, dask_worker.state.nthreads)
            threading.Thread(target=server.run, daemon=True).start()
            await links.listen(CLIENT)
        finally:
            del sessions[token]
            links.close()

    dask_worker.handlers.setdefault(HANDLER, accept)


class _Server:
    def __init__(self, links: Links, rank: int, threads: int) -> None:
        self._links, self._peers, self._threads = links, Peers(links, rank), threads
        self._held: Any = None
        self._last = LastFrames()
        self._fault: Exception | None = None

    def run(self) -> None:
        links, peers = self._links, self._peers
        set_threads(self._threads)
        with suppress(ClusterError):
            while True:
                peers.call, packet = links.receive(CLIENT, 0)
                links.send(peers.call, {CLIENT: self._answer(packet)})
        links.close()
        if self._held is not None:
            self._held.close()

    def _answer(self, packet: Packet) -> Packet:
        try:
            if self._fault:
                raise self._fault
            call = unpack(packet)
            if self._held is None:
                self._held, result = call.method(self._peers, *call.args), None
            else:
                if call.after_failure:
                    self._held.recover()
                    self._last.clear()  # the client may not have had them
                result = getattr(self._held, call.method)(*call.args)
            # Nothing here changes until the client has had this and calls again.
            head, frames = pack(Reply(result if call.answers else None), copy=False)
            return head, self._last.reduced(call.question, frames) if call.question else frames
        except Exception as error:
            self._peers.give_up()
            if isinstance(error, MemoryError):  # which may have struck anywhere
                self._fault = error
            if not isinstance(error, InputError | PeerFailedError):
                error.add_note(f"On the worker:\n{traceback.format_exc()}")
            try:
                return pack(Reply(error=error))
            except Exception:  # a user's exception may hold anything
                error.__cause__ = None
                return pack(Reply(error=error))
