"""Some of a study's samples: the only data that a task is given."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from wgr.genotypes.cohort import Cohort
from wgr.io.fingerprint import fingerprint
from wgr.io.trait import Trait
from wgr.runtime.arrays import Integers


@dataclass(frozen=True, eq=False)
class Part:
    """The records of some samples. Rows and variants are numbered as in the whole `cohort`."""

    cohort: Cohort
    cohort_key: str
    """A digest of the cohort's genotypes, which is too slow to take for every part."""
    trait: Trait

    @cached_property
    def key(self) -> str:
        return fingerprint(self.cohort_key, self.trait)

    @cached_property
    def samples(self) -> Integers:
        return self.trait.samples

    @cached_property
    def owners(self) -> Integers:
        """Each record's place in `samples`."""
        return np.searchsorted(self.samples, self.trait.rows)

    def of_samples(self, rows: Integers) -> Self:
        return replace(self, trait=self.trait.of_samples(rows))

    def genotypes(self, variants: Integers | slice = slice(None)) -> Cohort:
        """A row for each of `samples`."""
        return self.cohort[self.samples, variants]
