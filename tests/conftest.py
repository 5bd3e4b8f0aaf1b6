from pathlib import Path

import pytest

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def public_data():
    """Published data sets, which their licences keep out of the repository."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return PUBLIC_DATA


@pytest.fixture(params=["cpu"])
def backend(request):
    """The name to pass as `backend=`."""
    return request.param
