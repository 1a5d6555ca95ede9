import json

import numpy as np
import pandas as pd
import pytest
from support import random_copies

from wgr import Cohort, InputError
from wgr.api.qc import qc
from wgr.api.select import select
from wgr.cli import main
from wgr.genotypes.bed import encode
from wgr.io.plink import write_plink
from wgr.report.page import write_report
from wgr.report.qc import qc_section


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Variants come in identical threes; the second three raise the trait, the first are rare."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("study")
    copies = np.repeat(random_copies(300, 200, 0, rng), 3, axis=1)
    copies[:, :3] = (np.arange(300) == 5)[:, None]
    copies[0, 100:] = np.nan
    copies[2] = copies[1]
    ids = [f"person{i}" for i in range(300)]
    cohort = Cohort.from_array(
        copies,
        pd.DataFrame({"FID": ids, "IID": ids}),
        pd.DataFrame({"chromosome": "1", "position": 1000 * np.arange(1, 601)}),
    )
    y = np.exp(copies[:, 3] + 0.3 * rng.normal(size=300))
    write_plink(folder / "data", cohort.samples, cohort.variants, [encode(copies)])
    cohort.samples.assign(y=y).to_csv(folder / "pheno.tsv", sep="\t", index=False)
    return folder, cohort, y


def test_each_stage_reads_the_last_ones_output(study, monkeypatch):
    folder, _, y = study
    monkeypatch.chdir(folder)
    filters = "--maf 0.01 --mind 0.1 --pcs 2 --transform log --check-relatives"
    clean = "--bfile data --keep qc/samples.txt --extract qc/variants.txt"
    for command in (
        f"qc --bfile data --pheno pheno.tsv --trait y {filters} --out qc",
        f"gwas {clean} --pheno qc/transformed.tsv --trait y --covar qc/pcs.tsv --out gwas",
        f"select {clean} --gwas gwas/gwas.tsv --top 4 --strategy top-p-LD2 --out select",
    ):
        assert main(command.split()) == 0
    summary = json.loads((folder / "qc/summary.json").read_text())
    assert (summary["n_samples"], summary["n_variants"], summary["duplicates"]) == (299, 597, 1)
    np.testing.assert_allclose(pd.read_table("qc/transformed.tsv")["y"], np.log(y[1:]))
    chosen = (folder / "select/variants.txt").read_text().split()
    assert chosen[:2] == ["v4", "v5"] and "v6" not in chosen
    assert chosen == pd.read_table("select/selection.tsv")["id"].tolist()


def test_heavy_loss_exits_with_status_two_and_writes_no_result(study, capsys, tmp_path):
    arguments = ["qc", "--bfile", str(study[0] / "data"), "--geno", "0", "--out", str(tmp_path)]
    assert main(arguments) == 2
    assert "--confirm-loss" in capsys.readouterr().err
    assert not (tmp_path / "variants.txt").exists()


def test_outside_statistics_rank_in_any_order_and_below_the_smallest_float(study, tmp_path):
    (tmp_path / "tests.txt").write_text(
        "CHR SNP BP A1 BETA P\n1 v30 30000 B 1 1e-400\n1 v9 9000 A 1 0.5\n"
        "1 v20 20000 A 1 1e-500\n1 v21 21000 A 1 1e-9\n1 v40 40000 A 1 NA\n"
    )

    def chosen(**settings):
        return select(study[1], tmp_path / "tests.txt", **settings).variants

    assert chosen(top=10)["id"].tolist() == ["v20", "v30", "v21", "v9"]
    assert chosen(p_threshold=1e-9)["id"].tolist() == ["v20", "v30", "v21"]
    clumps = chosen(clump=0.5)
    assert clumps["id"].tolist() == ["v20", "v30", "v9"]
    assert clumps["clump_size"].tolist() == [2, 1, 1]


def test_pruning_keeps_the_priority_list_and_needs_no_p_values(study, tmp_path):
    (tmp_path / "first.txt").write_text("v6\nv8\n")
    found = select(study[1], prune=0.9, priority=tmp_path / "first.txt")
    assert found.variants["id"].tolist()[:4] == ["v1", "v6", "v8", "v10"]
    assert found.cohort.shape == (300, 200)
    with pytest.raises(InputError, match="--gwas"):
        select(study[1], top=3)


def test_components_project_from_the_unfiltered_cohort_and_the_report_names_nobody(study, tmp_path):
    _, cohort, y = study
    found = qc(cohort, y, maf=0.1, mind=0.1, pcs=2, check_relatives=True)
    scores = found.components.project(cohort)[1:]
    np.testing.assert_allclose(scores, found.pcs[["PC1", "PC2"]], atol=1e-6)
    assert len(found.plot().axes) == 4
    section = qc_section(
        found.filters,
        duplicates=found.duplicates,
        structure=found.structure,
        variance=found.variance,
    )
    write_report(tmp_path, "QC", [section])
    page = (tmp_path / "report.html").read_text()
    assert "299 of 300 samples pass" in page and "person1" not in page
