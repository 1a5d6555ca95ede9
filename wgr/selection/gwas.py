"""Test each variant against each trait, in one pass over the genotypes."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri_exp

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.packed import Counts, PackedMatrix
from wgr.io.trait import Trait
from wgr.regression.covariates import Encoding
from wgr.regression.fit import neg_log_10_p
from wgr.runtime.arrays import Array, Floats
from wgr.runtime.errors import InputError
from wgr.runtime.threads import limit_threads
from wgr.selection.gwas_binary import allelic_scan, logistic_scan
from wgr.selection.gwas_estimates import NOTE_TEXTS, Estimates, Note, Scan
from wgr.selection.gwas_linear import linear_scan

log = logging.getLogger(__name__)

_MEDIAN_CHI_SQUARE = 0.454936423119572


@limit_threads(None)
def associate(
    cohort: Cohort, traits: Sequence[Trait], *, allelic: bool = False
) -> list[pd.DataFrame]:
    """Test each variant against each trait. Only a trait's own samples touch its results.

    Parameters
    ----------
    cohort
        The genotypes. Missing calls take the mean, except in the allelic test, which omits them.
    traits
        Each gets the regression that `method_of` names, with its covariates.
    allelic
        Compare the allele counts of cases and controls instead, without covariates.

    Returns
    -------
    list of DataFrame
        The columns of `gwas.tsv` for each trait, with a row for each variant in the cohort's order.
        A variant that cannot be tested has NaN, and its reason in `note`.
    """
    if not traits or cohort.shape[1] == 0:
        raise InputError("A GWAS needs at least one trait and one variant.")
    keys = [trait.samples.tobytes() for trait in traits]
    subsets = {key: cohort[trait.samples] for key, trait in zip(keys, traits, strict=True)}
    scans = [_prepare(subsets[key], own, allelic) for key, own in zip(keys, traits, strict=True)]

    def test(first: PackedMatrix, batch: slice) -> dict[int, tuple[Array, ...]]:
        results: dict[int, tuple[Array, ...]] = {}
        for key, subset in subsets.items():
            matrix = first if key == keys[0] else subset.pack(batch)
            for i in (i for i, own in enumerate(keys) if own == key):
                results[i] = (matrix.counts.table, *scans[i].run(matrix, batch))
        return results

    batches = subsets[keys[0]].map_batches("Testing variants", test)
    tables = []
    for i, (trait, scan) in enumerate(zip(traits, scans, strict=True)):
        counts, *estimates = map(np.concatenate, zip(*(own[i] for own in batches), strict=True))
        table = _tabulate(cohort, Counts(counts), Estimates(*estimates), scan.degrees_of_freedom)
        for reason, count in skipped(table).items():
            log.info("%s: skipped %s variants: %s.", trait.name, f"{count:,}", reason)
        tables.append(table)
    return tables


def method_of(trait: Trait, allelic: bool = False) -> str:
    """`linear`, `mixed` (a random effect for each person), `logistic` or `allelic`."""
    if trait.binary:
        return "allelic" if allelic else "logistic"
    return "mixed" if len(trait) > trait.samples.size else "linear"


def skipped(table: pd.DataFrame) -> dict[str, int]:
    """How many variants were skipped for each reason."""
    return table["note"][table["beta"].isna()].value_counts().to_dict()


def inflation_factor(neg_log_10_p_values: Floats) -> float:
    """The median chi-square over its null value; NaN when no variant was tested."""
    tested = neg_log_10_p_values[~np.isnan(neg_log_10_p_values)]
    if tested.size == 0:
        return np.nan
    return float(ndtri_exp(-np.median(tested) * np.log(10) - np.log(2)) ** 2 / _MEDIAN_CHI_SQUARE)


def _prepare(cohort: Cohort, trait: Trait, allelic: bool) -> Scan:
    if allelic and not trait.binary:
        raise InputError(
            f"The allelic test needs cases and controls; {trait.name} is quantitative."
        )
    if trait.binary and (len(trait) > len(cohort) or trait.weights is not None):
        raise InputError(
            f"{trait.name} is binary, and its tests take one unweighted record a sample. "
            "Add --trait-type quantitative to test it on its 0/1 scale."
        )
    if np.all(trait.values == trait.values[:1]):
        raise InputError(f"{trait.name} does not vary among the {len(cohort):,} samples to test.")
    if allelic:
        if not trait.covariates.empty:
            log.warning("The allelic test does not adjust for covariates.")
        return allelic_scan(cohort, trait)
    design = Encoding.learn(trait.covariates).design(trait.covariates)
    return (logistic_scan if trait.binary else linear_scan)(cohort, trait, design)


def _tabulate(cohort: Cohort, counts: Counts, estimates: Estimates, freedom: float) -> pd.DataFrame:
    variants, called = cohort.variants, counts.called
    notes = np.where(counts.varies, estimates.notes, Note.CONSTANT)
    notes[called == 0] = Note.ALL_MISSING
    beta, errors, statistics = np.where(notes <= Note.FIRTH, np.array(estimates[:3]), np.nan)
    significance = neg_log_10_p(statistics, freedom)
    return pd.DataFrame(
        {
            "chromosome": variants["chromosome"],
            "base_pair_location": variants["position"],
            "effect_allele": variants["effect_allele"],
            "other_allele": variants["other_allele"],
            "beta": beta,
            "standard_error": errors,
            "effect_allele_frequency": np.where(called > 0, counts.means / 2, np.nan),
            "p_value": 10**-significance,
            "rsid": variants["id"],
            "n": called,
            "neg_log_10_p_value": significance,
            "note": np.array(NOTE_TEXTS, object)[notes],
        }
    )
