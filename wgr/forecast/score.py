"""Thresholded polygenic scores, alone or with an environmental score (Dudbridge et al. 2018).

Sample sizes are those of a quantitative trait; `Disease.information` converts a disease's.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wgr.forecast.normal import Numbers, cutoff_for, density, tail
from wgr.forecast.search import best_threshold
from wgr.runtime.errors import InputError

_TINY = 1e-300


@dataclass(frozen=True)
class Environment:
    """A calibrated non-genetic score, itself partly heritable."""

    r2: float
    h2: float = 0.0
    rho: float = 0.0
    """Its genetic correlation with the trait."""
    combine: Literal["ls", "sum"] = "ls"

    @classmethod
    def midparent(cls, h2: float, total_h2: float, combine: Literal["ls", "sum"]) -> "Environment":
        """The mean of the parents' phenotypes, when relatives share genes and nothing else."""
        return cls(total_h2**2 / 2, h2, 0.5**0.5, combine)

    def genetic_covariance(self, h2: float) -> float:
        """The part of its covariance with the trait that runs through the markers."""
        return self.rho * (h2 * self.r2 * self.h2) ** 0.5

    def check(self, h2: float) -> None:
        """Refuse a score whose non-genetic part would correlate above 1 with the trait's."""
        needed = abs(self.r2 - self.genetic_covariance(h2))
        allowed = ((1 - h2) * self.r2 * (1 - self.h2)) ** 0.5
        if needed > allowed + 1e-12:
            raise InputError(
                f"An environmental score with R2 {self.r2:.3g}, heritability {self.h2:.3g} and "
                f"genetic correlation {self.rho:.3g} is impossible when h2 is {h2:.3g}: it needs a "
                f"non-genetic covariance of {needed:.3g} with the trait, and at most {allowed:.3g} "
                "is left. Lower --env-r2 or --env-h2, or change --rho."
            )


@dataclass(frozen=True)
class Score:
    """Independent markers, a fraction `pi0` of them null and the rest with normal effects."""

    markers: float
    h2: float
    pi0: float
    covariance: float | None = None
    """The genetic covariance of the training and target traits; by default they are the same."""
    environment: Environment | None = None

    def accuracy(self, n: float, p: Numbers, p_above: Numbers = 0.0) -> tuple[Numbers, Numbers]:
        """R2 of the markers with p-values between `p_above` and `p`, plus any environment.

        Also returns the calibrated score's covariance with the environmental score.
        """
        kept, variance = self._moments(n, cutoff_for(p))
        excluded = self._moments(n, cutoff_for(np.maximum(p_above, _TINY)))
        # With infinite samples every causal marker has a p-value of zero.
        above = np.greater(p_above, 0)
        return self._combine(kept - above * excluded[0], variance - above * excluded[1])

    def best_p(self, n: float) -> float:
        """The p-value threshold that gives the highest R2."""
        return best_threshold(lambda cutoff: self._combine(*self._moments(n, cutoff))[0])

    def selected(self, n: float, p: float, p_above: float = 0.0) -> tuple[float, float]:
        """The expected numbers of null and of causal markers in the score."""
        power = [2 * tail(cutoff_for(own) / self._spread(n)) if own else 0 for own in (p, p_above)]
        null = self.markers * self.pi0
        return null * (p - p_above), float((self.markers - null) * (power[0] - power[1]))

    def _spread(self, n: float) -> float:
        """The SD of a causal marker's z statistic."""
        return (1 + n * self.h2 / (self.markers * (1 - self.pi0))) ** 0.5

    def _moments(self, n: float, cutoff: Numbers) -> tuple[Numbers, Numbers]:
        """The share of the genetic covariance that passes the cutoff, and the score's variance."""
        kept = _tail_square(cutoff / self._spread(n))
        noise = self.markers / n * (self.pi0 * _tail_square(cutoff) + (1 - self.pi0) * kept)
        return kept, self.h2 * kept + noise

    def _combine(self, kept: Numbers, variance: Numbers) -> tuple[Numbers, Numbers]:
        with_trait = kept * (self.h2 if self.covariance is None else self.covariance)
        other = self.environment
        if other is None:
            return with_trait**2 / np.maximum(variance, _TINY), 0.0
        shared = kept * other.genetic_covariance(self.h2)
        if other.combine == "ls":
            own_variance = np.maximum(variance - shared**2 / other.r2, 1e-14)
            return other.r2 + (with_trait - shared) ** 2 / own_variance, other.r2
        slope = (with_trait + other.r2) / (variance + other.r2 + 2 * shared)
        return slope * (with_trait + other.r2), slope * (shared + other.r2)


def _tail_square(x: Numbers) -> Numbers:
    """E[z^2; |z| > x] for a standard normal z."""
    return 2 * (tail(x) + x * density(x))
