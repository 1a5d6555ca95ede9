"""Linear models with one random effect: an intercept for each group, or the genome."""

from dataclasses import dataclass

import numpy as np

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.dense import dense_columns
from wgr.genotypes.packed import PackedMatrix
from wgr.io.trait import Trait
from wgr.regression.basis import Basis
from wgr.regression.covariates import Encoding
from wgr.regression.fit import Fit
from wgr.regression.linear import adjust
from wgr.regression.variance import Profile
from wgr.runtime.arrays import Array, Floats, Integers
from wgr.runtime.device import use_device
from wgr.runtime.errors import InputError
from wgr.runtime.memory import require_memory
from wgr.runtime.progress import step
from wgr.runtime.threads import limit_threads, slices

_VARIANTS_AT_ONCE = 512
_NULL_EIGENVALUE = 1e-6
"""Below this share of the largest, an eigenvalue is only the rounding of float32 products."""


@dataclass(frozen=True, eq=False)
class MixedFit(Fit):
    """`fitted` holds the fixed effects alone; add `record_effects` for the whole prediction."""

    group_variance: float
    residual_variance: float
    record_effects: Floats
    """For each record, the best linear unbiased prediction of its group's intercept."""


@dataclass(frozen=True)
class RemlHeritability:
    h2: float
    standard_error: float
    genetic_variance: float
    residual_variance: float
    n_samples: int
    n_variants: int


def fit_mixed(
    design: Floats, y: Floats, groups: Array, *, weights: Floats | None = None, reml: bool = True
) -> MixedFit:
    """Regress `y` on `design`, with a random intercept for each group.

    Parameters
    ----------
    design
        (n_records, n_columns), in any units, with the intercept.
    y
        A value for each record.
    groups
        A label for each record, such as its person.
    weights
        Each record's residual variance is inversely proportional to its weight.
    reml
        Set it to False to compare the `aic` of models whose fixed effects differ.
    """
    basis, projection, residuals = adjust(design, y, weights)
    weights = np.ones(len(y)) if weights is None else weights
    members = np.unique(np.asarray(groups), return_inverse=True)[1]
    data = np.column_stack([basis.vectors, residuals])
    sizes = np.bincount(members, weights).astype(float)
    means = group_sums(data * weights[:, None], members) / sizes[:, None]
    within = data - means[members]
    outside = (within.T * weights) @ within
    profile = Profile(sizes, means * np.sqrt(sizes)[:, None], outside, len(y), reml)
    # With one record a group, the two variances cannot be told apart.
    ratio = profile.best_ratio() if len(sizes) < len(y) else 0.0

    factor = profile.factor(ratio)
    inverse, variance = np.linalg.inv(factor[:-1, :-1]), factor[-1, -1] ** 2 / profile.divisor
    change = factor[-1, :-1] @ inverse
    effects = (means[:, -1] - means[:, :-1] @ change) * ratio * sizes / (1 + ratio * sizes)
    units = np.log(weights).sum() / 2 - reml * np.log(np.diag(basis.triangle)).sum()
    return MixedFit(
        *basis.in_design_units(projection + change, variance * inverse.T @ inverse),
        log_likelihood=profile.log_likelihood(ratio) + float(units),
        n_parameters=basis.rank + 2,
        fitted=basis.vectors @ (projection + change),
        degrees_of_freedom=np.inf,
        group_variance=float(ratio * variance),
        residual_variance=float(variance),
        record_effects=effects[members],
    )


def group_sums(data: Floats, members: Integers) -> Floats:
    """Add up the rows of `data` that share a value of `members`, which counts from 0."""
    return np.column_stack([np.bincount(members, column) for column in data.T])


@limit_threads(None)
@use_device("cpu")  # Its one Gram matrix of all variants is in no plan of the GPU's memory.
def reml_heritability(cohort: Cohort, trait: Trait) -> RemlHeritability:
    """Estimate the share of the covariate-adjusted variance that the variants explain (GREML).

    Time grows with the cube, and memory with the square, of the smaller of the numbers of samples
    and variants: a few thousand is the practical limit. A binary trait stays on its 0/1 scale.

    Parameters
    ----------
    cohort
        The variants to use; the trait's rows choose the samples.
    trait
        One unweighted record for each sample.
    """
    if len(trait) > trait.samples.size or trait.weights is not None:
        raise InputError(
            f"REML heritability takes one unweighted record a sample, unlike {trait.name}. "
            "Use the Bayesian estimate instead."
        )
    design = Encoding.learn(trait.covariates).design(trait.covariates)
    basis, _, residuals = adjust(design, trait.values, name=trait.name)
    n, p = len(trait), cohort.shape[1]
    require_memory(n * p // 4 + 48 * min(n, p) ** 2, f"REML on {n:,} samples x {p:,} variants")
    matrix = cohort[trait.rows].pack()
    n_variants, n_free = int(matrix.counts.varies.sum()), n - basis.rank
    rotate = _along_samples if n <= p else _along_variants
    eigenvalues, inside = rotate(matrix, basis, residuals) if n_variants else (np.empty(0),) * 2
    if eigenvalues.size == 0:
        raise InputError(f"No variant varies among the {n:,} samples that have {trait.name}.")

    outside = max(float(residuals @ residuals - inside @ inside), 0) * (eigenvalues.size < n_free)
    profile = Profile(
        eigenvalues / n_variants, inside[:, None], np.array([[outside]]), n_free, True
    )
    ratio = profile.best_ratio()
    variance = float(profile.factor(ratio)[0, 0] ** 2 / n_free)
    # Fisher information on the ratio, once the residual variance has taken its share.
    slopes = profile.eigenvalues / (1 + ratio * profile.eigenvalues)
    information = n_free * np.pad(slopes, (0, max(n_free - slopes.size, 0))).var() / 2
    error = float((1 + ratio) ** -2 / np.sqrt(information)) if information else np.inf
    return RemlHeritability(ratio / (1 + ratio), error, ratio * variance, variance, n, n_variants)


def _along_samples(matrix: PackedMatrix, basis: Basis, residuals: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues of XX' with the covariates taken out, and the residuals along its vectors."""
    (n, p), Q = matrix.shape, basis.vectors
    products = np.zeros((n, n))
    with step("Relating samples", p) as advance:
        for variants in slices(p, _VARIANTS_AT_ONCE):
            columns = dense_columns(matrix, variants)
            products += columns.T @ columns
            advance(len(columns))
    products -= Q @ (Q.T @ products)
    eigenvalues, vectors = _positive_part(products - (products @ Q) @ Q.T)
    return eigenvalues, residuals @ vectors


def _along_variants(matrix: PackedMatrix, basis: Basis, residuals: Floats) -> tuple[Floats, Floats]:
    """The same, from X'X."""
    overlaps = matrix.transpose_times(np.column_stack([basis.vectors, residuals]))
    explained = overlaps[:, :-1] @ overlaps[:, :-1].T
    eigenvalues, vectors = _positive_part(matrix.gram_blocks(matrix.shape[1])[0] - explained)
    return eigenvalues, overlaps[:, -1] @ vectors / np.sqrt(eigenvalues)


def _positive_part(symmetric: Floats) -> tuple[Floats, Floats]:
    eigenvalues, vectors = np.linalg.eigh(symmetric)
    positive = eigenvalues > _NULL_EIGENVALUE * max(eigenvalues[-1], 1)
    return eigenvalues[positive], vectors[:, positive]
