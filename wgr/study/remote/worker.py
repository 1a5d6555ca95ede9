"""What a Dask worker does with a task."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from socket import gethostname
from threading import Condition, Event
from typing import Any

from distributed import WorkerPlugin, get_worker

from wgr import __version__
from wgr.runtime.errors import InputError
from wgr.runtime.memory import format_size, limit_memory, memory_limit
from wgr.runtime.threads import cancelled_by, limit_threads, serial_blas
from wgr.study.executor import Arrays, Task
from wgr.study.remote.shipping import Stamp, unpack


class Desk(WorkerPlugin):
    """A study's place on a worker: it deals out the threads, and stops the tasks when removed."""

    def setup(self, worker: Any) -> None:
        self.threads = self.free = worker.state.nthreads
        self.memory = min(worker.memory_manager.memory_limit or math.inf, memory_limit())
        self.changed, self.closed = Condition(), Event()
        serial_blas()  # For good, or a task that ends would lift the limit of those beside it.

    def teardown(self, worker: Any) -> None:
        self.closed.set()

    @contextmanager
    def seat(self, memory: int, n_beside: int) -> Iterator[None]:
        """A task takes at least its share of the memory in threads, so those that run all fit."""
        if memory > self.memory:
            raise InputError(
                f"A task needs about {format_size(memory)} of memory, but a worker on "
                f"{gethostname()} has {format_size(self.memory)}. Raise slurm_memory or the "
                "workers' --memory-limit, or use fewer variants."
            )
        threads = max(math.ceil(self.threads * memory / self.memory), self.threads // n_beside, 1)
        with self.changed:
            self.changed.wait_for(lambda: self.free >= threads)
            self.free -= threads
        try:
            with limit_threads(threads), limit_memory(format_size(self.memory)):
                yield
        finally:
            with self.changed:
                self.free += threads
                self.changed.notify_all()


@dataclass(frozen=True)
class Order:
    """A packed task, with what a worker needs to run it."""

    task: bytes
    desk: str
    stamps: tuple[Stamp, ...]
    checkpoint: Path | None
    n_beside: int
    """How many tasks of its step each worker can expect."""


def require_version(who: str, found: object, wanted: str) -> None:
    """`found` is a version, or the error that asking for it gave."""
    if found != wanted:
        has = f"has wgr {found}" if isinstance(found, str) else "cannot import wgr"
        raise InputError(
            f"{who} {has}, and this study runs on wgr {wanted}. Start the scheduler and the "
            "workers from the same environment as this command."
        )


def carry_out(version: str, order: Order) -> Arrays:
    """Run a task on the calling worker."""
    require_version(f"A worker on {gethostname()}", __version__, version)
    for stamp in order.stamps:
        stamp.check()
    plugins, checkpoint = get_worker().plugins, order.checkpoint
    desk: Any = plugins[order.desk]
    task: Task = unpack(order.task, plugins)
    if checkpoint and not os.access(checkpoint.parent, os.W_OK):
        checkpoint = None  # Individual data must not land on a node's own disk.
    with desk.seat(task.memory, order.n_beside), cancelled_by(desk.closed):
        return task.run(checkpoint)
