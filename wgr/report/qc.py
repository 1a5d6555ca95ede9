"""What quality control removed, and what it found among the samples."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wgr.report.page import Block, Caution, Section, Table
from wgr.report.style import new_figure
from wgr.selection.structure import Structure


def qc_section(
    filters: pd.DataFrame,
    *,
    duplicates: int | None = None,
    structure: Structure | None = None,
    variance: pd.DataFrame | None = None,
) -> Section:
    """Totals only, so that the report can leave a biobank.

    Parameters
    ----------
    filters
        `Filtered.table` of the samples and of the variants, one under the other.
    duplicates, structure, variance
        From `count_duplicates`, `check_structure` and `variance_table`.
    """
    blocks: list[Block] = [
        " ".join(_kept(str(kind), own) for kind, own in filters.groupby("kind")),
        Table("What each filter removed, in the order applied.", filters),
    ]
    if duplicates:
        blocks.append(
            f"Samples with nearly the same genotypes as an earlier one: {duplicates:,}. They are "
            "kept, on the same side of each split as their copies."
        )
    elif duplicates == 0:
        blocks.append("No duplicate samples were found.")
    if structure and structure.structured:
        blocks.append(
            Caution(
                "The samples are related or come from several populations. A random split "
                "measures accuracy in their relatives; expect less in new families or populations."
            )
        )
    elif structure:
        blocks.append("A subsample shows no marked relatedness or population structure.")
    if variance is not None:
        if "cumulative_trait_r2" in variance:
            explained = max(variance["cumulative_trait_r2"].iloc[-1], 0)
            blocks.append(
                f"Together, the principal components explain {explained:.1%} of the trait."
            )
        headed = variance.rename(columns=lambda name: name.replace("_", " "))
        blocks.append(Table("Principal components of the genotypes.", headed))
    return Section("Quality control", blocks)


def quality_figure(
    samples: pd.DataFrame, variants: pd.DataFrame, pcs: pd.DataFrame | None = None
) -> Figure:
    """Histograms from the tables of `wgr qc`. The panel of components shows individuals."""
    with_pcs = pcs is not None and "PC2" in pcs
    figure, axes = new_figure(3 + with_pcs, columns=2 if with_pcs else 3, height=3)
    genotyped = variants[["n_0", "n_1", "n_2", "missing"]].sum(axis=1)
    panels = (
        ("Minor allele frequency", "Variants", 0.5 - abs(variants["frequency"] - 0.5), variants),
        ("Share of calls missing", "Variants", variants["missing"] / genotyped, variants),
        ("Share of calls missing", "Samples", samples["missing"] / len(variants), samples),
    )
    for own, (measure, unit, values, table) in zip(axes, panels, strict=False):
        kept = table["removed_by"].isna()
        edges = np.linspace(0, max(values.max(), 0.01), 41).tolist()
        parts = [values[kept].dropna().to_numpy(), values[~kept].dropna().to_numpy()]
        own.hist(parts, edges, stacked=True, label=["Kept", "Removed"])
        own.set(xlabel=measure, ylabel=unit)
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
    )
    if pcs is not None and with_pcs:
        axes[3].plot(pcs["PC1"], pcs["PC2"], ".", markersize=3, alpha=0.5, rasterized=True)
        axes[3].set(xlabel="PC1", ylabel="PC2")
    return figure


def _kept(kind: str, filters: pd.DataFrame) -> str:
    remaining = filters["remaining"].iloc[-1]
    return f"{remaining:,} of {remaining + filters['removed'].sum():,} {kind} pass."
