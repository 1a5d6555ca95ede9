import gzip
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from support import random_copies

from wgr import Cohort, InputError
from wgr.io.scores import read_scores
from wgr.prediction.matching import identify_variants
from wgr.prediction.model import Model
from wgr.regression.covariates import Encoding
from wgr.runtime.threads import limit_threads


def make_cohort(n=60, p=40, **variants):
    copies = random_copies(n, p, 0.1, np.random.default_rng(0))
    columns = {"chromosome": "1", "position": np.arange(1, p + 1), "other_allele": "G"}
    return Cohort.from_array(copies, variants=pd.DataFrame(columns | variants, index=range(p)))


def make_model(cohort, **fields):
    rng, p = np.random.default_rng(1), cohort.shape[1]
    effects = identify_variants(cohort).assign(frequency=rng.random(p), effect=rng.normal(size=p))
    return Model("height", effects, **fields)


def by_hand(model, cohort):
    copies = cohort.to_numpy()
    filled = np.where(np.isnan(copies), 2 * model.effects["frequency"], copies)
    return pytest.approx(filled @ model.effects["effect"].to_numpy(), abs=1e-6)


def genetic(model, cohort):
    return model.predict(cohort)["genetic"].to_numpy()


def test_a_missing_call_adds_twice_the_training_frequency_whoever_else_is_scored():
    cohort = Cohort.from_array(np.array([[np.nan], [2], [2], [0]]))
    model = Model("y", cohort.variants.assign(frequency=0.4, effect=1.0))
    assert genetic(model, cohort) == pytest.approx([0.8, 2, 2, 0])
    assert genetic(model, cohort[:1]) == pytest.approx([0.8])


def test_swapping_flipping_renaming_and_reordering_the_target_changes_no_prediction():
    cohort = make_cohort()
    model, rng = make_model(cohort), np.random.default_rng(2)
    swap, flip = rng.random((2, 40)) < 0.5
    first, second = np.where(flip, "t", "a"), np.where(flip, "c", "g")
    variants = cohort.variants.assign(
        chromosome="chr1",
        id=".",
        effect_allele=np.where(swap, second, first),
        other_allele=np.where(swap, first, second),
    )
    copies = cohort.to_numpy()
    target = Cohort.from_array(np.where(swap, 2 - copies, copies), variants=variants)
    assert genetic(model, target[::-1, rng.permutation(40)])[::-1] == by_hand(model, cohort)


def test_an_absent_variant_counts_as_missing_in_everyone():
    cohort = make_cohort()
    model, copies = make_model(cohort), cohort.to_numpy()
    copies[:, :3] = np.nan
    assert genetic(model, cohort[:, 3:]) == by_hand(model, Cohort.from_array(copies))


def test_losing_many_variants_or_much_of_the_weight_stops_with_the_reason():
    cohort = make_cohort()
    model = make_model(cohort)
    with pytest.raises(InputError, match=r"10 of 40 .* 75.0% of the variants .* genome build"):
        model.predict(cohort[:, :10])
    model.effects.loc[0, ["effect", "frequency"]] = 100, 0.5
    with pytest.raises(InputError, match=r"99\.\d% of the weight .* omissions: v1 \(99"):
        model.predict(cohort[:, 1:])


def test_scores_over_many_batches_do_not_depend_on_the_threads():
    cohort = make_cohort(30, 30_000)
    model, results = make_model(cohort), []
    for threads in (1, 2):
        with limit_threads(threads):
            results.append(genetic(model, cohort))
    assert np.array_equal(*results)
    assert results[0] == by_hand(model, cohort)


@pytest.mark.parametrize(
    "variants",
    [
        {"id": "."},
        {"id": "rs1"},
        {"id": "NA", "effect_allele": "ACGT", "other_allele": "A"},
        {"effect_allele": "0"},
        {"effect_allele": "1", "other_allele": "2", "id": [f"{j:03}" for j in range(40)]},
        {"effect_allele": "D", "other_allele": "d", "id": [f'"a#{j}' for j in range(40)]},
        {"chromosome": "0", "position": 0, "effect_allele": "P", "other_allele": "A"},
        {"chromosome": "0", "position": 0, "id": ".", "other_allele": "B"},
    ],
)
def test_a_saved_model_of_some_variants_scores_its_own_fileset_exactly(variants, tmp_path):
    cohort = make_cohort(**variants)
    model = make_model(cohort[:, ::-3])
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path)
    for column in model.effects:
        assert loaded.effects[column].tolist() == model.effects[column].tolist()
    assert genetic(loaded, cohort) == by_hand(model, cohort[:, ::-3])


labels = st.text("aA01.#,;:\"'-é", min_size=1, max_size=4) | st.sampled_from(["NA", "nan"])
finite = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.text('y #=\t\r\n"<é', min_size=1, max_size=6),
    st.lists(st.tuples(labels, labels, st.floats(0, 1), finite), min_size=1, max_size=4),
)
def test_any_names_and_numbers_survive_saving_and_add_no_row_to_the_export(
    tmp_path_factory, trait, rows
):
    effects = pd.DataFrame(rows, columns=["id", "effect_allele", "frequency", "effect"])
    effects = effects.assign(chromosome="1", position=range(1, len(rows) + 1), other_allele="G")
    folder = tmp_path_factory.mktemp("model")
    Model(trait, effects).write(folder)
    loaded = Model.load(folder)
    assert loaded.trait == trait
    assert loaded.effects[list(effects)].to_dict("list") == effects.to_dict("list")
    (export,) = read_scores(folder / "score.txt.gz").values()
    assert export["effect"].tolist() == effects["effect"].tolist()


def test_line_breaks_in_a_variants_name_read_back_as_they_were(tmp_path):
    names = ["a\rb", "c\r\nd", "e\nf"]
    Model("height", make_model(make_cohort(p=3)).effects.assign(id=names)).write(tmp_path)
    assert Model.load(tmp_path).effects["id"].tolist() == names


def test_an_unknown_allele_is_saved_blank_and_an_unknown_number_reads_back(tmp_path):
    effects = make_model(make_cohort(p=2)).effects.assign(other_allele=["G", None])
    Model("height", effects).write(tmp_path)
    loaded = Model.load(tmp_path).effects
    assert loaded["other_allele"].tolist() == ["G", ""]
    assert loaded["sd"].isna().all()


def test_covariates_complete_the_linear_predictor_and_the_probability():
    cohort = make_cohort(4)
    covariates = pd.DataFrame({"age": [1, 2, 4, np.nan], "sex": ["F", "M", "M", "F"]})
    model = make_model(
        cohort,
        encoding=Encoding.learn(covariates[:3]),
        coefficients=np.array([1, 0.5, -2]),
        levels=("no", "yes"),
        probit_scale=8.0,
        odds_ratio=0.25,
    )
    assert list(model.predict(cohort)) == ["FID", "IID", "genetic"]
    table = model.predict(cohort, covariates)
    np.testing.assert_allclose(
        table["predicted"] - table["genetic"], [1.5, 0, 1, np.nan], atol=1e-9
    )
    odds = 0.25 * norm.cdf(table["predicted"] / 8) / norm.sf(table["predicted"] / 8)
    np.testing.assert_allclose(table["probability"], odds / (1 + odds))


def test_draws_give_intervals_of_the_centred_genotypes():
    cohort = make_cohort()
    model = make_model(cohort)
    effects, means = model.effects["effect"].to_numpy(), 2 * model.effects["frequency"].to_numpy()
    draws = np.random.default_rng(3).normal(effects, 0.2, (50, 40)).astype(np.float32)
    centred = np.nan_to_num(cohort.to_numpy() - means)
    expected = np.quantile(centred @ draws.T, [0.025, 0.975], axis=1).T + means @ effects
    swapped = cohort.variants.assign(effect_allele="G", other_allele="A")
    target = Cohort.from_array(2 - cohort.to_numpy(), variants=swapped)[:, ::-1]
    table = replace(model, draws=draws).predict(target)
    np.testing.assert_allclose(table[["genetic_low", "genetic_high"]], expected, atol=1e-6)


def test_a_fit_that_did_not_converge_says_so_everywhere(tmp_path, caplog):
    cohort = make_cohort()
    model = replace(make_model(cohort, provenance={"converged": False}), trait="a\nrs1\t1")
    model.write(tmp_path)
    assert json.loads((tmp_path / "model.json").read_text())["converged"] is False
    lines = gzip.decompress((tmp_path / "score.txt.gz").read_bytes()).decode().splitlines()
    assert "did not converge" in lines[-42]
    assert all(line.startswith("#") for line in lines[:-41])
    Model.load(tmp_path).predict(cohort)
    assert "did not converge" in caplog.text


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("model.json", '"format_version": 1', '"format_version": 2', "format_version 2"),
        ("model.json", '"n_variants": 40', '"n_variants": 41', "40 variants, and model.json says"),
        ("model.json", '"trait"', '"tr', "model.json is damaged"),
        ("model.json", '"n_draws": 0', '"n_draws": 5', "draws.npy is damaged"),
        ("effects.tsv", "\teffect\t", "\tbeta\t", "lack the columns effect"),
        ("effects.tsv", "\tG\t0.", "\tG\t7.", "from 0 to 1"),
        ("effects.tsv", "\tG\t0.", "\tG\tx", "effects.tsv is damaged"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, file, old, new, message):
    make_model(make_cohort()).write(tmp_path)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Model.load(tmp_path)


def test_a_model_saved_in_format_1_still_predicts():
    model = Model.load(Path(__file__).parent / "model_format_1")
    cohort = Cohort.from_array(np.array([[2, 0], [np.nan, 1]]), variants=model.effects.iloc[:, :5])
    table = model.predict(cohort, pd.DataFrame({"age": [10, 20], "sex": ["F", "M"]}))
    assert table["genetic"].tolist() == pytest.approx([1, 0.15])
    assert table["predicted"].tolist() == pytest.approx([0.1, -0.15])
    assert table["probability"].tolist() == pytest.approx(norm.cdf([0.1, -0.15]))
    assert (table["genetic_low"] < table["genetic_high"]).all()
