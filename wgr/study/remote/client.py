"""Hand a study's tasks to a Dask scheduler, and keep each result as it arrives."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from uuid import uuid4

import numpy as np
from distributed import Client, Future, KilledWorker, WorkerPlugin
from distributed.client import FutureCancelledError

from wgr import __version__
from wgr.runtime.errors import InputError
from wgr.runtime.progress import Advance
from wgr.study.executor import Executor, Task
from wgr.study.remote.shipping import Shipper
from wgr.study.remote.worker import Desk, Order, carry_out, require_version

_PATIENCE_SECONDS = 5
_RESUME = "Finished tasks are kept: run the same command to continue."
log = logging.getLogger(__name__)


class DaskExecutor(Executor):
    """Runs tasks on a scheduler's workers. It calls `tend` now and then while it waits."""

    def __init__(self, client: Client, folder: Path | None, tend: Callable[[], None]) -> None:
        super().__init__(folder and folder.resolve())
        self.client, self.tend = client, tend
        self.plugins: list[str] = []
        self.shipper = Shipper(self._install)
        _check_versions(client)
        self.desk = self._install(Desk())

    def close(self) -> None:
        """Stop what still runs, and take the study's data off the workers."""
        with suppress(OSError):
            for name in self.plugins if self.client.status == "running" else ():
                self.client.unregister_worker_plugin(name)

    def _install(self, plugin: WorkerPlugin) -> str:
        self.plugins.append(name := f"wgr-{uuid4().hex}")
        with suppress(OSError):  # A worker that died meanwhile has no need of it.
            self.client.register_plugin(plugin, name=name)
        return name

    def _compute(self, description: str, tasks: Sequence[Task], advance: Advance) -> None:
        n_beside = math.ceil(len(tasks) / max(1, len(self.client.nthreads())))
        finished: SimpleQueue[Future] = SimpleQueue()
        pending: dict[Future, Task] = {}
        for place, task in enumerate(tasks):
            pending[future := self._submit(task, n_beside, priority=-place)] = task
            future.add_done_callback(finished.put)
        while pending:
            future = self._next(finished)
            try:
                result = future.result()
            except KilledWorker:
                raise InputError(
                    f"{description}: one task's worker died several times. See the workers' logs; "
                    f"they may need more memory or time. {_RESUME}"
                ) from None
            except FutureCancelledError:
                raise InputError(f"The Dask scheduler dropped the study. {_RESUME}") from None
            copies = {name: np.array(own) for name, own in result.items()}  # Not network buffers.
            self._keep(pending.pop(future), copies, advance)
            future.release()

    def _submit(self, task: Task, n_beside: int, priority: int) -> Future:
        packed, checkpoint = self.shipper.pack(task), self.checkpoint(task.key)
        if checkpoint:
            checkpoint.parent.mkdir(mode=0o700, exist_ok=True)
        order = Order(packed, self.desk, tuple(self.shipper.stamps), checkpoint, n_beside)
        key = f"{type(task).__name__}-{uuid4().hex}"
        return self.client.submit(carry_out, __version__, order, key=key, priority=priority)

    def _next(self, finished: SimpleQueue[Future]) -> Future:
        while True:
            self.tend()
            with suppress(Empty):
                return finished.get(timeout=_PATIENCE_SECONDS)
            if self.client.status == "running" and not self.client.nthreads():
                log.info("Waiting for a worker to join.")


def _check_versions(client: Client) -> None:
    """Ask through the standard library, so that a process without wgr can answer too."""
    question = resolve_name, "wgr:__version__"
    try:
        found = client.run_on_scheduler(*question)
    except ImportError as failure:
        found = failure
    require_version("The scheduler", found, __version__)
    for address, found in client.run(*question, on_error="return").items():
        if not isinstance(found, OSError):
            require_version(f"The worker at {address}", found, __version__)


@contextmanager
def using(
    client: Client, folder: Path | None, tend: Callable[[], None] = lambda: None
) -> Iterator[Executor]:
    """An executor on `client`, which is closed afterwards."""
    try:
        executor = DaskExecutor(client, folder, tend)
        try:
            yield executor
        finally:
            executor.close()
    finally:
        client.close()


@contextmanager
def on_scheduler(address: str, folder: Path | None) -> Iterator[Executor]:
    """An executor on a scheduler that is already running, and is left so."""
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as failure:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r} ({failure}). Give the address that "
            "`dask scheduler` printed."
        ) from None
    with using(client, folder) as executor:
        yield executor
