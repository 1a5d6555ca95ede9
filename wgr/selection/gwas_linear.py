"""Single-variant linear regression: plain, weighted, or with a random effect for each person.

A person's records share a genotype, so all three reduce to products of the genotypes with a few
vectors over people: the covariates, made orthonormal, and the residuals they leave.
"""

from typing import NamedTuple

import numpy as np

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.dense import weighted_squares
from wgr.genotypes.packed import Digits, PackedMatrix
from wgr.io.trait import Trait
from wgr.regression.linear import adjust, require_records
from wgr.regression.mixed import fit_mixed, group_sums
from wgr.runtime.arrays import Floats
from wgr.selection.gwas_estimates import REDUNDANT, Estimates, Note, Scan

_ROUGH_LIMIT = 0.01
"""While covariates explain less of a variant than this, 16 bits of them give 7 correct digits."""


class _NullModel(NamedTuple):
    vectors: Floats
    """A row for each person: the covariates' basis, then the residuals."""
    weights: Floats | None
    residual_squares: float
    n_free: int
    """Records less coefficients, the variant's included."""


def linear_scan(cohort: Cohort, trait: Trait, design: Floats) -> Scan:
    """Prepare the test for `cohort`, whose samples are the trait's."""
    null = _fit_null(trait, design)
    exact = Digits.of(null.vectors)
    n_covariates = null.vectors.shape[1] - 1
    rough = Digits.of(null.vectors, np.array([1] * n_covariates + [3]))
    weights = None if null.weights is None else Digits.of(null.weights[:, None])

    def run(matrix: PackedMatrix, batch: slice) -> Estimates:
        squares = len(cohort) - 1 if weights is None else weighted_squares(matrix, weights)
        products = matrix.transpose_times(rough)
        unsure = np.flatnonzero(_explained(products) > _ROUGH_LIMIT * squares)
        if 2 * unsure.size > len(products):
            products = matrix.transpose_times(exact)
        elif unsure.size:
            products[unsure] = cohort.pack(batch.start + unsure).transpose_times(exact)
        left = squares - _explained(products)
        redundant = left <= REDUNDANT * squares
        left[redundant] = np.nan
        slopes = products[:, -1] / left
        unexplained = np.maximum(1 - slopes**2 * left / null.residual_squares, 1e-15)
        errors = np.sqrt(unexplained * null.residual_squares / null.n_free / left)
        per_allele = matrix.chunks.inverse_scales
        notes = redundant * Note.EQUAL_TO_COVARIATE
        return Estimates(slopes * per_allele, errors * per_allele, slopes / errors, notes)

    # Genotypes differ only between people, however many records they have.
    return Scan(run, min(null.n_free, max(len(cohort) - 2, 1)))


def _explained(products: Floats) -> Floats:
    return (products[:, :-1] ** 2).sum(axis=1)


def _fit_null(trait: Trait, design: Floats) -> _NullModel:
    n_free = len(trait) - design.shape[1] - 1
    require_records(len(trait), design.shape[1] + 1)
    basis, _, residuals = adjust(design, trait.values, name=trait.name)
    people = np.unique(trait.rows, return_inverse=True)[1]
    repeated = people[-1] + 1 < len(trait)
    if trait.weights is None and not repeated:
        # The genotypes are centred, so the intercept need not be multiplied.
        vectors = np.column_stack([basis.vectors[:, 1:], residuals])
        return _NullModel(vectors, None, float(residuals @ residuals), n_free)

    weights = np.ones(len(trait)) if trait.weights is None else trait.weights
    sizes, ratio = np.bincount(people, weights), 0.0
    if repeated:
        fit = fit_mixed(design, trait.values, people, weights=weights)
        ratio = fit.group_variance / fit.residual_variance
    # Shrinking each person's mean by `kept` makes their records independent.
    kept, data = (1 + ratio * sizes) ** -0.5, np.column_stack([basis.vectors, residuals])
    means = group_sums(data * weights[:, None], people) / sizes[:, None]
    data -= (means * (1 - kept[:, None]))[people]
    basis, _, residuals = adjust(data[:, :-1], data[:, -1], weights, name=trait.name)
    data = np.column_stack([basis.vectors, residuals]) * weights[:, None]
    vectors = group_sums(data, people) * kept[:, None]
    return _NullModel(vectors, sizes * kept**2, float(weights @ residuals**2), n_free)
