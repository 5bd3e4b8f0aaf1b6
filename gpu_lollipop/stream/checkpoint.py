"""Checkpoints: a saved graph whose attachment says how far a run had got, and on what input.

A resumed run reads its input from the start and passes over the events that the graph holds. It
compares events and not bytes, so a log may be renamed, compressed or split into parts in between.
A Kafka topic and a rotated log cannot be read again, and go on from the source's bookmark instead.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from gpu_lollipop.algorithms.kinds import saved_kind
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.events import Events, concat, no_events
from gpu_lollipop.graph.stream_graph import StreamGraph
from gpu_lollipop.readers.backlog import Backlog
from gpu_lollipop.readers.following import MISSING_OLD_FILE
from gpu_lollipop.stream.digests import Digest, Passage
from gpu_lollipop.stream.replaying import Replay

_ATTACHMENT = "checkpoint"


class Checkpoint:
    """The checkpoint at `path`, for a run with these `settings` (option name to value).

    The `remedies` among them may be added on resuming, since they change no event already read.
    `where` gives the graph's backend and cluster.
    """

    def __init__(
        self, path: Path, settings: Mapping[str, Any], remedies: Mapping[str, Any], **where: Any
    ) -> None:
        self.path = path
        self.graph = StreamGraph.load(path, **where) if path.exists() else None
        self.continues_stream = False  # standard input went on, and did not start again
        self.events_before_input = 0
        self._settings = dict(settings)
        self._saved = {} if self.graph is None else self._attachment_of(self.graph, remedies)
        self.origin: str | None = self._saved.get("origin")  # of the graph that it started from
        self._tracked = {} if self.graph is None else self.graph.tracked
        self._read = Passage.from_state(self._saved) if self._saved else Passage()
        # What the latest pipe brought, if it was not the first.
        self._pipe = Passage.from_state(self._saved["pipe"]) if self._saved.get("pipe") else None
        self._declared: dict[str, int] = {}
        self._passed = 0  # events of this run's input
        self.closed = False  # the graph has gone on into a line that is still being written

    @property
    def progress(self) -> dict[str, Any]:
        """What the caller passed to `save`; empty for a new run."""
        return dict(self._saved.get("progress", {}))

    @property
    def bookmark(self) -> dict[str, Any]:
        return dict(self._saved.get("bookmark", {}))

    def resume(
        self, replay: Replay, chunks: Iterable[Events], name: str, save: Callable[[], None]
    ) -> Iterator[Events]:
        """Restore `replay`, and return the events of `chunks` that its graph has yet to see.

        `save` is called before those of a last line with no newline, which stay out of it.
        """
        self._source, self._last_save = replay.source, save
        declared = replay.source.vertices
        if declared is not None:
            self._declared = Digest().extended(Events(declared, declared)).sums
        self.events_before_input = self._saved.get("events_before_input", replay.graph.events)
        remaining = iter(chunks)
        if not self._saved:
            return self._digesting(remaining)
        if self._declared != self._saved["declared"]:
            raise self.refusal(f"the vertices declared for {name} have changed")
        for result, algorithm in replay.graph.tracked.items():
            # A user's own algorithm is not saved, so there is nothing to compare it with.
            if saved_kind(algorithm) and algorithm != self._tracked.get(result):
                raise self.refusal(f"what {Option('track')} gives for {result} has changed")
        try:
            replay.restore(self._saved["replay"])
        except InputError as error:
            raise self.refusal(error.wording) from None
        if replay.source.sought:
            return self._digesting(remaining)
        if replay.from_stdin and self._read.events:
            return self._resume_pipe(replay, remaining, name)
        return self._after_known(self._read, replay, remaining, name)

    def is_level(self, replay: Replay) -> bool:
        """Whether every event read is in the graph, or will be after a flush."""
        return self._unapplied(replay) == replay.schedule.held

    def save(self, replay: Replay, progress: Mapping[str, Any]) -> None:
        attachment = {
            "settings": self._settings,
            **self._read.state(),
            "pipe": self._pipe and self._pipe.state(),
            "origin": self.origin,
            "bookmark": replay.source.bookmark,
            "declared": self._declared,
            "events_before_input": self.events_before_input,
            "replay": replay.state(),
            "progress": progress,
        }
        replay.graph.save(self.path, {_ATTACHMENT: attachment})

    def refusal(self, cause: str) -> InputError:
        return InputError(
            f"cannot resume from {self.path}: {cause}. Undo that, or delete it to start again"
        )

    def _attachment_of(self, graph: StreamGraph, remedies: Mapping[str, Any]) -> dict[str, Any]:
        if (saved := checkpoint_in(graph)) is None:
            raise InputError(
                f"{self.path} is a saved graph, not a checkpoint; "
                f"{Option('from_state')} carries on from it"
            )
        for name in sorted(saved["settings"].keys() | self._settings.keys()):
            then, now = saved["settings"].get(name), self._settings.get(name)
            if then != now and not (then is None and remedies.get(name) == now):
                raise self.refusal(f"{name} was {_shown(then)} and is now {_shown(now)}")
        return saved

    def _unapplied(self, replay: Replay) -> int:
        return self.events_before_input + self._read.events - replay.graph.events

    def _resume_pipe(self, replay: Replay, chunks: Iterator[Events], name: str) -> Iterator[Events]:
        for known in filter(None, (self._read, self._pipe)):
            again, chunks = _starts_again(chunks, known, whole_will_do=known is self._read)
            if again:
                return self._after_known(known, replay, chunks, name)
        self.continues_stream = True
        self.events_before_input -= self._unapplied(replay)
        return self._digesting(self._as_new_pipe(chunks))

    def _as_new_pipe(self, chunks: Iterator[Events]) -> Iterator[Events]:
        if first := next(chunks, None):
            self._pipe = Passage()
            yield first
        yield from chunks

    def _after_known(
        self, known: Passage, replay: Replay, chunks: Iterator[Events], name: str
    ) -> Iterator[Events]:
        """Check the events read before the checkpoint, and drop those that it applied."""
        applied = known.events - self._unapplied(replay)
        seen, unapplied, beyond = Passage(), [], no_events()
        rotated = f". If it was rotated, {MISSING_OLD_FILE}" * replay.follows_file
        while seen.events < known.events:
            chunk = next(chunks, None)
            # A followed file that pauses has ended, where a pipe may just be slow.
            if chunk is None or (len(chunk) == 0 and replay.follows_file):
                cause = f"{name} holds {seen.events:,} events and held {known.events:,}"
                raise self.refusal(cause + rotated)
            wanted = known.events - seen.events
            if seen.events + min(wanted, len(chunk)) > applied:
                unapplied.append(chunk[max(0, applied - seen.events) : wanted])
            seen.extend(chunk[:wanted])
            beyond = chunk[wanted:]
        if seen.digest != known.digest:
            raise self.refusal(
                f"{name} has changed within its first {known.events:,} events (a log may only "
                f"grow at its end, with no earlier times and the same kind of ids){rotated}"
            )
        known.opening = seen.opening
        self._passed = known.events
        if unapplied and replay.follows_file:  # as one chunk, since its bookmark lies after all
            return chain(
                [concat([*unapplied, *self._digesting([beyond])])], self._digesting(chunks)
            )
        return chain(unapplied, self._digesting(chain([beyond] if beyond else [], chunks)))

    def _digesting(self, chunks: Iterable[Events]) -> Iterator[Events]:
        for chunk in chunks:
            settled = self._source.settled
            whole = chunk if settled is None else chunk[: max(settled - self._passed, 0)]
            self._passed += len(chunk)
            for passage in filter(None, (self._read, self._pipe)):
                passage.extend(whole)
            yield whole
            if len(whole) < len(chunk):
                self._last_save()
                self.closed = True
                yield chunk[len(whole) :]


def checkpoint_in(graph: StreamGraph) -> dict[str, Any] | None:
    return graph.attachment.get(_ATTACHMENT) if isinstance(graph.attachment, dict) else None


def _starts_again(
    chunks: Iterator[Events], known: Passage, whole_will_do: bool
) -> tuple[bool, Iterator[Events]]:
    """Whether a pipe sends the `known` events again, and its chunks with none used up."""
    held, seen, again, failure = Backlog(sort=False), Passage(), None, None
    try:
        for chunk in filter(len, chunks):
            held.add(chunk)
            seen.extend(chunk[: known.events - seen.events])
            again = seen.opens_like(known)
            if again is None and seen.events == known.events:
                again = whole_will_do and seen.digest == known.digest
            if again is not None:
                break
    except InputError as error:
        failure = error
    held.finish(lambda events: events)

    def all_chunks() -> Iterator[Events]:
        yield from held
        held.close()
        if failure:
            raise failure
        yield from chunks

    return bool(again), all_chunks()


def _shown(setting: object) -> str:
    if isinstance(setting, list):
        return ", ".join(setting)
    return "not given" if setting is None else "given" if setting is True else str(setting)
