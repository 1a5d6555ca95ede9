"""What a user gets from one fit."""

import gc
import json

import numpy as np
import pandas as pd
import pytest

import wgr
from wgr.cli import main
from wgr.genotypes.packed import PackedMatrix
from wgr.settings.fit import Hyperpriors

SHORT = {"iterations": 300, "chains": 1}


@pytest.fixture(scope="module")
def sparse():
    return wgr.simulate(samples=1200, variants=400, causal=0.02, h2=0.5, seed=1)


@pytest.fixture(scope="module")
def fit(sparse):
    table = sparse.phenotypes
    return wgr.fit(sparse.cohort, table["trait"], covariates=table[["age", "sex"]], draws=200)


def test_a_default_fit_runs_until_it_meets_the_stopping_rule(fit):
    assert fit.summary["converged"]
    for name in ("h2", "residual_variance"):
        assert fit.summary[name]["ess"] >= 400
        assert fit.summary[name]["rhat"] <= 1.01
    first, last = fit.trace["iteration"].agg(["min", "max"])
    assert first > last / 5
    assert len(fit.trace) == 2 * (last - first + 1)


def test_a_fit_recovers_heritability_and_the_causal_variants(sparse, fit):
    assert abs(fit.summary["h2"]["mean"] - 0.5) < 3 * fit.summary["h2"]["sd"]
    assert fit.fitted["genetic"].corr(sparse.phenotypes["genetic"]) > 0.97
    causal = sparse.effects["effect"] != 0
    assert fit.model.effects["pip"][causal].mean() > 20 * fit.model.effects["pip"][~causal].mean()


def test_a_model_scores_its_training_data_to_its_fitted_values(sparse, fit):
    scored = fit.model.predict(sparse.cohort, sparse.phenotypes[["age", "sex"]])
    columns = ["genetic", "predicted"]
    np.testing.assert_allclose(scored[columns], fit.fitted[columns], atol=1e-6)


def test_saved_draws_give_intervals_that_cover_true_genetic_values(sparse, fit):
    scored, truth = fit.model.predict(sparse.cohort), sparse.phenotypes["genetic"]
    truth = truth - truth.mean() + scored["genetic"].mean()
    assert fit.model.draws.shape == (200, 400)
    assert 0.85 < truth.between(scored["genetic_low"], scored["genetic_high"]).mean() < 0.999


def test_a_fit_frees_its_genotypes_without_waiting_for_the_garbage_collector(sparse, fit):
    gc.collect()
    gc.disable()
    try:
        wgr.run(sparse.cohort, sparse.phenotypes["trait"], top=[50], test_size=300, iterations=20)
        assert not [own for own in gc.get_objects() if type(own) is PackedMatrix]
    finally:
        gc.enable()


def test_a_window_is_at_least_as_likely_as_its_best_variant(fit):
    best = fit.model.effects["pip"].max()
    assert fit.windows["n_variants"].sum() == fit.summary["n_variants"]
    assert fit.windows["pip"].max() >= best - 0.02


@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (1, 1e6)])
def test_effects_follow_the_units_of_the_trait(sparse, scale, shift):
    y = sparse.phenotypes["trait"]
    plain, changed = (
        wgr.fit(sparse.cohort, v, prior=wgr.BRR(), **SHORT) for v in (y, y * scale + shift)
    )
    effects = plain.model.effects
    gap = (changed.model.effects["effect"] / scale - effects["effect"]) / effects["sd"]
    assert gap.abs().max() < 0.01
    assert changed.summary["h2"]["mean"] == pytest.approx(plain.summary["h2"]["mean"], abs=1e-3)


def test_constant_and_missing_variants_get_no_effect_and_the_counted_allele_is_a1():
    rng = np.random.default_rng(0)
    copies = np.column_stack([rng.integers(3, size=200), np.ones(200), np.full(200, np.nan)])
    fit = wgr.fit(wgr.Cohort.from_array(copies), copies[:, 0] + rng.normal(0, 0.1, 200), **SHORT)
    np.testing.assert_allclose(fit.model.effects["effect"], [1, 0, 0], atol=0.03)
    assert (fit.summary["n_variants"], fit.summary["n_skipped_variants"]) == (1, 2)


def test_sets_report_their_own_share_of_the_genetic_variance(sparse):
    near_causal = (sparse.effects["effect"] != 0).map({True: "causal", False: "rest"})
    fit = wgr.fit(
        sparse.cohort, sparse.phenotypes["trait"], prior=wgr.BRR(), sets=near_causal, **SHORT
    )
    sets = fit.summary["sets"]
    assert sets["causal"]["share"]["mean"] > 0.95
    assert sets["causal"]["share"]["mean"] + sets["rest"]["share"]["mean"] == pytest.approx(1)
    assert sets["causal"]["variance"]["mean"] > 100 * sets["rest"]["variance"]["mean"]
    assert list(fit.model.effects["set"]) == list(near_causal)


def test_repeated_records_separate_the_person_from_the_residual():
    study = wgr.simulate(samples=800, variants=200, records=4, permanent=0.5, causal=0.1, seed=2)
    table = study.phenotypes.set_index("IID")
    fit = wgr.fit(
        study.cohort, table["trait"], covariates=table[["age", "sex"]], repeated=True, **SHORT
    )
    person, residual = fit.summary["random"]["IID"], fit.summary["residual_variance"]
    assert abs(person["mean"] - residual["mean"]) < 4 * person["sd"]
    assert abs(fit.summary["h2"]["mean"] - 0.5) < 4 * fit.summary["h2"]["sd"]
    assert (len(fit.fitted), len(fit.random_effects)) == (len(table), 800)


def test_prevalence_undoes_the_oversampling_of_cases():
    study = wgr.simulate(
        samples=6000, variants=200, causal=0.5, h2=0.3, prevalence=0.02, case_share=0.5, seed=3
    )
    options = {"prior": wgr.BRR(), "iterations": 600, "chains": 1}
    raw = wgr.fit(study.cohort, study.phenotypes["trait"], **options)
    fit = wgr.fit(study.cohort, study.phenotypes["trait"], prevalence=0.02, **options)
    assert raw.summary["h2"]["low"] > 0.4
    assert fit.summary["h2"]["mean"] == pytest.approx(0.3, abs=0.04)
    assert raw.fitted["probability"].mean() == pytest.approx(0.5, abs=0.01)
    controls = study.phenotypes["trait"] == 0
    risk = fit.fitted["probability"]
    assert 0.98 * risk[controls].mean() + 0.02 * risk[~controls].mean() == pytest.approx(
        0.02, rel=0.15
    )


def test_hyperparameters_are_fixed_or_given_priors_by_name(sparse):
    hyper = ("pi=0.1", "scale=gamma(2, 30)", "residual.variance=2", "lambda2=50")
    bayesb, lasso = Hyperpriors(hyper=hyper).for_models(["bayesb", "lasso"])
    assert bayesb.markers == wgr.BayesB(pi=0.1, scale=wgr.Gamma(shape=2, rate=30))
    assert lasso.markers == wgr.Lasso(lambda2=50)
    y = sparse.phenotypes["trait"]
    fit = wgr.fit(sparse.cohort, y, prior=bayesb.markers, residual_prior=bayesb.residual, **SHORT)
    assert "pi" not in fit.trace
    assert set(fit.trace["residual_variance"]) == {2}


@pytest.fixture(scope="module")
def files(tmp_path_factory, sparse):
    folder = tmp_path_factory.mktemp("cohort")
    sparse.save(folder)
    table = sparse.phenotypes.assign(
        copy=sparse.phenotypes["trait"], one="x", cage=np.arange(1200) // 6
    )
    table.to_csv(folder / "more.tsv", sep="\t", index=False)
    return [
        "--bfile",
        str(folder / "cohort"),
        "--pheno",
        str(folder / "more.tsv"),
        "--trait",
        "trait",
    ]


def test_a_fit_that_hits_its_cap_says_so_in_every_output(files, tmp_path, capsys):
    arguments = ["--max-iterations", "60", "--random", "cage", "--maf-sets", "0.1"]
    assert main(["fit", *files, *arguments, "--out", str(tmp_path)]) == 0
    assert "NOT converged" in capsys.readouterr().out
    for name in ("summary.json", "model/model.json"):
        assert json.loads((tmp_path / name).read_text())["converged"] is False
    assert "had not converged" in (tmp_path / "report.html").read_text(encoding="utf-8")
    trace = pd.read_csv(tmp_path / "trace.tsv", sep="\t")
    assert list(trace.columns[:4]) == ["chain", "iteration", "h2", "residual_variance"]
    assert not trace["converged"].any()
    assert not pd.read_csv(tmp_path / "fitted.tsv", sep="\t")["converged"].any()


def test_heritability_agrees_with_reml(files, tmp_path):
    arguments = ["--model", "brr", "--covar-names", "age,sex", "--iterations", "500"]
    assert main(["heritability", *files, *arguments, "--out", str(tmp_path)]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (
        abs(summary["h2"]["mean"] - summary["reml"]["h2"]) < 2 * summary["reml"]["standard_error"]
    )
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--covar-names", "copy"], "The covariates explain all of trait"),
        (["--random", "one"], "has 1 level(s)"),
        (["--prevalence", "0.1"], "quantitative, so it has no prevalence"),
        (["--iterations", "100", "--burn-in", "100"], "Iterations include the burn-in"),
        (["--model", "brr", "--hyper", "pi=0.1"], "is not NAME=VALUE with one of these"),
        (["--hyper", "pi=2"], "less than 1"),
        (["--hyper", "pi=normal(0,1)"], "neither a number nor beta(a, b)"),
        (["--memory", "100M"], "of memory"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(files, tmp_path, capsys, arguments, message):
    assert main(["fit", *files, *arguments, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
