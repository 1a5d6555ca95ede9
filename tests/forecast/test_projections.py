"""Analytic projections against simulations of the models they describe."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.stats import multivariate_normal, norm, rankdata

from wgr.api.project import project_joint, project_mixture, project_score
from wgr.forecast.cohort import project_cohort
from wgr.forecast.curves import forecast_curve
from wgr.forecast.discoveries import Discovery, calibrate, fit_mixture
from wgr.forecast.joint import Architecture, quadratic
from wgr.forecast.mixture import Mixture
from wgr.forecast.normal import joint_tail
from wgr.forecast.series import Ceiling
from wgr.runtime.errors import InputError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def auc(scores, cases):
    return (rankdata(scores)[cases].mean() - (cases.sum() + 1) / 2) / (~cases).sum()


def thresholded_r2(beta, n, p, rng, *, soft=False, p_above=0):
    """R2 in new people of a score built from noisy estimates of independent markers."""
    z = np.sqrt(n) * beta + rng.standard_normal(beta.size)
    size, cutoff = np.abs(z), norm.isf(p / 2)
    weights = (z - soft * cutoff * np.sign(z)) * (size > cutoff) * (size < norm.isf(p_above / 2))
    return (weights @ beta) ** 2 / (weights @ weights)


def discover(mixture, study, rng):
    """The true and the estimated squared effects of the markers that reach significance."""
    effects = rng.exponential(np.repeat(mixture.means, mixture.counts.astype(int)))
    z = np.sqrt(study.n * effects) + rng.standard_normal(effects.size)
    found = np.abs(z) > norm.isf(study.alpha / 2)
    return effects[found], z[found] ** 2 / study.n


@pytest.mark.parametrize("a", [-1.5, 0, 0.7])
@pytest.mark.parametrize("b", [-0.3, 0, 2])
@pytest.mark.parametrize("r", [-0.8, 0, 0.95])
def test_bivariate_tail_matches_scipy(a, b, r):
    exact = multivariate_normal(cov=[[1, r], [r, 1]]).cdf([-a, -b])
    assert joint_tail(a, b, r) == pytest.approx(exact, abs=2e-5)


@pytest.mark.parametrize(("p", "p_above"), [(1, 0), (0.01, 0), (0.1, 1e-3)])
def test_score_matches_simulated_estimates(p, p_above, rng):
    beta = np.append(rng.standard_normal(100_000), np.zeros(900_000))
    beta *= np.sqrt(0.4 / (beta @ beta))
    found = project_score(markers=1e6, h2=0.4, pi0=0.9, n=1e6, p_threshold=p, p_above=p_above)
    assert found["r2"] == pytest.approx(
        thresholded_r2(beta, 1e6, p, rng, p_above=p_above), rel=0.04
    )


def test_disease_measures_match_simulated_people(rng):
    model = {"markers": 1e4, "h2": 0.3, "prevalence": 0.1, "n": np.inf, "risk_threshold": 0.15}
    found = project_score(**model, env_r2=0.1, env_h2=0.5, rho=0.4, combine="sum")
    shared = 0.4 * np.sqrt(0.3 * 0.1 * 0.5)
    covariance = [[0.3, shared, 0.3], [shared, 0.1, 0.1], [0.3, 0.1, 1]]
    genetic, old, liability = rng.multivariate_normal(np.zeros(3), covariance, 600_000).T
    new = (genetic + old) * np.polyfit(genetic + old, liability, 1)[0]
    cases = liability > norm.isf(0.1)
    before, after = (norm.sf((norm.isf(0.1) - own) / np.sqrt(1 - own.var())) for own in (old, new))
    moved = 1.0 * (after > 0.15) - (before > 0.15)
    simulated = {
        "r2": new.var(),
        "auc": auc(new, cases),
        "sensitivity": (after[cases] > 0.15).mean(),
        "specificity": (after[~cases] < 0.15).mean(),
        "cases_in_top_0.2": (new[cases] > np.quantile(new, 0.8)).mean(),
        "nri_cases": moved[cases].mean(),
        "nri_controls": -moved[~cases].mean(),
        "continuous_nri_cases": np.sign(after - before)[cases].mean(),
        "continuous_nri_controls": np.sign(before - after)[~cases].mean(),
        "idi": (after - before)[cases].mean() - (after - before)[~cases].mean(),
    }
    assert {name: found[name] for name in simulated} == pytest.approx(simulated, abs=0.008)


def test_needed_size_reaches_the_target_unless_it_is_above_the_limit():
    model = {"markers": 1e5, "h2": 0.4, "pi0": 0.99}
    n = project_score(**model, target_r2=0.25)["n_needed"]
    assert project_score(**model, n=n - 1)["r2"] < 0.25 <= project_score(**model, n=n)["r2"]
    assert not project_score(**model, target_r2=0.41)["reachable"]


@pytest.mark.parametrize("covariance", [None, 0.3])
def test_observed_scores_give_back_their_model(covariance):
    thresholds, study = [5e-8, 1e-5, 1e-3, 0.01, 0.1, 1], {"markers": 1e5, "n": 50_000}
    truth = {"h2": 0.45, "pi0": 0.97} | ({"covariance": covariance} if covariance else {})
    r2 = [project_score(**study, **truth, p_threshold=p)["r2"] for p in thresholds]
    observed = pd.DataFrame({"p_threshold": thresholds, "r2": r2})
    fitted = project_score(observed, **study, fit_covariance=bool(covariance))
    assert {name: fitted[name] for name in truth} == pytest.approx(truth, rel=1e-3)


@pytest.mark.parametrize("rule", ["hard", "soft"])
def test_mixture_matches_simulated_estimates(rule, rng):
    counts, means = [5000, 100_000], [2e-5, 3e-6]
    found = project_mixture(markers=1e6, counts=counts, mean_effects=means, n=1e6, rule=rule)
    beta = np.append(np.sqrt(rng.exponential(np.repeat(means, counts))), np.zeros(895_000))
    simulated = thresholded_r2(beta, 1e6, found["p_threshold"], rng, soft=rule == "soft")
    assert found["r2"] == pytest.approx(simulated, rel=0.03)


def test_log_risk_measures_match_simulated_siblings(rng):
    # Cases are drawn by weighting people by their risk, which is exact for a rare disease.
    size, rate = 400_000, 0.05
    own, sibling = rng.multivariate_normal([0, 0], [[0.8, 0.4], [0.4, 0.8]], size).T
    history = rng.random(size) < rate * np.exp(sibling - 0.4)
    risk = np.exp(own + 0.6 * history)
    cases = rng.choice(size, size, p=risk / risk.sum())
    study = {"counts": [100], "mean_effects": [0.008], "cases": np.inf, "controls": np.inf}
    found = project_mixture(**study, history_rate=rate, history_odds_ratio=np.exp(0.6 + 0.4))
    score = np.log(risk)
    simulated = {
        "auc_with_history": auc(np.append(score, score[cases]), np.arange(2 * size) >= size),
        "cases_in_top_0.2_with_history": (score[cases] > np.quantile(score, 0.8)).mean(),
        "people_above_2x_mean_risk": (np.exp(own) > 2 * np.exp(own).mean()).mean(),
        "history_weight": 0.6,
    }
    assert {name: found[name] for name in simulated} == pytest.approx(simulated, abs=0.005)


def test_density_of_significant_statistics_integrates_to_the_power():
    study, means = Discovery(50_000, 1e-4), np.array([2e-4])
    area = quad(lambda z: np.exp(study.log_density(np.array([z]), means)[0, 0]), norm.isf(5e-5), 60)
    assert area[0] == pytest.approx(study.detection(means)[0], rel=1e-6)


@pytest.mark.parametrize("replicated", [False, True])
def test_discoveries_give_back_the_markers_that_were_missed(replicated, rng):
    truth, study = Mixture(np.array([200, 8000]), np.array([5e-4, 3e-5])), Discovery(4e5, 5e-8)
    true, cursed = discover(truth, study, rng)
    fitted = fit_mixture(true if replicated else cursed, study, replicated=replicated)
    assert true.size < 1200
    assert fitted.counts == pytest.approx(truth.counts, rel=0.25)
    assert fitted.variance == pytest.approx(truth.variance, rel=0.08)


def test_calibration_reaches_the_heritability_and_keeps_the_discoveries():
    seen, study = Mixture(np.array([800.0]), np.array([1.5e-4])), Discovery(1e5, 5e-8)
    full = calibrate(seen, study, 0.45, 200_000)
    assert full.variance == pytest.approx(0.45)
    hits = [own.counts @ study.detection(own.means) for own in (seen, full)]
    assert hits[1] == pytest.approx(hits[0], rel=0.02)
    for variance, markers in [(0.05, 200_000), (0.45, 2000)]:
        with pytest.raises(InputError, match="conflicts with"):
            calibrate(seen, study, variance, markers)


def test_spectrum_gives_the_accuracy_of_ridge_regression_under_ld(rng):
    markers, n = 400, 500
    eigenvalues = rng.gamma(0.5, 1, markers)
    eigenvalues /= eigenvalues.mean()
    explained = []
    for _ in range(30):
        x = rng.standard_normal((n, markers)) * np.sqrt(eigenvalues)
        beta = rng.normal(0, np.sqrt(0.5 / markers), markers)
        y = x @ beta + rng.normal(0, np.sqrt(0.5), n)
        error = beta - np.linalg.solve(x.T @ x + markers * np.eye(markers), x.T @ y)
        explained.append(0.5 - eigenvalues @ error**2)
    found = project_joint(eigenvalues, markers=markers, h2=0.5, n=n)
    assert found["r2_ridge"] == pytest.approx(np.mean(explained), abs=0.012)
    assert found["r2"] == pytest.approx(found["r2_ridge"], abs=1e-6)


def test_marginal_shrinkage_matches_simulated_posterior_means(rng):
    markers, n, variance = 1_000_000, 300_000, 0.5 / 50_000
    beta = np.append(rng.normal(0, np.sqrt(variance), 50_000), np.zeros(950_000))
    seen = beta + rng.normal(0, n**-0.5, markers)
    slab = 0.05 * norm.pdf(seen, scale=np.sqrt(variance + 1 / n))
    mean = seen * variance / (variance + 1 / n) * slab / (slab + 0.95 * norm.pdf(seen, 0, n**-0.5))
    found = project_joint(markers=markers, h2=0.5, pi0=0.95, n=n)
    assert found["r2_marginal"] == pytest.approx(mean @ mean, rel=0.03)
    assert found["r2_ridge"] < found["r2_marginal"] < found["r2"] < 0.5


def test_the_lower_of_two_fixed_points_is_reported():
    table = project_joint(markers=10_000, h2=0.999, pi0=0.95, n_range=(800, 2000)).table
    split = table.dropna(subset="r2_second_solution")
    assert len(split) and (split["r2"] < split["r2_second_solution"]).all()


def test_segments_keep_the_heritability_and_the_order_of_classes():
    whole = Architecture(1e5, 0.5, np.array([0.9, 0.099, 0.001]), np.array([0.3, 0.3, 0.4]))
    linked = whole.in_segments(500)
    assert linked.markers * linked.fractions @ linked.variances == pytest.approx(0.5)
    assert linked.fractions.sum() == pytest.approx(1)
    assert (np.diff(linked.variances) < 0).all()


def test_cohort_projections_name_the_theory_that_made_the_points():
    n = 1000.0 * 2 ** np.arange(5)
    r2 = [quadratic(own, 0.5, 8000) for own in n]
    forecast = forecast_curve(n, r2, "reselect", ceiling=Ceiling(0.5, 0.45, 0.55))
    rows, errors = project_cohort(forecast, h2=0.5, markers=50_000, segments=8000)
    errors = errors.set_index("curve")
    assert errors.loc[["goddard", "joint"], "rmse"].max() < 1e-6
    assert errors.loc[["daetwyler", "dudbridge", "chatterjee"], "error"].max() < -0.1
    assert rows[rows["curve"] != "goddard_fitted"].groupby("curve")["r2"].max().eq(0.5).all()
    related = project_cohort(forecast, h2=0.5, markers=50_000, segments=None)
    assert set(related.rows["curve"]) == {"goddard_fitted"}
