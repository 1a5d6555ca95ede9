"""Arrays on disk for checkpoints and cached results: versioned, whole or absent, never pickled."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numpy as np

from wgr.io.fingerprint import fingerprint
from wgr.runtime.arrays import Array
from wgr.runtime.errors import InputError

FORMAT_VERSION = 1
log = logging.getLogger(__name__)


def save_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """Replace `path` in one step, so that a crash leaves either the old file or the new."""
    content = {name: np.asarray(own) for name, own in arrays.items()}
    seal = {"format_version": FORMAT_VERSION, "digest": fingerprint(content)}
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            np.savez(file, **seal, **content)  # type: ignore[arg-type]
            file.flush()
            os.fsync(file.fileno())
        # A worker that outlived its run may be saving the same thing, and have cleared ours away.
        with suppress(FileNotFoundError):
            partial.replace(path)
    finally:
        clear_partial_files(path.parent, path.name)


def clear_partial_files(folder: Path, pattern: str) -> None:
    """Delete what interrupted saves left of the files that match `pattern`."""
    for leftover in folder.glob(f"{pattern}.*.partial"):
        leftover.unlink(missing_ok=True)


def load_arrays(path: Path) -> dict[str, Array] | None:
    """What `save_arrays` wrote, or None if the file is absent or damaged."""
    if not path.exists():
        return None
    arrays = _read(path)
    if (version := str(arrays.pop("format_version", FORMAT_VERSION))) != str(FORMAT_VERSION):
        raise InputError(
            f"{path} has format {version}, and this wgr reads format {FORMAT_VERSION}. "
            "Upgrade wgr, or delete the file to start again."
        )
    if str(arrays.pop("digest", "")) != fingerprint(arrays):
        log.warning("%s is damaged, so its work will be done again.", path)
        return None
    return arrays


def _read(path: Path) -> dict[str, Array]:
    with path.open("rb") as file:
        try:
            return dict(np.load(file, allow_pickle=False))
        except MemoryError:
            raise
        except Exception:  # Damage surfaces as almost any error of zipfile's or NumPy's parsers.
            return {}
