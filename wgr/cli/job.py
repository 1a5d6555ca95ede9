"""What every command that writes results does around its own work."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from wgr.io.filesets import find_filesets
from wgr.settings.inputs import GenotypeFiles, Job, TraitFiles

if TYPE_CHECKING:
    from wgr.io.output import Output

_LARGE_FILE = 2**28


@contextmanager
def running(command: str, job: Job, *settings: Any) -> Iterator["Output"]:
    """Apply the job's limits, hold its output folder, and record how the results were made.

    The inputs are the files that `settings` name, in fields or as bare paths, and the choice of
    trait. If they name no file, the settings and the seed are themselves the inputs.
    """
    from wgr.io.output import open_output

    called_from_shell = sys.argv[1:2] == command.split()[:1]
    details = {
        "command": shlex.join(["wgr", *(sys.argv[1:] if called_from_shell else command.split())]),
        "seed": job.seed,
        "settings": settings,
    }
    with job.resources():
        inputs = _fingerprint_later(list(_inputs("", settings)) or [("", (settings, job.seed))])
        with open_output(
            job.out, command, overwrite=job.overwrite, inputs=inputs, details=details
        ) as output:
            yield output


def _fingerprint_later(inputs: list[tuple[str, Any]]) -> Callable[[], str]:
    """Small files are read now, as they may be edited during the run.

    Large ones wait until they are needed, so that a mistake is not reported minutes late.
    """
    from wgr.io.fingerprint import fingerprint

    def is_large(value: Any) -> bool:
        return isinstance(value, Path) and value.is_file() and value.stat().st_size > _LARGE_FILE

    large = [(name, value) for name, value in inputs if is_large(value)]
    small = fingerprint([(name, value) for name, value in inputs if not is_large(value)])
    return cache(lambda: fingerprint(small, large))


def _inputs(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The files and the trait within `value`, each with the name of its setting."""
    if isinstance(value, GenotypeFiles) and value.bfile:
        yield from _inputs("bfile", find_filesets(value.bfile))
    if isinstance(value, TraitFiles) and value.trait:
        yield "trait", value.trait
    if isinstance(value, BaseModel) and not isinstance(value, Job):
        for own_name, field in value:
            yield from _inputs(own_name, field)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _inputs(name, item)
    elif isinstance(value, Path) and value.is_dir():
        saved_model = value / "model" if (value / "model").is_dir() else value
        yield from ((name, path) for path in sorted(saved_model.iterdir()) if path.is_file())
    elif isinstance(value, Path):
        yield name, value
