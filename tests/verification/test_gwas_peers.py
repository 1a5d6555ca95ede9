"""Association tests and mixed models beside PLINK and statsmodels, on real data."""

import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from support import from_environment, outside_data

from wgr.api.gwas import gwas
from wgr.api.simulate import simulate
from wgr.genotypes.bed import encode
from wgr.io.plink import read_plink, write_plink
from wgr.regression.covariates import Encoding
from wgr.regression.mixed import fit_mixed

COVARIATES = ["male", "Obesity.BodyLength", "CageDensity"]


@pytest.fixture(scope="module")
def mice(tmp_path_factory):
    """Every third variant, all on one autosome so that PLINK treats none as X; and a table."""
    folder = tmp_path_factory.mktemp("mice")
    cohort = read_plink(outside_data("real/mice/mice"))[:, ::3]
    variants = cohort.variants.assign(chromosome="1", position=np.arange(cohort.shape[1]) + 1)
    write_plink(folder / "cohort", cohort.samples, variants, [encode(cohort.to_numpy())])
    table = pd.read_table(outside_data("real/mice/pheno.tsv"))
    table["male"], table["hdl"] = 1 * (table["sex"] == "M"), table["Biochem.HDL"]
    table["high"] = (1 + (table["hdl"] > 1.8)).where(table["hdl"].notna())
    table = table[["FID", "IID", "hdl", "high", *COVARIATES]]
    table.to_csv(folder / "table.tsv", sep="\t", index=False, na_rep="NA", float_format="%g")
    return folder, cohort, table.set_index(["FID", "IID"])


def run_plink(program, folder, trait, *options):
    inputs = ["--bfile", "cohort", "--pheno", "table.tsv", "--pheno-name", trait, "--threads", "1"]
    command = [from_environment(program), *inputs, *options, "--memory", "1000", "--out", "peer"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def glm(folder, trait, covariates, ending):
    """PLINK 2's results for the allele that wgr counts."""
    adjusted = ["--covar", "table.tsv", "--covar-name", *covariates] if covariates else []
    options = ["--glm", "hide-covar", "allow-no-covars", "omit-ref", "log10", "cols=+beta"]
    run_plink("WGR_PLINK2", folder, trait, *options, *adjusted)
    return pd.read_table(folder / f"peer.{trait}.glm.{ending}")


def assert_same_to_six_digits(ours, printed):
    last_digit = 10 ** (np.floor(np.log10(np.abs(printed))) - 5)
    assert np.array_equal(ours.isna(), printed.isna())
    assert np.nanmax(np.abs(ours - printed) / last_digit) < 1


@pytest.mark.parametrize("covariates", [[], COVARIATES])
def test_linear_tests_match_plink2_to_its_printed_digits(mice, covariates):
    folder, cohort, table = mice
    peer = glm(folder, "hdl", covariates, "linear")
    ours = gwas(cohort, table["hdl"], covariates=table[covariates]).table
    assert_same_to_six_digits(ours["beta"], peer["BETA"])
    assert_same_to_six_digits(ours["standard_error"], peer["SE"])
    assert_same_to_six_digits(ours["neg_log_10_p_value"], peer.filter(like="LOG10_P").iloc[:, 0])
    assert list(ours["n"]) == list(peer["OBS_CT"])


@pytest.mark.parametrize("covariates", [[], COVARIATES])
def test_logistic_tests_match_plink2(mice, covariates):
    folder, cohort, table = mice
    peer = glm(folder, "high", covariates, "logistic.hybrid")
    ours = gwas(cohort, table["high"], covariates=table[covariates]).table
    # PLINK works in float32 and stops early.
    np.testing.assert_allclose(ours["beta"], peer["BETA"], atol=1e-4)
    np.testing.assert_allclose(ours["standard_error"], peer["SE"], rtol=1e-3)


def test_rare_variants_get_the_same_firth_fits_as_in_plink2(tmp_path):
    study = simulate(samples=200, variants=2000, min_maf=0.005, missing=0, prevalence=0.3)
    table = study.phenotypes.assign(status=study.phenotypes["trait"] + 1)
    table["age"] /= 50  # PLINK refuses many variants when a covariate's variance is large.
    write_plink(
        tmp_path / "cohort", table[["FID", "IID"]], study.effects, [encode(study.cohort.to_numpy())]
    )
    table[["FID", "IID", "status", "age"]].to_csv(tmp_path / "table.tsv", sep="\t", index=False)
    peer = glm(tmp_path, "status", ["age"], "logistic.hybrid")
    ours = gwas(study.cohort, table["trait"], covariates=table["age"]).table
    assert list(ours["note"] == "Firth") == list(peer["FIRTH?"] == "Y")
    assert (ours["note"] == "Firth").sum() > 100
    np.testing.assert_allclose(ours["beta"], peer["BETA"], atol=1e-3)
    np.testing.assert_allclose(ours["standard_error"], peer["SE"], rtol=1e-3)


def test_the_allelic_test_matches_plink1(mice):
    folder, cohort, table = mice
    run_plink("WGR_PLINK1", folder, "high", "--assoc", "--keep-allele-order", "--allow-no-sex")
    peer = pd.read_csv(folder / "peer.assoc", sep=r"\s+")
    ours = gwas(cohort, table["high"], allelic=True).table
    np.testing.assert_allclose(ours["p_value"], peer["P"], rtol=5e-4)
    np.testing.assert_allclose(np.exp(ours["beta"]), peer["OR"], rtol=5e-4)


def test_the_mixed_model_of_soybean_plots_is_at_statsmodels_maximum():
    plots = pd.read_table(outside_data("real/soynam/pheno_long.tsv")).dropna(subset="yield")
    design = Encoding.learn(plots[["environ"]]).design(plots)
    fit = fit_mixed(design, plots["yield"].to_numpy(float), plots["IID"])
    peer = sm.MixedLM(plots["yield"].to_numpy(float), design, plots["IID"].to_numpy())
    peer = peer.fit(start_params=np.array([np.sqrt(fit.group_variance / fit.residual_variance)]))
    assert len(plots) == 56_614  # Of 62,226, the plots with a yield.
    assert fit.log_likelihood == pytest.approx(peer.llf, abs=1e-4)
    assert fit.group_variance == pytest.approx(peer.cov_re[0, 0], rel=1e-4)
    np.testing.assert_allclose(fit.coefficients, peer.fe_params, rtol=1e-5)
