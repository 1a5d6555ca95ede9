"""All that the sampler and single-column tests may ask of a matrix, however it is stored."""

from typing import Protocol

from wgr.runtime.arrays import Flags, Floats
from wgr.runtime.progress import Advance, unseen


class Moments(Protocol):
    """What standardises each column, once its missing values have taken the mean."""

    @property
    def means(self) -> Floats: ...

    @property
    def scales(self) -> Floats:
        """Standard deviations, with the divisor n - 1."""

    @property
    def varies(self) -> Flags: ...


class Matrix(Protocol):
    """Samples by standardised columns. A column that does not vary is all zeros."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def transpose_times(self, vectors: Floats) -> Floats:
        """X'V, (n_columns, n_vectors)."""

    def times(self, weights: Floats) -> Floats:
        """XB, for a vector or matrix of weights."""

    def gram_blocks(self, size: int, advance: Advance = unseen) -> Floats:
        """The diagonal blocks of X'X, float32, (n_blocks, size, size); the last is zero-padded."""
