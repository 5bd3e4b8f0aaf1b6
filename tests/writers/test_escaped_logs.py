"""A log that we write is safe in a spreadsheet, and reads back with the ids that it had."""

import csv
from itertools import product

import pandas as pd
import pytest

from tests.commands import invoke
from tests.reading import read, read_text

IDS = ["".join(chars) for size in (1, 2, 3) for chars in product("'=-@1a \t", repeat=size)]


def cells(path, delimiter=","):
    with open(path, newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
def test_a_converted_log(tmp_path, name, delimiter):
    edges = [("=1+1", "b"), ("b", "c"), ("'=1+1", "-name"), *zip(IDS, IDS[::-1], strict=True)]
    pd.DataFrame(edges, columns=["src", "dst"]).to_parquet(tmp_path / "in.parquet")
    invoke("convert", tmp_path / "in.parquet", tmp_path / name)
    assert cells(tmp_path / name, delimiter)[:4] == [
        ["src", "dst", "ids_escaped"],
        ["'=1+1", "b", "1"],
        ["b", "c", "0"],
        ["''=1+1", "'-name", "1"],
    ]
    assert read(tmp_path / name).rows == edges
    assert read(pd.read_csv(tmp_path / name, sep=delimiter)).rows == edges


def test_a_log_of_correlations(tmp_path):
    (tmp_path / "in.csv").write_text("time,=1+1,b\n1,1,2\n2,2,4\n3,3,6\n")
    paths = tmp_path / "in.csv", tmp_path / "out.csv"
    invoke("correlate", *paths, "--window=3", "--every=3", "--above=0.5")
    assert cells(paths[1])[1][:2] == ["'=1+1", "b"]
    assert [row[:2] for row in read(paths[1]).rows] == [("=1+1", "b")]


def test_the_list_of_ids_beside_a_matrix(tmp_path):
    (tmp_path / "in.csv").write_text("src,dst\n=1+1,b\n")
    invoke("convert", tmp_path / "in.csv", tmp_path / "out.mtx")
    assert cells(tmp_path / "out.mtx.ids.csv")[1:] == [["1", "'=1+1"], ["2", "b"]]


def test_other_logs_gain_no_column_and_lose_no_apostrophe(tmp_path):
    assert read_text(tmp_path, "src,dst\n'=1,=1\n", "in.csv").rows == [("'=1", "=1")]
    (tmp_path / "in.csv").write_text("src,dst\n@ann,+4420\n")
    invoke("convert", tmp_path / "in.csv", tmp_path / "out.csv")
    assert cells(tmp_path / "out.csv") == [["src", "dst"], ["@ann", "+4420"]]
