"""A trait's complete records, aligned with a cohort."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from wgr.runtime.arrays import Array, Floats, Integers


@dataclass(frozen=True, eq=False)
class Trait:
    """One row for each record that has every value. A sample may have several, or none."""

    name: str
    rows: Integers
    """Each record's row in the cohort, in non-decreasing order."""
    values: Floats
    """0 and 1 for a binary trait."""
    covariates: pd.DataFrame
    """Float or text columns."""
    factors: pd.DataFrame
    """Text columns that are not covariates: random effects, groups and folds."""
    weights: Floats | None = None
    levels: tuple[str, str] | None = None
    """How the file wrote control and case, for a binary trait."""

    @property
    def binary(self) -> bool:
        return self.levels is not None

    @property
    def samples(self) -> Integers:
        """The cohort rows that have a record."""
        return self.rows[np.diff(self.rows, prepend=-1) != 0]

    def __len__(self) -> int:
        return self.rows.size

    def of_samples(self, samples: Array) -> Self:
        """The records of these cohort rows."""
        own = np.isin(self.rows, samples)
        return replace(
            self,
            rows=self.rows[own],
            values=self.values[own],
            covariates=self.covariates[own].reset_index(drop=True),
            factors=self.factors[own].reset_index(drop=True),
            weights=None if self.weights is None else self.weights[own],
        )
