import numpy as np
import pandas as pd
import pytest
from support import random_copies

from wgr import Cohort
from wgr.io.align import as_trait
from wgr.runtime.threads import limit_threads
from wgr.selection.components import principal_components, trait_explained
from wgr.selection.duplicates import find_duplicates
from wgr.selection.relationships import related_pairs, unrelated
from wgr.selection.structure import check_structure, genomic_clusters


def inbred_families(n_families, size, p, rng):
    """Recombinant inbred lines of one common parent, each with 40 segments."""
    parents = 2 * rng.integers(0, 2, (n_families + 1, p), np.int8)
    from_common = np.repeat(rng.random((n_families * size, 40)) < 0.5, p // 40, axis=1)
    return np.where(from_common, parents[0], np.repeat(parents[1:], size, axis=0))


def populations(n, p, count, rng):
    frequencies = np.clip(rng.uniform(0.2, 0.8, p) + rng.normal(0, 0.1, (count, p)), 0, 1)
    labels = np.arange(n) % count
    return rng.binomial(2, frequencies[labels]).astype(float), labels


def binomial_scaled(copies):
    means = np.nanmean(copies, axis=0)
    return np.nan_to_num((copies - means) / np.sqrt(means * (1 - means / 2)))


@pytest.mark.parametrize(("n_families", "missing"), [(10, 0.25), (400, 0.25), (400, 0.004)])
def test_duplicates_are_found_despite_errors_and_missing_calls_and_siblings_are_not(
    n_families, missing
):
    rng = np.random.default_rng(1)
    lines = inbred_families(n_families, 50, 1200, rng)
    copied = rng.choice(len(lines), 100, replace=False)
    copies = np.vstack([lines, np.where(rng.random((100, 1200)) < 0.004, 1, lines[copied])])
    copies[rng.random(copies.shape, np.float32) < missing] = -1
    labels = find_duplicates(Cohort.from_array(copies))
    assert np.array_equal(labels[-100:], labels[copied])
    # Two siblings can share 39 of their 40 segments, but only once in 10^10 pairs.
    assert np.unique(labels).size == len(lines)


def test_agreement_without_evidence_makes_no_duplicate():
    rng = np.random.default_rng(2)
    few, rare = random_copies(3000, 6, 0, rng), rng.binomial(2, 0.004, (500, 3000))
    uncalled = random_copies(50, 500, 0, rng)
    uncalled[:2, 3:] = np.nan
    uncalled[1] = uncalled[0]
    for copies in (few, rare, uncalled):
        assert np.array_equal(find_duplicates(Cohort.from_array(copies)), np.arange(len(copies)))


def test_relationships_across_tiles_match_the_formula_over_shared_calls():
    copies = random_copies(1100, 1100, 0.2, np.random.default_rng(3))
    scaled, called = binomial_scaled(copies), ~np.isnan(copies) * 1.0
    expected = np.triu(scaled @ scaled.T / (called @ called.T), 1)
    pairs = related_pairs(Cohort.from_array(copies), 0.05)
    np.testing.assert_allclose(pairs.values, expected[pairs.first, pairs.second], atol=1e-6)
    assert (expected > 0.050001).sum() <= pairs.values.size <= (expected > 0.049999).sum()


def test_dropping_relatives_keeps_both_parents_unless_only_the_child_is_preferred():
    rng = np.random.default_rng(4)
    copies = random_copies(60, 4000, 0, rng)
    copies[0] = rng.binomial(1, copies[1:3] / 2).sum(axis=0)
    pairs = related_pairs(Cohort.from_array(copies), 0.2)
    assert np.flatnonzero(~unrelated(pairs, np.ones(60, bool))).tolist() == [0]
    assert np.flatnonzero(~unrelated(pairs, np.arange(60) == 0)).tolist() == [1, 2]


def test_components_are_the_leading_eigenvectors_whatever_the_threads():
    rng = np.random.default_rng(5)
    copies, _ = populations(300, 5000, 4, rng)
    copies[rng.random(copies.shape) < 0.05] = np.nan
    scaled, cohort = binomial_scaled(copies), Cohort.from_array(copies)
    values, vectors = np.linalg.eigh(scaled @ scaled.T / 5000)
    with limit_threads(2):
        found = principal_components(cohort, 5)
    np.testing.assert_allclose(found.eigenvalues, values[:-6:-1], rtol=1e-3)
    np.testing.assert_allclose(found.shares, values[:-6:-1] / values.sum(), rtol=1e-3)
    np.testing.assert_allclose(abs((found.scores * vectors[:, :-6:-1]).sum(0))[:3], 300**0.5, 1e-4)
    with limit_threads(1):
        assert np.array_equal(principal_components(cohort, 5).scores, found.scores)


def test_projection_returns_training_scores_and_ignores_who_else_is_projected():
    copies, labels = populations(300, 2000, 2, np.random.default_rng(6))
    cohort = Cohort.from_array(copies)
    found = principal_components(cohort[:200], 2)
    scores = found.project(cohort)
    np.testing.assert_allclose(scores[:200], found.scores, atol=1e-6)
    np.testing.assert_allclose(found.project(cohort[[250]]), scores[[250]], atol=1e-6)
    assert abs(np.corrcoef(scores[200:, 0], labels[200:])[0, 1]) > 0.98


def test_components_stop_at_the_rank_of_the_genotypes():
    rng = np.random.default_rng(7)
    for n, p, rank in ((4, 200, 3), (200, 3, 3)):
        found = principal_components(Cohort.from_array(random_copies(n, p, 0, rng)), 10)
        assert found.scores.shape == (n, rank) and found.shares.sum() == pytest.approx(1)


def test_the_share_of_a_trait_that_components_explain_is_unbiased():
    rng = np.random.default_rng(8)
    scores, ids = rng.normal(size=(4000, 3)), np.arange(4000).astype(str)
    trait = as_trait(pd.DataFrame({"FID": ids, "IID": ids}), scores[:, 1] + rng.normal(size=4000))
    np.testing.assert_allclose(trait_explained(scores, trait), [0, 0.5, 0.5], atol=0.03)


def test_families_and_populations_are_structure_but_local_ld_is_not():
    rng = np.random.default_rng(9)
    for segments, repeats in ((3000, 1), (20, 30)):
        copies = np.repeat(random_copies(500, segments, 0.01, rng), repeats, axis=1)
        assert not check_structure(Cohort.from_array(copies)).structured
    assert check_structure(Cohort.from_array(inbred_families(10, 30, 2000, rng))).structured
    assert check_structure(Cohort.from_array(populations(300, 2000, 2, rng)[0])).structured


def test_clusters_recover_populations_beyond_the_subsample():
    copies, labels = populations(2500, 800, 5, np.random.default_rng(10))
    clusters = genomic_clusters(Cohort.from_array(copies), 5)
    assert np.array_equal(pd.factorize(clusters)[0], labels)
