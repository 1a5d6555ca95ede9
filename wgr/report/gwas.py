"""Manhattan and QQ plots, drawn from the columns of `gwas.tsv`."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import betaincinv

from wgr.report.page import Block, Plot, Section, Table
from wgr.report.style import COLOURS, GREY, literal, new_figure
from wgr.runtime.arrays import Floats, Integers
from wgr.selection.gwas import inflation_factor, skipped

_GENOME_WIDE = -np.log10(5e-8)
_GRID = (600, 160)
"""Points that share a cell of this grid would be drawn on top of each other."""
_SHADES = (COLOURS[0], COLOURS[5])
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
    _draw_manhattan(manhattan, table, significance, height)
    _draw_cutoffs(manhattan, ranked, top)
    if ranked.size:
        _draw_qq(qq, ranked, height)
    return figure


def _draw_manhattan(axes: Axes, table: pd.DataFrame, significance: Floats, height: float) -> None:
    x, chromosomes, names, edges = _lay_out(table)
    shown = _visible(x / edges[-1], significance / height)
    for parity, colour in enumerate(_SHADES):
        own = shown[chromosomes[shown] % 2 == parity]
        axes.plot(x[own], significance[own], ".", color=colour, markersize=3.5, rasterized=True)
    axes.axhline(_GENOME_WIDE, color=COLOURS[1], linestyle="--", linewidth=0.8)
    axes.set_xlim(-0.01 * edges[-1], 1.01 * edges[-1])
    if names == ["0"]:
        mapped = (table["base_pair_location"] > 0).any()
        axes.set_xlabel("Position" if mapped else "Variant, in file order (no map)")
        return
    ticks, labels, free_from = [], [], -np.inf
    for name, centre in zip(names, (edges[:-1] + edges[1:]) / 2, strict=True):
        label = re.sub("^chr(?=.)", "", name, flags=re.IGNORECASE)[-14:]
        reach = (0.0055 * len(label) + 0.004) * edges[-1]
        if centre - reach >= free_from:
            ticks.append(centre)
            labels.append(literal(label))
            free_from = centre + reach
    axes.set_xticks(ticks, labels, fontsize=8)
    axes.set_xlabel("Chromosome")


def _lay_out(table: pd.DataFrame) -> tuple[Floats, Integers, list[str], Floats]:
    """Each variant's place and chromosome, and the chromosomes' names and edges.

    Chromosomes are in natural order. Without positions, variants are spread out in file order.
    """
    codes, labels = pd.factorize(table["chromosome"].astype(str))
    names = sorted(labels, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), name))
    chromosomes = pd.Index(names).get_indexer(labels)[codes]
    positions = table["base_pair_location"].astype(float).groupby(chromosomes)
    starts, counts = positions.min().to_numpy(), positions.size().to_numpy()
    spans = positions.max().to_numpy() - starts
    mapped = spans > 0
    spacing = spans.sum() / counts[mapped].sum() if mapped.any() else 1.0
    offsets = np.where(
        mapped[chromosomes],
        table["base_pair_location"].to_numpy(float) - starts[chromosomes],
        positions.cumcount().to_numpy() * spacing,
    )
    edges = np.append(0, np.cumsum(np.where(mapped, spans + spacing, counts * spacing)))
    return edges[chromosomes] + offsets, chromosomes, names, edges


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
    shown = _visible(expected / expected[0] / 3, ranked / height)
    axes.plot(expected[shown], ranked[shown], ".", color=_SHADES[0], markersize=3.5)
    axes.set_xlabel("Expected −log₁₀ p")


def _visible(x: Floats, y: Floats) -> Integers:
    """One point from each occupied cell of the grid over the unit square."""
    tested = np.flatnonzero(~np.isnan(y))
    owners = np.full(np.add(_GRID, 1), -1)
    owners[(x[tested] * _GRID[0]).astype(int), (y[tested] * _GRID[1]).astype(int)] = tested
    return owners[owners >= 0]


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
