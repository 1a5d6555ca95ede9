"""Bayesian whole-genome regression on packed genotypes."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `wgr --help` need not wait for numba.
_PUBLIC = {
    "Cohort": "wgr.genotypes.cohort",
    "InputError": "wgr.runtime.errors",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'wgr' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return __all__
