"""Whole-matrix products, built from the chunk kernels. Chunks are summed in a fixed order."""

import numpy as np

from wgr.genotypes.chunks import Chunks, add_columns, aligned_sums, dot_columns, from_lanes
from wgr.genotypes.vector import MAX_ADDED
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.jit import kernel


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
    sums = aligned_sums(X)
    variants, own, count = np.empty(MAX_ADDED, np.int64), np.empty(MAX_ADDED), 0
    for j in range(weights.size):
        variants[count], own[count] = j, weights[j]
        count += weights[j] != 0
        if count == MAX_ADDED or j == weights.size - 1:
            add_columns(X, chunks[0], variants[:count], own[:count], 2.0**-29, lanes, sums)
            count = 0
    for c in range(lanes.shape[0]):
        from_lanes(lanes[c], chunks[0] + c, out)
