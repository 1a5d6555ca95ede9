"""Other formats become the calls they imply, and every loss is counted."""

import json
import sys

import numpy as np
import pytest

from wgr.api.convert import convert
from wgr.cli import main
from wgr.runtime.errors import InputError

NAN = np.nan
HEADER = """##fileformat=VCFv4.3
##INFO=<ID=R2,Number=1,Type=Float,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DS,Number=1,Type=Float,Description="">
##FORMAT=<ID=GP,Number=G,Type=Float,Description="">
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT 007 NA a#1 d
"""
RECORDS = """1 1 calls A G . . . GT 0/0 1|0 1/1 ./1
1 2 three A G,T . . . GT 0/0 0/2 1/1 0/1
1 3 . AT A . . R2=0.5 GT:DS 0/0:0.1 0/1:0.8 1/1:1.95 0/1:.
1 4 chances A G . . R2=0.95 GT:GP 0/1:0.5,0,0.5 0/1:0.05,0.9,0.05 1/1:0,0,1 ./.:.
X 5 haploid A G . . . GT:DS 1:0.98 0:0.01 0/1:1 1:0.5
X 6 males A G . . . GT 1 0 . 0
"""
CALLS = [[0, 1, 2, NAN], [0, NAN, 2, 1], [NAN, 1, 2, NAN], [2, 0, 1, NAN], [2, 0, NAN, 0]]


@pytest.fixture
def vcf(save):
    pytest.importorskip("cyvcf2")
    return lambda records, name="x.vcf": save((HEADER + records).replace(" ", "\t"), name)


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_vcf_calls_dosages_and_probabilities(vcf, tmp_path):
    cohort = convert(vcf(RECORDS), tmp_path / "out")
    np.testing.assert_array_equal(cohort.to_numpy().T, CALLS)
    assert cohort.samples["IID"].tolist() == ["007", "NA", "a#1", "d"]
    assert cohort.variants.iloc[1].tolist() == ["1", 3, ".", "A", "AT"]
    losses = {"multiallelic_variants": 1, "missing_calls": 3, "uncertain_calls": 3}
    assert losses.items() <= summary(tmp_path / "out").items()


def test_certainty_and_quality_are_the_users_to_choose(vcf, tmp_path):
    path, out = str(vcf(RECORDS)), tmp_path / "out"
    assert main(["convert", path, "--out", str(out), "--certainty", "0.8"]) == 0
    assert summary(out)["uncertain_calls"] == 2
    assert main(["convert", path, "--out", str(out), "--min-quality", "0.8"]) == 0
    assert summary(out)["low_quality_variants"] == 1
    assert "AT" not in (out / "genotypes.bim").read_text()


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (RECORDS[:-3], "record 6 is cut short"),
        ("1 1 . A G . . . GT 0/0/1 0/0 0/0 0/0\n", "1:1 is polyploid"),
        ("1 1 . A G . . . DS 0 3 1 1\n", "outside 0 to 2"),
        ("", "no variant to write"),
    ],
)
def test_a_bad_vcf_leaves_nothing(vcf, tmp_path, records, message):
    with pytest.raises(InputError, match=message):
        convert(vcf(records), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_files_of_one_cohort_are_joined(vcf, tmp_path):
    first, second = vcf(RECORDS), vcf(RECORDS, "y.vcf")
    assert convert([first, second], tmp_path / "out").shape == (4, 10)
    second.write_text(second.read_text().replace("007", "7"))
    with pytest.raises(InputError, match="same samples"):
        convert([first, second], tmp_path / "other")


def test_bgen_probabilities_phased_and_haploid(tmp_path):
    bgen = pytest.importorskip("bgen")
    path = tmp_path / "x.bgen"
    unphased = np.array([[1, 0, 0], [0.5, 0, 0.5], [0, 0.05, 0.95], [NAN] * 3])
    phased = np.array([[1, 0, 1, 0], [0, 1, 1, 0], [0, 1, 0, 1], [0.5] * 4])
    haploid = np.array([[0, 1, NAN], [1, 0, NAN], [0, 1, 0], [0.5, 0.5, NAN]])
    with bgen.BgenWriter(path, 4, samples=list("abcd")) as file:
        file.add_variant("v", "rs1", "1", 1, ["A", "G"], unphased, bit_depth=16)
        file.add_variant("v", "rs2", "1", 2, ["A", "G"], phased, phased=True)
        file.add_variant("v", "rs3", "X", 3, ["A", "G"], haploid, np.array([1, 1, 2, 1], np.uint8))
    cohort = convert(path, tmp_path / "out")
    expected = [[0, NAN, 2, NAN], [0, 1, 2, NAN], [2, 0, 1, NAN]]
    np.testing.assert_array_equal(cohort.to_numpy().T, expected)
    assert set(cohort.variants["effect_allele"]) == {"G"}
    # By hand, IMPUTE's INFO is 0.30 for rs1, 0.75 for rs2 and 0.5 for rs3.
    kept = convert(path, tmp_path / "good", min_quality=0.7)
    assert kept.variants["id"].tolist() == ["rs2"]

    path.with_suffix(".sample").write_text("ID\n0\nb\na\nc\nd\n")
    with pytest.raises(InputError, match="another order"):
        convert(path, tmp_path / "other")
    path.with_suffix(".sample").unlink()
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"x\.bgen"):
        convert(path, tmp_path / "other")


def test_pgen_dosages(tmp_path, save):
    pgenlib = pytest.importorskip("pgenlib")
    with pgenlib.PgenWriter(bytes(tmp_path / "x.pgen"), 4, 1, dosage_present=True) as file:
        file.append_dosages(np.array([0.05, 0.7, 2, -9], np.float32))
    save("#CHROM\tPOS\tID\tREF\tALT\n1\t5\trs1\tA\tG\n", "x.pvar")
    save("#IID\tSEX\n007\t1\n7\t2\nNA\tNA\nd\t1\n", "x.psam")
    cohort = convert(tmp_path / "x", tmp_path / "out")
    np.testing.assert_array_equal(cohort.to_numpy()[:, 0], [0, NAN, 2, NAN])
    assert cohort.variants.iloc[0].tolist() == ["1", 5, "rs1", "G", "A"]
    assert cohort.samples["sex"].tolist() == [1, 2, 0, 1]
    save("#IID\n1\n2\n", "x.psam")
    with pytest.raises(InputError, match=r"x\.pgen"):
        convert(tmp_path / "x", tmp_path / "other")


def test_a_missing_extra_is_answered_with_its_install_command(save, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cyvcf2", None)
    with pytest.raises(InputError, match=r"-m pip install 'wgr\[vcf\]'") as refusal:
        convert(save("", "x.vcf"), tmp_path / "out")
    assert sys.executable in str(refusal.value)
