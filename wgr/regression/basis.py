"""An orthonormal basis for a design, so that no fit depends on the covariates' units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wgr.runtime.arrays import Floats, Integers

_COLLINEAR = 1e-7
"""A column is redundant when earlier ones leave less than this share of its spread."""
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Basis:
    """`design[:, kept] == vectors @ triangle`, where `vectors' W vectors` is the identity."""

    vectors: Floats
    triangle: Floats
    kept: Integers
    n_columns: int

    @classmethod
    def of(cls, design: Floats, weights: Floats | None = None) -> Self:
        """Orthogonalise the columns in order, passing over those that add nothing."""
        n_rows, n_columns = design.shape
        root = np.ones(n_rows) if weights is None else np.sqrt(weights)
        rows, triangle = np.empty((n_columns, n_rows)), np.zeros((n_columns, n_columns))
        kept: list[int] = []
        for j, column in enumerate(np.asarray(design, float).T):
            rank, left, loadings = len(kept), column * root, np.zeros(len(kept))
            floor = max(
                _COLLINEAR * np.linalg.norm((column - column.mean()) * root),
                _ROUNDING * np.linalg.norm(left),
            )
            for _ in range(2):  # The second pass removes what rounding left in the first.
                overlap = rows[:rank] @ left
                left, loadings = left - overlap @ rows[:rank], loadings + overlap
            if (length := np.linalg.norm(left)) > floor:
                rows[rank], triangle[: rank + 1, rank] = left / length, [*loadings, length]
                kept.append(j)
        rank = len(kept)
        return cls((rows[:rank] / root).T, triangle[:rank, :rank], np.array(kept, int), n_columns)

    @property
    def rank(self) -> int:
        return self.kept.size

    def in_design_units(self, coefficients: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """Translate a fit of `vectors`. A redundant column gets 0, with a covariance of NaN."""
        inverse = np.linalg.inv(self.triangle)
        own, spread = np.zeros(self.n_columns), np.full((self.n_columns,) * 2, np.nan)
        own[self.kept] = inverse @ coefficients
        spread[np.ix_(self.kept, self.kept)] = inverse @ covariance @ inverse.T
        return own, spread
