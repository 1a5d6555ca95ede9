"""A meeting point for the threads of one sweep. They meet too often to sleep, so they spin."""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wgr.runtime.arrays import Integers
from wgr.runtime.jit import borrowing

_SPINS_BEFORE_YIELDING = 50_000
_GONE = -1
_YIELDS_BEFORE_SLEEPING = 4000
"""A millisecond or two."""


def new_barrier(n_threads: int) -> Integers:
    """Each thread's count of meetings, on a cache line of its own."""
    return np.zeros((n_threads, 16), np.int64)


def give_up(barrier: Integers) -> None:
    """Release the threads that would wait for this one for ever."""
    barrier[:, 1] = _GONE


@borrowing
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


@borrowing
def ring(bell: Integers) -> None:
    """End every `linger`. Only one thread may ring."""
    _publish(bell, bell[0] + 1)


@borrowing
def linger(barrier: Integers, thread: int, bell: Integers) -> None:
    """Meet for the last time. Helpers then stay awake a little, in case `bell` rings again."""
    rings = _observe(bell)
    if meet(barrier, thread) and thread:
        for _ in range(_YIELDS_BEFORE_SLEEPING):
            if _observe(bell) != rings:
                break
            _yield_core()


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
