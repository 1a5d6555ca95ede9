"""From PLINK's rows to wgr's chunks: recode, pick samples, count, and list the missing calls."""

from typing import NamedTuple

import numpy as np

from wgr.genotypes.bed import LOW_BITS, ONE
from wgr.genotypes.bits import first_marked, missing_marks, part_bits, transpose_squares
from wgr.genotypes.chunks import lane_of
from wgr.genotypes.vector import count_bits
from wgr.runtime.arrays import Array, Flags, Integers
from wgr.runtime.jit import borrowing, inlined, kernel

_FEW = 16
"""Fewer than one sample in so many are quickest picked one at a time."""


class SamplePicker(NamedTuple):
    """How to take some samples out of a row of 64-bit words; the same for every variant."""

    rows: Integers
    first_byte: int
    """Where the samples begin, if they are a run from the start of a byte; otherwise -1."""
    kept: Array
    """For each word, the bits of the samples to keep. Empty if they are few or out of order."""
    moves: Array
    """(5, n_words): the bits that move down by 1, 2, 4, 8 and 16 samples to close the gaps."""


def plan_picking(rows: Integers, n_source: int) -> SamplePicker:
    """A run needs no picking. Otherwise squeeze words, unless samples are few or out of order."""
    steps = np.diff(rows)
    run = bool(rows.size and rows[0] % 4 == 0 and np.all(steps == 1))
    squeeze = not run and bool(np.all(steps > 0)) and _FEW * rows.size >= n_source
    n_words = -(-n_source // 32) if squeeze else 0
    masks = np.zeros((6, n_words), np.uint64)
    if squeeze:
        word, place = np.divmod(rows.astype(np.int64), 32)
        firsts = np.flatnonzero(np.diff(word, prepend=-1))
        rank = np.arange(rows.size) - np.repeat(firsts, np.diff(firsts, append=rows.size))
        gap = place - rank
        bits = [3 << 2 * place]
        bits += [3 * (gap >> s & 1) << 2 * (place - gap % 2**s) for s in range(5)]
        masks[:, word[firsts]] = np.bitwise_or.reduceat(np.array(bits), firsts, axis=1)
    return SamplePicker(rows, int(rows[0]) // 4 if run else -1, masks[0], masks[1:])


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
    if picker.first_byte >= 0 or picker.kept.size or _FEW * picker.rows.size < 4 * bed.shape[1]:
        picked = np.zeros(picker.rows.size // 32 + 2, np.uint64)
        scratch = np.empty(picker.kept.size, np.uint64), picked
        _repack_each(bed, sources, picker, targets, words, counts, *scratch)
        return
    squares = np.zeros((32, -(-bed.shape[1] // 8)), np.uint64)
    shuffled = np.zeros((32, picker.rows.size // 32 + 1), np.uint64)
    for first in range(0, sources.size, 32):
        _shuffle(bed, sources[first : first + 32], picker.rows, squares, shuffled)
        for r, target in enumerate(targets[first : first + 32]):
            _place(shuffled[r, :-1], shuffled[r, -1], picker.rows.size, target, words, counts)


@borrowing
def _repack_each(
    bed: Array,
    sources: Integers,
    picker: SamplePicker,
    targets: Integers,
    words: Array,
    counts: Integers,
    row: Array,
    picked: Array,
) -> None:
    n_whole = picker.rows.size // 32
    for v in range(sources.size):
        source = bed[sources[v]]
        if picker.first_byte >= 0:
            run = source[picker.first_byte :]
            whole, last = run[: 8 * n_whole].view(np.uint64), _word_at(run, n_whole)
            _place(whole, last, picker.rows.size, targets[v], words, counts)
            continue
        if picker.kept.size:
            _squeeze(source, picker, row, picked)
        else:
            _gather(source, picker.rows, picked)
        _place(picked[:n_whole], picked[n_whole], picker.rows.size, targets[v], words, counts)


@borrowing
def _place(
    whole: Array, last: np.uint64, n_samples: int, target: int, words: Array, counts: Integers
) -> None:
    """Deal a row of `whole` words, and the samples left over in the `last`, among the chunks."""
    length = words.shape[2]
    for chunk in range(words.shape[0]):
        own, out = whole[chunk * length : (chunk + 1) * length], words[chunk, target]
        for i in range(own.size):
            out[i] = _recode(own[i])
        if own.size < length:
            out[own.size :] = 0
            out[own.size] = _recode(last) & ((ONE << np.uint64(2 * (n_samples % 32))) - ONE)
        _count_codes(out, counts[chunk, target])


@inlined
def _recode(word: np.uint64) -> np.uint64:
    """PLINK's 00, 10, 11 and 01 become 2, 1 and 0 copies, and 3 for missing."""
    return (~word & ~LOW_BITS) | ((word ^ (word >> ONE)) & LOW_BITS)


@inlined
def _count_codes(words: Array, tally: Integers) -> None:
    half = np.uint64(words.size // 2)
    odd = high = missing = 0
    for i in range(half):
        low_bits, high_bits = part_bits(words[i], words[half + i])
        odd += count_bits(low_bits)
        high += count_bits(high_bits)
        missing += count_bits(low_bits & high_bits)
    tally[0], tally[1], tally[2] = odd - missing, high - missing, missing


@inlined
def _word_at(source: Array, place: int) -> np.uint64:
    """A word that the row may end within."""
    word = np.uint64(0)
    for i in range(8 * place, min(8 * place + 8, source.size)):
        word |= np.uint64(source[i]) << np.uint64(8 * (i & 7))
    return word


@borrowing
def _copy_words(source: Array, row: Array) -> None:
    last = row.size - 1
    whole = source[: 8 * last].view(np.uint64)
    for i in range(last):
        row[i] = whole[i]
    row[last] = _word_at(source, last)


@borrowing
def _squeeze(source: Array, picker: SamplePicker, row: Array, picked: Array) -> None:
    kept, moves = picker.kept, picker.moves
    _copy_words(source, row)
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
        overflow = (row[i] >> ONE) >> np.uint64(63 - filled)
        filled += count_bits(kept[i])
        pending = overflow if filled >= 64 else pending
        at += np.uint64(filled >> 6)
        filled &= 63
    picked[at] = pending


@borrowing
def _shuffle(bed: Array, sources: Integers, rows: Integers, squares: Array, out: Array) -> None:
    """Pick samples in any order from up to 32 variants at once: transposed, a sample is a word."""
    for r in range(sources.size):
        _copy_words(bed[sources[r]], squares[r])
    transpose_squares(squares)
    for r in range(32):
        for w, sample in enumerate(rows[r::32]):
            out[r, w] = squares[sample & 31, np.uint64(sample >> 5)]
    transpose_squares(out)


@borrowing
def _gather(source: Array, rows: Integers, picked: Array) -> None:
    out, last = picked.view(np.uint8), np.uint64(rows.size - 1)
    for i in range((rows.size + 3) // 4):
        byte = np.uint64(0)
        for k in range(4):
            sample = np.uint64(rows[min(np.uint64(4 * i + k), last)])
            code = source[sample >> np.uint64(2)] >> ((sample & np.uint64(3)) << ONE)
            byte |= (code & np.uint64(3)) << np.uint64(2 * k)
        out[i] = byte


@kernel
def list_missing(words: Array, chunk: int, listed: Flags, start: int, lanes: Integers) -> None:
    """Write into `lanes[start:]` where the `listed` variants have missing calls in one chunk."""
    _list_missing(words[chunk], listed, lanes[start:], np.empty(words.shape[2] + 1, np.uint64))


@borrowing
def _list_missing(rows: Array, listed: Flags, lanes: Integers, found: Array) -> None:
    at = np.uint64(0)
    for j in range(listed.size):
        if not listed[j]:
            continue
        row, n_found = rows[j], np.uint64(0)
        for i in range(row.size):  # No branch here: which words have any is unpredictable.
            found[n_found] = i
            n_found += np.uint64(missing_marks(row[i]) != 0)
        for w in found[:n_found]:
            missing = missing_marks(row[w])
            while missing:
                lanes[at] = lane_of(32 * int(np.int64(w)) + first_marked(missing))
                missing &= missing - ONE
                at += ONE
