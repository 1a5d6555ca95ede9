"""Assemble a `Trait` from typed columns, whether they came from files or from a caller."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from wgr.io.text import shorten
from wgr.io.trait import Trait
from wgr.runtime.arrays import Array, Integers
from wgr.runtime.errors import InputError

_REPEATED = "Keep one row a sample, or fit repeated measures with --repeated."

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Records:
    """Float and text columns, with NaN for missing values, and each record's row in the cohort."""

    source: str
    rows: Integers
    columns: Mapping[str, Array]

    @classmethod
    def joined(cls, source: object, rows: Integers, columns: Mapping[str, Array]) -> Self:
        """Keep the records whose row is not -1."""
        found = rows >= 0
        return cls(str(source), rows[found], {name: v[found] for name, v in columns.items()})

    def one_per_sample(self, samples: pd.DataFrame, advice: str = _REPEATED) -> Self:
        """Drop exact copies of a record, and refuse a sample whose records differ."""
        _, firsts, owners = np.unique(self.rows, return_index=True, return_inverse=True)
        if len(firsts) == len(self.rows):
            return self
        for name, values in self.columns.items():
            first = values[firsts][owners]
            differs = (values != first) & ~(pd.isna(values) & pd.isna(first))
            if differs.any():
                at = differs.argmax()
                raise InputError(
                    f"{self.source} has the id {shorten(samples['IID'].iloc[self.rows[at]])} more "
                    f"than once, with {name} = {first[at]} and {values[at]}. {advice}"
                )
        log.info("%s: %d copies of rows are ignored.", self.source, len(self.rows) - len(firsts))
        kept = {name: values[firsts] for name, values in self.columns.items()}
        return type(self)(self.source, self.rows[firsts], kept)

    def at(self, rows: Integers, samples: pd.DataFrame) -> dict[str, Array]:
        """Each column's values for these cohort rows; NaN for a sample without a record."""
        own = self.one_per_sample(samples, "Keep one row a sample.")
        places = np.full(len(samples), -1)
        places[own.rows] = np.arange(len(own.rows))
        return {name: np.append(v, np.nan)[places[rows]] for name, v in own.columns.items()}


def complete_trait(
    name: str,
    rows: Integers,
    values: Array,
    covariates: Mapping[str, Array],
    factors: Mapping[str, Array],
    weights: Array | None,
    levels: tuple[str, str] | None,
) -> Trait:
    """Keep the records that have every value, in cohort order."""
    needed = [(name, values), *covariates.items(), *factors.items()]
    if weights is not None:
        if (weights <= 0).any():
            raise InputError(
                f"Weights must be positive, but one is {weights[weights <= 0][0]:g}. Write NA to "
                "leave its record out."
            )
        needed.append(("a weight", weights))
    kept = _complete_records(name, needed)
    kept = kept[np.argsort(rows[kept], kind="stable")]
    tables = [
        pd.DataFrame({key: column[kept] for key, column in columns.items()}, range(len(kept)))
        for columns in (covariates, factors)
    ]
    own_weights = None if weights is None else weights[kept]
    trait = Trait(name, rows[kept], values[kept], tables[0], tables[1], own_weights, levels)
    _describe(trait)
    return trait


def _complete_records(name: str, needed: list[tuple[str, Array]]) -> Integers:
    complete = np.ones(len(needed[0][1]), bool)
    losses = []
    for column, values in needed:
        lost = complete & pd.isna(values)
        complete &= ~lost
        if lost.any():
            losses.append(f"{lost.sum():,} lack {column}")
    if not complete.any():
        raise InputError(
            f"No sample has {name} and every covariate: {', '.join(losses) or 'there are none'}. "
            "Choose other columns."
        )
    if losses:
        log.info("%s: of %s records, %s.", name, f"{len(complete):,}", ", ".join(losses))
    return np.flatnonzero(complete)


def _describe(trait: Trait) -> None:
    n = len(trait)
    if (trait.values == trait.values[0]).all():
        value = trait.levels[int(trait.values[0])] if trait.levels else f"{trait.values[0]:g}"
        raise InputError(
            f"{trait.name} is {value} in all {n:,} analysed records, so there is nothing to "
            "explain. Choose another trait or other samples."
        )
    if trait.levels is None:
        log.info("%s: quantitative, %s records.", trait.name, f"{n:,}")
        return
    n_cases = int(trait.values.sum())
    control, case = trait.levels
    counts = f"{n - n_cases:,} controls (coded {control}) and {n_cases:,} cases (coded {case})"
    log.info("%s: binary, %s.", trait.name, counts)
