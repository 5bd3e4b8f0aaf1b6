"""Screening that needs no loop of its own, and spares a GPU a launch and a wait."""

import numpy as np

from gpu_lollipop.primitives.layout import Batch, Screening


def screen_on_host(batch: Batch) -> Screening:
    """As `Backend.screen_events` with no window, for a batch of NumPy arrays."""
    size, delete, weight, ticks = batch
    adds = size if delete is None else size - int(np.count_nonzero(delete))
    weighted = weight is not None and bool((weight != 1).any(where=delete is None or ~delete))
    latest = 0 if ticks is None else int(ticks.max())
    return Screening(delete, None, adds, 0, weighted, latest, None)
