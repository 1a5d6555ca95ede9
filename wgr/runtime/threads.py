"""A budget of threads, spent on independent jobs first and inside each on what is left."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from pathlib import Path
from threading import Event
from typing import TypeVar

from threadpoolctl import threadpool_limits

from wgr.runtime.cgroups import own_groups

Item = TypeVar("Item")
Result = TypeVar("Result")

_budget: ContextVar[int | None] = ContextVar("budget", default=None)
_cancellations: ContextVar[tuple[Event, ...]] = ContextVar("cancellations", default=())


class CancelledError(Exception):
    """A job stopped early because one beside it failed or the user interrupted."""


@cache
def available_cores() -> int:
    """The cores this process may use, given its CPU affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min([cores or 1, *_quotas(Path("/"))]))


def _quotas(root: Path) -> Iterator[int]:
    """In whole cores. Version 2 of cgroups has one file for quota and period, and 1 has two."""
    for group in own_groups(root):
        files = [group / name for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
        words = [word for file in files if file.exists() for word in file.read_text().split()]
        if words and words[0].isdigit():
            yield int(words[0]) // int(words[1])


def thread_budget() -> int:
    """How many threads the calling job may keep busy."""
    return _budget.get() or available_cores()


def serial_blas() -> AbstractContextManager[object]:
    """Give BLAS one thread from now on, or for a block: its sums depend on how many it has."""
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        # SciPy has an OpenBLAS of its own, which would escape the limit if it were loaded later.
        import scipy.linalg  # noqa: F401

    return threadpool_limits(1, user_api="blas")


@contextmanager
def limit_threads(threads: int | None) -> Iterator[None]:
    """Run the block on at most `threads` threads, of which BLAS gets one."""
    token = _budget.set(min(threads, available_cores()) if threads else _budget.get())
    try:
        with serial_blas():
            yield
    finally:
        _budget.reset(token)


@contextmanager
def cancelled_by(event: Event) -> Iterator[None]:
    """Once `event` is set, the work in this block stops at its next check."""
    token = _cancellations.set((*_cancellations.get(), event))
    try:
        stop_if_cancelled()
        yield
    finally:
        _cancellations.reset(token)


def stop_if_cancelled() -> None:
    """Long loops call this, so that Ctrl-C or a failure elsewhere ends them promptly."""
    if any(event.is_set() for event in _cancellations.get()):
        raise CancelledError


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], *, at_once: int | None = None
) -> list[Result]:
    """Apply `function`, which should release the GIL, to each item; results keep their order."""
    budget = thread_budget()
    workers = max(1, min(budget, len(items), at_once or budget))
    cancelled = Event()
    failures: list[BaseException] = []

    def job(item: Item) -> Result:
        _budget.set(budget // workers)
        try:
            with cancelled_by(cancelled):
                return function(item)
        except BaseException as failure:
            failures.append(failure)
            cancelled.set()
            raise

    if workers == 1:
        return [copy_context().run(job, item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        try:
            futures = [pool.submit(copy_context().run, job, item) for item in items]
            return [future.result() for future in futures]
        except CancelledError:
            raise failures[0] from None
        finally:
            cancelled.set()


def slices(total: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `range(total)`."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
