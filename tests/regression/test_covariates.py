import numpy as np
import pandas as pd
import pytest

from wgr import InputError
from wgr.regression.covariates import Encoding


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"age": rng.normal(50, 8, 40), "site": ["1", "2", "x", "x"] * 10})


def test_constant_and_collinear_covariates_are_dropped_and_named(table, caplog):
    table = table.assign(year=2003.0, months=12 * table["age"], region=["n", "n", "s", "s"] * 10)
    table["stamp"] = 1e9 + np.arange(40.0) ** 2
    encoding = Encoding.learn(table)
    assert encoding.names == ["intercept", "age", "site=2", "site=x", "stamp"]
    assert encoding.columns == ["age", "site", "stamp"]
    assert all(name in caplog.text for name in ("year", "months", "region=s"))


def test_a_saved_encoding_gives_unseen_levels_the_training_average(table, caplog):
    encoding = Encoding.model_validate_json(Encoding.learn(table).model_dump_json())
    design = encoding.design(pd.DataFrame({"age": [1, 2, 3, 4], "site": [2, 1, 7, np.nan]}))
    np.testing.assert_array_equal(design[:, 2:], [[1, 0], [0, 0], [0.25, 0.5], [np.nan] * 2])
    assert "no level '7'" in caplog.text


def test_no_covariates_leave_the_intercept():
    empty = pd.DataFrame(index=range(3))
    np.testing.assert_array_equal(Encoding.learn(empty).design(empty), np.ones((3, 1)))


def test_absent_or_retyped_covariates_are_refused(table):
    encoding = Encoding.learn(table)
    with pytest.raises(InputError, match="needs the covariates 'site'"):
        encoding.design(table[["age"]])
    with pytest.raises(InputError, match="age must be numeric, but holds 'old'"):
        encoding.design(table.assign(age="old"))
