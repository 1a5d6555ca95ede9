"""The tasks that come before a fit. Each sees training samples alone."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import Cohort
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.errors import InputError
from wgr.selection.components import principal_components
from wgr.selection.gwas import associate
from wgr.selection.ld import ld_blocks, prune
from wgr.selection.qc import Filtered, autosomes_among, filter_variants
from wgr.settings.qc import Qc
from wgr.settings.select import Ld
from wgr.study.executor import Arrays, Task
from wgr.study.part import Part
from wgr.study.training import centred_scores, probability_per_log_odds


@dataclass(frozen=True, eq=False)
class Thinning:
    """What narrows the variants after QC. Variants are rows of the whole cohort."""

    r2: float | None
    window_kb: float
    priority: Integers | None
    covariate: Floats | None
    """Each variant's weight in a score that is a covariate. Those with one leave the models."""

    def apply(self, cohort: Cohort, variants: Filtered) -> Integers:
        """Narrow `variants`, and return those that went into the covariate."""
        if self.r2:
            first = self.priority
            if first is not None:
                first = np.searchsorted(variants.rows, first[np.isin(first, variants.rows)])
            linked = np.ones(variants.rows.size, bool)
            linked[prune(cohort[:, variants.rows], self.r2, self.window_kb, first)] = False
            variants.remove("prune", f"r2 of {self.r2:g} with a kept variant", linked, True)
        if self.covariate is None:
            return variants.rows[:0]
        rows, weighted = variants.rows, self.covariate[variants.rows] != 0
        if not weighted.any():
            raise InputError("No published variant is left after QC and pruning. Relax them.")
        variants.remove("adjust-for", "in the published score", weighted, True)
        return rows[weighted]


@dataclass(frozen=True, eq=False)
class Screen(Task):
    """The `variants` left by QC and thinning, and everyone's derived covariates.

    These are any principal `components`, and the `known_score` of the `known` variants.
    """

    part: Part
    qc: Qc
    thinning: Thinning
    seed: int

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.part.cohort_key, self.part.samples, self.qc, self.thinning, self.seed

    @property
    def work(self) -> float:
        return self.part.samples.size

    def run(self, checkpoint: Path | None) -> Arrays:
        cohort = self.part.cohort
        variants = filter_variants(self.part.genotypes(), self.qc)
        scores: Floats = np.empty((len(cohort), 0))
        if self.qc.pcs:
            used = autosomes_among(variants.rows, cohort, self.qc)
            components = principal_components(self.part.genotypes(used), self.qc.pcs, self.seed)
            scores = components.project(cohort[:, used])
        known = self.thinning.apply(self.part.genotypes(), variants)
        result = {"variants": variants.rows, "components": scores}
        if (weights := self.thinning.covariate) is None:
            return result
        frequencies = self.part.genotypes(known).counts().means / 2
        score = centred_scores(cohort, known, weights[known], frequencies)
        return result | {"known": known, "known_frequencies": frequencies, "known_score": score}


@dataclass(frozen=True, eq=False)
class _Scan(Task):
    part: Part
    variants: Integers

    @property
    def work(self) -> float:
        return self.part.samples.size * self.variants.size


@dataclass(frozen=True, eq=False)
class Associate(_Scan):
    """Each variant's GWAS `beta` (log odds if binary), `significance` and `frequency`."""

    allelic: bool

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.part.key, self.variants, self.allelic

    @property
    def _is_linear(self) -> bool:
        """Only the linear test allows for repeated records, so a binary trait's take it too."""
        return len(self.part.trait) > self.part.samples.size and not self.allelic

    def run(self, checkpoint: Path | None) -> Arrays:
        table = self.table()
        if self._is_linear:
            table["beta"] /= probability_per_log_odds(self.part.trait)
        names = {
            "beta": "beta",
            "significance": "neg_log_10_p_value",
            "frequency": "effect_allele_frequency",
        }
        return {name: table[column].to_numpy(float) for name, column in names.items()}

    def table(self) -> pd.DataFrame:
        """The content of gwas.tsv."""
        cohort, trait = self.part.cohort[:, self.variants], self.part.trait
        if self.allelic:
            trait = replace(trait, covariates=trait.covariates.iloc[:, :0])
        if self._is_linear:
            trait = replace(trait, levels=None)
        return associate(cohort, [trait], allelic=self.allelic)[0]


@dataclass(frozen=True, eq=False)
class FindBlocks(_Scan):
    """Each variant's LD `block`."""

    ld: Ld

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.part.cohort_key, self.part.samples, self.variants, self.ld

    def run(self, checkpoint: Path | None) -> Arrays:
        return {"block": ld_blocks(self.part.genotypes(self.variants), self.ld)}
