"""The tasks that train a predictor and apply it to held-out samples."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wgr.genotypes.cohort import Cohort
from wgr.io.trait import Trait
from wgr.prediction.accuracy import Moments, auc
from wgr.prediction.sums import Additive, additive_sums
from wgr.regression.covariates import Encoding
from wgr.regression.linear import fit_linear
from wgr.runtime.arrays import Floats, Integers
from wgr.sampler.run import is_mostly_python, sweep_work
from wgr.study.executor import Arrays, Task
from wgr.study.fit import fit_model
from wgr.study.loading import fit_gpu_memory, fit_memory
from wgr.study.nongenetic import regress
from wgr.study.part import Part
from wgr.study.specification import Specification


@dataclass(frozen=True, eq=False)
class Train(Task):
    """Fit `part`, and predict each record of `target`, whose trait values are never read.

    `genetic` is centred on the training samples and in the trait's units: for a binary trait, the
    average change in probability. `predicted` includes the covariates, and `training` is its
    `plain_accuracy` in `part`.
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
        return sweep_work(self.part.samples.size, self.variants.size)

    @property
    def memory(self) -> int:  # type: ignore[override]
        return fit_memory(self.part.samples.size, self.variants.size, self.specification.plan)

    @property
    def gpu_memory(self) -> int:  # type: ignore[override]
        return fit_gpu_memory(self.part.samples.size, self.variants.size)

    @property
    def mostly_python(self) -> bool:  # type: ignore[override]
        return is_mostly_python(self.work)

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
        genetic = record_scores(self.target, self.variants, effects, frequencies)
        fixed = model.encoding.design(self.target.trait.covariates) @ model.coefficients
        predicted = fixed + 2 * frequencies @ effects + genetic
        trained = model.encoding.design(self.part.trait.covariates) @ model.coefficients
        trained += fitted.genetic[self.part.owners]
        result["training"] = np.array(plain_accuracy(self.part.trait, trained)[0])
        if model.levels:
            z = trained / model.probit_scale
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
        genetic = record_scores(self.target, self.variants, self.effects, self.frequencies)
        return {"effect": self.effects, "frequency": self.frequencies, "genetic": genetic}


@dataclass(frozen=True, eq=False)
class TrainedScore(Score):
    """A score that is also taken in its training samples, to give its accuracy in `training`.

    If it is `refitted`, their trait is regressed on the covariates and the score. That brings the
    effects to the trait's units, and `regressed` is that fit's prediction, in log odds if binary.
    """

    part: Part
    refitted: bool

    @property
    def inputs(self) -> tuple[Any, ...]:
        return *super().inputs, self.target.trait.covariates, self.part.key, self.refitted

    def run(self, checkpoint: Path | None) -> Arrays:
        result, trait = super().run(checkpoint), self.part.trait
        score = record_scores(self.part, self.variants, self.effects, self.frequencies)
        encoding = Encoding.learn(trait.covariates)
        design = encoding.design(trait.covariates)
        if not self.refitted:
            trained = fit_linear(design, trait.values, trait.weights).fitted + score
            return result | {"training": np.array(plain_accuracy(trait, trained)[0])}
        fit = regress(trait, np.c_[design, score])
        held_out = np.c_[encoding.design(self.target.trait.covariates), result["genetic"]]
        scale = fit.coefficients[-1] * probability_per_log_odds(trait)
        return result | {
            "effect": scale * self.effects,
            "genetic": scale * result["genetic"],
            "regressed": held_out @ fit.coefficients,
            "training": np.array(plain_accuracy(trait, fit.fitted)[0]),
        }


def probability_per_log_odds(trait: Trait) -> float:
    """What turns small effects on a binary trait into changes in probability; otherwise 1."""
    return float(trait.values.var()) if trait.binary else 1.0


def plain_accuracy(trait: Trait, predictions: Floats) -> Floats:
    """For each column of predictions: AUC if the trait is binary, and otherwise R2."""
    if trait.binary:
        return auc(trait.values, predictions)[0]
    return Moments.of(trait.values, predictions).forward_r2[0]


def record_scores(part: Part, variants: Integers, effects: Floats, frequencies: Floats) -> Floats:
    """`centred_scores`, for each record."""
    return centred_scores(part.genotypes(), variants, effects, frequencies)[part.owners]


def centred_scores(
    cohort: Cohort, variants: Integers, effects: Floats, frequencies: Floats
) -> Floats:
    """For each sample, the sum over increasing `variants` of effect x (copies - 2 x frequency)."""
    term = Additive(variants, effects[:, None], 2 * frequencies)
    (sums,) = additive_sums(cohort, [term])
    return sums[:, 0] - term.means @ effects
