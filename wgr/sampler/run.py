"""Run a fit's chains side by side, a round at a time, until they have converged."""

from collections.abc import Iterator

import numpy as np

from wgr.runtime.arrays import Floats
from wgr.runtime.progress import step
from wgr.runtime.threads import parallel_map
from wgr.sampler.chain import Chain
from wgr.sampler.convergence import MAX_RHAT, MIN_ESS, ess_and_rhat, genetic_noise
from wgr.sampler.plan import ROUND, Plan
from wgr.sampler.problem import Problem
from wgr.sampler.state import Stateful
from wgr.sampler.tally import Tally

_SWEEP_OVERHEAD = 4e6
"""What a sweep costs in Python, whatever its size, in genotypes."""
_VARIANT_OVERHEAD = 2000
"""What drawing an effect costs, likewise."""


def sweep_work(n_samples: int, n_variants: float) -> float:
    """What a sweep costs, in genotypes."""
    return (n_samples + _VARIANT_OVERHEAD) * n_variants + _SWEEP_OVERHEAD


def is_mostly_python(work: float) -> bool:
    """Whether sweeps of this much work, side by side, would only fight over the GIL."""
    return work < 2 * _SWEEP_OVERHEAD


class Run(Stateful):
    """The chains of one fit."""

    changing = ("tallies", "shortfall", "finished")

    def __init__(self, problem: Problem, plan: Plan, seed: int) -> None:
        self.problem, self.plan = problem, plan
        generators = np.random.default_rng(seed).spawn(len(plan.starts))
        self.tallies = [
            Tally(Chain(problem, start, rng, tuning=plan.least_burn_in), plan)
            for start, rng in zip(plan.starts, generators, strict=True)
        ]
        self.shortfall = np.inf
        """Roughly how many times longer the chains must be; at most 1 once they have converged."""
        self.finished = False

    @property
    def sweeps(self) -> int:
        return self.tallies[0].chain.sweeps

    def rounds(self) -> Iterator[None]:
        """Sample to the end, pausing after each round at a point where `state()` can be saved."""
        with step("Sampling", self.plan.fewest) as advance:
            advance(self.sweeps, self._expected_sweeps())
            while not self.finished:
                before = self.sweeps
                self._round()
                advance(self.sweeps - before, self._expected_sweeps())
                yield

    def _round(self) -> None:
        batch_end = self.plan.batch_end(self.sweeps)
        until = min(self.sweeps + ROUND, batch_end)
        problem = self.problem
        work = sweep_work(problem.n_people, problem.n_variants / len(problem.sets))
        at_once = 1 if is_mostly_python(work) else None
        parallel_map(lambda tally: tally.run(until), self.tallies, at_once=at_once)
        if until == batch_end and until >= self.plan.fewest:
            self.shortfall = self._measure_shortfall()
            self.finished = self.shortfall <= 1 or until == self.plan.most

    def _measure_shortfall(self) -> float:
        shortfall = genetic_noise(self.tallies)
        for name in () if self.plan.quick else ("h2", "residual_variance"):
            if shortfall > 1:
                break
            ess, rhat = ess_and_rhat(self.traced(name))
            if not np.isnan(ess):
                shortfall = max(shortfall, MIN_ESS / ess, (rhat - 1) / (MAX_RHAT - 1))
        return shortfall

    def _expected_sweeps(self) -> float:
        expected = self.sweeps * self.shortfall if np.isfinite(self.shortfall) else 0
        return min(max(expected, self.plan.fewest, self.sweeps), self.plan.most)

    def traced(self, name: str) -> Floats:
        """A quantity's draws after burn-in, (n_chains, n_draws)."""
        first, column = self.plan.burn_in(self.sweeps), self.tallies[0].names.index(name)
        return np.array([tally.trace[first:, column] for tally in self.tallies])
