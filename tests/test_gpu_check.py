"""The parts of `make gpu-check` that can be tried with no GPU."""

import subprocess
import sys

import pytest

from tests import gpu_check


@pytest.fixture(autouse=True)
def logs(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu_check, "LOGS", tmp_path)


def python(code):
    return [sys.executable, "-c", code]


def test_with_no_gpu_nothing_passes(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert gpu_check.main() == 2
    assert "Nothing was checked" in capsys.readouterr().err


def test_a_failing_or_endless_step_fails_the_table(capsys):
    good = gpu_check.run("good", python("print('fine')"), 60)
    bad = gpu_check.run("bad", python("raise SystemExit('broke')"), 60)
    endless = gpu_check.run("endless", python("import signal; signal.pause()"), 0.1)
    assert [row.detail for row in (good, bad, endless)] == ["fine", "broke", "stopped after 0.1 s"]
    assert [gpu_check.report({}, [good, row]) for row in (good, bad, endless)] == [0, 1, 1]
    assert "FAILED" in capsys.readouterr().out


def test_a_comparison_that_the_gpu_missed_fails(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(gpu_check, "COMPARED_EVENTS", 100)
    row = gpu_check.comparison()
    assert (row.outcome, row.detail) == ("FAILED", "the GPU took no part")


def test_the_suite_keeps_device_tests_and_skips_absent_packages(tmp_path):
    (tmp_path / "conftest.py").write_text("import sys; sys.modules['polars'] = None")
    (tmp_path / "test_frames.py").write_text("import polars\ndef test_frame(): pass")
    (tmp_path / "test_both.py").write_text(
        "import pytest\n"
        "@pytest.mark.parametrize('backend', ['cpu', 'gpu'])\n"
        "def test_backend(backend): assert backend == 'gpu'\n"
        "def test_host_only(): assert False"
    )
    command = [*gpu_check.PYTHON, "pytest", "-q", "-p", "tests.gpu_check", tmp_path]
    done = subprocess.run(command, cwd=gpu_check.ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "1 passed, 1 skipped" in done.stdout
