"""Scoring against PLINK 2, and the readers against public files."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from support import from_environment, outside_data

from wgr import InputError
from wgr.api.predict import predict
from wgr.io.plink import read_plink
from wgr.io.scores import read_frequencies, read_scores
from wgr.prediction.matching import identify_variants
from wgr.prediction.model import Model


def plink2(*arguments):
    command = [from_environment("WGR_PLINK2"), "--allow-extra-chr", *arguments]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def random_model(cohort):
    effects = np.random.default_rng(0).normal(size=cohort.shape[1])
    frequencies = cohort.counts().means / 2
    return Model("y", identify_variants(cohort).assign(frequency=frequencies, effect=effects))


@pytest.mark.parametrize("name", ["human_1kg_eur", "wheat"])
def test_plink_reads_the_export_and_gives_the_same_scores(name, tmp_path):
    prefix = outside_data(f"real/{name}/{name}")
    cohort = read_plink(prefix)
    model = random_model(cohort)
    model.write(tmp_path)
    score = ["--score", tmp_path / "score.txt.gz", 1, 4, 6, "cols=scoresums"]
    plink2("--bfile", prefix, *score, "--out", tmp_path / "plink")
    theirs = pd.read_csv(tmp_path / "plink.sscore", sep="\t")["SCORE1_SUM"]
    np.testing.assert_allclose(model.predict(cohort)["genetic"], theirs, rtol=1e-5, atol=1e-5)


def test_missing_calls_take_plinks_reference_frequencies_as_in_plink(tmp_path):
    prefix = outside_data("real/soynam/soynam")
    cohort = read_plink(prefix)
    weights = random_model(cohort).effects[["id", "other_allele", "effect"]]
    weights.to_csv(tmp_path / "weights", sep=" ", header=False, index=False)
    score = ["--score", tmp_path / "weights", "cols=scoresums"]
    plink2("--bfile", prefix, "--freq", *score, "--out", tmp_path / "plink")
    theirs = pd.read_csv(tmp_path / "plink.sscore", sep="\t")["SCORE1_SUM"]
    reference = read_frequencies(tmp_path / "plink.afreq")
    ours = predict(cohort[:50], tmp_path / "weights", frequencies=reference).predictions
    np.testing.assert_allclose(ours["genetic"], theirs[:50], atol=1e-3)


def test_a_saved_model_matches_every_variant_of_each_public_fileset(tmp_path):
    beds = sorted(outside_data("formats/plink").glob("*.bed"))
    assert beds
    for bed in beds:
        cohort = read_plink(bed)
        model = random_model(cohort[:, ::2])
        model.write(tmp_path / bed.stem)
        result = predict(cohort, tmp_path / bed.stem)
        copies = cohort[:, ::2].to_numpy()
        filled = np.where(np.isnan(copies), 2 * model.effects["frequency"], copies)
        assert result.unmatched.empty
        expected = filled @ model.effects["effect"].to_numpy()
        np.testing.assert_allclose(result.predictions["genetic"], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("file", "n_variants", "position", "alleles", "effect"),
    [
        ("pgs/OPGS019828.txt", 1, 25452779, "TC", -0.0553658),
        ("pgs/PGS000001.txt.gz", 77, 0, "TC", 0.162204),
        ("pgs/PGS000001_hmPOS_GRCh37.txt.gz", 77, 69331418, "TC", 0.162204),
        ("pgs/PGS000001_hmPOS_GRCh38.txt.gz", 77, 69516650, "TC", 0.162204),
        ("pgs/derived_PGS000001_OR_only.txt", 77, 0, "TC", 0.162204),
        ("pgs/derived_PGS000001_weight_type_OR.txt", 77, 0, "TC", 0.162204),
        ("pgs/PGS000662_hmPOS_GRCh38.txt.gz", 269, 5683136, "TC", 0.102298),
        ("pgs/PGS000781.txt.gz", 5, 1339516, "CA", 0.254642),
        ("pgs/PGS000802_hmPOS_GRCh37.txt", 19, 169492101, "TC", 0.123),
        ("pgs/PGS000899_format1.txt.gz", 176, 2252205, "TC", 0.049),
        ("pgs/PGS001229_22.txt", 835, 17080378, "GA", 0.01045457),
        ("pgs/PGS003766_hmPOS_GRCh38.txt.gz", 451, 10506215, "CT", 0.039),
        ("pgs/PGS004255_hmPOS_GRCh38.txt.gz", 30, 32609603, "GA", (0.4437184 + 0.0983381) / 2),
        ("pgs/complex_variants_PGS000021.txt", 25, 0, "A", 0.67),
        ("pgs/custom_no_oa.txt", 1, 10397, "C", -0.0276),
        ("sumstats/bolt_lmm.stats", 1000, 2748, "TA", 0.485396),
        ("sumstats/bolt_lmm_impute2.stats", 300, 1665, "TC", 0.113594),
        ("sumstats/cojo_style.ma", 950, 0, "GT", 0.1316),
        ("sumstats/gwas_ssf_0000123.tsv", 5, 869388, "AG", -0.016619),
        ("sumstats/plink19_CAD.assoc", 251, 607984, "GC", np.log(0.8548)),
        ("sumstats/plink19_CAD.assoc.logistic", 253, 607984, "G", np.log(0.7555)),
        ("sumstats/plink19_hdl.assoc.linear", 266, 607984, "G", 0.6988),
        ("sumstats/plink2.CAD.glm.logistic", 251, 607984, "GC", np.log(0.875241)),
        ("sumstats/plink2.CAD.glm.logistic.hybrid", 269, 607984, "GC", np.log(0.755549)),
        ("sumstats/plink2.hdl.glm.linear", 266, 607984, "GC", 0.698813),
        ("sumstats/regenie_firth_Y1.regenie", 1000, 1, "12", 0.0775674),
    ],
)
def test_public_files_give_their_first_usable_variant(file, n_variants, position, alleles, effect):
    (score,) = read_scores(outside_data(f"formats/{file}")).values()
    usable = score[~score["unsupported"]] if "unsupported" in score else score
    first = usable.iloc[0]
    assert (len(usable), first["position"]) == (n_variants, position)
    assert first["effect_allele"] + first["other_allele"] == alleles
    assert first["effect"] == pytest.approx(effect, rel=1e-5)


def test_statistics_without_an_allele_are_refused():
    with pytest.raises(InputError, match="no column for the effect allele"):
        read_scores(outside_data("formats/sumstats/plink19_hdl.qassoc"))
