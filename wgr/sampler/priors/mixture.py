"""BRR, BayesA, BayesB, BayesC and BayesR: with or without a spike, one variance or many."""

import math

import numpy as np
from numpy.random import Generator

from wgr.runtime.arrays import Floats, Integers
from wgr.sampler.evidence import Slab
from wgr.sampler.priors.base import MarkerPrior, Setting
from wgr.sampler.scales import (
    NO_EVIDENCE,
    SHAPE,
    Density,
    Variances,
    accept,
    vague_scale_prior,
    weak_scale_prior,
)
from wgr.settings.priors import BRR, BayesA, BayesB, BayesC, BayesR, Beta


class Mixture(MarkerPrior):
    """An effect is nonzero with probability `pi`, and then normal with variance from `variances`.

    The weak default is a prior on `pi * scale`, which the genetic variance follows whatever pi is.
    """

    changing = ("variances", "pi", "proportions")

    def __init__(self, settings: BRR | BayesA | BayesB | BayesC | BayesR, setting: Setting) -> None:
        self.pi, self.pi_prior = 1.0, None
        expected_pi = 1.0
        if isinstance(settings, BayesB | BayesC | BayesR):
            given = settings.pi or (Beta(a=6, b=6) if setting.bglr else Beta(a=1, b=1))
            if isinstance(given, Beta):
                self.pi, self.pi_prior = setting.start_pi, given
                expected_pi = given.a / (given.a + given.b)
            else:
                self.pi = expected_pi = given

        self.multipliers, self.proportions, self.concentration = np.ones(1), np.ones(1), 0.0
        if isinstance(settings, BayesR):
            self.multipliers = np.array(settings.multipliers)
            weights = np.array(settings.proportions or [1.0] * self.multipliers.size)
            self.proportions = weights / weights.sum()
            self.concentration = 0.0 if settings.proportions else settings.concentration

        multiplier = float(self.proportions @ self.multipliers)
        expected, df = setting.expected_variance / multiplier, settings.df
        default: float | Density
        if not setting.bglr:
            default = weak_scale_prior(df, expected)
        elif isinstance(settings, BayesA | BayesB):
            default = vague_scale_prior(df, expected / expected_pi)
        else:
            default = (df + 2) * expected / expected_pi
        start = setting.start_variance / multiplier / self.pi
        self.variances = Variances.start(
            settings, setting.n_variants, start, default, tied=not setting.bglr
        )
        self.rescalable = self.variances.rescalable
        self.has_modes = not isinstance(settings, BRR)

    def slab(self) -> Slab:
        return Slab(self.variances.values, self.multipliers, self.proportions, self.pi)

    def update(
        self,
        effects: Floats,
        components: Integers,
        residual_variance: float,
        level: float,
        rng: Generator,
    ) -> None:
        count = int(np.count_nonzero(components))
        if not self.variances.shared:
            self.variances.update_each(effects, components > 0, rng, self.pi / level)
        else:
            if self.multipliers.size > 1:
                own = np.flatnonzero(components > 0)
                squares = float(effects[own] ** 2 @ (1 / self.multipliers)[components[own] - 1])
            else:
                squares = float(effects @ effects / self.multipliers[0])
            self.variances.update_shared(count, squares, rng, self.pi / level)
        if self.concentration:
            counts = np.bincount(components, minlength=self.multipliers.size + 1)[1:]
            self.proportions = rng.dirichlet(self.concentration + counts)
        if self.pi_prior is not None:
            # The power of pi in the tied prior joins the proposal; its exponential is the test.
            tied = self.level_evidence()
            pi = rng.beta(
                self.pi_prior.a + count - tied.shape, self.pi_prior.b + effects.size - count
            )
            if 0 < pi < 1 and accept(-tied.inverse_rate / level * (pi / self.pi - 1), rng):
                self.pi = pi

    def log_ratio(self, factor: float, residual_variance: float, level: float) -> float:
        return self.variances.log_ratio(factor, self.pi / level)

    def rescale(self, factor: float) -> None:
        self.variances.rescale(factor)

    @property
    def has_ridge(self) -> bool:
        """Whether pi and the variances are both learned, and so trade off against each other."""
        return self.pi_prior is not None and self.rescalable

    def ridge_log_ratio(self, factor: float) -> float:
        """The change in log hyperprior, on the log scale, from `slide(factor)`."""
        assert self.pi_prior is not None
        excluded = math.log1p(-self.pi * factor) - math.log1p(-self.pi)
        of_pi = self.pi_prior.a * math.log(factor) + (self.pi_prior.b - 1) * excluded
        return of_pi + (0.0 if self.variances.tied else self.variances.log_ratio(1 / factor))

    def slide(self, factor: float) -> None:
        """Move along the ridge: more effects and smaller ones, for the same genetic variance."""
        self.pi *= factor
        self.variances.rescale(1 / factor)

    def level_evidence(self) -> Density:
        prior = self.variances.scale_prior
        if prior is None or not self.variances.tied:
            return NO_EVIDENCE
        return Density(-SHAPE, 0, prior.rate * self.pi * self.variances.scale)

    def summary(self, residual_variance: float) -> dict[str, float]:
        summary = self.variances.summary()
        if self.pi_prior is not None:
            summary["pi"] = self.pi
        if self.concentration:
            summary |= {f"proportion_{k + 1}": share for k, share in enumerate(self.proportions)}
        return summary
