"""What other studies say about the variants: lists of them, and published weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from wgr.genotypes.cohort import Cohort
from wgr.io.lists import read_variants
from wgr.io.scores import read_scores
from wgr.prediction.scoring import match_scores
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.errors import InputError
from wgr.settings.grid import PUBLISHED
from wgr.settings.study import Study


@dataclass(frozen=True, eq=False)
class Known:
    """Variants are rows of the cohort."""

    priority: Integers | None
    lists: dict[str, Integers]
    """By name. The variants that have a published weight form a list too."""
    weights: dict[str, Floats]
    """For each published score: what a copy of each variant's counted allele adds."""

    @classmethod
    def read(cls, cohort: Cohort, settings: Study) -> Self:
        grid, first = settings.grid, settings.preparation.priority
        lists = {path.stem: read_variants(path, cohort.variants) for path in grid.lists}
        weights = {}
        if grid.published:
            published = _read_weights(grid.published, cohort)
            weights = {PUBLISHED: published, f"{PUBLISHED}-count": np.sign(published)}
            lists[PUBLISHED] = np.flatnonzero(published)
        return cls(read_variants(first, cohort.variants) if first else None, lists, weights)


def _read_weights(path: Path, cohort: Cohort) -> Floats:
    scores = read_scores(path)
    if len(scores) > 1:
        raise InputError(f"{path} has {len(scores)} columns of weights. Keep one for a study.")
    (score,) = match_scores(cohort, scores)
    matches, steps = score.matches, np.diff(score.weights[score.matches.found])
    if count := np.count_nonzero(~np.isclose(steps[:, 0], steps[:, 1], atol=0)):
        raise InputError(
            f"{path} has {count:,} weights that are not additive. Compute that score with "
            "wgr predict, and give it here as a covariate."
        )
    signed = steps[:, 0] * matches.signs[matches.found]
    return np.bincount(matches.rows[matches.found], signed, cohort.shape[1]).astype(float)
