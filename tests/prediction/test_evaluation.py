import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import chi2, norm
from sklearn.metrics import roc_auc_score

from wgr import InputError
from wgr.api.evaluate import evaluate
from wgr.io.trait import Trait

QUICK = {"resamples": 200}


def simulate(n, seed=0):
    rng = np.random.default_rng(seed)
    score, environment, noise = rng.normal(size=(3, n))
    return (
        score,
        pd.DataFrame({"environment": environment}),
        0.5 * score + 0.4 * environment + noise,
    )


def measures(result):
    return result.accuracy.set_index(["model", "measure"])


def test_linear_measures_match_least_squares():
    score, covariates, y = simulate(400)
    table = pd.DataFrame({"genetic": score, "predicted": 1 + score})
    value = measures(evaluate(table, y, covariates=covariates, **QUICK))["value"]
    base = sm.OLS(y, sm.add_constant(covariates)).fit()
    full = sm.OLS(y, sm.add_constant(covariates.assign(score=score))).fit()
    expected = {
        ("score_alone", "r2"): np.corrcoef(y, score)[0, 1] ** 2,
        ("covariates_alone", "r2"): base.rsquared,
        ("full_model", "r2"): full.rsquared,
        ("score_adds", "r2"): full.rsquared - base.rsquared,
        ("score_adds", "adjusted_trait_r2"): np.corrcoef(base.resid, score)[0, 1] ** 2,
        ("score_adds", "effect_per_unit"): full.params["score"],
        ("score_adds", "neg_log_10_p_value"): -np.log10(full.pvalues["score"]),
        ("as_predicted", "explained"): 1 - np.mean((y - 1 - score) ** 2) / y.var(),
        ("as_predicted", "bias"): np.mean(1 + score - y),
    }
    assert {key: value[key] for key in expected} == pytest.approx(expected)


def test_binary_measures_match_logistic_regression():
    score, covariates, liability = simulate(600)
    y, score = (liability > 0.5) * 1.0, np.round(2 * score)
    settings = QUICK | {"risk_thresholds": (0.3,), "quantiles": 2}
    result = evaluate(score, y, covariates=covariates, **settings)
    base, full, halves = (
        sm.Logit(y, sm.add_constant(covariates.assign(**extra))).fit(disp=0)
        for extra in ({}, {"score": score}, {"upper": (pd.Series(score).rank() > 300) * 1.0})
    )
    old, new, cases = base.predict(), full.predict(), y == 1
    crossings = (new >= 0.3) * 1 - (old >= 0.3)
    cox_snell, most = (1 - np.exp(2 * own / 600) for own in (full.llnull - full.llf, full.llnull))
    expected = {
        ("full_model", "nagelkerke_r2"): cox_snell / most,
        ("score_adds", "auc"): roc_auc_score(y, new) - roc_auc_score(y, old),
        ("score_adds", "odds_ratio_per_unit"): np.exp(full.params["score"]),
        ("score_adds", "odds_ratio_per_sd"): np.exp(full.params["score"] * score.std(ddof=1)),
        ("score_adds", "neg_log_10_p_value"): -np.log10(chi2.sf(2 * (full.llf - base.llf), 1)),
        ("score_adds", "idi"): (new - old)[cases].mean() - (new - old)[~cases].mean(),
        ("score_adds", "nri"): 2 * ((new > old)[cases].mean() - (new > old)[~cases].mean()),
        ("score_adds", "categorical_nri"): crossings[cases].mean() - crossings[~cases].mean(),
    }
    value = measures(result)["value"]
    assert {key: value[key] for key in expected} == pytest.approx(expected, rel=1e-5)
    limits = result.quantiles.loc[1, ["low", "high"]].tolist()
    assert limits == pytest.approx(np.exp(halves.conf_int().loc["upper"]).tolist(), rel=1e-5)


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_intervals_are_as_wide_as_the_estimates_vary(prevalence):
    settings = QUICK | {"prevalence": prevalence}
    tables = []
    for seed in range(100):
        score, covariates, liability = simulate(500, seed)
        result = evaluate(score, liability > 0.5, covariates=covariates, **settings)
        tables.append(
            measures(result).loc["score_adds"].loc[["auc", "nagelkerke_r2", "nri", "idi"]]
        )
    values, lows, highs = np.transpose([own[["value", "low", "high"]] for own in tables])
    errors = (highs - lows).mean(axis=1) / (2 * norm.ppf(0.975))
    assert errors == pytest.approx(values.std(axis=1), rel=0.25)


def test_copies_of_a_record_add_no_evidence():
    score, _, y = simulate(200)
    rows, nothing = np.repeat(np.arange(200), 6), pd.DataFrame(index=range(1200))
    trait = Trait("y", rows, y[rows], nothing, nothing)
    settings = QUICK | {"repeated": True}
    once, copied = (measures(evaluate(score, own, **settings)) for own in (y, trait))
    alone, effect = ("score_alone", "r2"), copied.loc["score_alone", "effect_per_unit"]
    assert copied.loc[alone].tolist() == pytest.approx(once.loc[alone].tolist())
    robust = sm.OLS(y, sm.add_constant(score)).fit().HC0_se[1] * (200 / 199) ** 0.5
    assert effect["high"] - effect["value"] == pytest.approx(norm.ppf(0.975) * robust)


def test_subgroups_show_where_a_score_fails():
    score, _, y = simulate(1005)
    groups = np.repeat(["works", "fails", "tiny"], [500, 500, 5])
    y[500:] -= 0.5 * score[500:]
    table = evaluate(score, y, by=groups, **QUICK).subgroups
    r2 = table[table["measure"] == "r2"].set_index("group")
    assert list(r2.index) == ["fails", "works"]
    assert r2.loc["fails", "high"] < 0.03 < r2.loc["works", "low"]


@pytest.mark.parametrize("binary", [False, True])
def test_constant_redundant_and_perfect_scores_give_their_limits(binary):
    _, covariates, y = simulate(100)
    y = (y > 0) * 1.0 if binary else y
    table = pd.DataFrame({"constant": 0.1, "redundant": covariates["environment"], "perfect": y})
    scores = evaluate(table, y, covariates=covariates, **QUICK).summary["scores"]
    for name in ("constant", "redundant"):
        assert scores[name]["score_adds"]["r2"]["value"] == pytest.approx(0, abs=1e-9)
    assert scores["perfect"]["score_alone"]["auc" if binary else "r2"]["low"] == pytest.approx(1)


def test_too_few_people_are_refused():
    with pytest.raises(InputError, match="5 people have every value"):
        evaluate(np.arange(5.0), np.arange(5.0))
