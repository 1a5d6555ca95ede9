from fractions import Fraction
from math import factorial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, rankdata
from support import random_copies

from wgr import Cohort, InputError
from wgr.genotypes.packed import Counts
from wgr.io.trait import Trait
from wgr.selection.frequencies import hardy_weinberg, tally_samples
from wgr.selection.qc import filter_samples, filter_variants
from wgr.selection.transform import Transform
from wgr.settings.qc import Qc


def make_trait(values):
    empty = pd.DataFrame(index=range(len(values)))
    return Trait("y", np.arange(len(values)), np.asarray(values, float), empty, empty)


def enumerated_p_value(first, mixed, second):
    def weight(shift):
        counts = (first - shift, mixed + 2 * shift, second - shift)
        return Fraction(2 ** counts[1], int(np.prod([factorial(c) for c in counts], dtype=object)))

    weights = [weight(shift) for shift in range(-(mixed // 2), min(first, second) + 1)]
    return float(sum(own for own in weights if own <= weight(0)) / sum(weights))


def test_hardy_weinberg_matches_exact_enumeration():
    tables = np.random.default_rng(0).integers(0, [300, 100, 30], (40, 3)).tolist()
    tables += [[0, 0, 0], [5, 0, 0], [0, 9, 0], [200, 0, 200], [1, 2, 1]]
    found = hardy_weinberg(Counts(np.pad(tables, ((0, 0), (0, 1)))))
    np.testing.assert_allclose(found, [enumerated_p_value(*own) for own in tables], rtol=1e-9)
    assert hardy_weinberg(Counts(np.array([[250_000, 0, 250_000, 0]])))[0] == 0


@pytest.mark.parametrize(("n", "p"), [(5, 3), (9001, 47), (130, 9000)])
def test_sample_tallies_match_the_calls(n, p):
    copies = random_copies(n, p, 0.3, np.random.default_rng(1))
    copies[2] = np.nan
    cohort = Cohort.from_array(copies)
    assert np.array_equal(tally_samples(cohort)[0], np.isnan(copies).sum(axis=1))
    assert np.array_equal(tally_samples(cohort, 1)[0], (copies == 1).sum(axis=1))


def test_defaults_drop_only_constant_and_uncalled_variants():
    copies = random_copies(200, 6, 0.6, np.random.default_rng(2))
    copies[:, 0], copies[:, 1], copies[:, 2], copies[:, 3], copies[:, 4] = np.nan, 0, 1, 2, 0
    copies[7, 4] = 1
    cohort = Cohort.from_array(copies)
    assert filter_variants(cohort).reasons.tolist() == ["uncalled", *["constant"] * 3, "", ""]
    assert filter_samples(cohort).rows.size == 200
    assert filter_variants(cohort[8:]).rows.tolist() == [5]


def test_each_variant_filter_accounts_for_its_own_and_keeps_values_on_the_threshold():
    copies = np.tile(np.repeat([0.0, 1, 2], [25, 50, 25])[:, None], 9)
    copies[:4, 0] = copies[:3, 1] = np.nan
    copies[:, 2] = copies[:, 3] = np.repeat([0, 2], 50)
    copies[:, 4], copies[:, 5] = 2 - (np.arange(100) < 1), 2 - (np.arange(100) < 2)
    chromosomes = pd.DataFrame({"chromosome": ["1", "1", "23", "chrX", *"11111"]})
    found = filter_variants(
        Cohort.from_array(copies, variants=chromosomes), Qc(geno=0.03, hwe=1e-6, maf=0.01)
    )
    assert found.reasons[:6].tolist() == ["geno", "", "hwe", "", "maf", ""]
    assert found.table["remaining"].tolist() == [9, 9, 8, 7, 6]


def test_a_filter_that_removes_over_half_needs_confirming():
    copies = random_copies(100, 40, 0, np.random.default_rng(3))
    copies[:25, :30] = np.nan
    cohort = Cohort.from_array(copies)
    with pytest.raises(InputError, match=r"30 of 40 variants.*--confirm-loss"):
        filter_variants(cohort, Qc(geno=0.03))
    assert filter_variants(cohort, Qc(geno=0.03, confirm_loss=True)).rows.size == 10
    with pytest.raises(InputError, match="nothing to analyse"):
        filter_variants(cohort[:, :30], Qc(geno=0.03, confirm_loss=True))


def test_each_sample_filter_finds_its_planted_fault():
    rng = np.random.default_rng(4)
    copies, male = random_copies(300, 3300, 0, rng), np.arange(300) % 2 == 0
    frequencies = copies.mean(axis=0) / 2
    copies[male, 3000:] = 2 * (rng.random((150, 300)) < frequencies[3000:])
    copies[1, :400] = np.nan
    copies[4, :3000] = 2 - copies[4, :3000]
    copies[6, :3000] = copies[5, :3000]
    sex = np.where(male, 1, 2)
    sex[[2, 3, 7]] = 2, 1, 0
    cohort = Cohort.from_array(
        copies,
        pd.DataFrame({"sex": sex}),
        pd.DataFrame({"chromosome": np.repeat(["1", "23"], [3000, 300])}),
    )
    settings = Qc(
        trait_min=147,
        mind=0.1,
        check_sex=True,
        x_chromosome="23",
        pc_outliers=6,
        pcs=1,
        max_relatedness=0.25,
    )
    found = filter_samples(cohort, settings, make_trait([140, *[147] * 299]))
    expected = ["trait-range", "mind", *["check-sex"] * 2, "pc-outliers", "", "max-relatedness"]
    assert found.reasons[:7].tolist() == expected and found.rows.size == 294
    with pytest.raises(InputError, match="--x-chromosome"):
        filter_samples(cohort, Qc(check_sex=True))


def test_rank_normal_is_learnt_on_training_values_alone():
    train = make_trait(np.random.default_rng(5).exponential(size=200).round(1))
    transform = Transform.learn("rank-normal", train)
    scores = transform.apply(train).values
    np.testing.assert_allclose(scores, norm.ppf((rankdata(train.values) - 0.375) / 200.25))
    held_out = transform.apply(make_trait([train.values[0], -1, 99])).values
    assert held_out.tolist() == [scores[0], scores.min(), scores.max()]


def test_log_needs_positive_values():
    transform = Transform.learn("log", make_trait([1, 2]))
    np.testing.assert_allclose(transform.apply(make_trait([1, np.e])).values, [0, 1])
    with pytest.raises(InputError, match="1 of y"):
        transform.apply(make_trait([0, 1]))
