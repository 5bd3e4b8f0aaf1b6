"""`gpu-lollipop info`."""

from gpu_lollipop import __version__
from gpu_lollipop.cli.terminal import printable


def info() -> None:
    """Say which backend will be used, and why."""
    from gpu_lollipop import backend

    facts = {"gpu-lollipop": __version__} | backend.describe()
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name:<{width}}  {printable(value)}")
