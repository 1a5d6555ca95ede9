"""Two variant tables as integer codes, so that matching never loops over text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from wgr.runtime.arrays import Flags, Integers

ANY, UNSEEN, IMPOSSIBLE = 0, 1, 2
"""An allele the source leaves out; one the target never saw (PLINK's `0`); one that fits none."""
_COMPLEMENTS = {"A": "T", "C": "G", "G": "C", "T": "A"}
_NO_ALLELE = ("", ".", "0")
_NO_ID = ("", ".")
_NO_CHROMOSOME = ("", ".", "0")


@dataclass(frozen=True, eq=False)
class Alphabet:
    """For each allele code, the code of its other spellings."""

    upper: Integers
    complement: Integers
    """`IMPOSSIBLE` for anything but a single base."""
    blank: Flags


@dataclass(frozen=True, eq=False)
class Codes:
    """The source's variants and then the target's. Equal codes mean equal values."""

    n_source: int
    written_chromosome: Integers
    locus: Integers
    """Chromosome and position; -1 if unplaced."""
    id: Integers
    """-1 if unnamed."""
    effect: Integers
    other: Integers
    alphabet: Alphabet

    @classmethod
    def of(cls, source: pd.DataFrame, target: pd.DataFrame) -> Self:
        def joined(*columns: str) -> np.ndarray:
            return np.concatenate([np.asarray(t[c]) for c in columns for t in (source, target)])

        written, labels = pd.factorize(joined("chromosome"), use_na_sentinel=False)
        plain = np.array([_plain_chromosome(str(label)) for label in labels], object)
        positions = joined("position").astype(np.int64)
        placed = (positions > 0) & ~np.isin(plain, _NO_CHROMOSOME)[written]
        locus = pair_codes(pd.factorize(plain)[0][written], pd.factorize(positions)[0])
        ids = pd.factorize(np.concatenate([np.array(_NO_ID, object), joined("id")]))[0]
        ids = np.maximum(ids[len(_NO_ID) :] - len(_NO_ID), -1)
        alleles, alphabet = _code_alleles(joined("effect_allele", "other_allele"))
        effect, other = alleles.reshape(2, len(ids))
        return cls(len(source), written, np.where(placed, locus, -1), ids, effect, other, alphabet)


def pair_codes(first: Integers, second: Integers) -> Integers:
    """Small codes for pairs of codes, each of which is -1 or more."""
    codes = (first + 1) * (second.max(initial=0) + 2) + second + 1
    return codes if codes.max(initial=0) <= 4 * codes.size else pd.factorize(codes)[0]


def count_earlier(codes: Integers) -> Integers:
    """How many earlier entries have each entry's code."""
    if np.bincount(codes + 1).max(initial=0) <= 1:
        return np.zeros(codes.size, np.int64)
    return pd.Series(codes).groupby(codes).cumcount().to_numpy(copy=True)


def _plain_chromosome(label: str) -> str:
    plain = label.upper().removeprefix("CHR").removesuffix(".0")
    return "MT" if plain == "M" else plain.lstrip("0") or "0"


def _code_alleles(alleles: np.ndarray) -> tuple[Integers, Alphabet]:
    codes, seen = pd.factorize(alleles, use_na_sentinel=False)
    written = ["" if pd.isna(allele) else str(allele) for allele in seen]
    spellings = dict.fromkeys([*written, *map(str.upper, written), *_COMPLEMENTS])
    code_of = {text: code for code, text in enumerate(spellings, IMPOSSIBLE + 1)}

    def table(respell: Callable[[str], str]) -> Integers:
        own = [code_of.get(respell(text), IMPOSSIBLE) for text in spellings]
        return np.array([ANY, UNSEEN, IMPOSSIBLE, *own])

    alphabet = Alphabet(
        upper=table(str.upper),
        complement=table(lambda text: _COMPLEMENTS.get(text.upper(), "\t")),
        blank=np.array([False] * 3 + [text in _NO_ALLELE for text in spellings]),
    )
    return np.array([code_of[text] for text in written], np.int64)[codes], alphabet
