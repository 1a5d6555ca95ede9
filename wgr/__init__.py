"""Bayesian whole-genome regression on packed genotypes."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `wgr --help` need not wait for numba.
_MODULES = {
    "wgr.api.fit": ["Fit", "fit"],
    "wgr.api.heritability": ["Heritability", "heritability"],
    "wgr.genotypes.cohort": ["Cohort"],
    "wgr.io.plink": ["read_plink"],
    "wgr.prediction.model": ["Model"],
    "wgr.runtime.errors": ["InputError"],
    "wgr.settings.priors": [
        *("BRR", "BayesA", "BayesB", "BayesC", "BayesR", "Lasso"),
        *("Beta", "Gamma", "Variance"),
    ],
}
_PUBLIC = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'wgr' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return __all__
