"""Packed genotypes for work on the calls themselves, which needs no means or missing lists."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wgr.genotypes.packed import Counts, PackedMatrix
from wgr.runtime.arrays import Array, Integers


@dataclass(frozen=True, eq=False)
class Calls:
    """The output of `repack_rows`."""

    codes: Array
    """uint8, (n_chunks, n_variants, bytes per chunk). Padding is zero."""
    chunk_counts: Integers
    n_samples: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_samples, self.codes.shape[1]

    @property
    def words(self) -> Array:
        return self.codes.view(np.uint64)

    @cached_property
    def counts(self) -> Counts:
        nonzero = self.chunk_counts.sum(axis=0, dtype=np.int64)
        return Counts(np.column_stack([self.n_samples - nonzero.sum(axis=1), nonzero]))

    def standardised(self) -> PackedMatrix:
        """The same memory, ready for products."""
        return PackedMatrix.from_codes(self.codes, self.chunk_counts, self.n_samples)
