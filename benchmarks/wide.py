"""Every feature, through every interface, on shapes and terms that nothing was tuned to."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import WGR, process, row, simulated

import wgr
from wgr.sklearn import BayesianClassifier, BayesianRegressor, GwasSelector

SWEEPS = 100
PLAIN = (20_000, 10_000)
COVARIATES = [f"c{k + 1}" for k in range(40)]
_STUDY = {"models": "bayesb", "top": 500, "strategies": "top-p", "iterations": SWEEPS}
OPTIONS = {
    "qc": {"maf": 0.01, "hwe": 1e-6, "pcs": 4},
    "select": {"prune": 0.2},
    "gwas": {},
    "fit": {"iterations": SWEEPS},
    "predict": {},
    "evaluate": {},
    "heritability": {"iterations": SWEEPS},
    "cv": _STUDY | {"folds": 3},
    "run": _STUDY | {"halvings": 2},
}
_FITS = ("fit", "heritability")
_TERMS = {
    "covar_names": ("gwas", *_FITS, "evaluate", "cv", "run"),
    "repeated": ("gwas", *_FITS, "evaluate", "cv", "run"),
    "random": (*_FITS, "cv", "run"),
    "sets": _FITS,
    "keep": tuple(OPTIONS),
}
"""The features that take each term."""


class Case(NamedTuple):
    shape: tuple = PLAIN
    scenario: tuple = ()
    """Options of `wgr simulate`."""
    term: str | None = None


CASES = {
    "Plain": Case(),
    "2,000 × 1,000": Case((2000, 1000)),
    "300 × 600,000": Case((300, 600_000)),
    "500,000 × 2,000": Case((500_000, 2000)),
    "25% missing calls": Case(scenario=("--missing", 0.25)),
    "Rare variants": Case(scenario=("--min-maf", 0.0005)),
    "Binary trait": Case(scenario=("--prevalence", 0.3)),
    "50 sets": Case(term="sets"),
    "40 covariates": Case(term="covar_names"),
    "5,000 levels": Case(term="random"),
    "Three records a person": Case(scenario=("--records", 3), term="repeated"),
    "`--keep` of a random half": Case(term="keep"),
}


class Files:
    """A case's inputs, and what one feature leaves for the next."""

    def __init__(self, folder, case, scratch):
        data = simulated(folder, *case.shape, *case.scenario)
        self.case, self.bfile, self.pheno, self.scratch = case, data.bfile, data.pheno, scratch
        (cohort, _), rng = data.load(), np.random.default_rng(0)
        self.terms = {"repeated": True, "random": "herd", "covar_names": ",".join(COVARIATES)}
        self.terms |= {"keep": scratch / "keep.tsv", "sets": scratch / "sets.tsv"}
        self.kept = rng.random(len(cohort)) < 0.5
        cohort.samples[self.kept][["FID", "IID"]].to_csv(self.terms["keep"], sep="\t", index=False)
        if case.term == "sets":
            sets = cohort.variants[["id"]].assign(set=np.arange(cohort.shape[1]) % 50)
            sets.to_csv(self.terms["sets"], sep="\t", index=False)
        if case.term in ("random", "covar_names"):
            table = pd.read_csv(data.pheno, sep="\t").assign(herd=np.arange(len(cohort)) % 5000)
            table[COVARIATES] = rng.standard_normal((len(table), len(COVARIATES))).round(4)
            self.pheno = scratch / "pheno.tsv"
            table.to_csv(self.pheno, sep="\t", index=False)

    def term(self, feature):
        return self.case.term if feature in _TERMS.get(self.case.term, ()) else None

    def load(self):
        cohort, table = wgr.read_plink(self.bfile), wgr.read_table(self.pheno)
        return cohort[self.kept] if self.case.term == "keep" else cohort, table


def command(feature, files):
    """Seconds and peak bytes."""
    trait, term = {"pheno": files.pheno, "trait": "trait"}, files.term(feature)
    inputs = {
        "qc": {"bfile": files.bfile},
        "select": {"bfile": files.bfile},
        "predict": {"bfile": files.bfile, "model": files.scratch / "fit"},
        "evaluate": trait | {"predictions": files.scratch / "predict" / "predictions.tsv"},
    }.get(feature, trait | {"bfile": files.bfile})
    if term and (feature, term) != ("evaluate", "keep"):
        inputs[term] = files.terms[term]
    if feature == "predict" and files.case.term == "covar_names":
        inputs["covar"] = files.pheno
    options = inputs | OPTIONS[feature] | {"out": files.scratch / feature}
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return process(*WGR, feature, *words)[:2]


def library(feature, files):
    (cohort, table), options, term = files.load(), dict(OPTIONS[feature]), files.term(feature)
    if files.case.term == "covar_names" and feature not in ("qc", "select"):
        options["covariates"] = table[COVARIATES]
    elif term == "random":
        options[term] = table["herd"]
    elif term in ("sets", "repeated"):
        options[term] = files.terms[term]
    if feature in ("qc", "select"):
        return getattr(wgr, feature)(cohort, **options)
    if feature == "predict":
        return wgr.predict(cohort, wgr.Model.load(files.scratch / "fit" / "model"), **options)
    if feature == "evaluate":
        cohort = wgr.read_table(files.scratch / "predict" / "predictions.tsv")
    return getattr(wgr, feature)(cohort, table["trait"], **options)


def estimators(files):
    """Seconds for the features that they offer. They take no terms."""
    if files.case.term not in (None, "keep"):
        return {}
    cohort, table = files.load()
    X, y = wgr.sklearn.align(cohort, table["trait"])
    kind = BayesianClassifier if np.unique(y).size == 2 else BayesianRegressor
    model = kind(iterations=SWEEPS)
    jobs = {"gwas": (GwasSelector().fit, X, y), "fit": (model.fit, X, y)}
    return {name: _seconds(*job) for name, job in (jobs | {"predict": (model.predict, X)}).items()}


def _seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def _times(folder, case):
    with TemporaryDirectory() as scratch:
        files, times = Files(folder, case, Path(scratch)), {}
        for feature in OPTIONS:
            times[feature] = [command(feature, files)[0], _seconds(library, feature, files)]
        for feature, seconds in estimators(files).items():
            times[feature].append(seconds)
    return times


def interfaces(folder):
    """Each cell is seconds for the command, the function and any estimator."""
    _times(folder, Case((500, 1000)))  # This process imports and loads everything.
    row("Case", *OPTIONS)
    for name, case in CASES.items():
        cells = _times(folder, case).values()
        row(name, *(", ".join(f"{seconds:.1f}" for seconds in cell) for cell in cells))


def tenfold(folder):
    """How many times the function's seconds and the command's peak memory grow.

    Start-up would hide the growth of a command's time.
    """
    n, p = PLAIN
    with TemporaryDirectory() as scratch:
        shapes = (n, p), (10 * n, p), (n, 10 * p)
        cases = [Files(folder, Case(shape), Path(mkdtemp(dir=scratch))) for shape in shapes]
        # Commands go first: a child's peak starts at its parent's.
        peaks = [[command(feature, files)[1] for feature in OPTIONS] for files in cases]
        times = [
            [min(_seconds(library, feature, files) for _ in range(2)) for feature in OPTIONS]
            for files in cases
        ]
    costs = np.dstack([times, peaks])
    row("Ten times the", *OPTIONS)
    for name, ratios in zip(("Samples", "Variants"), costs[1:] / costs[0], strict=True):
        row(name, *(f"{seconds:.1f}, {memory:.1f}" for seconds, memory in ratios))
