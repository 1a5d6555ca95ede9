"""Squared correlations between variants, over the samples called at both, by counting bits.

A call is x = copies - 1. Of its two bits, the low one is clear exactly where x is 1 or -1, and
the high one gives the sign; both are set for a missing call.
"""

from typing import NamedTuple

import numpy as np

from wgr.genotypes.bits import part_bits
from wgr.genotypes.calls import Calls
from wgr.genotypes.shortfall import WORDS_AT_ONCE, vector_shortfall
from wgr.genotypes.vector import count_bits
from wgr.runtime.arrays import Array, Flags, Floats, Integers
from wgr.runtime.jit import inlined, kernel

_ROUNDING = 0.01
"""A margin in sums of xy, far above their rounding error."""

Moments = tuple[float, float, float]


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


def into_planes(calls: Calls) -> Planes:
    """Rearrange the calls in place. They must not be used afterwards."""
    words = calls.words
    n_chunks, _, length = words.shape
    _separate(words.reshape(-1, length))
    ones, twos, lost = np.moveaxis(calls.chunk_counts, -1, 0)
    squares = 32 * length - ones - lost
    sums = np.stack([2.0 * twos - squares, squares], axis=-1)
    later = sums.sum(axis=0) - sums.cumsum(axis=0)
    places = np.maximum(32 * length * np.arange(n_chunks)[::-1], 1)
    later[..., 0] /= np.sqrt(places)[:, None]
    later[..., 1] = np.sqrt(np.maximum(later[..., 1] - later[..., 0] ** 2, 0))
    none, _, two, missing = calls.counts.table.T
    moments = np.column_stack([missing, two - none, two + none]).astype(float)
    return Planes(words, moments, later, calls.n_samples)


def linked_in_band(
    left: Planes, right: Planes, starts: Integers, stops: Integers, threshold: float
) -> tuple[Integers, Floats]:
    """The pairs whose r2 reaches `threshold`, (n_pairs, 2), and their r2.

    Variant `j` of `left` is compared with those from `starts[j]` to `stops[j]` of `right`.
    """
    pairs, values = _room_for_pairs(starts, stops)
    _list_band(starts, stops, pairs)
    n_linked = _keep_linked(left, right, threshold, pairs, values)
    return pairs[:n_linked], values[:n_linked]


def linked_in_turn(
    X: Planes, turns: Integers, starts: Integers, stops: Integers, unsure: Flags, threshold: float
) -> tuple[Integers, Floats]:
    """As `linked_in_band`, but only the links that matter when variants claim others in `turns`.

    A variant that is sure to be kept spares those it claims all their other comparisons. Those
    that are `unsure` may be claimed from outside `X`, and pass the doubt on to those they claim.
    """
    pairs, values = _room_for_pairs(starts, stops)
    n_linked = _take_turns(X, turns, starts, stops, unsure, threshold, (pairs, values))
    return pairs[:n_linked], values[:n_linked]


@kernel
def _list_band(starts: Integers, stops: Integers, pairs: Integers) -> None:
    at = 0
    for j in range(starts.size):
        for k in range(starts[j], stops[j]):
            pairs[at, 0], pairs[at, 1] = j, k
            at += 1


@kernel
def _take_turns(
    X: Planes,
    turns: Integers,
    starts: Integers,
    stops: Integers,
    unsure: Flags,
    threshold: float,
    links: tuple[Integers, Floats],
) -> int:
    pairs, values = links
    free, n_linked = np.zeros(starts.size, np.bool_), 0
    for j in turns:
        free[j] = True
    for j in turns:
        if not free[j]:
            continue
        free[j], at = False, n_linked
        for k in range(starts[j], stops[j]):
            if free[k]:
                pairs[at, 0], pairs[at, 1] = j, k
                at += 1
        for _ in range(_keep_linked(X, X, threshold, pairs[n_linked:at], values[n_linked:at])):
            claimed = pairs[n_linked, 1]
            free[claimed] = unsure[claimed] = unsure[j]
            n_linked += 1
    return n_linked


def _room_for_pairs(starts: Integers, stops: Integers) -> tuple[Integers, Floats]:
    size = np.maximum(stops - starts, 0).sum()
    return np.empty((size, 2), np.uint32), np.empty(size)


@kernel
def _separate(rows: Array) -> None:
    half = rows.shape[1] // 2
    for j in range(rows.shape[0]):
        low, high = rows[j, :half], rows[j, half:]
        for w in range(half):
            low[w], high[w] = part_bits(low[w], high[w])


@kernel
def _keep_linked(
    left: Planes, right: Planes, threshold: float, pairs: Integers, values: Floats
) -> int:
    """Move the linked `pairs` to the front, put their r2 in `values`, and return their number.

    A pair is dropped once it is proved unlinked, which spares most of them part of the samples.
    """
    own, other, own_later, other_later = left.words, right.words, left.later, right.later
    own_moments, other_moments, n = left.moments, right.moments, left.n_samples
    half = np.uint64(own.shape[2] // 2)
    padding = 32 * own.shape[0] * own.shape[2] - n  # Each place of it adds one to the sum of xy.
    n_open = pairs.shape[0]
    sums = np.empty((n_open, 3))
    for i in range(n_open):
        first, second = _moments(own_moments, pairs[i, 0]), _moments(other_moments, pairs[i, 1])
        centre, radius = _unlinked_range(threshold, n, first, second)
        sums[i, 0], sums[i, 1], sums[i, 2] = -padding, centre, radius

    for chunk in range(own.shape[0]):
        n_before, n_open = n_open, 0
        for i in range(n_before):
            a, b, coming = pairs[i, 0], pairs[i, 1], pairs[min(i + 1, n_before - 1), 1]
            shortfall = vector_shortfall(own, a, other, b, coming, chunk)
            for w in range(half - half % np.uint64(WORDS_AT_ONCE), half):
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

    n_linked = 0
    for i in range(n_open):
        j, k = pairs[i, 0], pairs[i, 1]
        pairs[n_linked, 0], pairs[n_linked, 1] = j, k
        first, second = _moments(own_moments, j), _moments(other_moments, k)
        values[n_linked] = _r2(own, j, other, k, n, first, second, sums[i, 0])
        n_linked += values[n_linked] >= threshold
    return n_linked


@inlined
def _moments(table: Floats, j: int) -> Moments:
    return table[j, 0], table[j, 1], table[j, 2]


@inlined
def _unlinked_range(
    threshold: float, n: int, first: Moments, second: Moments
) -> tuple[float, float]:
    """The centre and radius of the sums of xy for which r2 is below `threshold`.

    That holds whatever each variant has where the other is missing.
    """
    (x_missing, x, xx), (y_missing, y, yy) = first, second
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
def _r2(
    own: Array, j: int, other: Array, k: int, n: int, first: Moments, second: Moments, xy: float
) -> float:
    (x_missing, x, xx), (y_missing, y, yy) = first, second
    shared = n - x_missing - y_missing
    if x_missing + y_missing:
        both, x_lost, xx_lost = _sums_where_missing(own, j, other, k)
        _, y_lost, yy_lost = _sums_where_missing(other, k, own, j)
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
