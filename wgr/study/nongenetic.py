"""Ordinary regressions of a trait, and the sine that can stand in for a covariate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from wgr.io.trait import Trait
from wgr.regression.covariates import Encoding
from wgr.regression.fit import Fit
from wgr.regression.linear import fit_linear
from wgr.regression.logistic import fit_logistic
from wgr.regression.mixed import fit_mixed
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError


def regress(trait: Trait, design: Floats) -> Fit:
    """By maximum likelihood: logistic, linear, or with a random effect for each person."""
    if trait.binary:
        return fit_logistic(design, trait.values)
    if len(trait) > trait.samples.size:
        return fit_mixed(design, trait.values, trait.rows, weights=trait.weights, reml=False)
    return fit_linear(design, trait.values, trait.weights)


@dataclass(frozen=True)
class Sines:
    """Covariates that climb half a sine wave, from -1 to 1, over their training range."""

    ranges: dict[str, tuple[float, float]]

    @classmethod
    def learn(cls, names: Sequence[str], trait: Trait) -> Self:
        numeric = trait.covariates.select_dtypes("number")
        for name in names:
            if name not in numeric or numeric[name].nunique() < 2:
                raise InputError(
                    f"sine names {name}, which must be a numeric covariate that varies in "
                    f"training. The numeric covariates are: {', '.join(numeric) or 'none'}."
                )
        return cls({own: (float(numeric[own].min()), float(numeric[own].max())) for own in names})

    def apply(self, trait: Trait) -> Trait:
        """Replace each `x` by `sine(x)`, which is level beyond the range."""
        covariates = trait.covariates
        for name, ends in self.ranges.items():
            if name in covariates:
                angles = np.interp(covariates[name], ends, [-np.pi / 2, np.pi / 2])
                covariates = covariates.assign(**{name: np.sin(angles)})
                covariates = covariates.rename(columns={name: f"sine({name})"})
        return replace(trait, covariates=covariates)


def compare_shapes(names: Sequence[str], trait: Trait) -> pd.DataFrame:
    """For each `covariate`, the AIC of the model without markers if it is a line or a sine."""

    def aic(sines: Sequence[str]) -> float:
        covariates = Sines.learn(sines, trait).apply(trait).covariates
        return regress(trait, Encoding.learn(covariates).design(covariates)).aic

    rows = [(name, aic([own for own in names if own != name]), aic(names)) for name in names]
    return pd.DataFrame(rows, columns=["covariate", "aic_line", "aic_sine"])
