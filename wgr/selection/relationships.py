"""Genomic relationships, one tile of sample pairs at a time."""

import numpy as np

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.dense import dense_calls
from wgr.genotypes.packed import Counts
from wgr.genotypes.samplewise import add_shared_calls
from wgr.runtime.arrays import Flags, Floats
from wgr.runtime.errors import InputError
from wgr.runtime.memory import require_memory
from wgr.runtime.progress import step
from wgr.runtime.threads import parallel_map, slices, stop_if_cancelled
from wgr.selection.frequencies import binomial_variances
from wgr.selection.graph import Pairs, claim
from wgr.selection.subsample import autosomal

_VARIANTS_AT_ONCE = 1024
_BYTES_PER_PAIR = 40


def varying_autosomes(cohort: Cohort) -> tuple[Flags, Counts]:
    """The variants that relationships and principal components use, with their counts."""
    counts = cohort.counts()
    used = counts.varies & autosomal(cohort.variants)
    if not used.any():
        raise InputError(
            f"None of the {used.size:,} variants is autosomal and varies in these "
            f"{len(cohort):,} samples, so they give no relationships or principal components."
        )
    return used, Counts(counts.table[used])


def relationship_tile(left: Cohort, right: Cohort, counts: Counts) -> Floats:
    """The mean of (x - 2f)(y - 2f) / 2f(1 - f) over the variants called in both samples.

    Both cohorts hold the variants that `counts` describes, all of which vary.
    """
    means, inverse_scales = counts.means, binomial_variances(counts) ** -0.5
    sums = np.zeros((len(left), len(right)), np.float32)
    shared = np.zeros(sums.shape, np.int32)
    for own in slices(left.shape[1], _VARIANTS_AT_ONCE):
        stop_if_cancelled()
        sides = [side.calls(own) for side in ([left] if left is right else [left, right])]
        tiles = [dense_calls(calls, means[own], inverse_scales[own]) for calls in sides]
        sums += tiles[0].T @ tiles[-1]
        add_shared_calls(sides[0], sides[-1], shared)
    sums /= np.maximum(shared, 1)
    return sums


def related_pairs(cohort: Cohort, threshold: float) -> Pairs:
    """The pairs of samples whose relationship exceeds `threshold`."""
    used, counts = varying_autosomes(cohort)
    cohort = cohort[:, used]
    blocks = slices(len(cohort), 1024 if len(cohort) <= 8192 else 2048)
    tiles = [(rows, columns) for i, rows in enumerate(blocks) for columns in blocks[i:]]
    sizes: list[int] = []

    def search(tile: tuple[slice, slice]) -> Pairs:
        rows, columns = tile
        left = cohort[rows]
        values = relationship_tile(left, left if rows == columns else cohort[columns], counts)
        above = values > threshold
        i, k = np.nonzero(np.triu(above, 1) if rows == columns else above)
        sizes.append(i.size)
        require_memory(_BYTES_PER_PAIR * sum(sizes), f"Listing relationships over {threshold:g}")
        advance(1)
        first, second = (rows.start + i).astype(np.int32), (columns.start + k).astype(np.int32)
        return Pairs(first, second, values[i, k])

    with step("Computing relationships", len(tiles)) as advance:
        return Pairs.join(parallel_map(search, tiles))


def unrelated(pairs: Pairs, preferred: Flags) -> Flags:
    """A set of samples with no pair in it, to which nobody can be added.

    The `preferred` samples are kept first, and then those with the fewest relatives.
    """
    size = preferred.size
    relatives = np.bincount(np.concatenate([pairs.first, pairs.second]), minlength=size)
    return claim(size, pairs, np.lexsort((relatives, ~preferred))) == np.arange(size)
