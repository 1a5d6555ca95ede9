"""`pytest --device cuda` runs any test with its products on a GPU, and adds those that need one."""

import pytest

from wgr.runtime.device import use_device


def pytest_addoption(parser):
    parser.addoption("--device", choices=["cpu", "cuda"], default="cpu")


@pytest.fixture(autouse=True, scope="session")
def device(request):
    chosen = request.config.getoption("--device")
    with use_device(chosen):
        yield chosen


@pytest.fixture
def gpu(device):
    if device != "cuda":
        pytest.skip("pass --device cuda to run this test")
