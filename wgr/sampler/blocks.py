"""A matrix in blocks of columns. Only the loop over them differs between kinds of matrix."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from wgr.genotypes.matrix import Matrix
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.progress import Advance, unseen
from wgr.sampler.draw import Drawn, Given
from wgr.sampler.swap import partner_distances
from wgr.sampler.team import Team


@dataclass(frozen=True, eq=False)
class Blocks(ABC):
    """A matrix with the Gram matrix of each block of its columns. Chains share it."""

    matrix: Matrix
    gram: Floats
    squares: Floats
    """x'x for each column."""
    size: ClassVar[int] = 128
    """Larger blocks need fewer round trips, but each changed effect corrects more products."""

    @classmethod
    def of(cls, matrix: Matrix, advance: Advance = unseen) -> Self:
        gram = matrix.gram_blocks(min(cls.size, matrix.shape[1]), advance)
        squares = gram.diagonal(axis1=1, axis2=2).ravel()[: matrix.shape[1]]
        return cls(matrix, gram, squares.astype(np.float64))

    @cached_property
    def partner_distances(self) -> Integers:
        return partner_distances(self.gram, self.squares.size)

    @abstractmethod
    def sweep(self, given: Given, residual: Floats, team: Team) -> tuple[Drawn, Floats]:
        """Redraw every effect once. Returns the draws and the residual that goes with them."""
