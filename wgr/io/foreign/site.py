"""One variant as any format gives it, and the hard calls that follow from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from wgr.runtime.arrays import Array, Flags, Floats

_ROUNDING = 2e-5
"""Allows for single precision, so that a dosage written 0.1 is within 0.1 of zero."""


@dataclass(frozen=True, eq=False)
class Site:
    """A variant with two alleles."""

    label: tuple[str, int, str, str, str]
    """Chromosome, position, id, the counted allele and the other."""
    dosages: Floats
    """Expected copies, 0 to 2 whatever the ploidy; NaN where missing."""
    probabilities: Floats | None = None
    """(n_samples, 3), if the file has them: of 0, 1 and 2 copies."""
    stated_quality: float | None = None
    haploid: Flags | bool = False

    def calls(self, certainty: float) -> Array:
        """The likeliest genotypes as int8, with -1 for those missing or less than certain."""
        spacing = np.float32(1) + self.haploid
        best = spacing * np.rint(self.dosages / spacing)
        chance = 1 - np.abs(self.dosages - best) / spacing
        if self.probabilities is not None:
            none, one, two = self.probabilities.T
            known, highest = ~np.isnan(one), np.maximum(np.maximum(none, one), two)
            best = np.where(
                known, np.where(none == highest, 0, np.where(one == highest, 1, 2)), best
            )
            chance = np.where(known, highest, chance)
        return np.where(chance >= certainty - _ROUNDING, best, -1).astype(np.int8)

    def quality(self) -> float:
        """The file's own imputation R2, or else IMPUTE's INFO or, from dosages alone, MaCH's R2."""
        if self.stated_quality is not None:
            return self.stated_quality
        dosages = self.dosages[~np.isnan(self.dosages)].astype(float)
        mean = dosages.mean() if dosages.size else 0.0
        expected = mean * (1 - mean / 2)
        if expected <= 0:
            return 1.0
        if self.probabilities is not None:
            _, one, two = self.probabilities.T
            return float(1 - np.nanmean(one + 4 * two - (one + 2 * two) ** 2) / expected)
        return 1.0 if (dosages == np.rint(dosages)).all() else float(dosages.var() / expected)


class Source(NamedTuple):
    """An open file."""

    samples: pd.DataFrame
    """Columns of a fam file."""
    n_variants: int | None
    sites: Iterator[Site | None]
    """None stands for a variant with more than two alleles."""
