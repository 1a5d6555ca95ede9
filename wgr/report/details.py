"""Whole predictions against the covariates alone, in training and in test, and by window."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wgr.report.answers import model_label
from wgr.report.page import Block, Plot, Section, Table
from wgr.report.style import COLOURS, GREY, literal, new_figure


def full_models_section(full: pd.DataFrame | None, shapes: pd.DataFrame | None) -> Section:
    """Wineinger and colleagues' Tables 2 and 4, for these data."""
    blocks: list[Block] = []
    if full is not None:
        (name, label), full = _measure(full), full.sort_values("p", kind="stable")
        table = _names(full).assign(**{label: full[name], "Gain": _with_range(full, "gain")})
        caption = f"{label} of the whole prediction in all test records, and its gain over the "
        blocks.append(Table(f"{caption}covariates alone, with a 95% interval.", table))
    if shapes is not None:
        headings = {"covariate": "Covariate", "aic_line": "As a line", "aic_sine": "As a sine"}
        caption = "AIC without markers; lower is better. The models use the sine."
        blocks.append(Table(caption, shapes.round().rename(columns=headings)))
    return Section("Covariates and genotypes together", blocks)


def folds_section(full: pd.DataFrame | None) -> Section:
    """Machiela and colleagues' Figures 2 and 1."""
    blocks: list[Block] = []
    if full is not None and "p_value" in full:
        (name, label), full = _measure(full), full.sort_values("p", kind="stable")
        table = _names(full).assign(
            Training=_with_range(full, f"train_{name}"),
            Test=_with_range(full, f"test_{name}"),
            **{"p-value": _with_range(full, "p_value")},
        )
        caption = (
            f"Left: {label} in training (dashed) and test samples (solid). Right: the p-value of "
            "the genetic score in the test samples, given the covariates. Each is a mean over the "
            "folds, with a 95% band."
        )
        blocks = [Plot("folds", caption, folds_figure(full)), Table("The same means.", table)]
    return Section("Training and test samples", blocks)


def windows_section(windows: pd.DataFrame | None, column: str | None) -> Section:
    """Wineinger and colleagues' Table 3."""
    title = f"Accuracy by {column}"
    if windows is None or windows.empty:
        return Section(title, [] if windows is None else ["No window holds 20 test samples."])
    table = {
        "Window": windows["window"],
        "Previous record": windows["previous"],
        "People": windows["n"],
        "Model": windows["model"].map(model_label),
        "R² without it": windows["r2_without"],
        "R² with it": windows["r2"],
        "Gain": _with_range(windows, "gain"),
    }
    caption = "What each model's score adds, with 95% intervals, in each person's nearest record."
    plot = Plot("windows", caption, windows_figure(windows, str(column)))
    return Section(title, [plot, Table("Windows of under 20 are left out.", pd.DataFrame(table))])


def folds_figure(full: pd.DataFrame) -> Figure:
    figure, (accuracy, tests) = new_figure(2)
    (name, label), cells = _measure(full), full.iloc[1:].drop_duplicates(["model", "p"])
    for place, (model, rows) in enumerate(cells.groupby("model", sort=False)):
        rows, colour = rows.sort_values("p"), COLOURS[place % len(COLOURS)]
        _band(accuracy, rows, f"train_{name}", colour, linestyle="--")
        _band(accuracy, rows, f"test_{name}", colour, label=model_label(str(model)))
        _band(tests, rows, "p_value", colour)
    alone = full[f"test_{name}"].iloc[0]
    accuracy.axhline(alone, color=GREY, linestyle=":", label="Covariates alone, in test samples")
    tests.axhline(0.05, color=GREY, linewidth=0.8)
    accuracy.set(ylabel=label)
    tests.set(ylabel="Mean p-value", ylim=(0, 1))
    sizes = np.unique(cells["p"])
    ticks = sizes[:: 1 + sizes.size // 6]
    for axes in (accuracy, tests):
        axes.set(xscale="log", xlabel="Variants")
        axes.set_xticks(ticks, [f"{size:,}" for size in ticks])
        axes.minorticks_off()
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return figure


def windows_figure(windows: pd.DataFrame, column: str) -> Figure:
    panels, centres = windows.groupby("previous"), np.unique(windows["window"])
    figure, all_axes = new_figure(len(panels), sharey=True)
    apart = 0.015 * (np.ptp(centres) or 1)
    for axes, (previous, panel) in zip(all_axes, panels, strict=True):
        models = panel.groupby("model", sort=False)
        for place, (model, rows) in enumerate(models):
            x = rows["window"] + apart * (place - (len(models) - 1) / 2)
            label = None if previous else model_label(str(model))
            (line,) = axes.plot(x, rows["gain"], "o", markersize=4, label=label)
            axes.vlines(x, rows["gain_low"], rows["gain_high"], color=line.get_color())
        axes.axhline(0, color=GREY, linewidth=0.8)
        title = "Beyond the covariates" + " and the previous record" * bool(previous)
        axes.set(xticks=centres, xlabel=literal(column))
        axes.set_title(title, fontsize=10)
    all_axes[0].set_ylabel("Gain in R²")
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return figure


def _band(axes: Axes, rows: pd.DataFrame, name: str, colour: str, **style: str) -> None:
    x, low, high = rows["p"], rows[f"{name}_low"], rows[f"{name}_high"]
    axes.plot(x, rows[name], color=colour, marker="o", markersize=3, **style)  # type: ignore[arg-type]
    axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=3 * (len(rows) == 1))


def _measure(full: pd.DataFrame) -> tuple[str, str]:
    return ("auc", "AUC") if "auc" in full else ("r2", "R²")


def _names(cells: pd.DataFrame) -> pd.DataFrame:
    models = cells["model"].map(model_label)
    return pd.DataFrame({"Model": models, "Strategy": cells["strategy"], "Variants": cells["p"]})


def _with_range(table: pd.DataFrame, name: str) -> list[str]:
    rows = table[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)
    return [
        "" if np.isnan(mean) else f"{mean:.3f}" + f" ({low:.3f} to {high:.3f})" * bool(low < high)
        for mean, low, high in rows
    ]
