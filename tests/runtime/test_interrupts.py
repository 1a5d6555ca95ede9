"""Ctrl-C raises KeyboardInterrupt wherever it lands, even as a kernel returns."""

import subprocess
import sys

import pytest

SCRIPT = """
import signal
import numpy as np
import wgr
from wgr.genotypes.linkage import into_planes, linked_in_band, linked_in_turn
from wgr.sampler.dense_sweep import DenseBlocks
from wgr.genotypes.floats import DenseMatrix
from wgr.sampler.draw import Given
from wgr.sampler.evidence import Slab
from wgr.sampler.sweep import PackedBlocks
from wgr.sampler.team import Team

rng, n, p, one = np.random.default_rng(0), 500, 300, np.ones(1)
copies = rng.binomial(2, 0.4, (n, p)).astype(float)
cohort, y = wgr.Cohort.from_array(copies), rng.standard_normal(n)
packed, dense = PackedBlocks.of(cohort.pack()), DenseBlocks.of(DenseMatrix.of(copies))
given = Given(Slab(one, one, one, 0.5), np.zeros(p), 1.0, rng.random(p), rng.random(p))
X, band = into_planes(cohort.calls(slice(0, p))), (np.zeros(p, int), np.full(p, p))

work = lambda: {}
work()
signal.signal(signal.SIGALRM, signal.default_int_handler)
for _ in range(30):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.005)
        while True:
            work()
    except KeyboardInterrupt:
        pass
"""


@pytest.mark.parametrize(
    "work",
    [
        "packed.sweep(given, y, Team())",
        "dense.sweep(given, y, Team())",
        "linked_in_band(X, X, *band, 0.5)",
        "linked_in_turn(X, np.arange(p), *band, np.zeros(p, bool), 0.5)",
    ],
)
def test_an_interrupt_during_a_kernel_is_only_an_interrupt(work):
    subprocess.run([sys.executable, "-c", SCRIPT.format(work)], check=True, timeout=200)
