"""Thresholded scores under any distribution of effect sizes (Chatterjee et al. 2013).

An effect is the square of a coefficient per genotype SD. For a disease the coefficients are log
odds ratios, n is cases x controls / (cases + controls), and "R2" is the variance of log risk.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from wgr.forecast.normal import Numbers, cutoff_for, density, tail
from wgr.forecast.search import best_threshold
from wgr.runtime.arrays import Floats

Rule = Literal["hard", "soft"]


@dataclass(frozen=True)
class Mixture:
    """Classes of causal markers, each with exponentially distributed effects."""

    counts: Floats
    means: Floats

    @property
    def variance(self) -> float:
        return float(self.counts @ self.means)

    def among(self, markers: float) -> "Panel":
        """These markers in a panel whose others are null."""
        effects, weights = exponential_nodes()
        return Panel(
            markers, np.outer(self.means, effects).ravel(), np.outer(self.counts, weights).ravel()
        )


@dataclass(frozen=True)
class Panel:
    """Independent markers, of which `counts` have each of `effects` and the rest none."""

    markers: float
    effects: Floats
    counts: Floats

    def r2(self, n: float, alpha: float, rule: Rule = "hard") -> float:
        """R2 of a score that drops (`hard`) or lasso-shrinks (`soft`) estimates at level alpha."""
        return float(self._r2(n, np.array([cutoff_for(alpha)]), rule)[0])

    def best_alpha(self, n: float, rule: Rule = "hard") -> float:
        """The significance level that gives the highest R2."""
        return best_threshold(lambda cutoffs: self._r2(n, cutoffs, rule))

    def _r2(self, n: float, cutoffs: Floats, rule: Rule) -> Floats:
        if np.isinf(n):
            return np.full(cutoffs.size, self.counts @ self.effects)
        z = np.sqrt(n * np.append(self.effects, 0))
        counts = np.append(self.counts, max(self.markers - self.counts.sum(), 0))
        mean, square = _estimate_moments(z, cutoffs[:, None], rule)
        return ((z * mean) @ counts) ** 2 / np.maximum(n * (square @ counts), 1e-300)


def rare_variant_panels(
    genes: float, causal_genes: float, per_gene: float, causal_per_gene: float, h2: float
) -> tuple[Panel, Panel]:
    """Equally frequent variants with equal effects: tested one by one, and collapsed by gene."""
    causal = causal_genes * causal_per_gene
    effect = np.array([h2 / causal])
    return (
        Panel(genes * per_gene, effect, np.array([causal])),
        Panel(genes, effect * causal_per_gene**2 / per_gene, np.array([causal_genes])),
    )


def power(z: Numbers, cutoff: Numbers) -> Numbers:
    """The chance that a statistic with mean `z` passes a two-sided cutoff."""
    return tail(cutoff - z) + tail(cutoff + z)


@cache
def exponential_nodes() -> tuple[Floats, Floats]:
    """Nodes and weights that average over a unit exponential, spaced on its square root."""
    # Ten panels of 40 nodes are as exact as one of 400, whose nodes take far longer to find.
    nodes, weights = np.polynomial.legendre.leggauss(40)
    width = 0.65
    roots = width * (np.arange(10)[:, None] + (nodes + 1) / 2)
    return (roots**2).ravel(), (width * weights * roots * np.exp(-(roots**2))).ravel()


def _estimate_moments(z: Floats, cutoff: Floats, rule: Rule) -> tuple[Floats, Floats]:
    """The mean and mean square of a thresholded statistic whose expectation is `z`."""
    near, far = cutoff - z, cutoff + z
    tails, heights = (tail(near), tail(far)), (density(near), density(far))
    if rule == "hard":
        passes = tails[0] + tails[1]
        return (
            z * passes + heights[0] - heights[1],
            (1 + z**2) * passes + far * heights[0] + near * heights[1],
        )
    upper, lower = heights[0] - near * tails[0], heights[1] - far * tails[1]
    return upper - lower, tails[0] - near * upper + tails[1] - far * lower
