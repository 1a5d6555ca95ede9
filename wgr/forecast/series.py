"""What a forecast starts from: measured accuracies, and the heritability that bounds them."""

from dataclasses import dataclass

import numpy as np

from wgr.runtime.arrays import Floats

_SMALLEST_RISE = 0.05
"""A curve that gains less than this share of its height is flat."""


@dataclass(frozen=True)
class Ceiling:
    """A heritability and its 95% interval, on the scale of the measured R2."""

    mean: float
    low: float
    high: float
    trustworthy: bool = True
    """False if the estimate moved beyond its interval between half and all of the samples."""

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        """Plausible values, each side of the mean spread to match that side of the interval."""
        z = np.clip(rng.standard_normal(size) / 1.96, -1, 1)
        return self.mean + z * np.where(z < 0, self.mean - self.low, self.high - self.mean)


@dataclass(frozen=True)
class Series:
    """R2 at increasing sample sizes."""

    n: Floats
    r2: Floats
    replicates: Floats | None = None
    """Bootstrap replicates (rows) of the points (columns)."""
    ceiling: Ceiling | None = None

    @property
    def bound(self) -> Ceiling | None:
        """The ceiling, unless it is unsteady or the measured R2 has already reached it."""
        ceiling = self.ceiling
        return ceiling if ceiling and ceiling.trustworthy and self.r2.max() < ceiling.low else None

    @property
    def rising(self) -> bool:
        """Whether the trend gains more than the dips, and the test set's noise, could explain."""
        if self.n.size < 2:
            return False
        log_n = np.log(self.n) - np.log(self.n).mean()
        gain = log_n * np.ptp(log_n) / (log_n @ log_n)
        deepest_dip = (np.maximum.accumulate(self.r2) - self.r2).max()
        if self.r2 @ gain <= max(2 * deepest_dip, _SMALLEST_RISE * self.r2.max()):
            return False
        return self.replicates is None or bool(np.quantile(self.replicates @ gain, 0.05) > 0)

    def part(self, points: slice) -> "Series":
        """Some of the points, with their replicates."""
        replicates = None if self.replicates is None else self.replicates[:, points]
        return Series(self.n[points], self.r2[points], replicates, self.ceiling)

    def latest(self) -> "Series":
        """The points from a quarter of the largest size up, and never fewer than three."""
        count = max(3, int((self.n >= 0.24 * self.n[-1]).sum()))
        return self.part(slice(-count, None))
