"""On the client: one object on each of a cluster's workers, all called together."""

from __future__ import annotations

import secrets
import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from distributed import Client

from gpu_lollipop.base.errors import ClusterError, InputError
from gpu_lollipop.base.version import __version__
from gpu_lollipop.base.wording import Option
from gpu_lollipop.cluster import serving
from gpu_lollipop.cluster.differences import LastFrames
from gpu_lollipop.cluster.links import CLIENT, Links, pack, unpack
from gpu_lollipop.cluster.peers import PeerFailedError
from gpu_lollipop.cluster.serving import Call


class Crew:
    """The workers that are there when it is made. Each holds `kind(peers, *args)` until `close`."""

    def __init__(self, client: Client, kind: type, *args: Any) -> None:
        self.client, self.addresses = client, _ready_workers(client)
        self.size = len(self.addresses)
        self.token = secrets.token_hex(16)
        self.links = Links(client.loop.asyncio_loop, self.token, self.addresses)
        self.settled = True  # the last call was seen to its end, and went alike on every worker
        self._last = LastFrames()
        self._calls, self._ending = 0, "the graph has been closed"
        self.close = weakref.finalize(self, self.links.close)
        try:
            for rank, address in enumerate(self.addresses):
                security = client.connection_args
                try:
                    client.sync(self.links.dial, rank, CLIENT, security)
                except OSError:
                    raise ClusterError(
                        f"the worker at {address} cannot be reached; the client needs a direct "
                        "connection to every worker"
                    ) from None
            self.call(kind, *args)
        except BaseException:
            self.close()
            raise

    def call(self, method: Any, *args: Any, question: str | None = None) -> Any:
        """The same call on every worker, and the first one's result."""
        return self.calls(method, [args] * self.size, [0], question)[0]

    def calls(
        self,
        method: Any,
        args: Sequence[tuple[Any, ...]],
        answering: Sequence[int] | None = None,
        question: str | None = None,
    ) -> list[Any]:
        """With each worker's own arguments. Gives the results of all, or of those `answering`."""
        self.check()
        ranks = range(self.size)
        answering = ranks if answering is None else answering
        calls = [
            Call(method, args[rank], rank in answering, question, not self.settled)
            for rank in ranks
        ]
        try:
            replies = self._replies(dict(enumerate(map(pack, calls))), question)
            errors = [reply.error for reply in replies if reply.error is not None]
            causes = [error for error in errors if not isinstance(error, PeerFailedError)]
            for error in causes:
                # After these, the workers may hold different states.
                alike = len(causes) == self.size and not isinstance(error, MemoryError)
                if isinstance(error, ClusterError) or not (alike or isinstance(error, InputError)):
                    raise self._fatal(error) from error
        except ClusterError as error:
            self._ending = str(error)
            self.close()
            raise
        self.settled = len(causes) in (0, self.size)
        if causes:
            raise causes[0]
        return [replies[rank].result for rank in answering]

    def check(self) -> None:
        if not self.close.alive:
            raise ClusterError(self._ending)
        _check_running(self.client)
        self.links.check()

    def take_roll(self) -> None:
        """A worker that has frozen keeps its links open, but the scheduler misses its heartbeat."""
        _check_running(self.client)
        with suppress(OSError):  # without their scheduler, the workers close
            known = self.client.nthreads()
            for rank in (rank for rank, each in enumerate(self.addresses) if each not in known):
                self.links.lose(rank)

    def _replies(self, packets: dict[int, Any], question: str | None) -> list[serving.Reply]:
        self.settled, self._calls = False, self._calls + 1
        self.links.send(self._calls, packets)
        replies = [self.links.receive(rank, self._calls, self.take_roll)[1] for rank in packets]
        head, frames = replies[0]
        if question and frames:
            replies[0] = head, self._last.restored(question, frames)
        return list(map(unpack, replies))

    def _fatal(self, error: Exception) -> ClusterError:
        if isinstance(error, ClusterError):
            return ClusterError(str(error))
        cause = "is out of memory" if isinstance(error, MemoryError) else f"raised {error!r}"
        return ClusterError(f"a worker {cause}, and the graph is lost")


def _check_running(client: Client) -> None:
    if client.status != "running":
        raise ClusterError("the cluster's client is closed, or has lost its scheduler")


def _ready_workers(client: Client) -> list[str]:
    # Defined here so that it is sent as code, to a worker that may lack this package.
    def version() -> str:
        try:
            return f"has gpu-lollipop {__import__('gpu_lollipop').__version__}"
        except ImportError:
            return "does not have gpu-lollipop"

    if not isinstance(client, Client) or client.asynchronous:
        raise InputError(f"{Option('cluster')} must be a blocking Dask Client, not {client!r}")
    _check_running(client)
    try:
        if not (versions := client.run(version)):
            raise ClusterError(f"the cluster at {client.scheduler.address} has no workers")
        for address, found in versions.items():
            if found != f"has gpu-lollipop {__version__}":
                raise ClusterError(
                    f"the worker at {address} {found}; install {__version__}, which the client "
                    "has, on every worker"
                )
        client.run(serving.install, workers=list(versions))
    except OSError as error:
        raise ClusterError(f"the cluster stopped answering: {error}") from None
    return sorted(versions)
