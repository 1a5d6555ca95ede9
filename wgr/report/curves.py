"""Figures of learning curves, drawn from the tables of points and forecasts."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wgr.forecast.curves import CURVE_NAMES
from wgr.forecast.fitting import UNDETERMINED, VALIDATED_REACH
from wgr.report.projections import label_sizes
from wgr.report.style import COLOURS, GREY, literal, new_figure

QUESTIONS = {
    "reselect": "What if we recruit more people?",
    "fixed": "How far can this SNP set go?",
}
"""What each design answers."""
CURVE_LABELS = {
    "sqrt": "Square-root curve",
    "hyperbola": "Hyperbola",
    "anchored": "Anchored curve",
    "daetwyler": "Daetwyler",
    "goddard": "Goddard",
    "goddard_fitted": "Goddard, fitted",
    "ridge_spectrum": "Ridge, LD spectrum",
    "joint": "Joint Bayesian",
    "dudbridge": "Dudbridge",
    "chatterjee": "Chatterjee",
}
_THEORY_COLOURS = (*COLOURS[1:6], "#7B3294", "#8C510A")


def headline_figure(points: pd.DataFrame, forecast: pd.DataFrame) -> Figure:
    """One series: its points, its forecast and band, the other curves, and the projections.

    Parameters
    ----------
    points, forecast
        That series' rows of `points.tsv` and `forecast.tsv`.
    """
    figure, (axes,) = new_figure(height=4.6)
    shown = _within_reach(points, forecast)
    _draw_points(axes, points, "black", "Measured")
    best = _best_curve(shown)
    curves = dict(list(shown.groupby("curve", sort=False)))
    _draw_forecast(axes, curves.pop(best), COLOURS[0], f"Forecast: {CURVE_LABELS[best].lower()}")
    _draw_heritability(axes, shown)
    # Theory can overshoot far; the measurements and the forecast set the scale.
    axes.set_ylim(0, axes.get_ylim()[1])
    if "sqrt" in curves:
        rows = curves.pop("sqrt")
        axes.plot(rows["n"], rows["r2"], color="black", lw=1, ls="-.", label=CURVE_LABELS["sqrt"])
    for place, (name, rows) in enumerate(curves.items()):
        colour = _THEORY_COLOURS[place % len(_THEORY_COLOURS)]
        axes.plot(rows["n"], rows["r2"], color=colour, lw=1.1, label=CURVE_LABELS.get(name, name))
    label_sizes(axes, "Training samples")
    axes.set_ylabel("Test R²")
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def panel_figure(points: pd.DataFrame, forecast: pd.DataFrame) -> Figure:
    """A panel for each set of variants and a colour for each model, against its heritability.

    Parameters
    ----------
    points, forecast
        The rows of `points.tsv` and `forecast.tsv` for one design.
    """
    sets = points.groupby(["strategy", "p"], sort=False, dropna=False)
    figure, panels = new_figure(sets.ngroups, height=2.8, sharey=True)
    colours = {
        model: COLOURS[place % len(COLOURS)] for place, model in enumerate(points["model"].unique())
    }
    for axes, ((strategy, p), in_set) in zip(panels, sets, strict=True):
        for model, own in in_set.groupby("model", sort=False):
            rows = _within_reach(own, forecast.merge(own[["model", "strategy", "p"]].head(1)))
            _draw_points(axes, own, colours[model], literal(model))
            if len(rows):
                _draw_forecast(axes, rows[rows["curve"] == _best_curve(rows)], colours[model])
                if not any(line.get_label() == "Heritability" for line in axes.lines):
                    _draw_heritability(axes, rows)
        axes.set_title(literal(_set_name(strategy, p)), fontsize="medium")
        label_sizes(axes, "")
    panels[0].set_ylim(bottom=0)
    figure.supxlabel("Training samples", fontsize="medium")
    figure.supylabel("Test R²", fontsize="medium")
    keys = {
        label: handle
        for axes in panels
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if keys:
        figure.legend(keys.values(), keys, loc="outside upper center", ncols=5, frameon=False)
    return figure


def _set_name(strategy: Any, p: Any) -> str:
    count = f"{int(p):,}" if str(p).isdigit() else p
    parts = [f"{count} variants" if pd.notna(p) and p != "" else "", strategy]
    return ", ".join(part for part in parts if pd.notna(part) and part)


def _within_reach(points: pd.DataFrame, forecast: pd.DataFrame) -> pd.DataFrame:
    return forecast[forecast["n"] <= VALIDATED_REACH * points["n"].max()].sort_values(
        "n", kind="stable"
    )


def _best_curve(forecast: pd.DataFrame) -> str:
    return [name for name in CURVE_NAMES if (forecast["curve"] == name).any()][-1]


def _draw_points(axes: Axes, points: pd.DataFrame, colour: str, label: str) -> None:
    means = points.groupby("n")["r2"].mean()
    axes.plot(points["n"], points["r2"], ".", color=colour, alpha=0.25, ms=4)
    axes.plot(means.index, means.to_numpy(), "o", color=colour, ms=5, label=label, zorder=5)


def _draw_forecast(axes: Axes, rows: pd.DataFrame, colour: str, label: str = "") -> None:
    """Solid over the measured sizes and dashed beyond; an undetermined forecast is left out."""
    rows = rows[rows["status"] != UNDETERMINED]
    measured = int((rows["status"] == "fitted").sum())
    axes.fill_between(rows["n"], rows["low"], rows["high"], color=colour, alpha=0.15, lw=0)
    inside, beyond = rows.iloc[:measured], rows.iloc[measured - 1 :]
    axes.plot(inside["n"], inside["r2"], color=colour, lw=2, label=label, zorder=4)
    axes.plot(beyond["n"], beyond["r2"], color=colour, lw=2, ls="--", zorder=4)


def _draw_heritability(axes: Axes, rows: pd.DataFrame) -> None:
    known = rows[np.isfinite(rows["h2"])]
    if len(known):
        h2, low, high = known.iloc[0][["h2", "h2_low", "h2_high"]]
        axes.axhspan(low, high, color=GREY, alpha=0.1, lw=0)
        axes.axhline(h2, color=GREY, ls=":", label="Heritability")
