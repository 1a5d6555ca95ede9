"""What products with vectors cannot give: a few columns as floats, and weighted squares."""

from dataclasses import replace

import numpy as np

from wgr.genotypes.bed import LOW_BITS, ONE
from wgr.genotypes.calls import Calls
from wgr.genotypes.packed import Digits, PackedMatrix
from wgr.runtime.arrays import Array, Floats
from wgr.runtime.jit import kernel


def dense_columns(matrix: PackedMatrix, variants: slice) -> Floats:
    """A run of columns as float32 rows, (n_variants, n_samples)."""
    X = matrix.chunks
    rows = _expand(X.codes, variants.start, X.means[variants], X.inverse_scales[variants])
    return rows[:, : X.n_samples]


def dense_calls(calls: Calls, means: Floats, inverse_scales: Floats) -> Floats:
    """The same for every variant of `calls`, standardised as given, and zero where missing."""
    return _expand(calls.codes, 0, means, inverse_scales)[:, : calls.n_samples]


def _expand(codes: Array, start: int, means: Floats, inverse_scales: Floats) -> Floats:
    values = np.zeros((means.size, 4), np.float32)
    values[:, :3] = (np.arange(3) - means[:, None]) * inverse_scales[:, None]
    out = np.empty((means.size, len(codes), 4 * codes.shape[2]), np.float32)
    _look_up(codes, start, values, out)
    return out.reshape(means.size, out.shape[1] * out.shape[2])


@kernel
def _look_up(codes: Array, start: int, values: Floats, out: Floats) -> None:
    for j in range(out.shape[0]):
        own = values[j]
        for chunk in range(out.shape[1]):
            source, target = codes[chunk, start + j], out[j, chunk]
            for i in range(source.size):
                byte = source[i]
                for k in range(4):
                    target[np.uint64(4 * i + k)] = own[byte >> 2 * k & 3]


def weighted_squares(matrix: PackedMatrix, weights: Digits) -> Floats:
    """Each column's sum of weight x value ** 2, for one vector of weights.

    With h = 2 for two copies and 0 otherwise, (g - m) ** 2 = (1 - 2m) (g - m) + (h - m (m - 1)).
    """
    X, words = matrix.chunks, matrix.chunks.codes.view(np.uint64)
    high = words & ~LOW_BITS
    no_heterozygotes = (words & (high | high >> ONE)).view(np.uint8)
    h = replace(matrix, chunks=X._replace(codes=no_heterozygotes)).centred_at(X.means**2 - X.means)
    linear = (1 - 2 * X.means) * matrix.centred_at(X.means).transpose_times(weights)[:, 0]
    return (linear + h.transpose_times(weights)[:, 0]) * X.inverse_scales**2
