"""Measured accuracy against the analytic projection, in a liability-threshold population."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm

from wgr.api.evaluate import evaluate
from wgr.api.project import project_score
from wgr.prediction.bootstrap import Bootstrap
from wgr.prediction.risk import reclassification

PREVALENCE, H2, ENVIRONMENT_R2, MARKERS, PER_ARM = 0.1, 0.4, 0.08, 1_000_000, 500_000


def population(n, rng):
    """A thresholded score from simulated GWAS estimates, an environmental score, and disease."""
    effects = rng.normal(size=MARKERS) * (np.arange(MARKERS) < MARKERS // 10)
    effects *= np.sqrt(H2 / (effects @ effects))
    spread = PREVALENCE * (1 - PREVALENCE) / norm.pdf(norm.isf(PREVALENCE))
    error = spread / np.sqrt(2 * PER_ARM / 4)
    estimates = rng.normal(effects, error)
    both = np.array([effects, estimates * (np.abs(estimates) > error * norm.isf(0.005))])
    genetic, score = rng.multivariate_normal([0, 0], both @ both.T, n).T
    environment, noise = rng.normal(size=(2, n)) * np.sqrt([[ENVIRONMENT_R2], [0.52]])
    return score, environment, genetic + environment + noise > norm.isf(PREVALENCE)


@pytest.fixture(scope="module")
def projected():
    values = project_score(
        markers=MARKERS,
        h2=H2,
        pi0=0.9,
        p_threshold=0.01,
        prevalence=PREVALENCE,
        cases=PER_ARM,
        controls=PER_ARM,
        env_r2=ENVIRONMENT_R2,
        risk_threshold=0.15,
    ).values
    names = ("continuous_nri", "nri")
    return values | {name: values[f"{name}_cases"] + values[f"{name}_controls"] for name in names}


@pytest.mark.parametrize("share_of_controls", [1, 0.15])
def test_measured_auc_nri_and_idi_agree_with_the_projection(projected, share_of_controls):
    rng = np.random.default_rng(0)
    score, environment, cases = population(300_000, rng)
    own = cases | (rng.random(cases.size) < share_of_controls)
    settings = {"prevalence": PREVALENCE, "risk_thresholds": (0.15,), "resamples": 100}
    covariates = pd.DataFrame({"environment": environment[own]})
    result = evaluate(score[own], cases[own], covariates=covariates, **settings)
    measured = result.accuracy.set_index(["model", "measure"])["value"]
    for model, measure, name, tolerance in [
        ("score_alone", "auc", "auc_polygenic", 0.006),
        ("score_alone", "liability_r2", "r2_polygenic", 0.008),
        ("covariates_alone", "auc", "auc_environment", 0.006),
        ("full_model", "auc", "auc", 0.006),
        ("score_adds", "idi", "idi", 0.005),
        ("score_adds", "nri", "continuous_nri", 0.02),
        ("score_adds", "categorical_nri", "nri", 0.015),
        ("score_adds", "categorical_nri_cases", "nri_cases", 0.015),
        ("score_adds", "categorical_nri_controls", "nri_controls", 0.01),
    ]:
        assert measured[model, measure] == pytest.approx(projected[name], abs=tolerance), name


def test_probit_risks_split_the_continuous_nri_as_the_projection_does(projected):
    """The logistic risks of `evaluate` give the same total, with 0.03 moved to the controls."""
    score, environment, cases = population(300_000, np.random.default_rng(0))
    design, y = sm.add_constant(np.column_stack([environment, score])), cases * 1.0
    old, new = (sm.Probit(y, design[:, :k]).fit(disp=0).predict() for k in (2, 3))
    measured = reclassification(y, old, new, (), Bootstrap.of(np.arange(y.size), 0))
    for name in ("nri_cases", "nri_controls"):
        assert measured[name][0] == pytest.approx(projected[f"continuous_{name}"], abs=0.02)
