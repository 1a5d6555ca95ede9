"""The Bayesian lasso of Park and Casella: each effect's variance is exponential."""

import numpy as np
from numpy.random import Generator

from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.jit import kernel
from wgr.sampler.evidence import Slab
from wgr.sampler.priors.base import MarkerPrior, Setting
from wgr.sampler.scales import NO_EVIDENCE, SHAPE, Density
from wgr.settings.priors import Gamma, Lasso

_ONE = np.ones(1)


@kernel
def draw_variances(effects: Floats, mean: float, normals: Floats, uniforms: Floats) -> Floats:
    """Reciprocal inverse Gaussian draws, in a form that survives effects near zero."""
    variances, unit = np.empty(effects.size), np.sqrt(mean / 2)
    for j in range(effects.size):
        centre, spread = abs(effects[j]) * unit, normals[j] ** 2 * (mean / 4)
        root = centre + spread + np.sqrt(spread * (spread + 2 * centre))
        variances[j] = root if uniforms[j] * (root + centre) < root else centre * centre / root
    return variances


class DoubleExponential(MarkerPrior):
    """The variances have a `mean` of 2 / lambda2 times the residual variance.

    Holding the variances themselves, not their ratios to the residual variance, gives the same
    posterior and frees the residual variance to move. The weak default is a prior on the mean.
    """

    changing = ("variances", "mean")

    def __init__(self, settings: Lasso, setting: Setting) -> None:
        guess = setting.trait_variance / setting.expected_variance
        vague = Gamma(shape=SHAPE, rate=(SHAPE - 1) / guess)
        self.lambda2 = settings.lambda2 or (vague if setting.bglr else None)
        self.rate = 6 / (7 * setting.expected_variance)  # The same prior mean as BRR's.
        self.rescalable = not isinstance(self.lambda2, float)
        self.mean = setting.start_variance
        self.variances = np.full(setting.n_variants, self.mean)

    def slab(self) -> Slab:
        return Slab(self.variances, _ONE, _ONE, 1.0)

    def update(
        self,
        effects: Floats,
        components: Integers,
        residual_variance: float,
        level: float,
        rng: Generator,
    ) -> None:
        if isinstance(self.lambda2, float):
            self.mean = 2 * residual_variance / self.lambda2
        normals, uniforms = rng.standard_normal(effects.size), rng.random(effects.size)
        self.variances = draw_variances(effects, self.mean, normals, uniforms)
        if self.rescalable:
            evidence = Density(-effects.size, 0, float(self.variances.sum()))
            self.mean = self._prior(residual_variance, level).times(evidence).draw(self.mean, rng)

    def _prior(self, residual_variance: float, level: float) -> Density:
        if isinstance(self.lambda2, Gamma):
            return Density(-self.lambda2.shape, 0, 2 * self.lambda2.rate * residual_variance)
        return Density(SHAPE, self.rate / level)

    def log_ratio(self, factor: float, residual_variance: float, level: float) -> float:
        return self._prior(residual_variance, level).log_ratio(self.mean, factor)

    def rescale(self, factor: float) -> None:
        self.mean *= factor
        self.variances *= factor

    def level_evidence(self) -> Density:
        return NO_EVIDENCE if self.lambda2 else Density(-SHAPE, 0, self.rate * self.mean)

    def residual_evidence(self) -> Density:
        if isinstance(self.lambda2, Gamma):
            return Density(self.lambda2.shape, 2 * self.lambda2.rate / self.mean)
        if self.lambda2:
            return Density(-self.variances.size, 0, float(self.variances.sum()) * self.lambda2 / 2)
        return NO_EVIDENCE

    def summary(self, residual_variance: float) -> dict[str, float]:
        return {"lambda2": 2 * residual_variance / self.mean} if self.rescalable else {}
