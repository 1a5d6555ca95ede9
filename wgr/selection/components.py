"""Principal components by block Lanczos iteration, streaming the genotypes on each pass."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.packed import Digits, PackedMatrix
from wgr.io.trait import Trait
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.errors import InputError
from wgr.runtime.memory import require_memory
from wgr.runtime.progress import step
from wgr.runtime.threads import parallel_map, slices, thread_budget
from wgr.selection.frequencies import binomial_variances
from wgr.selection.relationships import varying_autosomes

log = logging.getLogger(__name__)

_BATCH_CALLS = 2**26
_MAX_PASSES = 40
_BLOCKS_KEPT, _MAX_BLOCKS = 3, 6


@dataclass(frozen=True, eq=False)
class Components:
    """Leading eigenvectors of the relationship matrix, and the weights that reproduce them."""

    scores: Floats
    """(n_samples, n_components), each with mean 0 and variance 1."""
    eigenvalues: Floats
    shares: Floats
    """Each component's share of the variance of the standardised genotypes."""
    variants: Integers
    """The rows of the cohort's variants that were used."""
    means: Floats
    loadings: Floats
    """(n_used, n_components): a score is the sum of loading x (copies - mean)."""

    @property
    def names(self) -> list[str]:
        return [f"PC{k + 1}" for k in range(self.eigenvalues.size)]

    def project(self, cohort: Cohort) -> Floats:
        """Scores of any samples of a cohort with the same variants, from their own calls alone."""
        loadings = self.loadings
        return _sum_batches(cohort[:, self.variants], self.means, lambda _, own: loadings[own])

    def table(self, samples: pd.DataFrame) -> pd.DataFrame:
        """The scores as a covariate table."""
        scores = dict(zip(self.names, self.scores.T, strict=True))
        return samples[["FID", "IID"]].reset_index(drop=True).assign(**scores)


def principal_components(
    cohort: Cohort, count: int, seed: int = 0, *, tolerance: float = 1e-3
) -> Components:
    """The leading components of the autosomal variants, with missing calls at the mean.

    Iteration stops when each eigenvector's residual is within `tolerance` of its eigenvalue.
    Fewer than `count` come back if the genotypes have a lower rank.
    """
    if count < 1:
        raise InputError(f"The number of principal components must be at least 1, not {count}.")
    used, counts = varying_autosomes(cohort)
    cohort, n_samples, means = cohort[:, used], len(cohort), counts.means
    require_memory(8 * n_samples * count * 3 * _MAX_BLOCKS, f"Finding {count} principal components")
    weights = 1 / (binomial_variances(counts) * means.size)

    def loadings_of(digits: Digits, matrix: PackedMatrix, own: slice) -> Floats:
        return matrix.transpose_times(digits) * weights[own, None]

    def relationships_times(vectors: Floats) -> Floats:
        return _sum_batches(cohort, means, partial(loadings_of, Digits.of(vectors, 2)))

    start = np.random.default_rng(seed).standard_normal((n_samples, min(count, n_samples)))
    values, vectors, images = _leading_eigenvectors(relationships_times, start, tolerance)

    # Scores are images of the vectors, so that projecting the same samples returns them.
    largest = images[np.abs(images).argmax(axis=0), np.arange(values.size)]
    factors, digits = np.sign(largest) / images.std(axis=0), Digits.of(vectors, 2)
    loadings = cohort.map_batches(
        "Computing loadings",
        lambda matrix, own: loadings_of(digits, matrix.centred_at(means[own]), own),
    )
    trace = (n_samples - 1) * counts.scales**2 @ weights
    return Components(
        images * factors,
        values,
        values / trace,
        np.flatnonzero(used),
        means,
        np.concatenate(loadings) * factors,
    )


def variance_table(components: Components, trait: Trait | None = None) -> pd.DataFrame:
    """Each component's share of the genotypes, and `trait_explained` up to it.

    `trait` is aligned with the samples that the components came from.
    """
    table = pd.DataFrame(
        {
            "component": components.names,
            "eigenvalue": components.eigenvalues,
            "genotype_share": components.shares,
        }
    )
    if trait is not None:
        table["cumulative_trait_r2"] = trait_explained(components.scores, trait)
    return table


def trait_explained(scores: Floats, trait: Trait) -> Floats:
    """Adjusted R2 of the trait on the first 1, 2, ... columns of `scores`, a row per cohort row."""
    design, y = scores[trait.rows], trait.values - trait.values.mean()
    out = np.full(scores.shape[1], np.nan)
    if y.any():
        basis = np.linalg.qr(design - design.mean(axis=0))[0][:, : max(y.size - 2, 0)]
        unexplained = 1 - np.cumsum((basis.T @ y) ** 2) / (y @ y)
        freedom = y.size - 2 - np.arange(unexplained.size)
        out[: unexplained.size] = 1 - unexplained * (y.size - 1) / freedom
    return out


def _sum_batches(
    cohort: Cohort, means: Floats, weights_of: Callable[[PackedMatrix, slice], Floats]
) -> Floats:
    """Centred genotypes times weights. Batches are added in order, a few in memory at a time."""

    def multiply(own: slice) -> Floats:
        matrix = cohort.pack(own).centred_at(means[own])
        return matrix.times(weights_of(matrix, own))

    size = int(np.clip(_BATCH_CALLS // max(len(cohort), 1), 256, max(2048, cohort.shape[1] // 64)))
    batches = slices(cohort.shape[1], size)
    total: Floats = np.zeros(1)
    for wave in slices(len(batches), 2 * thread_budget()):
        total = sum(parallel_map(multiply, batches[wave]), total)
    return total


def _leading_eigenvectors(
    multiply: Callable[[Floats], Floats], start: Floats, tolerance: float
) -> tuple[Floats, Floats, Floats]:
    """Eigenvalues, eigenvectors and their images. The basis grows by the unconverged residuals."""
    count, new = start.shape[1], start
    basis = images = start[:, :0]
    with step("Finding principal components", _MAX_PASSES) as advance:
        for _ in range(_MAX_PASSES):
            new = _orthonormalise(new, basis)
            basis, images = np.hstack([basis, new]), np.hstack([images, multiply(new)])
            values, turn = np.linalg.eigh(basis.T @ images)
            values, turn = values[::-1], np.ascontiguousarray(turn[:, ::-1])
            leading = np.flatnonzero(values[:count] > 1e-7 * values[0])
            vectors, own_images = basis @ turn[:, leading], images @ turn[:, leading]
            residuals = own_images - vectors * values[leading]
            new = residuals[:, np.linalg.norm(residuals, axis=0) > tolerance * values[leading]]
            advance(1)
            if not new.size:
                break
            if basis.shape[1] + new.shape[1] > _MAX_BLOCKS * max(count, 4):
                kept = turn[:, : _BLOCKS_KEPT * max(count, 4)]
                basis, images = basis @ kept, images @ kept
        else:
            log.warning(
                f"{new.shape[1]} of {count} principal components did not settle: their "
                "eigenvalues are nearly tied, as when they describe only noise."
            )
    return values[leading], vectors, own_images


def _orthonormalise(vectors: Floats, basis: Floats) -> Floats:
    """An orthonormal basis of what `vectors` add to `basis`."""
    vectors = vectors / np.linalg.norm(vectors, axis=0)
    for _ in range(2):
        vectors = vectors - basis @ (basis.T @ vectors)
        squares, turn = np.linalg.eigh(vectors.T @ vectors)
        independent = squares > 1e-10
        vectors = vectors @ (turn[:, independent] / np.sqrt(squares[independent]))
    return vectors
