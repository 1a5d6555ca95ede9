"""Variances and the scales above them: their conditional draws, and the cost of rescaling them."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from wgr.runtime.arrays import Flags, Floats
from wgr.sampler.state import Stateful
from wgr.settings.priors import BayesA, BayesB, Gamma, Variance

SHAPE = 1.1
"""The shape of every default gamma prior: almost flat near zero, with a mode above it."""
RIVALS = 64
"""How many draws `mirror` ranks a value among."""
_RENEWAL = 8
"""One in so many excluded effects gets a new variance at each sweep: enough, and much cheaper."""


class Density(NamedTuple):
    """The density `x ** shape * exp(-rate * x - inverse_rate / x)` of log x.

    It covers the gamma, the inverse gamma and their product: every scale's conditional is one.
    """

    shape: float = 0.0
    rate: float = 0.0
    inverse_rate: float = 0.0

    def times(self, other: "Density") -> "Density":
        return Density(self[0] + other[0], self[1] + other[1], self[2] + other[2])

    def log_ratio(self, x: float, factor: float) -> float:
        """How the log density changes from `x` to `x * factor`."""
        growth, decay = self.rate * x * (factor - 1), self.inverse_rate / x * (1 / factor - 1)
        return self.shape * math.log(factor) - growth - decay

    def draw(self, current: float, rng: Generator) -> float:
        """The next value: a gamma draw, a mirrored inverse gamma, or a slice-sampling step."""
        if not self.inverse_rate:
            return rng.standard_gamma(self.shape) / self.rate
        if not self.rate:
            return mirror(current, self.inverse_rate / rng.standard_gamma(-self.shape, RIVALS))
        level, low = -rng.standard_exponential(), -rng.random()
        high = low + 1
        while self.log_ratio(current, math.exp(low)) > level:
            low -= 1
        while self.log_ratio(current, math.exp(high)) > level:
            high += 1
        while self.log_ratio(current, math.exp(step := rng.uniform(low, high))) < level:
            low, high = (step, high) if step < 0 else (low, step)
        return current * math.exp(step)


NO_EVIDENCE = Density()


def mirror(current: float, rivals: Floats) -> float:
    """Neal's ordered over-relaxation: the value whose rank is the opposite of `current`'s.

    It is reversible for the distribution that the `rivals` were drawn from, and moves twice as
    far as one draw would. Two in a row, with nothing redrawn between them, undo each other.
    """
    ordered = rivals.copy()
    ordered.sort()
    rank = int(ordered.searchsorted(current))
    opposite = ordered.size - rank
    return current if opposite == rank else ordered.item(opposite - (opposite > rank))


def accept(log_ratio: float, rng: Generator) -> bool:
    """The Metropolis-Hastings decision."""
    return log_ratio > -rng.standard_exponential()


@dataclass(eq=False)
class Variances(Stateful):
    """Variances that are each `scale` over a chi-square: one for each effect, or one for all."""

    changing = ("values", "scale")

    values: Floats
    shared: bool
    df: float
    scale: float
    scale_prior: Density | None
    """None holds the scale fixed."""
    fixed: bool = False
    tied: bool = False
    """Whether `scale_prior` is that of `scale * tie`, with the tie given by the caller."""

    @classmethod
    def start(
        cls,
        settings: Variance | BayesA | BayesB,
        size: int,
        value: float,
        default: float | Density,
        tied: bool = False,
    ) -> Self:
        """Start at `value`, with a `default` scale or prior on it, unless the settings give one."""
        shared, given = isinstance(settings, Variance), settings.scale
        held = settings.variance if isinstance(settings, Variance) else None
        chosen = Density(given.shape, given.rate) if isinstance(given, Gamma) else given or default
        values = np.full(1 if shared else size, float(held or value))
        if isinstance(chosen, Density):
            prior, scale = None if held else chosen, value * settings.df
        else:
            prior, scale = None, chosen
        tied = tied and prior is default
        return cls(values, shared, settings.df, scale, prior, held is not None, tied)

    @property
    def value(self) -> float:
        return self.values.item(0)

    @property
    def rescalable(self) -> bool:
        """Many variances under a fixed scale would reject every joint move."""
        return self.scale_prior is not None or (self.shared and not self.fixed)

    def update_shared(
        self,
        count: int,
        squares: float,
        rng: Generator,
        tie: float = 1.0,
        evidence: Density = NO_EVIDENCE,
    ) -> None:
        """Redraw the one variance, given `count` normal deviates' sum of `squares`."""
        if not self.fixed:
            conditional = Density(-(self.df + count) / 2, 0, (self.scale + squares) / 2)
            self.values[0] = conditional.times(evidence).draw(self.value, rng)
            self._update_scale(1, 1 / self.value, rng, tie)

    def update_each(self, effects: Floats, included: Flags, rng: Generator, tie: float) -> None:
        """Redraw the variances. Those of excluded effects follow the scale, and do not hold it."""
        own = slice(None) if np.count_nonzero(included) == effects.size else included.nonzero()[0]
        squares, before = effects[own] ** 2, self.scale
        informed = (self.scale + squares) / rng.chisquare(self.df + 1, squares.size)
        self._update_scale(squares.size, float((1 / informed).sum()), rng, tie)
        if squares.size < effects.size:
            self.values *= self.scale / before
            renewed = self.values[int(_RENEWAL * rng.random()) :: _RENEWAL]
            renewed[:] = self.scale / rng.chisquare(self.df, renewed.size)
        self.values[own] = informed

    def _update_scale(self, count: int, inverses: float, rng: Generator, tie: float) -> None:
        if (prior := self.scale_prior) is not None:
            rate = prior.rate * (tie if self.tied else 1) + inverses / 2
            self.scale = Density(prior.shape + count * self.df / 2, rate).draw(self.scale, rng)

    def log_ratio(self, factor: float, tie: float = 1.0) -> float:
        """The change in log prior, on the log scale, from `rescale(factor)`."""
        if self.scale_prior is None:
            return Density(-self.df / 2, 0, self.scale / 2).log_ratio(self.value, factor)
        return self.scale_prior.log_ratio(self.scale * (tie if self.tied else 1), factor)

    def rescale(self, factor: float) -> None:
        self.values *= factor
        if self.scale_prior is not None:
            self.scale *= factor

    def summary(self) -> dict[str, float]:
        variance = {"variance": self.value} if self.shared else {}
        return variance | ({} if self.scale_prior is None else {"scale": self.scale})


def weak_scale_prior(df: float, variance: float) -> Density:
    """The default prior of a scale with variances expected near `variance`; it reaches zero."""
    return Density(SHAPE, 2 / ((df + 2) * variance))


def vague_scale_prior(df: float, variance: float) -> Density:
    """A prior whose mode is the scale that puts its variances' mode at `variance`."""
    return Density(SHAPE, (SHAPE - 1) / ((df + 2) * variance))
