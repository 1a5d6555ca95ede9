"""From PLINK's rows to wgr's chunks: recode, pick samples, count, and list the missing calls."""

from typing import NamedTuple

import numpy as np

from wgr.genotypes.chunks import lane_of
from wgr.genotypes.vector import count_bits
from wgr.runtime.arrays import Array, Flags, Integers
from wgr.runtime.jit import kernel

_LOW_BITS = np.uint64(0x5555_5555_5555_5555)
_ONE = np.uint64(1)


class SamplePicker(NamedTuple):
    """How to take some samples out of a row of 64-bit words; the same for every variant."""

    rows: Integers
    kept: Array
    """For each word, the bits of the samples to keep. Empty to pick them one at a time."""
    moves: Array
    """(5, n_words): the bits that move down by 1, 2, 4, 8 and 16 samples to close the gaps."""


def plan_picking(rows: Integers, n_source: int) -> SamplePicker:
    """Squeezing whole words is fastest, unless the samples are few or out of order."""
    squeeze = bool(np.all(np.diff(rows) > 0)) and 16 * rows.size >= n_source
    n_words = -(-n_source // 32) if squeeze else 0
    masks = np.zeros((6, n_words), np.uint64)
    if squeeze:
        word, place = np.divmod(rows, 32)
        firsts = np.flatnonzero(np.diff(word, prepend=-1))
        rank = np.arange(rows.size) - np.repeat(firsts, np.diff(firsts, append=rows.size))
        gap = place - rank
        bits = [3 << 2 * place]
        bits += [3 * (gap >> s & 1) << 2 * (place - gap % 2**s) for s in range(5)]
        masks[:, word[firsts]] = np.bitwise_or.reduceat(np.array(bits), firsts, axis=1)
    return SamplePicker(rows, masks[0], masks[1:])


@kernel
def repack_rows(
    bed: Array,
    sources: Integers,
    picker: SamplePicker,
    targets: Integers,
    words: Array,
    counts: Integers,
) -> None:
    """Copy `bed[sources]` into `words[:, targets]`, counting each chunk's codes 1, 2 and 3."""
    row = np.zeros((bed.shape[1] + 7) // 8, np.uint64)
    picked = np.zeros(words.shape[0] * words.shape[2] + 1, np.uint64)
    row_bytes = row.view(np.uint8)
    for v in range(sources.size):
        source = bed[sources[v]]
        for i in range(source.size):
            row_bytes[i] = source[i]
        for i in range(row.size):
            # PLINK's 00, 10, 11 and 01 become 2, 1 and 0 copies, and 3 for missing.
            row[i] = (~row[i] & ~_LOW_BITS) | ((row[i] ^ (row[i] >> _ONE)) & _LOW_BITS)
        if picker.kept.size:
            _squeeze(row, picker, picked)
        else:
            _gather(row, picker.rows, picked)
        for chunk in range(words.shape[0]):
            own, out = picked[chunk * words.shape[2] :], words[chunk, targets[v]]
            odd = high = missing = 0
            for i in range(out.size):
                word = out[i] = own[i]
                odd += count_bits(word & _LOW_BITS)
                high += count_bits(word & ~_LOW_BITS)
                missing += count_bits(word & (word >> _ONE) & _LOW_BITS)
            tally = counts[chunk, targets[v]]
            tally[0], tally[1], tally[2] = odd - missing, high - missing, missing


@kernel
def _squeeze(row: Array, picker: SamplePicker, picked: Array) -> None:
    kept, moves, last = picker.kept, picker.moves, picker.rows.size - 1
    if picker.rows[last] == last:
        for i in range(last // 32 + 1):
            picked[i] = row[i] & kept[i]
        return
    for i in range(row.size):
        word = row[i] & kept[i]
        for s in range(5):
            moving = word & moves[s, i]
            word = (word ^ moving) | (moving >> np.uint64(2 << s))
        row[i] = word
    pending, filled, at = np.uint64(0), 0, np.uint64(0)
    for i in range(row.size):
        pending |= row[i] << np.uint64(filled)
        picked[at] = pending
        overflow = (row[i] >> _ONE) >> np.uint64(63 - filled)
        filled += count_bits(kept[i])
        pending = overflow if filled >= 64 else pending
        at += np.uint64(filled >> 6)
        filled &= 63
    picked[at] = pending


@kernel
def _gather(row: Array, rows: Integers, picked: Array) -> None:
    for first in range(0, rows.size, 32):
        word = np.uint64(0)
        for i, sample in enumerate(rows[first : first + 32]):
            code = (row[sample >> 5] >> np.uint64(2 * (sample & 31))) & np.uint64(3)
            word |= code << np.uint64(2 * i)
        picked[first >> 5] = word


@kernel
def list_missing(words: Array, chunk: int, listed: Flags, start: int, lanes: Integers) -> None:
    """Write into `lanes[start:]` where the `listed` variants have missing calls in one chunk."""
    at, found = start, np.empty(words.shape[2] + 1, np.uint64)
    for j in range(listed.size):
        if not listed[j]:
            continue
        row, n_found = words[chunk, j], np.uint64(0)
        for i in range(row.size):  # No branch here: which words have any is unpredictable.
            found[n_found] = i
            n_found += np.uint64(row[i] & (row[i] >> _ONE) & _LOW_BITS != 0)
        for w in found[:n_found]:
            missing = row[w] & (row[w] >> _ONE) & _LOW_BITS
            while missing:
                lanes[at] = lane_of(32 * np.int64(w) + count_bits(~missing & (missing - _ONE)) // 2)
                missing &= missing - _ONE
                at += 1
