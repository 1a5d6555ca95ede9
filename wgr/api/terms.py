"""A fit's priors and sets of variants, from the forms that callers give them in."""

from pathlib import Path
from typing import Any, Literal

import pandas as pd

from wgr.api.columns import by_variant
from wgr.genotypes.cohort import Cohort
from wgr.io.lists import read_sets
from wgr.io.trait import Trait
from wgr.runtime.errors import InputError
from wgr.settings.fit import Sets
from wgr.settings.priors import PRIORS, Prior, Priors, Variance
from wgr.study.sets import sets_by_frequency, sets_by_rank


def choose_priors(
    prior: Prior | str,
    defaults: Literal["weak", "bglr"],
    residual: Variance = Variance(),
    random: Variance = Variance(),
) -> Priors:
    """A whole model's priors; that of the markers may be given by name."""
    kind = PRIORS.get(prior.lower()) if isinstance(prior, str) else None
    markers = kind() if kind else prior
    if not isinstance(markers, Prior):
        raise InputError(
            f"{prior!r} is not a prior. Give one such as wgr.BayesB(), or one of the names "
            f"{', '.join(PRIORS)}."
        )
    return Priors(markers=markers, residual=residual, random=random, defaults=defaults)


def choose_sets(cohort: Cohort, trait: Trait, sets: Any, cuts: Sets) -> pd.Series | None:
    """Each variant's set, as categories, from the labels or the cuts."""
    if sets is not None and (cuts.rank_sets or cuts.maf_sets):
        raise InputError("Give only one of sets, rank_sets and maf_sets.")
    if cuts.rank_sets:
        from wgr.selection.gwas import associate
        from wgr.selection.top import rank_variants

        (table,) = associate(cohort, [trait])
        return pd.Series(sets_by_rank(rank_variants(table["neg_log_10_p_value"]), cuts.rank_sets))
    if cuts.maf_sets:
        return pd.Series(sets_by_frequency(cohort[trait.samples].counts().means / 2, cuts.maf_sets))
    return None if sets is None else _labels(sets, cohort.variants)


def _labels(sets: Any, variants: pd.DataFrame) -> pd.Series:
    from_file = isinstance(sets, str | Path)
    labels = read_sets(sets, variants) if from_file else by_variant(sets, variants, "sets")
    if len(labels) != len(variants):
        raise InputError(f"There are {len(labels):,} set labels for {len(variants):,} variants.")
    if n_unlabelled := pd.isna(labels).sum():
        raise InputError(f"{n_unlabelled:,} variants have no set. Give each a label.")
    return pd.Series(pd.Categorical(labels))
