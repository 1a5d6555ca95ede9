"""The marker effects of one chain: each set's sweep and ridge move, and the level they share."""

import math
import operator
import weakref
from functools import reduce

import numpy as np
from numpy.random import Generator

from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.jit import kernel
from wgr.sampler.blocks import Blocks
from wgr.sampler.draw import Drawn, Given
from wgr.sampler.evidence import Slab, conditional_moments, log_evidence
from wgr.sampler.priors import MarkerPrior, Mixture, Setting, start_prior
from wgr.sampler.problem import Problem
from wgr.sampler.scale_move import scale_move
from wgr.sampler.scales import NO_EVIDENCE, SHAPE, Density, Variances, accept
from wgr.sampler.state import Stateful
from wgr.sampler.swap import Swaps, follow_swaps
from wgr.sampler.team import Team

_RIDGE_ACCEPTANCE = 0.6
_LEVEL_PRIOR = Density(SHAPE, SHAPE)
"""Without a shared level, many sets' priors would add up to a strong one on heritability."""
_MOST_DRIFT = 50
"""How many sweeps' rounding error the genetic values may gather before they are recomputed."""
_OVERSHOOT = 0.4
"""About halves the genetic values' Monte Carlo variance. More would slow heritability."""
_SPIKE_OVERSHOOT = 0.65
"""An effect that leaves and comes back is drawn afresh, so those that stay can lean further."""
_WINDOW = 128
_MOST_PI_TO_COLLAPSE = 0.12
"""The cost grows with the square of the effects in a window, and the gain shrinks."""
_SWAP_CHANCE = 0.5
_LEAST_Z_SQUARED_TO_SWAP = 9.0
"""Weaker effects come and go by themselves."""
_NO_UNIFORMS = np.empty(0)
_NO_SWAPS = Swaps()


class SetEffects(Stateful):
    """One set's effects, with `genetic` kept equal to its matrix times them."""

    changing = ("effects", "components", "genetic", "drift", "prior", "ridge_step")

    def __init__(self, blocks: Blocks, prior: MarkerPrior, markers: "Markers") -> None:
        # A cycle would keep the genotypes in memory until the next full garbage collection.
        self.blocks, self.prior, self.markers = blocks, prior, weakref.proxy(markers)
        n_samples, n_variants = blocks.matrix.shape
        self.effects: Floats = np.zeros(n_variants)
        self.genetic: Floats = np.zeros(n_samples)
        self.components: Integers = np.zeros(n_variants, np.int8)
        self.moments: Floats = np.zeros((3, n_variants))
        self.ridge_step, self.drift = 0.1, 0.0
        self.normals = np.empty(n_variants)
        self.spent: Integers | None = None
        """Which `normals` a sweep has looked at: those of included effects. None means all."""

    def sweep(self, residual: Floats, variance: float, rng: Generator, team: Team) -> None:
        """Redraw the effects, updating `residual`, whose noise has this `variance`."""
        slab = self.prior.slab()
        overshoot = _SPIKE_OVERSHOOT if slab.pi < 1 else _OVERSHOOT
        sparse = slab.pi < _MOST_PI_TO_COLLAPSE and slab.multipliers.size == 1
        window = _WINDOW if sparse else 0
        swaps = _NO_SWAPS
        if self.prior.has_modes and rng.random() < _SWAP_CHANCE:
            uniforms = rng.random(self.effects.size)
            swaps = Swaps(self.blocks.partner_distances, uniforms, _LEAST_Z_SQUARED_TO_SWAP)
        drawn, after = self._draw(slab, residual, variance, rng, team, overshoot, window, swaps)
        self._adopt(drawn, residual, after)
        self.moments = conditional_moments(slab, drawn.products, drawn.squares, variance)
        if swaps is not _NO_SWAPS:
            follow_swaps(self.components, drawn.swapped, swaps.distances)
            follow_swaps(slab.variances, drawn.swapped, swaps.distances)

    def ridge_move(
        self, residual: Floats, variance: float, rng: Generator, team: Team, gain: float
    ) -> None:
        """Propose a new pi with the genetic variance held, and sweep under the proposal.

        The step keeps its sign until one is rejected (Gustafson's guided walk), so pi travels
        rather than diffuses. A positive `gain` tunes it, which is valid only during burn-in.
        """
        prior = self.prior
        assert isinstance(prior, Mixture)
        factor, old = math.exp(self.ridge_step), prior.slab()
        accepted = False
        if old.pi * factor < 1:
            new = old._replace(variances=old.variances / factor, pi=old.pi * factor)
            drawn, after = self._draw(new, residual, variance, rng, team)
            seen = (drawn.products, self.blocks.squares, variance)
            log_ratio = log_evidence(new, *seen) - log_evidence(old, *seen)
            if accepted := accept(log_ratio + prior.ridge_log_ratio(factor), rng):
                prior.slide(factor)
                self._adopt(drawn, residual, after)
        self.ridge_step *= math.exp(gain * (accepted - _RIDGE_ACCEPTANCE)) * (1 if accepted else -1)

    def _draw(
        self,
        slab: Slab,
        residual: Floats,
        variance: float,
        rng: Generator,
        team: Team,
        overshoot: float = 0.0,
        window: int = 0,
        swaps: Swaps = _NO_SWAPS,
    ) -> tuple[Drawn, Floats]:
        """By default a plain sweep, which is what the ridge move's acceptance ratio assumes."""
        # The ridge move needs this: the reverse of a forward sweep is a backward one.
        backwards = slab.pi < 1 and rng.random() < 0.5
        chooses = slab.pi < 1 or slab.multipliers.size > 1
        uniforms = rng.random(self.effects.size) if chooses else _NO_UNIFORMS
        if self.spent is None:
            rng.standard_normal(out=self.normals)
        else:
            self.normals[self.spent] = rng.standard_normal(self.spent.size)
        manner = backwards, overshoot, window, swaps
        given = Given(slab, self.effects, variance, self.normals, uniforms, *manner)
        drawn, after = self.blocks.sweep(given, residual, team)
        self.spent = (drawn.components > 0).nonzero()[0] if slab.pi < 1 else None
        return drawn, after

    def _adopt(self, drawn: Drawn, residual: Floats, after: Floats) -> None:
        self.effects, self.components = drawn.effects, drawn.components
        self.drift += 1
        # An empty model must be exactly zero, or the scale move would regress on rounding error.
        if (empty := not np.count_nonzero(self.components)) or self.drift > _MOST_DRIFT:
            residual += self.genetic
            self.genetic[:], self.drift = 0 if empty else self.blocks.matrix.times(self.effects), 0
            residual -= self.genetic
        else:
            _transfer(residual, after, self.genetic)

    def log_ratio(self, factor: float) -> float:
        return self.prior.log_ratio(factor, self.markers.noise.value, self.markers.level)

    def rescale(self, c: float) -> None:
        self.effects *= c
        self.genetic *= c
        self.prior.rescale(c * c)
        self.drift *= abs(c)


@kernel
def _transfer(residual: Floats, after: Floats, genetic: Floats) -> None:
    """Make `residual` equal to `after`, and give `genetic` what it loses."""
    for i in range(residual.size):
        genetic[i] += residual[i] - after[i]
        residual[i] = after[i]


class Markers(Stateful):
    """Every set of a chain."""

    changing = ("sets", "level")

    def __init__(self, problem: Problem, noise: Variances, start_h2: float, start_pi: float):
        self.problem, self.noise, self.level = problem, noise, 1.0
        priors, self.sets = problem.priors, []
        expected = problem.expected_variance(priors.markers, len(problem.sets))
        for own in problem.sets:
            # Column variances sum to the number of variants when each is standardised.
            spread = float(own.blocks.squares.sum()) / (problem.n_people - 1)
            setting = Setting(
                n_variants=own.variants.size,
                expected_variance=expected / spread,
                trait_variance=problem.trait_variance,
                bglr=priors.defaults == "bglr",
                start_variance=2 * start_h2 * expected / spread,
                start_pi=start_pi,
            )
            self.sets.append(SetEffects(own.blocks, start_prior(priors.markers, setting), self))
        prior = self.sets[0].prior
        self.rescalable = prior.rescalable
        self.has_ridge = isinstance(prior, Mixture) and prior.has_ridge
        self.has_level = len(self.sets) > 1 and prior.level_evidence() != NO_EVIDENCE

    @property
    def genetic(self) -> Floats:
        """With one set this is its own array, which changes in place."""
        first, *others = (own.genetic for own in self.sets)
        return reduce(operator.iadd, others, first.copy()) if others else first

    def gather(self, attribute: str) -> Floats:
        """The sets' `effects` or `moments`, in the order of the fit's variants."""
        parts = [getattr(own, attribute) for own in self.sets]
        if len(parts) == 1:
            return parts[0]
        return np.concatenate(parts, axis=-1).take(self.problem.places, axis=-1)

    def update_priors(
        self, residual: Floats, precision: float | Floats, rng: Generator, sweeps: int
    ) -> None:
        """Redraw the hyperparameters and make the scale moves, updating `residual`.

        The sets' own moves take turns with their joint one, which would mirror them back.
        """
        jointly = self.has_level and sweeps % 2 == 1
        for own in self.sets:
            own.prior.update(own.effects, own.components, self.noise.value, self.level, rng)
            if self.rescalable and not jointly:
                scale_move(own, own.genetic, residual, precision, rng)
        if self.has_level:
            evidence = [own.prior.level_evidence() for own in self.sets]
            self.level = reduce(Density.times, evidence, _LEVEL_PRIOR).draw(self.level, rng)
        if jointly:
            scale_move(self, self.genetic, residual, precision, rng)

    def residual_evidence(self) -> Density:
        return reduce(Density.times, [own.prior.residual_evidence() for own in self.sets])

    def log_ratio(self, factor: float) -> float:
        if self.has_level:
            return _LEVEL_PRIOR.log_ratio(self.level, factor)
        return sum(own.log_ratio(factor) for own in self.sets)

    def rescale(self, c: float) -> None:
        for own in self.sets:
            own.rescale(c)
        if self.has_level:
            self.level *= c * c
