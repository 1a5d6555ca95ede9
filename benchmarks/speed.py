"""Time wgr beside its peers, in one run on the same cores, and print a table for the manual.

    python benchmarks/speed.py FOLDER [sweeps] [mixing] [large] [plink] [start]

The simulated cohorts are kept in FOLDER. The peers are named by WGR_RSCRIPT (an R with BGLR)
and WGR_PLINK2, and the public data by WGR_DATA. Run nothing else meanwhile.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numba
import numpy as np
import pandas as pd

import wgr
from wgr.runtime.threads import available_cores, parallel_map
from wgr.sampler.convergence import ess_and_rhat

WGR = [sys.executable, "-m", "wgr"]
THREADS = sorted({1, available_cores()})
MODELS = {"BRR": wgr.BRR(), "BayesB": wgr.BayesB(), "BL": wgr.Lasso()}


class Data(NamedTuple):
    name: str
    bfile: Path
    pheno: Path
    trait: str

    def options(self):
        return ["--bfile", self.bfile, "--pheno", self.pheno, "--trait", self.trait]

    def load(self):
        return wgr.read_plink(self.bfile), pd.read_csv(self.pheno, sep="\t")[self.trait]


def real(name, trait):
    folder = Path(os.environ["WGR_DATA"]) / "real" / name
    return Data(name, folder / name, folder / "pheno.tsv", trait)


def simulated(folder, n, p):
    """With LD, 0.4% missing calls, 5% causal variants and a heritability of 0.5."""
    own = folder / f"{n}x{p}"
    if not own.exists():
        process(*WGR, "simulate", "--samples", n, "--variants", p, "--out", own)
    return Data(f"{n:,} × {p:,}", own / "cohort", own / "pheno.tsv", "trait")


def process(*command, **environment):
    """A whole process's seconds, peak bytes and output."""
    started = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | environment,
        text=True,
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(output)
    return time.perf_counter() - started, 1024 * usage.ru_maxrss, output


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def bglr_sweep(data, model, iterations, threads, *folder):
    script = Path(__file__).with_name("bglr.R")
    command = [os.environ["WGR_RSCRIPT"], script, *data[1:], model, iterations, *folder]
    output = process(*command, OPENBLAS_NUM_THREADS=str(threads))[2]
    return np.array(re.findall(r"Time/Iter=([\d.]+)", output), float)[iterations // 3 :].mean()


def wgr_sweep(data, model, sweeps, threads):
    """One chain's seconds a sweep, and before the first, from two fits of different lengths."""
    cohort, y = data.load()

    def seconds(iterations):
        started = time.perf_counter()
        options = {"iterations": iterations, "chains": 1, "threads": threads}
        wgr.fit(cohort, y, prior=MODELS[model], **options)
        return time.perf_counter() - started

    seconds(10)
    short, long = seconds(sweeps // 2), seconds(sweeps // 2 + sweeps)
    return (long - short) / sweeps, short - (long - short) / 2


def sweeps(folder):
    mice, medium = real("mice", "Obesity.EndNormalBW"), simulated(folder, 20_000, 10_000)
    for data, models, count in ((mice, ["BRR", "BayesB"], 300), (medium, MODELS, 90)):
        for model in models:
            peer = min(bglr_sweep(data, model, count, threads) for threads in THREADS)
            own, setup = min(wgr_sweep(data, model, 6 * count, threads) for threads in THREADS)
            times = f"{1e3 * own:.2f} ms (set-up {setup:.1f} s)", f"BGLR {1e3 * peer:.1f} ms"
            row(f"A sweep, {data.name}, {model}", *times, f"{peer / own:.1f}")


def mixing(folder, iterations=5000):
    data = real("mice", "Obesity.EndNormalBW")
    for model in ("BRR", "BayesB"):
        with TemporaryDirectory() as draws:
            seconds = iterations * bglr_sweep(data, model, iterations, 1, draws)
            h2 = np.loadtxt(Path(draws) / "h2.txt")[None, iterations // 5 :]
        peer, started = ess_and_rhat(h2)[0] / seconds, time.perf_counter()
        fit = wgr.fit(*data.load(), prior=MODELS[model], iterations=iterations, chains=1)
        seconds = time.perf_counter() - started
        own = fit.summary["h2"]["ess"] / seconds
        label = f"Effective samples of h² a second, mice, {model}"
        row(label, f"{own:.0f}", f"BGLR {peer:.2f}", f"{own / peer:.0f}")


@numba.njit(nogil=True)
def _read(words):
    total = 0
    for i in range(words.size):
        total += words[i]
    return total


def large(folder):
    data = simulated(folder, 80_000, 100_000)
    with TemporaryDirectory() as out:
        seconds, peak, _ = process(*WGR, "fit", *data.options(), "--iterations", 100, "--out", out)
    size = data.bfile.with_suffix(".bed").stat().st_size
    own = f"{peak / 1e9:.2f} GB, {seconds:.0f} s"
    row(f"`wgr fit`, {data.name}, 2 chains of 100 sweeps", own, f"bed {size / 1e9:.2f} GB", "")

    parts, reads = np.array_split(np.ones(size // 8, np.int64), THREADS[-1]), []
    for _ in range(5):
        started = time.perf_counter()
        parallel_map(_read, parts)
        reads.append(time.perf_counter() - started)
    del parts
    own, setup = wgr_sweep(data, "BayesB", 120, THREADS[-1])
    times = f"{1e3 * own:.0f} ms (set-up {setup:.0f} s)", f"one read {1e3 * min(reads):.0f} ms"
    row(f"A sweep, {data.name}, BayesB", *times, f"{min(reads) / own:.2f}")


def plink(folder):
    data, plink2 = simulated(folder, 80_000, 100_000), os.environ["WGR_PLINK2"]
    weights = data.pheno.with_name("weights.tsv")
    truth = pd.read_csv(data.pheno.with_name("effects.tsv"), sep="\t")
    truth["effect_weight"] = np.random.default_rng(0).standard_normal(len(truth)).round(5)
    columns = {"id": "rsID", "effect_allele": "effect_allele", "effect_weight": "effect_weight"}
    truth[list(columns)].rename(columns=columns).to_csv(weights, sep="\t", index=False)
    bfile, trait = ["--bfile", data.bfile], ["--pheno", data.pheno, "--pheno-name", data.trait]
    jobs = {
        "GWAS": (["gwas", *data.options()], [*trait, "--glm", "allow-no-covars"]),
        "Scoring": (["predict", *bfile, "--score", weights], ["--score", weights, "header"]),
        "QC counts": (["qc", *bfile], ["--freq", "--missing"]),
        "Pruning": (["select", *bfile, "--prune", 0.2], ["--indep-pairwise", "250kb", 0.2]),
    }
    for name, (own, other) in jobs.items():
        with TemporaryDirectory() as out:
            ours = min(process(*WGR, *own, "--out", f"{out}/{i}")[0] for i in range(2))
            peer = process(plink2, *bfile, *other, "--threads", THREADS[-1], "--out", f"{out}/p")[0]
        row(f"{name}, {data.name}", f"{ours:.1f} s", f"plink2 {peer:.1f} s", f"{peer / ours:.1f}")


def start(folder):
    row("`wgr --help`", f"{min(process(*WGR, '--help')[0] for _ in range(5)):.2f} s", "", "")
    with TemporaryDirectory() as out:
        wheat = [*WGR, "fit", *real("wheat", "yield_env1").options(), "--out", out]
        row("`wgr fit`, wheat", f"{min(process(*wheat)[0] for _ in range(3)):.1f} s", "", "")
        seconds = process(*WGR, "demo", "--out", f"{out}/demo", NUMBA_CACHE_DIR=f"{out}/cache")[0]
        row("`wgr demo` on first use, compilation included", f"{seconds:.0f} s", "", "")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sweeps, mixing, large, plink, start)}
    row("Work", "wgr", "Peer", "Times faster")
    row(*["---"] * 4)
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
