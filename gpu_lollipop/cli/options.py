"""The options that commands share, in groups.

A command takes a group as one parameter, and `@with_groups` spreads its fields for Typer:

    @with_groups
    def command(inputs: Inputs, reading: ReadFlags, graph: GraphFlags, schedule: ScheduleFlags):
        replay(inputs, **reading.keywords(), **graph.keywords(), **schedule.keywords())
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import typer

from gpu_lollipop.base.errors import InputError
from gpu_lollipop.readers.seed_files import SeedFiles

BackendName = StrEnum("BackendName", ["auto", "cpu", "gpu"])
Scale = StrEnum("Scale", ["probability", "relative", "plato"])


def _panel(title: str) -> Callable[..., Any]:
    def option(text: str, metavar: str | None = None, *names: str, **settings: Any) -> Any:
        return typer.Option(
            *names,
            help=text,
            metavar=metavar or ("" if names else None),  # or a switch would show `<bool>`
            rich_help_panel=title,
            show_default=False,
            **settings,
        )

    return option


input_option = _panel("Input")
graph_option = _panel("Graph and ranks")
snapshot_option = _panel("Snapshots")
output_option = _panel("Output")
state_option = _panel("Long runs")
machine_option = _panel("Machine")

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT",
        help="Files, URLs, a folder of parts, or - for standard input.",
        show_default=False,
    ),
]
Backend = Annotated[
    BackendName, machine_option("auto (the default) takes the GPU if one works; gpu or cpu insist.")
]
Threads = Annotated[int | None, machine_option("CPU threads. Default: every core.", "N", min=1)]


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Without the options left out, so that each default is stated once, in the library."""
    return {
        name: value.value if isinstance(value, StrEnum) else value
        for name, value in values.items()
        if value is not None
    }


def _is_own(what: str) -> bool:
    return what.partition(":")[0].endswith(".py")


@dataclass(frozen=True, kw_only=True)
class GraphFlags:
    undirected: Annotated[
        bool | None,
        graph_option(
            "Whether edges carry rank both ways. Default: as the file says, else directed.",
            None,
            "--undirected/--directed",
        ),
    ] = None
    transpose: Annotated[bool, graph_option("Reverse every edge.", None, "--transpose")] = False
    simple: Annotated[
        bool, graph_option("A repeated add updates the edge it repeats.", None, "--simple")
    ] = False
    window: Annotated[
        str | None, graph_option("Keep only the adds this recent: 90s, 15m, 12h, 30d, 2w.", "D")
    ] = None
    half_life: Annotated[
        str | None, graph_option("For PageRank, halve an edge's weight each time it ages so.", "D")
    ] = None
    alpha: Annotated[float | None, graph_option("Damping factor. Default: 0.85.", "A")] = None
    tol: Annotated[
        float | None, graph_option("Guaranteed bound on the L1 error. Default: 1e-6.", "T")
    ] = None
    personalize: Annotated[
        list[str] | None,
        graph_option("Seed ids, one a line, each with an optional weight. Repeatable.", "FILE"),
    ] = None
    track: Annotated[
        list[str] | None,
        graph_option(
            "One more result, such as triangles, near=hops:seeds.txt or my.py:name. Repeatable.",
            "[NAME=]KIND[:FILE]",
        ),
    ] = None

    def keywords(self) -> dict[str, Any]:
        """For `replay`."""
        return given(
            {
                "directed": None if self.undirected is None else not self.undirected,
                "transpose": self.transpose or None,
                "multigraph": False if self.simple else None,
                "window": self.window,
                "half_life": self.half_life,
                "alpha": self.alpha,
                "tol": self.tol,
                "personalization": SeedFiles(self.personalize) if self.personalize else None,
                "track": self.algorithms() or None,
            }
        )

    def algorithms(self) -> dict[str, Any]:
        """As `tracked`, with users' own loaded from their files."""
        algorithms: dict[str, Any] = self.tracked
        for name, what in algorithms.items():
            if _is_own(what):
                from gpu_lollipop.cli.own_algorithms import load_algorithm

                algorithms[name] = load_algorithm(*what.split(":", 1))
        return algorithms

    @property
    def files(self) -> list[str]:
        read = (what.partition(":")[0 if _is_own(what) else 2] for what in self.tracked.values())
        return list(filter(None, [*(self.personalize or ()), *read]))

    @property
    def tracked(self) -> dict[str, str]:
        """`KIND[:FILE]` or `FILE.py:ATTRIBUTE`, by name."""
        tracked = {}
        for argument in self.track or ():
            head, colon, file = argument.partition(":")  # first, since a path may hold =
            name, equals, kind = head.partition("=")
            if _is_own(head) and not file:
                raise InputError(f"--track {argument} must say which algorithm: {head}:NAME")
            if not equals:
                name, kind = file if _is_own(head) else head, head
            if name in tracked:
                raise InputError(f"--track names {name} twice; give each a NAME= of its own")
            if colon and not file:
                raise InputError(f"--track {argument} names no file after the colon")
            tracked[name] = f"{kind}{colon}{file}"
        return tracked


@dataclass(frozen=True, kw_only=True)
class ScheduleFlags:
    every: Annotated[
        str | None,
        snapshot_option("Take a snapshot at each multiple of this: 1h, 7d, 1mo, 1y.", "D"),
    ] = None
    every_events: Annotated[
        int | None, snapshot_option("Take a snapshot every N events.", "N", min=1)
    ] = None
    at: Annotated[
        str | None, snapshot_option("Take a snapshot at each time in this list or table.", "FILE")
    ] = None
    timezone: Annotated[
        str | None, snapshot_option("Whose calendar to follow, such as Europe/Berlin.", "ZONE")
    ] = None
    origin: Annotated[
        str | None, snapshot_option("Count the multiples from this time, such as a Monday.", "T")
    ] = None
    until: Annotated[
        str | None, snapshot_option("Take no later event, and run the clock on to this time.", "T")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """For `replay`."""
        return given(vars(self))


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of the command's dataclass parameters as an option of its own."""
    groups: dict[str, type] = {}
    spread: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        kind = parameter.annotation
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            groups[name] = kind
            spread += inspect.signature(kind, eval_str=True).parameters.values()
        else:
            spread.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def gather(**values: Any) -> None:
        gathered = {
            name: kind(**{field.name: values.pop(field.name) for field in dataclasses.fields(kind)})
            for name, kind in groups.items()
        }
        command(**values, **gathered)

    gather.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return gather
