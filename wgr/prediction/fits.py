"""Regressions of a trait on covariates and a score, with errors that respect repeated records."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from wgr.io.trait import Trait
from wgr.regression.fit import Fit, neg_log_10_p
from wgr.regression.linear import fit_linear
from wgr.regression.logistic import fit_logistic
from wgr.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class TraitFit:
    """A linear fit, or a logistic one for a binary trait."""

    trait: Trait
    design: Floats
    fit: Fit

    @classmethod
    def of(cls, trait: Trait, *columns: Floats) -> Self:
        """Regress the trait on `columns`, the first of which hold the intercept."""
        design = np.column_stack(columns)
        regress = fit_logistic if trait.binary else fit_linear
        return cls(trait, design, regress(design, trait.values))

    @cached_property
    def residuals(self) -> Floats:
        fitted = self.fit.fitted
        return self.trait.values - (expit(fitted) if self.trait.binary else fitted)

    @property
    def repeated(self) -> bool:
        return bool((np.diff(self.trait.rows) == 0).any())

    @cached_property
    def influence(self) -> Floats:
        """How far each record moves each coefficient, (n_records, n_columns)."""
        covariance = np.nan_to_num(self.fit.covariance)
        if not self.trait.binary:
            variance = self.residuals @ self.residuals / self.fit.degrees_of_freedom
            covariance = covariance / (variance or 1)
        return self.design @ covariance * self.residuals[:, None]

    @cached_property
    def standard_errors(self) -> Floats:
        """The model's own, or with repeated records the sandwich estimate over people."""
        if not self.repeated:
            return self.fit.standard_errors
        starts = np.flatnonzero(np.diff(self.trait.rows, prepend=-1))
        squares = (np.add.reduceat(self.influence, starts) ** 2).sum(axis=0)
        variances = squares * starts.size / (starts.size - 1)
        return np.where(np.isnan(self.fit.standard_errors), np.nan, np.sqrt(variances))

    def effects(self, n_last: int = 1) -> Floats:
        """The last coefficients and their 95% limits, (3, n_last); NaN for a redundant column."""
        errors = self.standard_errors[-n_last:]
        return self.fit.coefficients[-n_last:] + np.outer([0, -1.959964, 1.959964], errors)

    def significance(self, without_last: Self) -> float:
        """-log10 p of the last column: a t, likelihood-ratio or (if repeated) robust Wald test."""
        error = self.standard_errors[-1]
        if not error > 0:
            return np.nan
        statistic, freedom = self.fit.coefficients[-1] / error, self.fit.degrees_of_freedom
        if self.repeated:
            freedom = self.trait.samples.size - 1
        elif self.trait.binary:
            gain = self.fit.log_likelihood - without_last.fit.log_likelihood
            statistic = np.sqrt(2 * max(gain, 0))
        return float(neg_log_10_p(np.array([statistic]), freedom)[0])
