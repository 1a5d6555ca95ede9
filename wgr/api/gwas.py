"""Single-variant association tests."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from wgr.api.limits import limits
from wgr.api.result import Result
from wgr.io.align import as_trait
from wgr.io.cohorts import as_cohort
from wgr.io.trait import Trait
from wgr.io.write import write_json
from wgr.runtime.device import Device
from wgr.runtime.errors import InputError
from wgr.selection.gwas import associate, inflation_factor, method_of, skipped
from wgr.selection.gwas_file import write_gwas

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Gwas(Result):
    """Every variant's test against one or more traits."""

    tables: dict[str, pd.DataFrame]
    """The columns of `gwas.tsv`, by trait."""
    summaries: dict[str, dict[str, Any]]
    """The method, counts and inflation factor, by trait."""

    @property
    def table(self) -> pd.DataFrame:
        """The results, when there is one trait."""
        if len(self.tables) > 1:
            raise InputError(f"Choose one of the traits {list(self.tables)} from `tables`.")
        return next(iter(self.tables.values()))

    def __repr__(self) -> str:
        return "\n".join(
            f"GWAS of {name} ({own['method']}): {own['n_tested']:,} variants tested in "
            f"{own['n_samples']:,} samples; inflation factor {own['inflation_factor']:.3f}"
            for name, own in self.summaries.items()
        )

    def plot(self, trait: str | None = None) -> "Figure":
        """The Manhattan and QQ plots of the only trait, or of the one named."""
        from wgr.report.gwas import gwas_figure

        return gwas_figure(self.table if trait is None else self.tables[trait])

    def write(self, folder: Path, *, report: bool = True) -> None:
        stems = dict(zip(self.tables, _file_stems(list(self.tables)), strict=True))
        summaries = [{**self.summaries[name], "file": f"{stems[name]}.tsv"} for name in stems]
        write_json(
            summaries[0] if len(stems) == 1 else {"traits": summaries}, folder / "summary.json"
        )
        for name, table in self.tables.items():
            write_gwas(table, folder / f"{stems[name]}.tsv")
        if report:
            from wgr.report.gwas import gwas_section
            from wgr.report.page import write_report

            sections = [
                gwas_section(
                    self.tables[name],
                    f"{name}: {own['method']} tests in {own['n_samples']:,} samples",
                    name=stems[name],
                )
                for name, own in self.summaries.items()
            ]
            write_report(folder, "Genome-wide association", sections)


def gwas(
    cohort: Any,
    y: Any,
    *,
    covariates: Any = None,
    weights: Any = None,
    trait_type: Literal["quantitative", "binary"] | None = None,
    repeated: bool = False,
    allelic: bool = False,
    threads: int | None = None,
    device: Device | None = None,
) -> Gwas:
    """Test each variant by linear or logistic regression, with missing calls at the mean.

    Parameters
    ----------
    cohort
        A `Cohort`, or anything else that `as_cohort` takes.
    y
        A value for each sample, NaN where missing; or a data frame with a column for each trait.
    covariates
        Numeric or text columns to adjust for.
    weights
        For each record, inversely proportional to its residual variance.
    trait_type
        "quantitative" or "binary". Default: binary if the trait has two values.
    repeated
        Allow several records a sample, and give each sample a random effect.
    allelic
        Compare the allele counts of cases and controls instead, without covariates.
    threads
        The most threads to use. Default: every core.
    device
        "cuda" multiplies the genotypes on an NVIDIA GPU.

    Returns
    -------
    Gwas
        Its `table` has a row for each variant, in the cohort's order.
    """
    cohort = as_cohort(cohort)
    options = {"covariates": covariates, "weights": weights, "trait_type": trait_type}
    traits = [as_trait(cohort.samples, own, repeated=repeated, **options) for own in _each_trait(y)]
    names = [trait.name for trait in traits]
    if len(set(names)) < len(names):
        raise InputError(f"Each trait needs its own name, but these are {names}.")
    with limits(threads, device=device):
        tables = associate(cohort, traits, allelic=allelic)
    summaries = [_summarise(*pair, allelic) for pair in zip(traits, tables, strict=True)]
    return Gwas(dict(zip(names, tables, strict=True)), dict(zip(names, summaries, strict=True)))


def _each_trait(y: Any) -> list[Any]:
    if isinstance(y, pd.DataFrame):
        ids = [name for name in ("FID", "IID") if name in y]
        return [y[[*ids, name]] for name in y if name not in ids]
    return y if isinstance(y, list) and all(isinstance(own, Trait) for own in y) else [y]


def _summarise(trait: Trait, table: pd.DataFrame, allelic: bool) -> dict[str, Any]:
    return {
        "trait": trait.name,
        "method": method_of(trait, allelic),
        "covariates": [] if allelic else list(trait.covariates),
        "n_samples": trait.samples.size,
        "n_records": len(trait),
        **({"n_cases": int(trait.values.sum())} if trait.binary else {}),
        "n_variants": len(table),
        "n_tested": int(table["beta"].count()),
        "skipped": skipped(table),
        "inflation_factor": inflation_factor(table["neg_log_10_p_value"].to_numpy()),
    }


def _file_stems(traits: list[str]) -> list[str]:
    """Names that are safe on any file system, and numbered if that makes two alike."""
    if len(traits) == 1:
        return ["gwas"]
    safe = [re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:100] for name in traits]
    distinct = len({name.lower() for name in safe}) == len(safe)
    return [f"gwas_{name}" if distinct else f"gwas_{i}_{name}" for i, name in enumerate(safe, 1)]
