"""One fit, from a cohort and a trait to a model, continuing from its checkpoint if it has one."""

import logging
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.matrix import Moments
from wgr.io.trait import Trait
from wgr.prediction.matching import identify_variants
from wgr.prediction.model import Model
from wgr.regression.covariates import Encoding
from wgr.runtime.arrays import Floats, Integers
from wgr.sampler.convergence import pi_has_mixed
from wgr.sampler.posterior import Posterior
from wgr.sampler.run import Run
from wgr.settings.priors import BayesB, BayesC, BayesR
from wgr.study.ascertainment import population_h2
from wgr.study.sets import windows_of
from wgr.study.specification import Specification, pose_problem
from wgr.study.store import load_arrays, save_arrays

_CHECKPOINT_SECONDS = 5
_WORK_PER_CHECKPOINT = 20
"""Sampling runs at least this many times as long as the last checkpoint took to save."""
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model with what only its training can tell."""

    model: Model
    trace: pd.DataFrame
    genetic: Floats
    """For each of the trait's samples, as `Model.predict` would give it."""
    random: dict[str, Floats]
    """Each random effect's levels, in the order the records first have them."""
    windows: pd.DataFrame | None
    """For priors with a spike: the probability that each window holds an effect."""


def fit_model(
    cohort: Cohort, trait: Trait, specification: Specification, checkpoint: Path | None = None
) -> Fitted:
    """Fit the trait's own samples; no others are read."""
    cohort, encoding = cohort[trait.samples], Encoding.learn(trait.covariates)
    counts, prior = cohort.counts(), specification.priors.markers
    windows, window_table = None, None
    if isinstance(prior, BayesB | BayesC | BayesR) and not specification.plan.quick:
        windows, window_table = windows_of(cohort.variants[counts.varies])
    design = encoding.design(trait.covariates)
    posterior = sample_posterior(cohort, counts, trait, design, specification, windows, checkpoint)
    model = as_model(posterior, cohort, counts, trait, encoding, specification)
    if window_table is not None:
        window_table = window_table.assign(pip=posterior.window_pips)
    return Fitted(model, posterior.trace, posterior.genetic, posterior.random, window_table)


def sample_posterior(
    X: Cohort | Floats,
    moments: Moments,
    trait: Trait,
    design: Floats,
    specification: Specification,
    windows: Integers | None = None,
    checkpoint: Path | None = None,
) -> Posterior:
    """Run the chains, and restate their result for every column of `X` as given, uncentred."""
    problem = pose_problem(X, trait, design, moments.varies, windows, specification)
    run = Run(problem, specification.plan, specification.seed)
    _sample(run, checkpoint)
    own = Posterior.of(run)
    effects, trace = _per_unit(own.effects, moments), own.trace
    centre = float(effects @ moments.means)
    if specification.prevalence:
        shares = specification.prevalence, float(trait.values.mean())
        trace = trace.assign(h2=population_h2(trace["h2"].to_numpy(), *shares))
    return replace(
        own,
        effects=effects,
        sds=_per_unit(own.sds, moments),
        pips=_spread(own.pips, moments),
        genetic=own.genetic + centre,
        coefficients=own.coefficients - centre * np.eye(1, design.shape[1])[0],
        draws=None if own.draws is None else _per_unit(own.draws, moments),
        trace=trace,
    )


def as_model(
    posterior: Posterior,
    cohort: Cohort,
    moments: Moments,
    trait: Trait,
    encoding: Encoding,
    specification: Specification,
) -> Model:
    """Name the variants and alleles of `sample_posterior`'s result, for use in any cohort."""
    effects = identify_variants(cohort).assign(
        frequency=moments.means / 2, effect=posterior.effects, sd=posterior.sds, pip=posterior.pips
    )
    sets = specification.sets
    return Model(
        trait=trait.name,
        effects=effects if sets is None else effects.assign(set=sets.astype(str).to_numpy()),
        encoding=encoding,
        coefficients=posterior.coefficients,
        draws=posterior.draws,
        provenance={
            "prior": specification.priors.markers.label,
            "priors": specification.priors.defaults,
            "n_samples": len(cohort),
            "n_variants": int(moments.varies.sum()),
            "h2": float(posterior.trace["h2"].mean()),
            "iterations": int(posterior.trace["iteration"].max()),
            "converged": posterior.converged,
            "pip_reliable": not specification.plan.quick and pi_has_mixed(posterior.trace),
        },
        **_probability_scale(trait, posterior, specification.prevalence),
    )


def probit_scale(posterior: Posterior) -> float:
    """A new person's liability also varies by their random effects and by what the model missed."""
    means = posterior.trace.mean()
    unknown = sum(means[f"variance:{name}"] for name in posterior.random)
    unknown += max(means["genetic_variance"] - posterior.genetic.var(ddof=1), 0)
    return float(np.sqrt(1 + unknown))


def _sample(run: Run, checkpoint: Path | None) -> None:
    if checkpoint and (state := load_arrays(checkpoint)):
        run.restore(state)
        log.info("Continuing from the checkpoint at sweep %s.", f"{run.sweeps:,}")
    due = time.monotonic() + _CHECKPOINT_SECONDS
    for _ in run.rounds():
        started, last = time.monotonic(), run.finished and not run.plan.quick
        if checkpoint and (started >= due or last):
            save_arrays(checkpoint, run.state())
            took = time.monotonic() - started
            due = started + max(_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * took)


def _spread(values: Floats, moments: Moments) -> Floats:
    """Values of the variants that vary, with zero for the others."""
    out = np.zeros((*values.shape[:-1], moments.varies.size), values.dtype)
    out[..., moments.varies] = values
    return out


def _per_unit(values: Floats, moments: Moments) -> Floats:
    return _spread((values / moments.scales[moments.varies]).astype(values.dtype), moments)


def _probability_scale(
    trait: Trait, posterior: Posterior, prevalence: float | None
) -> dict[str, Any]:
    if not trait.binary:
        return {}
    share = float(trait.values.mean())
    return {
        "levels": trait.levels,
        "probit_scale": probit_scale(posterior),
        "odds_ratio": prevalence and prevalence / (1 - prevalence) * (1 - share) / share,
    }
