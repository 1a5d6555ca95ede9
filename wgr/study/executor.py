"""Run pure tasks, each at most once: a result is kept under a digest of all that it depends on."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from wgr import __version__
from wgr.io.fingerprint import fingerprint
from wgr.runtime.arrays import Array
from wgr.runtime.device import free_gpu_memory, on_gpu
from wgr.runtime.memory import memory_limit, require_memory
from wgr.runtime.progress import Advance, step
from wgr.runtime.threads import parallel_map
from wgr.study.store import clear_partial_files, load_arrays, save_arrays

Arrays = dict[str, Array]
log = logging.getLogger(__name__)


class Task(ABC):
    """Work whose result depends only on its `inputs`, so it can run anywhere, or again."""

    memory = 2**28
    """Peak bytes. Tasks that stream the genotypes keep this default."""
    gpu_memory = 2**28
    """The same on a GPU, if one is used."""
    mostly_python = False
    """If so of a step's longest task, threads would only fight over the GIL."""

    @property
    @abstractmethod
    def inputs(self) -> tuple[Any, ...]:
        """The data, or digests of them, and the settings."""

    @property
    @abstractmethod
    def work(self) -> float:
        """Proportional to the time it takes, among tasks of its kind."""

    @abstractmethod
    def run(self, checkpoint: Path | None) -> Arrays:
        """A long task may keep its state in `checkpoint`."""

    @cached_property
    def key(self) -> str:
        return fingerprint(__version__, type(self).__name__, self.inputs)


class Executor:
    """Runs tasks on this process's threads. Given a `folder`, it keeps their results there."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.results: dict[str, Arrays] = {}

    def run(self, description: str, tasks: Sequence[Task]) -> list[Arrays]:
        """Each task's result, computing only those that are not at hand."""
        distinct = {task.key: task for task in tasks if task.key not in self.results}
        for key in distinct if self.folder else ():
            if (found := load_arrays(self._cached(key))) is not None:
                self.results[key] = found
                self._drop_checkpoint(key)
        missing = [task for key, task in distinct.items() if key not in self.results]
        if n_found := len(distinct) - len(missing):
            log.info("%s: %d of %d were done earlier.", description, n_found, len(distinct))
        if missing:
            missing.sort(key=lambda task: -task.work)  # So that no large one runs alone at the end.
            with step(description, sum(task.work for task in missing)) as advance, _quiet():
                self._compute(description, missing, advance)
        if self.folder:
            clear_partial_files(self.folder, "*/*.npz")
        return [self.results[task.key] for task in tasks]

    def checkpoint(self, key: str) -> Path | None:
        return self.folder and self.folder / "checkpoints" / f"{key}.npz"

    def _compute(self, description: str, tasks: Sequence[Task], advance: Advance) -> None:
        largest = max(task.memory for task in tasks)
        require_memory(largest, description)
        at_once = 1 if tasks[0].mostly_python else memory_limit() // largest
        if on_gpu():
            at_once = min(at_once, free_gpu_memory() // max(own.gpu_memory for own in tasks) or 1)
        parallel_map(
            lambda task: self._keep(task, task.run(self.checkpoint(task.key)), advance),
            tasks,
            at_once=at_once,
        )

    def _keep(self, task: Task, result: Mapping[str, Array], advance: Advance) -> None:
        self.results[task.key] = dict(result)
        if self.folder:
            save_arrays(self._cached(task.key), result)
            self._drop_checkpoint(task.key)
        advance(task.work)

    def _drop_checkpoint(self, key: str) -> None:
        if checkpoint := self.checkpoint(key):
            checkpoint.unlink(missing_ok=True)

    def _cached(self, key: str) -> Path:
        assert self.folder is not None
        return self.folder / "cache" / f"{key}.npz"


@contextmanager
def _quiet() -> Iterator[None]:
    """What each of many training subsets skips or drops is not news."""
    loggers = [logging.getLogger(f"wgr.{name}") for name in ("selection", "regression")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
