"""Heritability in a study: of the panel in training samples, of a selected set in held-out ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wgr.forecast.series import Ceiling
from wgr.genotypes.cohort import Cohort
from wgr.io.trait import Trait
from wgr.regression.mixed import RemlHeritability, reml_heritability
from wgr.runtime.arrays import Floats, Integers
from wgr.study.comparison import describe_cells
from wgr.study.design import PANEL, Cell, Slot
from wgr.study.executor import Arrays, Executor, Task
from wgr.study.part import Part
from wgr.study.surface import Surface

WIDEST_INTERVAL = 0.3
"""A selected set's heritability is withheld beyond this: the prior would be speaking."""
_LARGEST_REML = 3000
"""REML decomposes a square matrix of the samples or of the variants, whichever are fewer."""
_FEWEST_HELD_OUT, _FEWEST_CASES = 100, 10


def reml_where_possible(
    cohort: Cohort, trait: Trait, random: tuple[str, ...]
) -> RemlHeritability | None:
    """None unless the problem is small, and REML would estimate the same quantity."""
    plain = not (random or trait.binary) and trait.weights is None
    small = min(len(trait), cohort.shape[1]) <= _LARGEST_REML
    if plain and small and len(trait) == trait.samples.size:
        return reml_heritability(cohort, trait)
    return None


@dataclass(frozen=True, eq=False)
class Reml(Task):
    """`h2` and its standard error, or NaN."""

    part: Part
    variants: Integers
    random: tuple[str, ...]
    memory = 2**30

    @property
    def inputs(self) -> tuple[Any, ...]:
        return self.part.key, self.variants, self.random

    @property
    def work(self) -> float:
        return min(self.part.samples.size, self.variants.size) ** 2

    def run(self, checkpoint: Path | None) -> Arrays:
        found = reml_where_possible(
            self.part.cohort[:, self.variants], self.part.trait, self.random
        )
        return {"h2": np.array([found.h2, found.standard_error] if found else [np.nan] * 2)}


def _mean_h2(results: list[Arrays]) -> Floats:
    """Averaging the folds' bounds, not their draws, claims no more precision than one fold has."""
    return np.mean([own["h2"] for own in results], axis=0)


def panel_ceiling(surface: Surface) -> Ceiling | None:
    """The panel's heritability: untrustworthy if it lies outside half the samples' interval."""
    if not surface.design.has_panel:
        return None
    mean, low, high = map(float, _mean_h2(surface.results[Slot(PANEL)]))
    if (half := surface.results.get(Slot(PANEL, 1))) is None:
        return Ceiling(mean, low, high, trustworthy=False)
    _, half_low, half_high = _mean_h2(half)
    return Ceiling(mean, low, high, trustworthy=bool(half_low <= mean <= half_high))


def set_heritabilities(surface: Surface, executor: Executor) -> pd.DataFrame:
    """For each `strategy` and `p`: `h2` with its interval, REML, and the samples they come from."""
    folds, random = surface.folds, surface.setup.settings.records.factors
    cells = [cell._replace(model=PANEL.model) for cell in surface.design.compared if cell.top]
    cells = list(dict.fromkeys(cells))
    fits = [fold.held_out_task(Slot(cell)) for cell in cells for fold in folds if _can_fit(surface)]
    remls = [Reml(fit.part, fit.variants, random) for fit in fits]
    results = executor.run("Held-out heritability", fits), executor.run("REML", remls)
    rows = []
    for first in range(0, len(cells) * len(folds), len(folds)):
        bayes, reml = (own[first : first + len(folds)] for own in results)
        rows.append([*_mean_h2(bayes), *_mean_h2(reml)] if fits else [np.nan] * 5)
    numbers = pd.DataFrame(rows, columns=["h2", "low", "high", "reml", "reml_se"], dtype=float)
    withheld = ~(numbers["high"] - numbers["low"] <= WIDEST_INTERVAL)
    numbers[withheld] = np.nan
    table = describe_cells(surface, cells).join(numbers)
    table["samples"] = np.where(withheld, "withheld", "held out")
    if ceiling := panel_ceiling(surface):
        task = Reml(folds[0].training, folds[0].variants, random)
        whole = [ceiling.mean, ceiling.low, ceiling.high, *executor.run("REML", [task])[0]["h2"]]
        table.loc[len(table)] = [*describe_cells(surface, [Cell("")]).iloc[0], *whole, "training"]
    return table.drop(columns="model").sort_values(["strategy", "p"], ignore_index=True)


def _can_fit(surface: Surface) -> bool:
    def enough(trait: Trait) -> bool:
        rarer = min(trait.values.sum(), (1 - trait.values).sum()) if trait.binary else np.inf
        fewest = max(_FEWEST_HELD_OUT, 3 * surface.setup.n_fixed)
        return trait.samples.size >= fewest and rarer >= _FEWEST_CASES

    return all(enough(fold.held_out.trait) for fold in surface.folds)
