"""Squared correlations between variants, over the samples called at both, by counting bits.

A call is x = copies - 1. Of its two bits, the low one is clear exactly where x is 1 or -1, and
the high one gives the sign; both are set for a missing call.
"""

from typing import NamedTuple

import numpy as np

from wgr.genotypes.packed import PackedMatrix
from wgr.genotypes.samplewise import LOW_BITS, ONE
from wgr.genotypes.vector import count_bits
from wgr.runtime.arrays import Array, Floats, Integers
from wgr.runtime.jit import kernel


class Planes(NamedTuple):
    """Variants with their low and high bits apart, so that a word covers 64 samples."""

    words: Array
    """(n_chunks, n_variants, words per chunk): the low bits, then the high bits."""
    moments: Floats
    """(n_variants, 3): the number of missing calls, and the sums of x and of its square."""
    n_samples: int


def into_planes(matrix: PackedMatrix) -> Planes:
    """Rearrange the matrix in place. It must not be used afterwards."""
    words = matrix.chunks.codes.view(np.uint64)
    _separate(words.reshape(-1, words.shape[2]))
    none, _, two, missing = matrix.counts.table.T
    moments = np.column_stack([missing, two - none, two + none]).astype(float)
    return Planes(words, moments, matrix.shape[0])


def banded_r2(
    left: Planes, right: Planes, starts: Integers, stops: Integers, threshold: float
) -> Floats:
    """The r2 of variant `j` of `left` with those from `starts[j]` to `stops[j]` of `right`.

    Row `j` holds them from its first column on. Values below `threshold` may be left at zero.
    """
    out = np.zeros((starts.size, max(0, (stops - starts).max())))
    _add_products(left.words, right.words, starts, stops, out)
    _products_to_r2(left, right, starts, stops, threshold, out)
    return out


@kernel
def _separate(rows: Array) -> None:
    half = rows.shape[1] // 2
    for j in range(rows.shape[0]):
        low, high = rows[j, :half], rows[j, half:]
        for w in range(half):
            change = ((low[w] >> ONE) ^ high[w]) & LOW_BITS
            high[w] ^= change
            low[w] ^= change << ONE


@kernel
def _add_products(left: Array, right: Array, starts: Integers, stops: Integers, out: Array) -> None:
    """Sum x times y. Each place of padding adds one."""
    half = np.uint64(left.shape[2] // 2)
    for chunk in range(left.shape[0]):
        for j in range(starts.size):
            for offset in range(stops[j] - starts[j]):
                k, total = np.uint64(starts[j] + offset), 0
                for w in range(half):
                    zero = left[chunk, j, w] | right[chunk, k, w]
                    opposed = left[chunk, j, half + w] ^ right[chunk, k, half + w]
                    total += count_bits(zero) + 2 * count_bits(opposed & ~zero)
                out[j, offset] += 64 * np.int64(half) - total


@kernel
def _products_to_r2(
    left: Planes, right: Planes, starts: Integers, stops: Integers, threshold: float, out: Floats
) -> None:
    n = left.n_samples
    padding = 32 * left.words.shape[0] * left.words.shape[2] - n
    for j in range(starts.size):
        for offset in range(stops[j] - starts[j]):
            k, xy = starts[j] + offset, out[j, offset] - padding
            x_missing, x, xx = left.moments[j, 0], left.moments[j, 1], left.moments[j, 2]
            y_missing, y, yy = right.moments[k, 0], right.moments[k, 1], right.moments[k, 2]
            out[j, offset], shared = 0, n - x_missing - y_missing
            if x_missing + y_missing:
                if not _may_reach(threshold, n, xy, (x_missing, x, xx), (y_missing, y, yy)):
                    continue
                both, x_lost, xx_lost = _sums_where_missing(left.words, j, right.words, k)
                _, y_lost, yy_lost = _sums_where_missing(right.words, k, left.words, j)
                shared += both
                x, xx, y, yy = x - x_lost, xx - xx_lost, y - y_lost, yy - yy_lost
            variances = (shared * xx - x * x) * (shared * yy - y * y)
            if variances > 0:
                out[j, offset] = (shared * xy - x * y) ** 2 / variances


@kernel
def _may_reach(threshold: float, n: int, xy: float, first: Floats, second: Floats) -> bool:
    """False only if r2 is below `threshold` whatever each variant has where the other is missing.

    That settles most pairs without the five further sums.
    """
    (x_missing, x, xx), (y_missing, y, yy) = first, second
    fewest, most = n - x_missing - y_missing, n - max(x_missing, y_missing)
    if fewest <= 0:
        return True
    x_variance = xx - y_missing - (abs(x) + y_missing) ** 2 / fewest
    y_variance = yy - x_missing - (abs(y) + x_missing) ** 2 / fewest
    slack = (abs(x) * x_missing + abs(y) * y_missing + x_missing * y_missing) / fewest
    covariance = max(abs(xy - x * y / fewest), abs(xy - x * y / most)) + slack
    return min(x_variance, y_variance) <= 0 or covariance**2 >= threshold * x_variance * y_variance


@kernel
def _sums_where_missing(own: Array, j: int, other: Array, k: int) -> tuple[int, int, int]:
    """Where variant `k` is missing: variant `j`'s missing calls, and its sums of x and x^2."""
    half = np.uint64(own.shape[2] // 2)
    missing = squares = positive = 0
    for chunk in range(own.shape[0]):
        mine, theirs = own[chunk, j], other[chunk, k]
        for w in range(half):
            lost, low, high = theirs[w] & theirs[half + w], mine[w], mine[half + w]
            missing += count_bits(lost & low & high)
            squares += count_bits(lost & ~low)
            positive += count_bits(lost & ~low & high)
    return missing, 2 * positive - squares, squares
