import numpy as np
import pandas as pd
import pytest

from wgr import Cohort, InputError
from wgr.api.predict import predict
from wgr.io.scores import read_frequencies, read_scores
from wgr.io.sumstats import read_sumstats

COHORT = Cohort.from_array(
    np.array([[0, 2], [1, 1], [2, 0], [np.nan, 0]]),
    variants=pd.DataFrame(
        {"chromosome": "1", "position": [10, 20], "id": ["rs1", "rs2"], "other_allele": "G"}
    ),
)


@pytest.fixture
def file(tmp_path):
    def write(*lines, name="weights.txt"):
        (tmp_path / name).write_text("".join(line.replace(" ", "\t") + "\n" for line in lines))
        return tmp_path / name

    return write


def genetic(path, **options):
    return predict(COHORT, path, **options).predictions["genetic"].tolist()


@pytest.mark.parametrize(
    "lines",
    [
        ["rs1 A 0.5"],
        ["rs2 A NA", "rs1 A 0.5"],
        ["POS #CHROM A1 BETA", "10.0 1.0 A 0.5"],
        ["SNP A1 mine", "rs1 A 0.5"],
        ["SNP A1 SCORE", "rs1 A 0.5"],
        ["1 rs1 10 A G 0.5"],
        ["#format_version=2.0", "rsID effect_allele other_allele effect_weight", "rs1 A G 0.5"],
        ["chr_name chr_position effect_allele reference_allele effect_weight", "1 10 A G 0.5"],
        ["chr_name chr_position effect_allele effect_weight hm_chr hm_pos", "1 20 A 0.5 1 10"],
        ["rsID effect_allele other_allele effect_weight hm_rsID", "rs9 A C/G 0.5 rs1"],
        ["rsID effect_allele OR", f"rs1 A {np.exp(0.5)}"],
        ["#weight_type=OR", "rsID effect_allele effect_weight", f"rs1 A {np.exp(0.5)}"],
        ["#weight_type=log(OR)", "rsID effect_allele effect_weight OR", "rs1 A 0.5 7"],
        ["SNP A1 TEST BETA P", "rs1 A ADD 0.5 0.1", "rs1 A age 9 0.1", "rs2 A ADD NA NA"],
        ["#CHROM POS ID REF ALT A1 BETA P", "1 10 . A G A 0.5 0.1"],
        ["CHROM GENPOS ID ALLELE0 ALLELE1 BETA LOG10P", "1 10 . G A 0.5 1"],
        ["SNP CHR BP GENPOS ALLELE1 ALLELE0 BETA P_BOLT_LMM", ". 1 10 20 A G 0.5 0.1"],
        ["SNP A1 A2 freq b se p N", "rs1 A G 0.5 0.5 1 0.1 100"],
        ["MarkerID Allele1 Allele2 AC_Allele2 BETA p.value", "rs1 G A 3 0.5 0.1"],
        ["MarkerName Allele1 Allele2 Effect P-value", "rs1 a g 0.5 0.1"],
    ],
)
def test_every_format_gives_the_same_score(file, lines):
    assert genetic(file(*lines)) == pytest.approx([0, 0.5, 1, 0.5])


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        ("effect_weight is_dominant", "2 True", [2, 2, 0, 1.28]),
        ("effect_weight is_recessive", "2 TRUE", [2, 0, 0, 0.32]),
        ("dosage_0_weight dosage_1_weight dosage_2_weight", "1 5 2", [2, 5, 1, 3.08]),
    ],
)
def test_weights_that_are_not_additive_follow_the_genotype(file, columns, cells, expected):
    path = file(f"rsID effect_allele allelefrequency_effect {columns}", f"rs1 G 0.4 {cells}")
    assert genetic(path) == pytest.approx(expected)


def test_haplotypes_and_interactions_are_lost_rather_than_added(file):
    path = file(
        "rsID chr_position effect_allele effect_weight is_haplotype is_interaction",
        "rs2 20 A 3 False False",
        "rs1 10 A 1 True False",
        "rs1_x_rs2 10_x_20 A_x_A 1 False True",
    )
    result = predict(COHORT, path, min_match=0.3)
    assert result.predictions["genetic"].tolist() == pytest.approx([6, 3, 0, 0])
    assert result.unmatched["reason"].tolist() == ["haplotype_or_interaction"] * 2


def test_a_variant_listed_twice_adds_both_weights(file):
    assert genetic(file("rs2 A 1", "rs2 G 10")) == pytest.approx([2, 11, 20, 20])


def test_a_variant_with_no_call_adds_the_same_whichever_allele_is_counted(file):
    swapped = COHORT.variants.assign(effect_allele="G", other_allele="A")
    for cohort in (COHORT, Cohort.from_array(2 - COHORT.to_numpy(), variants=swapped)):
        assert predict(cohort[3:], file("rs1 A 3")).predictions["genetic"].tolist() == [3]


def test_two_scores_of_opposite_alleles_are_the_same_alone_as_together(file):
    header = "rsID effect_allele effect_weight allelefrequency_effect"
    paths = [file(header, "rs1 A 1 0.4", name="a.txt"), file(header, "rs1 G 2 0.1", name="g.txt")]
    together = predict(COHORT, paths).predictions
    assert together["genetic:a"].tolist() == genetic(paths[0]) == pytest.approx([0, 1, 2, 0.8])
    assert together["genetic:g"].tolist() == genetic(paths[1]) == pytest.approx([4, 2, 0, 0.4])


def test_each_column_of_a_plink_score_file_is_a_score(file):
    scores = read_scores(file("ID A1 tall wide", "rs1 A 1 2"))
    assert {name: own["effect"][0] for name, own in scores.items()} == {"tall": 1, "wide": 2}


@pytest.mark.parametrize(
    "lines",
    [
        ["#CHROM ID REF ALT ALT_FREQS OBS_CT", "1 rs1 A G 0.6 100", "1 rs2 A C,G 0.1,0.2 100"],
        ["CHR SNP A1 A2 MAF NCHROBS", "1 rs1 A G 0.4 100"],
    ],
)
def test_a_score_without_frequencies_takes_the_reference_or_says_it_took_the_cohorts(
    file, lines, caplog
):
    path, reference = file("rs1 A 1"), read_frequencies(file(*lines, name="reference"))
    assert genetic(path, frequencies=reference)[3] == pytest.approx(0.8)
    assert "--read-freq" not in caplog.text
    assert genetic(path)[3] == pytest.approx(1)
    assert "--read-freq" in caplog.text


@pytest.mark.parametrize(
    "lines",
    [
        ["rs1 A 0.5", "Total  0.5"],
        ["rsID effect_allele effect_weight", "rs1 A 0.5", "Total - 0.5", "Mean  0.5"],
        ["CHR BP A1 A2 BETA P", "1 10 A G 0.5 0.1", " 10   0.5 1.7"],
    ],
)
def test_totals_below_the_variants_are_named_and_are_not_variants(file, lines, caplog):
    (score,) = read_scores(file(*lines)).values()
    assert score["effect"].tolist() == [0.5]
    assert "which are not variants" in caplog.text


def test_a_variant_without_an_allele_is_still_counted_as_lost(file):
    result = predict(COHORT, file("SNP A1 BETA", "rs2  1", "rs1 A 3"))
    assert result.unmatched["id"].tolist() == ["rs2"]


def test_a_mistyped_test_is_counted_as_a_lost_variant_and_a_covariate_is_not(file, caplog):
    lines = ["SNP A1 TEST BETA", "rs1 A ADD 1", "rs1 A age 2"]
    assert len(read_sumstats(file(*lines))) == 1
    assert "no additive" not in caplog.text
    assert len(read_sumstats(file(*lines, "rs2 A ADD. 3", "rs2 A age 4"))) == 1
    assert "skipped 1 variants that have no additive (ADD) test; line 4 has 'ADD.'" in caplog.text


@pytest.mark.parametrize(
    "lines",
    [
        ["CHR SNP BP A1 TEST NMISS BETA STAT P", "1 rs1 10 A ADD 9 0.5 2 0.01"],
        ["#CHROM POS ID REF ALT A1 TEST BETA SE P", "1 10 rs1 A G A ADD 0.5 0.2 0.01"],
        ["CHROM GENPOS ID ALLELE0 ALLELE1 TEST BETA LOG10P", "1 10 rs1 G A ADD 0.5 2"],
        ["SNP ALLELE1 ALLELE0 P_LINREG BETA P_BOLT_LMM", "rs1 A G 0.3 0.5 0.01"],
        ["chromosome base_pair_location effect_allele beta p_value", "1 10 A 0.5 0.01"],
        ["SNP A1 A2 freq b se p N", "rs1 A G 0.4 0.5 0.2 0.01 9"],
    ],
    ids=["PLINK 1.9", "PLINK 2", "regenie", "BOLT-LMM", "GWAS-SSF", "COJO"],
)
def test_each_programs_allele_and_p_value_are_found_by_name(file, lines):
    row = read_sumstats(file(*lines)).iloc[0]
    assert row[["effect_allele", "effect", "neg_log_10_p_value"]].tolist() == ["A", 0.5, 2]


def test_p_values_below_the_smallest_float_keep_their_order(file):
    rows = ["a A 1 1 0.01", "b A 1 1 2e-320", "c A 1 1 1E-400", "d A 50 1 0", "e A -60 1 0"]
    significance = read_sumstats(file("SNP A1 BETA SE P", *rows))["neg_log_10_p_value"]
    assert significance.tolist() == pytest.approx([2, 319.699, 400, 544.665, 783.606], abs=1e-3)


def test_a_p_value_threshold_keeps_the_variants_at_or_below_it(file):
    path = file("SNP A1 BETA P", "rs1 A 1 0.051", "rs2 A 1 0.05")
    assert genetic(path, p_threshold=0.05) == pytest.approx([2, 1, 0, 0])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["CHR SNP BP BETA P", "1 rs1 10 1 0.1"], "no column for the effect allele"),
        (["effect_allele effect_weight", "A 1"], "does not say which variants"),
        (["SNP A1 Z N", "rs1 A 2 100"], "no column of effects"),
        (["SNP A1 BETA P", "rs1 A 1 7"], "line 2, column P: '7'"),
        (["rsID effect_allele effect_weight", "rs1 A big"], "line 2, column effect_weight: 'big'"),
        (["rsID effect_allele effect_weight is_dominant", "rs1 A 1 maybe"], "TRUE nor FALSE"),
        (["SNP A1 TEST BETA", "rs1 A DOM 1"], "no additive"),
    ],
)
def test_a_file_that_cannot_score_is_refused_with_the_cause(file, lines, message):
    with pytest.raises(InputError, match=message):
        read_scores(file(*lines))
