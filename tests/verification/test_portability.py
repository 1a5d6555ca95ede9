"""The kernels need no particular instruction set, and give the same numbers without one."""

import os
import subprocess
import sys

import numpy as np

SCRIPT = """
import sys
import numpy as np
import wgr

simulation = wgr.simulate(samples=4500, variants=600, missing=0.02)
cohort, y = simulation.cohort, simulation.phenotypes["trait"]
fits = {name: wgr.fit(cohort, y, prior=name, iterations=30) for name in ("brr", "bayesb")}
effects = {name: fit.model.effects["effect"] for name, fit in fits.items()}
np.savez(sys.argv[1], gwas=wgr.gwas(cohort, y).table["beta"], **effects)
"""


def test_a_generic_processor_gives_the_same_gwas_and_chains(tmp_path):
    results = []
    for name, settings in (("own", {}), ("generic", {"NUMBA_CPU_NAME": "generic"})):
        path = tmp_path / f"{name}.npz"
        subprocess.run([sys.executable, "-c", SCRIPT, path], env=os.environ | settings, check=True)
        results.append(dict(np.load(path)))
    np.testing.assert_equal(*results)
