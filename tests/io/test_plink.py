"""Bed filesets as users have them."""

import numpy as np
import pandas as pd
import pytest
from support import random_copies

from wgr.genotypes.bed import MAGIC, encode
from wgr.genotypes.cohort import Cohort
from wgr.io.cohorts import as_cohort
from wgr.io.inputs import load_cohort
from wgr.io.plink import read_plink, write_plink
from wgr.runtime.errors import InputError
from wgr.settings.inputs import GenotypeFiles

COPIES = random_copies(11, 120, 0.02, np.random.default_rng(1))


def write(prefix, copies=COPIES, **variants):
    cohort = Cohort.from_array(copies, variants=pd.DataFrame(variants) if variants else None)
    write_plink(prefix, cohort.samples, cohort.variants, [encode(copies)])
    return prefix


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))


def test_the_first_allele_is_counted_as_in_plink(save):
    save("1 rs1 0 5 A G\n", "x.bim")
    save("f AA 0 0 1 2\nf AG 0 0 2 1\nf GG 0 0 0 0\nf none 0 0 F -9\n", "x.fam")
    cohort = read_plink(save(MAGIC + bytes([0b01_11_10_00]), "x.bed"))
    np.testing.assert_array_equal(cohort.to_numpy()[:, 0], [2, 1, 0, np.nan])
    assert cohort.variants.iloc[0].tolist() == ["1", 5, "rs1", "A", "G"]
    assert cohort.samples["sex"].tolist() == [1, 2, 0, 2]
    assert cohort.samples["phenotype"].tolist() == ["2", "1", "0", "-9"]


def test_chromosomes_ids_and_alleles_are_labels_that_survive_saving(tmp_path):
    variants = {
        "chromosome": ["29", "chr1", "scaffold_3", "X", "MT", "0", "23"],
        "position": [3_000_000_000, 9, 0, 7, 0, 0, 1],
        "id": [".", ".", "a#1", "NA", "007", "007", "nan"],
        "effect_allele": ["0", "1", "D", "ACGT", "-", "T", "NA"],
        "other_allele": ["0", "2", "d", "A", "C", "<DEL>", "A"],
    }
    cohort = read_plink(write(tmp_path / "x", COPIES[:, :7], **variants))
    assert cohort.variants.to_dict("list") == variants


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\t", b"   "),
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b" \n\n  "),
        lambda text: text.rstrip(),
    ],
)
def test_blanks_and_line_ends_do_not_matter(tmp_path, change):
    clean = read_plink(write(tmp_path / "clean"))
    write(tmp_path / "v1.2.b37")
    edit(tmp_path / "v1.2.b37.bim", change)
    edit(tmp_path / "v1.2.b37.fam", change)
    for name in ("v1.2.b37", "v1.2.b37.bed"):
        cohort = read_plink(tmp_path / name)
        pd.testing.assert_frame_equal(cohort.samples, clean.samples)
        pd.testing.assert_frame_equal(cohort.variants, clean.variants)
        np.testing.assert_array_equal(cohort.to_numpy(), COPIES)


def test_a_header_in_a_fam_does_not_shift_the_samples(tmp_path):
    edit(write(tmp_path / "x").with_suffix(".fam"), lambda t: b"#FID IID PAT MAT SEX Y\n" + t)
    assert read_plink(tmp_path / "x").samples["IID"].tolist() == [str(i + 1) for i in range(11)]


def test_an_individual_major_bed_holds_the_same_genotypes(tmp_path):
    bed = write(tmp_path / "x").with_suffix(".bed")
    bed.write_bytes(MAGIC[:2] + b"\0" + encode(COPIES.T).tobytes())
    np.testing.assert_array_equal(read_plink(bed).to_numpy(), COPIES)


def test_filesets_by_chromosome_are_one_cohort_in_chromosome_order(tmp_path):
    folder = tmp_path / "data [v2]"
    folder.mkdir()
    for k, chromosome in enumerate(["1", "2", "10", "X"]):
        write(folder / f"c{chromosome}", COPIES[:, 30 * k : 30 * k + 30])
    write(folder / "combined")
    np.testing.assert_array_equal(read_plink(folder / "c{chr}").to_numpy(), COPIES)
    listed = load_cohort(GenotypeFiles(bfile=[str(folder / "c2"), str(folder / "c1")]))
    np.testing.assert_array_equal(listed.to_numpy(), COPIES[:, np.r_[30:60, 0:30]])
    with pytest.raises(InputError, match="given twice"):
        read_plink(folder / "c{chr}", folder / "c1")
    edit(folder / "c10.fam", lambda text: text.replace(b"3\t3", b"3\tother"))
    with pytest.raises(InputError, match=r"c1\.fam and .*c10\.fam.*sample 3 is '3 3' and '3 other"):
        read_plink(folder / "c{chr}")


@pytest.mark.parametrize(
    ("suffix", "change", "message"),
    [
        (".bed", lambda data: data[:-1], "has 362 bytes.*11 samples.*120 variants.*need 363"),
        (".bed", lambda data: b"chr1\t0\t9" + data, "not a PLINK bed file"),
        (".bim", lambda text: text.split(b"\n", 1)[1], "has 363 bytes.*need 360"),
        (".fam", lambda text: text + text, "has 363 bytes.*need 723"),
        (".fam", lambda text: text.split(b"\n", 1)[1], "genotypes beyond the 10 samples"),
        (".fam", lambda text: text.replace(b"2\t2\t0", b"2\t0"), "line 2 has 5 cells where 6"),
        (".bim", lambda text: text.replace(b"v3\t0\t0", b"v3\t0\t1.5"), "line 3.*'1.5'"),
        (".bim", lambda text: b"", "is empty"),
    ],
)
def test_files_that_do_not_fit_each_other_are_refused(tmp_path, suffix, change, message):
    edit(write(tmp_path / "x").with_suffix(suffix), change)
    with pytest.raises(InputError, match=message):
        read_plink(tmp_path / "x")


def test_random_padding_is_not_taken_for_a_sample(tmp_path):
    rows = encode(COPIES)
    rows[:, -1] |= np.random.default_rng(2).integers(0, 4, len(rows), np.uint8) << 6
    write(tmp_path / "x").with_suffix(".bed").write_bytes(MAGIC + rows.tobytes())
    np.testing.assert_array_equal(read_plink(tmp_path / "x").to_numpy(), COPIES)


def test_the_last_variant_beyond_two_gigabytes_reads_back(save, tmp_path):
    n, p = 100_000, 90_000
    save("".join(f"0 {i} 0 0 0 -9\n" for i in range(n)), "x.fam")
    save("1 . 0 1 A G\n" * p, "x.bim")
    last = random_copies(n, 1, 0.1, np.random.default_rng(3))
    with (tmp_path / "x.bed").open("wb") as bed:
        bed.write(MAGIC)
        assert bed.seek(len(MAGIC) + (p - 1) * n // 4) > 2**31
        bed.write(encode(last).tobytes())
    np.testing.assert_array_equal(read_plink(tmp_path / "x")[:, -1].to_numpy(), last)


@pytest.mark.parametrize(
    ("file", "given"), [("x.pgen", "x"), ("x.bgen", "x.bgen"), ("my x.vcf.gz", "my x.vcf.gz")]
)
def test_another_format_is_answered_with_the_command_that_converts_it(save, tmp_path, file, given):
    save("", file)
    with pytest.raises(InputError, match=f"wgr convert '?{tmp_path}/{file}'? --out converted"):
        read_plink(tmp_path / given)


def test_keep_remove_extract_and_exclude_leave_the_order_alone(tmp_path, save):
    files = GenotypeFiles(
        bfile=[str(write(tmp_path / "x"))],
        keep=save("9 9\n2 2\n5 5\nno one\n", "keep"),
        remove=save("5\n", "remove"),
        extract=save("v7\nv2\nv4\n", "extract"),
        exclude=save("v4\n", "exclude"),
    )
    np.testing.assert_array_equal(load_cohort(files).to_numpy(), COPIES[np.ix_([1, 8], [1, 6])])


def test_arrays_frames_and_prefixes_serve_as_cohorts(tmp_path):
    frame = pd.DataFrame(COPIES, list("abcdefghijk")).add_prefix("m")
    for genotypes in (COPIES, frame, write(tmp_path / "x"), [tmp_path / "x"]):
        np.testing.assert_array_equal(as_cohort(genotypes).to_numpy(), COPIES)
    assert as_cohort(frame).samples["IID"][1] == "b"
    assert as_cohort(frame).variants["id"][1] == "m1"
    with pytest.raises(InputError, match="-1/0/1"):
        as_cohort(COPIES - 1)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_pandas_plink_arrays_count_the_same_allele_as_the_fileset(tmp_path):
    pandas_plink = pytest.importorskip("pandas_plink")
    own = read_plink(write(tmp_path / "x"))
    arrays = {
        ref: pandas_plink.read_plink1_bin(tmp_path / "x.bed", ref=ref, verbose=False)
        for ref in ("a0", "a1")
    }
    np.testing.assert_array_equal(arrays["a1"].values, 2 - COPIES)
    for genotypes in (*arrays.values(), pandas_plink.read_plink(str(tmp_path / "x"), False)):
        cohort = as_cohort(genotypes)
        np.testing.assert_array_equal(cohort.to_numpy(), COPIES)
        assert cohort.variants.to_dict("list") == own.variants.to_dict("list")
        assert cohort.samples.to_dict("list") == own.samples.to_dict("list")
    np.testing.assert_array_equal(as_cohort(arrays["a1"][2:, ::3].T).to_numpy(), COPIES[2:, ::3])
    computed = arrays["a0"].compute()
    with pytest.raises(InputError, match="does not tell which allele"):
        as_cohort(computed)
    np.testing.assert_array_equal(as_cohort(computed, counted="a0").to_numpy(), COPIES)
