"""A bootstrap of people for any statistic that is a function of sums over records."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wgr.runtime.arrays import Array, Floats, Integers
from wgr.runtime.threads import parallel_map, slices

_MAX_UNITS = 4096
"""Beyond this many, people are dealt at random into bundles, which are as independent as they
are. That leaves a standard error unbiased, and adds about 1% of noise to it."""
_BATCH = 250


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Resamples of people, who take all their records with them.

    Every call sees the same resamples, so that any two statistics are paired.
    """

    order: Integers
    """The records, unit by unit."""
    starts: Integers
    n_replicates: int
    seed: int

    @classmethod
    def of(cls, people: Array, n_replicates: int = 2000, seed: int = 0) -> Self:
        """Plan the resamples. `people` says whose each record is, as `Trait.rows` does."""
        labels, units = np.unique(people, return_inverse=True)
        if labels.size > _MAX_UNITS:
            units = np.random.default_rng(seed).permutation(labels.size)[units] % _MAX_UNITS
        order = np.argsort(units, kind="stable")
        return cls(order, np.flatnonzero(np.diff(units[order], prepend=-1)), n_replicates, seed)

    def unit_sums(self, values: Floats) -> Floats:
        """Sum `values`, (n_records, k), within each unit that is resampled."""
        return np.add.reduceat(values[self.order], self.starts, axis=0)

    def resample(self, unit_sums: Floats) -> Floats:
        """Totals, (1 + n_replicates, k): the sample's own and then each replicate's."""
        n_units = len(unit_sums)

        def draw(batch: slice) -> Floats:
            size = batch.stop - batch.start
            picks = np.random.default_rng([self.seed, batch.start]).integers(
                n_units, size=(size, n_units)
            )
            picks += n_units * np.arange(size)[:, None]
            counts = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
            return counts.astype(float) @ unit_sums

        replicates = parallel_map(draw, slices(self.n_replicates, _BATCH))
        return np.concatenate([unit_sums.sum(axis=0, keepdims=True), *replicates])

    def sums(self, *columns: Floats) -> Floats:
        """For each column of record values, its total in the sample and in each replicate."""
        return self.resample(self.unit_sums(np.column_stack(columns).astype(float))).T


def interval(values: Floats, level: float = 0.95) -> tuple[Floats, Floats, Floats]:
    """The estimate and its percentile interval, from the sample's row and the replicates' rows.

    Replicates in which the statistic is undefined, for want of cases say, are left out.
    """
    replicates = np.sort(np.where(np.isfinite(values[1:]), values[1:], np.nan), axis=0)
    last = np.maximum(np.isfinite(replicates).sum(axis=0) - 1, 0)
    places = np.rint(np.multiply.outer([(1 - level) / 2, (1 + level) / 2], last)).astype(int)
    low, high = np.take_along_axis(replicates, places, axis=0)
    return values[0], low, high


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """A quotient that is NaN, with no warning, where the denominator is zero."""
    return numerator / np.where(denominator == 0, np.nan, denominator)
