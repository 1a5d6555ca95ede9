"""What the benchmarks share: cohorts, timing a whole process, and printing a table's row."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import wgr
from wgr.runtime.threads import available_cores

WGR = [sys.executable, "-m", "wgr"]
THREADS = sorted({1, available_cores()})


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


def simulated(folder, n, p, *options):
    """By default with LD, 0.4% missing calls, 5% causal variants and a heritability of 0.5."""
    own = folder / "".join(map(str, [n, "x", p, *options]))
    if not own.exists():
        process(*WGR, "simulate", "--samples", n, "--variants", p, *options, "--out", own)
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
