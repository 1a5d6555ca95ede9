"""The genotypes of unrelated people, a batch of variants at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from wgr.genotypes.bed import Bed
from wgr.genotypes.cohort import Cohort
from wgr.genotypes.haplotypes import (
    DEPTH,
    PEOPLE_PER_WORD,
    draw_rows,
    lose_calls,
    pick_people,
    trim_rows,
)
from wgr.runtime.arrays import Array, Floats, Integers
from wgr.runtime.progress import step
from wgr.runtime.threads import parallel_map, slices
from wgr.simulation.genome import Panel

_BLOCK_WORDS = 256
"""Each block of people has its own generator, and is small enough to stay in cache."""
_BATCH_CALLS, _MAX_BATCH = 2**26, 1024


@dataclass(frozen=True)
class People:
    """A draw from the population. Every pass over their genomes replays the same one."""

    size: int
    seed: int

    def genetic_values(self, panel: Panel, effects: Floats) -> Floats:
        """Sums of effect x (copies - 2 x frequency), for each column of `effects`."""
        causal, means = np.count_nonzero(effects, axis=1) > 0, 2 * panel.frequencies
        values = np.zeros((self.size, effects.shape[1]))
        for batch, rows in self._walk("Simulating the trait", panel, panel.arcs * causal[:, None]):
            if len(rows):
                own, bed = causal[batch], Bed(rows, self.size, len(rows))
                unnamed = [pd.DataFrame(index=range(n)) for n in (self.size, len(rows))]
                matrix = Cohort.from_beds([bed], *unnamed).pack()
                values += matrix.centred_at(means[batch][own]).times(effects[batch][own])
        return values

    def calls(self, panel: Panel, recruited: Integers, missing: float) -> Iterator[Array]:
        """Batches of bed rows for the `recruited`. Variants differ in how many calls they lose."""
        rng = np.random.default_rng(self.seed)
        for _, everyone in self._walk("Simulating genotypes", panel, panel.arcs):
            rows = everyone if recruited.size == self.size else pick_people(everyone, recruited)
            if missing:
                rates = rng.beta(2, 2 * (1 - missing) / missing, len(rows))
                # Draws may hit a person twice, and the logarithm makes up for that.
                counts = rng.poisson(-recruited.size * np.log1p(-np.minimum(rates, 0.999)))
                for own in slices(len(rows), 64):
                    lost = rng.integers(recruited.size, size=counts[own].sum(), dtype=np.int32)
                    lose_calls(rows[own], counts[own], lost)
            yield rows

    def _walk(self, task: str, panel: Panel, arcs: Integers) -> Iterator[tuple[slice, Array]]:
        words = slices(-(-self.size // PEOPLE_PER_WORD), _BLOCK_WORDS)
        planes = [np.zeros((DEPTH, own.stop - own.start), np.uint64) for own in words]
        generators = np.random.default_rng(self.seed).spawn(len(words))

        def draw(batch: slice, block: int) -> Array:
            return draw_rows(planes[block], panel.crossovers[batch], arcs[batch], generators[block])

        with step(task, len(arcs)) as advance:
            for batch in slices(len(arcs), min(max(_BATCH_CALLS // self.size, 1), _MAX_BATCH)):
                blocks = parallel_map(partial(draw, batch), range(len(words)))
                yield batch, trim_rows(np.concatenate(blocks, axis=1), self.size)
                advance(batch.stop - batch.start)
