"""The work of `gpu-lollipop run`: replay, check, record, checkpoint, then write the outputs."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from time import monotonic
from typing import Any

from gpu_lollipop import backend
from gpu_lollipop.algorithms.pagerank.algorithm import PageRank
from gpu_lollipop.base import profiling
from gpu_lollipop.base.atomic import Writer, locked, remove_drafts, write_together
from gpu_lollipop.base.errors import InputError, ToleranceError
from gpu_lollipop.cli import summary
from gpu_lollipop.cli.absent_seeds import SeedWatch, seedless
from gpu_lollipop.cli.change_log import CHANGES, ChangeLog
from gpu_lollipop.cli.checkpointing import Saver
from gpu_lollipop.cli.clustering import cluster_for
from gpu_lollipop.cli.failures import RunFailedError, discard_standard_output
from gpu_lollipop.cli.interrupts import interrupts
from gpu_lollipop.cli.plan import Plan
from gpu_lollipop.cli.plan_checks import REMEDIES, check_plan, settings_of
from gpu_lollipop.cli.progress import progress_bar
from gpu_lollipop.cli.publishing import Publisher
from gpu_lollipop.cli.recording import Recorder, figures, json_line, watched_ids
from gpu_lollipop.cli.terminal import announce_first_run, notice
from gpu_lollipop.data.events import Events
from gpu_lollipop.graph.snapshot import Snapshot
from gpu_lollipop.readers.continuation import Continuation
from gpu_lollipop.stream.checkpoint import Checkpoint
from gpu_lollipop.stream.replaying import Replay
from gpu_lollipop.stream.states import RepeatedInputError, States


def execute(plan: Plan) -> None:
    check_plan(plan)
    if plan.machine.threads is not None:
        backend.set_threads(plan.machine.threads)
    with ExitStack() as outer:
        _execute(plan, cluster_for(plan.machine, outer))


def _execute(plan: Plan, cluster: Any) -> None:
    with (
        profiling.recording(plan.machine.profile) as stages,
        ExitStack() as cleanup,
        progress_bar(plan.outputs.use_stdout) as show_progress,
    ):
        try:
            run = _Run(plan, cluster, cleanup)
        except KeyboardInterrupt:
            if not (plan.state.follow or "-" in plan.inputs):
                raise
            notice("Stopped before any event was applied.")
            return
        graph, total = run.replay.graph, run.replay.source.total
        for _ in run.steps():
            show_progress(graph, total and total + run.events_before_input)
        final = run.finish()
        with profiling.stage("write"):
            write_together(run.writers(final))
    summary.show(plan, run.replay, final, run.earlier, run.watch, run.tally)
    if plan.machine.profile:
        summary.show_profile(stages)


class _Run:
    def __init__(self, plan: Plan, cluster: Any, cleanup: ExitStack) -> None:
        started = monotonic()
        self._plan = plan
        outputs, state = plan.outputs, plan.state
        where: dict[str, Any] = {"backend": plan.machine.backend.value, "cluster": cluster}
        if not plan.machine.cluster:
            where["backend"] = backend.select(where["backend"]).name
            announce_first_run(where["backend"])

        for path in (state.checkpoint, state.save_state):
            if path is not None:
                cleanup.enter_context(locked(path))
        self._checkpoint = None
        if state.checkpoint is not None:
            settings = settings_of(plan)
            self._checkpoint = Checkpoint(state.checkpoint, settings, REMEDIES, **where)
        self._states = States(state.from_state, self._checkpoint, **where)
        graph = self._states.graph
        self.replay = cleanup.enter_context(
            Replay(
                plan.inputs,
                **plan.reading.keywords(),
                **plan.graph.keywords(),
                **plan.schedule.keywords(),
                **state.keywords(),
                results=plan.results,
                scale=outputs.scale.value,
                **where,
                graph=graph,
                to_be_continued=state.save_state is not None,
                on_pause=outputs.json or state.follow,
                continuation=Continuation(
                    bookmark=self._states.bookmark,
                    resumable=self._checkpoint is not None,
                    notify=notice,
                ),
            )
        )
        self.watch = watched_ids(outputs.watch, self.replay.source.text_ids)
        progress = self._checkpoint.progress if self._checkpoint else {}
        self.tally = summary.Tally(started, self.replay.graph.events, **progress.get("tally", {}))

        self._saver = Saver(
            self._checkpoint, self.replay, state.checkpoint_interval, self._progress
        )
        self.events_before_input = self.replay.graph.events
        self._chunks = self.replay.batches()
        if state.from_state or state.save_state:
            self._chunks = self._states.batches(self.replay, plan.name, state.allow_repeat)
        if self._checkpoint:
            self._chunks = self._checkpoint.resume(
                self.replay, self._chunks, plan.name, self._saver.save
            )
            self.events_before_input = self._checkpoint.events_before_input
            if self._checkpoint.graph is not None:
                way = (
                    "takes what arrives as new" if self._checkpoint.continues_stream else "resumes"
                )
                notice(f"{state.checkpoint}: {way} after {self.replay.graph.events:,} events.")
        # The last two snapshots, which the summary compares. A saved graph is already solved.
        self.earlier: Snapshot | None = None
        self._latest = self.replay.snapshot() if graph and self.replay.at_snapshot else None
        tracked = self.replay.graph.tracked
        results = list(plan.results or tracked)
        personalized = [
            name for name in results if isinstance(tracked[name], PageRank) and tracked[name].seeds
        ]
        self._recorder = Recorder(
            outputs, results, personalized, self.watch, state.checkpoint, progress, cleanup
        )
        self._changes = None
        if outputs.changes is not None:
            self._changes = ChangeLog(
                outputs.changes,
                outputs.top or None,
                state.checkpoint,
                progress.get(CHANGES),
                self._latest,
            )
            cleanup.callback(self._changes.spool.close)
        if state.checkpoint:
            remove_drafts(filter(None, [state.checkpoint, state.save_state, *outputs.files]))
        self._printing = outputs.json
        self._read_error: InputError | ConnectionError | None = None
        self._seed_watch = SeedWatch()
        self._publisher = Publisher(plan, self.replay, self._recorder, self._seed_watch)

    def steps(self) -> Iterator[None]:
        """Replay to the end of the input, yielding wherever progress can be shown."""
        live = self.replay.source.live
        endless = live and self.replay.endless
        interrupts.deferred = endless or self._checkpoint is not None
        try:
            for snapshot in self.replay.steps(self._until_stopped() if live else self._chunks):
                if snapshot is not None:
                    self._record(snapshot)
                if interrupts.stop_asked and not endless and self._saver.can_save:
                    self._saver.save()
                    raise RunFailedError(
                        f"interrupted after {self.replay.graph.events:,} events; "
                        "the same command resumes from the checkpoint"
                    )
                self._saver.save_if_due(at_snapshot=snapshot is not None)
                if endless:
                    self._publish()
                yield
        except (ToleranceError, RepeatedInputError):
            raise
        except InputError:
            self._save_piped_events()
            raise
        if self._read_error is not None and self.replay.from_stdin:
            self._save_piped_events()
        else:  # before the last snapshot, which a longer log would not have had
            self._saver.save()
        if self._checkpoint and self._checkpoint.closed:
            notice(f"{self._checkpoint.path}: leaves out the last line, which has no newline.")
        if self._read_error is not None:
            raise self._read_error

    def finish(self) -> Snapshot:
        # A stream that was stopped may have more events before the times that are still due.
        stopped = interrupts.stop_asked and self.replay.source.live
        for snapshot in filter(
            None, [self.replay.finish()] if stopped else self.replay.last_snapshots()
        ):
            self._record(snapshot)
        if self._latest is None:
            self._latest = self.replay.snapshot()
        if self.tally.snapshots == 0:
            self._check(self._latest)
        return self._latest

    def writers(self, final: Snapshot) -> dict[str, Writer]:
        plan, outputs, graph = self._plan, self._plan.outputs, self.replay.graph
        writers: dict[str, Writer] = {
            getattr(outputs, table): spool.publish for table, spool in self._recorder.spools.items()
        }
        if self._changes is not None:
            writers[self._changes.destination] = self._changes.spool.publish
        writers |= self._publisher.writers(final)
        if plan.state.save_state is not None:
            writers[plan.state.save_state] = partial(self._states.save, graph, self.replay.source)
        return writers

    def _until_stopped(self) -> Iterator[Events]:
        """Live input ends when we are told to stop, with every event taken from it applied."""
        try:
            for chunk in self._chunks:
                yield chunk
                if interrupts.stop_asked and self.replay.endless:
                    break
        except RepeatedInputError:
            raise
        except (InputError, ConnectionError) as error:
            self._read_error = error
        self.replay.flush()

    def _publish(self) -> None:
        try:
            with profiling.stage("write"):
                self._publisher.refresh(self._latest)
        except OSError:
            self._save_piped_events()
            raise

    def _save_piped_events(self) -> None:
        """Before a failure, since they cannot be read again. The producer needs the count."""
        if self._checkpoint and self.replay.from_stdin:
            self._saver.save()
            notice(f"{self._checkpoint.path}: holds {self._saver.events:,} events.")

    def _progress(self) -> dict[str, Any]:
        changes = {} if self._changes is None else {CHANGES: self._changes.state()}
        return self._recorder.state() | changes | {"tally": self.tally.state()}

    def _record(self, snapshot: Snapshot) -> None:
        self._check(snapshot)
        self.tally.snapshots += 1
        for name in seedless(snapshot):
            self.tally.seedless[name] = self.tally.seedless.get(name, 0) + 1
        if self.replay.source.live:
            self._seed_watch.see(snapshot)
        self.earlier, self._latest = self._latest, snapshot
        with profiling.stage("write"):
            self._recorder.add(snapshot)
            if self._changes is not None:
                self._changes.add(snapshot)
            if self._printing:
                fields = figures(self.replay.graph, snapshot)
                self._print(json_line(fields, self._recorder.rows(snapshot)))

    def _print(self, parts: Iterator[str]) -> None:
        try:
            sys.stdout.writelines(parts)
            sys.stdout.flush()
        except BrokenPipeError:
            plan = self._plan
            if not (plan.outputs.files or plan.state.checkpoint or plan.state.save_state):
                raise
            # Nobody is listening, but the files are still owed.
            discard_standard_output()
            self._printing = False
            interrupts.stop_asked |= self.replay.source.live and self.replay.endless

    def _check(self, snapshot: Snapshot) -> None:
        if not self._plan.outputs.check:
            return
        from gpu_lollipop.verify.checking import check

        with profiling.stage("check"):
            verdict = check(self.replay.graph, *map(snapshot.result, snapshot.names))
        if not verdict.ok:
            raise RunFailedError(
                f"the check failed after {snapshot.events:,} events: {verdict.message}"
            )
        self.tally.oracle = verdict.oracle
        self.tally.worst_error = max(self.tally.worst_error, verdict.l1_error)
