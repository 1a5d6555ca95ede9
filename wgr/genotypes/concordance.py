"""Join samples whose calls agree, given the rows of `by_sample`."""

import numpy as np

from wgr.genotypes.bed import CALLS_PER_WORD, LOW_BITS, ONE
from wgr.genotypes.vector import count_bits
from wgr.runtime.arrays import Array, Integers
from wgr.runtime.jit import kernel

SCREEN_WORDS = 4
"""Most pairs differ plainly within this many words. Rows must be at least this long."""


@kernel
def root_of(parents: Integers, item: int) -> int:
    """The first member of the set that holds `item`. Shortens the paths in `parents`."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def link(parents: Integers, first: int, second: int) -> None:
    """Merge two sets in the forest `parents`."""
    first, second = root_of(parents, first), root_of(parents, second)
    parents[max(first, second)] = min(first, second)


def sort_by_calls(words: Array, band: int) -> Integers:
    """Order samples by a string of their calls; each `band` starts at another variant."""
    turn, column = divmod(band, words.shape[1])
    keys, shift = words[:, column].copy(), 2 * (11 * turn % CALLS_PER_WORD)
    if shift:
        keys = keys << np.uint64(shift) | keys >> np.uint64(64 - shift)
    # Sorting keys that end in their row number is several times quicker than an argsort.
    row_bits = np.uint64(2 ** len(words).bit_length() - 1)
    numbered = keys & ~row_bits | np.arange(len(words), dtype=np.uint64)
    return (np.sort(numbered) & row_bits).astype(np.int64)


@kernel
def _compare(first: int, second: int) -> tuple[int, int]:
    """How many calls two words both have, and at how many of those they differ."""
    shared = ~(first & first >> ONE | second & second >> ONE) & LOW_BITS
    change = first ^ second
    return count_bits(shared), count_bits((change | change >> ONE) & shared)


@kernel
def link_concordant(
    words: Array,
    order: Integers,
    n_leading: int,
    reach: int,
    tolerance: float,
    min_shared: float,
    parents: Integers,
) -> None:
    """Compare each of the first `n_leading` samples in `order` with the `reach` that follow it.

    A pair is linked in `parents` if it shares `min_shared` calls and differs at no more than a
    share `tolerance` of them.
    """
    screens = np.empty((SCREEN_WORDS, order.size), np.uint64)
    for i in range(order.size):
        for w in range(SCREEN_WORDS):
            screens[w, i] = words[order[i], w]
    margins = np.empty(reach, np.int64)
    for i in range(n_leading):
        followers = min(reach, order.size - i - 1)
        for k in range(followers):
            shared = differing = 0
            for w in range(SCREEN_WORDS):
                both, unequal = _compare(screens[w, i], screens[w, np.uint64(i + 1 + k)])
                shared, differing = shared + both, differing + unequal
            margins[k] = shared // 16 + 4 - differing
        for k in range(followers):
            if margins[k] < 0:
                continue
            first, second = order[i], order[i + 1 + k]
            if root_of(parents, first) == root_of(parents, second):
                continue
            shared = differing = 0
            for w in range(words.shape[1]):
                both, unequal = _compare(words[first, w], words[second, w])
                shared, differing = shared + both, differing + unequal
            if shared >= min_shared and differing <= tolerance * shared:
                link(parents, first, second)
