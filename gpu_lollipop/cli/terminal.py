"""Writing to the terminal. Ids and file names come from users, so nothing is read as markup."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


def printable(value: object) -> str:
    """The value with its control characters spelled out, so that none can drive the terminal."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def notice(message: object) -> None:
    """One line on standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def announce_first_run(backend_name: str) -> None:
    from gpu_lollipop import backend

    if backend_name == "cpu" and backend.first_run():
        notice("First run: compiling the CPU loops. Later runs start at once.")
