"""First looks at a selection and at predictions."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wgr.report.genome import draw_along_genome
from wgr.report.style import literal, new_figure

_MOST_SCORES = 12


def selection_figure(variants: pd.DataFrame) -> Figure:
    """The chosen variants along the genome, by p-value; counts by chromosome if they have none."""
    figure, (axes,) = new_figure(height=2.8)
    if "neg_log_10_p_value" in variants:
        significance = variants["neg_log_10_p_value"].to_numpy(float)
        highest = 1.05 * significance[np.isfinite(significance)].max(initial=1)
        axes.set(ylim=(0, highest), ylabel="−log₁₀ p")
        chromosomes, positions = variants["chromosome"], variants["position"]
        draw_along_genome(axes, chromosomes, positions, np.minimum(significance, highest))
    else:
        counts = variants.groupby("chromosome", sort=False).size()
        axes.bar(list(map(literal, counts.index)), counts)
        axes.set(xlabel="Chromosome", ylabel="Variants kept")
    return figure


def predictions_figure(predictions: pd.DataFrame) -> Figure:
    """A histogram of the genetic values of each of the first twelve scores."""
    scores = predictions.filter(regex="^genetic($|:)").iloc[:, :_MOST_SCORES]
    figure, panels = new_figure(scores.shape[1], height=2.8)
    for axes, (name, values) in zip(panels, scores.items(), strict=True):
        axes.hist(values, bins=40)
        axes.set(xlabel="Genetic value", ylabel="Samples", title=literal(name.partition(":")[2]))
    return figure
