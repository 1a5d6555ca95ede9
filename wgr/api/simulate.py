"""Cohorts with a known truth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wgr.api.limits import limits
from wgr.api.result import Result
from wgr.genotypes.bed import Bed
from wgr.genotypes.cohort import Cohort
from wgr.io.plink import write_plink
from wgr.io.write import write_table
from wgr.runtime.arrays import Array, Floats, Integers
from wgr.runtime.memory import require_memory
from wgr.settings.simulate import Scenario
from wgr.simulation.effects import draw_effects, publish
from wgr.simulation.genome import Panel, another_array, draw_panel
from wgr.simulation.people import People
from wgr.simulation.phenotypes import observe, population_size

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Result):
    """A simulated study. Its genotypes are made when `cohort` is used, or streamed by `save`."""

    phenotypes: pd.DataFrame
    """`FID`, `IID`, `trait`, the covariates and the true `genetic` value, a row for each record."""
    effects: pd.DataFrame
    """Each variant of the first array, with its population `frequency` and true `effect`."""
    _panel: Panel
    _people: People
    _recruited: Integers
    _missing: float
    _threads: int | None
    published: pd.DataFrame | None = None
    """The known variants and their weights, strongest first."""
    second: "Simulation | None" = None
    """New people, with the same effects, on another array."""

    @cached_property
    def cohort(self) -> Cohort:
        """The genotypes, in memory at two bits a call."""
        n, p = self._recruited.size, len(self._panel.variants)
        require_memory(p * -(-n // 4), "the simulated genotypes")
        rows, filled = np.empty((p, -(-n // 4)), np.uint8), 0
        with limits(self._threads):
            for batch in self._calls():
                rows[filled : filled + len(batch)] = batch
                filled += len(batch)
        return Cohort.from_beds([Bed(rows, n, p)], self._samples(), self._panel.variants)

    def __repr__(self) -> str:
        return (
            f"Simulation({self._recruited.size:,} samples x {len(self.effects):,} variants, "
            f"{np.count_nonzero(self.effects['effect']):,} causal)"
        )

    def plot(self) -> "Figure":
        """The true effects along the genome."""
        from wgr.report.fit import effects_figure

        return effects_figure(self.effects)

    def write(self, folder: Path) -> None:
        self._write_study(folder / "cohort", folder / "pheno.tsv")
        write_table(self.effects, folder / "effects.tsv")
        if self.second is not None:
            self.second._write_study(folder / "second", folder / "second_pheno.tsv")
        if self.published is not None:
            write_table(self.published, folder / "published.tsv")
            (folder / "known.txt").write_text("\n".join(self.published["rsID"]) + "\n")

    def _write_study(self, prefix: Path, table: Path) -> None:
        with limits(self._threads):
            write_plink(prefix, self._samples(), self._panel.variants, self._calls())
        write_table(self.phenotypes, table)

    def _samples(self) -> pd.DataFrame:
        people = self.phenotypes.drop_duplicates("IID", ignore_index=True)
        return people[["FID", "IID"]].assign(sex=people["sex"].map({"M": "1", "F": "2"}))

    def _calls(self) -> Iterator[Array]:
        return self._people.calls(self._panel, self._recruited, self._missing)


def simulate(*, seed: int = 0, threads: int | None = None, **settings: Any) -> Simulation:
    """Simulate unrelated people with linkage disequilibrium, missing calls and known effects.

    Parameters
    ----------
    seed, threads
        The seed fixes the result, whatever the threads.
    **settings
        The options of `wgr simulate`, such as `samples`, `variants`, `h2`, `causal` and `missing`.

    Returns
    -------
    Simulation
        Its `cohort`, `phenotypes` and true `effects`.
    """
    with limits(threads, seed):
        return _simulate(Scenario(**settings), seed, threads)


def _simulate(scenario: Scenario, seed: int, threads: int | None) -> Simulation:
    genome_rng, first_rng, second_rng, outside_rng = np.random.default_rng(seed).spawn(4)
    panel = draw_panel(scenario, genome_rng)
    effects = draw_effects(scenario, panel, genome_rng)

    def gather(n: int, rng: np.random.Generator) -> tuple[People, Floats]:
        people = People(population_size(scenario, n), int(rng.integers(2**63)))
        require_memory(200 * people.size, f"a population of {people.size:,} to recruit from")
        return people, people.genetic_values(panel, effects)

    people, genetic = gather(scenario.samples, first_rng)
    # Linkage makes the variance differ from the sum over variants, so scale by what came out.
    scales = np.sqrt([scenario.h2, scenario.env_h2]) / [sd or 1 for sd in genetic.std(axis=0)]
    truth = panel.variants.assign(frequency=panel.frequencies, effect=effects[:, 0] * scales[0])
    phenotypes, recruited = _name(observe(scenario, genetic * scales, scenario.samples, first_rng))
    result = Simulation(phenotypes, truth, panel, people, recruited, scenario.missing, threads)
    if n := scenario.second_samples:
        people, genetic = gather(n, second_rng)
        phenotypes, recruited = _name(observe(scenario, genetic * scales, n, second_rng), "Q")
        array = another_array(panel, scenario, second_rng)
        second = Simulation(phenotypes, truth, array, people, recruited, scenario.missing, threads)
        result = replace(result, second=second)
    if scenario.known:
        published = publish(panel, truth["effect"].to_numpy(), scenario.known, outside_rng)
        result = replace(result, published=published)
    return result


def _name(records: pd.DataFrame, prefix: str = "P") -> tuple[pd.DataFrame, Integers]:
    """The records with ids in front, and the rows of their people in the population."""
    recruited, numbers = np.unique(records.index, return_inverse=True)
    ids = [f"{prefix}{number + 1}" for number in numbers]
    named = pd.DataFrame({"FID": ids, "IID": ids}).join(records.reset_index(drop=True))
    return named, recruited
