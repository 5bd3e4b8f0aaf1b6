"""`python -m benchmarks`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import page, running
from benchmarks.cases import LONG, PUBLISHED
from gpu_lollipop import backend as backends

QUICK_SCALE = 0.01
Case = StrEnum("Case", list(PUBLISHED["cpu"] | PUBLISHED["gpu"] | LONG))


def main(
    cases: Annotated[
        list[Case] | None, typer.Argument(help="Default: those of docs/performance.md.")
    ] = None,
    write: Annotated[
        bool, typer.Option(help="Put each case's table in docs/performance.md when it is done.")
    ] = False,
    full: Annotated[
        bool, typer.Option(help="Add the long cases, more inputs, and every peer on each.")
    ] = False,
    quick: Annotated[bool, typer.Option(help="Inputs a hundredth the size, timed once.")] = False,
    scale: Annotated[float, typer.Option(help="Multiplies the inputs' sizes.")] = 1.0,
    backend: Annotated[str, typer.Option(help="auto, cpu or gpu.")] = "auto",
    stream: Annotated[
        list[Path] | None, typer.Option(help="Your own log, as a further input.", exists=True)
    ] = None,
    peer: Annotated[list[str] | None, typer.Option(help="Default: all installed.")] = None,
) -> None:
    """Time gpu-lollipop beside its peers. A case that fails does not stop the others."""
    if write and (quick or scale != 1 or peer):
        raise typer.BadParameter(
            "--write needs the true sizes and peers: no --quick, --scale, --peer"
        )
    backend = backends.select(backend).name
    names = [*map(str, cases or (*PUBLISHED[backend], *(LONG if full else ())))]
    if others := [name for name in names if name not in PUBLISHED[backend] | LONG]:
        raise typer.BadParameter(f"the {backend} backend has no case {', '.join(others)}")
    settings = {
        "backend": backend,
        "scale": QUICK_SCALE * scale if quick else scale,
        "repeats": 1 if quick else 3,
        "real_streams": stream or (),
        "peer_names": peer or (),
        "full": full,
    }
    print(page.setup(backend), flush=True)
    failed = [name for name in names if not running.run_apart(name, settings, write)]
    print(f"\nFailed: {', '.join(failed)}." if failed else "\nEvery answer was right.")
    raise typer.Exit(bool(failed))


if __name__ == "__main__":
    typer.run(main)
