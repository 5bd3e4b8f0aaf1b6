"""Ids are numbered in order of first appearance, however they are spread."""

import numpy as np
import pytest

import gpu_lollipop as gl
from gpu_lollipop.base.arrays import to_host
from gpu_lollipop.engine import ids

ROWS = 1500


def spread_ids(kind, random, number):
    dense = random.integers(0, 4000, (2, ROWS))
    if kind == "counting up":
        return dense // 2 + number * ROWS
    if kind == "dense, then sparse" and number > 3:
        return dense * 500_009
    if kind == "with outliers":
        return np.where(dense % 9, dense, (dense - 2000) * 500_009)
    return dense


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("kind", ["dense", "counting up", "with outliers", "dense, then sparse"])
def test_ids_are_numbered_as_a_dict_numbers_them(backend, monkeypatch, kind, dtype):
    monkeypatch.setattr(ids, "FEWEST_REVIEWED", 0)
    numbering = gl.StreamGraph(backend=backend)._store.ids
    upload, random, expected, spans = numbering._backend.upload, np.random.default_rng(3), {}, []
    for number in range(8):
        rows, skip = spread_ids(kind, random, number).astype(dtype), random.random(ROWS) < 0.3
        ends = to_host(numbering.number(*rows, upload(skip))).reshape(-1, 2)
        for pair, skipped, given in zip(rows.T.tolist(), skip, ends.tolist(), strict=True):
            for key, vertex in zip(pair, given, strict=True):
                if key in expected or not skipped:
                    assert vertex == expected.setdefault(key, len(expected))
        spans.append(len(numbering._index.direct))
    assert to_host(numbering.values).tolist() == list(expected)
    found = numbering.find(np.array([*expected, -7, 2**40]))
    assert to_host(found).tolist() == [*expected.values(), -1, -1]
    assert spans[3] >= 2000
    assert max(spans) <= 2 * ids.SPARSEST_DIRECT * len(expected)
