"""A study's learning curves, and its methods as a paragraph for a paper."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from wgr import __version__
from wgr.forecast.curves import SERIES_COLUMNS
from wgr.report.answers import Summary, is_tuned, model_label
from wgr.report.curves import CURVE_LABELS, QUESTIONS, headline_figure, panel_figure
from wgr.report.page import Block, Plot, Section, Table
from wgr.settings.grid import PLAIN
from wgr.settings.study import Study


def forecast_figure(
    points: pd.DataFrame, forecast: pd.DataFrame, series: Mapping[str, Any]
) -> Figure:
    name = pd.DataFrame([{key: series[key] for key in SERIES_COLUMNS}])
    return headline_figure(points.merge(name), forecast.merge(name))


def fixed_figure(points: pd.DataFrame, forecast: pd.DataFrame) -> Figure:
    own = [table[table["design"] == "fixed"] for table in (points, forecast)]
    own = [table.assign(model=table["model"].map(model_label)) for table in own]
    return panel_figure(own[0].sort_values("p", kind="stable"), own[1])


def curve_sections(
    summary: Summary, points: pd.DataFrame, forecast: pd.DataFrame, parameters: pd.DataFrame
) -> list[Section]:
    """The two questions, side by side."""
    sections = []
    if (points["design"] == "reselect").any():
        tuned = " and their number tuned" * is_tuned(summary)
        caption = (
            f"{model_label(summary['forecast']['model'])}, with the variants ranked{tuned} afresh "
            "at each size. The dashed part and its band are the forecast."
        )
        figure = forecast_figure(points, forecast, summary["forecast"])
        blocks = [Plot("forecast", caption, figure), *_projections(summary)]
        sections.append(Section(QUESTIONS["reselect"], blocks))
    if (points["design"] == "fixed").any():
        fixed = parameters[parameters["design"] == "fixed"].sort_values(["p", "model"])
        table = {
            "Variants": fixed["p"],
            "Strategy": fixed["strategy"],
            "Model": fixed["model"].map(model_label),
            "Plateau": fixed["a"].where(fixed["status"] != "undetermined"),
            "Undetermined because": fixed["reason"].where(fixed["status"] == "undetermined"),
        }
        caption = (
            "Each set was selected once, in the whole training set, and refitted in its parts. "
            "The curves are a √n / √(n + b)."
        )
        blocks = [
            Plot("fixed", caption, fixed_figure(points, forecast)),
            Table("The plateau a tends to be low: it is no limit.", pd.DataFrame(table)),
        ]
        sections.append(Section(QUESTIONS["fixed"], blocks))
    return sections


def _projections(summary: Summary) -> list[Block]:
    blocks: list[Block] = []
    if summary["structured"] or summary["scale"] == "liability":
        why = (
            "these samples are related or structured" if summary["structured"] else "this is binary"
        )
        blocks.append(
            "Projections from the number of independent segments are left out: they assume a "
            f"quantitative trait in unrelated samples, and {why}."
        )
    if errors := summary["projections"]:
        own = pd.DataFrame(errors)
        table = {
            "Theory": own["curve"].map(CURVE_LABELS),
            "R² at the largest size": own["r2"],
            "Error there": own["error"].map("{:+.0%}".format, "ignore"),
            "RMSE over all sizes": own["rmse"],
        }
        blocks.append(Table("Each projection against the measured points.", pd.DataFrame(table)))
    return blocks


def methods(summary: Summary, settings: Study) -> str:
    """What was done, in the past tense."""
    models = ", ".join(model_label(own["model"]) for own in summary["models"])
    hyperpriors = "BGLR's default" if settings.model.priors == "bglr" else "weakly informative"
    tuning = f", {summary['n_tune']:,} for choosing the model" * is_tuned(summary)
    split = (
        f"split into {summary['n_folds']} folds, each scored by the model chosen in the others"
        if summary["n_folds"] > 1
        else f"split into {summary['n_train']:,} for training{tuning} and "
        f"{summary['n_test']:,} for testing"
    )
    together = f" and each {summary['split_by']}" if summary["split_by"] else ""
    tests = "allelic tests" if settings.grid.allelic else "single-variant tests"
    ranking = "outside summary statistics" if settings.grid.sumstats else tests
    pruned = f", pruned at r² {r2:g}" if (r2 := settings.preparation.prune) else ""
    link = " and a probit link" * (summary["scale"] == "liability")
    sampled = (
        f", fitting the Bayesian models by Gibbs sampling with {hyperpriors} hyperpriors{link}"
    )
    sampled *= any(own["model"] not in PLAIN for own in summary["models"])
    transform = f" ({settings.qc.transform} transformed)" if settings.qc.transform else ""
    adjusted = f" adjusted for {', '.join(summary['covariates'])}" if summary["covariates"] else ""
    sentences = [
        f"We analysed {summary['trait']}{transform} in {summary['n_samples']:,} samples at "
        f"{summary['n_variants']:,} variants with wgr {__version__} (seed {settings.job.seed}).",
        f"Samples were {split}; duplicates{together} stayed together.",
        f"Within each training set, variants were filtered{pruned}, ranked by {ranking}, centred "
        "and scaled, and missing calls were set to the mean.",
        f"We compared {models}{sampled}.",
        f"Accuracy is the squared correlation of the genetic prediction with the trait{adjusted}, "
        "with intervals from 10,000 bootstrap resamples of the test samples.",
    ]
    if summary.get("forecast"):
        sentences.append(
            "Following Kim et al. (2017), models were refitted in nested halves of the training "
            "set to draw learning curves, and the heritability of each selected set was estimated "
            "by BayesB in held-out samples."
        )
    return " ".join(sentences)
