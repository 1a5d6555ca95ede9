"""Quality control of a cohort."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wgr.api.limits import limits
from wgr.api.result import Result
from wgr.genotypes.cohort import VARIANT_COLUMNS, Cohort
from wgr.genotypes.packed import Counts
from wgr.io.align import as_trait
from wgr.io.cohorts import as_cohort
from wgr.io.lists import write_samples, write_variants
from wgr.io.trait import Trait
from wgr.io.write import write_json, write_table
from wgr.runtime.arrays import Array, Integers
from wgr.runtime.errors import InputError
from wgr.selection.components import Components, principal_components, variance_table
from wgr.selection.duplicates import count_duplicates, find_duplicates
from wgr.selection.frequencies import hardy_weinberg, tally_samples
from wgr.selection.qc import Filtered, autosomes_among, filter_samples, filter_variants
from wgr.selection.structure import Structure, check_structure
from wgr.selection.transform import Transform
from wgr.settings.qc import Qc

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class QualityControl(Result):
    """What passed, what did not and why."""

    cohort: Cohort
    """The samples and variants that passed."""
    filters: pd.DataFrame
    """For each filter in turn, how many it `removed` and how many were `remaining`."""
    samples: pd.DataFrame
    """Every sample's `missing` calls and the filter it was `removed_by`, if any."""
    variants: pd.DataFrame
    """Every variant's genotype counts in the samples that passed, `frequency` and `removed_by`."""
    components: Components | None
    """Their `project` method scores other samples of the cohort that was checked."""
    variance: pd.DataFrame | None
    """Each component's eigenvalue, and its shares of the genotypes and of the trait."""
    transformed: pd.DataFrame | None
    structure: Structure | None

    @property
    def pcs(self) -> pd.DataFrame | None:
        """`FID`, `IID`, `PC1` and so on, ready to use as covariates."""
        return self.components.table(self.cohort.samples) if self.components else None

    @property
    def duplicates(self) -> int | None:
        """How many samples repeat an earlier one, if that was checked."""
        return count_duplicates(self.samples["genome"].to_numpy()) if self.structure else None

    def __repr__(self) -> str:
        n_samples, n_variants = self.cohort.shape
        lines = [
            f"{n_samples:,} of {len(self.samples):,} samples and {n_variants:,} of "
            f"{len(self.variants):,} variants pass."
        ]
        if self.structure:
            verdict = "marked" if self.structure.structured else "no marked"
            lines.append(f"Duplicates: {self.duplicates:,}; {verdict} relatedness or structure.")
        if self.variance is not None and "cumulative_trait_r2" in self.variance:
            explained = max(self.variance["cumulative_trait_r2"].iloc[-1], 0)
            lines.append(f"The principal components explain {explained:.1%} of the trait.")
        return "\n".join(lines)

    def plot(self) -> "Figure":
        """Allele frequencies and missing calls before filtering, and the first two components."""
        from wgr.report.qc import quality_figure

        return quality_figure(self.samples, self.variants, self.pcs)

    def write(self, folder: Path) -> None:
        write_samples(folder / "samples.txt", self.cohort.samples)
        write_variants(folder / "variants.txt", self.cohort.all_variants, self.cohort.variant_rows)
        tables = {
            "qc": self.filters,
            "sample_qc": self.samples,
            "variant_qc": self.variants,
            "pcs": self.pcs,
            "transformed": self.transformed,
        }
        for name, table in tables.items():
            if table is not None:
                write_table(table, folder / f"{name}.tsv")
        summary: dict[str, Any] = {
            "n_samples": self.cohort.shape[0],
            "n_variants": self.cohort.shape[1],
            "filters": self.filters,
            "components": self.variance,
        }
        if self.structure:
            summary["duplicates"] = self.duplicates
            summary["structure"] = vars(self.structure) | {"structured": self.structure.structured}
        write_json(summary, folder / "summary.json")


def qc(
    cohort: Any,
    y: Any = None,
    *,
    check_relatives: bool = False,
    seed: int = 0,
    threads: int | None = None,
    **settings: Any,
) -> QualityControl:
    """Filter the samples, and then the variants in the samples that remain.

    Parameters
    ----------
    cohort
        Anything that `as_cohort` takes. Files are streamed, so they may be larger than memory.
    y
        A trait, for the range filter, the transform and the share that components explain.
    check_relatives
        Also number each sample's `genome`, which duplicates share, and test for structure.
    seed
        Fixes the subsamples, and where the search for components starts.
    threads
        The most threads to use. Default: every core.
    **settings
        The options of `wgr qc`, such as `maf`, `geno`, `hwe`, `mind` and `pcs`. By default only
        constant and wholly missing variants are dropped.
    """
    own, cohort = Qc(**settings), as_cohort(cohort)
    trait = None if y is None else as_trait(cohort.samples, y)
    with limits(threads, seed):
        return _check(cohort, trait, own, check_relatives, seed)


def _check(
    cohort: Cohort, trait: Trait | None, settings: Qc, check_relatives: bool, seed: int
) -> QualityControl:
    if settings.transform and trait is None:
        raise InputError("--transform needs a trait: give --pheno and --trait.")
    missing, counts = tally_samples(cohort)
    samples = filter_samples(cohort, settings, trait, seed, missing)
    remaining = cohort[samples.rows]
    counts = counts if len(remaining) == len(cohort) else remaining.counts()
    variants = filter_variants(remaining, settings, counts)
    passed = remaining[:, variants.rows]

    components = variance = transformed = structure = None
    if trait is not None:
        trait = _among(trait, samples.rows)
        trait = Transform.learn(settings.transform, trait).apply(trait)
        if settings.transform:
            transformed = passed.samples[["FID", "IID"]].iloc[trait.rows].reset_index(drop=True)
            transformed[trait.name] = trait.values
    if settings.pcs:
        used = autosomes_among(variants.rows, cohort, settings)
        found = principal_components(remaining[:, used], settings.pcs, seed)
        components = replace(found, variants=used[found.variants])
        variance = variance_table(components, trait)
    sample_table = cohort.samples[["FID", "IID"]].assign(
        missing=missing, removed_by=_removed_by(samples)
    )
    if check_relatives:
        sample_table["genome"] = 1 + find_duplicates(cohort)
        structure = check_structure(passed, seed)
    return QualityControl(
        passed,
        pd.concat([samples.table, variants.table], ignore_index=True),
        sample_table,
        _variant_table(cohort, counts, variants, settings),
        components,
        variance,
        transformed,
        structure,
    )


def _among(trait: Trait, rows: Integers) -> Trait:
    """The trait, aligned with `cohort[rows]`."""
    own = trait.of_samples(rows)
    if not len(own):
        raise InputError(f"No sample with a value of {trait.name} passes the filters. Relax them.")
    return replace(own, rows=np.searchsorted(rows, own.rows))


def _removed_by(filtered: Filtered) -> Array:
    return np.where(filtered.reasons == "", np.array(None), filtered.reasons)


def _variant_table(
    cohort: Cohort, counts: Counts, filtered: Filtered, settings: Qc
) -> pd.DataFrame:
    columns = dict(zip(["n_0", "n_1", "n_2", "missing"], counts.table.T, strict=True))
    columns["frequency"] = np.where(counts.called > 0, counts.means / 2, np.nan)
    if settings.hwe is not None:
        columns["hwe_p"] = hardy_weinberg(counts)
    return cohort.variants[VARIANT_COLUMNS].assign(**columns, removed_by=_removed_by(filtered))
