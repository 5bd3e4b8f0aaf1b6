"""What a run prints when it ends."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from time import monotonic
from typing import Any, TextIO

import pyarrow as pa
from rich.cells import cell_len

from gpu_lollipop.algorithms.pagerank.ranks import Ranks
from gpu_lollipop.base import arrow
from gpu_lollipop.base.notebook import cell_text
from gpu_lollipop.cli.plan import DEFAULT_TOP, Plan
from gpu_lollipop.cli.spelling import duration_text, time_text, with_flags
from gpu_lollipop.cli.terminal import console, notice, printable
from gpu_lollipop.graph.changes import Changes, unlisted_moves
from gpu_lollipop.graph.snapshot import Snapshot
from gpu_lollipop.graph.tracking import ALWAYS_TRACKED, COMPONENT
from gpu_lollipop.reports.cautions import about, counted, warnings
from gpu_lollipop.stream.replaying import Replay

# Entries in the lists of movers and component sizes, so that the summary fits a screen.
FEW = 3
# A longer cell overflows its column, so that one id does not pad every row to its length.
WIDEST_COLUMN = 100


@dataclass
class Tally:
    """Counts over the whole run. `state` is the part that carries over a checkpoint."""

    started: float
    events_at_start: int
    snapshots: int = 0
    oracle: str | None = None
    worst_error: float = 0.0
    seedless: dict[str, int] = field(default_factory=dict)  # snapshots, for each PageRank

    def state(self) -> dict[str, Any]:
        carried = ("snapshots", "oracle", "worst_error", "seedless")
        return {name: getattr(self, name) for name in carried}


def how_it_was_read(plan: Plan, replay: Replay, final: Snapshot) -> list[str]:
    graph = replay.graph
    traits = [
        "directed" if graph.directed else "undirected",
        "weighted" if graph.weighted else "unweighted",
        "repeated edges count" if graph.options["multigraph"] else "repeated edges update",
    ]
    if graph.options["transpose"]:
        traits.append("transposed")
    if graph.options["window"] is not None:
        traits.append(f"window {plan.graph.window or duration_text(graph.options['window'])}")
    if (half_life := graph.options["half_life"]) is not None:
        traits.append(f"half-life {plan.graph.half_life or duration_text(half_life)}")
    if graph.personalization is not None:
        traits.append("personalized")
    return [", ".join(traits), *map(with_flags, replay.source.notes), *warnings(graph, final)]


def show(
    plan: Plan,
    replay: Replay,
    final: Snapshot,
    earlier: Snapshot | None,
    watch: list[Any],
    tally: Tally,
) -> None:
    outputs = plan.outputs
    # Standard output is kept for the data, when some goes there.
    stream = sys.stderr if outputs.use_stdout else sys.stdout
    facts = [("Input", plan.name), *_labelled("Read as", how_it_was_read(plan, replay, final))]
    facts += _labelled("Left out", _left_out(plan, replay))
    facts += _results(plan, replay, final, tally)
    if absent := [str(id_) for id_ in watch if id_ not in final.components]:
        facts.append(("Watched", f"not in the final graph: {', '.join(absent)}"))
    if written := [*outputs.files, *filter(None, [plan.state.save_state])]:
        facts.append(("Wrote", ", ".join(written)))
    print_table(facts, stream, heading=False)

    if final.ranked and final.vertices:
        # With --top 0 every vertex is in a file or in the JSON, if either was asked for.
        top = outputs.top or (DEFAULT_TOP if outputs.snapshots or outputs.json else 0)
        print(file=stream)
        print_table(rows_of(final.table(top or None, watch)), stream)
    if earlier is not None and (rows := _changes(final.since(earlier, FEW), final.ranked)):
        print(file=stream)
        print_table([("Since", f"the snapshot {_moment(earlier)}"), *rows], stream, heading=False)


def show_profile(seconds: Mapping[str, float]) -> None:
    sys.stdout.flush()  # the summary comes first where both streams go to one place
    for stage, spent in sorted(seconds.items(), key=lambda item: -item[1]):
        notice(f"{spent:9.3f} s  {stage}")


def _left_out(plan: Plan, replay: Replay) -> list[str]:
    lines = []
    if replay.schedule.cut_short:
        end = "the last time in --at" if plan.schedule.until is None else plan.schedule.until
        lines.append(f"the events after {end}")
    if replay.times_missed:
        lines.append(f"{counted(replay.times_missed, 'time')} in --at, before the saved graph's")
    return lines


def _results(plan: Plan, replay: Replay, final: Snapshot, tally: Tally) -> list[tuple[str, str]]:
    elapsed = monotonic() - tally.started
    applied = final.events - tally.events_at_start
    events = f"{final.events:,}" + f", of which {applied:,}" * (tally.events_at_start > 0)
    parts = final.components
    last = "" if final.time is None else f", the last {_moment(final)}"
    backend, workers = replay.graph.backend.upper(), replay.graph.workers
    where = counted(workers, f"{backend} worker") if workers else f"the {backend}"
    facts = [
        ("Events", f"{events} in {elapsed:.2f} s on {where}, "
                   f"{applied / elapsed:,.0f} events/s"),
        ("Snapshots", f"{tally.snapshots:,}{last}"),
        ("Graph", f"{counted(final.vertices, 'vertex', 'vertices')}, "
                  f"{counted(final.edges, 'edge')}"),
        ("Components", f"{parts.count:,}, the largest of size {parts.largest:,}"),
    ]  # fmt: skip
    if final.names == [COMPONENT]:
        biggest = list(parts.sizes().items())[: plan.outputs.top]
        facts += _labelled("Largest", [f"{label}: size {size:,}" for label, size in biggest])
    if final.ranked:
        bound = f"L1 error bound {final.pagerank.error_bound:.2e}"
        facts.append(("PageRank", f"{bound}, {plan.outputs.scale} scale"))
    seedless = [
        about(name, f"none in the graph at {counted(count, 'snapshot')}, where every score is 0")
        for name, count in tally.seedless.items()
    ]
    facts += _labelled("Seeds", seedless)
    exact, lines = [], []
    for name in [name for name in final.names if name not in ALWAYS_TRACKED]:
        if isinstance(result := final.result(name), Ranks):
            lines.append(f"{name}: L1 error bound {result.error_bound:.2e}")
            continue
        exact.append(name)
        if headline := result.headline():
            lines.append(f"{name}: {headline}")
    facts += _labelled("Tracked", lines)
    if tally.oracle is not None:
        facts += _labelled(
            "Check",
            [
                f"passed: every snapshot agrees with {tally.oracle}",
                f"{', '.join(['components', *exact])} equal"
                + f", largest L1 error {tally.worst_error:.2e}" * final.ranked,
            ],
        )
    return facts


def _changes(changes: Changes, ranked: bool) -> list[tuple[str, str]]:
    rows = []
    if changes.arrived or changes.left:
        rows.append(("Vertices", f"{changes.arrived:,} arrived, {changes.left:,} left"))
    if ranked:
        for label, moves in (("Rose", changes.risers), ("Fell", changes.fallers)):
            lines = [f"{move.vertex}: {move.before:.4g} to {move.after:.4g}" for move in moves]
            rows += _labelled(label, lines)
        if not changes.risers or not changes.fallers:
            rows.append(("Scores", with_flags(unlisted_moves(changes.noise))))
    for label, way, groups, count in (
        ("Merged", "from", changes.merges, changes.merge_count),
        ("Split", "into", changes.splits, changes.split_count),
    ):
        lines = [
            f"{group.component} (size {group.size:,}) {way} {len(group.pieces):,} components"
            for group in groups
        ]
        if count > len(groups):
            lines.append(f"and {count - len(groups):,} more")
        rows += _labelled(label, lines)
    return rows


def _moment(snapshot: Snapshot) -> str:
    if snapshot.time is None:
        return f"after {counted(snapshot.events, 'event')}"
    return f"at {'time ' * (not isinstance(snapshot.time, datetime))}{time_text(snapshot.time)}"


def _labelled(label: str, lines: list[str]) -> list[tuple[str, str]]:
    return [("" if number else label, line) for number, line in enumerate(lines)]


def rows_of(table: pa.Table) -> list[Sequence[object]]:
    """For `print_table`, under a heading."""
    return [table.column_names, *zip(*map(arrow.to_list, table.columns), strict=True)]


def _width(cell: str) -> int:
    return min(cell_len(cell[:WIDEST_COLUMN]), WIDEST_COLUMN)


def print_table(rows: Sequence[Sequence[object]], stream: TextIO, heading: bool = True) -> None:
    """Aligned columns, with the first row or the first column in bold on a terminal.

    Rich's tables would cut or fold a long id, which then could not be copied or searched for.
    """
    shown = cache(printable)  # Rows may share a long label.
    cells = [[shown(cell_text(cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    screen = console(stderr=stream is sys.stderr) if stream.isatty() else None
    for number, row in enumerate(cells):
        padded = (cell + " " * (w - _width(cell)) for cell, w in zip(row, widths, strict=True))
        line = "  ".join(padded).rstrip()
        if screen is None or (heading and number):
            print(line, file=stream)
        else:
            text = screen.render_str(line)
            text.stylize("bold", 0, None if heading else widths[0])
            screen.print(text, soft_wrap=True)
