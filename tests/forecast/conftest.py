import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    """The matrices here are small, and threads that wait for a busy core only slow them."""
    with threadpool_limits(1):
        yield
