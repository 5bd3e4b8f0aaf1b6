"""A folder that the workers read gives what one process reads."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpu_lollipop as gl
from tests.cluster.conftest import on_workers
from tests.commands import log_lines
from tests.support import bits, skewed_batches

LINES = log_lines(600)
DAYS = ["a,b,25/01/2024\n", "b,c,02/03/2024\n", "c,d,03/02/2024\n", "d,a,04/02/2024\n"]
UNIX = [f"{n},{n + 1},{1_700_000_000 + n}\n" for n in range(60)]
TIMED = "src,dst,time\n"
FOLDERS = {
    "in order": (
        [LINES[:100], LINES[100:101], LINES[101:400], LINES[400:]],
        {"every": 250, "time": 4},
    ),
    "interleaved": (
        [LINES[part::5] for part in range(5)],
        {"every": 250, "window": 120, "time": 4},
    ),
    "unsorted": ([LINES[300:], LINES[:300]], {"every_events": 250, "time": 4, "sort_time": False}),
    "one header": ([["dst,src\n", "1,2\n"], ["2,3\n"], ["3,4\n"]], {}),
    "a new header": ([["src,dst\n", "1,2\n"], ["dst,src\n", "2,3\n"], ["3,4\n"]], {}),
    "date order": ([[TIMED, DAYS[0]], *([TIMED, day] for day in DAYS[1:])], {"every": "1d"}),
    "text at last": ([["1 2\n"], ["2 3\n"], ["3 x\n"]], {}),
    "finer at last": ([[TIMED, "1,2,3\n"], [TIMED, "2,3,1\n"], [TIMED, "3,1,2.5\n"]], {"every": 1}),
    "empty parts": ([[TIMED], [TIMED, "1,2,3\n"], [TIMED], [TIMED, "2,3,1\n"]], {"every": 1}),
    "names again": ([["ann bo\n"], ["cy di\n"], ["bo cy\n"]], {}),
    "skipped": ([[TIMED, f"1,2,{n}\n", "1,3,x\n"] for n in range(3)], {"skip_bad_rows": True}),
    "only": ([LINES[:300], LINES[300:]], {"only": range(30), "vertices": [77, 3]}),
    "a stray": (
        [[TIMED, *UNIX[:30]], [TIMED, *UNIX[30:]], [TIMED, "1,2,1900000000\n"]],
        {"window": "1h", "skip_bad_rows": True},
    ),
}
REFUSED = {
    "a bad row": ([["1,2,1\n"], ["1,2,1\n"], ["1,2,1\n", "1,2,-\n"]], {"weight": 3}),
    "no times": ([[TIMED, "1,2,3\n"], ["src,dst\n", "2,3\n"]], {}),
    "a stray": (FOLDERS["a stray"][0], {"window": "1h"}),
    "two sides": ([["user,item\n", "1,2\n"], ["user,item\n", "2,3\n"]], {}),
}


def written(folder, parts):
    for number, lines in enumerate(parts):
        (folder / f"part-{number}.txt").write_text("".join(lines))
    return folder


def replayed(inputs, **options):
    replay = gl.replay(inputs, backend="cpu", tol=1e-2, **options)
    with replay.graph:
        snapshots = [(each.time, each.events, each.to_arrow().to_pydict()) for each in replay]
        return snapshots, replay.graph.edges(), replay.source.describe(), replay.source.total


@pytest.mark.parametrize("name", FOLDERS)
def test_workers_read_a_folder_as_one_process_does(client, name, tmp_path, monkeypatch):
    parts, options = FOLDERS[name]
    written(tmp_path, parts)
    monkeypatch.chdir(tmp_path)  # where the workers are not
    expected = replayed(".", **options)
    monkeypatch.setattr("gpu_lollipop.readers.source.read_file", None)
    assert replayed(".", cluster=client, **options) == expected


@pytest.mark.parametrize("name", REFUSED)
def test_workers_refuse_what_one_process_refuses(client, name, tmp_path):
    parts, options = REFUSED[name]
    messages = []
    for cluster in (None, client):
        with pytest.raises(gl.InputError) as error:
            gl.replay(written(tmp_path, parts), cluster=cluster, **options)
        messages.append(str(error.value))
    assert messages[1] == messages[0]


def test_one_id_in_two_spellings_is_found_across_workers(client, tmp_path):
    with pytest.raises(gl.InputError, match="one id spelled in two ways"):
        gl.replay(written(tmp_path, [["caf\xe9 a\n", "a b\n"], ["cafe\u0301 b\n"]]), cluster=client)


def test_workers_read_a_parquet_data_set(client, tmp_path, monkeypatch):
    for number, frame in enumerate(skewed_batches(0, 7, 300, 200, weighted=True)):
        (tmp_path / f"day={number}").mkdir()
        pq.write_table(pa.table(frame), tmp_path / f"day={number}" / "events.parquet")
    options = {"every": 300, "window": 900, "track": {"degree": "degree"}}
    expected = replayed(tmp_path, **options)
    monkeypatch.setattr("gpu_lollipop.readers.source.read_file", None)
    assert replayed(tmp_path, cluster=client, **options) == expected


@pytest.mark.parametrize("partitions", [2, 7])
def test_a_dask_frame_is_as_the_frame_that_it_stands_for(client, partitions):
    frames, pandas = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    frame = pandas.DataFrame(next(skewed_batches(1, 1, 2000, 200, weighted=True)))
    divided = frames.from_pandas(frame, npartitions=partitions)
    alone, shared = (gl.StreamGraph(window=700, backend="cpu", cluster=c) for c in (None, client))
    with shared:
        alone.apply(frame)
        before = shared._crew.links.bytes_sent
        shared.apply(divided)
        assert shared._crew.links.bytes_sent - before < len(frame)
        with pytest.raises(gl.InputError, match="weight"):
            shared.apply(divided.assign(weight=divided.time.where(divided.time < 1990, -1.0), op=1))
        assert (bits(shared), shared.edges()) == (bits(alone), alone.edges())
        assert shared.late_adds == alone.late_adds > 0
    assert replayed(divided, every=1500, cluster=client) == replayed(frame, every=1500)


def test_partitions_may_differ_in_their_types(client):
    frames, pandas = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    parts = [
        pandas.DataFrame({"src": np.int32([1]), "dst": np.int32([2]), "op": [1], "time": [4.0]}),
        pandas.DataFrame({"src": [2**40], "dst": [1], "op": [1], "time": [5.25]}),
        pandas.DataFrame({"src": [1], "dst": [2], "op": [0], "time": [6.0]}),
    ]
    alone, shared = (gl.StreamGraph(backend="cpu", cluster=each) for each in (None, client))
    with shared:
        alone.apply(pandas.concat(parts))
        shared.apply(frames.from_map(parts.__getitem__, range(3), meta=parts[1]))
        assert (bits(shared), shared.edges()) == (bits(alone), alone.edges())


def test_partitions_may_be_cudf_frames(client):
    frames, pandas = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    parts = list(skewed_batches(2, 3, 40, 30))

    def on_device(number):
        import cudf

        return cudf.DataFrame(parts[number])

    divided = frames.from_map(
        on_device, range(3), meta=pandas.DataFrame(parts[0]), enforce_metadata=False
    )
    alone = gl.StreamGraph(window=50, tol=1e-2, backend="cpu")
    alone.apply(pandas.concat(map(pandas.DataFrame, parts)))
    with (
        on_workers(client, "gpu"),
        gl.StreamGraph(window=50, tol=1e-2, backend="gpu", cluster=client) as shared,
    ):
        shared.apply(divided)
        assert (bits(shared), shared.edges()) == (bits(alone), alone.edges())
