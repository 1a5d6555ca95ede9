import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from support import random_copies

from wgr import Cohort, InputError
from wgr.api.gwas import gwas
from wgr.api.simulate import simulate
from wgr.cli import main
from wgr.regression.logistic import fit_logistic
from wgr.regression.mixed import fit_mixed
from wgr.report.gwas import gwas_figure
from wgr.runtime.threads import limit_threads

ESTIMATES = ["beta", "standard_error", "p_value"]


def make_data(n, p=12, missing=0.02):
    rng = np.random.default_rng(n)
    copies = random_copies(n, p, missing, rng)
    imputed = np.where(np.isnan(copies), np.nanmean(copies, axis=0), copies)
    covariates = pd.DataFrame(
        {"age": rng.normal(50, 9, n), "pc": imputed[:, 1] + rng.normal(0, 0.3, n)}
    )
    y = 0.3 * imputed[:, 0] + 0.05 * covariates["age"].to_numpy() + rng.normal(size=n)
    return copies, imputed, covariates, y


def one_by_one(imputed, covariates, fit):
    """The last coefficient of a statsmodels fit of each variant."""
    fits = [fit(np.column_stack([np.ones(len(x)), covariates, x])) for x in imputed.T]
    return [[own.params[-1], own.bse[-1], own.pvalues[-1]] for own in fits]


def test_the_counted_allele_has_a_positive_effect():
    table = gwas(Cohort.from_array([[2], [1], [0]]), [2.0, 1, 0]).table
    assert table["beta"][0] == pytest.approx(1) and table["p_value"][0] < 1e-6


@pytest.mark.parametrize(("n", "missing"), [(200, 0.25), (9001, 0.01)])
@pytest.mark.parametrize("weighted", [False, True])
def test_linear_tests_match_least_squares(n, missing, weighted):
    copies, imputed, covariates, y = make_data(n, missing=missing)
    weights = np.random.default_rng(0).uniform(0.2, 5, n) if weighted else None
    table = gwas(Cohort.from_array(copies), y, covariates=covariates, weights=weights).table
    fit = lambda X: sm.WLS(y, X, weights if weighted else 1.0).fit()  # noqa: E731
    expected = np.array(one_by_one(imputed, covariates, fit))
    np.testing.assert_allclose(table[ESTIMATES[:2]], expected[:, :2], rtol=1e-6)
    np.testing.assert_allclose(table["neg_log_10_p_value"], -np.log10(expected[:, 2]), rtol=1e-6)
    np.testing.assert_allclose(table["effect_allele_frequency"], imputed.mean(axis=0) / 2)


@pytest.mark.parametrize("n", [150, 5001])
@pytest.mark.parametrize("n_covariates", [0, 2])
def test_logistic_tests_match_maximum_likelihood(n, n_covariates):
    copies, imputed, covariates, y = make_data(n)
    covariates, y = covariates.iloc[:, :n_covariates], 1.0 * (y > np.quantile(y, 0.6))
    table = gwas(Cohort.from_array(copies), y, covariates=covariates).table
    expected = one_by_one(imputed, covariates, lambda X: sm.Logit(y, X).fit(disp=0))
    np.testing.assert_allclose(
        table[ESTIMATES[:2]], np.array(expected)[:, :2], rtol=2e-5, atol=1e-6
    )


@pytest.mark.parametrize("n_covariates", [0, 2])
def test_a_variant_that_only_cases_carry_gets_firths_estimate(n_covariates):
    _, _, covariates, y = make_data(300)
    covariates, y = covariates.iloc[:, :n_covariates], 1.0 * (y > np.median(y))
    copies = np.column_stack([y * (np.cumsum(y) <= 6), 2 * y, 2 * y * (np.cumsum(y) == 1)])
    table = gwas(Cohort.from_array(copies), y, covariates=covariates).table
    designs = [np.column_stack([np.ones(300), covariates, x]) for x in copies.T]
    fits = [fit_logistic(design, y) for design in designs]
    expected = [[fit.coefficients[-1], fit.standard_errors[-1]] for fit in fits]
    np.testing.assert_allclose(table[ESTIMATES[:2]], expected, rtol=1e-3)
    assert list(table["note"]) == ["Firth"] * 3


@pytest.mark.parametrize("n_covariates", [0, 1])
def test_huge_odds_ratios_of_a_rare_disease_are_still_maximum_likelihood(n_covariates):
    rng = np.random.default_rng(3)
    copies, age = rng.binomial(2, [0.0005, 0.01, 0.3], (30_000, 3)), rng.normal(size=(30_000, 1))
    y = 1.0 * (copies @ [7, 4, 2] + 1.5 * age[:, 0] + rng.logistic(size=30_000) > 9)
    covariates = age[:, :n_covariates]
    table = gwas(Cohort.from_array(copies), y, covariates=covariates).table
    fits = [fit_logistic(np.column_stack([y * 0 + 1, covariates, x]), y) for x in copies.T]
    expected = [[fit.coefficients[-1], fit.standard_errors[-1]] for fit in fits]
    np.testing.assert_allclose(table[ESTIMATES[:2]], expected, rtol=2e-5)


def test_a_missing_call_does_not_hide_that_only_controls_carry_an_allele():
    copies, y = np.zeros((1000, 1)), 1.0 * (np.arange(1000) < 100)
    copies[:3], copies[-1] = np.nan, 1
    row = gwas(Cohort.from_array(copies), y).table.iloc[0]
    assert row["note"] == "Firth" and row["standard_error"] < 3


def test_a_site_without_cases_informs_on_no_variant():
    copies, _, _, y = make_data(400, missing=0)
    site = np.repeat(["a", "b"], [40, 360])
    cohort, y = Cohort.from_array(copies), 1.0 * (y > np.median(y)) * (site == "b")
    table = gwas(cohort, y, covariates={"site": site}).table
    np.testing.assert_allclose(
        table[ESTIMATES], gwas(cohort[40:], y[40:]).table[ESTIMATES], rtol=1e-3
    )


def test_the_allelic_test_is_pearsons_on_called_alleles():
    copies, _, _, y = make_data(300, missing=0.1)
    case = y > np.median(y)
    table = gwas(Cohort.from_array(copies), 1.0 * case, allelic=True).table
    for x, row in zip(copies.T, table.itertuples(), strict=True):
        cells = [[np.nansum(x[own]), np.nansum(2 - x[own])] for own in (case, ~case)]
        assert row.p_value == pytest.approx(stats.chi2_contingency(cells, correction=False).pvalue)
        assert row.beta == pytest.approx(sm.stats.Table2x2(np.array(cells)).log_oddsratio)


def test_repeated_records_get_generalised_least_squares():
    study = simulate(samples=80, variants=8, records=3, missing=0, min_maf=0.2)
    records = study.phenotypes.set_index("IID")
    y, age, weights = records["trait"], records[["age"]], records["bmi"] / 20
    table = gwas(study.cohort, y, covariates=age, weights=weights, repeated=True).table
    people, y, weights = pd.factorize(records.index)[0], y.to_numpy(), weights.to_numpy()
    null = fit_mixed(sm.add_constant(age.to_numpy()), y, people, weights=weights)
    V = null.group_variance * (people == people[:, None]) + np.diag(
        null.residual_variance / weights
    )
    expected = one_by_one(study.cohort.to_numpy()[people], age, lambda X: sm.GLS(y, X, V).fit())
    np.testing.assert_allclose(table[ESTIMATES[:2]], np.array(expected)[:, :2], rtol=1e-5)


def test_a_person_effect_does_not_inflate_the_mixed_tests():
    study = simulate(samples=300, variants=6000, h2=0, records=6, permanent=0.7, ld_length=0)
    result = gwas(study.cohort, study.phenotypes[["IID", "trait"]], repeated=True)
    assert result.summaries["trait"]["inflation_factor"] == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("binary", [False, True])
def test_untestable_variants_are_skipped_with_their_reasons(binary):
    copies, _, covariates, y = make_data(100, p=5)
    copies[:, 0], copies[:, 1], copies[:, 2] = np.nan, 1, np.arange(100) == 0
    y = 1.0 * (y > np.median(y)) if binary else y
    y[0], covariates["twin"] = np.nan, np.nan_to_num(copies[:, 3], nan=np.nanmean(copies[1:, 3]))
    table = gwas(Cohort.from_array(copies), y, covariates=covariates).table
    assert list(table["note"][:4]) == [
        "all missing",
        "constant",
        "constant",
        "equal to a covariate",
    ]
    assert table[ESTIMATES][:4].isna().all(axis=None) and table[ESTIMATES][4:].notna().all(
        axis=None
    )


@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (1, 1e6)])
def test_the_traits_units_only_rescale_the_effects(scale, shift):
    copies, _, covariates, y = make_data(200)
    cohort = Cohort.from_array(copies)
    plain, other = (
        gwas(cohort, own, covariates=covariates).table for own in (y, y * scale + shift)
    )
    np.testing.assert_allclose(other[ESTIMATES], plain[ESTIMATES] * [scale, scale, 1], rtol=1e-6)


def test_p_values_below_the_smallest_float_keep_their_order():
    _, imputed, _, y = make_data(9001, missing=0)
    table = gwas(
        Cohort.from_array(imputed), y + imputed[:, 2:4] @ [6, 3] / imputed[:, 2].std()
    ).table
    assert table["p_value"][2] == table["p_value"][3] == 0
    assert np.inf > table["neg_log_10_p_value"][2] > table["neg_log_10_p_value"][3] > 308


def test_each_trait_is_tested_on_its_own_samples_whatever_the_threads():
    copies, _, covariates, y = make_data(60, p=9000)
    traits = pd.DataFrame(
        {"a": y, "b": np.where(np.arange(60) % 3, -y, np.nan), "c": 1.0 * (y > 3)}
    )
    together = gwas(Cohort.from_array(copies), traits, covariates=covariates).tables
    for name, values in traits.items():
        own = values.notna().to_numpy()
        with limit_threads(1):
            alone = gwas(
                Cohort.from_array(copies[own]),
                values[own].to_numpy(),
                covariates=covariates[own].to_numpy(),
            )
        pd.testing.assert_frame_equal(together[name], alone.table, check_exact=True)


def test_hopeless_analyses_are_refused():
    copies, _, covariates, y = make_data(50)
    cohort, case = Cohort.from_array(copies), 1.0 * (y > np.median(y))
    with pytest.raises(InputError, match="covariates fix it exactly"):
        gwas(cohort, y, covariates={"double": 2 * y})
    with pytest.raises(InputError, match="tell every case"):
        gwas(cohort, case, covariates={"liability": y})
    with pytest.raises(InputError, match="needs cases and controls"):
        gwas(cohort, y, allelic=True)
    with pytest.raises(InputError, match="4 records are too few"):
        gwas(cohort[:4], y[:4], covariates=covariates[:4])


def test_the_manhattan_plot_orders_text_chromosomes_and_keeps_the_peak():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "chromosome": rng.choice(["chr10", "chr2", "chrX", "$\\bad$"], 300_000),
            "base_pair_location": rng.integers(10**8, size=300_000),
            "neg_log_10_p_value": np.append(rng.exponential(0.43, 299_999), 12),
        }
    )
    figure = gwas_figure(table, top=[100])
    figure.draw_without_rendering()
    axes = figure.axes[0]
    heights = np.concatenate([line.get_ydata() for line in axes.lines])
    assert [label.get_text() for label in axes.get_xticklabels()][1:] == ["2", "10", "X"]
    assert heights.max() == 12 and heights.size < 30_000
    assert axes.lines[-1].get_ydata()[0] == table["neg_log_10_p_value"].nlargest(100).min()


def test_the_command_writes_the_librarys_table_and_a_report(tmp_path):
    study = simulate(samples=60, variants=300)
    study.save(tmp_path / "in")
    files = ["--bfile", f"{tmp_path}/in/cohort", "--pheno", f"{tmp_path}/in/pheno.tsv"]
    options = ["--trait", "trait", "--covar-names", "sex,age", "--out", f"{tmp_path}/one"]
    assert main(["gwas", *files, *options]) == 0
    result = gwas(
        study.cohort, study.phenotypes["trait"], covariates=study.phenotypes[["sex", "age"]]
    )
    written = pd.read_table(tmp_path / "one/gwas.tsv", dtype={"chromosome": str})
    pd.testing.assert_frame_equal(written, result.table, rtol=1e-7, check_dtype=False)
    summary = json.loads((tmp_path / "one/summary.json").read_text())
    median = np.nanmedian(stats.chi2.isf(written["p_value"], 1)) / stats.chi2.median(1)
    assert summary["inflation_factor"] == pytest.approx(median, rel=1e-3)
    assert summary["skipped"]["constant"] == written["beta"].isna().sum()
    assert "image/png" in (tmp_path / "one/report.html").read_text(encoding="utf-8")

    assert (
        main(["gwas", *files, "--trait", "trait,age", "--no-report", "--out", f"{tmp_path}/two"])
        == 0
    )
    assert {path.name for path in (tmp_path / "two").glob("*.tsv")} == {
        "gwas_age.tsv",
        "gwas_trait.tsv",
    }
