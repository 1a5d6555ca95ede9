"""The packed kernels against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import random_copies, standardise

from wgr import Cohort, InputError
from wgr.genotypes.bed import MAGIC, Bed, encode
from wgr.genotypes.vector import MAX_CHUNK
from wgr.runtime.threads import limit_threads


def assert_products_match(cohort, copies, rng):
    matrix, X = cohort.pack(), standardise(copies)
    n, p = X.shape
    expected = [(copies == 0).sum(0), (copies == 1).sum(0), (copies == 2).sum(0)]
    np.testing.assert_array_equal(matrix.counts.table[:, :3].T, expected)
    np.testing.assert_array_equal(cohort.to_numpy(), copies)

    V, B = rng.standard_normal((n, 2)) + 1, rng.standard_normal((p, 2))
    np.testing.assert_allclose(matrix.transpose_times(V), X.T @ V, atol=1e-11 * n)
    np.testing.assert_allclose(matrix.times(B), X @ B, atol=1e-7 * np.sqrt(p))
    for b, block in enumerate(matrix.gram_blocks(16)):
        columns = X[:, 16 * b : 16 * (b + 1)]
        size = columns.shape[1]
        np.testing.assert_allclose(block[:size, :size], columns.T @ columns, atol=2e-4 * n)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    n=st.one_of(st.integers(1, 300), st.integers(4000, 17000)),
    p=st.integers(1, 40),
    missing=st.sampled_from([0, 0.004, 0.025, 0.3]),
    share=st.sampled_from([0.03, 0.5, 0.97, 1]),
    shuffle=st.booleans(),
    seed=st.integers(0, 2**32),
)
def test_products_match_numpy_for_any_size_missingness_and_subset(
    n, p, missing, share, shuffle, seed
):
    rng = np.random.default_rng(seed)
    copies = random_copies(n, p, missing, rng)
    rows = rng.choice(n, max(1, int(share * n)), replace=shuffle)
    rows, columns = rows if shuffle else np.sort(rows), rng.permutation(p)
    assert_products_match(Cohort.from_array(copies)[rows, columns], copies[rows][:, columns], rng)


@pytest.mark.parametrize("missing", [0, 0.004, 0.3])
@pytest.mark.parametrize(("n", "p"), [(2, 1), (128, 129), (1025, 256), (2 * MAX_CHUNK + 1, 300)])
def test_a_gram_block_of_several_tiles_is_exact_to_single_precision(n, p, missing):
    copies = random_copies(n, p, missing, np.random.default_rng(n))
    copies[:, 5:6], copies[:, 200:201] = np.nan, 2
    X = standardise(copies)
    gram = Cohort.from_array(copies).pack().gram_blocks(p)[0]
    np.testing.assert_allclose(gram, X.T @ X, atol=1e-7 * n)


def test_constant_and_wholly_missing_variants_are_zero_columns():
    copies = np.array([[1, np.nan, 2, 0], [1, np.nan, np.nan, 1], [1, np.nan, 2, 2]])
    matrix = Cohort.from_array(copies).pack()
    assert matrix.counts.varies.tolist() == [False, False, False, True]
    np.testing.assert_allclose(matrix.times(np.ones(4)), [-1, 0, 1], atol=1e-8)


def test_largest_possible_sums_do_not_overflow():
    n, p = 2 * MAX_CHUNK, 600
    matrix = Cohort.from_array(np.full((n, p), np.nan)).pack().centred_at(np.ones(p))
    np.testing.assert_allclose(matrix.transpose_times(np.ones((n, 1))), 0, atol=1e-9)
    matrix = Cohort.from_array(np.full((n, p), 2)).pack().centred_at(np.zeros(p))
    np.testing.assert_allclose(matrix.transpose_times(np.ones((n, 1))), 2 * n)
    np.testing.assert_allclose(matrix.times(-np.ones(p)), -2 * p)


def test_missing_calls_take_the_means_given():
    matrix = Cohort.from_array(np.array([[np.nan], [2], [0]])).pack().centred_at(np.array([0.8]))
    np.testing.assert_allclose(matrix.times(np.ones(1)), [0, 1.2, -0.8], atol=1e-9)


def test_products_do_not_depend_on_the_thread_count():
    rng = np.random.default_rng(1)
    matrix = Cohort.from_array(random_copies(20_000, 300, 0.01, rng)).pack()
    weights, results = rng.standard_normal(300), []
    for threads in (1, 2):
        with limit_threads(threads):
            results.append(matrix.times(weights))
    np.testing.assert_array_equal(*results)


def test_several_beds_read_as_one_cohort():
    rng = np.random.default_rng(2)
    copies = random_copies(50, 30, 0.1, rng)
    whole = Cohort.from_array(copies)
    beds = [Bed(encode(part), 50, part.shape[1]) for part in np.split(copies, [7, 19], axis=1)]
    order = rng.permutation(30)
    joined = Cohort.from_beds(beds, whole.samples, whole.variants)[:, order]
    assert_products_match(joined, copies[:, order], rng)


def test_a_variant_past_four_gigabytes_reads_back(tmp_path):
    n, p = 400_000, 45_000
    copies = random_copies(n, 1, 0.01, np.random.default_rng(3))
    with (tmp_path / "sparse.bed").open("wb") as file:
        file.write(MAGIC)
        file.seek(len(MAGIC) + (p - 1) * n // 4)
        file.write(encode(copies).tobytes())
    cohort = Cohort((Bed(tmp_path / "sparse.bed", n, p),), None, None, np.arange(n), np.arange(p))
    assert_products_match(cohort[:, -1], copies, np.random.default_rng(4))


def test_dosages_are_refused_by_value():
    with pytest.raises(InputError, match=r"one is 0\.5"):
        Cohort.from_array([[0, 0.5]])
