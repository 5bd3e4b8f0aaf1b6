"""The `gpu-lollipop` command.

Command modules import NumPy, Arrow and Numba inside their functions, so `--help` is quick.
"""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from gpu_lollipop import __version__
from gpu_lollipop.cli.failures import guarded

# Each is a function in the module of its name.
COMMANDS = ("run", "show", "compare", "convert", "correlate", "generate", "info")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gpu-lollipop {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """PageRank, components, paths and more, kept current over a stream of edge adds and deletes."""


def build_app(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_program,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in commands:
        app.command()(guarded(getattr(import_module(f"{__name__}.{name}"), name)))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    first = (sys.argv[1:] if arguments is None else arguments)[:1]
    named = [name for name in first if name in COMMANDS]  # then the others need not be loaded
    start(build_app(named or COMMANDS), "gpu-lollipop", arguments)


def start(app: typer.Typer, program: str, arguments: Sequence[str] | None) -> None:
    # Collecting the libraries' objects on the way out would take a sixth of a short run.
    atexit.register(gc.freeze)
    app(arguments, prog_name=program)
