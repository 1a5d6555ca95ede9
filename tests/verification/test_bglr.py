"""Posteriors and held-out accuracy against BGLR 1.1.4's, on public wheat, mice and soybean data."""

import numpy as np
import pandas as pd
import pytest
from support import outside_data

import wgr

THREE_SETS = np.repeat(["a", "b", "c"], [100, 300, 879])
CASES = {
    "wheat_BRR": {"prior": wgr.BRR()},
    "wheat_BayesA": {"prior": wgr.BayesA()},
    "wheat_BayesB": {"prior": wgr.BayesB()},
    "wheat_BayesC": {"prior": wgr.BayesC()},
    "wheat_BL": {"prior": wgr.Lasso()},
    "wheat_BRR_sets": {"prior": wgr.BRR(), "sets": THREE_SETS},
    "wheat_BayesB_sets": {"prior": wgr.BayesB(), "sets": THREE_SETS},
    "wheat_probit_BRR": {"prior": wgr.BRR()},
    "mice_HDL_sex_BRR": {"prior": wgr.BRR()},
}


def real(name):
    table = pd.read_csv(outside_data(f"real/{name}/pheno.tsv"), sep="\t")
    return wgr.read_plink(outside_data(f"real/{name}/{name}")), table


@pytest.mark.parametrize("case", CASES)
def test_bglr_priors_give_its_posterior(case, record_property):
    reference = pd.read_csv(outside_data("reference/bglr/summary.tsv"), sep="\t", index_col=0)
    expected = pd.read_csv(outside_data(f"reference/bglr/{case}.tsv"), sep="\t", dtype={"IID": str})
    own, (cohort, table) = reference.loc[case], real(case.partition("_")[0])
    if case.startswith("mice"):
        data = {"y": table["Biochem.HDL"], "covariates": table[["sex"]]}
    else:
        data = {"y": table["yield_env1"] > 0 if "probit" in case else table["yield_env1"]}
    length = int(own["iterations"])
    fit = wgr.fit(
        cohort,
        **data,
        **CASES[case],
        priors="bglr",
        iterations=length,
        burn_in=length // 10,
        threads=1,
    )

    both = expected.merge(fit.fitted, on="IID", validate="one_to_one")
    gap = np.sqrt(np.mean((both["predicted"] - both["fitted"]) ** 2)) / both["fitted"].std()
    record_property("gap", f"{gap:.4f} of {2 * own['chain_gap_fitted']:.4f}")
    assert len(both) == len(expected)
    assert gap <= 2 * own["chain_gap_fitted"]
    difference = fit.summary["residual_variance"]["mean"] - own["residual_variance"]
    assert abs(difference) <= 0.1 * own["its_posterior_sd"]


@pytest.mark.parametrize(
    ("name", "trait", "prior", "bglr"),
    [
        ("mice", "Biochem.HDL", wgr.BRR(), 0.515),
        ("mice", "Biochem.HDL", wgr.BayesB(), 0.569),
        ("soynam", "yield", wgr.BRR(), 0.288),
        ("soynam", "yield", wgr.BayesB(), 0.349),
    ],
)
def test_default_priors_predict_as_well_as_bglr(name, trait, prior, bglr, record_property):
    cohort, table = real(name)
    held_out = np.arange(len(table)) % 5 == 4
    fit = wgr.fit(cohort, table[trait].mask(held_out), prior=prior, iterations=3000)
    accuracy = fit.model.predict(cohort)["genetic"][held_out].corr(table[trait][held_out])
    record_property("accuracy", f"{accuracy:.4f}")
    assert accuracy >= bglr - 0.01
