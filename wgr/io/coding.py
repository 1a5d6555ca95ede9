"""Tell a binary trait from a quantitative one, and which of its values is the case."""

from typing import Literal

import numpy as np
import pandas as pd

from wgr.io.text import some
from wgr.runtime.arrays import Array, Floats
from wgr.runtime.errors import InputError

Origin = Literal["fam", "table", "array"]

_CONTROL_WORDS = {"control", "controls", "ctrl", "unaffected", "healthy", "normal", "no", "n"}
_CONTROL_WORDS |= {"false", "negative", "neg", "absent", "none", "never", "alive"}
_CASE_WORDS = {"case", "cases", "affected", "disease", "diseased", "yes", "true", "positive"}


def code_trait(
    name: str, values: Array, trait_type: str | None, origin: Origin
) -> tuple[Floats, tuple[str, str] | None]:
    """The values to analyse, NaN where missing, and a binary trait's control and case."""
    if trait_type not in (None, "binary", "quantitative"):
        raise InputError(f"The trait type is 'binary' or 'quantitative', not {trait_type!r}.")
    if values.dtype == object:
        return _code_words(name, values, trait_type)
    distinct = np.unique(values[~np.isnan(values)]).tolist()
    if trait_type == "quantitative":
        return values, None
    if origin == "fam" and trait_type is None and distinct == [0, 1]:
        raise InputError(
            "The fam file's phenotypes are all 0 or 1, which PLINK reads as missing and control. "
            "If 1 is a case, add --trait-type binary."
        )
    if distinct == [0, 1, 2] and origin == "table" and trait_type is None:
        raise InputError(
            f"{name} has the values 0, 1 and 2, which may be counts, or PLINK's missing, control "
            "and case. Settle it with --trait-type quantitative or --trait-type binary."
        )
    if origin == "fam" and distinct in ([0], [0, 2]):
        return np.where(values == 2, 1.0, np.nan), ("1", "2")
    if distinct == [0, 1, 2] and (origin == "fam" or trait_type == "binary"):
        values, distinct = np.where(values == 0, np.nan, values), [1, 2]
    if len(distinct) == 2:
        coded = np.where(np.isnan(values), np.nan, values == distinct[1])
        return coded, (f"{distinct[0]:.15g}", f"{distinct[1]:.15g}")
    if trait_type == "binary" and len(distinct) > 2:
        raise InputError(
            f"{name} cannot be binary: it has {len(distinct):,} values ({some(distinct)}). "
            "Recode it, or leave out --trait-type."
        )
    return values, None


def _code_words(
    name: str, values: Array, trait_type: str | None
) -> tuple[Floats, tuple[str, str] | None]:
    codes, spellings = pd.factorize(values)
    words = {str(spelling).lower(): str(spelling) for spelling in sorted(spellings, reverse=True)}
    if len(words) != 2 or trait_type == "quantitative":
        raise InputError(
            f"{name} holds words ({some(spellings)}), {len(words):,} in all. A trait is either "
            "numbers, or two words for control and case; write NA for a missing value."
        )
    control, case = sorted(words, key=lambda word: (_rank(word), word))
    is_case = [str(spelling).lower() == case for spelling in spellings]
    return np.array([*is_case, np.nan])[codes], (words[control], words[case])


def _rank(word: str) -> int:
    is_control = word in _CONTROL_WORDS or word.startswith(("non", "not ", "no "))
    return (word in _CASE_WORDS) - is_control
