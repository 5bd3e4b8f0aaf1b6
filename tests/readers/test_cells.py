"""Cells that would give a wrong graph if they were taken as they stand."""

import pandas as pd
import pyarrow as pa
import pytest

from gpu_lollipop.data.frames import from_frame
from gpu_lollipop.readers import ReadOptions, open_events, read_personalization, spellings
from tests.reading import read, read_text, refused, rows_of

pytestmark = pytest.mark.usefixtures("block_size")


def test_whole_floats_after_a_missing_value(tmp_path):
    frame = pd.DataFrame({"src": [1, 2, 3], "dst": [2, None, 100000]})
    frame.to_csv(tmp_path / "g.csv", index=False)
    frame.to_csv(tmp_path / "euro.csv", index=False, sep=";", decimal=",")
    frame.to_json(tmp_path / "g.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "g.json", orient="records")
    frame.to_parquet(tmp_path / "g.parquet")
    frame.to_excel(tmp_path / "g.xlsx")
    for given in (frame.dropna(), *tmp_path.iterdir()):
        assert read(given).rows == [(1, 2), (3, 100000)], given
    assert rows_of(from_frame(frame.dropna())) == [(1, 2), (3, 100000)]
    assert read_text(tmp_path, "1e+05 2.000000000000000000e+00\n").rows == [(100000, 2)]
    assert read_text(tmp_path, "1.2E+01 1.2345678E7\n").rows == [(12, 12345678)]


def test_floats_that_are_no_integers(tmp_path):
    assert read_text(tmp_path, "1.0,1.5\n1.5,2.0\n").rows == [("1.0", "1.5"), ("1.5", "2.0")]
    assert read_text(tmp_path, "1,2.0\n", ids="text").rows == [("1", "2.0")]
    for large in (f"{2**53}.0", "1.2345678901234568e+18"):
        with refused("line 2: .*too large for a float"):
            read_text(tmp_path, f"1,2.0\n1,{large}\n")
    with refused("line 1: a spreadsheet has rounded"):
        read_text(tmp_path, "1,1.23457E+11\n")
    with refused("too large for a float"):
        read({"src": [1], "dst": pa.array([2.0**24], pa.float32())})


def test_a_slip_among_whole_floats(tmp_path):
    with refused("line 2: the id 'oops' stands among whole numbers"):
        read_text(tmp_path, "1,2.0\n2,oops\n2,1.0\n")


def test_a_late_decimal_never_respells_earlier_ids(tmp_path, monkeypatch):
    monkeypatch.setattr("gpu_lollipop.readers.blocks.BLOCK_BYTES", 64)
    with refused(r"line 301: the id '2\.5'.*--ids text"):
        read_text(tmp_path, "1.0,2.0\n" * 300 + "2.0,2.5\n")


@pytest.mark.parametrize("null", ["\\N", "NULL", "NA", "null", "None", "NaN", "#N/A"])
@pytest.mark.parametrize("id_", [7, "0xab", "10.0.0.1"])
def test_nulls_among_numbers_are_missing(tmp_path, null, id_):
    source = read_text(tmp_path, "src\tdst\n" + f"{id_}\t{id_}\n" * 300 + f"{id_}\t{null}\n" * 2)
    assert (source.rows, source.skipped) == ([(id_, id_)] * 300, {"missing_endpoint": 2})


def test_nulls_among_names(tmp_path):
    text = "src,dst\nann,bo\nbo,{0}\nann,{0}\n"
    for null in ("\\N", "NULL"):
        assert read_text(tmp_path, text.format(null)).rows == [("ann", "bo")]
        assert len(read_text(tmp_path, text.format(null), ids="exact").rows) == 3
    with refused("line 4: 'NA' may be a name.*--missing NA.*--ids exact"):
        read_text(tmp_path, text.format("NA"))
    assert read_text(tmp_path, text.format("NA"), missing="NA").rows == [("ann", "bo")]
    assert len(read_text(tmp_path, text.format("NA"), ids="exact").rows) == 3
    assert len(read_text(tmp_path, "src,dst\nZA,NA\nAO,NA\nNA,ZA\n").rows) == 3
    assert read_text(tmp_path, "1,2\n1,-1\n", missing=["-1"]).rows == [(1, 2)]


@pytest.mark.parametrize(
    ("odd", "usual"),
    [
        ("0x" + "aB" * 20, "0x" + "ab" * 20),
        ("0XAB", "0xab"),
        ("123E4567-E89B-12D3-A456-426614174000", "123e4567-e89b-12d3-a456-426614174000"),
        ("00:1A:2B:3C:4D:5E", "00:1a:2b:3c:4d:5e"),
        ("2001:DB8::1", "2001:db8::1"),
        ("Ida\xa0Holm", "Ida Holm"),
        ("Ida\u200b", "Ida"),
        ("\ufeffIda", "Ida"),
        ("7\u200e", "7"),
        ("\uff11\uff10", "10"),
        ("\uff21\uff42-3", "Ab-3"),
        ("Zoe\u0308", "Zo\xeb"),
        ("\u1112\u1161\u11ab", "\ud55c"),
        ("\u304b\u3099", "\u304c"),
    ],
)
def test_one_id_in_two_spellings(tmp_path, odd, usual):
    text = f"src,dst\n{usual},x\n" + "x,y\n" * 300 + f"y,{odd}\n"
    with refused("line 303: .*--ids fold.*--ids exact") as caught:
        read_text(tmp_path, text)
    assert ascii(odd) in str(caught.value)
    assert ascii(usual) in str(caught.value)
    assert read_text(tmp_path, text, ids="fold").rows[-1] == ("y", usual)
    assert read_text(tmp_path, text, ids="exact").rows[-1] == ("y", odd)
    assert read_text(tmp_path, f"src,dst\nx,{odd}\n").rows == [("x", odd)]
    with refused("--ids fold"):
        read({"src": [usual], "dst": [odd]})


def test_one_letter_of_one_address_among_many():
    addresses = [f"0xAb{n:038x}" for n in range(10_000)] * 2
    assert len(read({"src": addresses, "dst": addresses[::-1]}).rows) == 20_000
    for odd in ("0XAb" + addresses[10][4:], addresses[10][:-1] + "A"):
        with refused(odd):
            read({"src": [*addresses, odd], "dst": [*addresses, addresses[0]]})


def test_words_that_differ_in_case_stay_apart(tmp_path):
    text = "src,dst\nAda,ada\nFACE,face\nÉva,éva\nB12,b12\n"
    for ids in (None, "fold"):
        assert len({id_ for row in read_text(tmp_path, text, ids=ids).rows for id_ in row}) == 8


def test_live_input_compares_recent_ids(monkeypatch):
    def frames(between):
        for dst in ("0xAB", *["y"] * between, "0xab"):
            yield {"src": ["x"], "dst": [dst]}

    monkeypatch.setattr(spellings, "RECENT_LIVE_IDS", 10)
    with refused("'0xAB' and '0xab'"):
        read(frames(2))
    assert len(read(frames(20)).rows) == 22
    with open_events(frames(0), ReadOptions(ids="fold")) as source:
        assert [rows_of(batch) for batch in source.batches()] == [[("x", "0xab")]] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (";Ida;Jon\nIda;0;2\nJon;1;0\n", "adjacency matrix"),
        ("name,a,b,c\na,,1,\nb,1,,\nc,,1,\n", "adjacency matrix"),
        ("A B C\nA 0 1 0\nB 0 0 1\nC 1 0 0\n", "adjacency matrix"),
        (",0,1,2\n0,0,1,0\n1,0,0,1\n2,1,0,0\n", "adjacency matrix"),
        ("0 1 0\n0 0 1\n1 0 0\n", "adjacency matrix"),
        ("nodedef>name VARCHAR,label VARCHAR\np,Ida\n", "GDF"),
        ("digraph G {\na -> b\n}\n", "Graphviz"),
        ("graph [\n  node [ id 1 ]\n]\n", "GML"),
        ("g1 pp g2\ng2 pd g3\n", "SIF; --src 1 --dst 3"),
        ("ann\tknows\tbo\ncy\tknows\tdi\n", "SIF; --src 1 --dst 3"),
        ("1 pp 2\n2 pp 3\n", "SIF; --src 1 --dst 3"),
        ("a -> b\nb -> c\n", "arrows.*--src 1 --dst 3"),
        ("1 -> 2\n", "arrows"),
        ("1 -- 2\n", "arrows"),
        ("a -> b,c\nb -> c,d\n", "arrows"),
        ("(1,2)\n(2,3)\n", "brackets"),
        ("('a', 'b')\n('b', 'c')\n", "brackets"),
        ("[1, 2]\n[2, 3]\n", "brackets"),
        ("Row(src=1, dst=2)\n", "brackets"),
        ("Old Town Mill Lane\nMill Lane Far Field\n", "--delimiter"),
        ("Ann Lee Bo Wu\nCy Orr Di Fox\n", "--delimiter"),
        ("Gate 1 Gate 2\nGate 2 Gate 3\n", "--delimiter"),
        ("Rome Paris\nNew York Rome\n", "--delimiter"),
        ("Rome Paris {}\nNew York Rome {}\n", "--delimiter"),
    ],
)
def test_what_is_no_edge_list_is_named(tmp_path, text, message):
    with refused(rf"line \d: .*{message}"):
        read_text(tmp_path, text)


def test_a_third_column_of_labels(tmp_path):
    assert read_text(tmp_path, "x y friend\ny z foe\n").rows == [("x", "y"), ("y", "z")]
    assert read_text(tmp_path, "x -> y\n", src=1, dst=3).rows == [("x", "y")]


def test_ids_that_start_like_comments(tmp_path):
    tags = [("#python", "12"), ("#go", "13")]
    for header in ("", "src,dst\n", "# tags\n", "tag,post\n"):
        assert read_text(tmp_path, f"{header}#python,12\n#go,13\n", "g.csv").rows == tags
    for text in ("1,2\n#python,12\n", "ann bo\n#python ann\n", "\n#python ann\nann bo\n"):
        with refused("line 2: this could be a comment or a row.*--ids exact"):
            read_text(tmp_path, text)
        assert len(read_text(tmp_path, text, ids="exact").rows) == 2
    for text in ("#nodes 12\n1 2\n#3 4\n", "#src,dst\n1,2\n#3,4\n#src,dst\n"):
        assert read_text(tmp_path, text).rows == [(1, 2)]


def test_marked_words_in_other_lists(tmp_path):
    with refused("line 2: this could be a comment or a row"):
        read_text(tmp_path, "ann bo\n#go ann bo\n", format="adj")
    (seeds := tmp_path / "seeds").write_text("ann\n#go\n")
    with refused("line 2: this could be a comment or a row"):
        read_personalization(seeds, True)
    seeds.write_text('#my seeds\n"#go"\n0xAB\n0xab\n')
    assert read_personalization(seeds, True, fold=True) == {"#go": 1, "0xab": 2}


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "text", ['src,dst\nb,"Big Al\nc,d\ne,disk 12"\n', 'src,dst,memo\n1,2,"hi\n2,3,x\n\n3,4,5"\n']
)
def test_a_stray_quote_swallows_no_rows(tmp_path, text, delimiter):
    with refused("line 2: a quote opens here"):
        read_text(tmp_path, text.replace(",", delimiter))


def test_prose_may_span_lines(tmp_path):
    assert read_text(tmp_path, 'src,dst,memo\n1,2,"Hi\nyes, no, maybe"\n').rows == [(1, 2)]


@pytest.mark.parametrize(
    ("where", "sources"),
    [
        ("src!=dst", [1, 3]),
        ("Source=target", [2]),
        ("sent>due", [1]),
        ("paid<owed", [1]),
        ("paid=owed", [2]),
        ("note='paid'", [1]),
    ],
)
def test_a_bare_name_in_a_condition_is_that_column(tmp_path, where, sources):
    text = (
        "source,target,sent,due,paid,owed,note\n1,2,2024-10-01,2024-9-10,9,10,paid\n"
        "2,2,2024-01-01,2024-01-01,5.0,5,\n3,1,,2024-01-01,,1,\n"
    )
    assert [row[0] for row in read_text(tmp_path, text, where=where).rows] == sources


@pytest.mark.parametrize(
    ("usual", "stray"), [(1700000000, 1700000030000), (1700000000000, 1700000030)]
)
@pytest.mark.parametrize("place", [0, 300])
def test_a_time_in_another_unit(tmp_path, usual, stray, place):
    times = [usual + n for n in range(300)]
    times.insert(place, stray)
    text = "".join(f"1 2 {time}\n" for time in times)
    with refused(f"line {place + 1}: the time {stray} is in another unit"):
        read_text(tmp_path, text, time=3)
    assert len(read_text(tmp_path, text, time=3, skip_bad_rows=True).rows) == 300
    with refused(f"row {place}: the time {stray}"):
        read({"src": [1] * 301, "dst": [2] * 301, "time": times})


def test_times_may_be_spread_widely(tmp_path):
    for times in ([0, 1, 5000, 10**7], [1700000000, 1700000001, 0], [3**n for n in range(39)]):
        text = "".join(f"1 2 {time}\n" for time in times)
        assert len(read_text(tmp_path, text, time=3).rows) == len(times)


def test_a_negative_weight_names_both_ways_out(tmp_path):
    text = "src,dst,rating\n1,2,-1\n2,3,4\n"
    with refused("--where 'weight>0'.*--weight none"):
        read_text(tmp_path, text, weight="rating")
    assert read_text(tmp_path, text, weight="rating", where="weight>0").rows == [(2, 3, 4)]
