from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import standardise

from wgr import InputError
from wgr.api.simulate import simulate
from wgr.cli import main
from wgr.io.plink import read_plink
from wgr.runtime.threads import limit_threads
from wgr.settings.simulate import SAMPLE_DATA


@pytest.fixture(scope="module")
def study():
    return simulate(samples=3001, variants=1500, missing=0, second_samples=2000, known=20, seed=1)


def true_values(cohort, effects):
    return (cohort.to_numpy() - 2 * effects["frequency"].to_numpy()) @ effects["effect"].to_numpy()


def mean_r2(X, lag):
    return np.mean((X[:, lag:] * X[:, :-lag]).mean(axis=0) ** 2)


def test_the_genetic_value_is_the_sum_of_the_true_effects(study):
    table = study.phenotypes
    np.testing.assert_allclose(
        table["genetic"], true_values(study.cohort, study.effects), atol=1e-6
    )
    assert np.count_nonzero(study.effects["effect"]) == 75
    noise = table["trait"] - table["genetic"] - 0.5 * (table["sex"] == "M") - 0.02 * table["age"]
    assert table["genetic"].var(ddof=0) == pytest.approx(0.5)
    assert noise.var() == pytest.approx(0.5, abs=4 * 0.5 * np.sqrt(2 / 3001))


def test_genotypes_follow_hardy_weinberg_at_a_spectrum_rich_in_rare_alleles(study):
    f, table = study.effects["frequency"].to_numpy()[:, None], study.cohort.counts().table[:, :3]
    expected = 3001 * np.hstack([(1 - f) ** 2, 2 * f * (1 - f), f**2])
    assert ((table - expected) ** 2 / expected).sum(axis=1).mean() == pytest.approx(2, abs=0.3)
    assert f.min() >= 0.01 and np.mean(f < 0.1) == pytest.approx(0.52, abs=0.1)


def test_linkage_disequilibrium_decays_to_that_of_chance(study):
    X = standardise(study.cohort.to_numpy())
    near, middle, far, unlinked = (mean_r2(X, lag) for lag in (1, 10, 40, 500))
    assert near > 0.2 > middle > 5 * far
    assert unlinked == pytest.approx(1 / 3001, rel=0.2)


def test_people_are_unrelated():
    X = standardise(simulate(samples=300, variants=6000, ld_length=0).cohort.to_numpy())
    assert mean_r2(X, 1) == pytest.approx(1 / 300, rel=0.1)
    largest = np.linalg.eigvalsh(X @ X.T / 6000)[-1]
    assert largest == pytest.approx((1 + np.sqrt(300 / 6000)) ** 2, rel=0.04)


@pytest.mark.parametrize("share", [0.004, 0.25])
def test_missing_calls_have_the_share_asked_for(share):
    copies = simulate(samples=500, variants=2000, missing=share).cohort.to_numpy()
    assert np.isnan(copies).mean() == pytest.approx(share, rel=0.08)


def test_the_seed_alone_fixes_a_cohort_of_several_blocks():
    with limit_threads(1):
        serial = simulate(samples=17_000, variants=40, missing=0).cohort.to_numpy()
    study = simulate(samples=17_000, variants=40, missing=0, second_samples=10)
    np.testing.assert_array_equal(study.cohort.to_numpy(), serial)
    assert not np.array_equal(serial[:8192], serial[8192:16384])


def test_ascertained_cases_are_the_top_of_the_liability():
    normal = {"variants": 600, "causal": 1, "ld_length": 0, "min_maf": 0.1}
    study = simulate(samples=2001, prevalence=0.1, case_share=0.5, missing=0, **normal)
    table = study.phenotypes
    np.testing.assert_allclose(
        table["genetic"], true_values(study.cohort, study.effects), atol=1e-6
    )
    controls, cases = (own for _, own in table.groupby("trait"))
    assert (len(cases), len(controls)) == (1000, 1001)
    assert controls["liability"].max() < cases["liability"].min() == pytest.approx(1.28, abs=0.08)
    assert cases["genetic"].mean() == pytest.approx(0.5 * 1.755, abs=0.08)


def test_the_environmental_score_has_the_correlations_asked_for():
    settings = {"env_r2": 0.1, "env_h2": 0.4, "rho": 0.5, "prevalence": 0.2, "ld_length": 0}
    table = simulate(samples=20_000, variants=2000, causal=1, **settings).phenotypes
    covariances = table[["environment", "liability", "genetic"]].cov().iloc[0]
    np.testing.assert_allclose(covariances, [1, np.sqrt(0.1), 0.5 * np.sqrt(0.2)], atol=0.035)


def test_longitudinal_records_share_a_person_effect():
    table = simulate(samples=4000, variants=50, h2=0.4, records=4, permanent=0.25).phenotypes
    fixed = (
        0.5 * (table["sex"] == "M") + 0.04 * table["bmi"] + np.sin(np.pi * (table["age"] - 26) / 44)
    )
    noise = table["trait"] - table["genetic"] - fixed
    assert len(table) == 16_000 and table.groupby("IID")["age"].is_monotonic_increasing.all()
    assert noise.var() == pytest.approx(0.6, abs=0.03)
    assert noise.cov(noise.groupby(table["IID"]).shift()) == pytest.approx(0.15, abs=0.03)


def test_the_second_array_codes_shared_variants_its_own_way(study):
    first, second = study.effects, study.second.cohort.variants
    shared = first["id"] == second["id"]
    complement = second["effect_allele"].map(dict(zip("ACGT", "TGCA", strict=True)))
    plain = shared & (complement != second["other_allele"])
    flipped = (second["effect_allele"] != first["effect_allele"]) & (
        second["effect_allele"] != first["other_allele"]
    )
    swapped = second["effect_allele"].mask(flipped, complement) == first["other_allele"]
    expected = first["frequency"].mask(swapped, 1 - first["frequency"])
    assert shared.sum() == 1350 and flipped[plain].any() and swapped[plain].any()
    np.testing.assert_allclose(
        study.second.cohort.counts().means[plain] / 2, expected[plain], atol=0.035
    )
    copies = study.second.cohort.to_numpy()[:, plain]
    score = copies @ (first["effect"] * (1 - 2 * swapped))[plain].to_numpy()
    assert np.corrcoef(score, study.second.phenotypes["genetic"])[0, 1] > 0.8


def test_published_weights_are_true_effects_of_the_raising_allele(study):
    both = study.published.merge(study.effects, left_on="rsID", right_on="id")
    signs = np.where(both["effect_allele_x"] == both["effect_allele_y"], 1, -1)
    assert len(both) == 20 and (both["effect_weight"] > 0).all()
    np.testing.assert_allclose(both["effect_weight"], signs * both["effect"], rtol=0.2)


@pytest.mark.parametrize("h2", [0, 1])
def test_a_trait_may_be_all_noise_or_all_genes(h2):
    table = simulate(samples=50, variants=50, h2=h2).phenotypes
    assert table["genetic"].var(ddof=0) == pytest.approx(h2) and table["trait"].notna().all()


@pytest.mark.parametrize(
    "settings",
    [{"case_share": 0.5}, {"records": 3, "prevalence": 0.1}, {"env_r2": 0.9, "h2": 0.9}, {"h2": 2}],
)
def test_impossible_scenarios_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings)).replace("_", "-")):
        simulate(**settings)


def test_the_command_writes_what_the_library_returns(study, tmp_path):
    options = "--samples 3001 --variants 1500 --missing 0 --second-samples 2000 --known 20 --seed 1"
    assert main(["simulate", *options.split(), "--out", str(tmp_path)]) == 0
    for name, own in (("cohort", study), ("second", study.second)):
        np.testing.assert_array_equal(read_plink(tmp_path / name).to_numpy(), own.cohort.to_numpy())
    pd.testing.assert_frame_equal(pd.read_table(tmp_path / "pheno.tsv"), study.phenotypes)
    assert (tmp_path / "known.txt").read_text().split() == list(study.published["rsID"])


def test_the_sample_data_are_what_their_settings_make():
    shipped = read_plink(Path(__file__).parents[2] / "data-sample" / "cohort")
    fresh = simulate(**SAMPLE_DATA.model_dump()).cohort
    np.testing.assert_array_equal(shipped[:, ::40].to_numpy(), fresh[:, ::40].to_numpy())
