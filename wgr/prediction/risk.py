"""Measures for a binary trait. Each is the sample's value followed by the bootstrap's."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit, xlogy

from wgr.prediction.bootstrap import Bootstrap, ratio
from wgr.prediction.fits import TraitFit
from wgr.runtime.arrays import Floats


def nagelkerke_r2(model: TraitFit, bootstrap: Bootstrap) -> Floats:
    """Nagelkerke's (1991) R2 against the intercept alone."""
    y = model.trait.values
    own = -np.logaddexp(0, (1 - 2 * y) * model.fit.fitted)
    # Under separation the fitted log odds are shrunk, but the fit knows the likelihood's bound.
    own *= model.fit.log_likelihood / own.sum()
    n, cases, log_likelihood = bootstrap.sums(np.ones_like(y), y, own)
    share = cases / n
    null = xlogy(share, share) + xlogy(1 - share, 1 - share)
    return ratio(np.expm1(2 * (null - log_likelihood / n)), np.expm1(2 * null))


def risks(model: TraitFit, prevalence: float | None) -> Floats:
    """Each record's risk in the population that the cases and controls were drawn from."""
    shift = logit(prevalence) - logit(model.trait.values.mean()) if prevalence else 0
    return expit(model.fit.fitted + shift)


def discrimination_slope(model: TraitFit, prevalence: float | None, bootstrap: Bootstrap) -> Floats:
    """The cases' mean risk less the controls'. Its change between two models is the IDI.

    Each replicate takes a Newton step towards its own fit: intervals that hold the risks fixed
    are too narrow (Kerr et al. 2011).
    """
    y, risk = model.trait.values, risks(model, prevalence)
    slopes = np.where(y == 1, 1 / y.sum(), -1 / (1 - y).sum()) * risk * (1 - risk)
    refit = model.influence @ (slopes @ model.design)
    if prevalence:
        refit -= slopes.sum() * (y - y.mean()) / (y.size * y.var())
    (steps,) = bootstrap.sums(refit)
    among_cases, among_controls = _class_means(y, risk, bootstrap)
    return among_cases - among_controls + steps - steps[0]


def reclassification(
    y: Floats, old: Floats, new: Floats, thresholds: Sequence[float], bootstrap: Bootstrap
) -> dict[str, Floats]:
    """Net reclassification from `old` risks to `new`: continuous, and across any thresholds."""
    moves = {"nri": np.sign(new - old) * ~np.isclose(new, old, rtol=1e-9, atol=0)}
    if thresholds:
        edges = np.sort(thresholds)
        moves["categorical_nri"] = np.sign(np.digitize(new, edges) - np.digitize(old, edges))
    measures: dict[str, Floats] = {}
    for name, move in moves.items():
        up, wrongly_up = _class_means(y, move, bootstrap)
        measures |= {name: up - wrongly_up, f"{name}_cases": up, f"{name}_controls": -wrongly_up}
    return measures


def risk_calibration(y: Floats, probability: Floats, bootstrap: Bootstrap) -> dict[str, Floats]:
    """The mean predicted risk beside the share of cases, and the mean squared error."""
    n, *sums = bootstrap.sums(np.ones_like(y), probability, y, (y - probability) ** 2)
    return dict(zip(("mean_risk", "case_share", "brier_score"), sums / n, strict=True))


def roc_curve(y: Floats, score: Floats) -> pd.DataFrame:
    """Sensitivity on a fixed grid of false positive rates, which singles out no record."""
    ranks = np.unique(-score, return_inverse=True)[1]
    false, true = (np.cumsum(np.bincount(ranks + 1, own)) / own.sum() for own in (1 - y, y))
    grid = np.linspace(0, 1, 101)
    return pd.DataFrame({"false_positive_rate": grid, "sensitivity": np.interp(grid, false, true)})


def _class_means(y: Floats, values: Floats, bootstrap: Bootstrap) -> tuple[Floats, Floats]:
    cases, controls, *sums = bootstrap.sums(y, 1 - y, y * values, (1 - y) * values)
    return ratio(sums[0], cases), ratio(sums[1], controls)
