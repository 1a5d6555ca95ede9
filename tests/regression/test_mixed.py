import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from support import standardise

from wgr.api.simulate import simulate
from wgr.io.align import as_trait
from wgr.regression.linear import fit_linear
from wgr.regression.mixed import fit_mixed, reml_heritability


@pytest.fixture
def records():
    rng = np.random.default_rng(2)
    groups = rng.integers(60, size=300)
    design = np.column_stack([np.ones(300), rng.normal(40, 9, 300), groups % 2])
    return (
        design,
        design @ [1, 0.1, 0.5] + rng.normal(size=60)[groups] + rng.normal(size=300),
        groups,
    )


def dense_reml(design, y, V):
    """The restricted log-likelihood, straight from its definition."""
    inverse = np.linalg.inv(V)
    information = design.T @ inverse @ design
    left = y - design @ np.linalg.solve(information, design.T @ inverse @ y)
    determinants = np.linalg.slogdet(V)[1] + np.linalg.slogdet(information)[1]
    return (
        -(determinants + left @ inverse @ left + (len(y) - design.shape[1]) * np.log(2 * np.pi)) / 2
    )


@pytest.mark.parametrize("reml", [True, False])
def test_the_random_intercept_model_matches_statsmodels(records, reml):
    design, y, groups = records
    fit = fit_mixed(design, y, groups, reml=reml)
    peer = sm.MixedLM(y, design, groups).fit(reml=reml, gtol=1e-8)
    assert fit.log_likelihood == pytest.approx(peer.llf, abs=1e-6)
    assert reml or fit.aic == pytest.approx(peer.aic)
    assert fit.group_variance == pytest.approx(peer.cov_re[0, 0], rel=1e-4)
    assert fit.residual_variance == pytest.approx(peer.scale, rel=1e-4)
    np.testing.assert_allclose(fit.coefficients, peer.fe_params, rtol=1e-5)
    np.testing.assert_allclose(fit.fitted + fit.record_effects, peer.fittedvalues, rtol=1e-4)
    # statsmodels inverts the Hessian of the variances too; these are the usual GLS errors.
    np.testing.assert_allclose(fit.standard_errors, peer.bse_fe, rtol=0.01)


def test_weighted_records_have_the_likelihood_of_their_dense_covariance(records):
    design, y, groups = records
    weights = np.random.default_rng(0).uniform(0.5, 4, 300)
    fit = fit_mixed(design, y, groups, weights=weights)
    V = fit.group_variance * (groups == groups[:, None]) + np.diag(fit.residual_variance / weights)
    assert fit.log_likelihood == pytest.approx(dense_reml(design, y, V))
    np.testing.assert_allclose(fit.covariance, np.linalg.inv(design.T @ np.linalg.solve(V, design)))


def test_single_records_reduce_to_least_squares(records):
    design, y, _ = records
    fit, plain = fit_mixed(design, y, np.arange(300)), fit_linear(design, y)
    assert fit.group_variance == 0
    np.testing.assert_allclose(fit.covariance, plain.covariance)


def heritability_of(study):
    table = study.phenotypes
    trait = as_trait(study.cohort.samples, table["trait"], covariates=table[["sex", "age"]])
    return reml_heritability(study.cohort, trait)


@pytest.mark.parametrize("variants", [60, 200])
def test_reml_heritability_maximises_the_dense_likelihood(variants):
    study = simulate(samples=120, variants=variants, causal=1, min_maf=0.1, missing=0.03)
    table, X = study.phenotypes, standardise(study.cohort.to_numpy())
    design = np.column_stack([np.ones(120), table["sex"] == "M", table["age"]])

    def loss(logs):
        V = np.exp(logs[0]) * X @ X.T / variants + np.exp(logs[1]) * np.eye(120)
        return -dense_reml(design, table["trait"].to_numpy(), V)

    estimate = heritability_of(study)
    variances = [estimate.genetic_variance, estimate.residual_variance]
    np.testing.assert_allclose(variances, np.exp(minimize(loss, [-1, -1]).x), rtol=1e-3)


def test_reml_heritability_is_unbiased_with_an_honest_standard_error():
    settings = {"samples": 400, "variants": 100, "causal": 1, "h2": 0.4, "ld_length": 0}
    estimates = [heritability_of(simulate(seed=seed, **settings)) for seed in range(40)]
    h2, errors = np.array([[own.h2, own.standard_error] for own in estimates]).T
    assert h2.mean() == pytest.approx(0.4, abs=3 * errors.mean() / np.sqrt(40))
    # The simulator fixes the realised genetic variance, so its estimates scatter a little less.
    assert 0.55 < h2.std() / errors.mean() < 1.2
