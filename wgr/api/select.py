"""Choose variants by p-value and linkage disequilibrium."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wgr.api.columns import by_variant
from wgr.api.gwas import Gwas
from wgr.api.limits import limits
from wgr.api.result import Result
from wgr.genotypes.cohort import VARIANT_COLUMNS, Cohort
from wgr.io.cohorts import as_cohort
from wgr.io.lists import read_variants, write_variants
from wgr.io.sumstats import read_sumstats
from wgr.io.write import write_json, write_table
from wgr.prediction.matching import match_variants
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.errors import InputError
from wgr.selection.ld import clump, ld_blocks, prune
from wgr.selection.qc import Filtered
from wgr.selection.top import rank_variants, select_top
from wgr.settings.select import Ld, Select

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

_SIGNIFICANCE = "neg_log_10_p_value"
_GWAS_NAMES = {"base_pair_location": "position", "rsid": "id"}


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Result):
    """The chosen variants."""

    cohort: Cohort
    """Every sample at the chosen variants, in the order of the genotypes."""
    variants: pd.DataFrame
    """The chosen variants, best first if they were ranked, indexed by their row in the input."""
    steps: pd.DataFrame
    """For each step in turn, how many variants it `removed` and how many were `remaining`."""

    def __repr__(self) -> str:
        return f"{len(self.variants):,} variants selected.\n{self.steps.to_string(index=False)}"

    def plot(self) -> "Figure":
        """The chosen variants along the genome."""
        from wgr.report.overview import selection_figure

        if self.variants.empty:
            raise InputError("No variant was selected, so there is nothing to plot.")
        return selection_figure(self.variants.sort_index())

    def write(self, folder: Path) -> None:
        rows = self.cohort.variant_rows[np.argsort(np.argsort(self.variants.index))]
        write_variants(folder / "variants.txt", self.cohort.all_variants, rows)
        write_table(self.variants, folder / "selection.tsv")
        write_json({"n_variants": rows.size, "steps": self.steps}, folder / "summary.json")


def select(
    cohort: Any, gwas: Any = None, *, threads: int | None = None, **settings: Any
) -> Selection:
    """Prune, apply the p-value threshold, clump, cap each LD block and take the top, as asked.

    Parameters
    ----------
    cohort
        The variants to choose from, in the samples that measure LD: leave out test samples.
    gwas
        The result of `gwas` or its table, a file of summary statistics, or p-values: one for
        each variant, or a series indexed by variant id. Variants with no p-value are not chosen.
        Pruning needs none.
    threads
        The most threads to use. Default: every core.
    **settings
        The options of `wgr select`, such as `top`, `p_threshold`, `strategy`, `clump` and `ld_r2`.
    """
    ld = Ld(**{name: settings.pop(name) for name in Ld.model_fields if name in settings})
    with limits(threads):
        return _choose(as_cohort(cohort), gwas, Select(**settings), ld)


def _choose(cohort: Cohort, gwas: Any, settings: Select, ld: Ld) -> Selection:
    if gwas is None and (settings.needs_ranking or not settings.prune):
        raise InputError("Give --gwas to rank the variants, or --prune alone to thin them.")
    table, out = cohort.variants[VARIANT_COLUMNS], Filtered.start("variants", cohort.shape[1])
    if gwas is not None:
        table = table.assign(**{_SIGNIFICANCE: significance_of(gwas, table)})
    if settings.prune:
        priority = read_variants(settings.priority, table) if settings.priority else None
        kept = prune(cohort, settings.prune, ld.ld_window_kb, priority)
        _keep(out, "prune", f"constant, or r2 of {settings.prune:g} with a kept variant", kept)
    if gwas is None:
        return Selection(cohort[:, out.rows], table.iloc[out.rows], out.table)

    significance = table[_SIGNIFICANCE].to_numpy()
    ranking = rank_variants(significance)
    ranking = _keep(out, "untested", "no p-value", ranking[~np.isnan(significance[ranking])])
    if settings.p_threshold:
        passing = significance[ranking] >= -np.log10(settings.p_threshold) - 1e-12
        ranking = _keep(
            out, "p-threshold", f"p-value above {settings.p_threshold:g}", ranking[passing]
        )
    if settings.clump:
        leaders = clump(cohort, ranking, settings.clump, ld.ld_window_kb)
        table["clump_size"] = np.bincount(leaders, minlength=len(table))
        rule = f"r2 of {settings.clump:g} with a better variant"
        ranking = _keep(out, "clump", rule, ranking[leaders == ranking])
    if settings.strategy != "top-p":
        blocks = ld_blocks(cohort, ld)
        table["block"] = 1 + blocks
        capped = select_top(ranking, None, settings.strategy, blocks)
        ranking = _keep(out, settings.strategy, f"block full, at r2 {ld.ld_r2:g}", capped)
    if settings.top:
        if ranking.size < settings.top:
            log.warning(f"Only {ranking.size:,} variants qualify for the top {settings.top:,}.")
        ranking = _keep(out, "top", f"not among the best {settings.top:,}", ranking[: settings.top])
    return Selection(cohort[:, out.rows], table.iloc[ranking], out.table)


def _keep(out: Filtered, name: str, rule: str, rows: Integers) -> Integers:
    """Remove everything but `rows`, and return those of them that were still there."""
    out.remove(name, rule, ~np.isin(out.rows, rows), confirmed=True)
    return rows[np.isin(rows, out.rows)]


def significance_of(gwas: Any, variants: pd.DataFrame) -> Floats:
    """Each variant's -log10 p, or NaN."""
    gwas = read_sumstats(gwas) if isinstance(gwas, str | Path) else gwas
    gwas = gwas.table if isinstance(gwas, Gwas) else gwas
    if not isinstance(gwas, pd.DataFrame):
        p_values = np.asarray(by_variant(gwas, variants, "p-values"), float)
        if p_values.shape != (len(variants),) or np.any(abs(p_values - 0.5) > 0.5):
            raise InputError(f"Give a p-value from 0 to 1 for each of {len(variants):,} variants.")
        with np.errstate(divide="ignore"):
            return -np.log10(p_values)
    tests = gwas.rename(columns=_GWAS_NAMES)
    if absent := [name for name in (*VARIANT_COLUMNS, _SIGNIFICANCE) if name not in tests]:
        raise InputError(f"The table of tests lacks the columns {', '.join(absent)}.")
    if "trait" in tests and tests["trait"].nunique() > 1:
        raise InputError("The table of tests holds several traits. Keep the rows of one.")
    matches, out = match_variants(tests, variants), np.full(len(variants), np.nan)
    np.fmax.at(
        out, matches.rows[matches.found], tests[_SIGNIFICANCE].to_numpy(float)[matches.found]
    )
    n_tested, possible = np.count_nonzero(~np.isnan(out)), min(len(tests), len(variants))
    account = (
        f"{n_tested:,} of {len(variants):,} variants have a p-value among {len(tests):,} tests"
    )
    if 2 * n_tested < possible or not n_tested:
        advice = f"Only {account}. Check the p-value column, the ids and the genome build."
        if not n_tested:
            raise InputError(advice)
        log.warning(advice)
    return out
