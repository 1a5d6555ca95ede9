"""The chosen model, selected and fitted again on everyone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from wgr.prediction.matching import identify_variants
from wgr.prediction.model import Model
from wgr.regression.covariates import Encoding
from wgr.regression.linear import fit_linear
from wgr.report.answers import model_label
from wgr.runtime.arrays import Floats
from wgr.sampler.plan import Plan
from wgr.settings.grid import SCORE
from wgr.study.executor import Executor
from wgr.study.fit import fit_model
from wgr.study.folds import Prepared, prepare_everyone
from wgr.study.surface import Choice, Surface
from wgr.study.training import Score, Train


@dataclass(frozen=True, eq=False)
class Final:
    model: Model
    fold: Prepared
    windows: pd.DataFrame | None

    @classmethod
    def of(cls, surface: Surface, choice: Choice, executor: Executor) -> Self:
        setup = surface.setup
        fold = prepare_everyone(setup, surface.design, [choice.slot], executor)
        task, windows = fold.task(choice.slot, Plan(setup.settings.sampling)), None
        if isinstance(task, Train):
            cohort, checkpoint = task.part.cohort[:, task.variants], executor.checkpoint(task.key)
            fitted = fit_model(cohort, task.part.trait, task.specification, checkpoint)
            model, windows = fitted.model, fitted.windows
        else:
            model = _score_model(fold, task, choice.slot.cell.model)

        # The variants were ranked in these samples, so this fit's heritability is biased.
        provenance = {key: value for key, value in model.provenance.items() if key != "h2"}
        provenance |= {"strategy": choice.slot.cell.strategy, "rescaled_by": choice.slope}
        if ranges := fold.sines.ranges:
            provenance["sine_ranges"] = {name: list(ends) for name, ends in ranges.items()}
        name, transform = model.trait, setup.settings.qc.transform
        trait = f"{transform}({name})" if transform else name
        model = replace(model, trait=trait, provenance=provenance)
        return cls(_with_known(_rescaled(model, choice.slope), fold), fold, windows)


def _centre(effects: pd.DataFrame, like: Floats) -> Floats:
    """The training samples' mean genetic value, in the intercept's place among `like`."""
    return 2 * float(effects["frequency"] @ effects["effect"]) * np.eye(1, like.size)[0]


def _score_model(fold: Prepared, task: Score, name: str) -> Model:
    # Only the effects are wanted, and no sample is held out.
    found = replace(task, target=fold.training).run(None)
    trait, variants = fold.training.trait, identify_variants(fold.training.genotypes(task.variants))
    effects = variants.assign(frequency=task.frequencies, effect=found["effect"])
    encoding = Encoding.learn(trait.covariates)
    fixed = fit_linear(encoding.design(trait.covariates), trait.values, trait.weights).coefficients
    label = "GWAS-weighted score" if name == SCORE else model_label(name)
    provenance = {"prior": label, "n_samples": trait.samples.size}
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


def _with_known(model: Model, fold: Prepared) -> Model:
    """Turn the published score from a covariate into effects, so that genotypes alone supply it."""
    name, weights = fold.setup.settings.preparation.adjust_for, fold.setup.thinning.covariate
    if weights is None or name not in model.encoding.names:
        return model
    place, rows = model.encoding.names.index(name), fold.screen["known"]
    known = identify_variants(fold.training.genotypes(rows)).assign(
        frequency=fold.screen["known_frequencies"], effect=model.coefficients[place] * weights[rows]
    )
    if "set" in model.effects:
        known = known.assign(set=name)
    terms = tuple(term for term in model.encoding.terms if term.name != name)
    coefficients, draws = np.delete(model.coefficients, place), model.draws
    if draws is not None:
        draws = np.c_[draws, np.tile(known["effect"].to_numpy(np.float32), (len(draws), 1))]
    return replace(
        model,
        effects=pd.concat([model.effects, known], ignore_index=True),
        encoding=model.encoding.model_copy(update={"terms": terms}),
        coefficients=coefficients - _centre(known, coefficients),
        draws=draws,
    )
