"""A study's findings in plain sentences, from its summary."""

from collections.abc import Mapping
from typing import Any

from wgr.forecast.curves import Forecast
from wgr.forecast.sentences import describe_forecast
from wgr.settings.grid import OUTSIDE, SCORE, SETS, STRATEGIES
from wgr.settings.priors import PRIORS

Summary = Mapping[str, Any]
_FEW_CASES = 20
_LABELS = {
    SCORE: "GWAS score",
    "count": "Allele count",
    "published": "Published score",
    "published-count": "Published allele count",
    "covariates": "Covariates alone",
}


def model_label(name: str) -> str:
    """A model's name as papers write it."""
    if name in _LABELS:
        return _LABELS[name]
    prior = name.removesuffix(SETS)
    return PRIORS[prior].label + name.removeprefix(prior) if prior in PRIORS else name


def with_interval(own: Summary, name: str = "r2") -> str:
    low, high = ("low", "high") if name in ("r2", "mean") else (f"{name}_low", f"{name}_high")
    return f"{own[name]:.3f} ({own[low]:.3f} to {own[high]:.3f})"


def cautions(summary: Summary) -> list[str]:
    """What would mislead a reader who did not know it."""
    found = []
    if count := summary["n_unconverged"]:
        found.append(
            f"{count:,} of {summary['n_fits']:,} fits stopped before their genetic values had "
            "converged, so they may understate the accuracy. Allow more iterations."
        )
    if summary.get("model_converged") is False:
        found.append("The saved model's chains had not converged. Allow more iterations.")
    cases = summary["n_test_cases"]
    if cases is not None and min(cases, summary["n_test"] - cases) < _FEW_CASES:
        found.append(
            f"The test samples hold {cases:,} case(s) and {summary['n_test'] - cases:,} "
            f"control(s). With under {_FEW_CASES} of either, R², AUC and their intervals are "
            "unreliable."
        )
    if not summary["accuracy"]["genotypes"]["low"] > 0:
        found.append(
            f"The {_modelled(summary)} do not measurably predict this trait in the test samples."
        )
    return found


def answers(summary: Summary, forecast: Forecast | None) -> list[str]:
    """Accuracy and in whom, heritability, the winning model, and what more samples buy."""
    sentences = [_accuracy(summary), *_elsewhere(summary)]
    if h2 := summary.get("h2"):
        sentences.append(
            f"The heritability of all {summary['n_variants']:,} variants is "
            f"{with_interval(h2, 'mean')}{_scale(summary)}."
        )
    sentences += [_choice(summary), *_verdict(summary)]
    if forecast:
        label = model_label(summary["forecast"]["model"])
        sentences.append(f"Learning curve of {label}: {' '.join(describe_forecast(forecast))}")
    return sentences


def is_tuned(summary: Summary) -> bool:
    """Whether any samples were there to choose among the cells."""
    return bool(summary["n_folds"] > 1 or summary["n_tune"])


def _scale(summary: Summary) -> str:
    return " on the liability scale" * (summary["scale"] == "liability")


def _adjusts_for_a_score(summary: Summary) -> bool:
    return bool(set(OUTSIDE) & set(summary["covariates"]))


def _modelled(summary: Summary) -> str:
    return "variants outside the published score" if _adjusts_for_a_score(summary) else "genotypes"


def _accuracy(summary: Summary) -> str:
    accuracy, liability = summary["accuracy"], summary["scale"] == "liability"
    folds = f" over {summary['n_folds']:,} folds" * (summary["n_folds"] > 1)
    sentence = (
        f"In {summary['n_test']:,} held-out samples{folds}, the {_modelled(summary)} predict "
        f"{summary['trait']} with R² {with_interval(accuracy['genotypes'])}{_scale(summary)}"
    )
    if "covariates" in accuracy:
        scored = _adjusts_for_a_score(summary)
        sentence += (
            f", after adjusting for the covariates{', that score included' * scored}. "
            f"The covariates alone give {accuracy['covariates']['r2']:.3f}, and the full model "
            f"{accuracy['full']['r2']:.3f}"
        )
    if liability:
        sentence += f". The full model's AUC is {with_interval(accuracy['full'], 'auc')}"
    return f"{sentence}. Ranges are 95% intervals."


def _elsewhere(summary: Summary) -> list[str]:
    sentences = []
    if groups := summary.get("groups"):
        sentences.append(
            f"With relatives in training R² is {groups['with_relatives']['r2']:.3f}; in new groups "
            f"({groups['source']}) it is {with_interval(groups['new_groups'])}. Group means "
            f"alone, with no markers, give {groups['group_means']['r2']:.3f}."
        )
    elif summary["structured"] and not summary["split_by"]:
        sentences.append("The samples are related or structured: expect less in new families.")
    for own in (summary.get("validation") or [])[:1]:
        sentences.append(
            f"In {own['n']:,} samples of the outside cohort, the saved model has R² "
            f"{with_interval(own)}{', published score included' * _adjusts_for_a_score(summary)}."
        )
    return sentences


def _choice(summary: Summary) -> str:
    chosen = summary["chosen"]
    variants = f"the top {chosen['p']:,} variants ({chosen['strategy']})"
    variants = "all the variants" if chosen["p"] == summary["n_variants"] else variants
    if chosen["strategy"] not in STRATEGIES:
        variants = f"the {chosen['p']:,} variants of the list {chosen['strategy']}"
    elif chosen["strategy"] != "top-p" and chosen["p_used"] < chosen["p"]:
        variants = f"all the variants that {chosen['strategy']} allows (about {chosen['p_used']:,})"
    sentence = f"The choice is {model_label(chosen['model'])} on {variants}"
    if "h2" in summary:
        sentence += f", refitted on all {summary['n_samples']:,} samples"
    if chosen["rescaled_by"] == 0:
        sentence += ", with its effects set to zero because they did not predict in tuning"
    elif chosen["rescaled_by"] != 1:
        sentence += (
            f", with its effects multiplied by {chosen['rescaled_by']:.2f} to calibrate them"
        )
    if not is_tuned(summary):
        sentence += (
            ". With no tuning samples, that is simply the grid's first cell, and every model is "
            "compared and drawn at its most variants"
        )
    return f"{sentence}."


def _verdict(summary: Summary) -> list[str]:
    """Who beats BRR, the pure shrinkage model, or else the first model; and whom it beats."""
    names = [own["model"] for own in summary["models"]]
    reference = "brr" if "brr" in names else names[0]
    ahead: list[str] = []
    behind: list[str] = []
    level: list[str] = []
    for own in summary["differences"]:
        if reference in (own["first"], own["second"]):
            sign, other = (1, own["first"]) if own["second"] == reference else (-1, own["second"])
            low, high = sorted([sign * own["low"], sign * own["high"]])
            gap = (
                f"{model_label(other)} ({sign * own['difference']:+.3f}, {low:+.3f} to {high:+.3f})"
            )
            {other: ahead, reference: behind}.get(own["winner"], level).append(gap)
    label = model_label(reference)
    parts = [f"Better than {label}: {'; '.join(ahead)}." if ahead else f"No model beats {label}."]
    parts += [f"The data cannot tell a winner between it and {'; '.join(level)}."] * bool(level)
    parts += [f"Worse: {'; '.join(behind)}."] * bool(behind)
    return [" ".join(parts)] * (len(names) > 1)
