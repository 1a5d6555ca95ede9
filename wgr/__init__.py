"""Bayesian whole-genome regression on packed genotypes."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `wgr --help` need not wait for numba.
_MODULES = {
    "wgr.api.curve": ["curve"],
    "wgr.api.evaluate": ["evaluate"],
    "wgr.api.fit": ["fit"],
    "wgr.api.gwas": ["gwas"],
    "wgr.api.heritability": ["heritability"],
    "wgr.api.predict": ["predict"],
    "wgr.api.project": ["project_joint", "project_mixture", "project_score"],
    "wgr.api.qc": ["qc"],
    "wgr.api.select": ["select"],
    "wgr.api.simulate": ["simulate"],
    "wgr.api.study": ["cv", "run"],
    "wgr.genotypes.cohort": ["Cohort"],
    "wgr.io.cohorts": ["as_cohort"],
    "wgr.io.people": ["read_table"],
    "wgr.io.plink": ["read_plink"],
    "wgr.io.scores": ["read_scores"],
    "wgr.io.sumstats": ["read_sumstats"],
    "wgr.prediction.model": ["Model"],
    "wgr.runtime.errors": ["InputError"],
    "wgr.settings.evaluate": ["Evaluating"],
    "wgr.settings.predict": ["Scoring"],
    "wgr.settings.priors": [
        *("BRR", "BayesA", "BayesB", "BayesC", "BayesR", "Lasso"),
        *("Beta", "Gamma", "Variance"),
    ],
    "wgr.settings.qc": ["Qc"],
    "wgr.settings.select": ["Ld", "Select"],
}
_PUBLIC = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'wgr' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return __all__
