"""Time a GPU beside all the cores of its machine, and print a table for the manual.

    python benchmarks/gpu.py 20000x20000 400000x400000

Each cohort is simulated in memory, and the CPU's fit needs a second copy of it.
"""

import sys
import time

import cupy
import numpy as np

import wgr
from wgr.io.align import as_trait
from wgr.runtime.device import use_device
from wgr.runtime.threads import available_cores, limit_threads
from wgr.sampler.plan import Plan
from wgr.sampler.run import Run
from wgr.settings.fit import Sampling
from wgr.settings.priors import Priors
from wgr.study.specification import Specification, pose_problem

BURN_IN, TIMED = 100, 20


def timed(function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def sweep_seconds(cohort, y):
    """Each device's seconds a sweep and for set-up. Both time one chain from the same state."""
    plan = Plan(Sampling(iterations=100 * BURN_IN, burn_in=BURN_IN), quick=True)
    specification = Specification(Priors(markers=wgr.BayesB()), plan, seed=0)
    data = cohort, as_trait(cohort.samples, y), np.ones((len(y), 1)), cohort.counts().varies
    state, seconds = None, {}
    for device in ("cuda", "cpu"):
        with use_device(device), limit_threads(None):
            setup, problem = timed(pose_problem, *data, None, specification)
            (tally,) = Run(problem, plan, seed=0).tallies
            if state is None:
                tally.run(BURN_IN)
                state = tally.state()
            tally.restore(state)
            rounds = [timed(tally.run, BURN_IN + TIMED * i)[0] for i in (1, 2, 3)]
            seconds[device] = np.median(rounds) / TIMED, setup
        del problem, tally
    return seconds["cuda"], seconds["cpu"]


def compare(n, p, bandwidth):
    simulation = wgr.simulate(samples=n, variants=p)
    (gpu, gpu_setup), (cpu, cpu_setup) = sweep_seconds(
        simulation.cohort, simulation.phenotypes["trait"]
    )
    return (
        f"| {n:,} × {p:,} | {1e3 * gpu:.1f} ms (set-up {gpu_setup:.1f} s) "
        f"| {1e3 * cpu:.1f} ms (set-up {cpu_setup:.1f} s) | {cpu / gpu:.1f} "
        f"| {n * p / 4 / gpu / bandwidth:.1%} |"
    )


if __name__ == "__main__":
    card = cupy.cuda.Device().attributes
    bandwidth = 2e3 * card["MemoryClockRate"] * card["GlobalMemoryBusWidth"] / 8
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    compare(500, 500, bandwidth)  # Compiles the kernels.
    print(f"| Size | {name} | {available_cores()} cores | Times faster ", end="")
    print(f"| Share of {bandwidth / 1e12:.2f} TB/s |\n|---|---|---|---|---|")
    for size in sys.argv[1:]:
        print(compare(*map(int, size.split("x")), bandwidth), flush=True)
