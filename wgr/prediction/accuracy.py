"""How well many columns of predictions fit the same records, with paired bootstrap replicates.

Every measure has a row for the sample itself and then one for each replicate, and a column for
each column of predictions. `bootstrap.interval` turns any arithmetic on them into an interval::

    r2 = Moments.of(y, predictions, Bootstrap.of(trait.rows, 10_000, seed)).r2
    gain, low, high = interval(r2[:, 1] - r2[:, 0])

Without a bootstrap there is only the first row.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from wgr.prediction.bootstrap import Bootstrap, ratio
from wgr.runtime.arrays import Floats
from wgr.runtime.threads import parallel_map, slices

_COLUMNS_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Moments:
    """Means, variances and the covariance of the trait and each column of predictions."""

    trait_mean: Floats
    trait_variance: Floats
    mean: Floats
    variance: Floats
    covariance: Floats

    @classmethod
    def of(cls, y: Floats, predictions: Floats, bootstrap: Bootstrap | None = None) -> Self:
        """Summarise `y`, (n_records,), and `predictions`, (n_records,) or (n_records, k)."""
        y, predictions, bootstrap = _prepare(y, predictions, bootstrap)
        centres, centred = predictions.mean(axis=0), (y - y.mean())[:, None]

        def products(columns: slice) -> Floats:
            x = predictions[:, columns] - centres[columns]
            return np.array([bootstrap.unit_sums(own) for own in (x, x * x, x * centred)])

        blocks = parallel_map(products, slices(centres.size, _COLUMNS_AT_ONCE))
        own = bootstrap.unit_sums(centred ** np.arange(3))
        totals = bootstrap.resample(np.hstack([own, *np.concatenate(blocks, axis=2)]))
        means = totals[:, 1:] / totals[:, :1]
        t, tt = means[:, :1], means[:, 1:2]
        x, xx, xt = np.split(means[:, 2:], 3, axis=1)
        variance = _variance(x, xx)
        covariance = np.where(variance > 0, xt - x * t, 0)
        return cls(t + y.mean(), _variance(t, tt), x + centres, variance, covariance)

    @property
    def correlation(self) -> Floats:
        """Zero for a constant prediction."""
        scale = np.sqrt(np.where(self.variance > 0, self.variance, 1))
        return ratio(self.covariance / scale, np.sqrt(self.trait_variance))

    @property
    def r2(self) -> Floats:
        """The squared correlation."""
        return self.correlation**2

    @property
    def forward_r2(self) -> Floats:
        """`r2`, but zero for a prediction that points the wrong way."""
        return self.correlation.clip(0) ** 2

    @property
    def slope(self) -> Floats:
        """Of the trait on the prediction: 1 if calibrated, and less if it is spread too wide."""
        return ratio(self.covariance, self.variance)

    @property
    def bias(self) -> Floats:
        """The mean prediction less the mean trait."""
        return self.mean - self.trait_mean

    def explained(self, intercept: Floats | float = 0, slope: Floats | float = 1) -> Floats:
        """1 - MSE / variance, for the predictions as they are or as `intercept + slope * them`.

        Rescaling by the sample's own regression line gives `r2`, the most it can be.
        """
        bias = intercept + slope * self.mean - self.trait_mean
        gain = 2 * slope * self.covariance - slope**2 * self.variance - bias**2
        return ratio(gain, self.trait_variance)

    def liability_r2(self, prevalence: float | None = None) -> Floats:
        """For a 0/1 trait, `r2` on the liability scale. Default prevalence: the sample's."""
        share = float(self.trait_mean[0, 0])
        return np.clip(to_liability_scale(self.r2, prevalence or share, share), 0, 1)


def to_liability_scale(r2: Floats, prevalence: float, case_share: float) -> Floats:
    """Convert R2 on a 0/1 trait, allowing for ascertainment (Lee et al. 2012)."""
    threshold = -NormalDist().inv_cdf(prevalence)
    density = NormalDist().pdf(threshold)
    factor = (prevalence * (1 - prevalence) / density) ** 2 / (case_share * (1 - case_share))
    shift = density / prevalence * (case_share - prevalence) / (1 - prevalence)
    return factor * r2 / (1 + factor * shift * (shift - threshold) * r2)


def auc(y: Floats, predictions: Floats, bootstrap: Bootstrap | None = None) -> Floats:
    """The chance that a case scores above a control, ties counting half.

    Replicates resample each record's share of that chance (DeLong et al. 1988), so that
    nothing is ranked again.
    """
    y, predictions, bootstrap = _prepare(y, predictions, bootstrap)
    classes = np.column_stack([y == 1, y != 1])

    def shares(column: int) -> Floats:
        placements = _placements(classes[:, 0], predictions[:, column])
        return bootstrap.unit_sums(classes * placements[:, None])

    parts = parallel_map(shares, range(predictions.shape[1]))
    totals = bootstrap.resample(np.hstack([bootstrap.unit_sums(classes * 1.0), *parts]))
    by_cases = ratio(totals[:, 2::2], totals[:, :1])
    by_controls = ratio(totals[:, 3::2], totals[:, 1:2])
    return np.clip(by_cases + by_controls - by_cases[0], 0, 1)


def _placements(cases: np.ndarray, scores: Floats) -> Floats:
    """For a case, the share of controls below it; for a control, the share of cases above."""
    ranks = np.unique(scores, return_inverse=True)[1]
    n_cases, n_controls = np.bincount(ranks, cases), np.bincount(ranks, ~cases)
    below = (np.cumsum(n_controls) - n_controls / 2) / max(n_controls.sum(), 1)
    above = 1 - (np.cumsum(n_cases) - n_cases / 2) / max(n_cases.sum(), 1)
    return np.where(cases, below[ranks], above[ranks])


def _prepare(
    y: Floats, predictions: Floats, bootstrap: Bootstrap | None
) -> tuple[Floats, Floats, Bootstrap]:
    columns = np.asarray(predictions, float).reshape(len(y), -1)
    return np.asarray(y, float), columns, bootstrap or Bootstrap.of(np.zeros(len(y)), 0)


def _variance(mean: Floats, mean_square: Floats) -> Floats:
    """Exactly zero for a constant, rather than what rounding leaves."""
    variance = mean_square - mean**2
    return np.where(variance <= 1e-10 * mean_square, 0, variance)
