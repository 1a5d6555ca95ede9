"""Geweke's test: a chain that redraws the data at every step must sample the prior.

The prior is simulated here, in plain NumPy, from the formulas in docs/models.md. Set
WGR_GEWEKE_STEPS for a longer and sharper run.
"""

import os

import numpy as np
import pytest
from arviz_stats.base import array_stats
from support import random_copies, standardise

from wgr import Cohort
from wgr.sampler import markers, scale_move
from wgr.sampler.chain import Chain, Start
from wgr.sampler.priors import DoubleExponential
from wgr.sampler.problem import MarkerSet, Problem
from wgr.sampler.random_effects import RandomEffect
from wgr.sampler.scales import NO_EVIDENCE
from wgr.sampler.sweep import PackedBlocks
from wgr.settings.priors import PRIORS, BayesB, BayesC, Beta, Gamma, Lasso, Priors

STEPS = int(os.environ.get("WGR_GEWEKE_STEPS", 3000))
N, P, DRAWS, LIMIT = 7, 6, 40_000, 4.5
PEOPLE = np.array([0, 1, 1, 2, 3, 3, 3, 4, 5, 6, 6])
COPIES = random_copies(N, P, 0, np.random.default_rng(5))
X = standardise(COPIES)


def make_problem(priors, response, n_sets):
    rng = np.random.default_rng(0)
    repeated = response in ("repeated", "repeated probit")
    n = PEOPLE.size if repeated else N
    members = np.split(np.arange(P), [2] if n_sets == 2 else [])
    cohort = Cohort.from_array(COPIES)
    problem = Problem(
        sets=[MarkerSet(str(v[0]), v, PackedBlocks.of(cohort[:, v].pack())) for v in members],
        values=np.arange(n) % 2.0,
        binary="probit" in response,
        # A flat intercept wanders freely, which only a normal response shrugs off.
        design=np.ones((n, 0 if "probit" in response else 1)),
        priors=priors,
        factors={"cage": np.arange(n) % 3} if repeated else {},
        people=PEOPLE if repeated else None,
        weights=rng.permutation(np.geomspace(0.05, 8, n))
        if response in ("weighted", "repeated")
        else None,
    )
    vars(problem)["trait_variance"] = 1.0  # The prior must not follow the redrawn data.
    return problem


def simulate_prior(problem, rng):
    priors, sets = problem.priors, problem.sets
    prior, name, bglr = priors.markers, priors.markers.label, priors.defaults == "bglr"
    levels = problem.factors | ({} if problem.people is None else {"IID": PEOPLE})
    share = 0.5 / (len(sets) + len(levels))

    def gamma(rate, shape=1.1):
        return rng.gamma(shape, 1, DRAWS) / rate

    def variances(scale, size=1):
        return np.reshape(scale, (-1, 1)) / rng.chisquare(5, (DRAWS, size))

    noise = variances(3.5 if bglr else gamma(0.1 / 3.5))[:, 0]
    noise = np.ones(DRAWS) if problem.binary else noise
    level = gamma(1.1) if len(sets) > 1 else 1
    draws, effects = {"residual_variance": noise}, []
    for own in sets:
        p, found = own.variants.size, {}
        C = (prior.share or share) / p / (0.37 if name == "BayesR" else 1)
        pi = np.ones(DRAWS)
        if name in ("BayesB", "BayesC", "BayesR"):
            given = prior.pi or (Beta(a=6, b=6) if bglr else Beta(a=1, b=1))
            pi = found["pi"] = rng.beta(given.a, given.b, DRAWS)
        if name == "Lasso":
            if isinstance(prior.lambda2, float):
                mean = 2 * noise / prior.lambda2
            else:
                mean = 2 * noise / gamma(0.1 * C) if bglr else level * gamma(6 / (7 * C))
                found["lambda2"] = 2 * noise / mean
            variance = mean[:, None] * rng.exponential(size=(DRAWS, p))
        else:
            each, S0 = name in ("BayesA", "BayesB"), 7 * C / (0.5 if "pi" in found else 1)
            if prior.scale:
                scale = found["scale"] = gamma(prior.scale.rate, prior.scale.shape)
            elif not bglr:
                scale = found["scale"] = level * gamma(2 / (7 * C)) / pi
            elif each:
                scale = found["scale"] = gamma(0.1 / S0)
            else:
                scale = S0
            variance = variances(scale, p if each else 1)
            if not each:
                found["variance"] = variance[:, 0]
        if name == "BayesR":
            weights = rng.dirichlet(np.ones(3), DRAWS)
            found["proportion_1"] = weights[:, 0]
            picks = (rng.random((DRAWS, p, 1)) > weights.cumsum(axis=1)[:, None, :2]).sum(axis=2)
            variance = variance * np.array([0.01, 0.1, 1])[picks]
        included = rng.random((DRAWS, p)) < pi[:, None]
        effects.append(included * np.sqrt(variance) * rng.standard_normal((DRAWS, p)))
        suffix = f"[{own.name}]" if len(sets) > 1 else ""
        draws |= {key + suffix: values for key, values in found.items()}
    effects = np.hstack(effects)
    total = genetic = (effects @ X.T).var(axis=1, ddof=1)
    for factor, codes in levels.items():
        C = share / (1 - ((np.bincount(codes) / codes.size) ** 2).sum())
        variance = variances(7 * C if bglr else gamma(2 / (7 * C)))[:, 0]
        draws[f"variance:{factor}"], total = variance, total + variance
        draws[f"level:{factor}"] = np.sqrt(variance) * rng.standard_normal(DRAWS)
    draws["misfit"] = rng.chisquare(problem.values.size, DRAWS)
    return draws | {"h2": genetic / (total + noise), "first": effects[:, 0], "last": effects[:, -1]}


def simulate_jointly(problem, steps, rng):
    chain, rows = Chain(problem, Start(0.5, 0.5), rng), []
    for own in chain.markers.sets:
        own.ridge_step = 1.0
    for _ in chain.steps(steps):
        effects = chain.markers.gather("effects")
        row = chain.summary() | {"first": effects[0], "last": effects[-1]}
        for name, own in zip(chain.random_names, chain.random, strict=True):
            row[f"level:{name}"] = own.effects[0]
        weights = problem.weighted(np.ones(problem.values.size))
        rows.append(row | {"misfit": weights @ chain.residual**2 / chain.noise.value})
        noise = np.sqrt(chain.noise.value / weights) * rng.standard_normal(weights.size)
        chain.response, chain.residual = chain.response - chain.residual + noise, noise
        if problem.binary:
            problem.values[:] = chain.response > 0
    return {name: np.array([row[name] for row in rows[100:]]) for name in rows[0]}


def largest_z(priors, response="normal", n_sets=1, steps=STEPS):
    """Under the prior's own distribution function, every quantity must look uniform."""
    rng, problem = np.random.default_rng(1), make_problem(priors, response, n_sets)
    expected, seen = simulate_prior(problem, rng), simulate_jointly(problem, steps, rng)
    scores = {}
    for name, reference in expected.items():
        ordered = np.sort(reference)
        own, ideal = (np.searchsorted(ordered, x) / DRAWS - 0.5 for x in (seen[name], ordered))
        for moment in (1, 2) if np.ptp(reference) else ():
            a, b = own**moment, ideal**moment
            ess = array_stats.ess(a[None], method="mean")
            scores[name, moment] = abs(a.mean() - b.mean()) / b.std() / np.sqrt(1 / ess + 1 / DRAWS)
    worst = max(scores, key=scores.get)
    return scores[worst], worst


@pytest.mark.parametrize("n_sets", [1, 2])
@pytest.mark.parametrize("response", ["normal", "probit"])
@pytest.mark.parametrize("model", PRIORS)
def test_each_prior_and_response_samples_its_joint_distribution(model, response, n_sets):
    z, worst = largest_z(Priors(markers=PRIORS[model]()), response, n_sets)
    assert z < LIMIT, worst


@pytest.mark.parametrize("model", PRIORS)
def test_bglr_priors_sample_their_joint_distribution(model):
    z, worst = largest_z(Priors(markers=PRIORS[model](), defaults="bglr"), n_sets=2)
    assert z < LIMIT, worst


@pytest.mark.parametrize("n_sets", [1, 2])
@pytest.mark.parametrize("response", ["weighted", "repeated", "repeated probit"])
def test_weights_repeats_and_random_effects_sample_their_joint_distribution(response, n_sets):
    z, worst = largest_z(Priors(), response, n_sets)
    assert z < LIMIT, worst


@pytest.mark.parametrize(("model", "response"), [("brr", "probit"), ("bayesb", "repeated probit")])
def test_mirrored_liabilities_sample_their_joint_distribution(model, response, monkeypatch):
    monkeypatch.setattr("wgr.sampler.chain._VARIANTS_TO_MIRROR", 0)
    z, worst = largest_z(Priors(markers=PRIORS[model]()), response)
    assert z < LIMIT, worst


@pytest.mark.parametrize(
    "prior",
    [
        BayesB(pi=Beta(a=2, b=5), scale=Gamma(shape=3, rate=2)),
        BayesC(pi=Beta(a=3, b=1.5), share=0.2),
        Lasso(lambda2=30.0),
    ],
    ids=lambda prior: prior.label,
)
def test_given_hyperpriors_sample_their_joint_distribution(prior):
    z, worst = largest_z(Priors(markers=prior))
    assert z < LIMIT, worst


@pytest.mark.parametrize(("model", "window"), [("bayesb", 4), ("bayesc", 128)])
def test_collapsed_sweeps_sample_their_joint_distribution(model, window, monkeypatch):
    monkeypatch.setattr(markers, "_MOST_PI_TO_COLLAPSE", 1)
    monkeypatch.setattr(markers, "_WINDOW", window)
    z, worst = largest_z(Priors(markers=PRIORS[model](share=0.99)))
    assert z < LIMIT, worst


@pytest.mark.parametrize("model", ["bayesa", "bayesb", "bayesc", "bayesr"])
def test_swaps_of_any_effect_sample_their_joint_distribution(model, monkeypatch):
    monkeypatch.setattr(markers, "_LEAST_Z_SQUARED_TO_SWAP", 0.0)
    z, worst = largest_z(Priors(markers=PRIORS[model](share=0.99)))
    assert z < LIMIT, worst


def unweighted(chain):
    return chain.residual, np.full(N, chain.noise.value)


def overshooting(chain, squares, expand=Chain._expand):
    expand(chain, 0.7 * squares)


@pytest.mark.parametrize(
    ("owner", "name", "wrong", "model", "response", "n_sets"),
    [
        (scale_move, "accept", lambda *_: True, "bayesb", "normal", 1),
        (markers.Markers, "log_ratio", lambda *_: 0, "bayesa", "normal", 2),
        (RandomEffect, "log_ratio", lambda *_: 0, "bayesc", "repeated", 1),
        (Chain, "_expand", overshooting, "bayesr", "probit", 1),
        (Chain, "_by_person", unweighted, "brr", "weighted", 1),
        (DoubleExponential, "residual_evidence", lambda _: NO_EVIDENCE, "lasso", "normal", 2),
    ],
)
def test_a_planted_bug_is_caught(owner, name, wrong, model, response, n_sets, monkeypatch):
    monkeypatch.setattr(owner, name, wrong)
    priors = Priors(markers=PRIORS[model](), defaults="bglr" if model == "lasso" else "weak")
    assert largest_z(priors, response, n_sets, steps=3000)[0] > LIMIT
