"""Linkage disequilibrium within a window: blocks, pruning and clumping."""

import logging

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.linkage import banded_r2, into_planes
from wgr.runtime.arrays import Integers
from wgr.runtime.progress import step
from wgr.runtime.threads import parallel_map, slices
from wgr.selection.frequencies import minor_frequencies
from wgr.selection.graph import Pairs, claim, connect
from wgr.selection.subsample import on_chromosomes
from wgr.settings.select import Ld

log = logging.getLogger(__name__)

_TILE_CALLS = 2**26


def linked_pairs(cohort: Cohort, r2: float, window_kb: float) -> Pairs:
    """The pairs of variants within the window whose r2 is at least `r2`.

    As in PLINK, r2 is that of allele counts over the samples called at both variants. A variant
    on chromosome 0, or without a position, has no neighbours.
    """
    order, ends = _windows(cohort.variants, window_kb)
    if order.size < cohort.shape[1]:
        log.info(f"{cohort.shape[1] - order.size:,} unplaced variants count as unlinked.")
    placed, size = cohort[:, order], int(np.clip(_TILE_CALLS // max(len(cohort), 1), 64, 1024))

    def search(tile: slice) -> Pairs:
        left, own = into_planes(placed.pack(tile)), np.arange(tile.start, tile.stop)
        found, reach = [], ends[tile.stop - 1]
        for start in range(tile.start, reach, size):
            later = slice(start, min(start + size, reach))
            right = left if start == tile.start else into_planes(placed.pack(later))
            starts, stops = np.maximum(own + 1, start), np.minimum(ends[tile], later.stop)
            values = banded_r2(left, right, starts - start, stops - start, r2)
            j, offset = np.nonzero(values >= r2)
            first, second = order[own[j]], order[starts[j] + offset]
            found.append(Pairs(first, second, values[j, offset].astype(np.float32)))
        advance(own.size)
        return Pairs.join(found)

    with step("Measuring linkage disequilibrium", order.size) as advance:
        return Pairs.join(parallel_map(search, slices(order.size, size)))


def ld_blocks(cohort: Cohort, settings: Ld = Ld()) -> Integers:
    """Number each variant's block. Linked variants share one, and overlapping sets are merged."""
    pairs = linked_pairs(cohort, settings.ld_r2, settings.ld_window_kb)
    return connect(cohort.shape[1], pairs.first, pairs.second)


def prune(
    cohort: Cohort, r2: float, window_kb: float, priority: Integers | None = None
) -> Integers:
    """Increasing rows of variants with no linked pair among them; constant ones are left out.

    Each variant is kept unless it is linked to one already kept. Those in `priority` come first,
    in that order, and then the rest by decreasing minor allele frequency.
    """
    counts = cohort.counts()
    order = np.argsort(-minor_frequencies(counts), kind="stable")
    order = order if priority is None else np.concatenate([priority, order])
    owners = claim(
        cohort.shape[1], linked_pairs(cohort, r2, window_kb), order[counts.varies[order]]
    )
    return np.flatnonzero(owners == np.arange(owners.size))


def clump(cohort: Cohort, ranking: Integers, r2: float, window_kb: float) -> Integers:
    """For each variant of `ranking` (best first), the row of the index variant of its clump."""
    pairs = linked_pairs(cohort[:, ranking], r2, window_kb)
    return ranking[claim(ranking.size, pairs, np.arange(ranking.size))]


def map_order(variants: pd.DataFrame) -> tuple[Integers, Integers]:
    """Rows sorted by chromosome and position, and a coordinate for each, far apart between two."""
    chromosomes = pd.factorize(variants["chromosome"])[0].astype(np.int64)
    coordinates = (chromosomes << 41) + variants["position"].to_numpy(np.int64)
    order = np.argsort(coordinates, kind="stable")
    return order, coordinates[order]


def _windows(variants: pd.DataFrame, window_kb: float) -> tuple[Integers, Integers]:
    """The placed variants in map order, and where each one's window ends in that order."""
    order, coordinates = map_order(variants)
    placed = (variants["position"].to_numpy() > 0) & ~on_chromosomes(variants, "0")
    order, coordinates = order[placed[order]], coordinates[placed[order]]
    window = round(min(1000 * window_kb, 2**40))
    return order.astype(np.int32), np.searchsorted(coordinates, coordinates + window, "right")
