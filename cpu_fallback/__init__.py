"""The backend's primitives on NumPy arrays, with Numba for the loops."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy

from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.cpu_fallback.components import cut_forest, link_edges, rejoin, summarize
from gpu_lollipop.cpu_fallback.extrapolation import correlate, propose_blend
from gpu_lollipop.cpu_fallback.frontier import narrow_steps, push, select_frontier
from gpu_lollipop.cpu_fallback.ids import find_ids, index_ids, number_ids
from gpu_lollipop.cpu_fallback.leaders import shortlist
from gpu_lollipop.cpu_fallback.matching import match_events
from gpu_lollipop.cpu_fallback.pagerank import carry_edges, measure, pull, wide_rounds
from gpu_lollipop.cpu_fallback.pairs import carry_pairs, enter_pairs
from gpu_lollipop.cpu_fallback.ranks import keep_items, rank_kept
from gpu_lollipop.cpu_fallback.rows import (
    append_places,
    erase_places,
    fill_places,
    follow_places,
    move_rows,
    plan_rows,
)
from gpu_lollipop.cpu_fallback.store import kill_edges, screen_events, stage_edges, stamp_vertices
from gpu_lollipop.cpu_fallback.weights import weigh_edges, weigh_rows

if TYPE_CHECKING:
    from gpu_lollipop.cpu_fallback.colours import colour_all, recolour
    from gpu_lollipop.cpu_fallback.reach import cut_subtrees, spread_values
    from gpu_lollipop.cpu_fallback.triangles import count_triangles, recount_triangles

__all__ = [
    "append_places",
    "carry_edges",
    "carry_pairs",
    "colour_all",
    "correlate",
    "count_triangles",
    "cut_forest",
    "cut_subtrees",
    "enter_pairs",
    "erase_places",
    "fill_places",
    "find_ids",
    "follow_places",
    "index_ids",
    "keep_items",
    "kill_edges",
    "link_edges",
    "match_events",
    "measure",
    "move_rows",
    "name",
    "narrow_steps",
    "number_ids",
    "plan_rows",
    "propose_blend",
    "pull",
    "push",
    "rank_kept",
    "recolour",
    "recount_triangles",
    "rejoin",
    "screen_events",
    "select_frontier",
    "shortlist",
    "spread_values",
    "stage_edges",
    "stamp_vertices",
    "summarize",
    "upload",
    "weigh_edges",
    "weigh_rows",
    "wide_rounds",
    "xp",
]  # fmt: skip

# Loaded on first use, so that a graph that tracks nothing more does not wait for them.
_MODULES = {
    "colour_all": "colours",
    "count_triangles": "triangles",
    "cut_subtrees": "reach",
    "recolour": "colours",
    "recount_triangles": "triangles",
    "spread_values": "reach",
}

name = "cpu"
xp: Any = numpy


def upload(array: Array) -> Array:
    return to_host(array)


def __getattr__(loop: str) -> Any:
    if loop not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {loop!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[loop]}"), loop)
