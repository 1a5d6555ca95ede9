"""The accuracy of whole-genome regression, which fits all markers at once."""

from dataclasses import dataclass

import numpy as np

from wgr.forecast.normal import density
from wgr.forecast.search import solve_rising
from wgr.runtime.arrays import Floats

_STEPS = np.linspace(0, 1, 300)
_MOST_ITERATIONS = 5000


def daetwyler(n: float, h2: float, segments: float) -> float:
    """Daetwyler et al. 2008: each independent segment is estimated against the whole variance."""
    return h2 / (1 + segments / (n * h2))


def quadratic(n: float, h2: float, segments: float) -> float:
    """Ridge regression: as `daetwyler`, but the variance already explained is not noise."""
    load = segments / (n * h2)
    return 2 * h2 / (1 + load + max((1 + load) ** 2 - 4 * h2 * load, 0) ** 0.5)


def goddard_2009(n: float, h2: float, segments: float, population_size: float) -> float:
    """Goddard 2009, which averages over the allele frequencies of a neutral population."""
    if np.isinf(n):
        return h2
    load = segments / (n * h2 * np.log(2 * population_size))
    root = np.sqrt(1 + 2 * load)
    return float(h2 * (1 - load / root * np.log1p((root + 1) / load)))


def goddard_2011(n: float, total_h2: float, segments: float, markers: float) -> float:
    """Goddard et al. 2011: a finite panel tags only part of the total heritability."""
    return daetwyler(n, total_h2 * markers / (markers + segments), segments)


@dataclass(frozen=True)
class Spectrum:
    """Eigenvalues of the markers' correlation matrix, or of a sample of its blocks."""

    eigenvalues: Floats
    markers: float

    @property
    def segments(self) -> float:
        """The effective number of independent segments, which sets the curve's first slope."""
        return float(self.markers * self.eigenvalues.sum() / (self.eigenvalues @ self.eigenvalues))

    def ridge(self, n: float, h2: float) -> float:
        """R2 of ridge regression."""
        if np.isinf(n):
            return h2
        shares = self.eigenvalues / self.eigenvalues.sum()
        signals = n * h2 * self.eigenvalues / self.markers

        def excess(r2: float) -> float:
            return float(r2 - h2 * shares @ (signals / (signals + 1 - r2)))

        return solve_rising(excess, 0, 0, h2)

    def segments_at(self, n: float, h2: float) -> float:
        """The number of equal segments on which ridge regression does as well at this n."""
        if np.isinf(n):
            return self.markers
        r2 = self.ridge(n, h2)
        equal = n * h2 * (h2 - r2) / (r2 * max(1 - r2, 1e-12))
        return float(np.clip(equal, self.segments, self.markers))


@dataclass(frozen=True)
class Architecture:
    """Markers whose effects are a mixture of normals, or zero."""

    markers: float
    h2: float
    fractions: Floats
    """The share of markers in each causal class."""
    shares: Floats
    """The share of the heritability in each."""

    @property
    def variances(self) -> Floats:
        return self.h2 * self.shares / (self.markers * self.fractions)

    @property
    def effective_fraction(self) -> float:
        """The causal fraction of the single normal class with the same kurtosis."""
        return min(float(1 / (self.shares**2 / self.fractions).sum()), 1.0)

    def in_segments(self, segments: float) -> "Architecture":
        """Group linked markers into segments, each in the class of its largest effect."""
        order = np.argsort(-self.variances)
        free = np.maximum(1 - np.cumsum(self.fractions[order]), 0) ** (self.markers / segments)
        fractions = -np.diff(free, prepend=1)
        # A class left with few segments of its own joins those of larger effects.
        classes: list[Floats] = []
        for own in np.column_stack([fractions, self.shares[order]]):
            while classes and own[1] * classes[-1][0] >= classes[-1][1] * own[0]:
                own = own + classes.pop()
            classes.append(own)
        return Architecture(segments, self.h2, *np.transpose(classes))

    def marginal(self, n: float, explained: float = 0.0) -> float:
        """R2 of the best marker-by-marker shrinkage, when `explained` is no longer noise."""
        if np.isinf(n):
            return self.h2
        signal = np.append(self.variances, 0)
        weights = np.append(self.fractions, max(1 - self.fractions.sum(), 0))
        sds = np.sqrt(signal + max(1 - explained, 1e-12) / n)
        scale, top = sds[weights > 0].min(), 9 * sds.max()
        u = _STEPS * np.arcsinh(top / scale)
        y = scale * np.sinh(u)
        mass = density(y[:, None] / sds) * weights / sds
        height = (y * (mass @ (signal / sds**2))) ** 2 / np.maximum(mass.sum(axis=1), 1e-300)
        # The integrand vanishes at both ends, so the trapezoid rule is a plain sum.
        return min(float(2 * self.markers * scale * u[1] * (height @ np.cosh(u))), self.h2)

    def joint(self, n: float, start: float = 0.0) -> float:
        """R2 of the Bayes-optimal joint fit: the fixed point of `marginal` nearest `start`."""
        r2 = start
        for _ in range(_MOST_ITERATIONS):
            previous, r2 = r2, self.marginal(n, r2)
            if abs(r2 - previous) < 1e-10:
                break
        return r2
