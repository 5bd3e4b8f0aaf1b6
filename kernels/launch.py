"""Find the GPU, compile the .cu files on first use, and launch their kernels through CuPy."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.base.errors import BackendError
from gpu_lollipop.kernels.header import BLOCK, RESIDENT, generated

SOURCES = Path(__file__).parent
# A fused multiply-add rounds once where the CPU rounds twice, which would change the bits.
OPTIONS = ("--std=c++17", "--fmad=false")
# A multiprocessor holds at most 2,048 threads. Kernels stride over whatever lies beyond that.
BLOCKS_PER_MULTIPROCESSOR = 2048 // BLOCK
# How a kernel whose blocks meet is declared. It is given a cooperative launch.
MEETING = "__launch_bounds__(BLOCK, RESIDENT)"

_INSTALL = "pip install 'gpu-lollipop[cuda13]' (or [cuda12] if nvidia-smi shows CUDA 12)"


def source(file_stem: str) -> str:
    """The text that is compiled for one .cu file: the shared headers, then the file."""
    paths = [*sorted(SOURCES.glob("*.cuh")), SOURCES / f"{file_stem}.cu"]
    texts = (f'#line 1 "{path.name}"\n{path.read_text("utf-8")}' for path in paths)
    return "\n".join([generated(), *texts])


def prepare() -> dict[str, str]:
    """Facts about the GPU that will be used, or a `BackendError` that says what is missing."""
    try:
        import cupy
    except ImportError as error:
        state = "is not installed" if error.name == "cupy" else f"does not load ({_gist(error)})"
        raise BackendError(f"CuPy {state}. For the GPU backend: {_INSTALL}") from error
    try:
        device_id = cupy.cuda.runtime.getDevice()
    except RuntimeError as error:
        raise BackendError(
            f"CUDA finds no usable GPU ({_gist(error)}). Install or update the NVIDIA driver "
            "until nvidia-smi lists the card, and check CUDA_VISIBLE_DEVICES."
        ) from error
    keep_pooled_allocation()
    return dict(_facts(cupy, device_id))


def launch(file_stem: str, kernel_name: str, items: int, *args: Any) -> None:
    """Run a grid-stride kernel on up to `items` threads, in whole blocks, without waiting.

    CuPy does not check `args` against the kernel: arrays must be contiguous and of the declared
    type, and a Python int, float and bool arrive as `i64`, `double` and `bool`.
    """
    if items <= 0:
        return  # CuPy would run one block for an empty grid.
    cupy = sys.modules["cupy"]
    keep_pooled_allocation()
    kernel, blocks = _kernel(cupy, cupy.cuda.runtime.getDevice(), file_stem, kernel_name)
    kernel((min((items + BLOCK - 1) // BLOCK, blocks),), (BLOCK,), args)


def most_blocks() -> int:
    """The largest grid that is launched on the current device."""
    return int(prepare()["multiprocessors"]) * BLOCKS_PER_MULTIPROCESSOR


def upload(array: Array) -> Array:
    """A contiguous device array. CuPy stages the copy in its pool of pinned buffers."""
    import cupy

    return cupy.asarray(array, order="C")


def keep_pooled_allocation() -> None:
    """Give CuPy its memory pool back after `import cudf` has taken it away.

    cuDF routes CuPy through RMM, whose default is a cudaMalloc for every temporary array.
    An RMM resource that the user chose, such as a pool of its own, is left in charge.
    """
    adapter = sys.modules.get("rmm.allocators.cupy")
    if adapter is None:
        return
    import cupy
    import rmm

    through_rmm = cupy.cuda.get_allocator() is adapter.rmm_cupy_allocator
    if through_rmm and isinstance(rmm.mr.get_current_device_resource(), rmm.mr.CudaMemoryResource):
        cupy.cuda.set_allocator(cupy.get_default_memory_pool().malloc)


@cache
def _facts(cupy: Any, device_id: int) -> dict[str, str]:
    runtime = cupy.cuda.runtime
    try:
        # A driver alone is not enough: kernels are compiled here, by NVRTC.
        probe = cupy.RawModule(code='extern "C" __global__ void probe() {}', options=OPTIONS)
        probe.get_function("probe")
    except Exception as error:  # CuPy's compiler, loader and driver errors share no other base.
        raise BackendError(
            f"CuPy cannot compile and load a kernel ({_gist(error)}). "
            f"To install the CUDA compiler and headers that it needs: {_INSTALL}"
        ) from error
    card = runtime.getDeviceProperties(device_id)
    driver = runtime.driverGetVersion()
    return {
        "device": card["name"].decode(),
        "compute capability": f"{card['major']}.{card['minor']}",
        "multiprocessors": str(card["multiProcessorCount"]),
        "device memory": f"{card['totalGlobalMem'] / 2**30:.1f} GiB",
        "CUDA driver": f"{driver // 1000}.{driver % 1000 // 10}",
        "CuPy": cupy.__version__,
    }


@cache
def _module(cupy: Any, file_stem: str, meeting: bool) -> Any:
    code = source(file_stem)
    return cupy.RawModule(code=code, options=OPTIONS, enable_cooperative_groups=meeting)


@cache
def _kernel(cupy: Any, device_id: int, file_stem: str, name: str) -> tuple[Any, int]:
    meeting = f"{MEETING} {name}(" in source(file_stem)
    blocks = most_blocks() // BLOCKS_PER_MULTIPROCESSOR * RESIDENT if meeting else most_blocks()
    return _module(cupy, file_stem, meeting).get_function(name), blocks


def _gist(error: Exception) -> str:
    return " ".join(str(error).split())
