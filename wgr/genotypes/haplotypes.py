"""Simulated chromosomes, 64 to a word, and the bed rows that pairs of them make.

Each chromosome stands at a point on a circle, stored as one bit in each of `DEPTH` planes. Those on
one arc carry a variant's effect allele, so variants whose arcs overlap are correlated, until
crossovers have moved the chromosomes to new random points. Neighbouring bits are one person's.
"""

import numpy as np

from wgr.genotypes.bed import LOW_BITS, ONE
from wgr.runtime.arrays import Array, Integers
from wgr.runtime.jit import kernel

DEPTH = 12
CIRCLE = 2**DEPTH
PEOPLE_PER_WORD = 32
NO_CROSSOVER = -1

_NONE, _ALL = np.uint64(0), ~np.uint64(0)


def draw_rows(
    planes: Array, crossovers: Integers, arcs: Integers, rng: np.random.Generator
) -> Array:
    """Walk along some variants, updating `planes`, and return bed rows for those with an arc.

    Parameters
    ----------
    planes
        uint64, (DEPTH, n_words).
    crossovers
        Just before each variant, one chromosome in `2 ** crossovers` moves, unless `NO_CROSSOVER`.
    arcs
        (n_variants, 2): where each effect allele's arc starts and stops. Equal ends skip a variant.
    """
    n_words = planes.shape[1]
    n_random = int((crossovers[crossovers != NO_CROSSOVER] + DEPTH).sum())
    rows = np.empty((np.count_nonzero(arcs[:, 0] != arcs[:, 1]), n_words), np.uint64)
    _walk(planes, crossovers, arcs, rng.bit_generator.random_raw((n_random, n_words)), rows)
    return rows.view(np.uint8)


@kernel
def _walk(planes: Array, crossovers: Integers, arcs: Integers, random: Array, rows: Array) -> None:
    n_words, used, filled = planes.shape[1], 0, 0
    moving, past = np.empty(n_words, np.uint64), np.empty((2, n_words), np.uint64)
    for j in range(crossovers.size):
        if crossovers[j] != NO_CROSSOVER:
            moving[:] = _ALL
            for k in range(crossovers[j] + DEPTH):
                bits, plane = random[used + k], k - crossovers[j]
                if plane < 0:
                    for w in range(n_words):
                        moving[w] &= bits[w]
                else:
                    own = planes[plane]
                    for w in range(n_words):
                        own[w] ^= bits[w] & moving[w]
            used += crossovers[j] + DEPTH
        if arcs[j, 0] == arcs[j, 1]:
            continue
        for end in range(2):
            _at_or_past(planes, arcs[j, end], past[end])
        wraps, row = _ALL if arcs[j, 1] < arcs[j, 0] else _NONE, rows[filled]
        for w in range(n_words):
            first = past[0, w] ^ past[1, w] ^ wraps
            second = first >> ONE
            row[w] = ~((first | second) & LOW_BITS | (first & second & LOW_BITS) << ONE)
        filled += 1


@kernel
def _at_or_past(planes: Array, point: int, out: Array) -> None:
    """Compare every chromosome's place with `point`, from the least significant bit up."""
    out[:] = _ALL
    for k in range(DEPTH):
        plane = planes[k]
        if point >> k & 1:
            for w in range(out.size):
                out[w] &= plane[w]
        else:
            for w in range(out.size):
                out[w] |= plane[w]


@kernel
def pick_people(rows: Array, people: Integers) -> Array:
    """Bed rows of `people` alone."""
    picked = np.zeros((rows.shape[0], (people.size + 3) // 4), np.uint8)
    for j in range(rows.shape[0]):
        for i, person in enumerate(people):
            picked[j, i >> 2] |= (rows[j, person >> 2] >> 2 * (person & 3) & 3) << 2 * (i & 3)
    return picked


@kernel
def lose_calls(rows: Array, counts: Integers, people: Integers) -> None:
    """In each row, set the calls of the next `counts[row]` of `people` to missing."""
    at = 0
    for j in range(counts.size):
        for person in people[at : at + counts[j]]:
            shift = 2 * (person & 3)
            rows[j, person >> 2] = rows[j, person >> 2] & ~(3 << shift) | 1 << shift
        at += counts[j]


def trim_rows(rows: Array, n_people: int) -> Array:
    """A copy of the first `n_people` of each row, padded with zeros as PLINK does."""
    trimmed = rows[:, : -(-n_people // 4)].copy()
    trimmed[:, -1] &= 0xFF >> 2 * (-n_people % 4)
    return trimmed
