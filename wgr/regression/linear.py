"""Least squares."""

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
    n, basis = len(y), Basis.of(design, weights)
    require_records(n, basis.rank)
    weights = np.ones(n) if weights is None else weights
    projection = basis.vectors.T @ (weights * y)
    fitted = basis.vectors @ projection
    squares = max(weights @ (y - fitted) ** 2, np.finfo(float).tiny)
    covariance = np.eye(basis.rank) * squares / (n - basis.rank)
    log_likelihood = (np.log(weights).sum() - n * (np.log(2 * np.pi * squares / n) + 1)) / 2
    estimates = basis.in_design_units(projection, covariance)
    return Fit(*estimates, float(log_likelihood), basis.rank + 1, fitted, n - basis.rank)


def require_records(n_records: int, n_coefficients: int) -> None:
    """Refuse a model that leaves nothing to estimate its error from."""
    if n_records <= n_coefficients:
        raise InputError(
            f"{n_records:,} records are too few to estimate {n_coefficients:,} coefficients. "
            "Use more samples or fewer covariates."
        )
