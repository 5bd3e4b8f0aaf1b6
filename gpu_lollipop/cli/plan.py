"""What a run was asked to do."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from gpu_lollipop.cli.options import (
    Backend,
    BackendName,
    GraphFlags,
    Scale,
    ScheduleFlags,
    Threads,
    machine_option,
    output_option,
    state_option,
)
from gpu_lollipop.cli.read_flags import ReadFlags

OutputFormat = StrEnum("OutputFormat", ["csv", "parquet", "graphml", "plato"])
DEFAULT_TOP = 10


@dataclass(frozen=True, kw_only=True)
class OutputFlags:
    output: Annotated[
        str | None,
        output_option("Each vertex's final results, best first.", "FILE", "--output", "-o"),
    ] = None
    output_format: Annotated[
        OutputFormat | None, output_option("csv, parquet, graphml or plato, for -o.", "F")
    ] = None
    timeseries: Annotated[
        str | None, output_option("A row of whole-graph figures for each snapshot.", "FILE")
    ] = None
    snapshots: Annotated[
        str | None, output_option("The top and watched vertices at each snapshot.", "FILE")
    ] = None
    changes: Annotated[
        str | None, output_option("What rose, fell, merged and split at each snapshot.", "FILE")
    ] = None
    report: Annotated[str | None, output_option("One offline HTML page of plots.", "FILE")] = None
    json: Annotated[
        bool, output_option("Print each snapshot as a line of JSON, at once.", None, "--json")
    ] = False
    top: Annotated[
        int, output_option("Rows shown, and kept per snapshot; 0 for all. Default: 10.", "K", min=0)
    ] = DEFAULT_TOP
    watch: Annotated[
        list[str] | None, output_option("Vertices to keep, whatever their rank.", "ID,...")
    ] = None
    scale: Annotated[Scale, output_option("probability (the default), relative or plato.", "S")] = (
        Scale.probability
    )
    check: Annotated[
        bool,
        output_option("Solve each snapshot again by another method, and compare.", None, "--check"),
    ] = False

    @property
    def files(self) -> list[str]:
        paths = (self.output, self.timeseries, self.snapshots, self.changes, self.report)
        return [path for path in paths if path is not None]

    @property
    def use_stdout(self) -> bool:
        return self.json or "-" in self.files or "/dev/stdout" in self.files


@dataclass(frozen=True, kw_only=True)
class StateFlags:
    follow: Annotated[
        bool, state_option("Keep reading as the file grows, until Ctrl-C.", None, "--follow")
    ] = False
    checkpoint: Annotated[
        Path | None, state_option("Save progress here; the same command resumes from it.", "PATH")
    ] = None
    checkpoint_interval: Annotated[
        float,
        state_option("Time between saves; 0 for every snapshot. Default: 60.", "SECONDS", min=0),
    ] = 60
    from_state: Annotated[str | None, state_option("Start from this saved graph.", "FILE")] = None
    save_state: Annotated[str | None, state_option("Save the final graph here.", "FILE")] = None
    max_gap: Annotated[
        str | None, state_option("The longest silence that is not a stray time.", "D")
    ] = None
    kafka_config: Annotated[
        str | None, state_option("librdkafka's settings, as name=value lines.", "FILE")
    ] = None
    accept_loss: Annotated[
        bool,
        state_option("Resume though unread rows have expired or gone.", None, "--accept-loss"),
    ] = False
    allow_repeat: Annotated[
        bool,
        state_option("Apply an input that --from-state has just taken.", None, "--allow-repeat"),
    ] = False

    def keywords(self) -> dict[str, Any]:
        """For `replay`."""
        names = ("follow", "max_gap", "kafka_config", "accept_loss")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, kw_only=True)
class MachineFlags:
    backend: Backend = BackendName.auto
    threads: Threads = None
    workers: Annotated[
        int | None, machine_option("Divide the edges among N processes or GPUs here.", "N", min=1)
    ] = None
    cluster: Annotated[
        str | None, machine_option("Run on the workers of this Dask scheduler.", "ADDRESS")
    ] = None
    dashboard: Annotated[
        int | None,
        machine_option("With --workers, serve Dask's dashboard here.", "PORT", min=1, max=65535),
    ] = None
    profile: Annotated[
        bool, machine_option("Print the time spent in each stage.", None, "--profile")
    ] = False


@dataclass(frozen=True)
class Plan:
    """Everything that a run was asked to do."""

    inputs: list[str]
    reading: ReadFlags
    graph: GraphFlags
    schedule: ScheduleFlags
    outputs: OutputFlags
    state: StateFlags = field(default_factory=StateFlags)
    machine: MachineFlags = field(default_factory=MachineFlags)
    results: tuple[str, ...] | None = None  # the names to solve; by default, all that are tracked

    @property
    def name(self) -> str:
        return ", ".join("standard input" if path == "-" else path for path in self.inputs)
