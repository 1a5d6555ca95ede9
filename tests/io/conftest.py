import pytest


@pytest.fixture
def save(tmp_path):
    """Write text, exactly as given, to a file and return its path."""

    def write(text, name="table.txt"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
