"""Time wgr beside its peers, in one run on the same cores, and print a table for the manual.

    python benchmarks/speed.py FOLDER [PART ...]

The parts are sweeps, mixing, convergence, large, busy, interfaces, tenfold, surface, plink and
start; the default is all. The simulated cohorts are kept in FOLDER. The peers are named by
WGR_RSCRIPT (an R with BGLR), WGR_PLINK1 and WGR_PLINK2, and the public data by WGR_DATA. Run
nothing else meanwhile.
"""

import logging
import os
import re
import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
import numpy as np
from harness import THREADS, WGR, process, real, row, simulated
from plink import plink
from wide import interfaces, tenfold

import wgr
from wgr.runtime.threads import parallel_map
from wgr.sampler.convergence import ess_and_rhat

MODELS = {"BRR": wgr.BRR(), "BayesB": wgr.BayesB(), "BL": wgr.Lasso()}


def bglr_sweep(data, model, iterations, threads, *folder):
    """Seconds a sweep. "cross:" before the model's name times BLRCross."""
    script = Path(__file__).with_name("bglr.R")
    command = [os.environ["WGR_RSCRIPT"], script, *data[1:], model, iterations, *folder]
    output = process(*command, OPENBLAS_NUM_THREADS=str(threads))[2]
    return np.array(re.findall(r"Time/Iter=([\d.]+)", output), float)[iterations // 3 :].mean()


def wgr_sweep(data, model, sweeps, threads):
    """Seconds a sweep, and before the first, from two fits of different lengths."""
    (cohort, y), options = data.load(), {"prior": MODELS[model], "chains": 1, "threads": threads}

    def seconds(iterations):
        started = time.perf_counter()
        wgr.fit(cohort, y, iterations=iterations, **options)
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
            if data is medium and model != "BL":
                peer = bglr_sweep(data, f"cross:{model}", 4 * count, THREADS[-1])
                row("The same", "", f"BLRCross {1e3 * peer:.1f} ms", f"{peer / own:.1f}")


def bglr_mixing(data, model, iterations):
    """Effective samples of h² a second in one chain. One is too few to tell, so two are run."""

    def chain(_):
        with TemporaryDirectory() as draws:
            bglr_sweep(data, model, iterations, 1, draws)
            return np.loadtxt(Path(draws) / "h2.txt")[iterations // 5 :]

    h2 = np.array(parallel_map(chain, range(2)))
    return ess_and_rhat(h2)[0] / h2.shape[0] / iterations / bglr_sweep(data, model, 300, 1)


def mixing(folder, iterations=20_000):
    data = real("mice", "Obesity.EndNormalBW")
    for model in ("BRR", "BayesB"):
        peer = bglr_mixing(data, model, iterations)
        for chains in (1, 2):
            started = time.perf_counter()
            fit = wgr.fit(*data.load(), prior=MODELS[model], iterations=iterations, chains=chains)
            own = fit.summary["h2"]["ess"] / (time.perf_counter() - started)
            label = f"Effective samples of h² a second, mice, {model}, {chains} chain(s)"
            row(label, f"{own:.0f}", f"BGLR {peer:.2f}", f"{own / peer:.0f}")
    of_pi = 1000 * ess_and_rhat(fit.posterior()["pi"])[0] / len(fit.trace)
    row("Effective samples of log π in 1,000 sweeps, mice, BayesB", f"{of_pi:.0f}", "", "")


def convergence(folder):
    """Default fits of the kinds that mix most slowly."""
    binary = simulated(folder, 5000, 10_000, "--prevalence", 0.3)
    binary = binary._replace(name=f"{binary.name}, binary")
    for data in real("soynam", "yield"), simulated(folder, 5000, 50_000), binary:
        (cohort, y), runs = data.load(), []
        for seed in range(3):
            started = time.perf_counter()
            fit = wgr.fit(cohort, y, seed=seed)
            runs.append(
                f"{fit.trace['iteration'].max():,} in {time.perf_counter() - started:.1f} s"
            )
        row(f"Sweeps to converge, {data.name}, three seeds", "; ".join(runs), "", "")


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


def busy(folder):
    """One chain is the worst case: its threads wait for one another at every block."""
    data = simulated(folder, 20_000, 10_000)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            one, default = (wgr_sweep(data, "BayesB", 600, own)[0] for own in (1, None))
        finally:
            other.kill()
    times = f"{1e3 * default:.1f} ms", f"`--threads 1` {1e3 * one:.1f} ms", f"{one / default:.2f}"
    row(f"A sweep beside a busy process, {data.name}, BayesB", *times)


def surface(folder):
    """Kim et al.'s 248 fits, and the rest of `wgr run`: GWAS, heritabilities and the final fit."""
    data = simulated(folder, 90_000, 100_000)
    options = (
        "--models bayesb --top 500,1000,2000,5000,10000,20000,50000,100000 --strategies top-p "
        "--designs fixed --halvings 4 --replicates 16 --full-grid --test-size 10000 --tune-size 0"
    )
    with TemporaryDirectory() as out:
        seconds, peak, log = process(*WGR, "run", *data.options(), *options.split(), "--out", out)
    grid = re.search(r"Fitting the grid: done in (\S+)", log)[1]
    row("Kim's surface", f"{seconds / 60:.0f} min (the grid {grid}), {peak / 1e9:.1f} GB", "", "")


def start(folder):
    row("`wgr --help`", f"{min(process(*WGR, '--help')[0] for _ in range(5)):.2f} s", "", "")
    with TemporaryDirectory() as out:
        wheat = [*WGR, "fit", *real("wheat", "yield_env1").options(), "--out", out]
        times = sorted(process(*wheat, "--seed", seed)[0] for seed in range(5))
        row("`wgr fit`, wheat, five seeds", ", ".join(f"{own:.1f}" for own in times), "", "")
        seconds = process(*WGR, "demo", "--out", f"{out}/demo", NUMBA_CACHE_DIR=f"{out}/cache")[0]
        row("`wgr demo` on first use, compilation included", f"{seconds:.0f} s", "", "")


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # Short chains say that they have not converged.
    warnings.simplefilter("ignore")
    parts = sweeps, mixing, convergence, large, busy, interfaces, tenfold, surface, plink, start
    parts = {part.__name__: part for part in parts}
    row("Work", "wgr", "Peer", "Times faster")
    row(*["---"] * 4)
    for name in sys.argv[2:] or parts:
        # Each in a process of its own, whose memory the next one's commands do not inherit.
        with ProcessPoolExecutor(1, get_context("fork")) as pool:
            pool.submit(parts[name], Path(sys.argv[1])).result()
