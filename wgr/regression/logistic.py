"""Logistic regression that stays finite when the cases can be told from the controls exactly."""

import numpy as np
from scipy.special import expit

from wgr.regression.basis import Basis
from wgr.regression.fit import Fit
from wgr.runtime.arrays import Floats

_MAX_STEPS = 100
_SETTLED = 1e-10
"""A step that promises to gain less log-likelihood than this is the last."""


def fit_logistic(design: Floats, y: Floats) -> Fit:
    """Regress 0/1 outcomes on the columns of `design` by maximum likelihood.

    Under separation there is no maximum. The coefficients are then Firth's (1993), and the
    log-likelihood is its upper bound, so that likelihood-ratio tests still hold.

    Parameters
    ----------
    design
        (n_records, n_columns), in any units, with the intercept if there is to be one.
    y
        0 or 1 for each record.
    """
    basis = Basis.of(design)
    X = basis.vectors
    coefficients, diverged = maximise_likelihood(X, y)
    log_likelihood = _objective(X, y, coefficients, firth=False)
    if diverged:
        coefficients, _ = maximise_likelihood(X, y, firth=True)
    fitted = X @ coefficients
    estimates = basis.in_design_units(coefficients, np.linalg.inv(_information(X, fitted)))
    return Fit(*estimates, log_likelihood, basis.rank, fitted, np.inf)


def maximise_likelihood(X: Floats, y: Floats, *, firth: bool = False) -> tuple[Floats, bool]:
    """Newton's method on well-scaled columns: the coefficients, and whether they ran off."""
    coefficients = np.zeros(X.shape[1])
    best = _objective(X, y, coefficients, firth)
    for _ in range(_MAX_STEPS):
        log_odds = X @ coefficients
        inverse = np.linalg.pinv(_information(X, log_odds), hermitian=True)
        residuals = y - expit(log_odds)
        if firth:
            leverages = ((X @ inverse) * X).sum(axis=1) * _variances(log_odds)
            residuals += leverages * (0.5 - expit(log_odds))
        score = X.T @ residuals
        step = inverse @ score
        if score @ step < _SETTLED:
            # Under separation the likelihood levels off while some log odds still move by 1 a step.
            return coefficients + step, bool(np.abs(X @ step).max(initial=0) > 0.1)
        while (value := _objective(X, y, coefficients + step, firth)) < best - 1e-12 * abs(best):
            step /= 2
        coefficients, best = coefficients + step, value
    return coefficients, True


def _variances(log_odds: Floats) -> Floats:
    return expit(log_odds) * expit(-log_odds)


def _information(X: Floats, log_odds: Floats) -> Floats:
    return (X.T * _variances(log_odds)) @ X


def _objective(X: Floats, y: Floats, coefficients: Floats, firth: bool) -> float:
    log_odds = X @ coefficients
    penalty = np.linalg.slogdet(_information(X, log_odds))[1] / 2 if firth else 0
    return float(penalty - np.logaddexp(0, (1 - 2 * y) * log_odds).sum())
