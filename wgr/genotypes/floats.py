"""A `Matrix` for values that two bits cannot hold, such as dosages and expression."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wgr.runtime.arrays import Flags, Floats, Integers
from wgr.runtime.progress import Advance, unseen
from wgr.runtime.threads import parallel_map, slices

_BATCH_VALUES = 2**21


@dataclass(frozen=True, eq=False)
class DenseMoments:
    """The `Moments` of an array with NaN for missing values."""

    means: Floats
    scales: Floats
    varies: Flags

    @classmethod
    def of(cls, values: Floats) -> Self:
        parts = parallel_map(lambda batch: _centre(values[:, batch])[1:], _batches(*values.shape))
        means, scales = map(np.concatenate, zip(*parts, strict=True))
        return cls(means, scales, scales > 0)


@dataclass(frozen=True, eq=False)
class DenseMatrix:
    """Samples by columns, centred and scaled, with missing values at the mean."""

    columns: Floats
    """float32, (n_columns, n_samples), so that each column is contiguous."""

    @classmethod
    def of(cls, values: Floats, chosen: Integers | slice = slice(None)) -> Self:
        """Standardise a copy of the columns of `values`, or of the `chosen` ones."""
        numbers = np.arange(values.shape[1])[chosen]
        columns = np.empty((numbers.size, len(values)), np.float32)

        def fill(batch: slice) -> None:
            centred, _, scales = _centre(values[:, numbers[batch]])
            columns[batch] = (centred / np.where(scales > 0, scales, np.inf)).T

        parallel_map(fill, _batches(len(values), numbers.size))
        return cls(columns)

    @property
    def shape(self) -> tuple[int, int]:
        return self.columns.shape[1], self.columns.shape[0]

    def transpose_times(self, vectors: Floats) -> Floats:
        return (self.columns @ vectors.astype(np.float32)).astype(np.float64)

    def times(self, weights: Floats) -> Floats:
        return (self.columns.T @ weights.astype(np.float32)).astype(np.float64)

    def gram_blocks(self, size: int, advance: Advance = unseen) -> Floats:
        blocks = slices(len(self.columns), size)
        gram = np.zeros((len(blocks), size, size), np.float32)

        def fill(block: slice) -> None:
            own = self.columns[block]
            gram[block.start // size, : len(own), : len(own)] = own @ own.T
            advance(len(own))

        parallel_map(fill, blocks)
        return gram


def _batches(n_samples: int, n_columns: int) -> list[slice]:
    return slices(n_columns, max(1, _BATCH_VALUES // n_samples))


def _centre(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The centred values, with zero where missing, and each column's mean and scale."""
    # Measured from its minimum, a constant column is exactly zero however its mean rounds.
    lowest = np.nan_to_num(np.fmin.reduce(values, axis=0)).astype(np.float64)
    centred = np.subtract(values, lowest, order="F")
    missing = np.isnan(centred)
    centred[missing] = 0
    offsets = centred.sum(axis=0) / np.maximum(len(values) - missing.sum(axis=0), 1)
    centred -= offsets
    centred[missing] = 0
    return centred, lowest + offsets, np.sqrt((centred**2).sum(axis=0) / max(len(values) - 1, 1))
