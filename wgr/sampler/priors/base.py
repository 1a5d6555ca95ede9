"""What the sampler asks of a prior on marker effects."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from numpy.random import Generator

from wgr.runtime.arrays import Floats, Integers
from wgr.sampler.evidence import Slab
from wgr.sampler.scales import NO_EVIDENCE, Density
from wgr.sampler.state import Stateful


@dataclass(frozen=True)
class Setting:
    """What a prior needs to choose its defaults and its starting point."""

    n_variants: int
    expected_variance: float
    """Of one effect, if every variant had one."""
    trait_variance: float
    bglr: bool
    start_variance: float
    start_pi: float


class MarkerPrior(Stateful, ABC):
    """Given its hyperparameters, each effect is zero or from one of a few normals.

    Sets of variants share a `level` that multiplies the genetic variance each expects.
    """

    rescalable = True
    """Whether `rescale` may be proposed."""
    has_modes = False
    """Whether a strong effect tends to settle on one of several linked variants. It is then
    swapped among them, and the variances that `slab` returns are reordered in place."""

    @abstractmethod
    def slab(self) -> Slab:
        """The current prior of each effect."""

    @abstractmethod
    def update(
        self,
        effects: Floats,
        components: Integers,
        residual_variance: float,
        level: float,
        rng: Generator,
    ) -> None:
        """Redraw the hyperparameters. Component 0 is the spike at zero."""

    @abstractmethod
    def log_ratio(self, factor: float, residual_variance: float, level: float) -> float:
        """The change in log hyperprior, on the log scale, from `rescale(factor)`."""

    @abstractmethod
    def rescale(self, factor: float) -> None:
        """Multiply every variance, and the learned scales above them, by `factor`."""

    @abstractmethod
    def summary(self, residual_variance: float) -> dict[str, float]:
        """The hyperparameters to trace."""

    @abstractmethod
    def level_evidence(self) -> Density:
        """What the hyperparameters say about the level: `NO_EVIDENCE` if they ignore it."""

    def residual_evidence(self) -> Density:
        """What the hyperparameters say about the residual variance."""
        return NO_EVIDENCE
