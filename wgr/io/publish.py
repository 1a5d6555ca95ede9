"""Move staged results into their folder.

Everything is first written and flushed, then a plan of renames is saved, and only then is the
plan carried out. A run killed before the plan changes nothing; after it, the next run finishes it.
"""

import json
import logging
import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from wgr.io.fingerprint import file_digest
from wgr.io.provenance import PROVENANCE, Run, read_runs, write_runs
from wgr.io.text import some
from wgr.io.write import write_json
from wgr.runtime.errors import InputError

PRIVATE = Path(".wgr")
STAGING = PRIVATE / "staging"
_PLAN = PRIVATE / "plan.json"
log = logging.getLogger(__name__)

Move = tuple[str, str | None]
"""A file's path within the folder, and its new path, or None to delete it."""


def publish(folder: Path, command: str, run: Run) -> None:
    """Replace the earlier results of `command` with the staged ones."""
    runs = read_runs(folder)
    _spare_users_files(folder, command, run, {name for own in runs.values() for name in own.files})
    earlier = runs.pop(command).files if command in runs else {}
    moves = _retire(folder, earlier, run.files)
    for other in runs:
        renamed = _make_way(folder, other, runs[other].files, run.files)
        files = {renamed.get(name, name): digest for name, digest in runs[other].files.items()}
        runs[other] = replace(runs[other], files=files)
        moves += renamed.items()
    write_runs({**runs, command: run}, folder / STAGING / PROVENANCE)
    staged = [*run.files, PROVENANCE]
    draft = folder / STAGING / ".plan"
    write_json({"aside": moves, "staged": staged}, draft)
    for path in [*(folder / STAGING / name for name in staged), draft]:
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    for name in [*staged, *(target for _, target in moves if target)]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    draft.replace(folder / _PLAN)
    finish_publishing(folder)


def finish_publishing(folder: Path) -> None:
    """Carry out what is left of the saved plan, if there is one, and clear the staging folder."""
    if (folder / _PLAN).exists():
        plan = json.loads((folder / _PLAN).read_bytes())
        for name, target in plan["aside"]:
            if target and (folder / name).exists() and not (folder / target).exists():
                (folder / name).replace(folder / target)
        for name in plan["staged"]:
            if (folder / STAGING / name).exists():
                (folder / STAGING / name).replace(folder / name)
        for name in (name for name, target in plan["aside"] if not target):
            (folder / name).unlink(missing_ok=True)
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (folder / parent).rmdir()
        (folder / _PLAN).unlink()
    shutil.rmtree(folder / STAGING, ignore_errors=True)


def _spare_users_files(folder: Path, command: str, run: Run, ours: Collection[str]) -> None:
    """Stop rather than replace a file that wgr did not write, but keep the finished results."""

    def is_blocked(name: str) -> bool:
        path = folder / name
        if any((folder / parent).is_file() for parent in Path(name).parents):
            return True
        return os.path.lexists(path) and (name not in ours or not path.is_file())

    if blocked := [name for name in run.files if is_blocked(name)]:
        write_runs({command: run}, folder / STAGING / PROVENANCE)
        refuge = folder / _free_name(folder, "results", command)
        (folder / STAGING).rename(refuge)
        raise InputError(
            f"{folder} has files that wgr did not write and will not replace: {some(blocked)}. "
            f"The results are in {refuge} instead."
        )


def _retire(folder: Path, earlier: dict[str, str], new: Collection[str]) -> list[Move]:
    """Delete earlier files that have no successor. One that the user has edited is kept."""
    moves: list[Move] = []
    for name, digest in earlier.items():
        if not (folder / name).is_file():
            continue
        edited = file_digest(folder / name) != digest
        if edited and name in new:
            kept = _free_name(folder, name, "edited")
            log.warning("%s was edited, so that version is kept as %s.", folder / name, kept)
            moves.append((name, kept))
        elif not edited and name not in new:
            moves.append((name, None))
    return moves


def _make_way(
    folder: Path, command: str, files: Collection[str], new: Collection[str]
) -> dict[str, str]:
    """New names for another command's files that are in the way; a subfolder moves together."""
    renamed: dict[str, str] = {}
    for top in sorted({_top(name) for name in files if name in new and (folder / name).exists()}):
        free = _free_name(folder, top, command)
        log.info("The %s of `wgr %s` is kept as %s.", top, command, folder / free)
        renamed |= {name: free + name.removeprefix(top) for name in files if _top(name) == top}
    return renamed


def _top(name: str) -> str:
    return name.partition("/")[0]


def _free_name(folder: Path, name: str, tag: str) -> str:
    """`summary.json` becomes `summary.TAG.json`, or `summary.TAG2.json` if that is taken."""
    path, tag = Path(name), re.sub(r"\W+", "-", tag)
    stem, dot, ending = path.name.partition(".")
    names = (path.with_name(f"{stem}.{tag}{k if k > 1 else ''}{dot}{ending}") for k in count(1))
    return next(free.as_posix() for free in names if not os.path.lexists(folder / free))
