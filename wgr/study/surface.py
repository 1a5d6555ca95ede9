"""Every slot's predictions for the held-out records of every fold, and choices among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from wgr.prediction.accuracy import Moments, to_liability_scale
from wgr.prediction.bootstrap import Bootstrap
from wgr.runtime.arrays import Flags, Floats, Integers
from wgr.study.design import Design, Slot
from wgr.study.executor import Arrays, Executor
from wgr.study.folds import Prepared, prepare_folds
from wgr.study.setup import Setup


class Choice(NamedTuple):
    """A choice among slots, by samples other than those it is scored on."""

    slot: Slot
    slope: float
    """What to multiply its predictions by: 1 unless the tuning slope's interval excludes that."""
    genetic: Floats
    """For each test record, from the slot and slope that were chosen without its fold."""
    predicted: Floats


@dataclass(frozen=True, eq=False)
class Surface:
    """Arrays run over the held-out records of each fold in turn; `tested` picks the test ones."""

    setup: Setup
    design: Design
    folds: list[Prepared]
    results: dict[Slot, list[Arrays]]
    """For each fold."""

    @classmethod
    def measure(
        cls, setup: Setup, design: Design, slots: list[Slot], executor: Executor, label: str
    ) -> Self:
        folds = prepare_folds(setup, design, slots, executor)
        done = iter(executor.run(label, [fold.task(slot) for slot in slots for fold in folds]))
        return cls(setup, design, folds, {slot: [next(done) for _ in folds] for slot in slots})

    @cached_property
    def rows(self) -> Integers:
        return np.concatenate([fold.held_out.trait.rows for fold in self.folds])

    @cached_property
    def fold_of(self) -> Integers:
        sizes = [len(fold.held_out.trait) for fold in self.folds]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def tested(self) -> Flags:
        return np.concatenate([np.isin(f.held_out.trait.rows, f.fold.test) for f in self.folds])

    @cached_property
    def values(self) -> Floats:
        return np.concatenate([fold.held_out.trait.values for fold in self.folds])

    @cached_property
    def baseline(self) -> Floats:
        """The prediction from the covariates alone."""
        return np.concatenate([fold.from_covariates(fold.held_out.trait) for fold in self.folds])

    @cached_property
    def adjusted(self) -> Floats:
        return self.values - self.baseline

    def genetic(self, slot: Slot) -> Floats:
        return np.concatenate([own["genetic"] for own in self.results[slot]])

    def predicted(self, slot: Slot) -> Floats:
        if "predicted" not in self.results[slot][0]:
            return self.baseline + self.genetic(slot)
        return np.concatenate([own["predicted"] for own in self.results[slot]])

    def size(self, level: int, replicate: int = 0) -> int:
        """The samples in a part, averaged over the folds."""
        return round(np.mean([fold.parts[level, replicate].samples.size for fold in self.folds]))

    def n_used(self, slot: Slot) -> int:
        """The slot's variants, averaged over the folds: fewer than its `top` if they ran out."""
        return round(np.mean([own["effect"].size for own in self.results[slot]]))

    def bootstrap(self, n_replicates: int) -> Bootstrap:
        """Resamples of the test people, who take their duplicates with them."""
        people = self.setup.duplicates[self.rows[self.tested]]
        return Bootstrap.of(people, n_replicates, self.setup.settings.job.seed)

    def moments(self, columns: Sequence[Floats], n_replicates: int) -> Moments:
        """Of the covariate-adjusted trait and these predictions for the test records."""
        predictions = np.column_stack(columns)
        return Moments.of(self.adjusted[self.tested], predictions, self.bootstrap(n_replicates))

    def on_scale(self, r2: Floats) -> Floats:
        """R2 as heritability is measured: for a binary trait, on the liability scale."""
        trait = self.setup.trait
        if not trait.binary:
            return r2
        share = float(trait.values.mean())
        prevalence = self.setup.settings.records.prevalence or share
        return np.minimum(to_liability_scale(r2, prevalence, share), 1)

    def choose(self, slots: Sequence[Slot]) -> Choice:
        """Take the slot that predicts best: in the tuning set, or else in the other folds."""
        genetic = np.column_stack([self.genetic(slot) for slot in slots])
        correlations, slopes = _judge(self._deciding_sums(genetic), self._records_per_person)
        picks = correlations.argmax(axis=1)
        slopes = slopes[np.arange(picks.size), picks]
        records = np.flatnonzero(self.tested)
        pick, slope = picks[self.fold_of[records]], slopes[self.fold_of[records]]
        chosen = genetic[records, pick]
        predicted = np.empty(records.size)
        for i in np.unique(pick):
            predicted[pick == i] = self.predicted(slots[i])[records[pick == i]]
        return Choice(
            slots[picks[-1]], slopes[-1], slope * chosen, predicted + (slope - 1) * chosen
        )

    @cached_property
    def _records_per_person(self) -> float:
        return self.rows.size / np.unique(self.rows).size

    def _deciding_sums(self, x: Floats) -> Floats:
        """Sums of 1, y, yy, x, xx and xy over records that decide for each fold, and overall."""
        single = len(self.folds) == 1
        one = np.broadcast_to((~self.tested if single else self.tested)[:, None], x.shape) * 1.0
        y, x = one * self.adjusted[:, None], one * x
        starts = np.searchsorted(self.fold_of, np.arange(len(self.folds)))
        sums = np.array([np.add.reduceat(own, starts) for own in (one, y, y * y, x, x * x, x * y)])
        total = sums.sum(axis=1, keepdims=True)
        return np.concatenate([total if single else total - sums, total], axis=1)


def _judge(sums: Floats, records_per_person: float) -> tuple[Floats, Floats]:
    """Each candidate's correlation, and the slope to rescale it by."""
    n, y, yy, x, xx, xy = sums
    with np.errstate(divide="ignore", invalid="ignore"):
        spread, total, product = xx - x * x / n, yy - y * y / n, xy - x * y / n
        slopes = product / spread
        errors = np.sqrt((total / spread - slopes**2) / (n / records_per_person - 2))
        correlations = np.nan_to_num(product / np.sqrt(spread * total), posinf=0, neginf=0)
        return correlations, np.where(np.abs(slopes - 1) > 1.96 * errors, slopes.clip(0), 1)
