"""The REML estimate that stands beside the Bayesian heritability."""

from wgr.genotypes.cohort import Cohort
from wgr.io.trait import Trait
from wgr.regression.mixed import RemlHeritability, reml_heritability

_LARGEST_REML = 3000
"""REML decomposes a square matrix of the samples or of the variants, whichever are fewer."""


def reml_where_possible(
    cohort: Cohort, trait: Trait, random: tuple[str, ...]
) -> RemlHeritability | None:
    """None unless the problem is small, and REML would estimate the same quantity."""
    plain = not (random or trait.binary) and trait.weights is None
    small = min(len(trait), cohort.shape[1]) <= _LARGEST_REML
    if plain and small and len(trait) == trait.samples.size:
        return reml_heritability(cohort, trait)
    return None
