"""Effective sample sizes and R-hat equal ArviZ's."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from wgr.sampler.convergence import ess_and_rhat


@pytest.mark.parametrize("n_chains", [1, 2, 4])
@pytest.mark.parametrize("n_draws", [3, 4, 7, 10, 13, 50, 1001])
def test_diagnostics_equal_those_of_arviz(n_chains, n_draws):
    rng = np.random.default_rng(n_draws)
    for memory in (-0.8, 0, 0.5, 0.9, 0.999):
        smooth = lfilter([1], [1, -memory], rng.standard_normal((n_chains, n_draws)))
        apart = smooth + np.arange(n_chains)[:, None]
        for draws in (smooth, apart, np.exp(smooth / 10), smooth.round(), 1.0 * (smooth > 1)):
            half = n_draws // 2
            chains = draws if n_chains > 1 else draws[0, : 2 * half].reshape(2, half)
            with np.errstate(invalid="ignore", divide="ignore"):
                expected = array_stats.ess(draws), array_stats.rhat(chains)
            if np.ptp(draws) == 0:
                expected = np.nan, np.nan
            # Chains that are stuck apart have an R-hat of infinity, but for rounding.
            found, expected = np.minimum([ess_and_rhat(draws), expected], 1e6)
            np.testing.assert_allclose(found, expected, rtol=1e-9)
