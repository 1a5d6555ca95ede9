"""Find samples with the same genotypes, without comparing every pair.

Concordance is used instead of relationships, which cannot tell inbred relatives from copies.
"""

import numpy as np

from wgr.genotypes.bed import CALLS_PER_WORD
from wgr.genotypes.cohort import Cohort
from wgr.genotypes.concordance import SCREEN_WORDS, link_concordant, sort_by_calls
from wgr.genotypes.samplewise import by_sample, count_called
from wgr.runtime.arrays import Array, Floats, Integers
from wgr.runtime.progress import step
from wgr.runtime.threads import parallel_map, slices
from wgr.selection.graph import connect
from wgr.selection.subsample import at_most

RELATIVE_DISCORDANCE = 0.05
"""Duplicates differ at most this often, relative to two samples drawn at random."""
_MIN_EVIDENCE = 30
"""Two random samples must be expected to differ at this many of the calls that a pair shares."""
_DIRECT_COMPARISONS = 2**26
_NEIGHBOURS = 16
_MISS_RATE = 1e-4
_MAX_BANDS = 512


def find_duplicates(cohort: Cohort) -> Integers:
    """Label the samples so that duplicates, and only they, share a label.

    The samples with most missing calls are compared with everyone; in a small cohort that is
    all of them. The others are sorted by many short strings of calls, and compared with their
    neighbours each time. A cohort with too few variants to identify anyone has no duplicates.
    """
    n_samples = len(cohort)
    parents = np.arange(n_samples)
    panel, discordance = _informative_panel(cohort)
    if discordance.sum() < _MIN_EVIDENCE:
        return parents
    words, typical = _read_by_sample(cohort[:, panel]), float(discordance.mean())
    limits = RELATIVE_DISCORDANCE * typical, _MIN_EVIDENCE / typical

    called = count_called(words)
    order = np.argsort(called, kind="stable")
    order = order[called[order] >= limits[1]]
    n_direct = min(order.size, _DIRECT_COMPARISONS // n_samples)
    link_concordant(words, order, n_direct, order.size, *limits, parents)
    links = [_links(parents)]
    if n_direct < order.size:
        n_bands = _bands_needed(called[order[n_direct:]] / panel.size, typical)
        whole_words = words[:, : panel.size // CALLS_PER_WORD]

        def compare_neighbours(band: int) -> Integers:
            own = np.arange(n_samples)
            link_concordant(
                words, sort_by_calls(whole_words, band), n_samples, _NEIGHBOURS, *limits, own
            )
            advance(1)
            return _links(own)

        with step("Finding duplicates", n_bands) as advance:
            links += parallel_map(compare_neighbours, range(n_bands))
    first, second = np.hstack(links)
    return connect(n_samples, first, second)


def count_duplicates(labels: Integers) -> int:
    """How many samples repeat an earlier one."""
    return labels.size - np.unique(labels).size


def _links(parents: Integers) -> Integers:
    children = np.flatnonzero(parents != np.arange(parents.size))
    return np.array([children, parents[children]], np.int32)


def _informative_panel(cohort: Cohort) -> tuple[Integers, Floats]:
    """Variants that tell samples apart, shuffled, and how often two samples differ at each."""
    rng = np.random.default_rng(0)
    n_samples, n_variants = cohort.shape
    size = int(np.clip(2**27 // max(n_samples, 1), 1024, 8192))
    candidates = at_most(2 * size, n_variants, rng)
    counts = cohort[at_most(2000, n_samples, rng), candidates].counts()
    shares = counts.table[:, :3] / np.maximum(counts.called, 1)[:, None]
    discordance = np.where(counts.varies, 1 - (shares**2).sum(axis=1), 0)
    best = np.argsort(-discordance * counts.called**2, kind="stable")[:size]
    best = rng.permutation(best[discordance[best] > 0])
    return candidates[best], discordance[best]


def _read_by_sample(panel: Cohort) -> Array:
    n_words = max(SCREEN_WORDS, -(-panel.shape[1] // CALLS_PER_WORD))
    words = np.full((len(panel), n_words), ~np.uint64(0))

    def fill(variants: slice) -> None:
        own, start = by_sample(panel.calls(variants)), variants.start // CALLS_PER_WORD
        words[:, start : start + own.shape[1]] = own

    parallel_map(fill, slices(panel.shape[1], 4 * CALLS_PER_WORD))
    return words


def _bands_needed(call_rates: Floats, discordance: float) -> int:
    """Enough sorts that even the two least complete samples would be neighbours in one."""
    usual, worst = float(call_rates.mean()), max(float(call_rates.min()), 0.5)
    by_chance = usual**2 * (1 - discordance) + (1 - usual) ** 2
    as_copies = worst**2 * (1 - RELATIVE_DISCORDANCE * discordance) + (1 - worst) ** 2
    string_length = max(1, np.log(_NEIGHBOURS / call_rates.size) / np.log(by_chance))
    return int(np.clip(np.ceil(-np.log(_MISS_RATE) / as_copies**string_length), 1, _MAX_BANDS))
