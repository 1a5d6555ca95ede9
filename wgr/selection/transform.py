"""Transforms of a trait, learnt on training values and applied to any."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wgr.io.trait import Trait
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError
from wgr.settings.qc import TransformName


@dataclass(frozen=True, eq=False)
class Transform:
    """An increasing function of a trait. With no name it changes nothing."""

    name: TransformName | None
    knots: Floats
    """For rank-normal, the distinct training values: individual data, so not for a saved model."""
    scores: Floats

    @classmethod
    def learn(cls, name: TransformName | None, trait: Trait) -> Self:
        """Rank-normal uses Blom's scores; tied values share their mean rank."""
        if name and trait.binary:
            raise InputError(f"{trait.name} is binary, so it has no {name} transform.")
        if name != "rank-normal":
            return cls(name, np.empty(0), np.empty(0))
        from scipy.special import ndtri

        knots, ties = np.unique(trait.values, return_counts=True)
        ranks = ties.cumsum() - (ties - 1) / 2
        return cls(name, knots, ndtri((ranks - 3 / 8) / (len(trait) + 1 / 4)))

    def apply(self, trait: Trait) -> Trait:
        """New values are interpolated between training values, and held at the extreme scores."""
        if self.name is None:
            return trait
        if self.name == "rank-normal":
            return replace(trait, values=np.interp(trait.values, self.knots, self.scores))
        if count := np.count_nonzero(trait.values <= 0):
            raise InputError(
                f"A log transform needs positive values, but {count:,} of {trait.name} are not "
                f"(the lowest is {trait.values.min():g}). Use rank-normal, or set --trait-min."
            )
        return replace(trait, values=np.log(trait.values))
