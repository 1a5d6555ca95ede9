"""Decide whether a column of people's values holds numbers or labels, and what is missing."""

import re
from unicodedata import normalize

import numpy as np
import pandas as pd

from wgr.io.tables import cell_error, is_missing, parse_numbers
from wgr.runtime.arrays import Array, Floats
from wgr.settings.base import MinusNine

_NEAR_MINUS_NINE = 3
_TYPING_SAMPLE = 2000
_NUMERIC = re.compile(r"['(<>]?[-+−]?[$€£]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s?[%)$€£-]?")


def looks_numeric(cell: str) -> bool:
    """True also of forms that are refused, such as 5%: they must not pass for labels."""
    return _NUMERIC.fullmatch(cell) is not None


def typed_column(table: pd.DataFrame, name: str, minus_nine: MinusNine, advice: str = "") -> Array:
    """Floats if most cells, or most distinct cells, are numbers; otherwise text. NaN is missing."""
    if _mostly_numbers(table[name].to_numpy(object)):
        return numeric_column(table, name, minus_nine, advice)
    return label_column(table, name, minus_nine)


def label_column(table: pd.DataFrame, name: str, minus_nine: MinusNine) -> Array:
    """Text, with NaN for missing cells. Labels that look the same are made the same."""
    codes, spellings = pd.factorize(table[name].to_numpy(object))
    labels = np.array([normalize("NFC", s).replace("\xa0", " ") for s in spellings], object)
    labels[is_missing(labels) | ((labels == "-9") & (minus_nine != "value"))] = np.nan
    return labels[codes]


def near_duplicates(labels: Array) -> tuple[str, str] | None:
    """Two labels that differ only in case, spacing or a full stop: probably a slip of the hand."""
    seen: dict[str, str] = {}
    for label in pd.unique(labels[~pd.isna(labels)]):
        key = "".join(normalize("NFKC", label).casefold().split()).rstrip(".")
        if seen.setdefault(key, label) != label:
            return seen[key], label
    return None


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
    def present(own: Array) -> Array:
        return own[~is_missing(own) & (own != "-9")]

    def spaced(own: Array) -> Array:
        return own[:: 1 + len(own) // _TYPING_SAMPLE]

    sample = present(spaced(cells))
    if len(sample) < _TYPING_SAMPLE // 4:
        sample = spaced(present(cells))
    return any(2 * sum(map(looks_numeric, some)) >= len(some) for some in (sample, set(sample)))
