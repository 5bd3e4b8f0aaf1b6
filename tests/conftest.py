from pathlib import Path

import pytest

from tests import host_gpu

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def public_data():
    """Published data sets, which their licences keep out of the repository."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return PUBLIC_DATA


@pytest.fixture(params=host_gpu.BACKENDS)
def backend(request):
    """The name to pass as `backend=`. With no GPU, "gpu" runs the kernels on the host."""
    with host_gpu.using(request.param):
        yield request.param


@pytest.fixture
def gpu():
    """Makes `backend="gpu"` work, and gives its counters. On a real GPU, reading one skips."""
    with host_gpu.using("gpu") as counters:
        yield counters


@pytest.fixture
def stand_in():
    """As `gpu`, but never the real one."""
    with host_gpu.stand_in() as counters:
        yield counters


@pytest.fixture(params=[host_gpu.rapids_stand_in, host_gpu.real_rapids], ids=["stand-in", "real"])
def with_rapids(request):
    """As `gpu`, with `cudf` and `cugraph` to import."""
    with request.param() as counters:
        yield counters
