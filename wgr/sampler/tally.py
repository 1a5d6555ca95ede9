"""What a chain has seen: its trace, its sums in batches, and a thinned sample of its effects."""

from collections.abc import Mapping

import numpy as np

from wgr.runtime.arrays import Array, Floats
from wgr.sampler.chain import Chain
from wgr.sampler.plan import Plan
from wgr.sampler.state import Stateful


class Batch(Stateful):
    """Sums over the ordinary sweeps from `start` on: conditional means where there are any."""

    _SUMS = ("count", "moments", "coefficients", "random", "windows", "genetic")
    changing = ("start", *_SUMS)

    def __init__(self, chain: Chain) -> None:
        problem = chain.problem
        self.start, self.count = chain.sweeps, 0
        self.moments = np.zeros((3, problem.n_variants))
        self.coefficients = np.zeros(chain.coefficients.size)
        self.random = np.zeros(sum(own.effects.size for own in chain.random))
        self.windows = np.zeros(0 if problem.windows is None else problem.windows.max() + 1)
        self.genetic: Floats = np.zeros(problem.n_people)
        """Set when the batch ends."""

    def add(self, chain: Chain) -> None:
        self.count += 1
        self.moments += chain.markers.gather("moments")
        self.coefficients += chain.coefficient_means
        if chain.random:
            self.random += np.concatenate([own.effects for own in chain.random])
        if (windows := chain.problem.windows) is not None:
            included = (chain.markers.gather("effects") != 0).nonzero()[0]
            self.windows[windows[included]] += 1  # Once if repeated.

    def absorb(self, other: "Batch") -> None:
        for name in self._SUMS:
            setattr(self, name, getattr(self, name) + getattr(other, name))


class Tally(Stateful):
    """A chain and its record."""

    changing = ("chain", "batches", "trace", "draws", "draw_sweeps", "stride")

    def __init__(self, chain: Chain, plan: Plan) -> None:
        self.chain, self.plan = chain, plan
        self.names = list(chain.summary())
        self.trace = np.empty((0, len(self.names)))
        self.batches: list[Batch] = []
        self.draws = np.empty((0, chain.problem.n_variants), np.float32)
        self.draw_sweeps, self.stride = np.empty(0, np.int64), 1

    def run(self, until: int) -> None:
        """Advance the chain to sweep `until`, which must not lie past the end of its batch."""
        chain, plan = self.chain, self.plan
        counted = chain.sweeps >= plan.least_burn_in
        if counted and plan.batch_end(chain.sweeps - 1) == chain.sweeps:
            self.batches.append(Batch(chain))
        rows, draws = [], {}
        for ordinary in chain.steps(until - chain.sweeps):
            rows.append(list(chain.summary().values()))
            if counted and ordinary:
                self.batches[-1].add(chain)
            if counted and plan.sampling.draws and chain.sweeps % self.stride == 0:
                draws[chain.sweeps] = chain.markers.gather("effects").astype(np.float32)
        self.trace = np.vstack([self.trace, rows])
        self._keep_draws(draws)
        if counted and plan.batch_end(until - 1) == until:
            self.batches[-1].genetic = chain.problem.genetic_values(self.batches[-1].moments[0])
            self._regroup()

    def _regroup(self) -> None:
        """Drop what has become burn-in, and merge batches as their length doubles."""
        sweeps, plan = self.chain.sweeps, self.plan
        groups: dict[int, Batch] = {}
        for batch in self.batches:
            if batch.start >= plan.burn_in(sweeps):
                group = (batch.start - plan.least_burn_in) // plan.batch_length(sweeps)
                if groups.setdefault(group, batch) is not batch:
                    groups[group].absorb(batch)
        self.batches = list(groups.values())

    def _keep_draws(self, new: dict[int, Floats]) -> None:
        if not new:
            return
        sweeps = np.append(self.draw_sweeps, list(new))
        kept = sweeps > self.plan.burn_in(self.chain.sweeps)
        while kept.sum() > 3 * self.plan.sampling.draws / len(self.plan.starts) + 4:
            self.stride *= 2
            kept &= sweeps % self.stride == 0
        self.draws, self.draw_sweeps = np.vstack([self.draws, *new.values()])[kept], sweeps[kept]

    def restore(self, state: Mapping[str, Array], prefix: str = "") -> None:
        n_batches = sum(key.startswith(prefix) and key.endswith(".start") for key in state)
        self.batches = [Batch(self.chain) for _ in range(n_batches)]
        super().restore(state, prefix)
