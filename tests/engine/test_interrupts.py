"""After Ctrl-C at any point of any call, the graph is as before the batch or as after it."""

import itertools
import linecache
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gpu_lollipop as gl
from gpu_lollipop.cpu_fallback import threads
from tests.commands import PATIENCE
from tests.support import assert_right, large_graph_paths, skewed_batches

PACKAGE = str(Path(gl.__file__).parent)
# What is in the middle of being undone or finished can be interrupted too.
LINES_TO_SECOND_INTERRUPT = 9


def contents(graph):
    counts = graph.events, graph.unmatched_deletes, graph.late_adds
    return counts, graph.time, graph.edges(), sorted(graph.vertices().to_pylist())


def interrupted_at(line, call):
    """Whether `call` got as far as that many of the package's lines, where it is interrupted."""
    lines = itertools.count(1)

    def trace(frame, event, _):
        if event == "line" and not _opens_a_guard(frame) and next(lines) == line:
            raise KeyboardInterrupt
        return trace if frame.f_code.co_filename.startswith(PACKAGE) else None

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(earlier)
    return False


def _opens_a_guard(frame):
    """Signals are handled at calls and in loops, so never on the way into a `try` or `finally`."""
    file, number = frame.f_code.co_filename, frame.f_lineno
    lines = (linecache.getline(file, at).lstrip() for at in (number - 1, number))
    return any(line.startswith(("try:", "finally:")) for line in lines)


def frame_of(first, text):
    time = first + np.arange(24)
    ends = np.array([time // 3, time // 3 + time % 2])
    ends[:, ::4] -= 1  # the deletes name earlier adds
    src, dst = (ends.astype(str) if text else ends).tolist()
    return {
        "src": src,
        "dst": dst,
        "op": np.sign(time % 4),
        "weight": 9.0 ** (time % 9),
        "time": time,
    }


CALLS = {
    "apply": lambda graph, text: graph.apply(frame_of(48, text)),
    "advance": lambda graph, text: graph.advance(70.5),
    "add_vertices": lambda graph, text: graph.add_vertices(["3", "99"] if text else [3, 99]),
    "snapshot": lambda graph, text: graph.snapshot(),
}


@pytest.mark.parametrize("text", [False, True], ids=["integers", "text"])
@pytest.mark.parametrize("name", CALLS)
def test_an_interrupt_at_any_line_leaves_a_whole_graph(name, text):
    def prepared():
        graph = gl.StreamGraph(window=30, alpha=0.5, tol=0.05, backend="cpu")
        graph.track("degree", gl.Degree())
        graph.apply(frame_of(0, text))
        graph.snapshot()
        graph.apply(frame_of(24, text))
        return graph

    with large_graph_paths():
        before, after = prepared(), prepared()
        CALLS[name](after, text)
        outcomes, seen = [contents(before), contents(after)], set()
        CALLS[name](before, text)
        for each in (before, after):
            each.apply(frame_of(72, text))
        for line in itertools.count(
            1, 5 if name == "snapshot" or (text and name == "apply") else 1
        ):
            graph = prepared()
            if not interrupted_at(line, lambda: CALLS[name](graph, text)):  # noqa: B023
                break
            interrupted_at(line % LINES_TO_SECOND_INTERRUPT + 1, graph.components)
            outcome = outcomes.index(contents(graph))
            seen.add(outcome)
            if outcome == 0:
                CALLS[name](graph, text)
            graph.apply(frame_of(72, text))
            assert contents(graph) == contents(after), line
            assert graph.components() == after.components(), line
            assert graph.result("degree") == after.result("degree"), line
            assert np.abs(graph.pagerank().scores - after.pagerank().scores).sum() <= 0.1, line
    assert seen == ({0} if name == "snapshot" else {0, 1})


def batter():
    """Interrupt a stream's calls by a timer, on batches large enough for several threads."""
    threads.set_count(3)
    graph, twin = (gl.StreamGraph(window=60_000, tol=1e-3, backend="cpu") for _ in range(2))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    moments, interrupts = random.Random(0), 0
    for frame in skewed_batches(8, 40, 20_000, 30_000):
        began = time.perf_counter()
        twin.apply(frame), twin.snapshot()
        longest = time.perf_counter() - began
        for _ in range(6):
            try:
                signal.setitimer(signal.ITIMER_REAL, moments.uniform(1e-5, longest / 2))
                if graph.events < twin.events:
                    graph.apply(frame)
                graph.snapshot()
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                interrupts += 1
        if graph.events < twin.events:
            graph.apply(frame)
        assert contents(graph) == contents(twin)
        assert_right(graph)
    assert interrupts > 20
    with ThreadPoolExecutor() as pool:  # No lock was left held.
        assert pool.submit(contents, graph).result() == contents(twin)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_interrupts_at_random_moments_harm_neither_the_graph_nor_the_exit():
    command = [sys.executable, "-c", f"from {__name__} import batter; batter()"]
    root = Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr


def test_ctrl_c_while_a_loop_is_compiled_leaves_other_threads_able_to_compile():
    script = """
import signal, threading
from llvmlite.binding import ffi
from gpu_lollipop.cpu_fallback.machine import loop

signal.signal(signal.SIGINT, signal.default_int_handler)
presses, double = [signal.SIGINT], loop(lambda number: 2 * number)
ffi.register_lock_callback(lambda: presses and signal.raise_signal(presses.pop()), lambda: None)
try:
    double(1)
except KeyboardInterrupt:
    other = threading.Thread(target=lambda: print(double(1.5)), daemon=True)
    other.start()
    other.join(30)
"""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (0, "3.0\n"), done.stderr


def test_a_signal_handler_is_not_shown_half_a_batch(monkeypatch):
    graph = gl.StreamGraph(backend="cpu")
    monkeypatch.setattr(graph._store.log, "room", lambda *_: graph.num_edges)
    with pytest.raises(RuntimeError, match="while it is being changed"):
        graph.add_edges([1], [2])
    assert graph.num_vertices == 0


def test_the_exit_waits_for_a_task_that_has_begun_and_for_no_idle_thread():
    script = """
import threading, time
from gpu_lollipop.base.workers import Task, Workers
began = threading.Event()
Workers().offer(Task(lambda: (began.set(), time.sleep(0.3), print("finished"))))
began.wait()
"""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (0, "finished\n")
