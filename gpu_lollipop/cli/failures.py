"""Turning whatever stops a command into one line and an exit status."""

import functools
import io
import os
import sys
from collections.abc import Callable
from typing import ParamSpec

import typer

from gpu_lollipop.base.errors import BackendError, ClusterError, DeviceMemoryError, InputError
from gpu_lollipop.cli.interrupts import interrupts
from gpu_lollipop.cli.spelling import with_flags
from gpu_lollipop.cli.terminal import notice

FAILED, BAD_INPUT = 1, 2
TRACEBACK_VARIABLE = "GPU_LOLLIPOP_TRACEBACK"

Parameters = ParamSpec("Parameters")


class RunFailedError(Exception):
    """The input was fine, but the command could not finish or its check failed."""


def guarded[**Parameters](command: Callable[Parameters, None]) -> Callable[Parameters, None]:
    @functools.wraps(command)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> None:
        try:
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")  # ids in any locale
            with interrupts.handled():
                command(*args, **kwargs)
            sys.stdout.flush()
        except (typer.Exit, typer.BadParameter):
            raise
        except BrokenPipeError:
            discard_standard_output()
        except (Exception, KeyboardInterrupt) as error:
            if os.environ.get(TRACEBACK_VARIABLE):
                raise
            notice(f"Error: {' '.join(_explain(error).splitlines())}")
            try:
                sys.stdout.flush()
            except OSError:
                discard_standard_output()
            misuse = isinstance(error, InputError | FileNotFoundError | IsADirectoryError)
            raise typer.Exit(BAD_INPUT if misuse else FAILED) from None

    return call


def discard_standard_output() -> None:
    """Otherwise the flush at exit fails again, and Python prints that."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _explain(error: BaseException) -> str:
    match error:
        case InputError():
            return with_flags(error.wording)
        case RunFailedError() | BackendError() | ClusterError() | DeviceMemoryError():
            return str(error)
        case KeyboardInterrupt():
            return "interrupted before the end; no output was replaced"
        case MemoryError():
            return "out of memory; --window, --where or --only make the graph smaller"
        case OSError(strerror=str(cause), filename=path):
            return f"{path}: {cause}" if path else cause
        case OSError():
            return str(error)
    return f"{type(error).__name__}: {error} (set {TRACEBACK_VARIABLE}=1 to see where)"
