"""The chosen model, selected and fitted again on everyone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from wgr.prediction.matching import identify_variants
from wgr.prediction.model import Model
from wgr.regression.covariates import Encoding
from wgr.regression.linear import fit_linear
from wgr.runtime.arrays import Floats
from wgr.sampler.plan import Plan
from wgr.selection.splits import Fold
from wgr.study.executor import Executor
from wgr.study.fit import fit_model
from wgr.study.folds import Prepared, prepare_folds
from wgr.study.surface import Choice, Surface
from wgr.study.training import Score, Train


@dataclass(frozen=True, eq=False)
class Final:
    model: Model
    fold: Prepared
    windows: pd.DataFrame | None

    @classmethod
    def of(cls, surface: Surface, choice: Choice, executor: Executor) -> Self:
        everyone = surface.setup.everyone.samples
        setup = surface.setup.with_folds([Fold(everyone, everyone[:0], everyone[:0])])
        design = replace(surface.design, replicates=[1])
        (fold,) = prepare_folds(setup, design, [choice.slot], executor)
        task, windows = fold.task(choice.slot, Plan(setup.settings.sampling)), None
        if isinstance(task, Train):
            cohort, checkpoint = task.part.cohort[:, task.variants], executor.checkpoint(task.key)
            fitted = fit_model(cohort, task.part.trait, task.specification, checkpoint)
            model, windows = fitted.model, fitted.windows
        else:
            model = _score_model(fold, task)

        # The variants were ranked in these samples, so this fit's heritability is biased.
        provenance = {key: value for key, value in model.provenance.items() if key != "h2"}
        provenance |= {"strategy": choice.slot.cell.strategy, "rescaled_by": choice.slope}
        name, transform = model.trait, setup.settings.qc.transform
        trait = f"{transform}({name})" if transform else name
        model = replace(model, trait=trait, provenance=provenance)
        return cls(_rescaled(model, choice.slope), fold, windows)


def _centre(effects: pd.DataFrame, like: Floats) -> Floats:
    """The training samples' mean genetic value, in the intercept's place among `like`."""
    return 2 * float(effects["frequency"] @ effects["effect"]) * np.eye(1, like.size)[0]


def _score_model(fold: Prepared, task: Score) -> Model:
    trait, variants = fold.training.trait, identify_variants(fold.training.genotypes(task.variants))
    effects = variants.assign(frequency=task.frequencies, effect=task.effects)
    encoding = Encoding.learn(trait.covariates)
    fixed = fit_linear(encoding.design(trait.covariates), trait.values, trait.weights).coefficients
    provenance = {"prior": "GWAS-weighted score", "n_samples": trait.samples.size}
    return Model(
        trait.name, effects, encoding, fixed - _centre(effects, fixed), provenance=provenance
    )


def _rescaled(model: Model, slope: float) -> Model:
    """Multiply the effects by `slope`, keeping the mean prediction."""
    scaled = {
        name: slope * model.effects[name] for name in ("effect", "sd") if name in model.effects
    }
    return replace(
        model,
        effects=model.effects.assign(**scaled),
        coefficients=model.coefficients + (1 - slope) * _centre(model.effects, model.coefficients),
        draws=None if model.draws is None else np.float32(slope) * model.draws,
    )
