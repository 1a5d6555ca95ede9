"""Unusual studies and fits say what was really done."""

import numpy as np
import pandas as pd
import pytest

import wgr
from wgr.cli import main
from wgr.report.study import methods
from wgr.study.design import Cell, Slot

SMALL = {"models": ["brr"], "top": ["all"], "halvings": 0, "iterations": 20}


@pytest.fixture(scope="module")
def data():
    simulated = wgr.simulate(samples=300, variants=120, causal=0.1, seed=1)
    return simulated.cohort, simulated.phenotypes["trait"]


@pytest.mark.parametrize("most", [50, 400])
def test_a_given_burn_in_is_what_is_discarded(data, most):
    summary = wgr.fit(*data, burn_in=5, max_iterations=most).summary
    assert summary["burn_in"] == 5


def test_a_given_split_is_not_taken_for_one_among_or_between_families():
    rng = np.random.default_rng(4)
    families = np.repeat(np.arange(20), 12)
    parents = rng.binomial(2, 0.4, (2, 20, 400))
    cohort = wgr.Cohort.from_array(rng.binomial(1, parents[:, families] / 2).sum(axis=0))
    y = 2 * rng.standard_normal(20)[families] + rng.standard_normal(240)
    across = {"fold_column": pd.Series(np.arange(240) % 3, name="fold")}
    by_family = {"fold_column": pd.Series(families % 3, name="fold")}
    for given in (across | {"group": pd.Series(families, name="family")}, by_family):
        summary = wgr.run(cohort, y, **SMALL, **given).summary
        assert summary["groups"]["with_relatives"]["r2"] > 0.5
        assert summary["groups"]["new_groups"]["r2"] < 0.3
        assert summary["split_by"] == "fold_column"


def test_a_model_with_sets_has_sets_even_with_one_number_of_variants(data):
    result = wgr.cv(*data, models=["brr", "brr-sets"], iterations=20)
    task = result._found.surface.folds[0].task(Slot(Cell("brr-sets")))
    assert task.specification.sets.nunique() == 4
    assert result.accuracy["r2"].nunique() == 2


def test_a_strategy_that_runs_out_of_blocks_says_how_many_variants_it_used(data):
    result = wgr.cv(*data, models=["score"], top=[110], strategies=["top-p-LD1"])
    blocks = [np.unique(fold.blocks).size for fold in result._found.surface.folds]
    assert result.accuracy["p_used"].item() == round(np.mean(blocks)) < 110
    assert f"top-p-LD1 allows (about {round(np.mean(blocks))})" in repr(result)


def test_without_tuning_samples_no_choice_is_claimed(data):
    options = SMALL | {"top": [20, "all"], "halvings": 1, "designs": ["reselect"]}
    result = wgr.run(*data, **options, test_size=60, tune_size=0)
    assert "no tuning samples" in repr(result)
    assert "choosing" not in methods(result.summary, result._found.surface.setup.settings)
    assert "The saved model's chains had not converged" in repr(result)
    with pytest.raises(wgr.InputError, match="no fixed curves"):
        result.plot("fixed")


def test_a_handful_of_cases_brings_a_caution(data):
    cohort, y = data
    few, many = (wgr.cv(cohort, (y.rank() <= n) * 1, models=["score"]) for n in (4, 100))
    assert "hold 4 case(s) and 296 control(s)" in repr(few)
    assert "case(s)" not in repr(many)


def test_a_binary_trait_with_repeated_records_is_scored_as_with_one(data):
    cohort, y = data
    status = pd.Series((y > y.median()).to_numpy() * 1, cohort.samples["IID"])
    options = {"models": ["score"], "top": [20], "test_size": 100, "repeated": True}
    once, twice = (wgr.cv(cohort, own, **options) for own in (status, status.iloc[np.r_[:300, :9]]))
    assert twice.summary["scale"] == "liability"
    for name in ("auc", "slope"):
        assert twice.accuracy[name].item() == pytest.approx(once.accuracy[name].item(), rel=0.25)


def test_records_without_a_subgroup_stay_in_the_study(tmp_path):
    data = wgr.simulate(samples=200, variants=50, seed=1)
    data.save(tmp_path)
    table = data.phenotypes.assign(site=["north", None] * 100)
    table.to_csv(tmp_path / "sites.tsv", sep="\t", index=False)
    files = [
        "--bfile",
        f"{tmp_path}/cohort",
        "--pheno",
        f"{tmp_path}/sites.tsv",
        "--trait",
        "trait",
    ]
    assert main(["cv", *files, "--models", "score", "--by", "site", "--out", f"{tmp_path}/cv"]) == 0
    sizes = pd.read_csv(tmp_path / "cv/subgroups.tsv", sep="\t").set_index("group")["n"]
    assert sizes.to_dict() == {"north": 100, "unknown": 100}
    result = wgr.cv(data.cohort, table["trait"], models=["score"], by=table["site"])
    assert result.summary["n_samples"] == 200


def test_an_endless_grid_is_refused_before_it_starts():
    data = wgr.simulate(samples=900, variants=200, seed=1)
    with pytest.raises(wgr.InputError, match="exceed the limit of 100,000"):
        wgr.run(data.cohort, data.phenotypes["trait"], leave_one_out=True, full_grid=True)
