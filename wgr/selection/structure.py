"""Whether a cohort is related or structured, and its genomic clusters, from a subsample."""

from dataclasses import dataclass

import numpy as np

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.packed import Counts
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.threads import parallel_map, slices
from wgr.selection.components import principal_components
from wgr.selection.frequencies import minor_frequencies
from wgr.selection.ld import map_order
from wgr.selection.relationships import relationship_tile
from wgr.selection.segments import unit_columns
from wgr.selection.subsample import at_most, autosomal

_MAX_SPREAD, _MAX_DISTANT_R2 = 0.01, 0.05
"""Beyond either, formulas for unrelated samples mislead. Europeans together give 0.007 and 0."""
_SAMPLES, _VARIANTS = 1000, 4096
_MAX_CLUSTERS, _MAX_COMPONENTS = 50, 30


@dataclass(frozen=True)
class Structure:
    spread: float
    """Standard deviation of the relationships between pairs, beyond what chance and LD give."""
    distant_r2: float
    """Mean r2, beyond chance, of variants 5 to 20 Mb apart: near zero without recent kinship."""

    @property
    def structured(self) -> bool:
        """Whether the cohort holds many relatives or several populations."""
        return self.spread > _MAX_SPREAD or self.distant_r2 > _MAX_DISTANT_R2


def check_structure(cohort: Cohort, seed: int = 0) -> Structure:
    """Look for families and populations, and for the long haplotypes of a breeding population."""
    rng = np.random.default_rng(seed)
    sample = cohort[at_most(_SAMPLES, len(cohort), rng)]
    variants, counts = _common_variants(sample, 2 * _VARIANTS, rng)
    if min(len(sample), variants.size) < 20:
        return Structure(0.0, 0.0)
    few = variants[at_most(_VARIANTS // 4, variants.size, rng)]
    return Structure(_spread(sample[:, variants], counts), _distant_r2(sample[:, few]))


def _spread(panel: Cohort, counts: Counts) -> float:
    """Compare relationships estimated from the two ends of the genome.

    Among unrelated samples of one population the two are independent, however strong local LD is.
    Their covariance is the variance of the true relationships, if it is clearly above zero.
    """
    size = int(0.45 * panel.shape[1])  # The gap keeps LD across the middle from passing as kinship.
    pairs = np.tri(len(panel), k=-1, dtype=bool)

    def relationships(own: slice) -> Floats:
        part = panel[:, own]
        return relationship_tile(part, part, Counts(counts.table[own]))[pairs]

    covariance = np.cov(parallel_map(relationships, [slice(size), slice(-size, None)]))
    least_correlation = max(5 / np.sqrt(pairs.sum()), 0.02)
    floor = least_correlation * np.sqrt(covariance[0, 0] * covariance[1, 1])
    return float(np.sqrt(covariance[0, 1])) if covariance[0, 1] > floor else 0.0


def _distant_r2(panel: Cohort) -> float:
    """The offspring of one cross are equally related, so only their long haplotypes show it."""
    order, coordinates = map_order(panel.variants)
    distances = coordinates - coordinates[:, None]
    distant = (distances >= 5e6) & (distances <= 20e6)
    if distant.sum() < 100:
        return 0.0
    columns = unit_columns(panel[:, order])
    return max(0.0, float(np.mean((columns @ columns.T)[distant] ** 2)) - 1 / (len(panel) - 1))


def genomic_clusters(cohort: Cohort, count: int | None = None, seed: int = 0) -> Integers:
    """Number each sample's cluster of similar genomes, to stand in for families.

    A subsample is clustered by Ward's method on its principal components, and every sample joins
    the nearest centre. The default `count` is sqrt(n / 2), at most 50.
    """
    from scipy.cluster.hierarchy import fcluster, ward

    rng = np.random.default_rng(seed)
    count = count or int(np.clip(np.sqrt(len(cohort) / 2), 2, _MAX_CLUSTERS))
    rows = at_most(2 * _SAMPLES, len(cohort), rng)
    panel = cohort[:, _common_variants(cohort[rows], _VARIANTS, rng)[0]]
    found = principal_components(panel[rows], min(count, _MAX_COMPONENTS), seed, tolerance=0.05)
    points = found.project(panel) * np.sqrt(found.eigenvalues)
    labels = fcluster(ward(points[rows]), count, "maxclust")
    centres = np.array([points[rows[labels == own]].mean(axis=0) for own in np.unique(labels)])
    lengths = (centres**2).sum(axis=1)
    nearest = [
        (lengths - 2 * points[own] @ centres.T).argmin(1) for own in slices(len(points), 2**14)
    ]
    return np.unique(np.concatenate(nearest), return_inverse=True)[1]


def _common_variants(
    sample: Cohort, count: int, rng: np.random.Generator
) -> tuple[Integers, Counts]:
    """Random autosomal variants in map order, without the rare ones if enough others remain."""
    order = map_order(sample.variants)[0]
    order = order[autosomal(sample.variants)[order]]
    rows = order[at_most(count, order.size, rng)]
    counts = sample[:, rows].counts()
    common = counts.varies & (minor_frequencies(counts) >= 0.02)
    used = common if common.sum() >= rows.size / 10 else counts.varies
    return rows[used], Counts(counts.table[used])
