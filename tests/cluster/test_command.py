"""`--workers` and `--cluster`."""

import os
import signal
import socket
import sys

import pytest

from tests.commands import (
    PATIENCE,
    invoke,
    log_lines,
    next_snapshot,
    refusal,
    spawn,
    write_log,
)

LINES = log_lines(3000, vertices=900)
TRACKS = "--time", 4, "--window", 900, "--track", "degree", "--tol", 1e-2


def outputs(folder, name):
    files = [folder / f"{name}.csv", folder / f"{name}-snapshots.csv"]
    return files, ("-o", files[0], "--snapshots", files[1])


def folder_of_logs(folder):
    (folder / "logs").mkdir()
    for number in range(3):
        write_log(folder / "logs" / f"{number}.log", LINES[1000 * number : 1000 * (number + 1)])
    return folder / "logs"


def test_a_running_cluster_gives_the_same_files(client, tmp_path, monkeypatch):
    monkeypatch.setattr("gpu_lollipop.cluster.graph.ClusterGraph._whole", None)  # never needed
    (tmp_path / "mine.py").write_text(
        "import gpu_lollipop as gl\nnear = gl.Propagation({3: 0.0}, lambda value, _: value + 2)\n"
    )
    command = "run", folder_of_logs(tmp_path), "--every", 1500, "--check", *TRACKS
    command += "--track", f"near={tmp_path / 'mine.py'}:near"
    written = []
    for name, flags in (("alone", ()), ("shared", ("--cluster", client.scheduler.address))):
        files, naming = outputs(tmp_path, name)
        files += [tmp_path / f"{name}.graph"]
        naming += "--save-state", files[-1], "--report", tmp_path / f"{name}.html"
        summary = invoke(*command, *naming, *flags).stdout
        written.append([file.read_bytes() for file in files])
    assert written[1] == written[0]
    assert "on 3 CPU workers" in summary


def test_a_killed_worker_stops_the_run_and_it_resumes_on_other_workers(client, tmp_path):
    psutil = pytest.importorskip("psutil")
    command = "run", folder_of_logs(tmp_path), "--every", 100, "--top", 0, "--json", *TRACKS
    expected, naming = outputs(tmp_path, "alone")
    invoke(*command, *naming)
    files, naming = outputs(tmp_path, "shared")
    command += *naming, "--checkpoint", tmp_path / "checkpoint", "--checkpoint-interval", 0
    with spawn(*command, "--workers", 2) as process:
        # The pipe fills, so the run cannot end before the kill.
        for _ in range(5):
            next_snapshot(process)
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
        listening = {
            member: [each.laddr.ip for each in member.net_connections() if each.status == "LISTEN"]
            for member in family
        }
        assert {ip for ips in listening.values() for ip in ips} == {"127.0.0.1"}
        os.kill(next(each.pid for each in family[1:] if listening[each]), signal.SIGKILL)
        _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 1
    (error,) = (line for line in errors.splitlines() if not line.startswith("First run"))
    assert error.startswith("Error: the worker at tcp://127.0.0.1:")
    assert not any(file.exists() for file in files)
    assert "resumes after" in invoke(*command, "--cluster", client.scheduler.address).stderr
    assert [file.read_bytes() for file in files] == [file.read_bytes() for file in expected]


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("gpu_lollipop.cluster.starting.CONNECT_SECONDS", 0.2)
    log = write_log(tmp_path / "log", LINES)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        error = refusal("run", log, "--cluster", address, status=1)
    assert error == f"Error: no Dask scheduler answers at {address}"


def test_a_missing_extra_and_flags_that_clash_are_named(tmp_path, monkeypatch):
    log = write_log(tmp_path / "log", LINES)
    assert "drop one of the two" in refusal("run", log, "--workers", 2, "--cluster", "here")
    assert "--workers starts" in refusal("run", log, "--dashboard", 8000)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "gpu-lollipop[dask]" in refusal("run", log, "--workers", 2, status=1)
