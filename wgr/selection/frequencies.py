"""What genotype counts say about each variant and each sample."""

from threading import Lock

import numpy as np

from wgr.genotypes.calls import Calls
from wgr.genotypes.chunks import MISSING
from wgr.genotypes.cohort import Cohort
from wgr.genotypes.packed import Counts
from wgr.genotypes.samplewise import count_by_sample
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.jit import kernel
from wgr.runtime.threads import parallel_map, slices

_HETEROZYGOUS = 1


def minor_frequencies(counts: Counts) -> Floats:
    """The rarer allele's frequency; zero where every call is missing."""
    none, one, two, _ = counts.table.T
    return (2 * np.minimum(none, two) + one) / np.maximum(2 * counts.called, 1)


def binomial_variances(counts: Counts) -> Floats:
    """2f(1 - f): the variance of allele counts, and the heterozygosity, under random mating."""
    return counts.means * (1 - counts.means / 2)


def hardy_weinberg(counts: Counts) -> Floats:
    """Two-sided exact p-values (Wigginton, Cutler and Abecasis 2005); zero below 1e-300."""
    table = np.ascontiguousarray(counts.table, np.float64)
    parts = parallel_map(lambda own: _exact_tests(table[own]), slices(len(table), 4096))
    return np.concatenate([np.empty(0), *parts])


def tally_samples(cohort: Cohort, code: int = MISSING) -> tuple[Integers, Counts]:
    """Each sample's number of missing calls (or of another code), and each variant's counts."""
    totals, lock = np.zeros(len(cohort), np.int64), Lock()

    def tally(calls: Calls, _: slice) -> Integers:
        own = count_by_sample(calls, code)
        with lock:
            totals[:] += own
        return calls.counts.table

    tables = cohort.map_calls("Counting calls", tally)
    return totals, Counts(np.concatenate([np.empty((0, 4), np.int64), *tables]))


def inbreeding(cohort: Cohort) -> Floats:
    """One minus each sample's observed over expected heterozygosity; NaN without calls."""
    heterozygous, counts = tally_samples(cohort, _HETEROZYGOUS)
    called = cohort.shape[1] - tally_samples(cohort)[0]
    expected = called * binomial_variances(counts).mean()
    return 1 - heterozygous / np.where(expected > 0, expected, np.nan)


@kernel
def _exact_tests(table: Floats) -> Floats:
    """Walk away from the observed table both ways, with probabilities relative to its own."""
    out = np.empty(table.shape[0])
    for j in range(out.size):
        tail = total = 1.0
        for direction in (1, -1):
            first, mixed, second, term = table[j, 0], table[j, 1], table[j, 2], 1.0
            while 1e-17 < term < 1e300:
                if direction > 0:
                    term *= 4 * first * second / ((mixed + 1) * (mixed + 2))
                else:
                    term *= mixed * (mixed - 1) / (4 * (first + 1) * (second + 1))
                first, mixed, second = first - direction, mixed + 2 * direction, second - direction
                total += term if term < 1e300 else np.inf
                tail += term if term <= 1 + 1e-9 else 0.0
        out[j] = tail / total
    return out
