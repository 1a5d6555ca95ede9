"""Arrays on disk for checkpoints and cached results: versioned, whole or absent, never pickled."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np

from wgr.runtime.arrays import Array
from wgr.runtime.errors import InputError

FORMAT_VERSION = 1
log = logging.getLogger(__name__)


def save_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """Replace `path` in one step, so that a crash leaves either the old file or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            np.savez(file, format_version=FORMAT_VERSION, **arrays)  # type: ignore[arg-type]
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        for leftover in path.parent.glob(f"{path.name}.*.partial"):
            leftover.unlink(missing_ok=True)


def load_arrays(path: Path) -> dict[str, Array] | None:
    """What `save_arrays` wrote, or None if the file is absent or damaged."""
    if not path.exists():
        return None
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        version = int(arrays.pop("format_version"))
    except (BadZipFile, EOFError, KeyError, ValueError):
        log.warning("%s is damaged, so its work will be done again.", path)
        return None
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this wgr reads format {FORMAT_VERSION}. "
            "Upgrade wgr, or delete the file to start again."
        )
    return arrays
