"""Run a whole study, or only its cross-validation."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wgr.api.select import significance_of
from wgr.api.study_results import CrossValidation, StudyResult
from wgr.genotypes.cohort import Cohort
from wgr.io.align import as_trait
from wgr.io.cohorts import as_cohort
from wgr.io.inputs import UNKNOWN
from wgr.io.trait import Trait
from wgr.prediction.matching import identify_variants, match_variants
from wgr.runtime.errors import InputError
from wgr.settings.study import SPLITS, Study
from wgr.study.cluster import check_cluster, open_executor
from wgr.study.design import Design
from wgr.study.findings import Findings, Tested
from wgr.study.setup import Setup

log = logging.getLogger(__name__)


def run(
    cohort: Cohort,
    y: Any,
    *,
    covariates: Any = None,
    validation: tuple[Any, ...] | None = None,
    work: str | Path | None = None,
    **options: Any,
) -> StudyResult:
    """Train predictors, test them, forecast their accuracy, and refit the best on everyone.

    Parameters
    ----------
    cohort, y, covariates
        As for `fit`.
    validation
        An outside cohort to test in: `(cohort, y)` or `(cohort, y, covariates)`.
    work
        A folder that keeps each task's result, so that another call computes only what is new.
        It holds individual data.
    **options
        Any setting of `wgr run`, such as `models`, `top`, `test_size`, `maf` or `seed`. Those that
        name columns there (`random`, `group`, `fold_column`, `by`, `weights`) take the columns.

    Examples
    --------
    >>> study = wgr.run(cohort, table["height"], covariates=table[["age", "sex"]])
    >>> study.answers, study.forecast, study.model.predict(other_cohort)
    """
    cohort = as_cohort(cohort)
    trait, settings = _gather(cohort, y, covariates, options)
    outside = None
    if validation is not None:
        other = as_cohort(validation[0])
        given = dict(zip(["y", "covariates"], validation[1:], strict=False))
        outside = other, as_trait(other.samples, **given)
    with settings.job.resources():
        return conduct(cohort, trait, settings, outside, None if work is None else Path(work))


def cv(
    cohort: Cohort,
    y: Any,
    *,
    covariates: Any = None,
    work: str | Path | None = None,
    **options: Any,
) -> CrossValidation:
    """Cross-validate Bayesian models and plain scores, repeating the selection in each fold.

    It takes the arguments of `run`. The defaults are five folds, and BayesB, BRR and the plain
    score on all the variants.
    """
    cohort = as_cohort(cohort)
    trait, settings = _gather(cohort, y, covariates, with_cv_defaults(options))
    with settings.job.resources():
        return cross_validate(cohort, trait, settings, None if work is None else Path(work))


def with_cv_defaults(options: dict[str, Any]) -> dict[str, Any]:
    folds = {} if set(SPLITS) & set(options) else {"folds": 5}
    return {"models": ["bayesb", "brr", "score"], "top": ["all"], **folds, **options}


def plan(cohort: Cohort, trait: Trait, settings: Study, *, curves: bool) -> tuple[Setup, Design]:
    """Check the data, split the samples and lay out the grid."""
    check_cluster(settings.cluster)
    sumstats = settings.grid.sumstats
    ranking = significance_of(sumstats, cohort.variants) if sumstats else None
    setup = Setup.of(cohort, trait, settings, ranking)
    design = Design.of(setup, curves=curves)
    design.check_size(setup)
    log.info(
        "%s; %s fits and scores.",
        f"{len(setup.folds)} folds" if len(setup.folds) > 1 else f"{setup.n_train:,} samples train",
        f"{len(design.slots()) * len(setup.folds):,}",
    )
    return setup, design


def conduct(
    cohort: Cohort,
    trait: Trait,
    settings: Study,
    outside: tuple[Cohort, Trait] | None,
    work: Path | None,
) -> StudyResult:
    if outside:
        cohort, outside = _shared_variants(cohort, outside[0]), _strangers(cohort, trait, *outside)
    setup, design = plan(cohort, trait, settings, curves=True)
    with open_executor(settings.cluster, work) as executor:
        return StudyResult(Findings.conduct(setup, design, executor, outside))


def cross_validate(
    cohort: Cohort, trait: Trait, settings: Study, work: Path | None
) -> CrossValidation:
    setup, design = plan(cohort, trait, settings, curves=False)
    with open_executor(settings.cluster, work) as executor:
        return CrossValidation(Tested.test(setup, design, executor))


def _gather(
    cohort: Cohort, y: Any, covariates: Any, options: dict[str, Any]
) -> tuple[Trait, Study]:
    """Move the columns among the options into the trait, and leave their names in their place."""
    options, columns = dict(options), []
    for name in ("random", "group", "fold_column", "by"):
        if (given := options.get(name)) is not None and not isinstance(y, Trait):
            if isinstance(given, str):
                raise InputError(f"{name} takes the column itself, such as table[{given!r}].")
            frame = given if isinstance(given, pd.DataFrame) else pd.Series(given).to_frame(name)
            options[name] = list(map(str, frame)) if name == "random" else str(frame.columns[0])
            optional = name == "by" and not options.get("windows")
            columns.append(
                frame.astype(object).where(frame.notna(), UNKNOWN) if optional else frame
            )
    weights = None if isinstance(y, Trait) else options.pop("weights", None)
    settings = Study.of(options)
    files = settings.genotypes.model_fields_set | settings.phenotypes.model_fields_set
    files |= settings.validation.model_fields_set | ({"out"} & set(options))
    if unusable := sorted(files - {"trait_type", "by", "windows", "window_width", "detailed"}):
        raise InputError(f"{unusable[0]} is for the command line. Pass the data themselves here.")
    trait = as_trait(
        cohort.samples,
        y,
        covariates=covariates,
        factors=pd.concat(columns, axis=1) if columns else None,
        weights=weights,
        trait_type=settings.phenotypes.trait_type,
        repeated=settings.records.repeated,
    )
    return trait, settings


def _shared_variants(cohort: Cohort, other: Cohort) -> Cohort:
    found = match_variants(identify_variants(cohort), identify_variants(other)).found
    if not found.any():
        raise InputError("The validation cohort has none of these variants. Check the build.")
    log.info("Training on the %s variants that the validation cohort has too.", f"{found.sum():,}")
    return cohort[:, found]


def _strangers(cohort: Cohort, trait: Trait, other: Cohort, outside: Trait) -> tuple[Cohort, Trait]:
    """The validation cohort without anyone who is in the study."""
    ids = [pd.MultiIndex.from_frame(own.samples[["FID", "IID"]]) for own in (cohort, other)]
    strangers = outside.of_samples(np.flatnonzero(~ids[1].isin(ids[0][trait.samples])))
    if outside.binary != trait.binary:
        raise InputError(f"{trait.name} is binary in only one of the two cohorts.")
    if not len(strangers):
        raise InputError(
            "Every validation sample has the FID and IID of one in the study. Leave them out of "
            "the study with --remove, or give them other ids if they are other people."
        )
    if shared := outside.samples.size - strangers.samples.size:
        log.warning("%s validation samples are also in the study, and are left out.", f"{shared:,}")
    return other, strangers
