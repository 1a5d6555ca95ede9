"""Whole fits against posteriors that can be computed exactly."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from support import random_copies, standardise

import wgr
from wgr.sampler import markers
from wgr.sampler.priors import Mixture


def test_fixed_variance_ridge_matches_the_mixed_model_equations():
    """With covariates, a random effect, repeated records and weights, all at once."""
    rng = np.random.default_rng(0)
    copies = random_copies(60, 25, 0.05, rng)
    people = np.sort(np.append(np.arange(60), rng.integers(60, size=70)))
    cages, weights = rng.integers(8, size=130), rng.uniform(0.5, 2, 130)
    age, y = rng.normal(50, 10, 130), 3 + 2 * rng.standard_normal(130)
    cohort = wgr.Cohort.from_array(copies)
    records = pd.DataFrame(
        {"y": y, "age": age, "cage": cages, "weight": weights},
        pd.Index(cohort.samples["IID"].to_numpy()[people], name="IID"),
    )
    fit = wgr.fit(
        cohort,
        records["y"],
        prior=wgr.BRR(variance=0.05),
        covariates=records[["age"]],
        random=records[["cage"]],
        weights=records["weight"],
        repeated=True,
        residual_prior=wgr.Variance(variance=2),
        random_prior=wgr.Variance(variance=0.5),
        iterations=2500,
    )

    X, fixed = standardise(copies), np.column_stack([np.ones(130), age])
    Z = np.hstack([X[people], fixed, np.eye(8)[cages], np.eye(60)[people]])
    precision = weights / weights.mean() / 2
    penalty = np.diag(np.repeat([1 / 0.05, 0, 1 / 0.5], [25, 2, 68]))
    covariance = np.linalg.inv(Z.T @ (precision[:, None] * Z) + penalty)
    mean, sd = covariance @ Z.T @ (precision * y), np.sqrt(covariance.diagonal())

    scales = np.nanstd(np.where(np.isnan(copies), np.nanmean(copies, 0), copies), 0, ddof=1)
    error = 4 / np.sqrt(500)  # Four standard errors at 500 effective samples of the 4,000.
    assert np.all(np.abs(fit.model.effects["effect"] * scales - mean[:25]) < error * sd[:25])
    np.testing.assert_allclose(fit.model.effects["sd"] * scales, sd[:25], rtol=error / 2)
    assert abs(fit.model.coefficients[1] - mean[26]) < error * sd[26]
    whole = fit.fitted["predicted"] + fit.fitted["random"]
    assert np.all(np.abs(whole - Z @ mean) < error * np.sqrt((Z @ covariance * Z).sum(axis=1)))


@pytest.fixture(scope="module")
def eight_variants():
    """BayesC's posterior under the default priors, by summing over all 256 models and a grid."""
    rng = np.random.default_rng(1)
    copies = random_copies(60, 8, 0, rng)
    copies[:, 1] = np.where(rng.random(60) < 0.8, copies[:, 0], copies[:, 1])
    X = standardise(copies)
    y = 2.5 * X[:, 0] + rng.standard_normal(60)
    pi = ((np.arange(200) + 0.5) / 200)[:, None]
    variance = np.geomspace(1e-5, 1e3, 400)
    rate = pi * 2 / (7 * y.var(ddof=1) * 0.5 / 8)
    prior = rate**1.1 * variance**-2.5 * (rate + 0.5 / variance) ** -3.6
    models, masses = np.array(list(product([False, True], repeat=8))), []
    for model in models:
        eigenvalues, vectors = np.linalg.eigh(X[:, model].T @ X[:, model])
        scaled = 1 + np.outer(variance, eigenvalues)
        fit = variance[:, None] * (vectors.T @ X[:, model].T @ y) ** 2 / scaled - np.log(scaled)
        chance = pi ** model.sum() * (1 - pi) ** (~model).sum()
        masses.append((prior * chance * np.exp(fit.sum(axis=1) / 2)).sum(axis=1))
    masses = np.array(masses) / np.sum(masses)
    return copies, y, masses.sum(axis=1) @ models, masses.sum(axis=0) @ pi[:, 0]


def fit_eight(copies, y, iterations=8000):
    fit = wgr.fit(
        wgr.Cohort.from_array(copies),
        y,
        prior=wgr.BayesC(),
        residual_prior=wgr.Variance(variance=1),
        iterations=iterations,
        chains=1,
    )
    pi = fit.posterior()["pi"]
    return fit, pi.mean(), array_stats.mcse(pi)


@pytest.mark.parametrize("most_pi_to_collapse", [0, 1])
def test_ridge_move_matches_exact_enumeration(eight_variants, most_pi_to_collapse, monkeypatch):
    monkeypatch.setattr(markers, "_MOST_PI_TO_COLLAPSE", most_pi_to_collapse)
    copies, y, pips, exact_pi = eight_variants
    fit, pi, error = fit_eight(copies, y, 32_000)
    assert abs(pi - exact_pi) < 4 * error
    # Between seeds, the linked variant's probability has a standard deviation of 0.004.
    np.testing.assert_allclose(fit.model.effects["pip"], pips, atol=0.015)
    np.testing.assert_allclose(fit.windows["pip"], pips, atol=0.022)


@pytest.mark.parametrize(
    ("owner", "name"), [(Mixture, "ridge_log_ratio"), (markers, "log_evidence")]
)
def test_enumeration_catches_a_wrong_ridge_move(eight_variants, owner, name, monkeypatch):
    copies, y, _, exact_pi = eight_variants
    monkeypatch.setattr(owner, name, lambda *_: 0)
    _, pi, error = fit_eight(copies, y)
    assert abs(pi - exact_pi) > 4 * error
