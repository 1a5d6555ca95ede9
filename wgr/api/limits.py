"""The `seed` and `threads` that public functions share."""

from contextlib import AbstractContextManager

from wgr.runtime.threads import limit_threads
from wgr.settings.inputs import Job


def limits(threads: int | None, seed: int = 0) -> AbstractContextManager[None]:
    """Check both as the command line does, and hold a block to that many threads."""
    return limit_threads(Job(seed=seed, threads=threads).threads)
