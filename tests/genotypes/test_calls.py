"""Every way of picking samples gives the calls and counts that NumPy does."""

import numpy as np
import pytest
from support import random_copies

from wgr import Cohort
from wgr.genotypes.dense import dense_calls


@pytest.mark.parametrize("n", [1, 31, 64, 129, 4099, 8192])
def test_runs_subsets_and_shuffles_of_the_samples(n):
    rng = np.random.default_rng(n)
    copies = random_copies(n, 5, 0.1, rng)
    cohort, everyone = Cohort.from_array(copies), np.arange(n)
    runs = [everyone[start:stop] for start in (0, 3, 4, 32) for stop in (None, -1, -5, 36)]
    subsets = [np.flatnonzero(rng.random(n) < share) for share in (0.03, 0.5, 0.99)]
    for rows in (*runs, *subsets, rng.permutation(n), rng.integers(n, size=n + 2)):
        calls, own = cohort[rows].calls(), copies[rows]
        expected = [(np.nan_to_num(own, nan=3) == code).sum(axis=0) for code in range(4)]
        assert np.array_equal(calls.counts.table.T, expected)
        shifted = dense_calls(calls, np.full(5, -1.0), np.ones(5))
        assert np.array_equal(shifted.T, np.nan_to_num(own + 1))
