"""The published designs, and the general settings that they are made of."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import wgr
from wgr.cli import main
from wgr.io.write import write_table
from wgr.runtime.errors import InputError
from wgr.settings.study import Study, read_options
from wgr.study.windows import _from_the_others, nearest_records, previous_values

PIPELINES = Path(__file__).parents[2] / "pipelines"


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """Run the commands at the top of a pipeline's file, with some options changed."""
    monkeypatch.chdir(tmp_path)

    def run(name, simulation, study):
        path = PIPELINES / f"{name}.toml"
        lines = [line[1:].strip() for line in path.read_text().splitlines()]
        simulate, analyse, *_ = (shlex.split(own)[1:] for own in lines if own.startswith("wgr "))
        options = dict(zip(simulate[1::2], simulate[2::2], strict=True)) | simulation
        assert not main(["simulate", *(str(word) for pair in options.items() for word in pair)])
        assert not main([analyse[0], str(path), *study.split()])
        return lambda table: pd.read_csv(tmp_path / name / f"{table}.tsv", sep="\t")

    return run


@pytest.fixture(scope="module")
def disease(tmp_path_factory):
    """Cases and controls in four given folds, and the settings that count their known variants."""
    folder = tmp_path_factory.mktemp("disease")
    data = wgr.simulate(
        samples=600, variants=300, prevalence=0.2, case_share=0.5, known=8, missing=0, seed=3
    )
    data.write(folder)
    options = {
        "fold_column": np.arange(600) % 4,
        "published": folder / "published.tsv",
        "adjust_for": "published-count",
        "allelic": True,
        "models": ["count"],
        "top": [20],
        "detailed": True,
    }
    return data, options, folder


def risk_alleles(data):
    """Each person's count of published risk alleles, and the columns of those variants."""
    variants, copies = data.cohort.variants, data.cohort.to_numpy()
    columns = pd.Index(variants["id"]).get_indexer(data.published["rsID"])
    same = variants["effect_allele"].to_numpy()[columns] == data.published["effect_allele"].values
    return np.where(same, copies[:, columns], 2 - copies[:, columns]).sum(axis=1), columns


def test_on_a_null_trait_training_auc_climbs_to_one_and_test_auc_stays_at_a_half():
    data = wgr.simulate(samples=1500, variants=12_000, h2=0, prevalence=0.5, ld_length=0, seed=1)
    options = {"models": "count,score", "top": "10,100,1000,all", "allelic": True, "folds": 5}
    found = wgr.cv(data.cohort, data.phenotypes["trait"], detailed=True, **options)
    for model in ("count", "score"):
        own = found.full_models[found.full_models["model"] == model].sort_values("p")
        assert own["train_auc"].is_monotonic_increasing
        assert own["train_auc"].iloc[0] < 0.7 and own["train_auc"].iloc[-1] > 0.99
        # Each pair of folds trains on the other, which doubles the variance of a test AUC.
        assert np.abs(own["test_auc"] - 0.5).max() < 3 * np.sqrt(2 / (3 * 1500))
    assert 0.35 < found.folds["p_value"].mean() < 0.65


def test_a_fold_of_the_counting_design_equals_its_plain_twin(disease):
    data, options, _ = disease
    y, copies = data.phenotypes["trait"].to_numpy(), data.cohort.to_numpy()
    found = wgr.cv(data.cohort, y, **options).folds.query("fold == 1 and model == 'count'")

    test = options["fold_column"] == 0
    known, columns = risk_alleles(data)
    others = np.delete(copies, columns, axis=1)
    alleles = np.concatenate([others[~test] > 0, others[~test] > 1])
    r = np.array([np.corrcoef(own, np.tile(y[~test], 2))[0, 1] for own in alleles.T])
    top = np.argsort(-np.abs(r))[:20]
    scores = stats.zscore(np.c_[known, others[:, top] @ np.sign(r[top])])
    logistic = LogisticRegression(C=1e12, tol=1e-10)
    risks = logistic.fit(scores[~test], y[~test]).decision_function(scores)
    for name, own in (("train_auc", ~test), ("test_auc", test)):
        assert found[name].item() == pytest.approx(roc_auc_score(y[own], risks[own]), abs=1e-3)

    def log_likelihood(X):
        return logistic.fit(X, y[test]).predict_log_proba(X)[np.arange(len(X)), y[test]].sum()

    gain = log_likelihood(scores[test]) - log_likelihood(scores[test, :1])
    assert found["p_value"].item() == pytest.approx(stats.chi2.sf(2 * gain, 1), rel=1e-3)


def test_held_out_people_touch_nothing_upstream(disease):
    """Changing their traits, ages and genotypes leaves every training figure as it was."""
    data, options, folder = disease
    options = options | {"models": ["count", "score", "brr"], "iterations": 20, "sine": ["age"]}
    options |= {"prune": 0.2, "priority": folder / "known.txt", "refit_score": True}
    test, rng = options["fold_column"] == 0, np.random.default_rng(0)
    table, copies = data.phenotypes.copy(), data.cohort.to_numpy()

    def training():
        cohort = wgr.Cohort.from_array(copies, data.cohort.samples, data.cohort.variants)
        folds = wgr.cv(cohort, table["trait"], covariates=table[["age"]], **options).folds
        return folds.pivot(index="fold", columns="model", values="train_auc")

    before = training()
    table.loc[test, "trait"] = rng.permutation(table.loc[test, "trait"])
    table.loc[test, "age"] += 30
    copies[test] = rng.binomial(2, 0.5, copies[test].shape)
    after = training()
    pd.testing.assert_series_equal(before.loc[1], after.loc[1], check_exact=True)
    assert (before.loc[2] != after.loc[2]).all()


def test_pruning_keeps_the_priority_list_first(tmp_path):
    rng = np.random.default_rng(0)
    rare = rng.binomial(2, 0.2, (300, 10))
    common = np.minimum(rare + (rng.random(rare.shape) < 0.05), 2)
    places = {"chromosome": "1", "position": np.tile(np.arange(1, 11) * 10**6, 2)}
    cohort = wgr.Cohort.from_array(np.c_[rare, common], variants=pd.DataFrame(places))
    (tmp_path / "first.txt").write_text("v1\nv2\n")
    options = {"models": "score", "halvings": 0, "prune": 0.2, "priority": tmp_path / "first.txt"}
    study = wgr.run(cohort, rare.sum(axis=1) + rng.normal(size=300), top="all", **options)
    assert list(study.model.effects["id"]) == ["v1", "v2", *(f"v{j}" for j in range(13, 21))]


def test_published_weights_follow_their_allele(disease, tmp_path):
    data, options, folder = disease
    swapped = data.published.rename(
        columns={"effect_allele": "other_allele", "other_allele": "effect_allele"}
    )
    swapped = swapped.assign(effect_weight=-swapped["effect_weight"])
    write_table(pd.concat([swapped[:4], data.published[4:]]), tmp_path / "mixed.tsv")
    y, test = data.phenotypes["liability"], options["fold_column"] == 0
    expected = wgr.predict(data.cohort, folder / "published.tsv").predictions["genetic"]
    shared = {"published": tmp_path / "mixed.tsv", "fold_column": options["fold_column"]}
    for model, score in (("published", expected), ("published-count", risk_alleles(data)[0])):
        genetic = wgr.cv(data.cohort, y, models=model, **shared).held_out["genetic"]
        assert np.corrcoef(genetic[test], score[test])[0, 1] > 0.99999


@pytest.mark.parametrize("model", ["count", "brr"])
def test_the_saved_model_holds_the_known_score_as_effects(disease, tmp_path, model):
    data, options, _ = disease
    options = options | {"models": model, "halvings": 0, "iterations": 60, "draws": 5}
    y = data.phenotypes["liability"]
    wgr.run(data.cohort, y, **options | {"allelic": False}).model.save(tmp_path / "saved")
    saved = wgr.Model.load(tmp_path / "saved")
    known = saved.effects[saved.effects["id"].isin(data.published["rsID"])]
    assert len(saved.effects) == 28 and known["effect"].abs().nunique() == 1
    predicted = saved.predict(data.cohort)["predicted"]
    assert predicted.mean() == pytest.approx(y.mean(), abs=0.02)
    assert np.corrcoef(predicted, y)[0, 1] > np.corrcoef(risk_alleles(data)[0], y)[0, 1] > 0.3


def test_windows_take_each_persons_nearest_record_and_the_one_before():
    people, ages = np.array([0, 0, 0, 1, 1, 2]), np.array([21.0, 8, 18, 19, 19, 30])
    earlier = previous_values(people, ages, np.arange(6.0))
    np.testing.assert_array_equal(earlier, [2, np.nan, 1, np.nan, np.nan, np.nan])
    distances = np.abs(ages - 20)
    assert list(nearest_records(people, distances, distances <= 2.5)) == [0, 3]


def test_a_windows_regression_leaves_each_person_out():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 3)), rng.normal(size=30)
    expected = cross_val_predict(LinearRegression(), X, y, cv=LeaveOneOut())
    np.testing.assert_allclose(_from_the_others(X, y), expected)


def test_machiela_pipeline_overfits_in_training_and_not_in_the_test(shipped):
    table = shipped("machiela2011", {"--samples": 600, "--variants": 8000}, "--top 10,1000")
    full = table("full_models").set_index(["model", "p"])
    assert len(table("folds")) == 10 * len(full) == 50
    assert list(table("qc")["filter"][-2:]) == ["prune", "adjust-for"]
    for model in ("count", "score"):
        assert full.loc[(model, 1000), "train_auc"] > 0.99
        assert full.loc[(model, 1000), "test_auc"] < full.loc[("covariates", 0), "test_auc"]


def test_wineinger_pipeline_finds_the_sine_the_score_and_the_previous_record(shipped):
    small = {"--samples": 200, "--variants": 40, "--known": 12, "--h2": 0.4}
    table = shipped("wineinger2013", small, "--folds 4 --iterations 100")
    full, windows = table("full_models"), table("windows").query("model == 'published'")
    assert full.groupby("strategy").size().to_dict() == {
        "none": 1,
        "top-p": 3,
        "known": 3,
        "published": 1,
    }
    assert (full["gain_low"][1:] > 0).all()
    assert (table("shapes").eval("aic_line - aic_sine") > 10).all()
    by_history = windows.groupby("previous")[["r2_without", "gain"]].mean()
    assert by_history["r2_without"].is_monotonic_increasing
    assert by_history["gain"].is_monotonic_decreasing
    assert len(windows) == 8 and len(table("gwas")) == 40
    assert "Accuracy by age" in Path("wineinger2013/report.html").read_text(encoding="utf-8")


def test_leaving_one_out_reports_no_single_persons_accuracy():
    data = wgr.simulate(samples=40, variants=100, records=3, ld_length=0, seed=1)
    y = data.phenotypes.set_index("IID")["trait"]
    options = {"repeated": True, "leave_one_out": True, "models": "count", "detailed": True}
    found = wgr.cv(data.cohort, y, **options)
    assert found.folds is None and found.full_models["r2"][0] == 0
    assert (found.held_out.groupby("fold")["IID"].nunique() == 1).all()


def test_kim_pipeline_halves_its_training_set_into_every_part(shipped):
    small = "--top 50,100 --max-relatedness 0.9 --iterations 12 --halvings 2"
    table = shipped("kim2017", {"--samples": 300, "--variants": 400}, small)
    assert table("points").query("p == 50").groupby("n").size().tolist() == [4, 2, 1]
    assert table("accuracy")["model"].nunique() == 4
    settings = Study.of(read_options(PIPELINES / "kim2017.toml"))
    assert settings.split.test_size * 102_221 == pytest.approx(22_221, abs=0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "published"}, "needs a file of weights"),
        ({"published": "a.tsv"}, "either in models or in adjust_for"),
        ({"priority": "a.txt"}, "priority needs prune"),
        ({"windows": [10]}, "windows needs by"),
        ({"lists": ["a/own.txt", "b/own.txt"]}, "is taken by another list"),
        ({"sine": ["sex"]}, "numeric covariates are: age"),
        ({"by": ["x"] * 600, "windows": [1], "window_width": 1}, "Windows need numbers"),
    ],
)
def test_mistakes_are_named(disease, options, message):
    table = disease[0].phenotypes
    with pytest.raises(InputError, match=message):
        wgr.cv(disease[0].cohort, table["trait"], covariates=table[["age", "sex"]], **options)
