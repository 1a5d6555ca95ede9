"""The tasks that come before a fit. Each sees training samples alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wgr.runtime.arrays import Floats, Integers
from wgr.selection.components import principal_components
from wgr.selection.gwas import associate
from wgr.selection.ld import ld_blocks
from wgr.selection.qc import autosomes_among, filter_variants
from wgr.settings.qc import Qc
from wgr.settings.select import Ld
from wgr.study.executor import Arrays, Task
from wgr.study.part import Part


@dataclass(frozen=True, eq=False)
class Screen(Task):
    """The `variants` that pass QC, and everyone's projection on any principal `components`."""

    part: Part
    qc: Qc
    seed: int

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.part.cohort_key, self.part.samples, self.qc, self.seed

    @property
    def work(self) -> float:
        return self.part.samples.size

    def run(self, checkpoint: Path | None) -> Arrays:
        cohort = self.part.cohort
        variants = filter_variants(self.part.genotypes(), self.qc).rows
        scores: Floats = np.empty((len(cohort), 0))
        if self.qc.pcs:
            used = autosomes_among(variants, cohort, self.qc)
            components = principal_components(self.part.genotypes(used), self.qc.pcs, self.seed)
            scores = components.project(cohort[:, used])
        return {"variants": variants, "components": scores}


@dataclass(frozen=True, eq=False)
class _Scan(Task):
    part: Part
    variants: Integers

    @property
    def work(self) -> float:
        return self.part.samples.size * self.variants.size


@dataclass(frozen=True, eq=False)
class Associate(_Scan):
    """Each variant's GWAS `beta`, `significance` and `frequency`."""

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.part.key, self.variants

    def run(self, checkpoint: Path | None) -> Arrays:
        (table,) = associate(self.part.cohort[:, self.variants], [self.part.trait])
        names = {
            "beta": "beta",
            "significance": "neg_log_10_p_value",
            "frequency": "effect_allele_frequency",
        }
        return {name: table[column].to_numpy(float) for name, column in names.items()}


@dataclass(frozen=True, eq=False)
class FindBlocks(_Scan):
    """Each variant's LD `block`."""

    ld: Ld

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.part.cohort_key, self.part.samples, self.variants, self.ld

    def run(self, checkpoint: Path | None) -> Arrays:
        return {"block": ld_blocks(self.part.genotypes(self.variants), self.ld)}
