"""Digests of content, to tell whether two runs had the same inputs."""

import dataclasses
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel
from xxhash import xxh3_128

from wgr.runtime.progress import step
from wgr.runtime.threads import parallel_map, stop_if_cancelled

_PIECE, _BLOCK = 2**26, 2**19


def fingerprint(*parts: Any) -> str:
    """A digest of cohorts, traits, arrays, frames, settings, plain values and collections of them.

    A `Path` stands for the content of its file, wherever that lies.
    """
    digest = xxh3_128()
    for piece in _pieces(parts):
        digest.update(xxh3_128(piece).digest())
    return digest.hexdigest()


def file_digest(path: Path) -> str:
    """The digest of a file's bytes. A large file that has not changed is read once a process."""
    status = path.stat()
    if status.st_size <= _BLOCK:
        return xxh3_128(path.read_bytes()).hexdigest()
    identity = status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    return _large_file_digest(path.resolve(), status.st_size, identity)


@cache
def _large_file_digest(path: Path, size: int, identity: tuple[int, ...]) -> str:
    def digest_piece(start: int) -> bytes:
        stop_if_cancelled()
        digest, block = xxh3_128(), memoryview(bytearray(_BLOCK))
        with path.open("rb") as file:
            file.seek(start)
            for _ in range(_PIECE // _BLOCK):
                digest.update(block[: file.readinto(block)])
        advance(1)
        return digest.digest()

    starts = range(0, size, _PIECE)
    with step(f"Fingerprinting {path.name}", len(starts)) as advance:
        return xxh3_128(b"".join(parallel_map(digest_piece, starts))).hexdigest()


def _pieces(value: Any) -> Iterator[Any]:
    """Buffers that spell out `value`, each collection preceded by its kind and size."""
    if isinstance(value, np.ndarray):
        yield from _array_pieces(value)
    elif isinstance(value, pd.DataFrame):
        yield from _pieces([value.shape, *((name, column) for name, column in value.items())])
    elif isinstance(value, pd.Series | pd.Index):
        yield from _array_pieces(value.to_numpy())
    elif isinstance(value, Path):
        yield f"file {file_digest(value)}".encode() if value.is_file() else bytes(value)
    elif isinstance(value, BaseModel):
        yield from _pieces([type(value).__name__, dict(value)])
    elif dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        yield from _pieces([type(value).__name__, fields])
    elif isinstance(value, Mapping):
        yield from _pieces(["mapping", *sorted(value.items(), key=lambda item: str(item[0]))])
    elif isinstance(value, list | tuple):
        yield f"sequence {len(value)}".encode()
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, np.generic):
        yield from _pieces(value.item())
    elif value is None or isinstance(value, str | bytes | int | float):
        yield repr(value).encode()
    else:
        raise TypeError(f"Cannot take the fingerprint of a {type(value).__name__}.")


def _array_pieces(array: np.ndarray) -> Iterator[Any]:
    if array.dtype.kind in "OUT":
        yield f"text {array.shape}".encode()
        yield "\0".join(map(str, array.ravel().tolist())).encode()
    else:
        yield f"{array.dtype} {array.shape}".encode()
        yield np.ascontiguousarray(array).reshape(-1).view(np.uint8)
