"""Weighted sums of genotypes, several in one pass over a cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock

import numpy as np

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.packed import PackedMatrix
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.threads import slices

_DECODED_CALLS = 2**21
_NO_CALLS = 1.0
"""The mean of a variant with no call: the only one that is the same for either allele."""


@dataclass(frozen=True, eq=False)
class Additive:
    """Weights for each copy of a cohort's counted allele."""

    rows: Integers
    """The cohort's variants, increasing, each once."""
    weights: Floats
    """(n_variants, n_columns)."""
    means: Floats
    """What a missing call counts as; NaN for the cohort's own mean."""


class _Total:
    """A sum in fixed point, so that the order in which threads finish cannot change it."""

    def __init__(self, n_samples: int, weights: Floats) -> None:
        bounds = 2 * np.abs(weights).sum(axis=0, dtype=np.float64)
        self.units = np.ldexp(1.0, np.maximum(np.frexp(bounds)[1] - 61, -1022))
        self.counts = np.zeros((n_samples, weights.shape[1]), np.int64)
        self.lock = Lock()

    def add(self, values: Floats) -> None:
        counts = np.rint(values / self.units).astype(np.int64)
        with self.lock:
            self.counts += counts


def additive_sums(cohort: Cohort, terms: Sequence[Additive]) -> list[Floats]:
    """Each term's sum of weight x copies, (n_samples, n_columns). Only their variants are read."""
    needed = np.zeros(cohort.shape[1], bool)
    for term in terms:
        needed[term.rows] = True
    place_of_row = np.cumsum(needed) - 1
    places = [place_of_row[term.rows] for term in terms]
    totals = [_Total(len(cohort), term.weights) for term in terms]

    def add_batch(matrix: PackedMatrix, batch: slice) -> None:
        for term, own, total in zip(terms, places, totals, strict=True):
            part = slice(*np.searchsorted(own, [batch.start, batch.stop]))
            if part.start == part.stop:
                continue
            columns, given = own[part] - batch.start, term.means[part]
            weights = np.zeros((matrix.shape[1], term.weights.shape[1]))
            weights[columns] = term.weights[part]
            means = np.where(matrix.counts.called, matrix.counts.means, _NO_CALLS)
            means[columns] = np.where(np.isnan(given), means[columns], given)
            offset = (means[:, None] * weights).sum(axis=0)
            total.add(matrix.centred_at(means).times(weights) + offset)

    cohort[:, needed].map_batches("Scoring", add_batch)
    return [total.counts * total.units for total in totals]


def expected_weights(weights: Floats, frequencies: Floats) -> Floats:
    """The mean of weights for 0, 1 and 2 copies, in Hardy-Weinberg proportions."""
    p, q = frequencies, 1 - frequencies
    return q * q * weights[:, 0] + 2 * p * q * weights[:, 1] + p * p * weights[:, 2]


def genotype_sums(cohort: Cohort, rows: Integers, weights: Floats, means: Floats) -> Floats:
    """The sum of a weight for each genotype, (n_variants, 3). Slower, but `rows` may repeat."""
    total = np.zeros(len(cohort))
    for block in slices(rows.size, max(1, _DECODED_CALLS // max(len(cohort), 1))):
        copies = cohort[:, rows[block]].to_numpy()
        missing = np.isnan(copies)
        called = (~missing).sum(axis=0)
        own_means = np.where(called, np.nansum(copies, axis=0) / np.maximum(called, 1), _NO_CALLS)
        frequencies = np.where(np.isnan(means[block]), own_means, means[block]) / 2
        table = np.column_stack([weights[block], expected_weights(weights[block], frequencies)])
        total += table[np.arange(len(table)), np.where(missing, 3, copies).astype(int)].sum(axis=1)
    return total
