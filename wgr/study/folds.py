"""One fold's samples, with all that its training set alone decides, and its tasks."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from wgr.io.fingerprint import fingerprint
from wgr.io.trait import Trait
from wgr.regression.covariates import Encoding
from wgr.regression.linear import fit_linear
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.errors import InputError
from wgr.sampler.plan import Plan
from wgr.selection.splits import Fold, nested_halves
from wgr.selection.top import rank_variants, select_top
from wgr.selection.transform import Transform
from wgr.settings.fit import Sampling
from wgr.settings.grid import SCORE, SETS
from wgr.study.design import Design, Slot
from wgr.study.executor import Arrays, Executor
from wgr.study.part import Part
from wgr.study.sets import sets_by_rank
from wgr.study.setup import Setup
from wgr.study.specification import Specification, is_estimable
from wgr.study.training import Score, Train
from wgr.study.upstream import Associate, FindBlocks, Screen

Place = tuple[int, int]
"""A part of the training set: its level and replicate."""


@dataclass(eq=False)
class Prepared:
    setup: Setup
    design: Design
    fold: Fold
    variants: Integers
    """Those that pass QC in the training set. Scans, blocks and rankings number these."""
    components: Floats
    scans: dict[Place, Arrays] = field(default_factory=dict)
    blocks: Integers | None = None

    @cached_property
    def transform(self) -> Transform:
        training = self.setup.trait.of_samples(self.fold.train)
        return Transform.learn(self.setup.settings.qc.transform, training)

    def adjust(self, trait: Trait) -> Trait:
        """Transform the trait and add the principal components, both as training defined them."""
        names = [f"PC{k + 1}" for k in range(self.components.shape[1])]
        if clash := set(names) & set(trait.covariates):
            raise InputError(f"{min(clash)} is already a covariate. Leave out either it or --pcs.")
        added = dict(zip(names, self.components[trait.rows].T, strict=True))
        return replace(self.transform.apply(trait), covariates=trait.covariates.assign(**added))

    def _part(self, rows: Integers) -> Part:
        return replace(self.setup.everyone, trait=self.adjust(self.setup.trait.of_samples(rows)))

    @cached_property
    def held_out(self) -> Part:
        return self._part(np.union1d(self.fold.tune, self.fold.test))

    @cached_property
    def parts(self) -> dict[Place, Part]:
        depth, seed = len(self.design.replicates) - 1, self.setup.settings.job.seed
        halves = nested_halves(self.setup.trait, self.fold.train, seed, depth)
        return {(level, i): self._part(halves[level][i]) for level, i in self.design.parts()}

    @property
    def training(self) -> Part:
        return self.parts[0, 0]

    def from_covariates(self, trait: Trait) -> Floats:
        """What a regression on the covariates alone, fitted in training, predicts."""
        own = self.training.trait
        encoding = Encoding.learn(own.covariates)
        fit = fit_linear(encoding.design(own.covariates), own.values, own.weights)
        return encoding.design(trait.covariates) @ fit.coefficients

    def _scan(self, slot: Slot) -> Arrays:
        return self.scans[(slot.level, slot.replicate) if slot.reselected else (0, 0)]

    def _ranked(self, slot: Slot) -> Integers:
        """The slot's variants, best first."""
        outside, cell = self.setup.outside_ranking, slot.cell
        significance = (
            self._scan(slot)["significance"] if outside is None else outside[self.variants]
        )
        return select_top(rank_variants(significance), cell.top, cell.strategy, self.blocks)

    def task(self, slot: Slot, plan: Plan | None = None) -> Train | Score:
        """Train the slot and predict the held-out samples. The default plan is a grid's."""
        ranked, place = self._ranked(slot), (slot.level, slot.replicate)
        chosen, part, sets = np.sort(ranked), self.parts[place], None
        if slot.cell.model == SCORE:
            scan = {name: np.nan_to_num(own[chosen]) for name, own in self.scans[place].items()}
            # For a binary trait, from log odds to the change in probability.
            effects = scan["beta"] * (part.trait.values.var() if part.trait.binary else 1)
            return Score(self.variants[chosen], effects, scan["frequency"], self.held_out)
        cuts = [top for top in self.design.tops if top and top < ranked.size]
        if slot.cell.model.endswith(SETS) and cuts:
            sets = pd.Series(sets_by_rank(np.searchsorted(chosen, ranked), cuts))
        specification = self._specify(slot.cell.model, part, chosen, sets, plan)
        return Train(part, self.variants[chosen], specification, self.held_out)

    def held_out_task(self, slot: Slot) -> Train:
        """A fit of the slot's variants to the samples that did not select them."""
        chosen = np.sort(self._ranked(slot))
        specification = self._specify("bayesb", self.held_out, chosen, None, None)
        return Train(self.held_out, self.variants[chosen], specification, None)

    def _specify(
        self, model: str, part: Part, chosen: Integers, sets: pd.Series | None, plan: Plan | None
    ) -> Specification:
        settings = self.setup.settings
        lengths = settings.sampling.model_dump(exclude={"chains", "draws"})
        priors = settings.priors()[model]
        identity = fingerprint(settings.job.seed, part.samples, chosen, priors)
        return Specification(
            priors=priors,
            plan=plan or Plan(Sampling(**lengths), quick=True),
            seed=int(identity, 16),
            sets=sets,
            random=tuple(own for own in settings.records.factors if is_estimable(part.trait, own)),
            prevalence=settings.records.prevalence,
        )


def prepare_folds(
    setup: Setup, design: Design, slots: list[Slot], executor: Executor
) -> list[Prepared]:
    """Run what the slots need upstream of their fits: QC, components, GWAS and LD blocks."""
    settings = setup.settings
    screens = [
        Screen(setup.everyone.of_samples(fold.train), settings.qc, settings.job.seed)
        for fold in setup.folds
    ]
    folds = [
        Prepared(setup, design, fold, screen["variants"], screen["components"])
        for fold, screen in zip(
            setup.folds, executor.run("Filtering variants", screens), strict=True
        )
    ]
    wanted = [(fold, place) for fold in folds for place in design.scanned(slots)]
    tasks = [Associate(fold.parts[place], fold.variants) for fold, place in wanted]
    for (fold, place), scan in zip(wanted, executor.run("GWAS", tasks), strict=True):
        fold.scans[place] = scan
    if design.needs_blocks(slots):
        searches = [FindBlocks(fold.training, fold.variants, settings.ld) for fold in folds]
        for fold, found in zip(folds, executor.run("LD blocks", searches), strict=True):
            fold.blocks = found["block"]
    return folds
