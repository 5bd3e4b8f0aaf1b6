"""Where one vertex's score comes from."""

import numpy as np
import pyarrow as pa

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, to_host
from gpu_lollipop.engine.store import Ranked
from gpu_lollipop.primitives.buffers import fetch


def inflows(store: Ranked, sent: Array, vertex: int) -> tuple[Array, Array]:
    """Its in-neighbours, and the whole units that each one's edges carry."""
    incoming = store.incoming()
    start, size = fetch(incoming.start[vertex], incoming.size[vertex])
    places = start + (incoming.entries[start : start + size] != 0).nonzero()[0]
    sources = incoming.entries[places].astype(np.int64) - 1
    carried = to_host(sent[sources])
    if incoming.weights is not None:
        carried = np.rint(to_host(incoming.weights[places]) * carried * carried).astype(np.int64)
    sources, carried = store.team.joined(to_host(sources), carried)
    distinct, which = np.unique(sources, return_inverse=True)
    amounts = np.zeros(len(distinct), np.int64)
    np.add.at(amounts, which, carried)
    return distinct, amounts


def explanation(ids: pa.Array, amounts: Array, x: int, total: int, top: int | None) -> pa.Table:
    """The `top` contributions, ties by id, and then what is left of `x`, which is the teleport."""
    best = arrow.ranking(amounts, ids, top)
    sources = pa.concat_arrays([arrow.select(ids, best), pa.nulls(1, ids.type)])
    contributions = np.append(amounts[best], x - amounts.sum()) / float(total)
    return pa.Table.from_arrays(
        [sources, arrow.from_numpy(contributions)], ["source", "contribution"]
    )
