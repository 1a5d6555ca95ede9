"""Whole commands beside the same work in PLINK 1.9 (WGR_PLINK1) and 2 (WGR_PLINK2).

A peer that would take minutes gets a share of the variants, and its row says so. Its time is then
scaled up, but for what it spends on the first few.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import THREADS, WGR, process, row, simulated

LARGE, WIDE, MEDIUM = (80_000, 100_000), (2_000, 600_000), (20_000, 10_000)
SQUARE, SMALL = (5_000, 20_000), (2_000, 5_000)
COVARIATES = [f"c{k + 1}" for k in range(12)]
FEW = 10
PLINK_MEGABYTES = 1000
"""Both reserve half the machine by default, and touching that memory only slows them."""


class Peer(NamedTuple):
    version: str
    options: list
    share: float = 1

    def time(self, data, scratch):
        """Its seconds, and a label."""
        program = os.environ[f"WGR_PLINK{self.version[0]}"]
        command = [program, "--bfile", data.bfile, *self.options, "--out", scratch / "peer"]
        command += ["--threads", THREADS[-1], "--memory", PLINK_MEGABYTES, "--allow-no-sex"]
        if self.share == 1:
            seconds = _best(command)
            return seconds, f"plink{self.version} {seconds:.1f} s"
        ids = pd.read_csv(data.bfile.with_suffix(".bim"), sep="\t", header=None)[1]
        times, size = [], max(round(self.share * len(ids)), 2 * FEW)
        for count in (FEW, size):
            ids[:count].to_csv(scratch / "ids", header=False, index=False)
            times.append(_best([*command, "--extract", scratch / "ids"]))
        seconds = times[0] + (times[1] - times[0]) * (len(ids) - FEW) / (size - FEW)
        return seconds, f"plink{self.version} {seconds:.1f} s (from {size:,} variants)"


def _best(command):
    """A short command runs twice, in case the first met a cold cache."""
    seconds = process(*command)[0]
    return min(seconds, process(*command)[0]) if seconds < 3 else seconds


def _compare(work, data, own, *peers):
    with TemporaryDirectory() as out:
        command = [*WGR, *own, "--bfile", data.bfile]
        ours = min(process(*command, "--out", f"{out}/{attempt}")[0] for attempt in range(2))
        times, labels = zip(*(peer.time(data, Path(out)) for peer in peers), strict=True)
    row(f"{work}, {data.name}", f"{ours:.1f} s", "; ".join(labels), f"{min(times) / ours:.1f}")


def _with_columns(data):
    """Add covariates of one scale, which plink2 insists on, and a binary trait."""
    table, rng = pd.read_csv(data.pheno, sep="\t"), np.random.default_rng(0)
    table = table[["FID", "IID", data.trait]].copy()
    table["case"] = 1 + (table[data.trait] > table[data.trait].quantile(0.7))
    table[COVARIATES] = rng.standard_normal((len(table), len(COVARIATES))).round(4)
    path = data.pheno.with_name("covariates.tsv")
    table.to_csv(path, sep="\t", index=False)
    return data._replace(pheno=path)


def _tests(data, trait, n_covariates):
    """The options of wgr, of either PLINK, and those that make plink2 test."""
    own = ["gwas", "--no-report", "--pheno", data.pheno, "--trait", trait]
    theirs, names = ["--pheno", data.pheno, "--pheno-name", trait], COVARIATES[:n_covariates]
    if not names:
        return own, theirs, [*theirs, "--glm", "allow-no-covars"]
    theirs += ["--covar", data.pheno, "--covar-name", ",".join(names)]
    return [*own, "--covar-names", ",".join(names)], theirs, [*theirs, "--glm", "hide-covar"]


def _linear(data, complete):
    own, theirs, glm = _tests(data, data.trait, 0)
    _compare("GWAS", data, own, Peer("2", glm, 0.1))
    _compare("GWAS, against `--assoc`", data, own, Peer("1.9", [*theirs, "--assoc"]))
    own, theirs, glm = _tests(data, data.trait, 12)
    peers = Peer("2", glm, 0.02), Peer("1.9", [*theirs, "--linear", "hide-covar"], 0.002)
    _compare("GWAS, 12 covariates", data, own, *peers)
    for work, n_covariates in (("GWAS", 0), ("GWAS, 12 covariates", 12)):
        own, _, glm = _tests(complete, data.trait, n_covariates)
        _compare(work, complete, own, Peer("2", glm))


def _logistic(data, share):
    own, theirs, glm = _tests(data, "case", 3)
    peers = Peer("2", glm, share), Peer("1.9", [*theirs, "--logistic", "hide-covar"], share)
    _compare("Logistic GWAS, 3 covariates", data, own, *peers)


def _scoring(data):
    weights = data.pheno.with_name("weights.tsv")
    table = pd.read_csv(data.pheno.with_name("effects.tsv"), sep="\t")[["id", "effect_allele"]]
    effects = np.random.default_rng(0).standard_normal(len(table)).round(5)
    table.assign(effect_weight=effects).to_csv(weights, sep="\t", index=False)
    peers = [Peer(version, ["--score", weights, "header"]) for version in ("2", "1.9")]
    _compare("Scoring", data, ["predict", "--score", weights], *peers)


def _counts(data):
    lists = ["--missing", "--write-snplist"]
    peers = (
        Peer("2", ["--geno-counts", *lists, "--write-samples"]),
        Peer("1.9", ["--freqx", *lists]),
    )
    _compare("QC counts", data, ["qc"], *peers)


def _linkage(data):
    """wgr lists no pairs, so it also reads a GWAS and picks the best of each linked set."""
    with TemporaryDirectory() as out:
        process(*WGR, "gwas", "--no-report", *data.options(), "--out", out)
        own = ["select", "--gwas", f"{out}/gwas.tsv", "--strategy", "top-p-LD1", "--ld-r2", 0.8]
        r2 = ["--r2", "--ld-window", 99999, "--ld-window-kb", 250, "--ld-window-r2", 0.8]
        _compare("LD, r² ≥ 0.8 within 250 kb", data, own, Peer("1.9", r2, 0.2))
    peers = [
        Peer(version, ["--indep-pairwise", "250kb", 1, 0.2], share)
        for version, share in (("2", 1), ("1.9", 0.1))
    ]
    _compare("Pruning, r² 0.2 within 250 kb", data, ["select", "--prune", 0.2], *peers)


def _relationships(data):
    peers = Peer("2", ["--make-rel", "bin4"], 0.02), Peer("1.9", ["--make-rel", "bin4"], 0.25)
    _compare("Relationships", data, ["qc", "--max-relatedness", 0.3], *peers)


def plink(folder):
    """Print a row for each comparison. The ratio is to the faster of the peers in it."""
    large = _with_columns(simulated(folder, *LARGE))
    complete = _with_columns(simulated(folder, *LARGE, "--missing", 0))
    _linear(large, complete._replace(name=f"{complete.name}, no missing calls"))
    _scoring(large)
    _scoring(simulated(folder, *WIDE))
    _counts(large)
    _linkage(large)
    _relationships(simulated(folder, *SQUARE))
    _logistic(_with_columns(simulated(folder, *MEDIUM)), 0.2)
    _logistic(_with_columns(simulated(folder, *SMALL)), 1)
