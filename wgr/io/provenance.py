"""`provenance.json`: which command wrote each file of a folder, from what and with what."""

import json
import platform
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from wgr.io.fingerprint import file_digest
from wgr.io.write import write_json
from wgr.runtime.errors import InputError

PROVENANCE = "provenance.json"
_FORMAT_VERSION = 1
_LIBRARIES = ("wgr", "numpy", "scipy", "pandas", "numba")


@dataclass(frozen=True)
class Run:
    """The latest run of one command in a folder."""

    inputs: str | None
    details: Mapping[str, Any]
    files: dict[str, str]
    """The digest of each file that it wrote, by its path within the folder."""


def describe_run(staging: Path, inputs: str | None, details: Mapping[str, Any]) -> Run:
    paths = sorted(path for path in staging.rglob("*") if path.is_file())
    files = {path.relative_to(staging).as_posix(): file_digest(path) for path in paths}
    loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    return Run(
        inputs, {**details, "versions": {**loaded, "python": platform.python_version()}}, files
    )


def read_runs(folder: Path) -> dict[str, Run]:
    """The runs that a folder records, by command."""
    path = folder / PROVENANCE
    if not path.exists():
        return {}
    try:
        record = json.loads(path.read_bytes())
        runs = {
            command: Run(run.pop("input_fingerprint"), run, dict(run.pop("files")))
            for command, run in record["commands"].items()
        }
        names = [PurePosixPath(name) for run in runs.values() for name in run.files]
        inside = all(
            name.parts and not name.is_absolute() and ".." not in name.parts for name in names
        )
        if record["format_version"] == _FORMAT_VERSION and inside:
            return runs
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(
        f"{path} is not a record that this version of wgr wrote. Move it, or choose another folder."
    )


def write_runs(runs: Mapping[str, Run], path: Path) -> None:
    commands = {
        command: {**run.details, "input_fingerprint": run.inputs, "files": run.files}
        for command, run in runs.items()
    }
    write_json({"format_version": _FORMAT_VERSION, "commands": commands}, path)
