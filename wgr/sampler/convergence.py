"""When a fit has run long enough."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from wgr.runtime.arrays import Floats
from wgr.sampler.tally import Tally

MAX_RHAT = 1.01
MIN_ESS = 400
_MAX_PI_RHAT = 1.05
_FEWEST_DRAWS = 4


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

    These are the estimators of Vehtari et al. (2021), and equal ArviZ's, which takes longer to
    import than a small fit to run. Both are NaN for a quantity that is held fixed.
    """
    if not np.ptp(draws) > 0 or draws.shape[1] < _FEWEST_DRAWS:
        return np.nan, np.nan
    half = draws.shape[1] // 2
    chains = draws if len(draws) > 1 else draws[0, : 2 * half].reshape(2, half)
    with np.errstate(invalid="ignore", divide="ignore"):
        scores = _normal_scores(_halves(draws))
        ess = _effective_size(scores)
        if chains.shape[1] < _FEWEST_DRAWS:
            return ess, np.nan
        halves = _halves(chains)
        folded = abs(halves - np.median(halves))
        bulk = scores if chains is draws else _normal_scores(halves)
        return ess, max(_rhat(bulk), _rhat(_normal_scores(folded)))


def _halves(chains: Floats) -> Floats:
    half = chains.shape[1] // 2
    return np.concatenate([chains[:, :half], chains[:, -half:]])


def _normal_scores(chains: Floats) -> Floats:
    """Each draw's rank among all, with ties averaged, as a normal quantile."""
    _, places, ties = np.unique(chains.ravel(), return_inverse=True, return_counts=True)
    shares = (ties.cumsum() - (ties - 1) / 2 - 3 / 8) / (chains.size + 1 / 4)
    scores = np.fromiter(map(NormalDist().inv_cdf, shares.tolist()), float, shares.size)
    return scores[places].reshape(chains.shape)


def _pooled_variance(chains: Floats) -> float:
    return chains.var(axis=1).mean() + chains.mean(axis=1).var(ddof=1)


def _rhat(chains: Floats) -> float:
    return float(np.sqrt(_pooled_variance(chains) / chains.var(axis=1, ddof=1).mean()))


def _effective_size(chains: Floats) -> float:
    """Autocorrelations are summed in pairs while these are positive, and made to fall (Geyer)."""
    n, pooled = chains.shape[1], _pooled_variance(chains)
    if pooled == 0:
        return float(chains.size)
    padded = 2 ** (2 * n).bit_length()
    spectra = abs(np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), padded)) ** 2
    covariances = np.fft.irfft(spectra.mean(axis=0))[:n] / n
    correlations = 1 - (covariances[0] * n / (n - 1) - covariances) / pooled
    correlations[0] = 1
    pairs = correlations[: 2 * max((n - 1) // 2, 1)].reshape(-1, 2).sum(axis=1)
    last = np.append(pairs[:-1] <= 0, True).argmax()
    rest = correlations[2 * last] if pairs[last] >= 0 else max(correlations[2 * last], 0)
    time = 2 * np.minimum.accumulate(pairs[:last]).sum() - 1 + rest
    return float(chains.size / max(time, 1 / np.log10(chains.size)))
