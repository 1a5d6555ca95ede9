"""What only a GPU has. The other kernel tests run on one too, under `--device cuda`."""

import numpy as np
import pytest
from support import random_copies, standardise

from wgr import Cohort

pytestmark = pytest.mark.usefixtures("gpu")


def test_words_past_two_to_the_32_read_back():
    from wgr.genotypes.cuda import CudaMatrix, ResidentVector
    from wgr.runtime.device import free_gpu_memory

    n, p, width = 400_003, 180_000, 5
    if free_gpu_memory() < 2e10:
        pytest.skip("this test needs 20 GB on the GPU")
    rng, matrix = np.random.default_rng(1), CudaMatrix(n, p)
    assert matrix.codes.size > 2**32
    copies = random_copies(n, width, 0.01, rng)
    for array in (matrix.codes, matrix.means, matrix.inverse_scales):
        array.fill(0)
    matrix.place(Cohort.from_array(copies).pack().chunks, slice(p - width, p))
    X, v, b = standardise(copies), rng.standard_normal(n), rng.standard_normal(width)

    expected = np.r_[np.zeros(p - width), X.T @ v]
    np.testing.assert_allclose(matrix.transpose_times(v[:, None])[:, 0], expected, atol=1e-11 * n)
    np.testing.assert_allclose(matrix.times(np.r_[np.zeros(p - width), b]), X @ b, atol=1e-9)
    gram = matrix.gram_blocks(1000)[-1, -width:, -width:]
    np.testing.assert_allclose(gram, X.T @ X, atol=2e-5 * n)

    vector = ResidentVector(matrix, 8)
    vector.write(v)
    vector.variants[:width], vector.weights[:width] = np.arange(p - width, p), b
    vector.add(width)
    np.testing.assert_allclose(vector.products(p - width, width), X.T @ (v + X @ b), atol=1e-5 * n)
    np.testing.assert_allclose(vector.read(), v + X @ b, atol=1e-5)


def test_gram_of_rare_variants_is_accurate_whichever_allele_is_counted():
    rng, n = np.random.default_rng(2), 200_000
    copies = rng.binomial(2, [1e-4, 1e-3, 0.25, 0.5, 1 - 1e-3, 1 - 1e-4], (n, 6)).astype(float)
    copies[rng.random(copies.shape) < [0.004, 0.25] * 3] = np.nan
    X = standardise(copies)
    gram = Cohort.from_array(copies).pack().gram_blocks(6)[0]
    np.testing.assert_allclose(gram, X.T @ X, atol=2e-5 * n)
