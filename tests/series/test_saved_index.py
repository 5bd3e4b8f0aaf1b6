"""A frame gives the same network from a file that pandas saved as it does from memory."""

import numpy as np
import pandas as pd
import pytest

import gpu_lollipop as gl


def log_of(series):
    slices = gl.correlate(series, window=12, every=6, above=0.1, backend="cpu")
    return [row for table in slices for row in table.to_pylist()]


@pytest.fixture
def frame():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(24, 5)), columns=list("abcde"))


@pytest.mark.parametrize("name", [None, "time", "t", "tick"])
@pytest.mark.parametrize(
    "index", [range(24), range(10, 58, 2), [n * n // 9 + n for n in range(24)]]
)
def test_the_index_holds_the_times(tmp_path, frame, index, name):
    frame.index = pd.Index(index, name=name)
    frame.to_parquet(tmp_path / "series.parquet")
    assert log_of(tmp_path / "series.parquet") == log_of(frame) != []


def test_a_first_column_of_times_goes_before_the_row_numbers(tmp_path, frame):
    frame.index = pd.Index(np.arange(24) * 1.5, name="secs")
    frame.reset_index().to_parquet(tmp_path / "wide.parquet")
    long = frame.reset_index().melt("secs", var_name="sensor")
    long.to_parquet(tmp_path / "long.parquet")
    long.set_index("sensor").to_parquet(tmp_path / "indexed.parquet")
    for name in ("wide", "long", "indexed"):
        assert log_of(tmp_path / f"{name}.parquet") == log_of(frame) != []
