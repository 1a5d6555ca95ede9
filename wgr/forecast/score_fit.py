"""The genetic model behind scores observed at several thresholds (Palla and Dudbridge 2015)."""

import logging
from itertools import product

import numpy as np

from wgr.forecast.score import Score
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError

log = logging.getLogger(__name__)


def fit_score(
    markers: float,
    n: float,
    p: Floats,
    p_above: Floats,
    r2: Floats,
    *,
    h2: float | None = None,
    pi0: float | None = None,
    free_covariance: bool = False,
) -> Score:
    """Fit whichever of `h2` and `pi0` is not given, and if asked the covariance.

    A score's test statistic is proportional to sqrt(R2 / (1 - R2)) and has unit variance, so
    least squares on that scale maximises the product of the scores' likelihoods.
    """
    from scipy.optimize import least_squares

    # Each unknown is searched as a logarithm, between its lower bound and 1.
    wanted = {"h2": h2 is None, "causal": pi0 is None, "limit": free_covariance}
    names = [name for name, free in wanted.items() if free]
    lowest = [np.log(1 / (markers + 1) if name == "causal" else 1e-6) for name in names]
    if not names:
        raise InputError("Nothing is left to fit to the observed scores: leave out --h2 or --pi0.")
    if len(set(zip(p, p_above, strict=True))) < len(names):
        raise InputError(f"Fitting {len(names)} parameters needs scores at as many thresholds.")

    def model(logs: Floats) -> Score:
        own = dict(zip(names, np.exp(logs).tolist(), strict=True))
        heritability = own["h2"] if h2 is None else h2
        # `limit` is the R2 of infinite training, covariance^2 / h2, which cannot exceed 1.
        covariance = (own["limit"] * heritability) ** 0.5 if free_covariance else None
        return Score(markers, heritability, 1 - own["causal"] if pi0 is None else pi0, covariance)

    def misfit(logs: Floats) -> Floats:
        return _signal(model(logs).accuracy(n, p, p_above)[0]) - _signal(r2)

    starts = product(*([share * low for share in (0.1, 0.3, 0.6)] for low in lowest))
    fits = [least_squares(misfit, start, bounds=(lowest, 0), gtol=1e-12) for start in starts]
    best = min(fits, key=lambda fit: fit.cost)
    if (best.x[[name != "causal" for name in names]] > -1e-3).any():
        log.warning("The fit stopped at a variance of 1: these scores do not determine h2.")
    return model(best.x)


def _signal(r2: Floats) -> Floats:
    return np.sqrt(r2 / np.maximum(1 - r2, 1e-12))
