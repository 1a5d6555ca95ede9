"""Least squares."""

import sys

import numpy as np

from wgr.regression.basis import Basis
from wgr.regression.fit import Fit
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError


def fit_linear(design: Floats, y: Floats, weights: Floats | None = None) -> Fit:
    """Regress `y` on the columns of `design`.

    Parameters
    ----------
    design
        (n_records, n_columns), in any units, with the intercept if there is to be one.
    y
        A value for each record.
    weights
        Each record's residual variance is inversely proportional to its weight.
    """
    n = len(y)
    basis, projection, residuals = _project(design, y, weights)
    weights = np.ones(n) if weights is None else weights
    squares = max(float(weights @ residuals**2), sys.float_info.min)
    covariance = np.eye(basis.rank) * squares / (n - basis.rank)
    log_likelihood = (np.log(weights).sum() - n * (np.log(2 * np.pi * squares / n) + 1)) / 2
    estimates = basis.in_design_units(projection, covariance)
    return Fit(*estimates, float(log_likelihood), basis.rank + 1, y - residuals, n - basis.rank)


def adjust(
    design: Floats, y: Floats, weights: Floats | None = None, *, name: str = "the trait"
) -> tuple[Basis, Floats, Floats]:
    """The design's basis, `y` along it, and the residuals, which must be more than rounding."""
    basis, projection, residuals = _project(design, y, weights)
    if np.abs(residuals).max() <= 1e-13 * np.abs(y).max() + 1e-9 * np.ptp(y):
        raise InputError(
            f"Nothing is left of {name} to explain: in these {len(y):,} records it is constant, "
            "or the covariates fix it exactly. Check the trait and the list of covariates."
        )
    return basis, projection, residuals


def require_records(n_records: int, n_coefficients: int) -> None:
    """Refuse a model that leaves nothing to estimate its error from."""
    if n_records <= n_coefficients:
        raise InputError(
            f"{n_records:,} records are too few to estimate {n_coefficients:,} coefficients. "
            "Use more samples or fewer covariates."
        )


def _project(design: Floats, y: Floats, weights: Floats | None) -> tuple[Basis, Floats, Floats]:
    basis = Basis.of(design, weights)
    require_records(len(y), basis.rank)
    projection, residuals = np.zeros(basis.rank), y
    for _ in range(2):  # A large mean leaves a trace after one pass.
        change = (residuals if weights is None else weights * residuals) @ basis.vectors
        projection, residuals = projection + change, residuals - basis.vectors @ change
    return basis, projection, residuals
