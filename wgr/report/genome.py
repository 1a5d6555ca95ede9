"""Values along the genome, for any number of variants and any kind of map."""

import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from wgr.report.style import COLOURS, literal
from wgr.runtime.arrays import Floats, Integers

_GRID = (600, 160)
"""Points that share a cell of this grid would be drawn on top of each other."""


def draw_along_genome(axes: Axes, chromosomes: pd.Series, bases: pd.Series, values: Floats) -> None:
    """A point for each value that is not NaN. Set the axes' y limits first, from zero."""
    x, codes, names, edges = _lay_out(chromosomes, bases)
    shown = visible(x / edges[-1], values / axes.get_ylim()[1])
    for parity, colour in enumerate((COLOURS[0], COLOURS[5])):
        own = shown[codes[shown] % 2 == parity]
        axes.plot(x[own], values[own], ".", color=colour, markersize=3.5, rasterized=True)
    axes.set_xlim(-0.01 * edges[-1], 1.01 * edges[-1])
    if names == ["0"]:
        mapped = (bases > 0).any()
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


def _lay_out(given: pd.Series, bases: pd.Series) -> tuple[Floats, Integers, list[str], Floats]:
    """Each variant's place and chromosome, and the chromosomes' names and edges.

    Chromosomes are in natural order. Without positions, variants are spread out in file order.
    """
    codes, labels = pd.factorize(given.astype(str))
    names = sorted(labels, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), name))
    chromosomes = pd.Index(names).get_indexer(labels)[codes]
    positions = bases.astype(float).groupby(chromosomes)
    starts, counts = positions.min().to_numpy(), positions.size().to_numpy()
    spans = positions.max().to_numpy() - starts
    mapped = spans > 0
    spacing = spans.sum() / counts[mapped].sum() if mapped.any() else 1.0
    offsets = np.where(
        mapped[chromosomes],
        bases.to_numpy(float) - starts[chromosomes],
        positions.cumcount().to_numpy() * spacing,
    )
    edges = np.append(0, np.cumsum(np.where(mapped, spans + spacing, counts * spacing)))
    return edges[chromosomes] + offsets, chromosomes, names, edges


def visible(x: Floats, y: Floats) -> Integers:
    """One point from each occupied cell of the grid over the unit square."""
    tested = np.flatnonzero(~np.isnan(y))
    owners = np.full(np.add(_GRID, 1), -1)
    owners[(x[tested] * _GRID[0]).astype(int), (y[tested] * _GRID[1]).astype(int)] = tested
    return owners[owners >= 0]
