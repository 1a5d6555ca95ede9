"""Counts, LD, relationships and components against PLINK 1.9 and 2, on public cohorts."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from support import from_environment, outside_data

from wgr.io.plink import read_plink
from wgr.selection.components import principal_components
from wgr.selection.duplicates import count_duplicates, find_duplicates
from wgr.selection.frequencies import hardy_weinberg, tally_samples
from wgr.selection.ld import clump, linked_pairs
from wgr.selection.qc import filter_samples, filter_variants
from wgr.selection.relationships import related_pairs
from wgr.selection.structure import check_structure
from wgr.selection.subsample import autosomal
from wgr.settings.qc import Qc

COHORTS = ["mice", "soynam", "human_1kg_eur"]


def real(name):
    cohort = read_plink(outside_data(f"real/{name}/{name}"))
    return cohort[:, autosomal(cohort.variants)]


@pytest.fixture
def plink(tmp_path):
    def run(version, name, options, cohort=None):
        prefix = outside_data(f"real/{name}/{name}")
        command = [from_environment(f"WGR_PLINK{version}"), "--bfile", prefix, "--autosome"]
        if cohort is not None:
            cohort.samples[["FID", "IID"]].to_csv(tmp_path / "keep", sep=" ", index=False)
            cohort.variants["id"].to_csv(tmp_path / "extract", index=False)
            command += ["--keep", "keep", "--extract", "extract"]
        subprocess.run([*command, *options.split()], cwd=tmp_path, check=True, capture_output=True)
        return tmp_path / ("plink" if version == 1 else "plink2")

    return run


def table(prefix, suffix, **options):
    return pd.read_csv(f"{prefix}.{suffix}", sep=r"\s+", **options)


def panel(name):
    """Few enough for PLINK built on a reference BLAS, and without constant variants."""
    cohort = real(name)
    cohort = cohort[:: -(-len(cohort) // 400), :: -(-cohort.shape[1] // 5000)]
    return cohort[:, cohort.counts().varies]


@pytest.mark.parametrize("name", COHORTS)
def test_frequencies_missing_calls_and_hardy_weinberg(plink, name):
    out = plink(2, name, "--freq --missing --hardy")
    missing, counts = tally_samples(real(name))
    np.testing.assert_allclose(counts.means / 2, table(out, "afreq")["ALT_FREQS"], rtol=1e-5)
    assert np.array_equal(missing, table(out, "smiss")["MISSING_CT"])
    assert np.array_equal(counts.table[:, 3], table(out, "vmiss")["MISSING_CT"])
    expected = table(out, "hardy")["P"]
    np.testing.assert_allclose(hardy_weinberg(counts), expected, rtol=1e-5, atol=1e-290)


@pytest.mark.parametrize(
    ("name", "filters"),
    [("mice", {"maf": 0.1, "hwe": 1e-4}), ("soynam", {"mind": 0.3, "geno": 0.3, "maf": 0.45})],
)
def test_filters_keep_the_same_variants(plink, name, filters):
    options = " ".join(f"--{key} {value}" for key, value in filters.items())
    expected = table(plink(2, name, f"{options} --write-snplist"), "snplist", header=None)[0]
    cohort, settings = real(name), Qc(**filters, confirm_loss=True)
    cohort = cohort[filter_samples(cohort, settings).rows]
    assert cohort.variants["id"][filter_variants(cohort, settings).rows].tolist() == list(expected)


@pytest.mark.parametrize("name", COHORTS)
def test_r2_of_every_linked_pair(plink, name):
    out = plink(1, name, "--r2 --ld-window 99999 --ld-window-kb 250 --ld-window-r2 0.4999")
    expected, cohort = table(out, "ld"), real(name)
    pairs, ids = linked_pairs(cohort, 0.4999, 250), cohort.variants["id"].to_numpy()
    found = pd.Series(pairs.values, [ids[pairs.first], ids[pairs.second]]).sort_index()
    expected = expected.set_index(["SNP_A", "SNP_B"])["R2"].sort_index()
    assert found.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_clumps_mostly_agree_although_plink_estimates_haplotype_r2(plink, tmp_path):
    cohort = real("mice")
    p_values = np.random.default_rng(0).permutation(np.linspace(1e-6, 0.9, cohort.shape[1]))
    tests = pd.DataFrame({"SNP": cohort.variants["id"], "P": p_values})
    tests.to_csv(tmp_path / "tests", sep=" ", index=False)
    out = plink(1, "mice", "--clump tests --clump-p1 1 --clump-p2 1 --clump-r2 0.5")
    found = set(tests["SNP"][np.unique(clump(cohort, np.argsort(p_values), 0.5, 250))])
    expected = set(table(out, "clumped")["SNP"])
    assert len(found & expected) > 0.98 * len(found | expected)


@pytest.mark.parametrize("name", COHORTS)
def test_relationships(plink, name):
    cohort = panel(name)
    out = plink(2, name, "--make-rel square bin", cohort)
    expected = np.fromfile(f"{out}.rel.bin").reshape(len(cohort), -1)
    pairs = related_pairs(cohort, -np.inf)
    assert pairs.values.size == len(cohort) * (len(cohort) - 1) // 2
    np.testing.assert_allclose(pairs.values, expected[pairs.first, pairs.second], atol=1e-5)


def test_a_gcta_file_removes_the_same_relatives_as_computing_them(plink):
    cohort = panel("human_1kg_eur")
    out = plink(2, "human_1kg_eur", "--make-grm-bin", cohort)
    computed = filter_samples(cohort, Qc(max_relatedness=0.08)).rows
    assert 0.5 * len(cohort) < computed.size < len(cohort)
    assert np.array_equal(filter_samples(cohort, Qc(max_relatedness=0.08, grm=out)).rows, computed)


@pytest.mark.parametrize("name", COHORTS)
def test_principal_components(plink, name):
    cohort = panel(name)
    out, found = plink(2, name, "--pca 4 meanimpute", cohort), principal_components(cohort, 4)
    expected = table(out, "eigenval", header=None)[0]
    np.testing.assert_allclose(found.eigenvalues, expected, rtol=1e-4)
    cosines = (table(out, "eigenvec")[found.names] * found.scores).sum() / np.sqrt(len(cohort))
    assert cosines.abs().min() > 0.999


@pytest.mark.parametrize("name", [*COHORTS, "wheat"])
def test_breeding_populations_are_structured_and_few_of_their_lines_are_duplicates(name):
    cohort, bred = real(name), name != "human_1kg_eur"
    assert check_structure(cohort).structured == bred
    assert count_duplicates(find_duplicates(cohort)) <= bred * 0.1 * len(cohort)
