"""What every public function has in common."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import wgr

SHORT = {"iterations": 40, "chains": 2}
POINTS = pd.DataFrame({"n": [1e3, 2e3, 4e3, 8e3], "r2": [0.05, 0.09, 0.15, 0.22]})


def weights_of(X):
    return wgr.as_cohort(X).variants.assign(effect=0.1, frequency=0.5)


ON_GENOTYPES = {
    "qc": lambda X, y, **more: wgr.qc(X, y, **{"maf": 0.05} | more),
    "gwas": wgr.gwas,
    "select": lambda X, y, **more: wgr.select(X, wgr.gwas(X, y), top=9, ld_r2=0.5, **more),
    "fit": lambda X, y, **more: wgr.fit(X, y, prior="brr", **SHORT, **more),
    "heritability": lambda X, y, **more: wgr.heritability(X, y, **SHORT, **more),
    "predict": lambda X, y, **more: wgr.predict(X, weights_of(X), min_match=1, **more),
}
CALLS = ON_GENOTYPES | {
    "evaluate": lambda X, y, **more: wgr.evaluate(y + y[::-1], y, resamples=100, **more),
    "simulate": lambda X, y, **more: wgr.simulate(samples=50, variants=40, **more),
    "curve": lambda X, y: wgr.curve(POINTS, h2=0.5),
    "project_joint": lambda X, y: wgr.project_joint(markers=1e4, h2=0.5, n=1e4),
}


def test_every_public_name_loads_and_none_loads_early():
    assert all(callable(getattr(wgr, name)) for name in wgr.__all__)
    code = "import sys, wgr; sys.exit('numpy' in sys.modules or 'fit' not in dir(wgr))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", CALLS)
def test_a_result_reads_draws_and_saves(name, study, tmp_path):
    result = CALLS[name](study[0], study[1]["trait"].to_numpy())
    assert type(result).__name__ in wgr.__all__
    assert len(repr(result)) < 1000
    result.plot().savefig(io.BytesIO(), dpi=20)
    result.save(tmp_path / "out")
    assert list((tmp_path / "out").glob("*.tsv"))


@pytest.mark.parametrize("name", ON_GENOTYPES)
def test_an_array_serves_for_a_cohort_on_any_number_of_threads(name, study):
    cohort, y = study[0], study[1]["trait"].to_numpy()
    one, two = CALLS[name](cohort.to_numpy(), y, threads=1), CALLS[name](cohort, y, threads=2)
    assert repr(one) == repr(two)


@pytest.mark.parametrize("name", [*ON_GENOTYPES, "evaluate", "simulate"])
def test_no_threads_is_a_mistake(name, study):
    with pytest.raises(wgr.InputError, match="threads = 0"):
        CALLS[name](study[0], study[1]["trait"].to_numpy(), threads=0)


@pytest.mark.parametrize("name", ["qc", "fit", "evaluate", "simulate"])
@pytest.mark.parametrize(("given", "message"), [({"seed": -1}, "seed"), ({"mfa": 1}, "mfa is not")])
def test_a_wrong_setting_is_named(name, given, message, study):
    with pytest.raises(wgr.InputError, match=message):
        CALLS[name](study[0], study[1]["trait"].to_numpy(), **given)


def test_covariates_follow_their_ids_in_training_and_in_prediction(study):
    cohort, table = study
    shuffled = table.sample(frac=1, random_state=0)
    fit = wgr.fit(cohort, shuffled["trait"], covariates=table["age"].iloc[::-1], **SHORT)
    forms = shuffled["age"], shuffled.reset_index(), {"age": table["age"].to_numpy()}
    for covariates in forms:
        alone = fit.model.predict(cohort, covariates)
        assert alone.equals(wgr.predict(cohort, fit.model, covariates=covariates).predictions)
        np.testing.assert_allclose(alone["predicted"], fit.fitted["predicted"], atol=1e-6)


def test_evaluation_pairs_scores_with_the_trait_by_id_or_else_by_position(study):
    table = study[1]
    score, y = table["genetic"], table["trait"]
    numbered = y.set_axis(pd.Index(np.arange(1, len(y) + 1), name="IID"))
    pairs = [(score.iloc[::-1], y), (score.reset_index(), y.iloc[::-1]), (score.values, numbered)]
    for predictions, trait in pairs:
        found = wgr.evaluate(predictions, trait, resamples=100).accuracy.query("measure == 'r2'")
        assert found["value"].item() == pytest.approx(score.corr(y) ** 2)
    with pytest.raises(wgr.InputError, match="ids or row numbers"):
        wgr.evaluate(score.reset_index(drop=True).iloc[::-1], y)
    by_sex = wgr.evaluate(score, y, by=table["sex"].iloc[::-1], resamples=100).subgroups
    women = table[table["sex"] == "F"]
    found = by_sex.query("group == 'F' and measure == 'r2'")["value"].item()
    assert found == pytest.approx(women["genetic"].corr(women["trait"]) ** 2)


def test_sets_and_p_values_follow_their_variants_ids(study):
    cohort, table = study
    ids = cohort.variants["id"]
    sets = pd.Series(np.where(ids.index < 100, "first", "rest"), ids).iloc[::-1]
    effects = wgr.fit(cohort, table["trait"], sets=sets, **SHORT).model.effects
    assert effects["set"].tolist() == ["first"] * 100 + ["rest"] * 200
    p_values = pd.Series(np.linspace(0.001, 1, 300), ids).iloc[::-1]
    assert wgr.select(cohort, p_values, top=3).variants["id"].tolist() == ids[:3].tolist()


def test_a_bare_array_that_lost_a_column_is_not_scored(study):
    copies, y = study[0].to_numpy(), study[1]["trait"].to_numpy()
    fit = wgr.fit(copies, y, **SHORT)
    np.testing.assert_allclose(fit.model.predict(copies)["genetic"], fit.genetic, atol=1e-6)
    with pytest.raises(wgr.InputError, match="299 columns have no names"):
        fit.model.predict(copies[:, 1:])


def test_sets_by_rank_caution_about_heritability(study):
    fit = wgr.fit(study[0], study[1]["trait"], rank_sets=[20], **SHORT)
    assert fit.model.effects["set"].value_counts()["rank 1-20"] == 20
    assert "inflates the heritability" in fit.summary["cautions"][0]


def test_the_posterior_has_a_row_for_each_chain(study):
    fit = wgr.fit(study[0], study[1]["trait"], **SHORT)
    np.testing.assert_array_equal(fit.posterior()["h2"][1], fit.trace.query("chain == 2")["h2"])
