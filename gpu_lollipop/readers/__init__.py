"""Files, streams and frames, read into batches of events."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpu_lollipop.readers.options import ReadOptions

if TYPE_CHECKING:
    from gpu_lollipop.readers.id_lists import read_personalization
    from gpu_lollipop.readers.source import Source, open_events

__all__ = ["ReadOptions", "Source", "open_events", "read_personalization"]

# Loaded on first use, so that naming the options does not import Arrow.
_MODULES = {"Source": "source", "open_events": "source", "read_personalization": "id_lists"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
