"""Builds CUDA source with g++ and runs its kernels on the host, checking every argument."""

import ctypes
import hashlib
import os
import platform
import re
import shutil
import struct
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.host_gpu.counters import counters
from tests.host_gpu.device_array import ndarray

HERE = Path(__file__).parent
BUILDS = HERE.parents[1] / "build" / "host_gpu"
# Set in a process that has AddressSanitizer preloaded.
SANITIZE = "HOST_GPU_SANITIZE"
# Beside bounds: what a CPU lets pass, but a GPU faults on or answers differently.
SANITIZERS = "address,alignment,float-cast-overflow,shift,integer-divide-by-zero"

DTYPES = {f"{sign}{8 * size}": np.dtype(f"{sign}{size}") for sign in "iu" for size in (1, 2, 4, 8)}
DTYPES |= {"float": np.dtype(np.float32), "double": np.dtype(float), "bool": np.dtype(bool)}
KERNEL = re.compile(
    r'extern\s+"C"\s+__global__\s+(?:__launch_bounds__\(.*?\)\s*)?void\s+'
    r"(?:__launch_bounds__\(.*?\)\s*)?(\w+)\s*\(([^)]*)\)"
)
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
FLAGS = ["-std=c++17", "-O1", "-g1", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off"]
FLAGS += ["-fno-strict-aliasing", "-fno-exceptions", "-fwrapv", "-Werror=return-type"]


class CompileException(Exception):
    pass


class KernelFault(AssertionError):
    """A kernel did something that hangs a GPU or that CUDA leaves undefined."""


class Parameter(NamedTuple):
    name: str
    type: str
    pointer: bool
    declared: str  # the whole type, as C++


def missing_tool():
    """Why kernels cannot run on this host, or None."""
    if platform.system() != "Linux" or platform.machine() not in ("x86_64", "aarch64"):
        return "running kernels on the host needs Linux on x86_64 or aarch64"
    return None if shutil.which("g++") else "running kernels on the host needs g++"


def signatures(code):
    """The parameters of each kernel in the source."""
    return {
        name: [_parameter(text) for text in parameters.split(",") if text.strip()]
        for name, parameters in KERNEL.findall(COMMENT.sub("", code))
    }


def _parameter(text):
    *words, name = re.findall(r"\w+", text)
    base = " ".join(word for word in words if word not in ("const", "volatile", "__restrict__"))
    if base not in DTYPES:
        raise CompileException(f"the type of `{text.strip()}` is not one of {', '.join(DTYPES)}")
    return Parameter(name, base, "*" in text, base + "*" * text.count("*"))


def host_program(code):
    """The CUDA source as C++, with a `host_NAME` entry point for each kernel."""
    entries = []
    for name, parameters in signatures(code).items():
        arguments = ", ".join(
            f"lanes::bits_as<{parameter.declared}>(words[{position}])"
            for position, parameter in enumerate(parameters)
        )
        entries.append(
            f'extern "C" __attribute__((visibility("default"))) const char* host_{name}('
            "const lanes::Word* words, int grid, int block, bool together, lanes::Word seed) {"
            f"  auto body = [](const lanes::Word* words) {{ {name}({arguments}); }};"
            "  return lanes::run(body, words, grid, block, together, seed); }"
        )
    return "\n".join(['#include "cuda.h"', code, *entries])


def _build(suffix, *arguments, text=""):
    """The file that g++ makes of these inputs. It is kept for later runs."""
    harness = [path.read_text() for path in sorted([*HERE.glob("*.h"), *HERE.glob("*.cpp")])]
    recipe = repr((platform.machine(), harness, arguments, text))
    output = BUILDS / (hashlib.sha256(recipe.encode()).hexdigest()[:20] + suffix)
    if not output.exists():
        BUILDS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILDS) as folder:
            partial = Path(folder) / output.name
            command = ["g++", *arguments, "-o", partial]
            environment = {**os.environ, "LD_PRELOAD": ""}
            done = subprocess.run(
                command, input=text, capture_output=True, text=True, env=environment
            )
            if done.returncode:
                raise CompileException(done.stderr)
            partial.replace(output)
    return str(output)


@cache
def _library(code):
    if os.environ.get(SANITIZE):
        # Fibers share and abandon stacks, which AddressSanitizer's stack guards cannot follow.
        link = [f"-fsanitize={SANITIZERS}"]
        hooks = [*link, "-fno-sanitize-recover=all", "--param=asan-stack=0"]
    else:
        hooks, link = ["-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0"], []
    scheduler = _build(".o", *FLAGS, "-O2", "-c", str(HERE / "lanes.cpp"))
    options = [*FLAGS, *hooks, f"-I{HERE}", "-c", "-xc++", "-"]
    kernels = _build(".o", *options, text=host_program(code))
    # PyDLL keeps the GIL, which is what guards the scheduler's global state.
    return ctypes.PyDLL(_build(".so", "-shared", *link, kernels, scheduler))


class RawModule:
    def __init__(self, *, code, options=(), enable_cooperative_groups=False):
        self.code = code
        self.cooperative = enable_cooperative_groups
        self.options = options

    def get_function(self, name):
        parameters = signatures(self.code).get(name)
        if parameters is None:
            raise RuntimeError(f"CUDA_ERROR_NOT_FOUND: there is no kernel named {name}")
        return Kernel(name, parameters, _library(self.code)[f"host_{name}"], self.cooperative)


class Kernel:
    """Refuses the arguments that CuPy would pass on as garbage."""

    def __init__(self, name, parameters, entry, cooperative):
        shape = ctypes.c_int, ctypes.c_int, ctypes.c_bool
        entry.argtypes = (ctypes.c_char_p, *shape, ctypes.c_uint64)
        entry.restype = ctypes.c_char_p
        self.name, self.parameters, self.entry = name, parameters, entry
        self.cooperative = cooperative
        codes = [
            "Q" if p.pointer else f"{DTYPES[p.type].char}{8 - DTYPES[p.type].itemsize}x"
            for p in parameters
        ]
        self.pack = struct.Struct("".join(codes)).pack

    def __call__(self, grid, block, args):
        if len(args) != len(self.parameters):
            names = ", ".join(parameter.name for parameter in self.parameters)
            raise TypeError(f"{self.name}({names}) was launched with {len(args)} arguments")
        (blocks,), (threads,) = grid, block
        words = self.pack(*map(self._word, self.parameters, args))
        counters.kernels[self.name] += 1
        shape = max(blocks, 1), max(threads, 1), self.cooperative
        fault = self.entry(words, *shape, counters.random.getrandbits(64))
        if fault:
            raise KernelFault(f"{self.name}: {fault.decode()}")

    def _word(self, parameter, value):
        dtype = DTYPES[parameter.type]
        if isinstance(value, ndarray):
            if parameter.pointer and value.dtype == dtype and value.flags.c_contiguous:
                return value.data.ptr
            given = f"a {'' if value.flags.c_contiguous else 'strided '}{value.dtype} device array"
        elif parameter.pointer:
            if value is None:
                return 0
            given = f"a host {type(value).__name__}"
        else:
            if isinstance(value, int | float | np.generic) and np.asarray(value).dtype == dtype:
                return value
            given = f"the {type(value).__name__} {value!r}"
        raise TypeError(f"{self.name}: `{parameter.declared} {parameter.name}` was given {given}")
