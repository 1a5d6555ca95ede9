"""A library caller's arrays and frames meet the right samples."""

import numpy as np
import pandas as pd
import pytest

from wgr.io.align import as_trait
from wgr.io.people import read_table
from wgr.runtime.errors import InputError

SAMPLES = pd.DataFrame({"FID": list("ffgg"), "IID": ["007", "7", "1", "2"]})


def test_a_table_from_a_file_is_typed_and_aligned_by_id(save):
    table = read_table(save("FID IID y sex\ng 2 4 M\nf 7 -9 F\nx 9 0 F\nf 007 1.5 F\ng 1 3 M\n"))
    assert table.index.names == ["FID", "IID"]
    trait = as_trait(SAMPLES, table["y"], covariates=table[["sex"]].iloc[::-1])
    assert (trait.name, trait.rows.tolist(), trait.values.tolist()) == ("y", [0, 2, 3], [1.5, 3, 4])
    assert trait.covariates["sex"].tolist() == ["F", "M", "M"]
    assert as_trait(SAMPLES, trait) is trait


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.DataFrame])
def test_data_without_ids_are_aligned_by_position(wrap):
    trait = as_trait(SAMPLES, wrap([2, np.nan, 1, 0]), covariates=np.arange(8).reshape(4, 2))
    assert (trait.rows.tolist(), trait.values.tolist(), trait.binary) == (
        [0, 2, 3],
        [2, 1, 0],
        False,
    )
    assert trait.covariates.to_numpy().tolist() == [[0, 1], [4, 5], [6, 7]]


def test_flags_are_binary_and_categories_are_labels():
    batch = pd.DataFrame({"batch": pd.Categorical([1, 2, None, 1])})
    trait = as_trait(SAMPLES, [True, False, True, False], covariates=batch, factors=[5.0, 5, 6, 6])
    assert (trait.binary, trait.values.tolist()) == (True, [1, 0, 0])
    assert trait.covariates["batch"].tolist() == ["1", "2", "1"]
    assert trait.factors["factor"].tolist() == ["5", "5", "6"]


def test_repeated_records_share_an_index_and_other_tables_go_by_person():
    records = pd.DataFrame({"y": [1, 2, 3], "year": [11, 11, 12]}, ["7", "007", "7"])
    site = pd.Series(["a", "b"], ["007", "7"], name="site")
    trait = as_trait(SAMPLES, records["y"], covariates=records["year"], factors=site, repeated=True)
    assert (trait.rows.tolist(), trait.values.tolist()) == ([0, 1, 1], [2, 1, 3])
    assert trait.covariates["year"].tolist() == [11, 11, 12]
    assert trait.factors["site"].tolist() == ["a", "b", "b"]


@pytest.mark.parametrize(
    ("y", "others", "message"),
    [
        (pd.Series([1, 2, 3, 4], list("abcd")), {}, "No id of trait is in the cohort"),
        (pd.Series([4, 3, 2, 1]).sort_values(), {}, "ids or row numbers"),
        (pd.Series([1, 2, 3], ["7", "1", "7"]), {}, "more than once"),
        (pd.Series([1, 2, 3, 4], SAMPLES["IID"][::-1]), {"covariates": [1, 2, 3, 5]}, "unclear"),
        ([1, 2, 3], {}, "3 rows in trait and 4 samples"),
        ([1, 2, 3, np.inf], {}, "infinite"),
        ([1, 2, 3, 4], {"covariates": pd.Series(["31", "45", "old", "52"])}, "and also 'old'"),
        ([1, 2, 3, 4], {"weights": [1, 1, 0, 1]}, "positive"),
        ("height", {}, "vector or a table"),
    ],
)
def test_an_alignment_that_would_be_a_guess_is_refused(y, others, message):
    with pytest.raises(InputError, match=message):
        as_trait(SAMPLES, y, **others)
