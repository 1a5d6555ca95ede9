from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from wgr import InputError
from wgr.io.trait import Trait
from wgr.selection.splits import join_groups, nested_halves, split_samples
from wgr.settings.split import Split


def make_trait(rows, values=None, **factors):
    rows = np.arange(rows) if np.isscalar(rows) else np.asarray(rows)
    levels = None if values is None else ("0", "1")
    values = np.random.default_rng(0).normal(size=rows.size) if values is None else values * 1.0
    index = pd.RangeIndex(rows.size)
    factors = pd.DataFrame({k: np.asarray(v).astype(str) for k, v in factors.items()}, index=index)
    return Trait("y", rows, values, pd.DataFrame(index=index), factors, levels=levels)


def sizes(fold):
    return fold.train.size, fold.tune.size, fold.test.size


def assert_partition(fold, rows, labels):
    parts = (fold.train, fold.tune, fold.test)
    assert np.array_equal(np.sort(np.concatenate(parts)), rows)
    assert sum(np.unique(labels[part]).size for part in parts) == np.unique(labels[rows]).size


def test_one_split_only_when_each_held_out_part_has_a_thousand_samples():
    assert [sizes(fold) for fold in split_samples(make_trait(10_000))] == [(8000, 1000, 1000)]
    folds = split_samples(make_trait(9995))
    assert [sizes(fold) for fold in folds] == [(7996, 0, 1999)] * 5
    assert np.array_equal(np.sort(np.concatenate([fold.test for fold in folds])), np.arange(9995))


def test_a_split_depends_on_the_seed_and_not_on_quantitative_values():
    trait = make_trait(200)
    first = split_samples(trait, seed=1)[0].test
    trait.values[:] = trait.values[::-1].copy()
    assert np.array_equal(split_samples(trait, seed=1)[0].test, first)
    assert not np.array_equal(split_samples(trait, seed=2)[0].test, first)


@pytest.mark.parametrize("n", [103, 10_000])
def test_every_part_gets_its_share_of_rare_cases(n):
    cases = np.arange(n) < n // 14
    for fold in split_samples(make_trait(n, cases)):
        assert abs(cases[fold.test].sum() - cases.mean() * fold.test.size) <= 1


@pytest.mark.parametrize(
    "design", [{}, {"folds": 3}, {"test_size": 0.3}, {"leave_one_out": True}, {"group": "family"}]
)
def test_duplicates_and_repeated_records_fall_on_one_side(design):
    rows = np.repeat(np.arange(10, 130), 2)
    duplicates = np.arange(140) % 100
    trait = make_trait(rows, family=rows // 7)
    for fold in split_samples(trait, duplicates, Split(**design)):
        assert_partition(fold, trait.samples, duplicates)
        if "group" in design:
            assert_partition(fold, trait.samples, np.arange(140) // 7)


def test_uneven_groups_give_even_folds():
    rng = np.random.default_rng(1)
    family = np.repeat(np.arange(80), rng.integers(1, 50, 80))
    cases = rng.random(family.size) < 0.2
    folds = split_samples(
        make_trait(family.size, cases, family=family), None, Split(group="family")
    )
    for fold in folds:
        assert fold.test.size == pytest.approx(family.size / 5, rel=0.05)
        assert cases[fold.test].mean() == pytest.approx(cases.mean(), abs=0.02)


def test_few_groups_give_fewer_folds_and_one_group_is_refused():
    family = np.repeat([0, 1, 2], [20_000, 30, 2])
    folds = split_samples(make_trait(family.size, family=family), None, Split(group="family"))
    assert sorted(fold.test.size for fold in folds) == [2, 30, 20_000]
    with pytest.raises(InputError, match="form 1 once"):
        split_samples(make_trait(9, family=[0] * 9), None, Split(group="family"))


def test_set_sizes_are_exact():
    trait = make_trait(1021)
    assert sizes(split_samples(trait, None, Split(test_size=221, tune_size=0))[0]) == (800, 0, 221)
    assert sizes(split_samples(trait, None, Split(test_size=0.2))[0]) == (715, 102, 204)
    with pytest.raises(InputError, match="none for training"):
        split_samples(trait, None, Split(test_size=2000))


def test_given_folds_are_followed_except_where_they_divide_duplicates():
    trait = make_trait(6, fold=[10, 2, 2, 1, 1, 10])
    folds = split_samples(trait, np.array([0, 1, 2, 3, 1, 5]), Split(fold_column="fold"))
    assert [fold.test.tolist() for fold in folds] == [[3], [1, 2, 4], [0, 5]]


def test_lists_of_ids_are_followed_and_a_test_samples_duplicate_never_trains(tmp_path):
    ids = [f"s{i}" for i in range(30)]
    samples = pd.DataFrame({"FID": ids, "IID": ids})
    for name, own in {"train": ids[:10], "tune": ids[10:12], "test": ids[20:]}.items():
        (tmp_path / name).write_text("".join(f"{i} {i}\n" for i in own))
    duplicates = np.arange(30) % 29

    def split(**lists):
        settings = Split(**{key: tmp_path / name for key, name in lists.items()})
        return split_samples(make_trait(30), duplicates, settings, samples=samples)[0]

    fold = split(train_ids="train", tune_ids="tune", test_ids="test")
    assert fold.train.tolist() == [*range(1, 10)] and fold.tune.tolist() == [10, 11]
    assert fold.test.tolist() == [0, *range(20, 30)]
    assert sizes(split(test_ids="test")) == (17, 2, 11)
    with pytest.raises(InputError, match="s20"):
        split(train_ids="test", test_ids="test")


def test_two_designs_at_once_are_refused():
    with pytest.raises(InputError, match="folds and test_size"):
        Split(folds=3, test_size=10)


def test_halvings_are_nested_disjoint_and_stratified():
    cases, rows = np.arange(1000) % 9 == 0, np.arange(100, 1000)
    levels = nested_halves(make_trait(1000, cases), rows, seed=3)
    assert [len(level) for level in levels] == [1, 2, 4, 8, 16]
    for level, finer in pairwise(levels):
        assert np.array_equal(np.sort(np.concatenate(finer)), rows)
        assert np.ptp([cases[part].sum() for part in finer]) <= 1
        for i, part in enumerate(level):
            assert np.array_equal(part, np.union1d(finer[i], finer[i + len(level)]))


def test_groups_join_through_shared_members():
    assert join_groups([0, 0, 1, 2, 3], ["a", "b", "b", "c", "c"]).tolist() == [0, 0, 0, 1, 1]
