"""What every regression returns, and p-values that survive below the smallest float."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, log_ndtr, stdtr

from wgr.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class Fit:
    """Estimates for each design column. A redundant column has 0, with a standard error of NaN."""

    coefficients: Floats
    covariance: Floats
    log_likelihood: float
    n_parameters: int
    fitted: Floats
    """`design @ coefficients`: log odds, for a logistic fit."""
    degrees_of_freedom: float
    """Those of the t-tests; infinite for z-tests."""

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    @property
    def p_values(self) -> Floats:
        """Two-sided Wald tests of each coefficient."""
        with np.errstate(divide="ignore", invalid="ignore"):
            statistics = self.coefficients / self.standard_errors
        return 10 ** -neg_log_10_p(statistics, self.degrees_of_freedom)

    @property
    def aic(self) -> float:
        return 2 * (self.n_parameters - self.log_likelihood)


def neg_log_10_p(statistics: Floats, degrees_of_freedom: float = np.inf) -> Floats:
    """Minus the base-10 logarithm of the two-sided p-values of t or z statistics."""
    size = np.abs(statistics)
    if np.isinf(degrees_of_freedom):
        return np.abs(np.log(2) + log_ndtr(-size)) / np.log(10)
    p = 2 * stdtr(degrees_of_freedom, -size)
    with np.errstate(divide="ignore"):
        log_p = np.log(p)
        log_p[p < 1e-290] = _far_t_tail(size[p < 1e-290] ** 2, degrees_of_freedom)
    return np.abs(log_p) / np.log(10)


def _far_t_tail(squares: Floats, degrees_of_freedom: float) -> Floats:
    """The incomplete beta function's series, whose terms out here shrink 100-fold or more."""
    a, ratio = degrees_of_freedom / 2, degrees_of_freedom / squares
    terms = np.cumprod([-ratio * (k + 0.5) / (a + 1 + k) for k in range(6)], axis=0)
    leading = -a * np.log1p(1 / ratio) + np.log1p(ratio) / 2 - np.log(a) - betaln(a, 0.5)
    return leading + np.log1p(terms.sum(axis=0))
