"""Packed calls seen by sample: transposed or tallied."""

import numpy as np

from wgr.genotypes.bed import CALLS_PER_WORD, LOW_BITS, ONE
from wgr.genotypes.bits import transpose_rows
from wgr.genotypes.calls import Calls
from wgr.genotypes.vector import count_bits
from wgr.runtime.arrays import Array, Integers
from wgr.runtime.jit import kernel


def by_sample(calls: Calls) -> Array:
    """A row of 64-bit words for each sample, 32 codes in each, padded with missing calls."""
    words = calls.words
    n_chunks, n_variants, length = words.shape
    out = np.empty((n_chunks * length * 32, -(-n_variants // CALLS_PER_WORD)), np.uint64)
    for rows, own in zip(words, np.split(out, n_chunks), strict=True):
        transpose_rows(rows, ~np.uint64(0), own)
    return out[: calls.shape[0]]


def count_by_sample(calls: Calls, code: int) -> Integers:
    """How many variants have `code` in each sample."""
    codes = calls.codes
    out = np.zeros((codes.shape[0], 4, codes.shape[2]), np.int32)
    _tally(codes, np.uint8(0x55 * code), out)
    return out.transpose(0, 2, 1).ravel()[: calls.shape[0]]


def add_shared_calls(left: Calls, right: Calls, out: Integers) -> None:
    """Add to `out[i, k]` the variants called in both sample `i` of `left` and `k` of `right`."""
    if left.counts.table[:, 3].any() or right.counts.table[:, 3].any():
        _add_overlaps(_called_bits(left), _called_bits(right), out)
    else:
        out += left.shape[1]


def _called_bits(calls: Calls) -> Array:
    words = by_sample(calls)
    called = np.pad(~(words & words >> ONE) & LOW_BITS, ((0, 0), (0, words.shape[1] % 2)))
    return np.ascontiguousarray(called[:, 0::2] | called[:, 1::2] << ONE)


@kernel
def _tally(codes: Array, pattern: np.uint8, out: Integers) -> None:
    n_chunks, n_variants, length = codes.shape
    # Two counts share each byte, so the loop runs on whole vectors and is emptied every 15 rows.
    even, odd = np.zeros(length, np.uint8), np.zeros(length, np.uint8)
    for chunk in range(n_chunks):
        for j in range(n_variants):
            row = codes[chunk, j]
            for i in range(length):
                same = np.uint8(~(row[i] ^ pattern))
                same &= same >> 1
                even[i] += same & 0x11
                odd[i] += (same >> 2) & 0x11
            if j % 15 == 14 or j == n_variants - 1:
                for k in range(4):
                    source, target, shift = odd if k & 1 else even, out[chunk, k], 2 * (k & 2)
                    for i in range(length):
                        target[i] += np.uint8(source[i] >> shift) & 15
                for i in range(length):
                    even[i] = odd[i] = 0


@kernel
def count_called(words: Array) -> Integers:
    """The calls that are not missing in each row of `by_sample`."""
    out = np.zeros(words.shape[0], np.int64)
    for i in range(words.shape[0]):
        for word in words[i]:
            out[i] += count_bits(~(word & word >> ONE) & LOW_BITS)
    return out


@kernel
def _add_overlaps(left: Array, right: Array, out: Integers) -> None:
    for i in range(left.shape[0]):
        for k in range(right.shape[0]):
            total = 0
            for w in range(left.shape[1]):
                total += count_bits(left[i, w] & right[k, w])
            out[i, k] += total
