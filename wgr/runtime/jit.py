"""Compile kernels with numba, caching them on disk under a key of the source they depend on."""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from numbers import Number
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from wgr.runtime.threads import stop_if_cancelled

Function = TypeVar("Function", bound=Callable[..., Any])

_configuring = Lock()
"""numba takes the cache folder from a global, and a worker's threads import side by side."""


class _Interruptible(event.Listener):
    """Ctrl-C reaches only the main thread, so one that is compiling checks between passes."""

    def on_start(self, _: object) -> None:
        stop_if_cancelled()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:run_pass", _Interruptible())


class _Cache(FunctionCache):
    """numba's own imports the whole compiler before it loads anything, which takes 0.3 s."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Machine code needs only the allocator.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It runs without the GIL and without bounds checks.

    Import the kernels it calls by name, so that the cache key follows their source too.
    If Python calls it, it must not return a tuple of arrays: Ctrl-C then crashes numba.
    """
    return _cached(function, counts_references=True)


def borrowing(function: Function) -> Function:
    """A `kernel` that neither makes nor returns an array, and so need count no references.

    Each count is an atomic operation, which a short kernel with many arrays cannot afford.
    """
    return _cached(function, counts_references=False)


def _cached(function: Function, counts_references: bool) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", _nrt=counts_references)(function)
    with _configuring:
        own_setting = numba.config.CACHE_DIR
        # Nodes of different kinds that share a home would race for numba's numbered files.
        root = Path(own_setting or user_cache_path("wgr")) / get_host_cpu_name()
        folder = root / _source_key(function.__module__)
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            numba.config.CACHE_DIR = str(folder)
            compiled._cache = _Cache(function)
            numba.config.CACHE_DIR = own_setting
    return cast(Function, compiled)


@cache
def _source_key(module_name: str) -> str:
    """numba notices edits to a kernel's own file, but not to imported kernels or constants."""
    module = sys.modules[module_name]
    called = {
        value.__module__
        for value in vars(module).values()
        if type(value).__module__.startswith("numba.core") and value.__module__.startswith("wgr.")
    } | {__name__}
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
    for name, value in vars(module).items():
        if name.isupper() and isinstance(value, Number):
            digest.update(f"{name}={value}".encode())
    for name in sorted(called - {module_name}):
        digest.update(_source_key(name).encode())
    return digest.hexdigest()[:16]


inlined: Callable[[Function], Function] = numba.njit(inline="always", error_model="numpy")
"""For a scalar helper of a kernel's innermost loop."""
