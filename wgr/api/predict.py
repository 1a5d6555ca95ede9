"""Score a cohort with saved models and published weights."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from wgr.api.limits import limits
from wgr.api.result import Result
from wgr.genotypes.cohort import Cohort
from wgr.io.align import align_covariates
from wgr.io.scores import read_scores
from wgr.io.write import write_table
from wgr.prediction.model import Model, as_target
from wgr.prediction.scoring import MatchedScore, genetic_values, match_scores
from wgr.runtime.arrays import Floats
from wgr.runtime.device import Device
from wgr.runtime.errors import InputError
from wgr.settings.predict import Scoring

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

Predictor: TypeAlias = Model | pd.DataFrame
Source: TypeAlias = Predictor | str | Path


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Result):
    """Each person's scores, and what became of each score's variants."""

    predictions: pd.DataFrame
    """`FID`, `IID`, `genetic` and so on; with several scores, `genetic:NAME` and so on."""
    matching: pd.DataFrame
    """For each `score` and `kind` of match or loss, its `variants` and `weight_share`."""
    unmatched: pd.DataFrame
    """The lost variants, each with its reason."""

    def __repr__(self) -> str:
        counts = self.matching.pivot(index="score", columns="kind", values="variants")
        lines = [
            f"{name}: {own['matched']:,} of {own['total']:,} variants"
            for name, own in counts.iterrows()
        ]
        return "\n  ".join([f"Prediction for {len(self.predictions):,} samples", *lines])

    def plot(self) -> "Figure":
        """The distribution of each score."""
        from wgr.report.overview import predictions_figure

        return predictions_figure(self.predictions)

    def write(self, folder: Path) -> None:
        for name in ("predictions", "matching", "unmatched"):
            write_table(getattr(self, name), folder / f"{name}.tsv")


def predict(
    cohort: Any,
    scores: Source | Sequence[Source] | Mapping[str, Predictor],
    *,
    covariates: Any = None,
    frequencies: pd.DataFrame | None = None,
    threads: int | None = None,
    device: Device | None = None,
    **settings: Any,
) -> Prediction:
    """Score a cohort, in one pass however many scores there are.

    Parameters
    ----------
    cohort
        The people to score: anything that `as_cohort` takes.
    scores
        One or several of: a `Model`, a model's folder, a file of weights or summary statistics,
        or a table with the columns of `Cohort.variants` and `effect`. A mapping names them.
    covariates
        As in `Model.predict`. A model gives `predicted` if all of its covariates are here.
    frequencies
        Variants with their effect allele's `frequency`, for missing calls in scores with none.
    threads
        The most threads to use. Default: every core.
    device
        "cuda" multiplies the genotypes on an NVIDIA GPU.
    **settings
        `min_match` and `p_threshold`, as for `wgr predict`.
    """
    scoring = Scoring(**settings)
    named = dict(scores) if isinstance(scores, Mapping) else load_predictors(scores)
    if not named:
        raise InputError("There is nothing to score with. Give --model or --score.")
    tables = {name: _weights(name, own, scoring.p_threshold) for name, own in named.items()}
    cohort = as_target(cohort, tables.values())
    with limits(threads, device=device):
        matched = match_scores(cohort, tables, scoring)
        return _score(
            cohort, named, matched, align_covariates(cohort.samples, covariates), frequencies
        )


def _score(
    cohort: Cohort,
    named: Mapping[str, Predictor],
    matched: list[MatchedScore],
    covariates: pd.DataFrame | None,
    frequencies: pd.DataFrame | None,
) -> Prediction:
    columns: dict[str, Floats] = {}
    for score, genetic in zip(matched, genetic_values(cohort, matched, frequencies), strict=True):
        own, model = {"genetic": genetic}, named[score.name]
        if isinstance(model, Model):
            at_hand = covariates is not None and set(model.encoding.columns) <= set(covariates)
            own = model.complete(cohort, score, genetic, covariates if at_hand else None)
        suffix = f":{score.name}" if len(named) > 1 else ""
        columns |= {column + suffix: values for column, values in own.items()}
    return Prediction(
        pd.concat([cohort.samples[["FID", "IID"]], pd.DataFrame(columns)], axis=1),
        pd.concat([score.summary() for score in matched], ignore_index=True),
        pd.concat([score.omissions() for score in matched], ignore_index=True),
    )


def load_predictors(sources: Source | Sequence[Source]) -> dict[str, Predictor]:
    """Read any folders and files, and give each score a name of its own."""
    named: dict[str, Predictor] = {}
    for source in [sources] if isinstance(sources, Source) else sources:
        if isinstance(source, str | Path):
            source = Model.load(source) if Path(source).is_dir() else Path(source)
        found: Mapping[str, Predictor]
        if isinstance(source, Path):
            found = read_scores(source)
        else:
            found = {source.trait if isinstance(source, Model) else "score": source}
        for name, predictor in found.items():
            names = [name, *(f"{name}_{k + 2}" for k in range(len(named)))]
            named[next(own for own in names if own not in named)] = predictor
    return named


def _weights(name: str, predictor: Predictor, p_threshold: float | None) -> pd.DataFrame:
    if isinstance(predictor, Model):
        return predictor.effects
    if p_threshold is None:
        return predictor
    if "neg_log_10_p_value" not in predictor:
        raise InputError(f"{name} has no p-values, so --p-threshold cannot apply to it.")
    passing = predictor[10 ** -predictor["neg_log_10_p_value"] <= p_threshold * (1 + 1e-12)]
    if passing.empty:
        raise InputError(f"No variant of {name} has a p-value of {p_threshold} or less.")
    log.info("%s: %s variants have p <= %g.", name, f"{len(passing):,}", p_threshold)
    return passing.reset_index(drop=True)
