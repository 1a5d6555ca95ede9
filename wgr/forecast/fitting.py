"""One curve through one series: its fit, its band, its back-test and the status of each value."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from wgr.forecast.series import Ceiling, Series
from wgr.forecast.shapes import Curves, fit_anchored, fit_free
from wgr.runtime.arrays import Floats

Design = Literal["fixed", "reselect"]
VALIDATED_REACH = 4
"""Forecasts have been tested up to this multiple of the largest sample size."""
UNDETERMINED = "undetermined"

_POWERS = {"sqrt": 0.5, "hyperbola": 1.0}
_DRAWS = 200
# 90th percentiles of the relative error at 4n, with selection repeated, over simulated
# architectures. The anchored curve's depends on the share of its plateau already reached.
_FREE_ERROR = {"sqrt": 0.64, "hyperbola": 0.39}
_ANCHORED_ERROR = ((0.2, 0.38), (0.5, 0.19), (np.inf, 0.11))
_LARGEST_ERROR = 0.75
# An undetermined ceiling is a guess good to about 30%, set against points good to about 3%.
_ANCHOR_DOUBT, _POINT_DOUBT = 0.3, 0.03


@dataclass(frozen=True)
class BackTest:
    """The largest sample size, predicted from the smaller ones."""

    n: float
    measured: float
    predicted: float

    @property
    def error(self) -> float:
        """The error as a share of the measured R2; negative if the prediction fell short."""
        return self.predicted / self.measured - 1


@dataclass(frozen=True)
class Fit:
    """A named curve through a series."""

    name: str
    series: Series
    design: Design
    seed: int

    @cached_property
    def curve(self) -> Curves:
        """The fit to the measured points."""
        return self._fit(self._used.r2[None, :])

    @cached_property
    def replicates(self) -> Curves:
        """Fits that carry the test set's noise, the scatter about the curve and the doubt in h2."""
        used, rng = self._used, np.random.default_rng(self.seed)
        points = np.tile(used.r2, (_DRAWS, 1)) if used.replicates is None else used.replicates
        points = points + self._scatter() * rng.standard_normal(points.shape)
        return self._fit(points, rng)

    @cached_property
    def backtest(self) -> BackTest | None:
        """None with fewer than three points, or nothing measured to compare with."""
        n, r2 = self.series.n, self.series.r2
        if n.size < 3 or r2[-1] <= 0:
            return None
        earlier = Fit(self.name, self.series.part(slice(-1)), self.design, self.seed)
        return BackTest(float(n[-1]), float(r2[-1]), float(earlier.r2(n[-1])[0]))

    @cached_property
    def doubt(self) -> str | None:
        """Why the plateau is undetermined; None if it is determined."""
        series, a = self.series, self.curve.a[0]
        if not series.rising:
            return "accuracy does not clearly rise with sample size"
        if self.name == "anchored":
            return None if series.bound else "the heritability estimate is no safe ceiling"
        if series.n.size < 3:
            return "two points cannot test a curve"
        if self.curve.b[0] > series.n[-1]:
            return "the curve has not begun to level off"
        if series.ceiling and a > series.ceiling.high:
            return "the fitted plateau exceeds the heritability"
        low, high = np.quantile(self.replicates.a, [0.025, 0.975])
        return "the points are too noisy to fix it" if high >= 2 * low else None

    def r2(self, n: ArrayLike) -> Floats:
        """The curve's value at each finite sample size, held under the ceiling."""
        return np.minimum(self.curve.at(n)[0], self._limit)

    def n_for(self, r2: float) -> float:
        """The sample size that reaches `r2`: infinite if none does, NaN if undetermined."""
        needed = float(self.curve.n_for(r2)[0]) if r2 <= self._limit else np.inf
        if not self.series.rising or (np.isinf(needed) and self.doubt):
            return np.nan
        return float(np.ceil(needed))

    def rows(self, sizes: ArrayLike) -> pd.DataFrame:
        """`curve`, `n`, `r2`, `low`, `high` and `status` at each size; infinity is the plateau."""
        n = np.atleast_1d(np.asarray(sizes, dtype=float))
        r2 = self.curve.at(n)[0]
        low, high = np.quantile(self.replicates.at(n), [0.025, 0.975], axis=0)
        if self.name == "anchored" and (bound := self.series.bound):
            low[np.isinf(n)], high[np.isinf(n)] = bound.low, bound.high
        shortfall = self._least_shortfall(n)
        # An undetermined plateau is shown as it was fitted, for the reader to judge.
        limit = np.where(np.isinf(n) & bool(self.doubt), 1, self._limit)
        r2 = np.minimum(r2, limit)
        return pd.DataFrame(
            {
                "curve": self.name,
                "n": n,
                "r2": r2,
                "low": np.minimum(low, r2 * shortfall),
                "high": np.minimum(np.maximum(high, r2 / shortfall), limit),
                "status": [self.status(*own) for own in zip(n, r2, strict=True)],
            }
        )

    @cached_property
    def _used(self) -> Series:
        return self.series.latest() if self.name == "anchored" else self.series

    @property
    def _limit(self) -> float:
        """With selection repeated, the square-root curve is a comparison and is left as fitted."""
        bound = self.series.bound
        compared = self.design == "reselect" and self.name == "sqrt"
        return min(bound.high, 1.0) if bound and not compared else 1.0

    def _fit(self, r2: Floats, rng: np.random.Generator | None = None) -> Curves:
        n, series, ceiling = self._used.n, self.series, self.series.ceiling
        if ceiling is None or self.name in _POWERS:
            return fit_free(n, r2, _POWERS[self.name])
        firm = series.bound is not None
        ceiling = ceiling if firm else _loosened(ceiling, series.r2.max())
        anchor = np.array([ceiling.mean]) if rng is None else ceiling.draw(len(r2), rng)
        if firm:
            return fit_anchored(n, r2, anchor)
        doubt = (ceiling.high - ceiling.mean) / 1.96
        return fit_anchored(n, r2, anchor, (_POINT_DOUBT * max(series.r2.max(), 1e-3) / doubt) ** 2)

    def _scatter(self) -> float:
        """The residual SD; for a free plateau, widened as Student's t is for so few points."""
        used = self._used
        spare = max(used.n.size - 2, 1)
        sd = np.sqrt(((used.r2 - self.curve.at(used.n)[0]) ** 2).sum() / spare)
        return float(sd if self.name == "anchored" else sd * stdtrit(spare, 0.975) / 1.96)

    def _least_shortfall(self, n: Floats) -> Floats:
        """The band reaches down to r2 times this, and up to r2 over it, whatever the bootstrap.

        The back-test's error counts in full from twice the largest size, and the simulated
        error from four times. Neither applies to the plateau.
        """
        doublings = np.where(np.isinf(n), 0, np.log2(n / self.series.n[-1]))
        own = min(abs(self.backtest.error), _LARGEST_ERROR) if self.backtest else 0.0
        return np.minimum(
            (1 - own) ** np.clip(doublings, 0, 1),
            (1 - self._simulated_error()) ** np.clip(doublings / 2, 0, 1),
        )

    def _simulated_error(self) -> float:
        if self.design == "fixed":
            return 0.0
        if self.name in _FREE_ERROR:
            return _FREE_ERROR[self.name]
        reached = self.series.r2[-1] / max(self.curve.a[0], 1e-9)
        return next(error for below, error in _ANCHORED_ERROR if reached < below)

    def status(self, n: float, r2: float) -> str:
        """How far to trust the value `r2` that this curve gives at `n`."""
        largest, bound = self.series.n[-1], self.series.bound
        if np.isinf(n):
            return (
                UNDETERMINED if self.doubt else "ceiling" if self.name == "anchored" else "plateau"
            )
        if n <= largest:
            return "fitted"
        if not self.series.rising or (bound and r2 > bound.high):
            return UNDETERMINED
        return "forecast" if n <= VALIDATED_REACH * largest else "unvalidated"


def _loosened(ceiling: Ceiling, reached: float) -> Ceiling:
    """An undetermined ceiling as a guess that the points may overrule."""
    mean = max(ceiling.mean, reached, 1e-3)
    spread = float(np.hypot(1.96 * _ANCHOR_DOUBT * mean, (ceiling.high - ceiling.low) / 2))
    return Ceiling(mean, max(mean - spread, reached), mean + spread)
