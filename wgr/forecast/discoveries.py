"""The mixture of effect sizes behind a study's significant markers, seen and unseen."""

from dataclasses import dataclass

import numpy as np
from scipy.special import erf, expit, softmax

from wgr.forecast.mixture import Mixture, exponential_nodes, power
from wgr.forecast.normal import cutoff_for, density
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError

_MOST_CLASSES, _USUAL_RATIO = 3, 20.0
_FAINTEST_SIGNAL = 0.5
"""A class whose mean n x effect is below this leaves no trace among the discoveries."""


@dataclass(frozen=True)
class Discovery:
    """The study that found the markers."""

    n: float
    alpha: float

    def detection(self, means: Floats) -> Floats:
        """The mean power over each exponential class of effects."""
        cutoff, share = cutoff_for(self.alpha), self._signal_share(means)
        gain = np.exp(-(cutoff**2) * (1 - share) / 2) * erf(cutoff * np.sqrt(share / 2))
        return self.alpha + np.sqrt(share) * gain

    def detected_effect(self, means: Floats) -> Floats:
        """The mean of effect x power over each class."""
        nodes, weights = exponential_nodes()
        effects = np.outer(means, nodes)
        return (effects * power(np.sqrt(self.n * effects), cutoff_for(self.alpha))) @ weights

    def log_density(self, z: Floats, means: Floats) -> Floats:
        """Of a statistic's size `z` (rows) in each class (columns): minus the slope of power."""
        z, share = z[:, None], self._signal_share(means)
        x = z * np.sqrt(share)
        folded = x * erf(x / np.sqrt(2)) + 2 * density(x)
        return np.log((1 - share) * folded) - z**2 * (1 - share) / 2

    def _signal_share(self, means: Floats) -> Floats:
        return self.n * means / (self.n * means + 2)


def fit_mixture(effects: Floats, study: Discovery, *, replicated: bool) -> Mixture:
    """Fit one to three classes by maximum likelihood, and choose among them by BIC.

    The likelihood conditions on discovery, which counts the markers that were missed for lack
    of power. Unless `replicated`, the effects are the discovery study's own estimates; it is
    then the likelihood of their z statistics, which removes the winner's curse.
    """
    z, cutoff = np.sqrt(study.n * effects), cutoff_for(study.alpha)
    if effects.size < 3:
        raise InputError(f"A mixture needs at least 3 discoveries; there are {effects.size}.")
    # Published coefficients and frequencies are rounded, so allow some slack.
    if not replicated and (weak := int((z <= 0.8 * cutoff).sum())):
        raise InputError(
            f"{weak:,} of {z.size:,} discoveries are far from significant at {study.alpha:g} in "
            "a study of this size. List only significant markers, check --trait-sd, or pass "
            "--replicated if the effects come from other samples."
        )
    fits = [
        _fit_classes(effects, study, classes, replicated) for classes in range(1, _MOST_CLASSES + 1)
    ]
    return min(fits, key=lambda fit: fit[0])[1]


def calibrate(mixture: Mixture, study: Discovery, variance: float, markers: float) -> Mixture:
    """Add a class of small effects, so that all classes together explain `variance`.

    The new class is the one that best preserves the number of discoveries and the variance they
    explain. Its effects are up to 20 times smaller than those of the last class, as in the paper,
    or as much smaller as it takes to miss by under one standard error. Two are a conflict.
    """
    added = expit(np.linspace(-5, 10, 3000))[:, None]
    ratios = _USUAL_RATIO ** (np.arange(121) / 40)
    small = mixture.means.min() / ratios
    shares = mixture.counts / mixture.counts.sum()

    def blend(old: Floats, new: Floats) -> Floats:
        return (1 - added) * (shares @ old) + added * new

    causal = variance / blend(mixture.means, small)
    misses = []
    for measure in (study.detection, study.detected_effect):
        own = measure(mixture.means)
        misses.append(np.log(causal * blend(own, measure(small)) / (mixture.counts @ own)))
    miss = np.where(causal <= markers, np.abs(misses).max(axis=0), np.inf)
    hits = mixture.counts @ study.detection(mixture.means)
    errors = miss.min(axis=0) * np.sqrt(hits)
    reach = max(_USUAL_RATIO, ratios[errors <= 1].min(initial=np.inf))
    column = errors[ratios <= reach].argmin()
    row = miss[:, column].argmin()
    if errors[column] > 2:
        raise InputError(
            f"A total variance of {variance:g} conflicts with the {hits:,.0f} discoveries, which "
            f"imply {mixture.variance:.3g} by themselves: no class of small effects among "
            f"{markers:,.0f} markers reconciles them. Check the variance and --markers."
        )
    weights = np.append((1 - added[row]) * shares, added[row])
    return Mixture(causal[row, column] * weights, np.append(mixture.means, small[column]))


def _fit_classes(
    effects: Floats, study: Discovery, classes: int, replicated: bool
) -> tuple[float, Mixture]:
    """The BIC and the fit. Parameters are log means, and log odds of each class among the hits."""
    from scipy.optimize import minimize

    def unpack(logs: Floats) -> tuple[Floats, Floats]:
        means = np.exp(logs[:classes])
        return softmax(np.append(logs[classes:], 0)) / study.detection(means), means

    def deviance(logs: Floats) -> float:
        per_hit, means = unpack(logs)
        densities = (
            -effects[:, None] / means - np.log(means)
            if replicated
            else study.log_density(np.sqrt(study.n * effects), means)
        )
        return float(-2 * np.logaddexp.reduce(densities + np.log(per_hit), axis=1).sum())

    low = np.log(_FAINTEST_SIGNAL / study.n)
    high = np.log(max(effects.max(), 100 / study.n))
    bounds = [(low, high)] * classes + [(-10, 10)] * (classes - 1)
    places = (np.arange(classes) + 0.5) / classes
    starts = [
        np.append(low + (high - low) * places**bend, np.zeros(classes - 1)) for bend in (0.4, 1)
    ]
    fits = [minimize(deviance, start, bounds=bounds, method="L-BFGS-B") for start in starts]
    best = min(fits, key=lambda fit: fit.fun)
    per_hit, means = unpack(best.x)
    order = np.argsort(-means)
    bic = best.fun + (2 * classes - 1) * np.log(effects.size)
    return bic, Mixture(effects.size * per_hit[order], means[order])
