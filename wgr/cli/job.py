"""What every command that writes results does around its own work."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from wgr.io.filesets import find_filesets
from wgr.runtime.memory import limit_memory
from wgr.runtime.threads import limit_threads
from wgr.settings.inputs import GenotypeFiles, Job, TraitFiles

if TYPE_CHECKING:
    from wgr.io.output import Output


@contextmanager
def running(command: str, job: Job, *settings: Any) -> Iterator["Output"]:
    """Apply the job's limits, hold its output folder, and record how the results were made.

    The inputs are the files that `settings` name, in fields or as bare paths, and the choice of
    trait. If they name no file, the settings and the seed are themselves the inputs.
    """
    from wgr.io.fingerprint import fingerprint
    from wgr.io.output import open_output

    called_from_shell = sys.argv[1:2] == command.split()[:1]
    details = {
        "command": shlex.join(["wgr", *(sys.argv[1:] if called_from_shell else command.split())]),
        "seed": job.seed,
        "settings": settings,
    }
    with limit_threads(job.threads), limit_memory(job.memory):
        inputs = fingerprint(list(_inputs(settings)) or [settings, job.seed])
        with open_output(
            job.out, command, overwrite=job.overwrite, inputs=inputs, details=details
        ) as output:
            yield output


def _inputs(value: Any) -> Iterator[Any]:
    if isinstance(value, Job):
        return
    if isinstance(value, GenotypeFiles) and value.bfile:
        yield find_filesets(value.bfile)
    if isinstance(value, TraitFiles) and value.trait:
        yield value.trait
    if isinstance(value, BaseModel):
        for name, field in value:
            yield from ((name, found) for found in _inputs(field))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _inputs(item)
    elif isinstance(value, Path) and value.is_dir():
        saved_model = value / "model" if (value / "model").is_dir() else value
        yield sorted(path for path in saved_model.iterdir() if path.is_file())
    elif isinstance(value, Path):
        yield value
