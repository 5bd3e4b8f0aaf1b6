"""A picture of the network around the seeds and the leaders."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import chain, zip_longest

import numpy as np
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.data.cells import plain_arrow
from gpu_lollipop.graph.snapshot import Snapshot
from gpu_lollipop.graph.stream_graph import StreamGraph
from gpu_lollipop.reports import page
from gpu_lollipop.reports.charts import COLORS, INK, RULE, Series, Spec, figure, legend, plain_text
from gpu_lollipop.reports.ids import clipped, positions_in, short
from gpu_lollipop.reports.layout import stress_layout
from gpu_lollipop.reports.page import Html

CENTRES = 10  # seeds, and as many leaders: more labels would collide on a phone
OTHER_COMPONENTS = 3
MAX_VERTICES = 90
EDGES_PER_VERTEX = 1.6  # a hub's neighbours know each other, and would draw as a hairball
SMALLEST, LARGEST = 7, 28  # a marker's width in pixels
ARROW_AT = 0.6  # of an edge's length, where no marker hides it
OTHERS = "#c3c9d2"


def network(graph: StreamGraph, final: Snapshot) -> Html:
    if not final.vertices:
        return Html("")
    ids, scores = plain_arrow(final.pagerank.to_arrow()["vertex"]), final.pagerank.scores
    named = [seed for algorithm in graph.tracked.values() for seed in algorithm.seeds]
    seeds = np.unique([at for at in positions_in(ids, named) if at is not None]).astype(np.int64)
    best_seeds = seeds[np.argsort(-scores[seeds], kind="stable")][:CENTRES]
    leading = [*best_seeds.tolist(), *final.pagerank.order(CENTRES).tolist()]
    centres = list(dict.fromkeys(leading + _heads_of_others(final, leading)))
    chosen, src, dst, every_pair = _neighbourhood(centres, partial(_edges, graph, ids), scores)

    place = stress_layout(len(chosen), src, dst)
    names = list(map(clipped, arrow.select(ids, chosen).to_pylist()))
    labels = [clipped(label.as_py()) for label in final.components.take(chosen)]
    colors = dict(zip(dict.fromkeys(labels), COLORS, strict=False))
    is_seed = np.isin(chosen, seeds)
    sizes = np.sqrt(scores[chosen] / (scores[chosen].max() or 1)) * (LARGEST - SMALLEST) + SMALLEST
    about = [
        f"<b>{plain_text(name)}</b>{' (seed)' * seed}<br>PageRank {score:.4g}"
        f"<br>component {plain_text(short(label))}"
        for name, seed, score, label in zip(
            names, is_seed.tolist(), scores[chosen], labels, strict=True
        )
    ]
    vertices = _marks(place) | {
        "mode": "markers+text",
        "text": [plain_text(_tag(name)) for name in names[: len(centres)]],
        "textposition": "top center",
        "textfont": {"size": 11, "shadow": "auto"},
        "cliponaxis": False,
        "hovertext": about,
        "hoverinfo": "text",
        "marker": {
            "size": sizes.round(1).tolist(),
            "color": [colors.get(label, OTHERS) for label in labels],
            "symbol": np.where(is_seed, "diamond", "circle").tolist(),
            "line": {"color": np.where(is_seed, INK, "#fff").tolist(), "width": 1.5},
            "opacity": 0.9,
        },
    }
    ring = {"symbol": "circle-open", "size": LARGEST + 10, "color": INK, "line": {"width": 3}}
    findable = [
        (name, _marks(place[at : at + 1]) | {"marker": ring, "hovertext": about[at]})
        for at, name in enumerate(names)
    ]
    plot = figure(
        f"The {'seeds and the ' * bool(len(seeds))}leaders, with their best neighbours",
        [_lines(place[src], place[dst], graph.directed), vertices],
        {"xaxis": {"visible": False}, "yaxis": {"visible": False}},
        [(name, trace | {"hoverinfo": "text"}) for name, trace in findable],
        style="picture",
    )
    key = [Series(f"component {short(label)}", [], [], color) for label, color in colors.items()]
    note = (
        f"{len(chosen):,} of the {final.vertices:,} vertices, and {len(src):,} of the "
        f"{every_pair:,} links among them. Size is PageRank and colour is the component."
        + " A diamond is a seed." * bool(len(seeds))
        + f" The links are those after {graph.events:,} events." * (graph.events != final.events)
    )
    return page.section("The network", plot, legend(key), page.paragraph(note))


def _heads_of_others(final: Snapshot, shown: list[int]) -> list[int]:
    """The best vertex of each of the largest components that would not be in the picture."""
    roots, scores = final.components.roots, final.pagerank.scores
    sizes = np.bincount(roots)
    sizes[roots[shown]] = 0
    largest = np.argsort(-sizes, kind="stable")[:OTHER_COMPONENTS]
    members = (np.flatnonzero(roots == root) for root in largest if sizes[root] > 1)
    return [int(each[scores[each].argmax()]) for each in members]


def _tag(name: object) -> str:
    """Shorter still than a legend's, to fit between markers."""
    text = str(name)
    return text if len(text) <= 12 else f"{text[:7]}…{text[-3:]}"


def _edges(
    graph: StreamGraph, ids: Array, vertices: Array, only_between: bool
) -> tuple[Array, Array, Array]:
    """Those at some vertices, by position in a snapshot's `ids`, which the graph may be past."""
    live = graph.around(arrow.select(ids, vertices).to_pylist(), only_between)
    found = pc.index_in(live.ids, ids.cast(live.ids.type))
    position = np.where(arrow.is_blank(found), -1, arrow.to_numpy(found))
    src, dst = position[to_host(live.src)], position[to_host(live.dst)]
    kept = (src >= 0) & (dst >= 0) & (src != dst)
    weight = np.ones(kept.sum()) if live.weight is None else to_host(live.weight)[kept]
    src, dst = src[kept], dst[kept]
    if not live.directed:
        src, dst = np.minimum(src, dst), np.maximum(src, dst)
    return src, dst, weight


def _neighbourhood(
    centres: list[int], edges: Callable[[Array, bool], tuple[Array, Array, Array]], scores: Array
) -> tuple[Array, Array, Array, int]:
    """The vertices to draw, the pairs to draw by position in them, and how many pairs there are."""
    one, other, _ = edges(np.array(centres), False)
    offers = []
    for centre in centres:
        around = np.unique(np.r_[other[one == centre], one[other == centre]])
        best = around[np.argsort(-scores[around], kind="stable")[:MAX_VERTICES]]
        offers.append([(vertex, centre) for vertex in best.tolist()])
    # The centres take turns, so that one hub does not fill the picture.
    brought_by = {centre: centre for centre in centres}
    for vertex, centre in filter(None, chain.from_iterable(zip_longest(*offers))):
        if len(brought_by) < MAX_VERTICES:
            brought_by.setdefault(vertex, centre)

    chosen, count = np.array(list(brought_by)), len(brought_by)
    local = np.full(len(scores), -1)
    local[chosen] = np.arange(count)
    src, dst, weight = edges(chosen, True)
    pairs, which = np.unique(local[src] * count + local[dst], return_inverse=True)
    src, dst = np.divmod(pairs, count)
    parent = local[list(brought_by.values())]
    # First the links that brought a vertex in, then those among the centres, then the heaviest.
    brought = (parent[src] == dst) | (parent[dst] == src)
    central = np.maximum(src, dst) < len(centres)
    order = np.lexsort((-np.bincount(which, weight), ~central, ~brought))
    drawn = order[: max(brought.sum() + CENTRES, int(EDGES_PER_VERTEX * count))]
    return chosen, src[drawn], dst[drawn], len(pairs)


def _marks(places: Array) -> Spec:
    x, y = places.round(3).T.tolist()
    return {"x": x, "y": y}


def _lines(starts: Array, ends: Array, directed: bool) -> Spec:
    """One trace, in which each edge is its start, its arrow, its end and a gap."""
    trace = _marks(
        np.stack([starts, starts + ARROW_AT * (ends - starts), ends, ends], 1).reshape(-1, 2)
    )
    for axis in "xy":
        trace[axis][3::4] = [None] * len(starts)
    arrows = {"symbol": "arrow", "angleref": "previous", "size": [0, 8, 0, 0] * len(starts)}
    return trace | {
        "mode": "lines+markers" if directed else "lines",
        "line": {"color": OTHERS, "width": 1},
        "marker": arrows | {"color": RULE, "line": {"width": 0}},
        "hoverinfo": "skip",
    }
