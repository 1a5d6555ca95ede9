"""Columns from a table that a caller made, or that was read from a file."""

from typing import Any

import numpy as np
import pandas as pd

from wgr.io.tables import cell_error, parse_numbers
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A table as `read_text_table` would give it, with its column names in lower case."""
    text = table.astype(str).fillna("NA")
    text.columns = [str(name).lower().replace("²", "2") for name in table.columns]
    text.attrs = table.attrs
    if text.empty or text.columns.has_duplicates:
        problem = "has no rows" if text.empty else "repeats a column name"
        raise InputError(f"{table.attrs.get('path', 'The table')} {problem}.")
    return text


def by_variant(values: Any, variants: pd.DataFrame, what: str) -> Any:
    """Put a series indexed by id in the variants' order, with NaN for those it lacks."""
    if not isinstance(values, pd.Series) or values.index.equals(pd.RangeIndex(len(values))):
        return values
    ids = values.index.astype(str)
    if not (ids.is_unique and variants["id"].isin(ids).any()):
        raise InputError(
            f"The index of the {what} must name variants of the cohort, each once. Use "
            ".to_numpy() to align them by position."
        )
    return values.set_axis(ids).reindex(variants["id"]).reset_index(drop=True)


def numbers_within(
    table: pd.DataFrame, column: str, low: float = -np.inf, high: float = np.inf
) -> Floats:
    """A column of `as_text`. Every cell must be a number from `low` to `high`."""
    if column not in table:
        raise InputError(
            f"{table.attrs.get('path', 'The table')} needs a column named {column}; it has "
            f"{', '.join(table.columns[:12])}."
        )
    values = parse_numbers(table, column)
    wrong = ~((values >= low) & (values <= high))
    if wrong.any():
        limits = [
            f"at {word} {x:g}" for word, x in [("least", low), ("most", high)] if np.isfinite(x)
        ]
        problem = f"must be a number{' of ' * bool(limits)}{' and '.join(limits)}."
        raise cell_error(
            table, column, int(wrong.argmax()), f"{problem} Correct or remove the row."
        )
    return values
