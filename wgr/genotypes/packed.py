"""A standardised genotype matrix that stays at two bits a call."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Self

import numpy as np

from wgr.genotypes.chunks import Chunks, aligned_empty, chunk_shape
from wgr.genotypes.gram import TILE, gram_tile
from wgr.genotypes.products import combine_columns, dot_digits
from wgr.runtime.arrays import Array, Flags, Floats, Integers
from wgr.runtime.device import on_gpu
from wgr.runtime.progress import Advance, unseen
from wgr.runtime.threads import parallel_map, slices, thread_budget

if TYPE_CHECKING:
    from wgr.genotypes.cuda import CudaMatrix, GpuArray


@dataclass(frozen=True, eq=False)
class Counts:
    """How many samples have each genotype, for each variant."""

    table: Integers
    """(n_variants, 4): samples with 0, 1 and 2 effect alleles, and with a missing call."""

    # Column by column: NumPy is ten times slower along rows this short.
    @property
    def called(self) -> Integers:
        none, one, two, _ = self.table.T
        return none + one + two

    @property
    def means(self) -> Floats:
        """Twice the effect allele's frequency; zero where every call is missing."""
        return (self.table[:, 1] + 2 * self.table[:, 2]) / np.maximum(self.called, 1)

    @property
    def scales(self) -> Floats:
        """Standard deviations (divisor n - 1) once missing calls take the mean."""
        (none, one, two, missing), means = self.table.T, self.means
        squares = none * means**2 + one * (1 - means) ** 2 + two * (2 - means) ** 2
        return np.sqrt(squares / np.maximum(self.called + missing - 1, 1))

    @property
    def varies(self) -> Flags:
        none, one, two, _ = self.table.T
        return np.maximum(np.maximum(none, one), two) < self.called

    @property
    def inverse_scales(self) -> Floats:
        """Zero for a variant that does not vary."""
        scales = self.scales
        return np.divide(1, scales, out=np.zeros_like(scales), where=self.varies)


@dataclass(frozen=True, eq=False)
class Digits:
    """Vectors as sums of 16-bit ones, ready to multiply any matrix of as many samples."""

    values: Integers
    """int16, (n_digits, n_chunks, chunk length), in lane order."""
    units: Floats
    """(n_digits, n_vectors): what each row of `values` is worth in each vector."""
    vectors: Floats

    @classmethod
    def of(cls, vectors: Floats, n_digits: int | Integers = 3) -> Self:
        """Split the columns of `vectors`; each digit adds 16 bits of precision."""
        n_samples, n_vectors = vectors.shape
        owners = np.repeat(np.arange(n_vectors), n_digits)
        n_chunks, length = chunk_shape(n_samples)
        remainders = np.zeros((n_vectors, n_chunks * length))
        remainders[:, :n_samples] = vectors.T
        shape = owners.size, n_chunks, length
        values = aligned_empty(math.prod(shape), np.int16).reshape(shape)
        units = np.zeros((owners.size, n_vectors))
        for row, owner in enumerate(owners):
            unit = units[row, owner] = np.abs(remainders[owner]).max() / 32767 or 1.0
            digit = np.rint(remainders[owner] / unit)
            remainders[owner] -= digit * unit
            values[row] = digit.reshape(-1, 16, 8).transpose(0, 2, 1).reshape(n_chunks, length)
        return cls(values, units, vectors)

    @cached_property
    def uploaded(self) -> "GpuArray":
        from wgr.genotypes.cuda import upload_vectors

        return upload_vectors(self.vectors)


def allocate_codes(n_samples: int, n_variants: int) -> Array:
    """Uninitialised codes."""
    n_chunks, length = chunk_shape(n_samples)
    shape = n_chunks, n_variants, length // 4
    return aligned_empty(math.prod(shape), np.uint8).reshape(shape)


@dataclass(frozen=True, eq=False)
class PackedMatrix:
    """Samples by variants, centred and scaled, with missing calls at the mean.

    A variant that does not vary is a column of zeros. Under `use_device("cuda")`, a copy on the
    GPU gives the products.
    """

    chunks: Chunks
    counts: Counts

    @property
    def shape(self) -> tuple[int, int]:
        return self.chunks.n_samples, self.chunks.codes.shape[1]

    def centred_at(self, means: Floats) -> Self:
        """Allele counts minus `means`, unscaled; missing calls take these means."""
        means = np.ascontiguousarray(means, np.float64)
        chunks = self.chunks._replace(means=means, inverse_scales=np.ones_like(means))
        return replace(self, chunks=chunks)

    def transpose_times(self, vectors: Floats | Digits) -> Floats:
        """X'V, (n_variants, n_vectors). Split V into `Digits` once to use it many times."""
        if on_gpu():
            own = vectors.uploaded if isinstance(vectors, Digits) else vectors
            return self._uploaded.transpose_times(own)
        digits = vectors if isinstance(vectors, Digits) else Digits.of(vectors)

        def multiply(variants: slice) -> Floats:
            out = np.zeros((len(digits.values), variants.stop - variants.start))
            dot_digits(self.chunks, variants.start, digits.values, out)
            return out

        parts = parallel_map(multiply, slices(self.shape[1], 4096))
        return np.concatenate(parts, axis=1).T @ digits.units

    def times(self, weights: Floats) -> Floats:
        """XB for a vector or matrix of weights, each exact to 2^-29 of the largest."""
        if on_gpu():
            return self._uploaded.times(weights)
        columns = np.ascontiguousarray(weights.reshape(len(weights), -1).T, np.float64)
        out = np.zeros((len(columns), self.shape[0]))
        n_chunks = len(self.chunks.codes)

        def multiply(chunks: slice) -> None:
            for column, result in zip(columns, out, strict=True):
                combine_columns(self.chunks, (chunks.start, chunks.stop), column, result)

        parallel_map(multiply, slices(n_chunks, -(-n_chunks // thread_budget())))
        return out.T.reshape(self.shape[0], *weights.shape[1:])

    def gram_blocks(self, size: int, advance: Advance = unseen) -> Floats:
        """The diagonal blocks of X'X, float32, (n_blocks, size, size); the last is zero-padded."""
        if on_gpu():
            return self._uploaded.gram_blocks(size, advance)
        blocks = slices(self.shape[1], size)
        gram = np.zeros((len(blocks), size, size), np.float32)

        def fill(job: tuple[slice, slice, slice]) -> None:
            block, rows, columns = job
            own, starts = gram[block.start // size], (rows.start, columns.start)
            gram_tile(self.chunks, tuple(block.start + at for at in starts), own[rows, columns])
            if rows == columns:
                advance(rows.stop - rows.start)
            else:
                own[columns, rows] = own[rows, columns].T

        jobs = [
            (block, *pair)
            for block in blocks
            for pair in combinations_with_replacement(slices(block.stop - block.start, TILE), 2)
        ]
        parallel_map(fill, jobs)
        return gram

    @cached_property
    def _uploaded(self) -> "CudaMatrix":
        from wgr.genotypes.cuda import CudaMatrix

        return CudaMatrix.of(self.chunks)
