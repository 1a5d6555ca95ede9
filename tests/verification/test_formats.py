"""Public example files load as PLINK and pandas load them."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from support import from_environment, outside_data

from wgr.api.convert import convert
from wgr.io.inputs import load_trait
from wgr.io.people import read_table
from wgr.io.plink import read_plink
from wgr.io.relationships import read_relationships
from wgr.runtime.errors import InputError
from wgr.settings.inputs import TraitFiles

DERIVED = ["chr_prefix", "base", "individual_major", "dot_dup_ids", "X_Y_XY_MT", "spaces_crlf"]
FILESETS = ["chrY_text_pheno", "individual_major", "zero_alleles", "indels_leading_zero_ids"]
FILESETS += ["case_only_alleles", "regenie_example", "hapmap_chr23_fid0"]


def plink(version, *arguments):
    program = from_environment(f"WGR_PLINK{version}")
    subprocess.run([program, *arguments, "--threads", "1", "--memory", "640"], check=True)


def as_text(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


@pytest.mark.parametrize("name", FILESETS + [f"derived_{name}" for name in DERIVED])
def test_filesets_hold_what_independent_readers_find(name):
    from bed_reader import open_bed

    prefix = outside_data(f"formats/plink/{name}")
    cohort = read_plink(prefix)
    fam, bim = (as_text(f"{prefix}.{kind}", sep=r"\s+", header=None) for kind in ("fam", "bim"))
    assert np.array_equal(cohort.samples[["FID", "IID", "phenotype"]], fam[[0, 1, 5]])
    assert np.array_equal(cohort.variants.astype(str), bim[[0, 3, 1, 4, 5]])
    with open_bed(f"{prefix}.bed", iid_count=len(fam), sid_count=len(bim)) as bed:
        np.testing.assert_array_equal(cohort.to_numpy(), bed.read())


@pytest.mark.parametrize(
    ("name", "separator", "n_ids", "header"),
    [
        ("plink_bolt.pheno.covars", " ", 2, 0),
        ("gcta_test.phen", " ", 2, None),
        ("gcta_binary.phen", "\t", 2, None),
        ("gcta.eigenvec", " ", 2, None),
        ("plink2.eigenvec", "\t", 2, 0),
        ("regenie_phenotype.txt", " ", 2, 0),
        ("regenie_phenotype_bin_wNA.txt", " ", 2, 0),
        ("regenie_covariates_wBin.txt", "\t", 2, 0),
        ("regenie_covariates.txt.gz", " ", 2, 0),
        ("ukb_ukbconv.csv", ",", 1, 0),
        ("ukb_r_style.tab", "\t", 1, 0),
        ("derived_ukb_height.csv", ",", 1, 0),
    ],
)
def test_tables_hold_what_pandas_finds_when_told_their_layout(name, separator, n_ids, header):
    path = outside_data(f"formats/pheno/{name}")
    layout = {"sep": separator, "header": header}
    expected = pd.read_csv(path, **layout).iloc[:, n_ids:]
    table = read_table(path, minus_nine="value")
    assert np.array_equal(table.index.to_frame(), as_text(path, **layout).iloc[:, :n_ids])
    pd.testing.assert_frame_equal(
        table.reset_index(drop=True), expected.set_axis(table.columns, axis=1), check_dtype=False
    )


def test_minus_nine_is_missing_in_bolts_table_and_unsettled_in_the_biobanks():
    samples = read_plink(outside_data("real/human_1kg_eur/human_1kg_eur")).samples
    path = outside_data("formats/pheno/plink_bolt.pheno.covars")
    trait = load_trait(samples, TraitFiles(pheno=path, covar_names="QCOV1,QCOV2,CAT_COV"))
    table = pd.read_csv(path, sep=" ", na_values=["-9"], dtype={"FID": str}).dropna()
    joined = samples.reset_index().merge(table, on=["FID", "IID"])
    np.testing.assert_array_equal(trait.rows, joined["index"])
    np.testing.assert_allclose(trait.values, joined["PHENO"], rtol=1e-14)
    with pytest.raises(InputError, match="--minus-nine"):
        read_table(outside_data("formats/pheno/ukb_ukbconv.csv"))


@pytest.mark.parametrize(
    ("package", "name", "arguments"),
    [
        ("pgenlib", "pgen/regenie_example", "--pfile {}"),
        ("pgenlib", "pgen/derived_1000G_iid_only", "--pfile {}"),
        ("bgen", "bgen/example_3chr.bgen", "--bgen {} ref-first --sample {sample}"),
        ("cyvcf2", "vcf/1000G_100samples.vcf.gz", "--vcf {}"),
        ("cyvcf2", "vcf/spec_example.vcf", "--vcf {} --max-alleles 2"),
    ],
)
def test_conversions_equal_plink2s(tmp_path, package, name, arguments):
    pytest.importorskip(package)
    path = outside_data(f"formats/{name}")
    words = [word.format(path, sample=path.with_suffix(".sample")) for word in arguments.split()]
    assert_converts_as_plink2(path, words, tmp_path)


def assert_converts_as_plink2(path, arguments, folder):
    plink(2, *arguments, "--make-bed", "--out", folder / "peer")
    own, peer = convert(path, folder / "own"), read_plink(folder / "peer")
    np.testing.assert_array_equal(own.to_numpy(), peer.to_numpy())
    assert np.array_equal(own.samples[["FID", "IID", "sex"]], peer.samples[["FID", "IID", "sex"]])
    labels = own.variants.assign(chromosome=own.variants["chromosome"].str.removeprefix("chr"))
    pd.testing.assert_frame_equal(labels, peer.variants)


@pytest.mark.parametrize(
    ("package", "export", "name"),
    [
        ("pgenlib", "--make-pgen vzs", "x.pgen"),
        ("bgen", "--export bgen-1.2 bits=16 ref-first", "x.bgen"),
        ("cyvcf2", "--export vcf bgz vcf-dosage=DS-force", "x.vcf.gz"),
        ("cyvcf2", "--export bcf vcf-dosage=GP", "x.bcf"),
    ],
)
def test_simulated_dosages_are_called_as_plink2_calls_them(tmp_path, package, export, name):
    pytest.importorskip(package)
    dummy = ["--dummy", "203", "150", "0.05", "acgt", "dosage-freq=0.4", "--seed", "1"]
    plink(2, *dummy, "--out", tmp_path / "d")
    source = ["--pfile", tmp_path / "d"]
    plink(2, *source, *export.split(), "--out", tmp_path / "x")
    plink(2, *source, "--export", "A", "--out", tmp_path / "d")
    plink(2, *source, "--hard-call-threshold", "0.1", "--make-bed", "--out", tmp_path / "peer")
    own, peer = convert(tmp_path / name, tmp_path / "own"), read_plink(tmp_path / "peer")
    # Each format rounds differently, which decides the few dosages that lie on the threshold.
    dosages = pd.read_csv(tmp_path / "d.raw", sep="\t").iloc[:, 6:].to_numpy()
    clear = ~(np.abs(np.abs(dosages - np.rint(dosages)) - 0.1) < 1e-3)
    np.testing.assert_array_equal(own.to_numpy()[clear], peer.to_numpy()[clear])
    assert clear.mean() > 0.99
    assert np.isnan(own.to_numpy()).mean() > 0.2
    pd.testing.assert_frame_equal(own.variants, peer.variants)

    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-28])
    with pytest.raises(InputError, match=name):
        convert(tmp_path / name, tmp_path / "cut")


def test_imputed_dosages_are_called_as_plink2_calls_them(tmp_path):
    pytest.importorskip("cyvcf2")
    path = outside_data("formats/vcf/imputed_chr_prefix_DS.vcf")
    # Its last record has three values for the two fields GT:DS.
    with pytest.raises(InputError, match=r"record 5 .* do not fit its FORMAT"):
        convert(path, tmp_path / "refused")
    mended = tmp_path / "mended.vcf"
    mended.write_text(path.read_text().replace("0.285:10.0", "0.285"))
    assert_converts_as_plink2(mended, ["--vcf", mended, "dosage=DS"], tmp_path)


@pytest.mark.parametrize(
    ("arguments", "suffix"),
    [
        ("--make-grm-bin", ".grm.bin"),
        ("--make-grm-list", ".grm"),
        ("--make-rel", ".rel"),
        ("--make-rel square", ".rel"),
        ("--make-rel bin4 triangle", ".rel.bin"),
        ("--make-rel bin square", ".rel.bin"),
    ],
)
def test_plink2s_relationship_files_give_the_pairs_that_numpy_finds(tmp_path, arguments, suffix):
    prefix = outside_data("formats/plink/regenie_example")
    plink(2, "--bfile", prefix, *arguments.split(), "--out", tmp_path / "x")
    cohort = read_plink(prefix)[::-1]
    copies = cohort.to_numpy()
    means = copies.mean(axis=0)
    scaled = (copies - means) / np.sqrt(means * (1 - means / 2))
    matrix = scaled @ scaled.T / copies.shape[1]
    first, second, values = read_relationships(tmp_path / f"x{suffix}", cohort.samples, 0.1)
    assert len(values) == np.count_nonzero(np.triu(matrix, 1) > 0.1) > 0
    np.testing.assert_allclose(values, matrix[first, second], rtol=1e-5)
