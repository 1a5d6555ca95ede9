"""Linkage disequilibrium within a window: blocks, pruning and clumping."""

import logging
from collections.abc import Callable

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.linkage import Planes, into_planes, linked_in_band, linked_in_turn
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.progress import step
from wgr.runtime.threads import parallel_map, slices
from wgr.selection.frequencies import minor_frequencies
from wgr.selection.graph import Pairs, claim, connect
from wgr.selection.subsample import on_chromosomes
from wgr.settings.select import Ld

log = logging.getLogger(__name__)

_TILE_CALLS = 2**26


def linked_pairs(
    cohort: Cohort, r2: float, window_kb: float, turns: Integers | None = None
) -> Pairs:
    """The pairs of variants within the window whose r2 is at least `r2`.

    As in PLINK, r2 is that of allele counts over the samples called at both variants. A variant
    on chromosome 0, or without a position, has no neighbours. Given `turns`, most pairs that make
    no difference to `claim` in that order are never measured.
    """
    band = _Band(cohort, r2, window_kb)
    with step("Measuring linkage disequilibrium", len(band.tiles)) as advance:

        def search(measure: Callable[[slice], Pairs], share: float) -> Pairs:
            def run(tile: slice) -> Pairs:
                pairs = measure(tile)
                advance(share)
                return pairs

            return Pairs.join(parallel_map(run, band.tiles))

        across = search(band.beyond, 1 - band.share_within)
        within = band.within if turns is None else band.taking_turns(turns, across)
        first, second, values = Pairs.join([across, search(within, band.share_within)])
    return Pairs(band.order[first], band.order[second], values)


class _Band:
    """The placed variants in map order, cut into tiles. Pairs are of places in that order."""

    def __init__(self, cohort: Cohort, r2: float, window_kb: float) -> None:
        self.order, self.ends = _windows(cohort.variants, window_kb)
        if n_unplaced := cohort.shape[1] - self.order.size:
            log.info(f"{n_unplaced:,} unplaced variants count as unlinked.")
        self.n_variants, self.placed, self.r2 = cohort.shape[1], cohort[:, self.order], float(r2)
        self.size = int(np.clip(_TILE_CALLS // max(len(cohort), 1), 64, 1024))
        self.tiles = slices(self.order.size, self.size)
        self.nexts = np.arange(self.order.size) + 1
        reach = (self.ends - self.nexts).sum() / max(self.order.size, 1)
        self.share_within = self.size / (self.size + 2 * reach)
        """Roughly how much of the work is on pairs within a tile."""

    def beyond(self, tile: slice) -> Pairs:
        """The links from a tile to later ones."""
        edge = slice(max(tile.start, np.searchsorted(self.ends, tile.stop, "right")), tile.stop)
        if edge.start >= edge.stop:
            return Pairs.join([])
        left, found, reach = self._planes(edge), [], self.ends[tile.stop - 1]
        for start in range(tile.stop, reach, self.size):
            later = slice(start, min(start + self.size, reach))
            stops = self._stops(edge, later)
            links = linked_in_band(left, self._planes(later), np.zeros_like(stops), stops, self.r2)
            found.append(_as_pairs(*links, edge, later))
        return Pairs.join(found)

    def within(self, tile: slice) -> Pairs:
        X, starts = self._planes(tile), self.nexts[tile] - tile.start
        return _as_pairs(
            *linked_in_band(X, X, starts, self._stops(tile, tile), self.r2), tile, tile
        )

    def taking_turns(self, turns: Integers, across: Pairs) -> Callable[[slice], Pairs]:
        """A quicker `within`, for the links that decide who claims whom."""
        ranks = np.full(self.n_variants, turns.size)
        np.minimum.at(ranks, turns, np.arange(turns.size))
        ranks, unsure = ranks[self.order], np.zeros(self.order.size, bool)
        first, second = across.first, across.second
        unsure[np.where(ranks[first] < ranks[second], second, first)] = True

        def within(tile: slice) -> Pairs:
            own = np.argsort(ranks[tile])[: np.count_nonzero(ranks[tile] < turns.size)]
            stops = self._stops(tile, tile)
            starts = np.searchsorted(stops, np.arange(stops.size), "right")
            links = linked_in_turn(self._planes(tile), own, starts, stops, unsure[tile], self.r2)
            return _as_pairs(*links, tile, tile)

        return within

    def _planes(self, variants: slice) -> Planes:
        return into_planes(self.placed.calls(variants))

    def _stops(self, left: slice, right: slice) -> Integers:
        """Where in `right` the window of each variant of `left` ends."""
        return np.minimum(self.ends[left], right.stop) - right.start


def _as_pairs(places: Integers, values: Floats, left: slice, right: slice) -> Pairs:
    first, second = (places + np.array([left.start, right.start])).T.astype(np.int32)
    return Pairs(first, second, values.astype(np.float32))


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
    order = order[counts.varies[order]]
    owners = claim(cohort.shape[1], linked_pairs(cohort, r2, window_kb, order), order)
    return np.flatnonzero(owners == np.arange(owners.size))


def clump(cohort: Cohort, ranking: Integers, r2: float, window_kb: float) -> Integers:
    """For each variant of `ranking` (best first), the row of the index variant of its clump."""
    turns = np.arange(ranking.size)
    pairs = linked_pairs(cohort[:, ranking], r2, window_kb, turns)
    return ranking[claim(ranking.size, pairs, turns)]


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
