"""Workbooks, GraphML, JSON arrays, NetworkX's lists and Pajek's events."""

import json
from collections import Counter
from datetime import datetime

import networkx as nx
import numpy as np
import openpyxl
import pytest

from gpu_lollipop.readers import graphml, reading
from tests.commands import invoke
from tests.reading import read, read_text, refused, values


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_sheet_as_people_lay_it_out(tmp_path):
    rows = [
        ["Payments"],
        [],
        ["From", "To", "Weight", "Date"],
        [1, 2.0, 1.234, datetime(1970, 1, 2)],
        [],
        [2, "#N/A", 1, datetime(1970, 1, 2)],
        [2, 3, 1000, datetime(1970, 1, 2, 0, 0, 5)],
    ]
    for margin in ([], [None]):
        source = read(workbook(tmp_path / "g.xlsx", Data=[margin + row for row in rows]))
        assert source.rows == [(1, 2, 1.234, 86400), (2, 3, 1000, 86405)]
        assert "first: row 6" in source.notes


def test_choosing_a_sheet(tmp_path):
    path, edges = tmp_path / "g.xlsx", [["src", "dst"], ["007", "a, b"]]
    assert read(workbook(path, Nodes=[["id"], [1]], Edges=edges)).rows == [("007", "a, b")]
    with refused("'May', 'June'; name one with --sheet"):
        read(workbook(path, May=[[1, 2]], June=edges))
    assert read(path, sheet="may").rows == [(1, 2)]


def test_a_merged_cell_stands_for_each_of_its_rows(tmp_path):
    path = workbook(tmp_path / "g.xlsx", Data=[["src", "dst"], [1, 2], [None, 3]])
    book = openpyxl.load_workbook(path)
    book["Data"].merge_cells("A2:A3")
    book.save(path)
    assert read(path).rows == [(1, 2), (1, 3)]


def test_bad_workbooks(tmp_path):
    with refused("row 1: a spreadsheet has rounded"):
        read(workbook(tmp_path / "g.xlsx", Data=[[1, 1234567890123456789]]))
    with refused("not a workbook"):
        read_text(tmp_path, "1,2\n", "g.xlsx")


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("name", ["g.graphml", "g.xml", "g.graphml.gz"])
def test_graphml_from_networkx(tmp_path, kind, name):
    graph = kind([("a & b", "NULL", {"weight": 2.5, "source": "x"}), ("a & b", "NULL", {})])
    graph.add_node("alone", weight=9)
    nx.write_graphml(graph, tmp_path / name)
    source = read(tmp_path / name)
    assert source.rows == [("a & b", "NULL", 2.5), ("a & b", "NULL", 1)]
    assert (values(source.vertices), source.directed) == (list(graph), graph.is_directed())


def test_our_graphml_reads_back(tmp_path):
    log, out = tmp_path / "log.csv", tmp_path / "g.graphml"
    log.write_text("src,dst,weight,time\n1,2,0.5,2024-01-01\n2,3,2,2024-01-02\n")
    invoke("convert", log, out, "--undirected")
    assert (read(out).rows, read(out).directed) == (read(log).rows, False)
    invoke("run", log, "-o", out)
    assert sorted(row[:3] for row in read(out).rows) == [(1, 2, 0.5), (2, 3, 2)]


def test_graphml_defaults_and_mixed_edges(tmp_path):
    text = (
        '<graphml><key id="w" for="edge" attr.name="weight"><default>3</default></key>'
        '<graph edgedefault="undirected"><edge source="1" target="2"/>'
        '<edge source="2" target="3" directed="true"><data key="w">4</data></edge>'
        "</graph></graphml>"
    )
    assert read_text(tmp_path, text).rows == [(1, 2, 3), (2, 1, 3), (2, 3, 4)]
    for bad, message in (
        (text[:-20], "truncated"),
        (text.replace("</graphml>", "<graph/></graphml>"), "several graphs"),
        (text.replace("</graph>", "<hyperedge/></graph>"), "hyperedge"),
        (text.replace("</graphml>", '<key id="late"/></graphml>'), "comes after"),
        (text.replace(">4<", ">x<"), "edge 2: weight 'x'"),
        ("<gexf/>", "<gexf>, and not GraphML"),
    ):
        with refused(message):
            read_text(tmp_path, bad, "g.graphml")


@pytest.mark.parametrize("chunk", [1, 7, 60, 1 << 15])
def test_graphml_is_the_same_wherever_it_is_cut(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(graphml, "CHUNK_BYTES", chunk)
    monkeypatch.setattr(graphml, "BATCH_EDGES", 2)
    text = (
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><desc>groups</desc>'
        '<key id="w" attr.name="weight"><default> 30 </default></key><graph>'
        '<node id="1"><graph><node id="9"/><edge source="9" target="2"/></graph></node>'
        '<edge xmlns="" source="1" target="2"><data key="w">1234.5</data></edge>'
        '<edge source="2" target="1"/><node id="8"/>'
        '<edge source="2" target="2"><data key="w">77</data></edge>'
        '</graph><data key="notes"><edges/></data></graphml>'
    )
    source = read_text(tmp_path, text, "g.graphml")
    assert source.rows == [(9, 2, 30), (1, 2, 1234.5), (2, 1, 30), (2, 2, 77)]
    assert values(source.vertices) == [1, 9, 8]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_arrays(tmp_path, indent, encoding):
    records = [{"to": 2**63, "from": 1, "tags": []}, {"from": 1, "to": float("nan")}]
    data = json.dumps(records, indent=indent).encode(encoding)
    source = read_text(tmp_path, data, encoding=encoding)
    assert (source.rows, source.skipped) == ([(1, 2**63)], {"missing_endpoint": 1})


def test_bad_json_arrays(tmp_path):
    assert read_text(tmp_path, "[]").rows == []
    with refused("record 2: expected one JSON object"):
        read_text(tmp_path, '[{"src": 1, "dst": 2}, 7]')
    with refused("line 2: not one JSON document"):
        read_text(tmp_path, '[{"src": 1, "dst": 2},\n{"src"')


@pytest.mark.parametrize("delimiter", " \t,")
def test_networkx_edge_lists(tmp_path, delimiter, block_size):
    graph = nx.MultiDiGraph([(1, 2, {})] * 300)
    graph.add_edge(2, 3, note="x, y", weight=np.float64(2.5))
    nx.write_edgelist(graph, tmp_path / "g", delimiter=delimiter)
    assert read(tmp_path / "g").rows == [(1, 2, 1)] * 300 + [(2, 3, 2.5)]
    assert read(tmp_path / "g", weight="none").rows[-1] == (2, 3)
    source = read_text(
        tmp_path, "# mine\nNew York\tRome\t{'km': 7, 'time': '1970-01-02'}\n", weight="km"
    )
    assert source.rows == [("New York", "Rome", 7, 86400)]


def live_edges(rows):
    edges = Counter()
    for row in rows:
        edges[row[1:3] if row[0] == "d" else row[:2]] += -1 if row[0] == "d" else 1
    assert min(edges.values()) >= 0
    return sorted(edges.elements())


@pytest.mark.parametrize(
    ("script", "edges"),
    [
        ("DA 1 2", []),
        ("DA 2 1", [(1, 2)]),
        ("CD 1 2", [(2, 1)]),
        ("CT 1 2", [(1, 2), (2, 1)]),
        ("AA 2 1;PE 1 2;DE 2 1", []),
        ("AE 2 3;EP 2 3;DA 3 2", [(1, 2), (2, 3)]),
        ("AP 2 3;DP 3 2;CA 1 2 c Red;CV 1 ic Red", [(1, 2)]),
        ("HA 1 2", []),
        ("HA 1 2;HV 2;SA 1 2", []),
        ("HV 2;SV 2", [(1, 2)]),
        ("AA 3 1;DV 1;AV 1", []),
    ],
)
def test_pajek_events(tmp_path, script, edges):
    text = "*Vertices 3\n*Events\nTI 1\nAA 1 2\nTI 2\n" + script.replace(";", "\n")
    assert live_edges(read_text(tmp_path, text).rows) == edges


def test_pajek_events_have_times_labels_and_weights(tmp_path):
    text = '*Vertices 2\n*Events\nTI 1\nAV 1 "x"\nAV 2 "y"\nAE 1 2 3\nTE 4\nCE 2 1 5\n'
    source = read_text(tmp_path, text)
    assert source.rows == [("x", "y", 3, 1), ("d", "x", "y", 3, 5), ("y", "x", 5, 5)]
    assert source.directed is False


def test_published_pajek_events(public_data):
    source = read(public_data / "formats/Friends.tim")
    assert (len(source.vertices), source.rows[0]) == (8, ("One", "Eight", 2))
    assert ("Seven", "Two") in live_edges(source.rows)


@pytest.mark.parametrize(
    "text",
    ["*Vertices 499999999\n", "%%MatrixMarket matrix coordinate pattern general\n499999999 1 0\n"],
)
def test_declared_vertices_must_fit_in_memory(tmp_path, monkeypatch, text):
    monkeypatch.setattr(reading, "memory_limit", lambda: 64 << 30)
    with refused("499,999,999 vertices are declared.*93 GiB.*64.0 GiB"):
        read_text(tmp_path, text)
