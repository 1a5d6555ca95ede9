"""The report of an evaluation."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wgr.report.page import Block, Plot, Section, Table
from wgr.report.style import GREY, literal, new_figure

_MODELS = {
    "score_alone": "Score alone",
    "covariates_alone": "Covariates alone",
    "full_model": "Covariates and score",
    "score_adds": "What the score adds",
    "as_predicted": "As predicted, nothing refitted",
}
_MEASURES = {
    "r2": "R²",
    "auc": "AUC",
    "nagelkerke_r2": "Nagelkerke R²",
    "liability_r2": "Liability R²",
    "adjusted_trait_r2": "R² with the covariate-adjusted trait",
    "slope": "Calibration slope",
    "explained": "1 − MSE / variance",
    "bias": "Mean prediction − mean trait",
    "effect_per_sd": "Effect per SD",
    "effect_per_unit": "Effect per unit (allele, for a count score)",
    "odds_ratio_per_sd": "Odds ratio per SD",
    "odds_ratio_per_unit": "Odds ratio per unit (allele, for a count score)",
    "nri": "Continuous NRI",
    "nri_cases": "Continuous NRI, cases",
    "nri_controls": "Continuous NRI, controls",
    "categorical_nri": "Categorical NRI",
    "categorical_nri_cases": "Categorical NRI, cases",
    "categorical_nri_controls": "Categorical NRI, controls",
    "idi": "IDI",
    "p_value": "p-value",
    "neg_log_10_p_value": "−log₁₀ p",
}


def evaluation_sections(
    sample: dict[str, Any],
    accuracy: pd.DataFrame,
    quantiles: pd.DataFrame,
    roc: pd.DataFrame | None,
    subgroups: pd.DataFrame | None,
) -> list[Section]:
    """The sections of the report, from the tables of an `Evaluation`."""
    curve = "the ROC curve" if roc is not None else "the trait's mean in each quantile"
    caption = f"Each quantile of the score against the lowest, with 95% intervals, and {curve}."
    figure = Plot("evaluation", caption, evaluation_figure(quantiles, roc))
    tables = [
        Table(str(name), _readable(own)) for name, own in accuracy.groupby("score", sort=False)
    ]
    return [
        Section("Summary", [*_describe(sample), figure]),
        Section("Accuracy", tables),
        Section("Subgroups", [] if subgroups is None else _subgroup_blocks(subgroups)),
    ]


def evaluation_figure(quantiles: pd.DataFrame, roc: pd.DataFrame | None) -> Figure:
    """Effects by quantile, the ROC curve of a binary trait, and calibration."""
    calibrated = quantiles["expected"].notna().any()
    figure, axes = new_figure(2 + (roc is not None and calibrated))
    _draw_quantiles(axes[0], quantiles, binary=roc is not None)
    if roc is not None:
        for _, own in roc.groupby("score", sort=False):
            axes[1].plot(own["false_positive_rate"], own["sensitivity"])
        axes[1].plot([0, 1], [0, 1], ":", color=GREY)
        axes[1].set(xlabel="False positive rate", ylabel="Sensitivity")
    if roc is None or calibrated:
        _draw_calibration(axes[-1], quantiles, "expected" if calibrated else "mean_score")
    return figure


def _draw_quantiles(axes: Axes, quantiles: pd.DataFrame, *, binary: bool) -> None:
    names = quantiles["score"].unique()
    handles = []
    for place, name in enumerate(names):
        own = quantiles[quantiles["score"] == name]
        x = own["quantile"] + 0.5 * ((place + 0.5) / len(names) - 0.5)
        handles += axes.plot(x, own["effect"], "o")
        axes.vlines(x, own["low"], own["high"], color=handles[-1].get_color())
    if binary:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        narrow = quantiles["high"].max() < 30 * quantiles["low"].min()
        axes.yaxis.set_minor_formatter("{x:g}" if narrow else "")
    axes.axhline(int(binary), ls=":", color=GREY)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set(xlabel="Quantile of the score", ylabel="Odds ratio" if binary else "Difference")
    if len(names) > 1:
        axes.legend(handles, map(literal, names), frameon=False, fontsize="small")


def _draw_calibration(axes: Axes, quantiles: pd.DataFrame, column: str) -> None:
    for _, own in quantiles.groupby("score", sort=False):
        axes.plot(own[column], own["observed"], "o-")
    label = "Mean prediction" if column == "expected" else "Mean score"
    axes.set(xlabel=label, ylabel="Observed mean")
    if column == "expected":
        axes.axline((quantiles[column].mean(),) * 2, slope=1, ls=":", color=GREY)


def _describe(sample: dict[str, Any]) -> list[str]:
    people = f"{sample['trait']} in {sample['n_samples']:,} people"
    if sample["n_records"] > sample["n_samples"]:
        people += f" with {sample['n_records']:,} records"
    sentences = [f"{people}. Intervals are 95% and treat people, not records, as independent."]
    if "n_cases" in sample:
        source = "as given" if sample["prevalence_given"] else "this sample's; see --prevalence"
        sentences.append(
            f"There are {sample['n_cases']:,} cases. Liability R² and risks assume a prevalence "
            f"of {sample['prevalence']:.3g} ({source})."
        )
    if sample["covariates"]:
        sentences.append(f"Covariates, fitted in these people: {', '.join(sample['covariates'])}.")
    return [*sentences, "The figures hold only if none of these people helped to train the score."]


def _readable(accuracy: pd.DataFrame) -> pd.DataFrame:
    names = [_MEASURES.get(own, own.replace("_", " ").capitalize()) for own in accuracy["measure"]]
    labels = accuracy["model"].map(_MODELS)
    table = accuracy[["value", "low", "high"]].rename(columns=str.capitalize)
    table.insert(0, "Measure", names)
    table.insert(0, "Predictors", labels.mask(labels.duplicated(), ""))
    return table[~((accuracy["measure"] == "p_value") & (accuracy["value"] == 0))]


def _subgroup_blocks(subgroups: pd.DataFrame) -> list[Block]:
    measure = "auc" if (subgroups["measure"] == "auc").any() else "r2"
    rows = subgroups[subgroups["measure"] == measure]
    alone = rows[rows["model"] == "score_alone"]
    groups, names = pd.Index(alone["group"].unique()), alone["score"].unique()
    figure, (axes,) = new_figure(height=1.2 + 0.12 * len(groups) * (1 + len(names)))
    handles = []
    for place, name in enumerate(names):
        own = alone[alone["score"] == name]
        y = groups.get_indexer(own["group"]) + 0.6 * ((place + 0.5) / len(names) - 0.5)
        handles += axes.plot(own["value"], y, "o")
        axes.hlines(y, own["low"], own["high"], color=handles[-1].get_color())
    axes.set_yticks(np.arange(len(groups)), map(literal, groups))
    axes.set(xlabel=f"{_MEASURES[measure]} of the score alone", ylim=(len(groups) - 0.5, -0.5))
    if len(names) > 1:
        axes.legend(handles, map(literal, names), frameon=False, fontsize="small")
    table = rows.drop(columns="measure").assign(model=rows["model"].map(_MODELS))
    return [
        Plot("subgroups", "Accuracy within each subgroup, with 95% intervals.", figure),
        Table(f"{_MEASURES[measure]}; subgroups.tsv has every measure.", table),
    ]
