"""Manhattan and QQ plots, drawn from the columns of `gwas.tsv`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import betaincinv

from wgr.report.genome import draw_along_genome, visible
from wgr.report.page import Block, Plot, Section, Table
from wgr.report.style import COLOURS, GREY, new_figure
from wgr.runtime.arrays import Floats
from wgr.selection.gwas import inflation_factor, skipped

_GENOME_WIDE = -np.log10(5e-8)
_N_STRONGEST = 10


def gwas_section(
    table: pd.DataFrame, title: str = "Association", *, top: Sequence[int] = (), name: str = "gwas"
) -> Section:
    """The plots, the inflation factor and the strongest variants of one GWAS.

    Parameters
    ----------
    table
        The columns of `gwas.tsv`.
    title, name
        The section's heading, and the stem of its figure's files.
    top
        Sizes of top-p sets, whose cut-offs are drawn across the Manhattan plot.
    """
    significance = table["neg_log_10_p_value"].to_numpy(float)
    reasons = [f"{count:,} {reason}" for reason, count in skipped(table).items()]
    losses = f" Skipped: {', '.join(reasons)}." if reasons else ""
    if np.isnan(significance).all():
        return Section(title, [f"No variant could be tested.{losses}"])
    strongest = table.iloc[np.argsort(-significance)[:_N_STRONGEST]].dropna(subset="beta")
    blocks: list[Block] = [
        f"{np.count_nonzero(~np.isnan(significance)):,} variants were tested, and "
        f"{np.count_nonzero(significance > _GENOME_WIDE):,} have p < 5e-8.{losses}",
        f"The inflation factor is {inflation_factor(significance):.3f}. Without any signal it is "
        "near 1; many small effects raise it, and so do relatives and population structure.",
        Plot(
            name,
            "Left: each variant's p-value, with a dashed line at 5e-8. Right: the same against "
            "chance, with a 95% band for independent variants.",
            gwas_figure(table, top),
        ),
        Table("The strongest variants", _for_reading(strongest)),
    ]
    return Section(title, blocks)


def gwas_figure(table: pd.DataFrame, top: Sequence[int] = ()) -> Figure:
    """The Manhattan plot, with a cut-off for each `top` set, and the QQ plot beside it."""
    figure, (manhattan, qq) = new_figure(2, sharey=True)
    manhattan.get_gridspec().set_width_ratios([3.2, 1])  # type: ignore[union-attr]
    significance = table["neg_log_10_p_value"].to_numpy(float)
    ranked = -np.sort(-significance[~np.isnan(significance)])
    height = 1.05 * ranked.max(initial=_GENOME_WIDE)
    manhattan.set(ylim=(0, height), ylabel="−log₁₀ p")
    draw_along_genome(manhattan, table["chromosome"], table["base_pair_location"], significance)
    manhattan.axhline(_GENOME_WIDE, color=COLOURS[1], linestyle="--", linewidth=0.8)
    _draw_cutoffs(manhattan, ranked, top)
    if ranked.size:
        _draw_qq(qq, ranked, height)
    return figure


def _draw_cutoffs(axes: Axes, ranked: Floats, top: Sequence[int]) -> None:
    sizes = sorted({size for size in top if size < ranked.size})
    colours = (COLOURS[2], COLOURS[3], COLOURS[4], COLOURS[6], COLOURS[7])
    for i, size in enumerate(sizes):
        style = {"color": colours[i % 5], "linestyle": "-" if i < 5 else ":", "linewidth": 0.9}
        axes.axhline(ranked[size - 1], label=f"{size:,}", **style)  # type: ignore[arg-type]
    if sizes:
        axes.legend(
            title="Cut-off for the top",
            ncols=min(len(sizes), 8),
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            frameon=False,
            fontsize=7,
            title_fontsize=8,
        )


def _draw_qq(axes: Axes, ranked: Floats, height: float) -> None:
    n = ranked.size
    expected = -np.log10((np.arange(n) + 0.5) / n)
    ranks = np.unique(np.geomspace(1, n, 60).round().astype(int))
    low, high = (-np.log10(betaincinv(ranks, n + 1 - ranks, q)) for q in (0.975, 0.025))
    axes.fill_between(expected[ranks - 1], low, high, color=GREY, alpha=0.25, linewidth=0)
    axes.plot([0, expected[0]], [0, expected[0]], color=GREY, linewidth=0.8)
    shown = visible(expected / expected[0] / 3, ranked / height)
    axes.plot(expected[shown], ranked[shown], ".", color=COLOURS[0], markersize=3.5)
    axes.set_xlabel("Expected −log₁₀ p")


def _for_reading(rows: pd.DataFrame) -> pd.DataFrame:
    headings = {
        "rsid": "Variant",
        "chromosome": "Chromosome",
        "base_pair_location": "Position",
        "effect_allele": "Allele",
        "effect_allele_frequency": "Frequency",
        "beta": "Effect",
        "standard_error": "SE",
        "neg_log_10_p_value": "−log₁₀ p",
    }
    return rows[list(headings)].rename(columns=headings)
