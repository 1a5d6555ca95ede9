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

_ROUNDING = 0.01
"""A margin in sums of xy, far above their rounding error."""


class Planes(NamedTuple):
    """Variants with their low and high bits apart, so that a word covers 64 samples."""

    words: Array
    """(n_chunks, n_variants, words per chunk): the low bits, then the high bits."""
    moments: Floats
    """(n_variants, 3): the number of missing calls, and the sums of x and of its square."""
    later: Floats
    """(n_chunks, n_variants, 2): over the chunks after this one, the length of x along the
    constant vector, and at right angles to it. A missing call counts as zero."""
    n_samples: int


def into_planes(matrix: PackedMatrix) -> Planes:
    """Rearrange the matrix in place. It must not be used afterwards."""
    words = matrix.chunks.codes.view(np.uint64)
    n_chunks, n_variants, length = words.shape
    sums = _separate(words.reshape(-1, length)).reshape(n_chunks, n_variants, 2)
    later = sums.sum(axis=0) - sums.cumsum(axis=0)
    places = np.maximum(32 * length * np.arange(n_chunks)[::-1], 1)
    later[..., 0] /= np.sqrt(places)[:, None]
    later[..., 1] = np.sqrt(np.maximum(later[..., 1] - later[..., 0] ** 2, 0))
    none, _, two, missing = matrix.counts.table.T
    moments = np.column_stack([missing, two - none, two + none]).astype(float)
    return Planes(words, moments, later, matrix.shape[0])


def banded_r2(
    left: Planes, right: Planes, starts: Integers, stops: Integers, threshold: float
) -> Floats:
    """The r2 of variant `j` of `left` with those from `starts[j]` to `stops[j]` of `right`.

    Row `j` holds them from its first column on. A pair is left at zero as soon as its r2 is
    proved to be below `threshold`, which spares most pairs part of the samples.
    """
    out = np.zeros((starts.size, max(0, (stops - starts).max())))
    _fill_band(left, right, starts, stops, threshold, out)
    return out


@kernel
def _separate(rows: Array) -> Floats:
    """Part each row's low and high bits, and return its sums of x and of its square."""
    half, sums = rows.shape[1] // 2, np.empty((rows.shape[0], 2))
    for j in range(rows.shape[0]):
        low, high = rows[j, :half], rows[j, half:]
        squares = positive = 0
        for w in range(half):
            change = ((low[w] >> ONE) ^ high[w]) & LOW_BITS
            low_bits, high_bits = low[w] ^ change << ONE, high[w] ^ change
            low[w], high[w] = low_bits, high_bits
            squares += count_bits(~low_bits)
            positive += count_bits(~low_bits & high_bits)
        sums[j, 0], sums[j, 1] = 2 * positive - squares, squares
    return sums


@kernel
def _fill_band(
    left: Planes, right: Planes, starts: Integers, stops: Integers, threshold: float, out: Floats
) -> None:
    own, other, own_later, other_later = left.words, right.words, left.later, right.later
    own_moments, other_moments, n = left.moments, right.moments, left.n_samples
    half = np.uint64(own.shape[2] // 2)
    padding = 32 * own.shape[0] * own.shape[2] - n  # Each place of it adds one to the sum of xy.
    n_pairs = np.maximum(stops - starts, 0).sum()
    pairs, sums = np.empty((n_pairs, 2), np.uint32), np.empty((n_pairs, 3))
    n_open = 0
    for j in range(starts.size):
        for k in range(starts[j], stops[j]):
            centre, radius = _unlinked_range(threshold, n, own_moments[j], other_moments[k])
            pairs[n_open, 0], pairs[n_open, 1] = j, k
            sums[n_open, 0], sums[n_open, 1], sums[n_open, 2] = -padding, centre, radius
            n_open += 1

    for chunk in range(own.shape[0]):
        n_before, n_open = n_open, 0
        for i in range(n_before):
            a, b, shortfall = pairs[i, 0], pairs[i, 1], 0
            for w in range(half):
                zero = own[chunk, a, w] | other[chunk, b, w]
                opposed = own[chunk, a, half + w] ^ other[chunk, b, half + w]
                shortfall += count_bits(zero) + 2 * count_bits(opposed & ~zero)
            xy, centre, radius = sums[i, 0] + 64 * half - shortfall, sums[i, 1], sums[i, 2]
            pairs[n_open, 0], pairs[n_open, 1] = a, b
            sums[n_open, 0], sums[n_open, 1], sums[n_open, 2] = xy, centre, radius
            # Cauchy and Schwarz bound what the later chunks can add.
            expected = xy + own_later[chunk, a, 0] * other_later[chunk, b, 0]
            doubt = own_later[chunk, a, 1] * other_later[chunk, b, 1]
            n_open += abs(expected - centre) + doubt >= radius

    for i in range(n_open):
        j, k = pairs[i, 0], pairs[i, 1]
        out[j, k - starts[j]] = _r2(left, j, right, k, sums[i, 0])


@kernel
def _unlinked_range(threshold: float, n: int, first: Floats, second: Floats) -> tuple[float, float]:
    """The centre and radius of the sums of xy for which r2 is below `threshold`.

    That holds whatever each variant has where the other is missing.
    """
    x_missing, x, xx, y_missing, y, yy = (
        first[0],
        first[1],
        first[2],
        second[0],
        second[1],
        second[2],
    )
    fewest, most = n - x_missing - y_missing, n - max(x_missing, y_missing)
    if fewest <= 0:
        return 0.0, 0.0
    x_variance = max(xx - y_missing - (abs(x) + y_missing) ** 2 / fewest, 0)
    y_variance = max(yy - x_missing - (abs(y) + x_missing) ** 2 / fewest, 0)
    slack = (abs(x) * x_missing + abs(y) * y_missing + x_missing * y_missing) / fewest
    one_end, other_end = x * y / fewest, x * y / most
    radius = np.sqrt(threshold * x_variance * y_variance) - slack - abs(one_end - other_end) / 2
    return (one_end + other_end) / 2, radius - _ROUNDING


@kernel
def _r2(left: Planes, j: int, right: Planes, k: int, xy: float) -> float:
    x_missing, x, xx = left.moments[j, 0], left.moments[j, 1], left.moments[j, 2]
    y_missing, y, yy = right.moments[k, 0], right.moments[k, 1], right.moments[k, 2]
    shared = left.n_samples - x_missing - y_missing
    if x_missing + y_missing:
        both, x_lost, xx_lost = _sums_where_missing(left.words, j, right.words, k)
        _, y_lost, yy_lost = _sums_where_missing(right.words, k, left.words, j)
        shared, x, xx, y, yy = shared + both, x - x_lost, xx - xx_lost, y - y_lost, yy - yy_lost
    variances = (shared * xx - x * x) * (shared * yy - y * y)
    return (shared * xy - x * y) ** 2 / variances if variances > 0 else 0.0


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
