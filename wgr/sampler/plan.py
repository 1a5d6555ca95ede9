"""How many chains run, where they start, and which of their sweeps count.

All of it depends on the settings alone, so a seed fixes the result whatever the threads.
"""

from dataclasses import dataclass

from wgr.sampler.chain import Start
from wgr.settings.fit import Sampling

ROUND = 50
"""The most sweeps between chances to save a checkpoint."""
_MOST_BATCHES = 16
_DISPERSED = (Start(0.3, 0.01), Start(0.7, 0.5), Start(0.1, 0.1), Start(0.9, 0.002))


@dataclass(frozen=True)
class Plan:
    """Sweeps are averaged in batches; burn-in is a whole number of them, and grows with the run."""

    sampling: Sampling
    quick: bool = False
    """For the fits of a grid: one chain, which stops once the genetic values are precise."""

    @property
    def starts(self) -> list[Start]:
        if self.quick:
            return [Start(0.5, 0.05)]
        return [_DISPERSED[chain % len(_DISPERSED)] for chain in range(self.sampling.chains)]

    @property
    def most(self) -> int:
        return self.sampling.iterations or self.sampling.max_iterations

    @property
    def fewest(self) -> int:
        return self.sampling.iterations or min(self.least_burn_in + 6 * ROUND, self.most)

    @property
    def least_burn_in(self) -> int:
        if self.sampling.burn_in is not None:
            return self.sampling.burn_in
        if self.sampling.iterations:
            return self.sampling.iterations // 5
        return min(100 if self.quick else 200, self.most // 2)

    def batch_length(self, sweeps: int) -> int:
        """The length of the batches once a chain has made this many sweeps."""
        if self.sampling.iterations:
            return max(2, -(-(self.most - self.least_burn_in) // _MOST_BATCHES))
        length = ROUND
        while sweeps - self.least_burn_in >= _MOST_BATCHES * length:
            length *= 2
        return length

    def batch_end(self, sweeps: int) -> int:
        """Where the batch that follows this many sweeps ends."""
        if sweeps < self.least_burn_in:
            return self.least_burn_in
        length = self.batch_length(sweeps)
        return min(self.most, sweeps + length - (sweeps - self.least_burn_in) % length)

    def burn_in(self, sweeps: int) -> int:
        """How many of this many sweeps to discard: by default a fifth, or the least if more."""
        if self.sampling.iterations or self.sampling.burn_in is not None:
            return self.least_burn_in
        extra = max(0, sweeps // 5 - self.least_burn_in)
        return self.least_burn_in + extra + -extra % self.batch_length(sweeps)
