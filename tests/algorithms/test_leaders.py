"""Selecting the best k where the values lie gives what sorting all of them gives."""

import numpy as np
import pytest

from gpu_lollipop.algorithms.leaders import leaders
from gpu_lollipop.backend import select
from gpu_lollipop.base import arrow

COUNT = 5000
RANDOM = np.random.default_rng(5)
VALUES = {
    "distinct": RANDOM.lognormal(0, 3, COUNT),
    "all tied": np.full(COUNT, 0.25),
    "a few above a tie": (RANDOM.random(COUNT) < 0.001) * 1.0,
    "signed": RANDOM.choice([-np.inf, -2.5, -0.0, 0.0], COUNT, p=[0.5, 0.497, 0.0015, 0.0015]),
    "integers": RANDOM.integers(-3000, 300, COUNT),
    "in one group": np.where(np.arange(COUNT) % 1024 == 7, 1e6, 1.0) * np.arange(COUNT),
    "short": np.array([2.0, 1.0, 2.0, 3.0, -1.0]),
}
IDS = {
    "signed": RANDOM.permutation(COUNT) - 100,
    "unsigned": RANDOM.permutation(COUNT).astype(np.uint64) + np.uint64(2**63 - 100),
    "text": RANDOM.permutation(COUNT).astype(str),
}


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("shape", VALUES)
def test_the_best_come_first_and_ties_go_by_id(backend, shape, kind):
    backend, values = select(backend), VALUES[shape]
    ids = IDS[kind][: len(values)]
    held = arrow.strings(ids.tolist()) if kind == "text" else backend.upload(ids)
    order = np.lexsort((ids, -values))
    for k in (0, 1, 3, 10, 300, None):
        best = leaders(backend, backend.upload(values), held, k)
        assert best.positions.tolist() == order[:k].tolist()
        assert best.ids.tolist() == ids[order[:k]].tolist()
        assert best.values.tolist() == values[order[:k]].tolist()


@pytest.mark.parametrize("shape", ["distinct", "all tied"])
def test_only_the_leaders_leave_the_device(stand_in, shape):
    backend = select("gpu")
    values, ids = backend.upload(VALUES[shape]), backend.upload(IDS["signed"])
    leaders(backend, values, ids, 10)
    assert stand_in.bytes_to_host < 2000
