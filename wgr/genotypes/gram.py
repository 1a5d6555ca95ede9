"""X'X by counting bits, a tile of variants against a tile.

A call is x = copies - 1, as in `linkage`. Products of x are counted with the missing calls at zero;
what those add once they are imputed is then looked up sample by sample.
"""

import numpy as np

from wgr.genotypes.bed import CALLS_PER_WORD, ONE
from wgr.genotypes.bits import first_marked, missing_marks, part_bits, transpose_rows
from wgr.genotypes.chunks import MISSING, Chunks
from wgr.genotypes.shortfall import WORDS_AT_ONCE, vector_shortfall
from wgr.runtime.arrays import Array, Floats, Integers
from wgr.runtime.jit import borrowing, kernel

TILE = 128
_MARK = 1 << 16
"""Stands for a missing call in a sum of x, which within one chunk is under half as large."""


@kernel
def gram_tile(X: Chunks, starts: tuple[int, int], out: Floats) -> None:
    """Set `out` to the products of two runs of columns. Their means must be these samples' own."""
    words, (n_left, n_right) = X.codes.view(np.uint64), out.shape
    n_chunks, _, length = words.shape
    same = starts[0] == starts[1]
    shifts = X.means[starts[0] :][:n_left] - 1, X.means[starts[1] :][:n_right] - 1
    shortfalls, imputed = np.zeros(out.shape, np.int64), np.zeros(out.shape)
    mirrored = imputed if same else np.zeros((n_right, n_left))
    for chunk in range(n_chunks):
        left, right = words[chunk, starts[0] :][:n_left], words[chunk, starts[1] :][:n_right]
        planes = _planes(left)
        _add_shortfalls(planes, planes if same else _planes(right), same, shortfalls)
        if _any_missing(left) or _any_missing(right):
            by_left = _by_sample(left)
            by_right = by_left if same else _by_sample(right)
            _add_imputed(by_left, by_right, shifts[0], shifts[1], imputed)
            if not same:
                _add_imputed(by_right, by_left, shifts[1], shifts[0], mirrored)

    # Each place of the chunks' own padding is an x of -1, and so adds one.
    places = n_chunks * CALLS_PER_WORD * (_padded(length) - length) + X.n_samples
    scales = X.inverse_scales[starts[0] :], X.inverse_scales[starts[1] :]
    for j in range(n_left):
        for k in range(j + 1 if same else n_right):
            product = places - shortfalls[j, k] + imputed[j, k] + mirrored[k, j]
            centred = product - X.n_samples * shifts[0][j] * shifts[1][k]
            out[j, k] = centred * scales[0][j] * scales[1][k]
            if same:
                out[k, j] = out[j, k]


@kernel
def _padded(length: int) -> int:
    """So many words hold both planes of a row in whole vectors."""
    return length + -length % (2 * WORDS_AT_ONCE)


@kernel
def _planes(rows: Array) -> Array:
    """As `Planes.words`, for one chunk, padded with an x of zero."""
    half, padded = rows.shape[1] // 2, _padded(rows.shape[1]) // 2
    planes = np.empty((1, len(rows), 2 * padded), np.uint64)
    for j in range(len(rows)):
        first, second = rows[j, :half], rows[j, half:]
        low, high = planes[0, j, :padded], planes[0, j, padded:]
        for w in range(half):
            low[w], high[w] = part_bits(first[w], second[w])
        low[half:], high[half:] = ~np.uint64(0), 0
    return planes


@borrowing
def _add_shortfalls(left: Array, right: Array, same: bool, out: Integers) -> None:
    for j in range(out.shape[0]):
        for k in range(j + 1 if same else out.shape[1]):
            out[j, k] += vector_shortfall(left, j, right, k, k + 1, 0)


@borrowing
def _any_missing(rows: Array) -> bool:
    found = np.uint64(0)
    for j in range(len(rows)):
        for word in rows[j]:
            found |= missing_marks(word)
        if found:
            return True
    return False


@kernel
def _by_sample(rows: Array) -> Array:
    out = np.empty((CALLS_PER_WORD * rows.shape[1], TILE // CALLS_PER_WORD), np.uint64)
    transpose_rows(rows, np.uint64(0), out)
    return out


@kernel
def _add_imputed(own: Array, other: Array, shifts: Floats, others: Floats, out: Floats) -> None:
    """Add what `own` imputed calls give, but only half where the `other` is imputed too.

    An imputed call's x is its variant's entry in `shifts`, or in `others`.
    """
    sums, values = np.zeros((shifts.size, TILE), np.int32), np.empty(TILE, np.int32)
    other_bytes = other.view(np.uint8)
    for sample in range(len(own)):
        any_missing = np.uint64(0)
        for w in range(TILE // CALLS_PER_WORD):
            any_missing |= missing_marks(own[sample, w])
        if not any_missing:
            continue
        for i in range(TILE // 4):  # In the order that vectorises.
            byte = np.int32(other_bytes[sample, i])
            for k in range(4):
                code = np.int32(byte >> 2 * k) & np.int32(3)
                values[k * (TILE // 4) + i] = _MARK if code == MISSING else np.int32(code - 1)
        for w in range(TILE // CALLS_PER_WORD):
            missing = missing_marks(own[sample, w])
            while missing:
                row = np.uint64(CALLS_PER_WORD * w + first_marked(missing))
                missing &= missing - ONE
                for k in range(TILE):
                    sums[row, k] += values[k]
    for j in range(shifts.size):
        for i in range(TILE // 4):
            for k in range(4):
                values[4 * i + k] = sums[j, k * (TILE // 4) + i]
        for k in range(others.size):
            both = np.int32((values[k] + _MARK // 2) >> 16)
            out[j, k] += shifts[j] * (np.int32(values[k] - both * _MARK) + both * others[k] / 2)
