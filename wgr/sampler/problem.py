"""The data and priors of one fit, laid out once for all its chains."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wgr.runtime.arrays import Floats, Integers
from wgr.sampler.blocks import Blocks
from wgr.settings.priors import Priors, Term


@dataclass(frozen=True, eq=False)
class MarkerSet:
    """Variants that share their hyperparameters."""

    name: str
    variants: Integers
    """Their places among all the variants of the fit."""
    blocks: Blocks


@dataclass(frozen=True, eq=False)
class Problem:
    """y = design + random effects + genetic value of the record's person + noise."""

    sets: list[MarkerSet]
    values: Floats
    binary: bool
    design: Floats
    """Of full column rank, with the intercept first."""
    priors: Priors
    factors: dict[str, Integers]
    """For each random effect, each record's level, numbered from 0."""
    people: Integers | None = None
    """Each record's row of the genotypes, if people have several; they then get an effect each."""
    weights: Floats | None = None
    """A record's residual variance is inversely proportional to its weight."""
    windows: Integers | None = None
    """Each variant's window, numbered from 0, for the probability that any in it is included."""

    @cached_property
    def n_variants(self) -> int:
        return sum(own.variants.size for own in self.sets)

    @cached_property
    def places(self) -> Integers:
        """Where each variant of the fit lies when the sets are put end to end."""
        return np.argsort(np.concatenate([own.variants for own in self.sets]))

    @cached_property
    def n_people(self) -> int:
        return self.sets[0].blocks.matrix.shape[0]

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    @cached_property
    def whitening(self) -> Floats:
        """The matrix that makes the design's columns orthonormal under the weights."""
        roots = np.sqrt(self.weighted(np.ones(self.values.size)))
        return np.linalg.inv(np.linalg.qr(self.design * roots[:, None], mode="r"))

    @cached_property
    def basis(self) -> Floats:
        """(n_columns, n_records): the whitened design, transposed."""
        return self.whitening.T @ self.design.T

    @cached_property
    def adjusted_variance(self) -> float:
        """The variance of the values after the covariates."""
        adjusted = self.values - self.basis @ self.weighted(self.values) @ self.basis
        return float(adjusted @ adjusted) / (self.values.size - len(self.basis))

    @cached_property
    def trait_variance(self) -> float:
        """The variance that the default priors divide among the terms."""
        if self.binary:
            return 1.0
        bglr = self.priors.defaults == "bglr"
        return float(self.values.var(ddof=1)) if bglr else self.adjusted_variance

    def expected_variance(self, term: Term, parts: int = 1) -> float:
        """The variance that the default priors expect of a term, or of each of its `parts`."""
        covariates = self.priors.defaults == "bglr" and self.design.shape[1] > 1
        n_terms = len(self.sets) + len(self.factors) + (self.people is not None) + covariates
        return self.trait_variance * (term.share / parts if term.share else 0.5 / n_terms)

    def genetic_values(self, effects: Floats) -> Floats:
        return np.sum([own.blocks.matrix.times(effects[own.variants]) for own in self.sets], axis=0)
