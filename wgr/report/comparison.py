"""Models, selection strategies and populations compared, against the number of variants."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from wgr.report.answers import model_label
from wgr.report.page import Block, Plot, Section, Table
from wgr.report.style import literal, new_figure
from wgr.settings.grid import STRATEGIES

_MARKERS = "osD^vP*X"
_HEADINGS = {
    "model": "Model",
    "strategy": "Strategy",
    "p": "Variants",
    "p_used": "Used",
    "n": "Samples",
    "group": "Group",
    "r2": "R²",
    "low": "2.5%",
    "high": "97.5%",
    "auc": "AUC",
    "slope": "Slope",
    "explained": "1 − MSE/var",
    "explained_rescaled": "Rescaled",
    "h2": "Heritability",
    "reml": "REML",
    "reml_se": "SE",
    "samples": "Estimated in",
}


def comparison_section(
    accuracy: pd.DataFrame,
    models: pd.DataFrame,
    differences: pd.DataFrame,
    heritability: pd.DataFrame | None,
) -> Section:
    """Kim and colleagues' Figures 5, 4 and 2, for these data."""
    blocks: list[Block] = [
        Plot("models", "Test R² of each model, with 95% intervals.", models_figure(accuracy)),
        _table("Each model at its chosen number of variants.", models),
    ]
    tuned = differences[differences["p"] == "tuned"].drop(columns="p")
    if len(tuned):
        names = {
            name: tuned[name].map(model_label, "ignore") for name in ("first", "second", "winner")
        }
        caption = "Paired differences in R². A winner stands after allowing for all these tests."
        blocks.append(Table(caption, _headed(tuned.assign(**names)).rename(columns=str.capitalize)))
    if len(lists := differences[differences["p"] == "list"].drop(columns="p")):
        caption = "Each model on a list, less the same model on its most variants."
        blocks.append(Table(caption, _headed(lists).rename(columns=str.capitalize)))
    first = accuracy[accuracy["model"] == accuracy["model"].iloc[0]]
    label = model_label(first["model"].iloc[0])
    ranked = first[first["strategy"].isin(STRATEGIES)]
    if ranked["strategy"].nunique() > 1:
        caption = f"{label} with no limit, or at most one or two variants, from each LD block."
        blocks.append(Plot("strategies", caption, _figure(_groups(ranked, "strategy"), "Test R²")))
    if heritability is not None and heritability["h2"].notna().any():
        main = _main_strategy(first)
        known = main[["strategy", "p"]].merge(heritability).dropna(subset="h2")
        lines = {f"Test R², {label}": main, "Heritability": known.rename(columns={"h2": "r2"})}
        caption = "The gap between heritability and R² is what more samples can close."
        blocks.append(Plot("heritability", caption, _figure(lines, "Share of the variance")))
    if heritability is not None and len(heritability):
        caption = "A selected set's heritability is withheld if its interval is wider than 0.3."
        blocks.append(_table(caption, heritability))
    caption = "Every cell. A slope below 1 means that the predictions are spread too widely."
    blocks.append(_table(caption, accuracy.sort_values(["p", "model", "strategy"])))
    return Section("Shrinkage or selection, and how many variants?", blocks)


def transfer_section(
    groups: Mapping[str, Any] | None,
    subgroups: pd.DataFrame | None,
    validation: pd.DataFrame | None,
) -> Section:
    """Accuracy in new groups, in subgroups, and in an outside cohort (their Figure 6)."""
    blocks: list[Block] = []
    if groups:
        names = ("with_relatives", "new_groups", "group_means")
        table = pd.DataFrame({name.replace("_", " ").capitalize(): groups[name] for name in names})
        caption = f"The chosen model across {groups['n_groups']:,} groups ({groups['source']})."
        blocks.append(Table(caption, _headed(table.T).reset_index(names="Prediction")))
    if subgroups is not None:
        blocks.append(_table("Test samples by subgroup; those under 20 are left out.", subgroups))
    if validation is not None and len(validation):
        final, cells = (
            validation[(validation["model"] == "final") == own] for own in (True, False)
        )
        first = _main_strategy(cells[cells["model"] == cells["model"].iloc[0]])
        caption = f"{model_label(first['model'].iloc[0])} in the outside cohort."
        blocks.append(Plot("validation", caption, _figure(_groups(first, "group"), "R²")))
        blocks.append(_table("The saved model there.", final.drop(columns=["model", "strategy"])))
    return Section("Accuracy in other people", blocks)


def models_figure(accuracy: pd.DataFrame) -> Figure:
    lines = _groups(_main_strategy(accuracy), "model")
    return _figure({model_label(name): rows for name, rows in lines.items()}, "Test R²")


def _main_strategy(cells: pd.DataFrame) -> pd.DataFrame:
    """Each model's first row at each number of variants."""
    return cells.drop_duplicates([name for name in ("model", "p", "group") if name in cells])


def _groups(table: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    return {str(name): rows for name, rows in table.groupby(column, sort=False)}


def _figure(lines: Mapping[str, pd.DataFrame], label: str) -> Figure:
    figure, (axes,) = new_figure(height=3.6)
    sizes = np.unique(np.concatenate([rows["p"].to_numpy(float) for rows in lines.values()]))
    apart = 0.008 * max(np.log(sizes[-1] / sizes[0]), 1)
    for place, (name, rows) in enumerate(lines.items()):
        _draw(
            axes, rows.sort_values("p"), np.exp(apart * (place - (len(lines) - 1) / 2)), name, place
        )
    axes.set(xscale="log", xlabel="Variants", ylabel=label, ylim=(0, None))
    axes.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
    axes.tick_params("x", rotation=45 * (sizes.size > 9))
    axes.xaxis.set_minor_locator(NullLocator())
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _draw(axes: Axes, rows: pd.DataFrame, nudge: float, name: str, place: int) -> None:
    x, marker = rows["p"].to_numpy(float) * nudge, _MARKERS[place % len(_MARKERS)]
    (line,) = axes.plot(x, rows["r2"], marker=marker, markersize=5, label=literal(name))
    axes.vlines(x, rows["low"], rows["high"], color=line.get_color(), linewidth=1, alpha=0.6)


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=_HEADINGS)


def _table(caption: str, table: pd.DataFrame) -> Table:
    shown = table[[name for name in table if name in _HEADINGS]]
    if "model" in shown:
        shown = shown.assign(model=shown["model"].map(model_label))
    return Table(caption, _headed(shown))
