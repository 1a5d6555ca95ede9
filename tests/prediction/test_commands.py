import json

import numpy as np
import pandas as pd
import pytest
from support import random_copies

from wgr import Cohort
from wgr.cli import main
from wgr.genotypes.bed import encode
from wgr.io.plink import write_plink
from wgr.prediction.model import Model
from wgr.regression.covariates import Encoding


def wgr(line):
    return main(line.split())


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A fileset, a model with covariates, and phenotypes that it predicts with R2 near 0.5."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    copies = random_copies(300, 30, 0.05, rng)
    cohort = Cohort.from_array(copies, pd.DataFrame({"IID": [f"person{i}" for i in range(300)]}))
    write_plink("cohort", cohort.samples, cohort.variants, [encode(copies)])
    effects = cohort.variants.assign(
        frequency=cohort.counts().means / 2, effect=rng.normal(size=30)
    )
    table = cohort.samples.assign(age=rng.normal(50, 5, 300), centre=rng.choice(["01", "02"], 300))
    encoding = Encoding.learn(table[["age", "centre"]])
    model = Model("<b>y", effects, encoding, np.array([1, 0.1, 2]))
    model.write("model")
    expected = model.predict(cohort, table)
    y = expected["predicted"] + rng.normal(size=300) * expected["predicted"].std()
    table = table.assign(**{"<b>y": y, "ill": (y > y.median()) * 1})
    table[::-1].to_csv("pheno.tsv", sep="\t", index=False)
    return expected


def test_predict_reads_the_models_own_covariates_and_its_export_scores_alike(study):
    options = "--bfile cohort --model model --score model/score.txt.gz --pheno pheno.tsv --out p"
    assert wgr(f"predict {options}") == 0
    table = pd.read_csv("p/predictions.tsv", sep="\t")
    np.testing.assert_allclose(table["predicted:<b>y"], study["predicted"], atol=1e-9)
    np.testing.assert_allclose(table["genetic:<b>y_2"], study["genetic"], atol=1e-9)
    counts = pd.read_csv("p/matching.tsv", sep="\t").groupby("kind")["variants"].sum()
    assert (counts["matched"], counts["lost"]) == (60, 0)


@pytest.mark.parametrize("trait", ["<b>y", "ill"])
def test_evaluate_reports_on_predictions_without_naming_anyone(study, tmp_path, trait):
    assert wgr("predict --bfile cohort --model model --covar pheno.tsv --out p") == 0
    options = f"--pheno pheno.tsv --trait {trait} --covar-names age --by centre --out e"
    assert wgr(f"evaluate --predictions p/predictions.tsv {options}") == 0
    summary = json.loads((tmp_path / "e/summary.json").read_text())
    y = pd.read_csv("pheno.tsv", sep="\t")[trait][::-1]
    r2 = summary["scores"]["genetic"]["score_alone"]["r2"]
    assert r2["low"] < r2["value"] == pytest.approx(np.corrcoef(y, study["genetic"])[0, 1] ** 2)
    page = (tmp_path / "e/report.html").read_text()
    assert "What the score adds" in page
    assert "person1" not in page
    assert "<b>y" not in page


def test_the_columns_of_predictions_are_known_in_any_case(study, tmp_path):
    study.assign(genetic_low=0).rename(columns=str.upper).to_csv("loud.csv", index=False)
    assert wgr("evaluate --predictions loud.csv --pheno pheno.tsv --trait <b>y --out e") == 0
    scores = json.loads((tmp_path / "e/summary.json").read_text())["scores"]
    assert {name: list(own) for name, own in scores.items()} == {
        "GENETIC": ["score_alone", "as_predicted"]
    }


def test_predictions_without_rows_are_named(study, tmp_path, capsys):
    (tmp_path / "bare.tsv").write_text("IID\tscore\n")
    assert wgr("evaluate --predictions bare.tsv --pheno pheno.tsv --trait ill") == 2
    assert "bare.tsv has no rows" in capsys.readouterr().err


def test_two_predictions_for_one_person_are_refused(study, tmp_path, capsys):
    (tmp_path / "twice.tsv").write_text("IID\tscore\nperson1\t1\nperson1\t2\n")
    assert wgr("evaluate --predictions twice.tsv --pheno pheno.tsv --trait ill") == 2
    assert "line 3, column IID: 'person1' comes again" in capsys.readouterr().err


def test_predict_with_nothing_to_score_with_is_a_users_mistake(study, capsys):
    assert wgr("predict --bfile cohort --out p") == 2
    assert "--model or --score" in capsys.readouterr().err
