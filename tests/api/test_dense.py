"""A dense matrix against the packed one, and against plain NumPy."""

import numpy as np
import pytest
from support import random_copies, standardise

from wgr import Cohort
from wgr.genotypes.floats import DenseMatrix, DenseMoments
from wgr.sampler.dense_sweep import DenseBlocks
from wgr.sampler.draw import Given
from wgr.sampler.evidence import Slab
from wgr.sampler.sweep import PackedBlocks
from wgr.sampler.team import Team


def test_dense_and_packed_matrices_give_the_same_moments_and_products():
    rng = np.random.default_rng(0)
    copies = random_copies(301, 150, 0.05, rng)
    copies[:, 3], copies[:, 4] = 1, np.nan
    packed, dense = Cohort.from_array(copies).pack(), DenseMatrix.of(copies)
    moments, vectors, weights = DenseMoments.of(copies), rng.random((301, 2)), rng.random((150, 3))
    assert dense.shape == packed.shape
    for name in ("means", "scales", "varies"):
        np.testing.assert_allclose(getattr(moments, name), getattr(packed.counts, name))
    for name, given in [("transpose_times", vectors), ("times", weights)]:
        ours, theirs = (getattr(own, name)(given) for own in (dense, packed))
        np.testing.assert_allclose(ours, theirs, atol=3e-4)
    gram, last = dense.gram_blocks(64), standardise(copies)[:, 128:]
    np.testing.assert_allclose(gram[2], np.pad(last.T @ last, (0, 42)), rtol=1e-5, atol=1e-4)
    # The packed kernel rounds to 16 bits of the diagonal.
    np.testing.assert_allclose(gram, packed.gram_blocks(64), atol=300 * 2**-16)


def test_neither_units_nor_a_large_mean_change_a_standardised_column():
    values = np.random.default_rng(1).standard_normal((200, 3))
    values[::7, 1] = np.nan
    shifted = np.column_stack([values * [1e-9, 1, 1e12] + [0, 1e8, 0], np.full(200, 0.1)])
    np.testing.assert_allclose(
        DenseMatrix.of(shifted).columns[:3].T, standardise(values), atol=1e-6
    )
    assert DenseMoments.of(shifted).varies.tolist() == [True, True, True, False]


@pytest.mark.parametrize(("pi", "backwards"), [(1.0, False), (0.2, False), (0.2, True)])
def test_a_dense_sweep_makes_the_packed_sweeps_draws(pi, backwards):
    rng, n, p = np.random.default_rng(2), 700, 300
    copies, residual = random_copies(n, p, 0.02, rng), rng.standard_normal(n)
    slab = Slab(rng.exponential(0.01, p), np.ones(1), np.ones(1), pi)
    effects = 0.05 * rng.standard_normal(p)
    given = Given(slab, effects, 0.9, rng.standard_normal(p), rng.random(p), backwards)
    both = DenseBlocks.of(DenseMatrix.of(copies)), PackedBlocks.of(Cohort.from_array(copies).pack())
    with Team() as helpers:
        (dense, after), (packed, _) = (own.sweep(given, residual, helpers) for own in both)
    np.testing.assert_array_equal(dense.components, packed.components)
    np.testing.assert_allclose(dense.effects, packed.effects, atol=2e-3 / np.sqrt(n))
    exact = residual - standardise(copies) @ (dense.effects - effects)
    np.testing.assert_allclose(after, exact, atol=1e-5)
