"""A random effect: one normal value for each level of a factor."""

import numpy as np
from numpy.random import Generator

from wgr.runtime.arrays import Floats, Integers
from wgr.sampler.problem import Problem
from wgr.sampler.scale_move import scale_move
from wgr.sampler.scales import Variances, weak_scale_prior
from wgr.sampler.state import Stateful


class RandomEffect(Stateful):
    changing = ("effects", "variances")

    def __init__(self, problem: Problem, levels: Integers) -> None:
        self.problem, self.levels = problem, levels
        self.weights = np.bincount(levels, problem.weighted(np.ones(levels.size)))
        self.effects = np.zeros(self.weights.size)
        settings, shares = problem.priors.random, np.bincount(levels) / levels.size
        expected = problem.expected_variance(settings) / float(1 - shares @ shares)
        bglr = problem.priors.defaults == "bglr"
        default = (settings.df + 2) * expected if bglr else weak_scale_prior(settings.df, expected)
        self.variances = Variances.start(settings, 1, expected, default)

    def update(self, residual: Floats, residual_variance: float, rng: Generator) -> None:
        """Redraw the effects and their variance, updating `residual`."""
        totals = np.bincount(self.levels, self.problem.weighted(residual))
        precision = self.weights + residual_variance / self.variances.value
        noise = np.sqrt(residual_variance / precision) * rng.standard_normal(precision.size)
        drawn = (totals + self.weights * self.effects) / precision + noise
        residual -= (drawn - self.effects)[self.levels]
        self.effects = drawn
        self.variances.update_shared(drawn.size, float(drawn @ drawn), rng)
        if self.variances.rescalable:
            weights = self.problem.weights
            per_record = (1.0 if weights is None else weights) / residual_variance
            scale_move(self, drawn[self.levels], residual, per_record, rng)

    def shift(self, rng: Generator) -> float:
        """Redraw the effects' common mean, and return how much the intercept must take over."""
        spread = (self.variances.value / self.effects.size) ** 0.5
        excess = float(self.effects.mean()) + spread * rng.standard_normal()
        self.effects = self.effects - excess
        return excess

    def log_ratio(self, factor: float) -> float:
        return self.variances.log_ratio(factor)

    def rescale(self, c: float) -> None:
        self.effects = self.effects * c
        self.variances.rescale(c * c)
