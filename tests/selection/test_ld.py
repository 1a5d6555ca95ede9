import numpy as np
import pandas as pd
import pytest
from support import random_copies

from wgr import Cohort
from wgr.runtime.threads import limit_threads
from wgr.selection.ld import clump, ld_blocks, linked_pairs, prune
from wgr.selection.segments import effective_segments, ld_spectrum
from wgr.selection.top import rank_variants, select_top
from wgr.settings.select import Ld


def linked_copies(n, p, missing, rng):
    """Each variant copies the last one in a random share of the samples."""
    copies = rng.binomial(2, rng.uniform(0.01, 0.99, p), (n, p)).astype(float)
    for j in range(1, p):
        same = rng.random(n) < rng.choice([0, 0.7, 0.95, 1])
        copies[same, j] = (copies if j % 3 else 2 - copies)[same, j - 1]
    copies[rng.random((n, p)) < missing * rng.integers(0, 3, p)] = np.nan
    return copies


def on_map(copies, positions=None, chromosomes="1"):
    positions = 1000 * np.arange(1, copies.shape[1] + 1) if positions is None else positions
    table = pd.DataFrame({"position": positions}).assign(chromosome=chromosomes)
    return Cohort.from_array(copies, variants=table)


def as_matrix(pairs, size):
    out = np.zeros((size, size))
    out[pairs.first, pairs.second] = pairs.values
    return out + out.T


@pytest.mark.parametrize(
    ("n", "p", "missing"), [(300, 80, 0), (33_001, 60, 0.004), (200, 1100, 0.25), (7, 50, 0.3)]
)
@pytest.mark.parametrize("threshold", [0.0501, 0.8001])
def test_r2_is_the_correlation_over_samples_called_at_both(n, p, missing, threshold):
    rng = np.random.default_rng(n)
    copies = linked_copies(n, p, missing, rng)
    positions, chromosomes = rng.integers(1, 40_000, p), rng.choice(["chr2", "scaffold_3"], p)
    near = (abs(positions - positions[:, None]) <= 30_000) & (chromosomes == chromosomes[:, None])
    expected = np.nan_to_num(pd.DataFrame(copies).corr().to_numpy() ** 2) * near
    np.fill_diagonal(expected, 0)
    pairs = linked_pairs(on_map(copies, positions, chromosomes), threshold, 30)
    np.testing.assert_allclose(as_matrix(pairs, p), expected * (expected >= threshold), atol=1e-6)


def test_linkage_in_only_the_last_samples_is_found():
    copies = np.zeros((40_000, 3))
    copies[-50:] = 2, 2, 1
    copies[:20, 2] = np.nan
    pairs = linked_pairs(on_map(copies), 1, 250)
    assert pairs.values.tolist() == [1, 1, 1]


def test_overlapping_sets_merge_and_unplaced_variants_stand_alone():
    same, other = random_copies(100, 2, 0, np.random.default_rng(0)).T
    copies = np.column_stack([same, same, other, same, same, same, same, same, same])
    positions = [400_001, 1, 5, 250_001, 650_002, 1, 1, 0, 0]
    cohort = on_map(copies, positions, ["1", "1", "1", "1", "1", "0", "0", "1", "1"])
    assert ld_blocks(cohort, Ld()).tolist() == [0, 0, 1, 0, 2, 3, 4, 5, 6]
    assert ld_blocks(Cohort.from_array(copies)).tolist() == [*range(9)]


def test_pruning_leaves_no_linked_pair_and_drops_only_for_a_better_variant():
    copies = linked_copies(400, 120, 0.01, np.random.default_rng(2))
    cohort, priority = on_map(copies), np.array([17, 60, 61, 3])
    linked = as_matrix(linked_pairs(cohort, 0.2, 50), 120) > 0
    frequencies = np.nanmean(copies, axis=0) / 2
    merit = np.minimum(frequencies, 1 - frequencies)
    merit[priority] = [4, 3, 2, 1]
    kept = prune(cohort, 0.2, 50, priority)
    assert 17 in kept and not linked[np.ix_(kept, kept)].any()
    for dropped in np.setdiff1d(np.arange(120), kept):
        assert merit[kept[linked[dropped, kept]]].max() >= merit[dropped] - 1e-12
    with limit_threads(1):
        assert np.array_equal(prune(cohort, 0.2, 50, priority), kept)


@pytest.mark.parametrize(("tile", "window_kb"), [(64, 5), (64, 150), (1024, 20)])
def test_skipping_pairs_changes_no_clump(tile, window_kb, monkeypatch):
    rng = np.random.default_rng(window_kb)
    copies = linked_copies(200, 700, 0.01, rng)
    monkeypatch.setattr("wgr.selection.ld._TILE_CALLS", tile * len(copies))
    ranking = rng.permutation(700)[:650]
    near = abs(ranking - ranking[:, None]) <= window_kb
    linked = (pd.DataFrame(copies[:, ranking]).corr().to_numpy() ** 2 >= 0.0301) & near
    expected = np.full(650, -1)
    for turn, variant in enumerate(ranking):
        if expected[turn] < 0:
            expected[linked[turn] & (expected < 0)] = expected[turn] = variant
    assert np.array_equal(clump(on_map(copies), ranking, 0.0301, window_kb), expected)


def test_clumps_form_around_the_best_variant_and_do_not_chain():
    same = random_copies(100, 1, 0, np.random.default_rng(0))
    cohort = on_map(np.tile(same, 4))
    assert clump(cohort, np.array([0, 1, 2, 3]), 0.5, 1).tolist() == [0, 0, 2, 2]
    assert clump(cohort, np.array([1, 3, 0]), 0.5, 1).tolist() == [1, 3, 1]


def test_ranking_keeps_ties_in_order_and_puts_missing_last():
    assert rank_variants([2, np.nan, 500, 2, 0, np.inf]).tolist() == [5, 2, 0, 3, 4, 1]


def test_strategies_cap_each_block():
    ranking, blocks = np.array([2, 0, 1, 4, 3, 5]), np.array([0, 0, 0, 1, 1, 2])
    assert select_top(ranking, 4).tolist() == [2, 0, 1, 4]
    assert select_top(ranking, 4, "top-p-LD1", blocks).tolist() == [2, 4, 5]
    assert select_top(ranking, 4, "top-p-LD2", blocks).tolist() == [2, 0, 4, 3]


@pytest.mark.parametrize(("n", "segments", "repeats"), [(600, 1500, 1), (600, 1000, 12)])
def test_effective_segments_and_spectrum_see_through_repeated_variants(n, segments, repeats):
    copies = np.repeat(random_copies(n, segments, 0, np.random.default_rng(4)), repeats, axis=1)
    cohort = on_map(copies)
    assert effective_segments(cohort) == pytest.approx(segments, rel=0.03)
    spectrum = ld_spectrum(cohort)
    assert spectrum.mean() == pytest.approx(1, abs=1e-3)
    assert (spectrum**2).mean() == pytest.approx(repeats, rel=0.03)
