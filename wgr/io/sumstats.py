"""Summary statistics of PLINK, regenie, BOLT-LMM, GWAS-SSF, COJO, METAL, SAIGE and wgr."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from wgr.io.text import shorten, some
from wgr.io.variant_columns import (
    Spellings,
    numbers,
    open_variant_table,
    parse_variants,
    read_columns,
    require,
)
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError

STATISTICS: Spellings = {
    "effect": ("beta", "b", "effect", "log_odds", "logor", "log(or)"),
    "odds_ratio": ("odds_ratio", "or", "hazard_ratio", "hr"),
    "standard_error": ("standard_error", "se", "log(or)_se", "stderr"),
    "statistic": ("z_stat", "t_stat", "stat", "z", "zscore"),
    "log_p": ("neg_log_10_p_value", "log10p", "neg_log10_p", "log10_p", "mlogp"),
    "p_value": (
        *("p_value", "p", "p_bolt_lmm", "p_bolt_lmm_inf", "p_linreg"),
        *("pval", "pvalue", "p-value", "p.value"),
    ),
    "test": ("test",),
    "trait": ("trait",),
}
_ADDITIVE_TESTS = ["ADD", "ADD-CONDTL", "ADD-WGR-LR", "ADD-WGR-FIRTH", "ADD-WGR-SPA"]
_FAILED = ["inf", "-inf", "Inf", "-Inf", "-nan"]

log = logging.getLogger(__name__)


def read_sumstats(path: str | Path) -> pd.DataFrame:
    """Read the additive test of each variant, finding the columns by name.

    Parameters
    ----------
    path
        A table with an effect allele, and an effect or odds ratio or a p-value.

    Returns
    -------
    DataFrame
        The columns of `Cohort.variants` (position 0, id `.` and an empty other allele where the
        file has none), `frequency`, `effect` (log odds for an odds ratio) and
        `neg_log_10_p_value`. The last three are NaN where the file has none.
    """
    layout = open_variant_table(path)
    table, names = read_columns(layout, STATISTICS)
    if not {"effect", "odds_ratio", "log_p", "p_value"} & set(names):
        raise InputError(
            f"{path} has no column of effects (such as effect_weight, BETA or OR) or p-values. "
            f"It has {some(layout.names, 12)}."
        )
    table = _one_test_a_variant(table, names, path)
    for name in (names[ours] for ours in STATISTICS if ours in names):
        table[name] = table[name].mask(table[name].isin(_FAILED), "NA")
    effects = numbers(table, names, "effect") if "effect" in names else log_ratios(table, names)
    return parse_variants(table, names).assign(
        effect=effects, neg_log_10_p_value=_significance(table, names, effects)
    )


def log_ratios(table: pd.DataFrame, names: dict[str, str]) -> Floats:
    """The logarithms of the odds or hazard ratios. A ratio of 0 is a fit that failed."""
    ratios = numbers(table, names, "odds_ratio")
    require(table, names, "odds_ratio", ratios, ratios >= 0)
    return np.log(np.where(ratios == 0, np.nan, ratios))


def _one_test_a_variant(table: pd.DataFrame, names: dict[str, str], path: object) -> pd.DataFrame:
    if "trait" in names and len(traits := table[names["trait"]].unique()) > 1:
        raise InputError(f"{path} holds several traits ({some(traits)}). Keep the rows of one.")
    if "test" not in names:
        return table
    tests = table[names["test"]]
    if not (additive := tests.str.upper().isin(_ADDITIVE_TESTS)).any():
        raise InputError(f"{path} has no additive (ADD) test, only {some(tests.unique())}.")
    if not additive.all():
        _count_other_tests(table, names, additive, path)
    return table[additive].copy()


def _count_other_tests(
    table: pd.DataFrame, names: dict[str, str], additive: pd.Series, path: object
) -> None:
    """A covariate's row repeats a variant that has an additive test. Any other row loses one."""
    tests = table[names["test"]][~additive]
    log.info(
        "%s: skipped %s rows of other tests (%s).", path, f"{len(tests):,}", some(tests.unique())
    )
    keys = [names[ours] for ours in ("id", "spare_id", "chromosome", "position") if ours in names]
    seen = pd.concat([table.loc[additive, keys], table.loc[~additive, keys]]).duplicated()
    if len(lost := tests[~seen.loc[tests.index]]):
        log.warning(
            "%s: skipped %s variants that have no additive (ADD) test; line %d has %s.",
            path,
            f"{len(lost):,}",
            lost.index[0],
            shorten(lost.iloc[0]),
        )


def _significance(table: pd.DataFrame, names: dict[str, str], effects: Floats) -> Floats:
    if "log_p" in names or "p_value" not in names:
        return np.abs(numbers(table, names, "log_p"))
    p = numbers(table, names, "p_value")
    require(table, names, "p_value", p, abs(p - 0.5) <= 0.5)
    tiny = p < 1e-300
    significance = np.abs(np.log10(np.where(tiny, 1, p)))
    significance[tiny] = [_significance_of_text(cell) for cell in table[names["p_value"]][tiny]]
    if (zero := np.isinf(significance)).any():
        significance[zero] = _significance_of_tests(table[zero], names, effects[zero])
    return significance


def _significance_of_text(cell: str) -> float:
    """A number such as 3e-400 does not fit a float, but its two parts do."""
    mantissa, _, exponent = cell.lower().replace(",", ".").replace("−", "-").partition("e")
    return -np.log10(float(mantissa)) - float(exponent or 0) if float(mantissa) > 0 else np.inf


def _significance_of_tests(table: pd.DataFrame, names: dict[str, str], effects: Floats) -> Floats:
    """Where a program printed p = 0, its test statistic still gives the order."""
    from scipy.special import log_ndtr

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        z = effects / numbers(table, names, "standard_error")
    z = np.where(np.isnan(z), numbers(table, names, "statistic"), z)
    return np.where(np.isnan(z), np.inf, -(np.log(2) + log_ndtr(-np.abs(z))) / np.log(10))
