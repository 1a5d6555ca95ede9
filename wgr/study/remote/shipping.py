"""Send tasks without their data: each worker gets a cohort or a part once, and tasks name it."""

import io
import os
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from socket import gethostname
from threading import Lock
from typing import Any, Self

from distributed import WorkerPlugin

from wgr.genotypes.cohort import Cohort
from wgr.io.fingerprint import file_digest
from wgr.runtime.errors import InputError
from wgr.study.part import Part


@dataclass(frozen=True)
class Stamp:
    """A bed file as the study saw it. Its path is absolute."""

    path: Path
    size_and_time: tuple[int, int]
    digest: str

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(path, _size_and_time(path), file_digest(path))

    def check(self) -> None:
        """Only a file that seems to be a copy, or to have changed, is read through."""
        if not os.access(self.path, os.R_OK):
            raise InputError(
                f"A worker on {gethostname()} cannot read {self.path}. Put the genotypes on a "
                "disk that every node has at the same path."
            )
        if (
            _size_and_time(self.path) != self.size_and_time
            and file_digest(self.path) != self.digest
        ):
            raise InputError(
                f"A worker on {gethostname()} finds other genotypes in {self.path} than this "
                "study began with. Give every node the same file, and run again."
            )


def _size_and_time(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


class Parcel(WorkerPlugin):
    """A cohort or a part. As a plugin, it also reaches the workers that join later."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.opened: Cohort | Part | None = None

    def setup(self, worker: Any) -> None:
        self.lock = Lock()

    def open(self, parcels: Mapping[str, Any]) -> Cohort | Part:
        with self.lock:
            if self.opened is None:
                self.opened, self.content = unpack(self.content, parcels), b""
            return self.opened


class Shipper:
    """Packs tasks, and passes each new cohort or part in them to `send`, which names it."""

    def __init__(self, send: Callable[[Parcel], str]) -> None:
        self.send = send
        self.names: dict[str | Cohort, str] = {}
        self.stamps: list[Stamp] = []

    def pack(self, value: object) -> bytes:
        def name_of(item: object) -> str | None:
            shared = isinstance(item, Cohort | Part) and item is not value
            return self._name(item) if shared else None  # type: ignore[arg-type]

        class Pickler(pickle.Pickler):
            persistent_id = staticmethod(name_of)

        Pickler(buffer := io.BytesIO()).dump(value)
        return buffer.getvalue()

    def _name(self, item: Cohort | Part) -> str:
        identity = item.key if isinstance(item, Part) else item
        if identity not in self.names:
            beds = item.beds if isinstance(item, Cohort) else ()
            self.stamps += [Stamp.of(bed.source) for bed in beds if isinstance(bed.source, Path)]
            bare = replace(item)  # Without the tables that its properties have cached.
            self.names[identity] = self.send(Parcel(self.pack(bare)))
        return self.names[identity]


def unpack(content: bytes, parcels: Mapping[str, Any]) -> Any:
    """What `Shipper.pack` packed, joined again with its data."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Cohort | Part:
            return parcels[name].open(parcels)

    return Unpickler(io.BytesIO(content)).load()
