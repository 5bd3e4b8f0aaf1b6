"""The product's kernels pass the host checks, and fail them when they are broken on purpose."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gpu_lollipop.kernels import launch
from tests import host_gpu, small_cases
from tests.host_gpu import runner

ROOT = Path(__file__).resolve().parents[2]
ON_THE_HOST = """
import pathlib, sys
from tests import host_gpu, small_cases
with host_gpu.stand_in(), host_gpu.kernels_from(pathlib.Path(sys.argv[1])):
    small_cases.check()
"""


def broken_kernels(folder, file, right, wrong):
    for path in launch.SOURCES.glob("*.cu*"):
        shutil.copy(path, folder)
    text = (folder / file).read_text()
    assert right in text
    (folder / file).write_text(text.replace(right, wrong))
    return folder


def test_the_small_cases_give_the_same_bits(gpu):
    small_cases.check()


def test_the_small_cases_launch_every_kernel(stand_in):
    small_cases.check()
    sources = (launch.source(path.stem) for path in launch.SOURCES.glob("*.cu"))
    assert set(stand_in.kernels) == {name for text in sources for name in runner.signatures(text)}


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("components.cu", "atomicAdd(sizes + counted, run) + run", "sizes[counted] += run"),
        ("components.cu", "atomicMin(smallest", "atomicMax(smallest"),
    ],
    ids=["a lost atomic", "wrong logic"],
)
def test_a_broken_kernel_changes_the_bits(stand_in, tmp_path, file, right, wrong):
    with (
        host_gpu.kernels_from(broken_kernels(tmp_path, file, right, wrong)),
        pytest.raises(AssertionError, match="the bits differ"),
    ):
        small_cases.check()


def test_a_broken_launch_argument_is_refused(stand_in, monkeypatch):
    right = launch.launch

    def with_narrow_integers(file, kernel, items, *args):
        right(file, kernel, items, *(np.int32(a) if type(a) is int else a for a in args))

    monkeypatch.setattr(launch, "launch", with_narrow_integers)
    with pytest.raises(TypeError, match=r"`i64 \w+` was given the int32"):
        small_cases.check()


def run_sanitized(folder):
    # The C++ library must come early too, or the sanitizer cannot intercept its exceptions.
    libraries = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    if not all(map(os.path.isabs, libraries)):
        pytest.skip("this g++ has no AddressSanitizer")
    environment = os.environ | {
        runner.SANITIZE: "1",
        "LD_PRELOAD": " ".join(libraries),
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    command = [sys.executable, "-c", ON_THE_HOST, folder]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def test_the_kernels_pass_addresssanitizer(stand_in):
    done = run_sanitized(launch.SOURCES)
    assert done.returncode == 0, done.stderr


def test_addresssanitizer_sees_a_write_past_the_end(stand_in, tmp_path):
    right, wrong = "FOR_EACH(end, count) if", "FOR_EACH(end, count + 1) if"
    done = run_sanitized(broken_kernels(tmp_path, "ids.cu", right, wrong))
    assert done.returncode != 0
    assert "heap-buffer-overflow" in done.stderr
