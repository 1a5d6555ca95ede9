"""The ways a study could give a wrong answer without an error."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import wgr
from wgr.cli import main
from wgr.study.design import Slot

SMALL = {"models": ["bayesb", "score"], "top": [20, "all"], "halvings": 1, "iterations": 60}


@pytest.fixture(scope="module")
def sparse():
    return wgr.simulate(samples=1500, variants=300, causal=0.04, seed=1)


def surface_of(result):
    return result._found.surface


def test_held_out_samples_touch_nothing_upstream(sparse):
    """Not the transform, components, QC, GWAS, LD blocks, selection, fits or covariate effects."""
    table, copies = sparse.phenotypes, sparse.cohort.to_numpy()
    options = SMALL | {"test_size": 400, "pcs": 2, "transform": "rank-normal", "maf": 0.05}

    def study(copies, y):
        cohort = wgr.Cohort.from_array(copies, variants=sparse.cohort.variants)
        return surface_of(wgr.run(cohort, y, covariates=table[["age", "sex"]], **options))

    first = study(copies, table["trait"])
    test, rng = first.setup.folds[0].test, np.random.default_rng(0)
    y, copies = table["trait"].to_numpy(copy=True), copies.copy()
    y[test] = 5 * rng.permutation(y[test])
    copies[test[:200]] = rng.integers(3, size=(200, 300))
    second = study(copies, y)

    same = ~np.isin(first.rows, test[:200])
    assert len(first.results) > 8
    for slot in first.results:
        np.testing.assert_allclose(
            first.predicted(slot)[same], second.predicted(slot)[same], atol=1e-7
        )
    slots = [Slot(cell) for cell in first.design.compared]
    assert first.choose(slots).slot == second.choose(slots).slot
    assert first.choose(slots).slope == pytest.approx(second.choose(slots).slope)


@pytest.fixture(scope="module")
def noise():
    cohort = wgr.simulate(samples=700, variants=1500, seed=2).cohort
    y = np.random.default_rng(0).standard_normal(700)
    return wgr.run(
        cohort,
        y,
        models=["brr", "bayesb-sets", "score"],
        top=[30, "all"],
        halvings=1,
        iterations=100,
    )


def test_pure_noise_has_no_accuracy_in_any_cell(noise):
    """Selection outside the folds would give the top 30 an R2 near 0.25."""
    assert noise.summary["n_folds"] == 5
    assert max(noise.accuracy["r2"].max(), noise.points["r2"].max()) < 15 / 700
    assert "do not measurably predict" in repr(noise)
    assert np.isnan(noise.curve.n_for(0.1))


def test_a_selected_set_gets_its_heritability_from_held_out_samples(noise):
    selected = noise.heritability.query("p == 30 and strategy == 'top-p'").iloc[0]
    assert selected["samples"] == "withheld" or selected["low"] < 0.03
    assert "h2" not in noise.model.provenance


def test_samples_that_choose_a_model_do_not_score_it(noise):
    """Each fold has a slot that is perfect there and useless elsewhere, and must not get it."""
    surface, rng = surface_of(noise), np.random.default_rng(1)
    truth = [surface.adjusted[surface.fold_of == k] for k in range(5)]
    results = {
        k: [{"genetic": y if j == k else rng.standard_normal(y.size)} for j, y in enumerate(truth)]
        for k in range(5)
    }
    choice = replace(surface, results=results).choose(list(results))
    assert abs(np.corrcoef(choice.genetic, surface.adjusted)[0, 1]) < 0.15


def test_predictions_are_rescaled_only_when_the_tuning_slope_excludes_one(sparse):
    table = sparse.phenotypes
    surface = surface_of(wgr.cv(sparse.cohort, table["trait"], top=[50], iterations=200))
    slopes = {slot.cell.model: surface.choose([slot]).slope for slot in surface.results}
    assert slopes["bayesb"] == 1
    assert slopes["score"] < 0.6


def test_accuracy_is_labelled_and_the_choice_is_refitted_on_everyone(sparse):
    table = sparse.phenotypes
    y = (table["trait"] + 10 * (table["sex"] == "M")).mask(table.index < 100)
    study = wgr.run(sparse.cohort, y, covariates=table[["age", "sex"]], test_size=500, **SMALL)
    accuracy = {name: own["r2"] for name, own in study.summary["accuracy"].items()}
    assert 0.9 < accuracy["covariates"] < accuracy["full"]
    assert 0.35 < accuracy["genotypes"] < 0.6
    assert study.points["r2"].max() < 0.6
    assert study.model.provenance["n_samples"] == 1400
    assert list(study.predictions["IID"]) == list(table["IID"][:100])
    assert study.predictions["genetic"].corr(table["genetic"]) > 0.9


def test_duplicates_cannot_predict_each_other():
    copies = wgr.simulate(samples=250, variants=1500, seed=3).cohort.to_numpy()
    y = np.random.default_rng(0).standard_normal(250)
    twice = wgr.Cohort.from_array(np.tile(copies, (2, 1)))
    result = wgr.cv(twice, np.tile(y, 2), models=["brr"], iterations=100)
    folds = result.held_out["fold"].to_numpy()
    np.testing.assert_array_equal(folds[:250], folds[250:])
    assert result.accuracy["r2"].max() < 0.05


def test_a_related_cohort_also_gets_accuracy_in_new_families():
    rng = np.random.default_rng(4)
    families = np.repeat(np.arange(40), 15)
    parents = rng.binomial(2, 0.4, (2, 40, 600))
    cohort = wgr.Cohort.from_array(rng.binomial(1, parents[:, families] / 2).sum(axis=0))
    y = 2 * rng.standard_normal(40)[families] + rng.standard_normal(600)
    options = {"models": ["brr"], "top": ["all"], "halvings": 0, "iterations": 100}
    for given in ({}, {"group": pd.Series(families, name="family")}):
        groups = wgr.run(cohort, y, **options, **given).summary["groups"]
        assert groups["with_relatives"]["r2"] > 0.6
        assert groups["new_groups"]["r2"] < 0.3
    assert groups["group_means"]["r2"] > groups["with_relatives"]["r2"]

    named = wgr.Cohort.from_array(cohort.to_numpy(), pd.DataFrame({"FID": families.astype(str)}))
    groups = wgr.run(named, y, **options).summary["groups"]
    assert (groups["source"], groups["n_groups"]) == ("FID", 40)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    wgr.simulate(samples=900, variants=300, missing=0.25, second_samples=400, seed=5).save(folder)
    table = pd.read_csv(folder / "pheno.tsv", sep="\t")
    table.assign(cage=[f"cage{i // 5}x" for i in range(900)]).to_csv(
        folder / "more.tsv", sep="\t", index=False
    )
    return folder


def arguments(folder, out, *more):
    data = ["--bfile", folder / "cohort", "--pheno", folder / "more.tsv", "--trait", "trait"]
    grid = ["--models", "bayesb", "--top", "50,all", "--halvings", 2, "--iterations", 60]
    return ["run", *map(str, [*data, *grid, "--test-size", 300, "--out", out, *more])]


def test_default_qc_keeps_badly_called_variants_and_a_drastic_filter_stops(
    folder, tmp_path, capsys
):
    assert main(arguments(folder, tmp_path / "out", "--geno", 0.03)) == 2
    assert "--confirm-loss" in capsys.readouterr().err
    assert main(arguments(folder, tmp_path / "out", "--dry-run")) == 0
    assert "fit bayesb      510       300" in " ".join(capsys.readouterr().out.splitlines())
    assert not (tmp_path / "out").exists()


def test_the_model_and_report_hold_no_individual_and_the_study_file_repeats_the_run(
    folder, tmp_path
):
    out, again = tmp_path / "out", tmp_path / "again"
    assert main(arguments(folder, out, "--random", "cage", "--by", "sex")) == 0
    texts = [out / "report.html", out / "model/model.json", out / "model/effects.tsv"]
    public = "".join(path.read_text(encoding="utf-8") for path in texts)
    words = "".join(part.partition('"')[2] for part in f'"{public}'.split("base64,"))
    assert "cage7x" not in words
    assert "P123" not in words
    assert 'src="http' not in public
    assert set(pd.read_csv(out / "subgroups.tsv", sep="\t")["group"]) == {"F", "M"}

    points, forecast = (
        pd.read_csv(out / f"{name}.tsv", sep="\t") for name in ("points", "forecast")
    )
    assert list(points.columns[:7]) == ["design", "model", "strategy", "p", "n", "replicate", "r2"]
    assert set(points["design"]) == {"fixed", "reselect"}
    assert {1020, 2040, np.inf} <= set(forecast.query("curve == 'anchored'")["n"])
    assert main(["run", str(out / "study.toml"), "--out", str(again), "--threads", "1"]) == 0
    for name in ("points.tsv", "forecast.tsv", "model/effects.tsv"):
        assert (out / name).read_bytes() == (again / name).read_bytes()


def test_an_outside_cohort_restricts_training_and_is_never_the_study_itself(
    folder, tmp_path, capsys
):
    outside = [
        "--validation-bfile",
        folder / "second",
        "--validation-pheno",
        folder / "second_pheno.tsv",
    ]
    assert main(arguments(folder, tmp_path / "out", *outside)) == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["n_variants"] < 290
    assert summary["validation"][0]["n"] == 400
    assert summary["validation"][0]["low"] > 0.1
    assert main(arguments(folder, tmp_path / "same", "--validation-bfile", folder / "cohort")) == 2
    assert "Every validation sample" in capsys.readouterr().err


def test_every_mistake_in_a_study_file_is_reported_at_once(tmp_path, capsys):
    path = tmp_path / "study.toml"
    path.write_text('[qc]\nmaf = 2\n[grid]\nmodels = ["bayesz"]\nhalving = 3\n[split]\nfolds = 1\n')
    assert main(["run", str(path)]) == 2
    message = capsys.readouterr().err
    for part in ("maf = 2", "'bayesz' is not a model", "Did you mean halvings?", "folds = 1"):
        assert part in message
