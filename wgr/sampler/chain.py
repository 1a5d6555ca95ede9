"""One Markov chain: the state of every term, and the step that redraws them all."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from wgr.runtime.arrays import Floats
from wgr.runtime.threads import stop_if_cancelled
from wgr.sampler.markers import Markers
from wgr.sampler.probit import draw_liabilities, mirror_liabilities
from wgr.sampler.problem import Problem
from wgr.sampler.random_effects import RandomEffect
from wgr.sampler.scale_move import subtract
from wgr.sampler.scales import RIVALS, Variances, accept, mirror, vague_scale_prior
from wgr.sampler.state import Stateful
from wgr.sampler.team import Team
from wgr.settings.priors import Variance

PERSON = "IID"
"""The name of the random effect that repeated records bring."""
_RIDGE_PERIOD = 3
_FRESH_PERIOD = 8
"""Liabilities are drawn afresh once in so many sweeps, and mirrored in the others."""
_VARIANTS_TO_MIRROR = 3000
"""With fewer, mirroring the liabilities adds more to a step's time than to its worth."""
_OVERSHOOT = 0.8
"""Of the coefficients, as in `Given`."""


class Start(NamedTuple):
    h2: float
    pi: float


class Chain(Stateful):
    """Invariant: `residual` is `response` minus every term."""

    changing = (
        "sweeps",
        "generator",
        "response",
        "residual",
        "coefficients",
        "noise",
        "markers",
        "random",
    )

    def __init__(self, problem: Problem, start: Start, rng: Generator, tuning: int = 0) -> None:
        """The ridge move tunes its step during the first `tuning` sweeps."""
        self.problem, self.rng, self.tuning, self.sweeps = problem, rng, tuning, 0
        self.noise = _residual_variance(problem, start.h2)
        self.markers = Markers(problem, self.noise, start.h2, start.pi)
        factors = problem.factors | ({} if problem.people is None else {PERSON: problem.people})
        self.random_names = list(factors)
        self.random = [RandomEffect(problem, levels) for levels in factors.values()]
        self.response = 2 * problem.values - 1 if problem.binary else problem.values
        self.coefficients = problem.basis @ problem.weighted(self.response)
        self.residual = self.response - self.coefficients @ problem.basis
        self.coefficient_means = self.coefficients

    @property
    def generator(self) -> str:
        return json.dumps(self.rng.bit_generator.state)

    @generator.setter
    def generator(self, state: str) -> None:
        self.rng.bit_generator.state = json.loads(state)

    def steps(self, count: int) -> Iterator[bool]:
        """Redraw everything `count` times. Yields whether each sweep gave moments."""
        for own in self.markers.sets:
            own.spent = None  # A checkpoint does not keep the unused normals.
        with Team() as team:
            for _ in range(count):
                stop_if_cancelled()
                yield self._step(team)

    def _step(self, team: Team) -> bool:
        ordinary = not (self.markers.has_ridge and self.sweeps % _RIDGE_PERIOD == 1)
        if self.problem.binary:
            self._update_liabilities()
        self._update_markers(ordinary, team)
        for effect in reversed(self.random):  # The person effect was integrated out: it is first.
            effect.update(self.residual, self.noise.value, self.rng)
        self._update_coefficients()
        squares = float(self.problem.weighted(self.residual) @ self.residual)
        if self.problem.binary:
            self._expand(squares)
        else:
            evidence = self.markers.residual_evidence()
            self.noise.update_shared(self.residual.size, squares, self.rng, evidence=evidence)
        self.sweeps += 1
        return ordinary

    def _update_liabilities(self) -> None:
        if self.sweeps % _FRESH_PERIOD and self.problem.n_variants >= _VARIANTS_TO_MIRROR:
            mirror_liabilities(self.problem.values, self.response, self.residual)
        else:
            draw_liabilities(self.problem.values, self.response, self.residual, self.rng)

    def _update_markers(self, ordinary: bool, team: Team) -> None:
        problem, markers, variance = self.problem, self.markers, self.noise.value
        if problem.people is None and problem.weights is None:
            self._sweep(self.residual, variance, ordinary, team)
            markers.update_priors(self.residual, 1 / variance, self.rng, self.sweeps)
            return

        # Each person's mean residual has its own variance. Splitting off the part above the
        # smallest as a latent value leaves the sweep an unweighted regression.
        means, variances = self._by_person()
        least, before = float(variances.min()), markers.genetic.copy()
        kept = least / variances
        working = kept * means + np.sqrt(least * (1 - kept)) * self.rng.standard_normal(kept.size)
        self._sweep(working, least, ordinary, team)
        means = means - (markers.genetic - before)
        markers.update_priors(means, 1 / variances, self.rng, self.sweeps)
        self.residual -= self._by_record(markers.genetic - before)

    def _sweep(self, residual: Floats, variance: float, ordinary: bool, team: Team) -> None:
        gain = 2 / self.sweeps**0.5 if 0 < self.sweeps < self.tuning else 0.0
        for own in self.markers.sets:
            if ordinary:
                own.sweep(residual, variance, self.rng, team)
            else:
                own.ridge_move(residual, variance, self.rng, team, gain)

    def _by_person(self) -> tuple[Floats, Floats]:
        """Each person's mean residual and its variance, with their own effect integrated out."""
        problem = self.problem
        if problem.people is None:
            return self.residual, self.noise.value / problem.weighted(np.ones(problem.n_people))
        person = self.random[-1]
        means = np.bincount(problem.people, problem.weighted(self.residual)) / person.weights
        return means + person.effects, person.variances.value + self.noise.value / person.weights

    def _by_record(self, values: Floats) -> Floats:
        return values if self.problem.people is None else values[self.problem.people]

    def _update_coefficients(self) -> None:
        basis = self.problem.basis
        if not len(basis):
            return
        for effect in self.random:
            self.coefficients[0] += effect.shift(self.rng) / basis[0, 0]
        fit = basis @ self.problem.weighted(self.residual)
        spread = (self.noise.value * (1 - _OVERSHOOT**2)) ** 0.5
        change = (1 + _OVERSHOOT) * fit + spread * self.rng.standard_normal(fit.size)
        self.coefficient_means = self.coefficients + fit
        self.coefficients = self.coefficients + change
        if len(basis) == 1:  # BLAS is slow with a single row.
            subtract(self.residual, change[0], basis[0])
        else:
            self.residual -= change @ basis

    def _expand(self, squares: float) -> None:
        """Rescale the liabilities and every term together: what a free residual variance allows."""
        if not (self.markers.rescalable and all(own.variances.rescalable for own in self.random)):
            return
        terms: list[Markers | RandomEffect] = [self.markers, *self.random]
        df = self.residual.size + self.coefficients.size
        factor = mirror(1.0, self.rng.chisquare(df, RIVALS) / squares)
        if accept(sum(term.log_ratio(factor) for term in terms), self.rng):
            c = factor**0.5
            for term in terms:
                term.rescale(c)
            self.response, self.residual = self.response * c, self.residual * c
            self.coefficients = self.coefficients * c

    def summary(self) -> dict[str, float]:
        """The quantities traced at every sweep."""
        genetic, noise = self.markers.genetic, self.noise.value
        squares = float(genetic @ genetic)  # Genetic values have mean zero.
        variance = squares / (genetic.size - 1)
        random = {
            f"variance:{name}": effect.variances.value
            for name, effect in zip(self.random_names, self.random, strict=True)
        }
        h2 = variance / (variance + sum(random.values()) + noise)
        summary = {"h2": h2, "residual_variance": noise, "genetic_variance": variance, **random}
        if len(self.markers.sets) == 1:
            return summary | self.markers.sets[0].prior.summary(noise)
        for given, own in zip(self.problem.sets, self.markers.sets, strict=True):
            # Covariance with the whole, so that the shares of sets in LD still add up to one.
            share = (
                float(own.genetic @ genetic) / squares if squares else 1 / len(self.problem.sets)
            )
            values = own.prior.summary(noise) | {"share": share}
            summary |= {f"{name}[{given.name}]": value for name, value in values.items()}
        return summary


def _residual_variance(problem: Problem, start_h2: float) -> Variances:
    settings = Variance(variance=1) if problem.binary else problem.priors.residual
    expected = problem.trait_variance * (settings.share or 0.5)
    bglr = problem.priors.defaults == "bglr"
    default = (settings.df + 2) * expected if bglr else vague_scale_prior(settings.df, expected)
    return Variances.start(settings, 1, problem.trait_variance * (1 - start_h2), default)
