"""Shrinkage or selection: the study's verdict where the architecture is known."""

import pytest

import wgr

GRID = {"top": [200, 1000, "all"], "strategies": ["top-p"], "halvings": 0, "test_size": 3000}


def winners_over_brr(study):
    tuned = study.differences.query("p == 'tuned' and (first == 'brr' or second == 'brr')")
    return set(tuned["winner"].dropna()) - {"brr"}


def test_selection_and_sets_beat_ridge_on_a_sparse_trait():
    data = wgr.simulate(samples=9000, variants=8000, causal=0.01, seed=1)
    study = wgr.run(data.cohort, data.phenotypes["trait"], **GRID)
    whole = study.accuracy[study.accuracy["p"] == 8000].set_index("model")
    assert (
        whole.loc[["bayesb", "brr-sets", "bayesb-sets"], "low"] > whole.loc["brr", "high"]
    ).all()
    assert "bayesb" in winners_over_brr(study)


def test_nothing_beats_ridge_on_an_infinitesimal_trait():
    data = wgr.simulate(samples=9000, variants=4000, causal=1, seed=2)
    study = wgr.run(data.cohort, data.phenotypes["trait"], **GRID)
    assert not winners_over_brr(study)
    assert "No model beats BRR" in repr(study)


def test_a_binary_study_forecasts_on_the_liability_scale():
    data = wgr.simulate(
        samples=6000, variants=200, causal=1, h2=0.4, prevalence=0.1, case_share=0.4
    )
    options = {"models": ["bayesb", "score"], "top": ["all"], "test_size": 2000, "prevalence": 0.1}
    study = wgr.run(data.cohort, data.phenotypes["trait"], **options)
    accuracy = study.summary["accuracy"]["genotypes"]
    assert study.summary["h2"]["mean"] == pytest.approx(0.4, abs=0.06)
    assert accuracy["r2"] == pytest.approx(0.37, abs=0.07)
    assert accuracy["slope"] == pytest.approx(1, abs=0.15)
    assert study.points["auc"].max() == pytest.approx(accuracy["auc"], abs=0.01)
