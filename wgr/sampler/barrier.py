"""A meeting point for the threads of one sweep. They meet too often to sleep, so they spin."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wgr.runtime.arrays import Integers
from wgr.runtime.jit import kernel

_SPINS_BEFORE_YIELDING = 50_000
_GONE = -1
_LEAST_SHARE_OF_A_CORE = 0.6
_SWEEPS_TO_SPARE = 8


def new_barrier(n_threads: int) -> Integers:
    """Each thread's count of meetings, on a cache line of its own."""
    return np.zeros((n_threads, 16), np.int64)


class Crowding:
    """Notices when the threads have too few cores, and then gives one up for a while.

    Two threads that share a core wait out each other's spinning at every meeting.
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


@contextmanager
def releasing(barrier: Integers) -> Iterator[None]:
    """If this block fails, release the threads that would wait for it for ever."""
    try:
        yield
    except BaseException:
        barrier[:, 1] = _GONE
        raise


@kernel
def meet(barrier: Integers, thread: int) -> bool:
    """Wait for the other threads, and see all that they wrote. False if one has given up."""
    meeting = barrier[thread, 0] + 1
    _publish(barrier[thread], meeting)
    for other in range(barrier.shape[0]):
        row, spins = barrier[other], 0
        while _observe(row) < meeting:
            spins += 1
            if spins > _SPINS_BEFORE_YIELDING:
                if _observe(row[1:]) == _GONE:
                    return False
                _yield_core()
    return True


@intrinsic
def _publish(_: Any, array: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = context.make_array(array)(context, builder, arguments[0]).data
        builder.store_atomic(arguments[1], first, "release", 8)

    return types.void(array, types.int64), emit


@intrinsic
def _observe(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = context.make_array(array)(context, builder, arguments[0]).data
        return builder.load_atomic(first, "acquire", 8)

    return types.int64(array), emit


@intrinsic
def _yield_core(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])

    return types.void(), emit
