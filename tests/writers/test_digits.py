"""Whole numbers are spelled, and put in order, as Python would."""

import numpy as np
import pyarrow as pa
import pytest

from gpu_lollipop.base.sorting import stable_order
from gpu_lollipop.writers import text

AROUND_POWERS = [max(0, 10**power + step) for power in range(19) for step in (-1, 0, 1)]


@pytest.mark.parametrize("count", [0, 1, 2, 9, 10, 12, 21, 22, 28, 57])
@pytest.mark.parametrize("extra", [[], [2**63 - 1], [-5], [None]])
def test_lines_of_numbers(count, extra):
    numbers = AROUND_POWERS[:count] + extra
    small = list(range(len(numbers)))
    lines = text.lines(pa.array(numbers, pa.int64()), pa.array(small, pa.int8()), separator=";")
    cells = ["" if number is None else number for number in numbers]
    assert bytes(lines).decode() == "".join(f"{a};{b}\n" for a, b in zip(cells, small, strict=True))


@pytest.mark.parametrize("values", [[0, 1000, 7, 12345678, 3], [0, -1000, 7, 5, 3], list("abcde")])
def test_ragged_lines(values):
    lines = text.ragged_lines(pa.array(values), np.array([0, 1, 4, 5]))
    assert bytes(lines).decode() == "{}\n{} {} {}\n{}\n".format(*values)


@pytest.mark.parametrize("size", [0, 1, 255, 256, 300_001])
@pytest.mark.parametrize("span", [1, 2**31 - 1, 2**55, 2**63 - 1])
def test_ties_keep_their_order_however_wide_the_keys(size, span):
    random = np.random.default_rng(0)
    keys = random.choice(np.r_[random.integers(-span, span, 50), -span - 1, span], size)
    assert stable_order(keys).tolist() == sorted(range(size), key=keys.tolist().__getitem__)
