import bz2
import gzip
import io
import lzma
import os
import random
import sys
import tracemalloc
import zipfile

import fsspec
import pyarrow as pa
import pytest

from gpu_lollipop.readers import ReadOptions, backlog, blocks, open_events
from tests.reading import read, read_text, refused, rows_of

EDGES = [(n, n * n % 1000) for n in range(2000)]
TEXT = "".join(f"{u} {v}\n" for u, v in EDGES).encode()


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("edges.txt", data)
        archive.writestr("__MACOSX/._edges.txt", b"\0\5")
        archive.writestr("README.md", "About these edges")
    return buffer.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": zipped,
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_archives_whole_and_truncated(tmp_path, suffix):
    packed = PACKERS[suffix](TEXT)
    assert read_text(tmp_path, packed, f"g.txt.{suffix}").rows == EDGES
    for broken in (packed[: len(packed) // 2], packed[:-3], TEXT):
        with refused(f"g.txt.{suffix}: .*truncated or damaged"):
            read_text(tmp_path, broken, f"g.txt.{suffix}", skip_bad_rows=True)


def test_a_folder_is_read_in_natural_order(tmp_path):
    parts = {"part-10": "5,4\n", "part-2": "dst,src\n3,2\n", "part-1": "dst,src\n2,1\n"}
    for name, text in (parts | {"_SUCCESS": "x", ".part-1.crc": "x"}).items():
        (tmp_path / name).write_text(text)
    for inputs in (tmp_path, f"file://{tmp_path}", f"{tmp_path}/part-*"):
        assert read(inputs).rows == [(1, 2), (2, 3), (4, 5)]
    (tmp_path / "people.csv").write_text("1,Ann\n")
    with refused("different kinds of file"):
        read(tmp_path)


def test_urls():
    with fsspec.open("memory://edges/g.txt.gz", "wb") as file:
        file.write(gzip.compress(TEXT))
    assert read("memory://edges/g.txt.gz").rows == read("memory://edges").rows == EDGES
    fsspec.filesystem("memory").rm("/edges", recursive=True)
    with refused("no such file"):
        read("memory://edges/g.txt.gz")


def test_several_files_are_one_stream(tmp_path):
    first, second = tmp_path / "a.csv", tmp_path / "b.csv"
    first.write_text("src,dst,time\n1,2,5\n")
    second.write_text("time,src,dst\n0.5,x,1\n")
    assert read([first, second]).rows == [("x", "1", 0.5), ("1", "2", 5)]
    second.write_text("src,dst\n1,2\n")
    with refused(r"a\.csv has times, but .*b\.csv has none"):
        read([first, second])


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 10)
    monkeypatch.setattr(blocks, "LONGEST_LINE", 1 << 12)
    with refused("line 2001: longer than the limit"):
        read_text(tmp_path, TEXT + b"7" * (1 << 13))


def test_endless_comments_are_refused(tmp_path):
    assert read_text(tmp_path, "#\n" * 100_000 + "1 2\n").rows == [(1, 2)]
    with refused("only comments"):
        read_text(tmp_path, "#\n" * 200_000 + "1 2\n")


@pytest.fixture
def small_backlog(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 13)
    monkeypatch.setattr(backlog, "MEMORY_BYTES", 1 << 15)
    monkeypatch.setattr(backlog, "PIECE_EVENTS", 1 << 8)
    monkeypatch.setattr(backlog, "BATCH_EVENTS", 1 << 10)


@pytest.mark.parametrize("last_id", [7, 2**40, "x"])
@pytest.mark.parametrize("spread", [0, 20, 2**62])
def test_spilled_events_come_back_in_stable_time_order(tmp_path, small_backlog, last_id, spread):
    random_time = random.Random(spread).randint
    rows = [(n, n + 1, random_time(0, spread)) for n in range(6000)] + [(1, last_id, 0)]
    source = read_text(tmp_path, "".join(f"{u} {v} {t}\n" for u, v, t in rows), time=3)
    kind = type(last_id)
    assert source.rows == [(kind(u), kind(v), t) for u, v, t in sorted(rows, key=lambda r: r[2])]


def test_memory_does_not_hold_the_file(tmp_path, small_backlog, monkeypatch):
    monkeypatch.setattr(pa, "cpu_count", lambda: 2)  # each thread holds a few blocks
    rows = 200_000
    (tmp_path / "log").write_text("".join(f"{n} {n} {n}\n" for n in range(rows)))
    read_text(tmp_path, "1 2 3\n", time=3)  # so that imports are not counted
    before = pa.total_allocated_bytes()
    tracemalloc.start()
    try:
        with open_events(tmp_path / "log", ReadOptions(time=3)) as source:
            in_arrow = pa.total_allocated_bytes() - before
            assert sum(map(len, source.batches())) == rows
        in_numpy = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert in_arrow + in_numpy < 4 * rows  # the events take 16 bytes each


@pytest.fixture
def producer(monkeypatch):
    """The writing end of standard input."""
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr(blocks, "FLUSH_SECONDS", 0.01)
        yield pipe


def until_quiet(batches):
    return [row for batch in iter(lambda: rows_of(next(batches)), []) for row in batch]


def test_standard_input_flows_in_row_order(producer):
    producer.write(b"src,dst,time\n1,2,9\n3,4,5\n5,")
    with open_events("-") as source:
        assert (source.live, source.timed, source.total) == (True, True, None)
        batches = source.batches()
        assert until_quiet(batches) == [(1, 2, 9), (3, 4, 5)]
        producer.write(b"6,7")
        assert until_quiet(batches) == []
        producer.close()
        assert [row for batch in batches for row in rows_of(batch)] == [(5, 6, 7)]


def test_the_first_live_batch_fixes_the_kind_of_id(producer):
    producer.write(b"1 2\n")
    batches = open_events("-").batches()
    assert until_quiet(batches) == [(1, 2)]
    producer.write(b"2 3\n3 x\n")
    assert rows_of(next(batches)) == [(2, 3)]
    with refused(r"line 3: 'x'.*--ids text"):
        until_quiet(batches)
    producer.write(b"x y\n")
    batches = open_events("-").batches()
    assert until_quiet(batches) == [("x", "y")]
    producer.write(b"1 2\n")
    assert until_quiet(batches) == [("1", "2")]


@pytest.mark.parametrize(
    ("header", "row", "event"),
    [
        ("who,whom", "1,2", (1, 2)),
        ("u v", "1 2", (1, 2)),
        ("Edges today\nbuyer;shop", "1;2", (1, 2)),
        ("source,target,action", "1,2,delete", ("d", 1, 2)),
    ],
)
def test_a_header_that_comes_alone_is_no_edge(monkeypatch, header, row, event):
    def slowly():
        yield f"{header}\n".encode()
        yield from [b""] * 3
        yield f"{row}\n".encode()

    monkeypatch.setattr(blocks, "FLUSH_SECONDS", 0)
    monkeypatch.setattr(blocks, "standard_input_chunks", slowly)
    assert read("-").rows == [event]


def test_a_whole_graph_on_standard_input_is_read_to_its_end(producer):
    producer.write(b"*Vertices 3\n*Edges\n1 2\n")
    producer.close()
    source = read("-")
    assert (source.live, source.directed, source.rows) == (False, False, [(1, 2)])


def test_follow(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "FLUSH_SECONDS", 0.01)
    path = tmp_path / "log"
    with path.open("wb", buffering=0) as log:
        log.write("a x y\na y é".encode()[:-1])
        with open_events(path, ReadOptions(follow=True)) as source:
            batches = source.batches()
            assert until_quiet(batches) == [("x", "y")]
            log.write("é\nd x y\n".encode()[1:])
            assert until_quiet(batches) == [("y", "é"), ("d", "x", "y")]
            log.truncate(0)
            log.seek(0)
            log.write(b"a p q\n")
            assert rows_of(next(filter(len, batches))) == [("p", "q")]
