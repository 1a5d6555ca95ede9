"""Decide whether a column of people's values holds numbers or labels, and what is missing."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from wgr.io.tables import cell_error, is_missing, parse_numbers
from wgr.runtime.arrays import Array, Floats

MinusNine = Literal["missing", "value"] | None

_NEAR_MINUS_NINE = 3
_TYPING_SAMPLE = 2000
_NUMERIC = re.compile(r"['(<>]?[-+−]?[$€£]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s?[%)$€£-]?")


def looks_numeric(cell: str) -> bool:
    """True also of forms that are refused, such as 5%: they must not pass for labels."""
    return _NUMERIC.fullmatch(cell) is not None


def typed_column(
    table: pd.DataFrame, name: str, minus_nine: MinusNine, *, as_text: bool = False
) -> Array:
    """Floats if most cells, or most distinct cells, are numbers; otherwise text. NaN is missing."""
    cells = table[name].to_numpy(object)
    missing = is_missing(cells)
    coded = cells == "-9"
    if not as_text and _mostly_numbers(cells[~missing & ~coded]):
        advice = "If the column holds labels, name it in --categorical."
        return numeric_column(table, name, minus_nine, advice)
    return np.where(missing | (coded & (minus_nine != "value")), np.nan, cells)


def numeric_column(
    table: pd.DataFrame, name: str, minus_nine: MinusNine, advice: str = ""
) -> Floats:
    """As `parse_numbers`, with PLINK's -9 for a missing value."""
    values = parse_numbers(table, name, advice)
    coded = values == -9
    near = ~coded & (np.abs(values + 9) <= _NEAR_MINUS_NINE)
    if minus_nine is None and coded.any() and near.any():
        problem = (
            f"usually means missing, but other values lie near it ({values[near][0]:g}). "
            "Settle it with --minus-nine missing or --minus-nine value."
        )
        raise cell_error(table, name, int(coded.argmax()), problem)
    return values if minus_nine == "value" else np.where(coded, np.nan, values)


def as_labels(values: Array) -> Array:
    """Text for each value, so that 1 and 1.0 are one label; NaN stays missing."""
    codes, distinct = pd.factorize(values)
    labels = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in distinct]
    return np.array([*labels, np.nan], object)[codes]


def _mostly_numbers(cells: Array) -> bool:
    sample = cells[:: 1 + len(cells) // _TYPING_SAMPLE]
    return any(2 * sum(map(looks_numeric, some)) >= len(some) for some in (sample, set(sample)))
