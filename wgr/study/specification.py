"""What to fit, and how genotypes and a trait become the sampler's problem."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import Cohort
from wgr.io.trait import Trait
from wgr.runtime.arrays import Flags, Floats, Integers
from wgr.runtime.errors import InputError
from wgr.runtime.memory import require_memory
from wgr.runtime.progress import step
from wgr.sampler.plan import Plan
from wgr.sampler.problem import MarkerSet, Problem
from wgr.settings.priors import Priors
from wgr.study.loading import fit_memory, load_blocks


@dataclass(frozen=True, eq=False)
class Specification:
    """Everything about a fit but its genotypes and trait."""

    priors: Priors
    plan: Plan
    seed: int
    sets: pd.Series | None = None
    """Each variant's set, as categories."""
    random: tuple[str, ...] = ()
    """Which of the trait's factors are random effects."""
    prevalence: float | None = None


def pose_problem(
    X: Cohort | Floats,
    trait: Trait,
    design: Floats,
    varies: Flags,
    windows: Integers | None,
    specification: Specification,
) -> Problem:
    """Load the variants that vary. `X`, a cohort or any matrix, has just the trait's samples."""
    check_fit(trait, design.shape[1], specification.random, specification.prevalence)
    if not varies.any():
        raise InputError(f"None of the {varies.size:,} variants varies among the samples analysed.")
    n_samples, n_variants = len(X), int(varies.sum())
    dense_bytes = 0 if isinstance(X, Cohort) else 4 * n_samples * n_variants
    require_memory(
        fit_memory(n_samples, n_variants, specification.plan) + dense_bytes,
        f"Fitting {n_samples:,} samples x {n_variants:,} variants",
    )
    labels = specification.sets
    members = {"all": np.arange(n_variants)}
    if labels is not None:
        own = labels[varies].reset_index(drop=True)
        members = {
            str(name): rows for name, rows in own.groupby(own, observed=True).indices.items()
        }
    sets, used = [], np.flatnonzero(varies)
    with step("Packing genotypes", n_variants) as advance:
        for name, variants in members.items():
            sets.append(MarkerSet(name, variants, load_blocks(X, used[variants], advance)))
    problem = Problem(
        sets=sets,
        values=trait.values,
        binary=trait.binary,
        design=design,
        priors=specification.priors,
        factors={name: pd.factorize(trait.factors[name])[0] for name in specification.random},
        people=np.searchsorted(trait.samples, trait.rows) if len(trait) > n_samples else None,
        weights=None if trait.weights is None else trait.weights / trait.weights.mean(),
        windows=windows,
    )
    if problem.adjusted_variance < 1e-12 * trait.values.var():
        raise InputError(
            f"The covariates explain all of {trait.name}. Is one of them a copy of it?"
        )
    return problem


def check_fit(trait: Trait, n_fixed: int, random: Sequence[str], prevalence: float | None) -> None:
    """Refuse records that cannot support the model."""
    n_samples = trait.samples.size
    if min(n_samples, len(trait) - n_fixed) < 3:
        raise InputError(
            f"{n_samples:,} samples with {trait.name} are too few to fit {n_fixed} fixed "
            "effects and the markers."
        )
    if np.ptp(trait.values) == 0:
        raise InputError(f"All {n_samples:,} training samples have the same {trait.name}.")
    if trait.binary and trait.weights is not None:
        raise InputError(f"{trait.name} is binary, and weights apply only to quantitative traits.")
    if prevalence and not trait.binary:
        raise InputError(f"{trait.name} is quantitative, so it has no prevalence.")
    for name in random:
        if not is_estimable(trait, name):
            raise InputError(
                f"The random effect {name} has {trait.factors[name].nunique():,} level(s) in "
                f"{len(trait):,} records, so its variance cannot be estimated. Leave it out."
            )


def is_estimable(trait: Trait, factor: str) -> bool:
    """One level is the intercept, and a level for each record is the residual."""
    return 1 < trait.factors[factor].nunique() < len(trait)
