"""The vertices with the highest values, ties by id."""

from typing import Any, NamedTuple

import numpy as np

from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, module_of, to_host
from gpu_lollipop.primitives.layout import Shortlist
from gpu_lollipop.primitives.protocol import Backend


class Leaders(NamedTuple):
    """On the host, best first."""

    positions: Array
    ids: Array  # NumPy integers or Arrow text
    values: Array

    def pairs(self) -> list[tuple[Any, Any]]:
        return list(zip(self.ids.tolist(), self.values.tolist(), strict=True))


def leaders(backend: Backend, values: Array, ids: Array, k: int | None) -> Leaders:
    """The best `k`, or all for None. `values` are float64 or int64, on the backend."""
    text = arrow.is_text(ids)
    keys = None if text else ids
    if k is None or k >= len(values):
        positions, keys, values = np.arange(len(values)), to_host(keys), to_host(values)
    elif k:
        found = backend.shortlist(values, keys, k) or _shortlist_ties(values, keys, k)
        positions, values, keys = found
    else:
        positions, values, keys = _fetched(backend.xp.arange(0), values, keys)
    return best_of(positions, values, arrow.select(ids, positions) if text else keys, k)


def best_of(positions: Array, values: Array, ids: Array, k: int | None) -> Leaders:
    """Of a list on the host."""
    order = arrow.ranking(values, arrow.as_arrow(ids), k)
    return Leaders(positions[order], arrow.select(ids, order), values[order])


def _shortlist_ties(values: Array, keys: Array | None, k: int) -> Shortlist:
    """For a long list or a long tie. Text ids are on the host, so all of their tie must come."""
    xp = module_of(values)
    least = xp.partition(values, len(values) - k)[len(values) - k]
    above, tied = (values > least).nonzero()[0], (values == least).nonzero()[0]
    if keys is not None:
        tied = tied[xp.argsort(keys[tied], kind="stable")[: k - len(above)]]
    return _fetched(xp.concatenate([above, tied]), values, keys)


def _fetched(positions: Array, values: Array, keys: Array | None) -> Shortlist:
    ids = None if keys is None else to_host(keys[positions])
    return to_host(positions), to_host(values[positions]), ids
