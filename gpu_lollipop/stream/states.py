"""Saved graphs that one run leaves to the next, each with a record of the input it last took."""

from __future__ import annotations

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from gpu_lollipop.base.atomic import PathLike
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.events import Events
from gpu_lollipop.graph import saving
from gpu_lollipop.graph.stream_graph import StreamGraph
from gpu_lollipop.readers import Source
from gpu_lollipop.readers.files import KAFKA
from gpu_lollipop.stream.checkpoint import Checkpoint, checkpoint_in
from gpu_lollipop.stream.digests import Passage
from gpu_lollipop.stream.replaying import Replay

_ATTACHMENT = "run"


class RepeatedInputError(InputError):
    """The graph now holds some events twice, and must not be saved."""


class States:
    """The `graph` that a run starts from, if any, and the one that it leaves."""

    def __init__(self, path: str | None, checkpoint: Checkpoint | None, **where: Any) -> None:
        self._path, self._checkpoint = path, checkpoint
        self._before, self._input = Passage(), Passage()
        self.graph = checkpoint.graph if checkpoint else None
        self.bookmark = checkpoint.bookmark if checkpoint else {}
        if path is None:
            return
        if checkpoint is not None and self.graph is not None:
            _check_origin(path, checkpoint)
            return
        self.graph = _load(path, where)
        if record := checkpoint_in(self.graph) or _record_in(self.graph.attachment):
            self._before = Passage.from_state(record)
            self.bookmark = _offsets(record.get("bookmark", {}))
        if checkpoint is not None:
            checkpoint.origin = _fingerprint(path)

    def batches(self, replay: Replay, name: str, allow_repeat: bool) -> Iterator[Events]:
        """The replay's events, unless they are those that the graph took last."""
        source = replay.source
        before = Passage() if allow_repeat or source.sought else self._before
        if before.events and source.total == before.events:  # known before any work is done
            deque(self._unless_repeated(replay.batches(), before, Passage(), name), maxlen=0)
        return self._unless_repeated(replay.batches(), before, self._input, name)

    def save(self, graph: StreamGraph, source: Source, path: PathLike) -> None:
        record = (self._input if self._input.events else self._before).state()
        record["bookmark"] = _offsets(self.bookmark) | _offsets(source.bookmark)
        if self._checkpoint is not None:
            record["made_by"] = _identity(self._checkpoint)
        graph.save(path, {_ATTACHMENT: record})

    def _unless_repeated(
        self, chunks: Iterable[Events], before: Passage, seen: Passage, name: str
    ) -> Iterator[Events]:
        refusal = RepeatedInputError(
            f"{self._path} already holds the {before.events:,} events that {name} starts with, "
            f"from the run that saved it; {Option('allow_repeat', True)} applies them again"
        )
        for chunk in chunks:
            wanted = max(before.events - seen.events, 0)
            seen.extend(chunk[:wanted])
            # A day's file may have grown since, but a few equal events may be chance.
            if wanted and seen.digest == before.digest and seen.opens_like(before):
                raise refusal
            seen.extend(chunk[wanted:])
            yield chunk
        if before.events and seen.digest == before.digest:
            raise refusal


def _load(path: str, where: dict[str, Any]) -> StreamGraph:
    """A checkpoint will do only if it holds all that its run read."""
    graph = StreamGraph.load(path, **where)
    saved = checkpoint_in(graph)
    if saved and graph.events < saved["events_before_input"] + saved["read"]["events"]:
        raise InputError(
            f"{path} is a checkpoint from before the end of its input; "
            f"run its command again with {Option('save_state')}, and start from that file"
        )
    return graph


def _check_origin(path: str, checkpoint: Checkpoint) -> None:
    if checkpoint.origin in (None, _fingerprint(path)):  # version 0.1 kept none
        return
    # One file may be the state both before and after, so this very run may have replaced it.
    with open(path, "rb") as file:
        record = _record_in(saving.read(file, path, with_edges=False).manifest["attachment"])
    if record.get("made_by") != _identity(checkpoint):
        raise checkpoint.refusal(
            f"{Option('from_state', path)} is not the graph that it started from"
        )


def _record_in(attachment: Any) -> dict[str, Any]:
    record = attachment.get(_ATTACHMENT) if isinstance(attachment, dict) else None
    # A program may have attached a "run" of its own.
    return record if isinstance(record, dict) and {"read", "opening"} <= record.keys() else {}


def _offsets(bookmark: dict[str, Any]) -> dict[str, Any]:
    """A topic goes on from one run to the next, where a file or a pipe is a new one."""
    return {key: mark for key, mark in bookmark.items() if key.startswith(KAFKA)}


def _identity(checkpoint: Checkpoint) -> list[str | None]:
    return [checkpoint.path.name, checkpoint.origin]


def _fingerprint(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
