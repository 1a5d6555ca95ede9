"""The tasks that train a predictor and apply it to held-out samples."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wgr.prediction.sums import Additive, additive_sums
from wgr.runtime.arrays import Floats, Integers
from wgr.study.executor import Arrays, Task
from wgr.study.fit import fit_model
from wgr.study.part import Part
from wgr.study.specification import Specification, fit_memory

_SWEEP_OVERHEAD = 4e6
"""What a sweep costs whatever its size, in genotypes; each variant costs about 2,000 more."""


@dataclass(frozen=True, eq=False)
class Train(Task):
    """Fit `part`, and predict each record of `target`, whose trait values are never read.

    `genetic` is centred on the training samples and in the trait's units: for a binary trait, the
    average change in probability. `predicted` includes the covariates.
    """

    part: Part
    variants: Integers
    specification: Specification
    target: Part | None

    @property
    def inputs(self) -> tuple[Any, ...]:
        target = self.target and (self.target.trait.rows, self.target.trait.covariates)
        return self.part.key, self.variants, self.specification, target

    @property
    def work(self) -> float:
        return (self.part.samples.size + 2000) * self.variants.size + _SWEEP_OVERHEAD

    @property
    def memory(self) -> int:  # type: ignore[override]
        return fit_memory(self.part.samples.size, self.variants.size, self.specification.plan)

    def run(self, checkpoint: Path | None) -> Arrays:
        cohort = self.part.cohort[:, self.variants]
        fitted = fit_model(cohort, self.part.trait, self.specification, checkpoint)
        model, h2 = fitted.model, fitted.trace["h2"]
        result = {
            "effect": model.effects["effect"].to_numpy(np.float32),
            "frequency": model.effects["frequency"].to_numpy(np.float32),
            "h2": np.array([h2.mean(), *h2.quantile([0.025, 0.975])]),
            "pi": np.array(model.effects["pip"].mean()),
            "sweeps": np.array(model.provenance["iterations"]),
            "converged": np.array(model.converged),
        }
        if self.target is None:
            return result
        effects, frequencies = model.effects[["effect", "frequency"]].to_numpy().T
        genetic = centred_scores(self.target, self.variants, effects, frequencies)
        fixed = model.encoding.design(self.target.trait.covariates) @ model.coefficients
        predicted = fixed + 2 * frequencies @ effects + genetic
        if model.levels:
            trained = model.encoding.design(self.part.trait.covariates) @ model.coefficients
            z = (trained + fitted.genetic[self.part.owners]) / model.probit_scale
            genetic *= np.exp(-z * z / 2).mean() / np.sqrt(2 * np.pi) / model.probit_scale
            predicted = model.probability(predicted)
        return result | {"genetic": genetic, "predicted": predicted}


@dataclass(frozen=True, eq=False)
class Score(Task):
    """Weight each variant by its given effect, for each record of `target`."""

    variants: Integers
    effects: Floats
    frequencies: Floats
    target: Part

    @property
    def inputs(self) -> tuple[Any, ...]:
        target = self.target.cohort_key, self.target.trait.rows
        return self.variants, self.effects, self.frequencies, target

    @property
    def work(self) -> float:
        return self.target.samples.size * self.variants.size / 100

    def run(self, checkpoint: Path | None) -> Arrays:
        genetic = centred_scores(self.target, self.variants, self.effects, self.frequencies)
        return {"effect": self.effects, "frequency": self.frequencies, "genetic": genetic}


def centred_scores(part: Part, variants: Integers, effects: Floats, frequencies: Floats) -> Floats:
    """For each record, the sum over increasing `variants` of effect x (copies - 2 x frequency)."""
    term = Additive(variants, effects[:, None], 2 * frequencies)
    (sums,) = additive_sums(part.genotypes(), [term])
    return sums[part.owners, 0] - term.means @ effects
