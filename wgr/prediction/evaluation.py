"""Every measure of one score in one group of people, labelled by what was used to predict."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from wgr.io.trait import Trait
from wgr.prediction import risk
from wgr.prediction.accuracy import Moments, auc
from wgr.prediction.bootstrap import Bootstrap, interval, ratio
from wgr.prediction.fits import TraitFit
from wgr.regression.covariates import Encoding
from wgr.runtime.arrays import Floats
from wgr.settings.evaluate import Evaluating

_SMALLEST_QUANTILE = 5
Row = tuple[str | float, ...]
"""The model, the measure, its value and its 95% limits."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """One predictor's values for each record."""

    score: Floats
    predicted: Floats | None = None
    """A saved model's whole linear predictor."""
    probability: Floats | None = None


class Evaluator:
    """A trait's records and the fit of their covariates, against which scores are measured."""

    def __init__(self, trait: Trait, settings: Evaluating, seed: int) -> None:
        self.trait, self.settings = trait, settings
        self.bootstrap = Bootstrap.of(trait.rows, settings.resamples, seed)
        design = Encoding.learn(trait.covariates).design(trait.covariates)
        self.base = TraitFit.of(trait, design[:, :1], _standardise(design[:, 1:]))
        self.has_covariates = design.shape[1] > 1

    def measures(self, predictions: Predictions) -> pd.DataFrame:
        """A row for each `model` and `measure`, with its `value`, `low` and `high`."""
        rows = [*self._score_rows(predictions.score), *self._saved_model_rows(predictions)]
        table = pd.DataFrame(rows, columns=["model", "measure", "value", "low", "high"])
        return table.replace([np.inf, -np.inf], np.nan)

    def quantiles(self, predictions: Predictions) -> pd.DataFrame:
        """Each quantile of the score against the lowest, adjusted for the covariates.

        `effect` is a difference of means, or an odds ratio. Tied scores stay together.
        """
        score, y = predictions.score, self.trait.values
        ranks = pd.Series(score).rank().to_numpy() - 0.5
        n_groups = min(self.settings.quantiles, self.trait.samples.size // _SMALLEST_QUANTILE)
        numbers, groups = np.unique((ranks * n_groups / y.size).astype(int), return_inverse=True)
        effects = np.zeros((3, numbers.size))
        if numbers.size > 1:
            indicators = groups[:, None] == np.arange(1, numbers.size)
            fit = TraitFit.of(self.trait, self.base.design, indicators)
            effects[:, 1:] = fit.effects(numbers.size - 1)
        effect, low, high = _exp(effects) if self.trait.binary else effects
        expected = predictions.probability if self.trait.binary else predictions.predicted
        sizes = np.bincount(groups)
        return pd.DataFrame(
            {
                "quantile": numbers + 1,
                "n_records": sizes,
                "mean_score": np.bincount(groups, score) / sizes,
                "observed": np.bincount(groups, y) / sizes,
                "expected": np.nan if expected is None else np.bincount(groups, expected) / sizes,
                "effect": effect,
                "low": low,
                "high": high,
            }
        )

    def _score_rows(self, score: Floats) -> Iterator[Row]:
        standard, intercept = _standardise(score), self.base.design[:, 0]
        alone = TraitFit.of(self.trait, intercept, standard)
        yield from _rows("score_alone", self._accuracy(alone, score))
        if not self.trait.binary:
            moments = self._moments(score)
            extras = {"correlation": moments.correlation, "slope": moments.slope}
            yield from _rows("score_alone", extras)
        yield from self._effect_rows(
            "score_alone", alone, TraitFit.of(self.trait, intercept), score
        )
        if not self.has_covariates:
            return
        full = TraitFit.of(self.trait, self.base.design, standard)
        before, after = (self._accuracy(own, own.fit.fitted) for own in (self.base, full))
        yield from _rows("covariates_alone", before)
        yield from _rows("full_model", after)
        yield from _rows("score_adds", {name: after[name] - before[name] for name in after})
        adjusted = Moments.of(self.base.residuals, score, self.bootstrap)
        yield from _rows("score_adds", {"adjusted_trait_r2": adjusted.r2})
        if self.trait.binary:
            yield from _rows("score_adds", self._reclassification(full))
        yield from self._effect_rows("score_adds", full, self.base, score)

    def _moments(self, values: Floats) -> Moments:
        return Moments.of(self.trait.values, values, self.bootstrap)

    def _accuracy(self, model: TraitFit, values: Floats) -> dict[str, Floats]:
        moments = self._moments(values)
        if not self.trait.binary:
            return {"r2": moments.r2}
        return {
            "auc": auc(self.trait.values, values, self.bootstrap),
            "r2": moments.r2,
            "nagelkerke_r2": risk.nagelkerke_r2(model, self.bootstrap),
            "liability_r2": moments.liability_r2(self.settings.prevalence),
        }

    def _reclassification(self, full: TraitFit) -> dict[str, Floats]:
        prevalence, models = self.settings.prevalence, (self.base, full)
        old, new = (risk.risks(own, prevalence) for own in models)
        slopes = [risk.discrimination_slope(own, prevalence, self.bootstrap) for own in models]
        moves = risk.reclassification(
            self.trait.values, old, new, self.settings.risk_thresholds, self.bootstrap
        )
        return moves | {"idi": slopes[1] - slopes[0]}

    def _effect_rows(
        self, label: str, model: TraitFit, without: TraitFit, score: Floats
    ) -> Iterator[Row]:
        per_sd = model.effects()[:, 0]
        for unit, effect in (("sd", per_sd), ("unit", ratio(per_sd, score.std(ddof=1)))):
            name = f"{'odds_ratio' if self.trait.binary else 'effect'}_per_{unit}"
            yield label, name, *(_exp(effect) if self.trait.binary else effect)
        significance = model.significance(without)
        yield label, "p_value", 10**-significance, np.nan, np.nan
        yield label, "neg_log_10_p_value", significance, np.nan, np.nan

    def _saved_model_rows(self, predictions: Predictions) -> Iterator[Row]:
        """The predictions exactly as they were made, with nothing fitted to these people."""
        y, probability = self.trait.values, predictions.probability
        if predictions.predicted is not None and self.trait.binary:
            yield from _rows("as_predicted", {"auc": auc(y, predictions.predicted, self.bootstrap)})
        elif predictions.predicted is not None:
            own = self._moments(predictions.predicted)
            measures = {"r2": own.r2, "explained": own.explained(), "slope": own.slope}
            yield from _rows("as_predicted", measures | {"bias": own.bias})
        if probability is not None and self.trait.binary:
            yield from _rows("as_predicted", risk.risk_calibration(y, probability, self.bootstrap))
            log_odds = logit(np.clip(probability, 1e-12, 1 - 1e-12))
            slope = TraitFit.of(self.trait, self.base.design[:, 0], log_odds).effects()[:, 0]
            yield "as_predicted", "slope", *slope


def _rows(model: str, measures: dict[str, Floats]) -> Iterator[Row]:
    for name, values in measures.items():
        value, low, high = map(float, interval(values.ravel()))
        yield model, name, value, low, high


def _standardise(values: Floats) -> Floats:
    varies = np.ptp(values, axis=0) > 0
    return (values - values.mean(axis=0)) * varies / np.where(varies, values.std(axis=0, ddof=1), 1)


def _exp(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(log_odds)
