"""When a fit has run long enough."""

import numpy as np
import pandas as pd

from wgr.runtime.arrays import Floats
from wgr.sampler.tally import Tally

MAX_RHAT = 1.01
MIN_ESS = 400
_MAX_PI_RHAT = 1.05


def genetic_noise(tallies: list[Tally]) -> float:
    """The genetic values' Monte Carlo variance as a multiple of what is allowed.

    That is 1% of their variance, or 0.01% of the trait's if larger.
    """
    by_chain = [[batch for batch in tally.batches if batch.count] for tally in tallies]
    sums = [np.array([batch.genetic for batch in batches]) for batches in by_chain]
    counts = [np.array([batch.count for batch in batches]) for batches in by_chain]
    if sum(map(len, counts)) < 2:
        return np.inf
    mean, noise = _mean_and_noise(np.concatenate(sums), np.concatenate(counts))
    if len(tallies) > 1:  # Chains that disagree show more error than their batches do.
        totals = np.array([own.sum(axis=0) for own in sums]), np.array([c.sum() for c in counts])
        noise = max(noise, _mean_and_noise(*totals)[1])
    return noise / max(0.01 * float(mean.var()), 1e-4 * tallies[0].chain.problem.trait_variance)


def _mean_and_noise(sums: Floats, counts: Floats) -> tuple[Floats, float]:
    mean = sums.sum(axis=0) / counts.sum()
    spreads = np.array(
        [np.mean((own / n - mean) ** 2) for own, n in zip(sums, counts, strict=True)]
    )
    return mean, float(spreads @ counts / counts.sum() / (counts.size - 1))


def pi_has_mixed(trace: pd.DataFrame) -> bool:
    """Whether inclusion probabilities can be trusted. R-hat uses ranks, so it is log pi's too."""
    of_pi = [trace[name].to_numpy() for name in trace if name.partition("[")[0] == "pi"]
    shape = (trace["chain"].max(), -1)
    return not any(ess_and_rhat(own.reshape(shape))[1] > _MAX_PI_RHAT for own in of_pi)


def ess_and_rhat(draws: Floats) -> tuple[float, float]:
    """Bulk effective sample size and rank-normalised R-hat of (n_chains, n_draws).

    Both are NaN for a quantity that is held fixed.
    """
    from arviz_stats.base import array_stats

    if np.ptp(draws) == 0:
        return np.nan, np.nan
    half = draws.shape[1] // 2
    chains = draws if len(draws) > 1 else draws[0, : 2 * half].reshape(2, half)
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(array_stats.ess(draws)), float(array_stats.rhat(chains))
