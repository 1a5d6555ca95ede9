"""One fold's samples, with all that its training set alone decides, and its tasks."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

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
from wgr.settings.grid import OUTSIDE, PLAIN, SCORE, SETS
from wgr.settings.select import Strategy
from wgr.study.design import Design, Slot
from wgr.study.executor import Arrays, Executor
from wgr.study.nongenetic import Sines
from wgr.study.part import Part
from wgr.study.sets import sets_by_rank
from wgr.study.setup import Setup
from wgr.study.specification import Specification, is_estimable
from wgr.study.training import Score, Train, TrainedScore, probability_per_log_odds
from wgr.study.upstream import Associate, FindBlocks, Screen

Place = tuple[int, int]
"""A part of the training set: its level and replicate."""


@dataclass(eq=False)
class Prepared:
    setup: Setup
    design: Design
    fold: Fold
    screen: Arrays
    scans: dict[Place, Arrays] = field(default_factory=dict)
    blocks: Integers | None = None

    @property
    def variants(self) -> Integers:
        """Those that the training set's QC and thinning leave. Scans and rankings number these."""
        return self.screen["variants"]

    @property
    def components(self) -> Floats:
        return self.screen["components"]

    @cached_property
    def _records(self) -> Trait:
        return self.setup.trait.of_samples(self.fold.train)

    @cached_property
    def transform(self) -> Transform:
        return Transform.learn(self.setup.settings.qc.transform, self._records)

    @cached_property
    def sines(self) -> Sines:
        return Sines.learn(self.setup.settings.preparation.sine, self._records)

    def with_derived(self, trait: Trait) -> Trait:
        """Transform the trait and add the derived covariates, all as training defined them."""
        added = {f"PC{k + 1}": own for k, own in enumerate(self.components[trait.rows].T)}
        if clash := set(added) & set(trait.covariates):
            raise InputError(f"{min(clash)} is already a covariate. Leave out either it or --pcs.")
        if name := self.setup.settings.preparation.adjust_for:
            if name in trait.covariates:
                raise InputError(f"{name} is already a covariate. Leave out it or --adjust-for.")
            added = {name: self.screen["known_score"][trait.rows]} | added
        return replace(self.transform.apply(trait), covariates=trait.covariates.assign(**added))

    def _part(self, rows: Integers) -> Part:
        trait = self.with_derived(self.setup.trait.of_samples(rows))
        return replace(self.setup.everyone, trait=self.sines.apply(trait))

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

    def association(self, place: Place = (0, 0)) -> Associate:
        return Associate(self.parts[place], self.variants, self.setup.settings.grid.allelic)

    def _scan(self, slot: Slot) -> Arrays:
        return self.scans[(slot.level, slot.replicate) if slot.reselected else (0, 0)]

    def _ranked(self, slot: Slot) -> Integers:
        """The slot's variants, best first."""
        outside, cell = self.setup.outside_ranking, slot.cell
        significance = (
            self._scan(slot)["significance"] if outside is None else outside[self.variants]
        )
        ranking = rank_variants(significance)
        if cell.listed:
            return ranking[np.isin(self.variants[ranking], self.setup.known.lists[cell.strategy])]
        return select_top(ranking, cell.top, cast(Strategy, cell.strategy), self.blocks)

    def task(self, slot: Slot, plan: Plan | None = None) -> Train | Score:
        """Train the slot and predict the held-out samples. The default plan is a grid's."""
        ranked, place = self._ranked(slot), (slot.level, slot.replicate)
        chosen, part, sets = np.sort(ranked), self.parts[place], None
        if slot.cell.model in PLAIN:
            return self._score(slot.cell.model, place, chosen)
        if slot.cell.model.endswith(SETS) and (cuts := self.design.rank_cuts(ranked.size)):
            sets = pd.Series(sets_by_rank(np.searchsorted(chosen, ranked), cuts))
        specification = self._specify(slot.cell.model, part, chosen, sets, plan)
        return Train(part, self.variants[chosen], specification, self.held_out)

    def _score(self, model: str, place: Place, chosen: Integers) -> Score:
        settings, part, variants = self.setup.settings, self.parts[place], self.variants[chosen]
        scan = {name: np.nan_to_num(own[chosen]) for name, own in self.scans[place].items()}
        if model in OUTSIDE:
            effects = self.setup.known.weights[model][variants]
        elif model == SCORE:
            effects = scan["beta"] * probability_per_log_odds(part.trait)
        else:
            effects = np.sign(scan["beta"])
        given = (variants, effects, scan["frequency"], self.held_out)
        refitted = model != SCORE or settings.grid.refit_score
        if refitted or settings.validation.detailed:
            return TrainedScore(*given, part, refitted)
        return Score(*given)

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
        Screen(
            setup.everyone.of_samples(fold.train), settings.qc, setup.thinning, settings.job.seed
        )
        for fold in setup.folds
    ]
    folds = [
        Prepared(setup, design, fold, screen)
        for fold, screen in zip(
            setup.folds, executor.run("Filtering variants", screens), strict=True
        )
    ]
    wanted = [(fold, place) for fold in folds for place in design.scanned(slots)]
    tasks = [fold.association(place) for fold, place in wanted]
    for (fold, place), scan in zip(wanted, executor.run("GWAS", tasks), strict=True):
        fold.scans[place] = scan
    if design.needs_blocks(slots):
        searches = [FindBlocks(fold.training, fold.variants, settings.ld) for fold in folds]
        for fold, found in zip(folds, executor.run("LD blocks", searches), strict=True):
            fold.blocks = found["block"]
    return folds


def prepare_everyone(
    setup: Setup, design: Design, slots: list[Slot], executor: Executor
) -> Prepared:
    """One fold in which every sample trains."""
    everyone = setup.everyone.samples
    whole = setup.with_folds([Fold(everyone, everyone[:0], everyone[:0])])
    return prepare_folds(whole, replace(design, replicates=[1]), slots, executor)[0]
