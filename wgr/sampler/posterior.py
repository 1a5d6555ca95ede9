"""What a finished run says, on the scale of standardised genotypes."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd

from wgr.runtime.arrays import Floats
from wgr.sampler.run import Run


@dataclass(frozen=True, eq=False)
class Posterior:
    """Posterior means unless named otherwise."""

    effects: Floats
    sds: Floats
    pips: Floats
    window_pips: Floats
    genetic: Floats
    coefficients: Floats
    random: dict[str, Floats]
    draws: Floats | None
    trace: pd.DataFrame
    converged: bool

    @classmethod
    def of(cls, run: Run) -> Self:
        batches = [batch for tally in run.tallies for batch in tally.batches]
        count = sum(batch.count for batch in batches)

        def mean(name: str) -> Floats:
            return reduce(np.add, (getattr(batch, name) for batch in batches)) / count

        effects, squares, pips = mean("moments")
        chain, first = run.tallies[0].chain, run.plan.burn_in(run.sweeps)
        ends = np.cumsum([own.effects.size for own in chain.random], dtype=int)
        numbers = np.indices((len(run.tallies), run.sweeps - first)).reshape(2, -1)
        trace = {"chain": numbers[0] + 1, "iteration": numbers[1] + first + 1}
        trace |= {name: run.traced(name).ravel() for name in run.tallies[0].names}
        return cls(
            effects=effects,
            sds=np.sqrt(np.maximum(squares - effects**2, 0)),
            pips=np.minimum(pips, 1),
            window_pips=mean("windows"),
            genetic=run.problem.genetic_values(effects),
            coefficients=run.problem.whitening @ mean("coefficients"),
            random=dict(zip(chain.random_names, np.split(mean("random"), ends), strict=False)),
            draws=_thinned_draws(run),
            trace=pd.DataFrame(trace),
            converged=bool(run.shortfall <= 1),
        )


def _thinned_draws(run: Run) -> Floats | None:
    if not (wanted := run.plan.sampling.draws):
        return None
    first = run.plan.burn_in(run.sweeps)
    draws = np.concatenate([tally.draws[tally.draw_sweeps > first] for tally in run.tallies])
    return draws[np.linspace(0, len(draws) - 1, min(wanted, len(draws))).astype(int)]
