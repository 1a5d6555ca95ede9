"""Operations on 64-bit words of 32 codes."""

import numpy as np

from wgr.genotypes.bed import LOW_BITS, ONE
from wgr.genotypes.vector import count_bits
from wgr.runtime.arrays import Array
from wgr.runtime.jit import borrowing, inlined, kernel

_SWAPPED = np.array(
    [sum(3 << 2 * i for i in range(32) if not i >> s & 1) for s in range(5)], np.uint64
)


@inlined
def missing_marks(word: np.uint64) -> np.uint64:
    """The low bit of each missing call."""
    return word & (word >> ONE) & LOW_BITS


@inlined
def first_marked(marks: np.uint64) -> int:
    """The place of the first code that has a bit set."""
    return count_bits(~marks & (marks - ONE)) // 2


@inlined
def part_bits(first: np.uint64, second: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The low bits of two words' codes, interleaved, and likewise their high bits."""
    change = ((first >> ONE) ^ second) & LOW_BITS
    return first ^ change << ONE, second ^ change


@borrowing
def transpose_squares(squares: Array) -> None:
    """Transpose the 32 x 32 codes of each column, by swapping quarters at five scales."""
    for s in range(5):
        shift, mask = np.uint64(2 << s), _SWAPPED[s]
        for r in range(32):
            if not r >> s & 1:
                upper, lower = squares[r], squares[r + (1 << s)]
                for w in range(upper.size):
                    change = ((upper[w] >> shift) ^ lower[w]) & mask
                    lower[w] ^= change
                    upper[w] ^= change << shift


@kernel
def transpose_rows(rows: Array, padding: np.uint64, out: Array) -> None:
    """Give each sample of one chunk's `rows` a row of `out`, filled up with `padding`."""
    n_variants, length = rows.shape
    squares = np.empty((32, length), np.uint64)
    for column in range(out.shape[1]):
        for r in range(32):
            j = 32 * column + r
            for w in range(length):
                squares[r, w] = rows[j, w] if j < n_variants else padding
        transpose_squares(squares)
        for w in range(length):
            for r in range(32):
                out[32 * w + r, column] = squares[r, w]
