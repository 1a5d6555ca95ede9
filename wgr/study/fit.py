"""One fit, from a cohort and a trait to a model, continuing from its checkpoint if it has one."""

import logging
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.packed import Counts
from wgr.io.trait import Trait
from wgr.prediction.accuracy import to_liability_scale
from wgr.prediction.matching import identify_variants
from wgr.prediction.model import Model
from wgr.regression.covariates import Encoding
from wgr.runtime.arrays import Floats
from wgr.sampler.posterior import Posterior
from wgr.sampler.run import Run
from wgr.settings.priors import BayesB, BayesC, BayesR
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
    varies, windows, window_table = counts.varies, None, None
    if isinstance(prior, BayesB | BayesC | BayesR) and not specification.plan.quick:
        windows, window_table = windows_of(cohort.variants[varies])
    design = encoding.design(trait.covariates)
    problem = pose_problem(cohort, trait, design, varies, windows, specification)
    run = Run(problem, specification.plan, specification.seed)
    _sample(run, checkpoint)
    posterior = Posterior.of(run)

    trace = posterior.trace
    if specification.prevalence:
        trace = trace.assign(h2=_in_population(trace["h2"].to_numpy(), trait, specification))
    effects = _effects_table(cohort, counts, posterior, specification)
    centre = float(effects["effect"].to_numpy() @ counts.means)
    model = Model(
        trait=trait.name,
        effects=effects,
        encoding=encoding,
        coefficients=posterior.coefficients - centre * np.eye(1, design.shape[1])[0],
        draws=None if posterior.draws is None else _per_allele(posterior.draws, counts),
        provenance={
            "prior": prior.label,
            "priors": specification.priors.defaults,
            "n_samples": len(cohort),
            "n_variants": problem.n_variants,
            "h2": float(trace["h2"].mean()),
            "iterations": run.sweeps,
            "converged": posterior.converged,
        },
        **_probability_scale(trait, posterior, specification.prevalence),
    )
    if window_table is not None:
        window_table = window_table.assign(pip=posterior.window_pips)
    return Fitted(model, trace, posterior.genetic + centre, posterior.random, window_table)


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


def _spread(values: Floats, counts: Counts) -> Floats:
    """Values of the variants that vary, with zero for the others."""
    out = np.zeros((*values.shape[:-1], len(counts.table)), values.dtype)
    out[..., counts.varies] = values
    return out


def _per_allele(values: Floats, counts: Counts) -> Floats:
    return _spread((values / counts.scales[counts.varies]).astype(values.dtype), counts)


def _effects_table(
    cohort: Cohort, counts: Counts, posterior: Posterior, specification: Specification
) -> pd.DataFrame:
    table = identify_variants(cohort).assign(
        frequency=counts.means / 2,
        effect=_per_allele(posterior.effects, counts),
        sd=_per_allele(posterior.sds, counts),
        pip=_spread(posterior.pips, counts),
    )
    sets = specification.sets
    return table if sets is None else table.assign(set=sets.astype(str).to_numpy())


def _in_population(h2: Floats, trait: Trait, specification: Specification) -> Floats:
    """From the sample's liability scale to the population's, by way of the observed scale."""
    share, prevalence = float(trait.values.mean()), specification.prevalence
    observed = h2 / to_liability_scale(np.ones(1), share, share)
    return np.minimum(to_liability_scale(observed, prevalence or share, share), 1)


def _probability_scale(
    trait: Trait, posterior: Posterior, prevalence: float | None
) -> dict[str, Any]:
    """A new person's liability also varies by their random effects and by what the model missed."""
    if not trait.binary:
        return {}
    means = posterior.trace.mean()
    unknown = sum(means[f"variance:{name}"] for name in posterior.random)
    unknown += max(means["genetic_variance"] - posterior.genetic.var(ddof=1), 0)
    share = float(trait.values.mean())
    return {
        "levels": trait.levels,
        "probit_scale": float(np.sqrt(1 + unknown)),
        "odds_ratio": prevalence and prevalence / (1 - prevalence) * (1 - share) / share,
    }
