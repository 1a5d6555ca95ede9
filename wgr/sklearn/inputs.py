"""Check an estimator's data as scikit-learn does, but leave a cohort packed."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from wgr.genotypes.cohort import Cohort
from wgr.io.align import as_trait
from wgr.io.cohorts import as_cohort
from wgr.runtime.arrays import Array, Floats
from wgr.runtime.errors import InputError

_DENSE = {"dtype": (np.float64, np.float32), "ensure_all_finite": "allow-nan"}
_FEWEST_SAMPLES = 4


def align(cohort: Any, y: Any) -> tuple[Cohort, Floats]:
    """The samples that have a value of `y`, and those values in the same order.

    scikit-learn pairs rows by position, so match them by id here first.

    Parameters
    ----------
    cohort, y
        As for `wgr.fit`. A binary trait comes back as 0 for a control and 1 for a case.
    """
    cohort = as_cohort(cohort)
    trait = as_trait(cohort.samples, y)
    return cohort[trait.rows], trait.values


class Estimator(BaseEstimator):
    """Takes a cohort, or a dense matrix with NaN for missing values."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def _training_data(self, X: Any, y: Any) -> tuple[Cohort | Floats, Array]:
        if not isinstance(X, Cohort):
            return validate_data(self, X, y, ensure_min_samples=_FEWEST_SAMPLES, **_DENSE)
        _require_same_order(X, y)
        y = validate_data(self, y=y)
        check_consistent_length(X, y)
        if len(X) < _FEWEST_SAMPLES:
            raise InputError(f"{len(X)} samples are too few: it takes {_FEWEST_SAMPLES}.")
        self.n_features_in_ = X.shape[1]
        return X, y

    def _by_position(self, X: Any) -> Cohort | Floats:
        """New data whose columns must be those of training, in order."""
        check_is_fitted(self)
        if not isinstance(X, Cohort):
            return validate_data(self, X, reset=False, **_DENSE)
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                f"The cohort has {X.shape[1]:,} variants, but the training matrix had "
                f"{self.n_features_in_:,} columns. Train on a cohort to match variants by name."
            )
        return X


def _require_same_order(cohort: Cohort, y: Any) -> None:
    """Refuse a trait whose own ids show that its rows belong to other samples."""
    if not isinstance(y, pd.Series | pd.DataFrame):
        return
    index = y.index.get_level_values("IID" if "IID" in y.index.names else -1)
    if index.name is None and pd.api.types.is_integer_dtype(index):
        return
    ids = index.astype(str)
    if ids.isin(cohort.all_samples["IID"]).any() and not np.array_equal(ids, cohort.samples["IID"]):
        raise InputError(
            "The ids of y are not the cohort's samples in order, and scikit-learn pairs rows by "
            "position. Begin with X, y = wgr.sklearn.align(cohort, y)."
        )
