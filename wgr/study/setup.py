"""What a study settles before any fit: who is in it, who belongs together, and the split."""

import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import Cohort
from wgr.io.fingerprint import fingerprint
from wgr.io.trait import Trait
from wgr.regression.covariates import Encoding
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.errors import InputError
from wgr.selection.duplicates import find_duplicates
from wgr.selection.qc import Filtered, filter_samples, filter_variants
from wgr.selection.splits import Fold, split_samples
from wgr.selection.structure import Structure, check_structure
from wgr.selection.transform import Transform
from wgr.settings.study import Study
from wgr.study.known import Known
from wgr.study.nongenetic import Sines
from wgr.study.part import Part
from wgr.study.specification import check_fit
from wgr.study.upstream import Thinning

FEWEST_TRAINING = 20
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Setup:
    """No trait value has influenced any of it, beyond the trait's range and sharing out cases."""

    settings: Study
    everyone: Part
    """The samples that passed QC and have a record."""
    samples: Filtered
    variants: Filtered
    """In everyone, for the report. Each training set filters the variants for itself."""
    duplicates: Integers
    """A label for each row of the cohort, which duplicates share."""
    structure: Structure
    folds: list[Fold]
    n_fixed: int
    outside_ranking: Floats | None
    """-log10 p of each variant in another study."""
    known: Known
    thinning: Thinning

    @classmethod
    def of(
        cls, cohort: Cohort, trait: Trait, settings: Study, outside_ranking: Floats | None = None
    ) -> Self:
        seed, qc, records = settings.job.seed, settings.qc, settings.records
        steps, known = settings.preparation, Known.read(cohort, settings)
        _check_columns(trait, settings)
        samples = filter_samples(cohort, qc, trait, seed)
        everyone = Part(cohort, fingerprint(cohort), trait.of_samples(samples.rows))
        trait = everyone.trait
        n_fixed = len(Encoding.learn(trait.covariates).names) + qc.pcs + bool(steps.adjust_for)
        check_fit(trait, n_fixed, records.factors, records.prevalence)
        variants = filter_variants(everyone.genotypes(), qc)
        analysed = everyone.genotypes(variants.rows)
        covariate = known.weights[steps.adjust_for] if steps.adjust_for else None
        thinning = Thinning(steps.prune, settings.ld.ld_window_kb, known.priority, covariate)
        thinning.apply(everyone.genotypes(), variants)

        duplicates = len(cohort) + np.arange(len(cohort))
        duplicates[everyone.samples] = find_duplicates(analysed)
        folds = split_samples(trait, duplicates, settings.split, seed, samples=cohort.samples)
        if (fewest := min(fold.train.size for fold in folds)) < FEWEST_TRAINING + n_fixed:
            raise InputError(
                f"The split leaves {fewest:,} training samples, and a study with these covariates "
                f"needs {FEWEST_TRAINING + n_fixed}. Use wgr fit for so few."
            )
        structure = check_structure(analysed, seed)
        found = (samples, variants, duplicates, structure, folds, n_fixed, outside_ranking)
        return cls(settings, everyone, *found, known, thinning)

    @property
    def trait(self) -> Trait:
        return self.everyone.trait

    @property
    def n_variants(self) -> int:
        return self.variants.rows.size

    @property
    def n_train(self) -> int:
        """The mean over the folds."""
        return round(np.mean([fold.train.size for fold in self.folds]))

    def with_folds(self, folds: list[Fold]) -> Self:
        return replace(self, folds=folds)


def numbers_of(trait: Trait, column: str) -> Floats:
    """One of the trait's factors, which must hold numbers."""
    numbers = pd.to_numeric(trait.factors[column], errors="coerce").to_numpy(float)
    if (wrong := ~np.isfinite(numbers)).any():
        first = trait.factors[column][wrong].iloc[0]
        raise InputError(f"Windows need numbers, but {column} holds {first!r}. Change --by.")
    return numbers


def _check_columns(trait: Trait, settings: Study) -> None:
    """Raise now what would otherwise stop the study midway."""
    Transform.learn(settings.qc.transform, trait)
    Sines.learn(settings.preparation.sine, trait)
    if settings.validation.by and settings.validation.windows:
        numbers_of(trait, settings.validation.by)
