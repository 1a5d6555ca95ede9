"""Figures of accuracy against sample size."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from wgr.report.style import new_figure

_MEASURES = {
    "r2": "R²",
    "r2_polygenic": "R², polygenic score alone",
    "auc": "AUC",
    "auc_polygenic": "AUC, polygenic score alone",
    "auc_with_history": "AUC with family history",
    "r2_ridge": "R², ridge regression",
    "r2_marginal": "R², one marker at a time",
    "r2_daetwyler": "R², Daetwyler",
    "r2_goddard2009": "R², Goddard 2009",
    "r2_goddard2011": "R², Goddard 2011",
    "r2_collapsed": "R², variants collapsed by gene",
    "auc_collapsed": "AUC, variants collapsed by gene",
}


def projection_figure(table: pd.DataFrame) -> Figure:
    """R2, and for a disease AUC, against the finite sample sizes of a projection's table."""
    finite = table[table["n"] < float("inf")].sort_values("n")
    kinds = [kind for kind in ("r2", "auc") if kind in table]
    figure, panels = new_figure(len(kinds), height=4)
    for axes, kind in zip(panels, kinds, strict=True):
        for column, label in _MEASURES.items():
            if column.startswith(kind) and column in table:
                axes.plot(finite["n"], finite[column], marker="o", ms=3, label=label)
        label_sizes(axes, "Training samples")
        axes.set_ylabel(_MEASURES[kind])
        axes.set_ylim(bottom=0.5 if kind == "auc" else 0)
        if len(axes.lines) > 1:
            axes.legend(frameon=False)
    return figure


def label_sizes(axes: Axes, title: str) -> None:
    """Make the x axis a logarithmic scale of sample sizes, written as 500, 20k and 1M."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    narrow = high / low < 1000
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if narrow else (1,)))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlabel(title)
