"""Align a library caller's arrays and data frames with a cohort."""

from typing import Any

import numpy as np
import pandas as pd

from wgr.io.coding import code_trait
from wgr.io.columns import as_labels, looks_numeric
from wgr.io.ids import match_samples, report_join
from wgr.io.records import Records, complete_trait
from wgr.io.text import shorten
from wgr.io.trait import Trait
from wgr.runtime.arrays import Array, Integers
from wgr.runtime.errors import InputError


def as_trait(
    samples: pd.DataFrame,
    y: Any,
    *,
    covariates: Any = None,
    factors: Any = None,
    weights: Any = None,
    trait_type: str | None = None,
    repeated: bool = False,
) -> Trait:
    """Gather the complete records of a trait.

    A pandas object is aligned by id if it has an `IID` column or any index but the default one;
    an index that matches no id is an error. Anything else has a value for each sample, in order.

    Parameters
    ----------
    samples
        `FID` and `IID`, as in `Cohort.samples`.
    y
        The trait, with NaN where it is missing. A `Trait` is returned as it is.
    covariates, factors, weights
        Columns to adjust for, columns of labels, and a weight for each record.
    trait_type
        "quantitative" or "binary". Default: binary if `y` has two values.
    repeated
        Allow several records a sample. Whatever has the same index as `y` goes with the record.
    """
    if isinstance(y, Trait):
        if not (covariates is None and factors is None and weights is None):
            raise InputError("A Trait brings its own covariates, factors and weights.")
        return y
    ids, columns = _split(y, "trait")
    name, values = _only(columns, "trait")
    values, levels = code_trait(name, values, trait_type, "array")
    rows = _rows(samples, ids, len(values), name)
    records = Records.joined(name, rows, {name: values})
    records = records if repeated else records.one_per_sample(samples)

    def aligned(data: Any, role: str) -> dict[str, Array]:
        own_ids, own = _split(data, role) if data is not None else (None, {})
        if not own:
            return {}
        n_rows, source = len(next(iter(own.values()))), f"the table of {role}s"
        same = own_ids is not None and ids is not None and own_ids.equals(ids)
        if repeated and (same or (own_ids is None and n_rows == len(rows) != len(samples))):
            return dict(Records.joined(source, rows, own).columns)
        own_rows = rows if same else _rows(samples, own_ids, n_rows, source)
        if own_ids is None and not np.array_equal(rows, own_rows):
            raise InputError(
                f"{name} has ids in another order than the cohort, and {source} has none, so its "
                "order is unclear. Give it the same index."
            )
        return Records.joined(source, own_rows, own).at(records.rows, samples)

    labels = {key: as_labels(column) for key, column in aligned(factors, "factor").items()}
    weight = None if weights is None else _only(aligned(weights, "weight"), "weight")[1]
    if weight is not None and weight.dtype == object:
        raise InputError("Weights must be numbers.")
    adjusters = aligned(covariates, "covariate")
    values = records.columns[name]
    return complete_trait(name, records.rows, values, adjusters, labels, weight, levels)


def align_covariates(samples: pd.DataFrame, covariates: Any) -> pd.DataFrame | None:
    """A row of covariates for each sample, aligned as `as_trait` does; NaN where missing."""
    if covariates is None:
        return None
    covariates = pd.DataFrame(covariates) if isinstance(covariates, dict) else covariates
    ids, columns = _split(covariates, "covariate")
    source = "the table of covariates"
    records = Records.joined(source, _rows(samples, ids, len(covariates), source), columns)
    return pd.DataFrame(records.at(np.arange(len(samples)), samples), range(len(samples)))


def _rows(samples: pd.DataFrame, ids: pd.DataFrame | None, length: int, source: str) -> Integers:
    if ids is not None:
        rows = match_samples(samples, ids, source)
        report_join(samples, ids, rows, source)
        return rows
    if length != len(samples):
        raise InputError(
            f"There are {length:,} rows in {source} and {len(samples):,} samples. Give one for "
            "each sample, or index them by id."
        )
    return np.arange(length)


def _split(data: Any, role: str) -> tuple[pd.DataFrame | None, dict[str, Array]]:
    """The ids of `data`, if it has any, and its typed columns."""
    if isinstance(data, pd.Series):
        data = data.to_frame(role if data.name is None else data.name)
    elif not isinstance(data, pd.DataFrame):
        if not isinstance(data, dict) and np.ndim(data) not in (1, 2):
            raise InputError(f"The {role} must be a vector or a table, not {shorten(data)}.")
        named, data = isinstance(data, dict), pd.DataFrame(data)
        if not named:
            width = data.shape[1]
            data.columns = [role] if width == 1 else [f"{role}{k + 1}" for k in range(width)]
    data = data.rename(columns=str)
    if not data.columns.is_unique:
        raise InputError(f"Two {role}s are named {data.columns[data.columns.duplicated()][0]}.")
    id_columns = ("FID", "IID") if "IID" in data else ()
    columns = {name: _typed(data[name], role) for name in data if name not in id_columns}
    return ids_of(data, role), columns


def ids_of(data: pd.DataFrame, role: str) -> pd.DataFrame | None:
    """`IID` and any `FID` as text, from the columns or else the index; None if it has neither."""
    ids = data.filter(["FID", "IID"]) if "IID" in data else _index_ids(data.index, role)
    return None if ids is None else ids.astype(str).reset_index(drop=True)


def _index_ids(index: pd.Index, role: str) -> pd.DataFrame | None:
    if isinstance(index, pd.MultiIndex):
        levels = index.to_frame(index=False)
        if "IID" in levels:
            return levels[[name for name in ("FID", "IID") if name in levels]]
        return levels.iloc[:, :2].set_axis(["FID", "IID"][-index.nlevels :], axis=1)
    if index.name is None and pd.api.types.is_integer_dtype(index):
        if index.equals(pd.RangeIndex(len(index))):
            return None
        # Sorting or filtering a frame leaves row numbers, which could pass for numeric ids.
        raise InputError(
            f"The index of the {role} is unnamed whole numbers, which may be ids or row numbers. "
            "Use .rename_axis('IID') for ids, or .reset_index(drop=True) to align by position."
        )
    return pd.DataFrame({"IID": index})


def _typed(column: pd.Series, role: str) -> Array:
    """Floats, or text for labels and categories."""
    if role != "factor" and column.dtype == object:
        column = column.infer_objects()
    if role == "factor" or not pd.api.types.is_numeric_dtype(column):
        labels = as_labels(column.to_numpy(object))
        if role != "factor" and not isinstance(column.dtype, pd.CategoricalDtype):
            _refuse_numbers_as_text(column, labels, role)
        return labels
    values = column.to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise InputError(f"{column.name} has an infinite value. Use NaN if it is missing.")
    return values


def _refuse_numbers_as_text(column: pd.Series, labels: Array, role: str) -> None:
    """One stray word makes pandas read a whole column of numbers as text."""
    distinct = pd.unique(labels[~pd.isna(labels)])
    words = [label for label in distinct if not looks_numeric(label)]
    if words and 2 * len(words) < len(distinct):
        raise InputError(
            f"The {role} {column.name} holds numbers and also {shorten(words[0])}. Convert it "
            "with pandas.to_numeric, or with .astype('category') if these are labels."
        )


def _only(columns: dict[str, Array], role: str) -> tuple[str, Array]:
    if len(columns) != 1:
        raise InputError(f"The {role} must be one column, not {len(columns)}.")
    return next(iter(columns.items()))
