"""Learning curves: what R2 at n, and what n for this R2."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wgr.forecast.fitting import Design, Fit
from wgr.forecast.series import Ceiling, Series
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError

SERIES_COLUMNS = ["design", "model", "strategy", "p"]
"""The columns of `points.tsv` and `forecast.tsv` that name a series."""
CURVE_NAMES = ("sqrt", "hyperbola", "anchored")
"""The fitted curves, from the weakest forecaster to the best; other curves are projections."""
_DOUBLINGS_SHOWN, _STEPS_PER_DOUBLING = 4, 4


class Estimate(NamedTuple):
    """An R2, its band, and how far to trust it."""

    r2: float
    low: float
    high: float
    status: str


@dataclass(frozen=True, repr=False)
class Forecast:
    """The curves through one series of accuracies."""

    series: Series
    design: Design
    fits: dict[str, Fit]
    """`sqrt`; for `reselect` also `anchored`, or `hyperbola` if no heritability is known."""

    def __repr__(self) -> str:
        n, r2 = self.series.n[-1], self.series.r2[-1]
        return f"Forecast({self.design}, {self.headline.name} curve, R2 {r2:.3f} at n = {n:,.0f})"

    @property
    def headline(self) -> Fit:
        """The curve that answers questions: the last of `fits`."""
        return list(self.fits.values())[-1]

    @property
    def sizes(self) -> Floats:
        """The measured sizes, a grid up to 16 times the largest, and infinity."""
        n = self.series.n
        first = int(np.ceil(_STEPS_PER_DOUBLING * np.log2(n[0] / n[-1])))
        steps = np.arange(first, _DOUBLINGS_SHOWN * _STEPS_PER_DOUBLING + 1)
        grid = np.round(n[-1] * 2 ** (steps / _STEPS_PER_DOUBLING))
        apart = np.abs(np.log(grid[:, None] / n)).min(axis=1) > 0.02
        return np.union1d(n, [*grid[apart], np.inf])

    def at(self, n: float) -> Estimate:
        """R2 with `n` training samples; `inf` gives the plateau."""
        row = self.headline.rows(n).iloc[0]
        return Estimate(float(row["r2"]), float(row["low"]), float(row["high"]), row["status"])

    def n_for(self, r2: float) -> float:
        """The training samples that reach `r2`: infinite if none do, NaN if undetermined."""
        return self.headline.n_for(r2)

    def table(self, sizes: ArrayLike | None = None) -> pd.DataFrame:
        """The rows of `forecast.tsv`: `curve`, `n`, `r2`, `low`, `high`, `status`.

        `h2`, `h2_low` and `h2_high` repeat the series' heritability, if it has one.
        """
        sizes, ceiling = self.sizes if sizes is None else sizes, self.series.ceiling
        rows = pd.concat([fit.rows(sizes) for fit in self.fits.values()], ignore_index=True)
        ceiling = ceiling or Ceiling(np.nan, np.nan, np.nan)
        return rows.assign(h2=ceiling.mean, h2_low=ceiling.low, h2_high=ceiling.high)

    def parameters(self) -> pd.DataFrame:
        """A row for each curve: `a`, `b`, `g`, the plateau's `status`, and the back-test."""
        return pd.DataFrame([_parameters(fit) for fit in self.fits.values()])

    def summary(self) -> dict[str, Any]:
        """The headline figures, for a JSON file."""
        largest, ceiling = float(self.series.n[-1]), self.series.ceiling
        return {
            "curve": self.headline.name,
            "n": largest,
            "r2": float(self.series.r2[-1]),
            "at_2n": self.at(2 * largest)._asdict(),
            "at_4n": self.at(4 * largest)._asdict(),
            "plateau": self.at(np.inf)._asdict(),
            "ceiling": ceiling and asdict(ceiling) | {"trustworthy": bool(self.series.bound)},
            "curves": [_parameters(fit) for fit in self.fits.values()],
        }


def forecast_curve(
    n: ArrayLike,
    r2: ArrayLike,
    design: Design,
    *,
    replicates: ArrayLike | None = None,
    ceiling: Ceiling | None = None,
    seed: int = 0,
) -> Forecast:
    """Fit learning curves to one series of accuracies.

    Parameters
    ----------
    n, r2
        Distinct training sample sizes, in any order, and the mean R2 at each. A negative R2
        counts as zero.
    design
        `fixed` if one set of variants served every size; `reselect` if each size chose its own.
    replicates
        Bootstrap replicates (rows) of the points (columns), test samples resampled jointly
        across points. Without them the bands rest on the scatter about the curve.
    ceiling
        The heritability of the fixed set, or for `reselect` of the whole panel.
    seed
        Fixes the draws behind the bands.
    """
    sizes, values = np.asarray(n, dtype=float), np.asarray(r2, dtype=float)
    if sizes.ndim != 1 or sizes.shape != values.shape or not sizes.size:
        raise InputError(f"Give one R2 for each n: got {values.size} and {sizes.size}.")
    if not (np.isfinite([sizes, values]).all() and sizes.min() >= 1 and values.max() <= 1):
        raise InputError("Each n must be a finite number of 1 or more, and each R2 at most 1.")
    if np.unique(sizes).size < sizes.size:
        raise InputError("Sample sizes repeat. Average the R2 at each size first.")
    order = np.argsort(sizes)
    if replicates is not None:
        # A resample in which the predictions do not vary has no correlation: it explains nothing.
        replicates = np.nan_to_num(np.asarray(replicates, dtype=float))[:, order]
    series = Series(sizes[order], values[order].clip(0), replicates, ceiling)
    names = ["sqrt"] if design == "fixed" else ["sqrt", "anchored" if ceiling else "hyperbola"]
    return Forecast(series, design, {name: Fit(name, series, design, seed) for name in names})


def _parameters(fit: Fit) -> dict[str, Any]:
    curve, test = fit.curve, fit.backtest
    return {
        "curve": fit.name,
        "a": float(curve.a[0]),
        "b": float(curve.b[0]),
        "g": float(curve.g[0]),
        "status": fit.status(np.inf, curve.a[0]),
        "reason": fit.doubt,
        "backtest_r2": test and test.predicted,
        "backtest_error": test and test.error,
    }
