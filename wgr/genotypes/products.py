"""Whole-matrix products, built from the chunk kernels. Chunks are summed in a fixed order."""

import numpy as np

from wgr.genotypes.chunks import MISSING, Chunks, add_columns, dot_columns, from_lanes
from wgr.genotypes.vector import GROUP, MAX_ADDED
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.jit import kernel

_ALLELE = 2**13
"""One allele as a 16-bit integer: calls are exact, and a missing call's mean is rounded."""


@kernel
def dot_digits(X: Chunks, start: int, digits: Integers, out: Floats) -> None:
    """Add to `out[v]` the columns from `start` on, times `digits[v]` (int16, by chunk and lane)."""
    part = np.empty(MAX_ADDED // 4)  # Few enough rows to stay in cache for every vector.
    for chunk in range(digits.shape[1]):
        for first in range(0, out.shape[1], part.size):
            own = part[: out.shape[1] - first]
            for v in range(digits.shape[0]):
                dot_columns(X, chunk, start + first, digits[v, chunk], 1.0, own)
                for j in range(own.size):
                    out[v, first + j] += own[j]


@kernel
def combine_columns(X: Chunks, chunks: tuple[int, int], weights: Floats, out: Floats) -> None:
    """Set the samples of `out` that lie in `range(*chunks)` to `X @ weights`."""
    lanes = np.zeros((chunks[1] - chunks[0], 4 * X.codes.shape[2]))
    sums = np.zeros(lanes.shape[1], np.int32)
    variants, own, count = np.empty(MAX_ADDED, np.int64), np.empty(MAX_ADDED), 0
    for j in range(weights.size):
        variants[count], own[count] = j, weights[j]
        count += weights[j] != 0
        if count == MAX_ADDED or j == weights.size - 1:
            add_columns(X, chunks[0], variants[:count], own[:count], 2.0**-29, lanes, sums)
            count = 0
    for c in range(lanes.shape[0]):
        from_lanes(lanes[c], chunks[0] + c, out)


@kernel
def cross_columns(X: Chunks, variant: int, chunk: int, start: int, out: Floats) -> None:
    """Set `out` to one chunk's share of the products of `variant` with the columns from `start`.

    Only the sum over chunks is meaningful, and only if the means are those of these samples.
    """
    words = X.codes[chunk, variant].view(np.uint16)
    column = np.empty(8 * words.size, np.int16)
    imputed = np.int16(np.rint(X.means[variant] * _ALLELE))
    for group in range(column.size // GROUP):
        for k in range(8):
            for w in range(16):
                code = np.int16((words[np.uint64(16 * group + w)] >> 2 * k) & 3)
                lane = np.uint64(GROUP * group + 16 * k + w)
                column[lane] = imputed if code == MISSING else np.int16(code * _ALLELE)
    dot_columns(X, chunk, start, column, X.inverse_scales[variant] / _ALLELE, out)


@kernel
def gram_block(X: Chunks, start: int, size: int, out: Floats) -> None:
    """Fill `out[:size, :size]` with X'X for `size` columns from `start`."""
    total, part = np.zeros((size, size)), np.empty(size)
    for chunk in range(X.codes.shape[0]):
        for k in range(size):
            cross_columns(X, start + k, chunk, start, part[: k + 1])
            for j in range(k + 1):
                total[k, j] += part[j]
    for k in range(size):
        for j in range(k + 1):
            out[k, j] = out[j, k] = total[k, j]
