"""Packed genotypes for work on the calls themselves, which needs no means or missing lists."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wgr.genotypes.chunks import Chunks
from wgr.genotypes.packed import Counts, PackedMatrix
from wgr.genotypes.repack import list_missing
from wgr.genotypes.vector import LIST_PADDING
from wgr.runtime.arrays import Array, Flags, Integers
from wgr.runtime.threads import parallel_map

_MAX_LISTED_SHARE = 1 / 40
"""Above this share of missing calls, a second pass over the codes beats a list."""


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
        one, two, missing = self.chunk_counts.sum(axis=0, dtype=np.int64).T
        return Counts(np.column_stack([self.n_samples - one - two - missing, one, two, missing]))

    def standardised(self) -> PackedMatrix:
        """The same memory, ready for products."""
        counts = self.counts
        n_missing = counts.table[:, 3]
        often_missing = n_missing > _MAX_LISTED_SHARE * self.n_samples
        lists = self._missing_lists((n_missing > 0) & ~often_missing)
        scaling = counts.means, counts.inverse_scales
        chunks = Chunks(self.codes, *scaling, often_missing, *lists, self.n_samples)
        return PackedMatrix(chunks, counts)

    def _missing_lists(self, listed: Flags) -> tuple[Integers, Integers]:
        lengths = np.pad(self.chunk_counts[:, :, 2] * listed, ((0, 0), (1, 0)))
        starts = lengths.cumsum(dtype=np.int64).reshape(lengths.shape)
        lanes = np.zeros(starts[-1, -1] + LIST_PADDING, np.uint16)
        chunks = range(len(self.codes) if starts[-1, -1] else 0)
        parallel_map(lambda c: list_missing(self.words, c, listed, starts[c, 0], lanes), chunks)
        return lanes, starts
