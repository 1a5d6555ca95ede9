"""Every reference value for the papers' tables and the derived formulas, within its tolerance."""

import csv
import json

import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.optimize import brentq
from scipy.stats import norm
from support import outside_data

from wgr.api.project import project_joint, project_mixture, project_score
from wgr.forecast import log_risk
from wgr.forecast.curves import forecast_curve
from wgr.forecast.discoveries import Discovery
from wgr.forecast.score import Environment
from wgr.forecast.series import Ceiling

SCORE_SETTINGS = (
    {
        "m": "markers",
        "K": "prevalence",
        "n_cases": "cases",
        "n_controls": "controls",
        "p": "p_threshold",
        "r2x": "env_r2",
        "h2x": "env_h2",
        "auc": "target_auc",
        "r2": "target_r2",
    }
    | {name: name for name in ["h2", "pi0", "n", "rho", "risk_threshold"]}
    | {"top": "top_shares"}
)
SCORE_MEASURES = {
    "optimal_p": "p_threshold",
    "nri_case": "nri_cases",
    "nri_control": "nri_controls",
    "cnri_score_case": "score_nri_cases",
    "cnri_score_control": "score_nri_controls",
    "cnri_risk_case": "continuous_nri_cases",
    "cnri_risk_control": "continuous_nri_controls",
} | {
    name: name
    for name in [
        "auc",
        "r2",
        "idi",
        "fdr",
        "sensitivity",
        "specificity",
        "cases_needed",
        "n_needed",
    ]
}


def score(given):
    settings = {
        SCORE_SETTINGS[name]: value
        for name, value in given.items()
        if name in SCORE_SETTINGS and value != "optimal"
    }
    if given["score"] == "env":
        # Beside a polygenic score that explains nothing.
        settings |= {"markers": 1000, "h2": 1e-9, "n": 1}
    if "controls_per_case" in given:
        settings |= {"cases": 1000, "controls": 1000 * given["controls_per_case"]}
    return project_score(**settings, combine="sum" if given["score"] == "sum" else "ls")


def joint(given, **more):
    if "ld" in given:
        blocks = [toeplitz(r ** np.arange(50)) for r in np.linspace(0, 0.98, 30)]
        return project_joint(np.linalg.eigvalsh(blocks), markers=1500, h2=0.5, n=given.get("n", 1))
    markers = given.get("M") or given["Me"]
    return project_joint(markers=markers, h2=given["h2"], n=given["n"], **more)


def closed_form(given):
    if "Ne" in given:
        return joint(given, population_size=given["Ne"])["r2_goddard2009"]
    if "M" in given:
        return joint(given, segments=given["Me"], total_h2=given["h2"])["r2_goddard2011"]
    return joint(given)["r2_daetwyler"]


def mixture(given):
    if "hits" not in given:
        effects = {"counts": given["counts"], "mean_effects": given["mean_squared_effects"]}
        return project_mixture(n=given["N"], markers=given["M"], rule=given["rule"], **effects)
    # The one exponential class whose discoveries have the published number and variance.
    study = Discovery(given["N_discovery"], given["alpha_discovery"])

    def excess(mean):
        per_hit = study.detected_effect(np.array([mean]))[0] / study.detection(mean)
        return per_hit * given["hits"] - given["hit_variance"]

    mean = brentq(excess, 1e-5, 1e-2)
    effects = {"counts": given["hits"] / study.detection(mean), "mean_effects": mean}
    return project_mixture(n=given["N"], h2=given["h2"], discovery_n=study.n, **effects)


def rare(given):
    names = ["genes", "causal_genes", "variants_per_gene", "causal_per_gene", "h2"]
    found = project_mixture(n=given["N"], **{name: given[name] for name in names})
    return found["r2_collapsed" if given["collapse"] else "r2"]


def forecast(given):
    ceiling = Ceiling(*[given["h2"]] * 3) if given["curve"] == "anchored" else None
    fits = forecast_curve(given["n"], given["r2"], "reselect", ceiling=ceiling).fits
    return fits[given["curve"]].r2(4 * given["n"][-1])[0]


def sd_of(given):
    return np.sqrt(2) * norm.ppf(given["auc"])


def history(given):
    return log_risk.FamilyHistory(given["fh_rate"], given["fh_odds_ratio"])


def auc_from_share(given):
    def excess(sd):
        return log_risk.at_high_risk(sd, given["fold"], "median")[0] - given["share"]

    return log_risk.auc(brentq(excess, 0.01, 5))


def limit(**settings):
    return project_score(markers=1000, n=np.inf, **settings)


QUANTITIES = {
    **{name: lambda g, key=key: score(g)[key] for name, key in SCORE_MEASURES.items()},
    "percent_cases_in_top": lambda g: 100 * score(g)[f"cases_in_top_{g['top']}"],
    "r2x_for_auc": lambda g: limit(h2=0.1, prevalence=g["K"], env_auc=g["auc"])["r2_environment"],
    "midparent_r2": lambda g: limit(h2=0.1, midparent_h2=g["h2_total"])["r2_environment"],
    "midparent_h2x": lambda g: Environment.midparent(g["h2"], g["h2_total"], "ls").h2,
    "r2_limit_cross_sample": lambda g: limit(h2=g["h2_train"], covariance=g["cov12"])["r2"],
    "pcf_from_auc": lambda g: log_risk.cases_in_top(sd_of(g), g["top"]),
    "auc_with_fh": lambda g: history(g).auc(sd_of(g)),
    "pcf_with_fh": lambda g: history(g).cases_in_top(sd_of(g), g["top"]),
    "auc_fh_alone": lambda g: history(g).auc_alone,
    "auc_from_share_above_median_multiple": auc_from_share,
    "share_above_mean_multiple": lambda g: log_risk.at_high_risk(g["R"], g["fold"], "mean")[0],
    "share_any_disease": lambda g: log_risk.at_risk_of_any(g["shares"]),
    "pcc2": lambda g: mixture(g)["r2"],
    "optimal_alpha": lambda g: mixture(g)["p_threshold"],
    "detection_probability": lambda g: Discovery(g["N"], g["alpha"]).detection(
        g["mean_squared_effect"]
    ),
    "pcc2_rare": rare,
    "r2_phenotype": closed_form,
    "r2_quadratic": lambda g: joint(g)["r2_ridge"],
    "r2_state_evolution": lambda g: joint(g, fractions=g["fractions"], shares=g["variance_shares"])[
        "r2"
    ],
    "Me": lambda g: joint(g)["segments"],
    "r2_ridge_spectrum": lambda g: joint(g)["r2_ridge"],
    "forecast_4n": forecast,
}


@pytest.fixture(scope="module")
def rows():
    with outside_data("reference/projection_reference.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.mark.parametrize("quantity", QUANTITIES)
def test_reference_values_are_met(quantity, rows):
    own = [row for row in rows if row["quantity"] == quantity]
    assert own
    for row in own:
        found = QUANTITIES[quantity](json.loads(row["parameters"]))
        assert found == pytest.approx(float(row["correct"]), abs=float(row["tolerance"])), row


def test_only_a_misprinted_label_is_left_uncomputed(rows):
    assert {row["quantity"] for row in rows} - set(QUANTITIES) == {"n_cases_label"}
