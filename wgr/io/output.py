"""An output folder that one run holds at a time, and whose results appear whole or not at all."""

import errno
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from wgr.io.provenance import describe_run, read_runs
from wgr.io.publish import PRIVATE, STAGING, finish_publishing, publish
from wgr.runtime.errors import InputError


@dataclass(frozen=True)
class Output:
    """Where a run writes."""

    folder: Path
    staging: Path
    """Write results here; they move into `folder` when the run succeeds."""

    @property
    def work(self) -> Path:
        """For checkpoints and caches: it outlives a failure, and only its owner can read it."""
        work = self.folder / "work"
        work.mkdir(mode=0o700, exist_ok=True)
        return work


@contextmanager
def open_output(
    folder: str | Path,
    command: str,
    *,
    overwrite: bool = False,
    inputs: Callable[[], str | None] = lambda: None,
    details: Mapping[str, Any] | None = None,
) -> Iterator[Output]:
    """Hold `folder` while the block runs, and publish what it staged if it succeeds.

    Parameters
    ----------
    folder
        It is created if need be, and removed again if the run then leaves nothing in it.
    command
        Whose results these are. Each command replaces only its own.
    overwrite
        Replace earlier results of `command` even if they came from other or unknown inputs.
    inputs
        Gives a fingerprint of the inputs, or None if they are unknown.
    details
        What else to record in `provenance.json`.
    """
    folder = Path(folder)
    with _holding(folder):
        finish_publishing(folder)
        earlier = read_runs(folder).get(command)
        if earlier and not overwrite and any((folder / name).exists() for name in earlier.files):
            _require_same_inputs(folder, command, earlier.inputs, inputs())
        staging = folder / STAGING
        staging.mkdir()
        try:
            yield Output(folder, staging)
            publish(folder, command, describe_run(staging, inputs(), details or {}))
        except OSError as failure:
            if failure.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                advice = f"No results were written to {folder}. Make room and run again"
                raise OSError(failure.errno, f"{failure.strerror}. {advice}.") from None
            raise
        finally:
            finish_publishing(folder)


def _require_same_inputs(
    folder: Path, command: str, earlier: str | None, inputs: str | None
) -> None:
    if inputs is None:
        raise InputError(
            f"{folder} already holds results. Choose another folder, or pass overwrite=True."
        )
    if inputs != earlier:
        raise InputError(
            f"{folder} holds results of `wgr {command}` from other inputs. Choose another --out, "
            "or replace them with --overwrite."
        )


@contextmanager
def _holding(folder: Path) -> Iterator[None]:
    """Create and lock the folder. The system frees the lock if this process dies."""
    created = [path for path in (folder / "work", folder, *folder.parents) if not path.exists()]
    lock = FileLock(folder / PRIVATE / "lock")
    try:
        (folder / PRIVATE).mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another folder."
        ) from None
    except OSError as failure:
        raise InputError(
            f"Cannot write to the folder {folder} ({failure.strerror}). Choose another."
        ) from None
    try:
        yield
    finally:
        if [path.name for path in (folder / PRIVATE).iterdir()] == ["lock"]:
            shutil.rmtree(folder / PRIVATE, ignore_errors=True)
        lock.release()
        for path in created:
            with suppress(OSError):
                path.rmdir()
