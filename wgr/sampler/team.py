"""The threads that help one chain with its sweeps, and how many of them to use."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from threading import Event, Thread
from typing import Self

import numpy as np

from wgr.runtime.arrays import Integers
from wgr.runtime.threads import cancelled_by
from wgr.sampler.barrier import give_up, new_barrier

Jobs = SimpleQueue[Callable[[], None] | None]

_LEAST_SHARE_OF_A_CORE = 0.6
_SWEEPS_TO_SPARE = 8


class Team:
    """Between sweeps the helpers stay in their kernel, off the GIL, until the next rings `bell`.

    Waking a thread, and then waiting for its result, would take as long as a small sweep's draws.
    """

    def __init__(self) -> None:
        self.bell = np.zeros(1, np.int64)
        self._helpers: list[tuple[Thread, Jobs]] = []
        self._disbanded = Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._disbanded.set()  # After Ctrl-C, a helper may be compiling.
        for _, jobs in self._helpers:
            jobs.put(None)
        self.bell += 1
        for thread, _ in self._helpers:
            thread.join()

    def share(self, part: Callable[[Integers, int], None], n_threads: int) -> None:
        """Run `part(barrier, thread)` on each thread, of which this one is 0.

        Thread 0 must begin by ringing the bell, and every thread must end with `linger`.
        """
        barrier = new_barrier(n_threads)
        failures: list[BaseException] = []

        def help_with(thread: int) -> None:
            try:
                with cancelled_by(self._disbanded):
                    part(barrier, thread)
            except BaseException as failure:
                failures.append(failure)
                give_up(barrier)

        try:
            for thread in range(1, n_threads):
                self._jobs_of(thread).put(partial(copy_context().run, help_with, thread))
            part(barrier, 0)
        except BaseException:
            give_up(barrier)
            raise
        if failures:
            raise failures[0]

    def _jobs_of(self, thread: int) -> Jobs:
        if thread > len(self._helpers):
            jobs = Jobs()
            helper = Thread(target=_serve, args=(jobs,), daemon=True)
            helper.start()
            self._helpers.append((helper, jobs))
        return self._helpers[thread - 1][1]


def _serve(jobs: Jobs) -> None:
    while job := jobs.get():
        job()


class Crowding:
    """Notices when the threads have too few cores, and then gives one up for a while.

    Two threads that share a core wait out each other's spinning at every meeting. Chains
    share one without a lock: a lost count changes only the time.
    """

    def __init__(self) -> None:
        self.sweeps_to_spare = 0

    @contextmanager
    def threads(self, wanted: int) -> Iterator[int]:
        """How many threads to use for the sweep in this block."""
        sparing = self.sweeps_to_spare > 0
        wall, own = time.perf_counter(), time.thread_time()
        yield max(wanted - sparing, 1)
        if sparing:
            self.sweeps_to_spare -= 1
        elif time.thread_time() - own < _LEAST_SHARE_OF_A_CORE * (time.perf_counter() - wall):
            self.sweeps_to_spare = _SWEEPS_TO_SPARE
