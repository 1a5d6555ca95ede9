"""Do forecasts come true? Forecast from n, then really train on 4n and test in the same people.

python benchmarks/backtest.py          twenty simulated cohorts, from sparse to infinitesimal
python benchmarks/backtest.py real     mice, wheat and soybean, from the folder in WGR_DATA
"""

import os
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import wgr

# Only these settings bear on the default forecast; the rest of the default grid is left out.
HEADLINE = {"models": ["brr", "bayesb"], "strategies": ["top-p"], "designs": ["reselect"]}
REAL_TRAITS = {"mice": "Biochem.HDL", "wheat": "yield_env1", "soynam": "yield"}


def backtest(cohort, y, n_test, n_tune, seed):
    order = np.random.default_rng(seed).permutation(np.flatnonzero(y.notna()))
    test, tune, train = np.split(order, [n_test, n_test + n_tune])
    n = train.size // 4
    with TemporaryDirectory() as folder:

        def listing(name, rows):
            path = Path(folder) / f"{name}.txt"
            cohort.samples.iloc[rows][["FID", "IID"]].to_csv(path, sep="\t", index=False)
            return path

        options = {
            "test_ids": listing("test", test),
            "tune_ids": listing("tune", tune),
            "seed": seed,
        }
        curve = HEADLINE | ({"halvings": 2} if n < 200 else {})  # Wheat would get no curve.
        small = wgr.run(cohort, y, train_ids=listing("train", train[:n]), **curve, **options)
        model = small.summary["forecast"]["model"]
        tops = sorted(set(small.accuracy["p"]))
        options |= {"train_ids": listing("train", train[: 4 * n]), "models": [model], "top": tops}
        truth = wgr.cv(cohort, y, **options).summary["accuracy"]["genotypes"]["r2"]

    forecast, measured = small.curve.at(4 * n), small.summary["forecast"]["r2"]
    determined = forecast.status != "undetermined"
    return {
        "n": n,
        "r2_at_n": measured,
        "r2_at_4n": truth,
        "forecast": forecast.r2 if determined else np.nan,
        "error": abs(forecast.r2 / truth - 1) if determined else np.inf,
        "sqrt_error": abs(float(np.squeeze(small.curve.fits["sqrt"].r2(4 * n))) / truth - 1),
        "in_band": determined and forecast.low <= truth <= forecast.high,
        "band_width": (forecast.high - forecast.low) / truth if determined else np.nan,
    }


def simulated():
    scenarios = product(
        [0.004, 0.02, 0.1, 0.3, 1], [(0.3, 2000), (0.5, 1000), (0.5, 2000), (0.7, 1200)]
    )
    for seed, (causal, (h2, n)) in enumerate(scenarios):
        data = wgr.simulate(samples=4 * n + 6000, variants=5000, causal=causal, h2=h2, seed=seed)
        table = data.phenotypes
        design = np.column_stack([np.ones(len(table)), table["age"], table["sex"] == "M"])
        y = table["trait"] - design @ np.linalg.lstsq(design, table["trait"], rcond=None)[0]
        yield {"cohort": "simulated", "causal": causal, "h2": h2} | backtest(
            data.cohort, y, 5000, 1000, seed
        )


def real():
    for (name, trait), seed in product(REAL_TRAITS.items(), range(4)):
        folder = Path(os.environ["WGR_DATA"]) / "real" / name
        y = pd.read_csv(folder / "pheno.tsv", sep="\t")[trait]
        held_out = y.count() // 4, y.count() // 10
        yield {"cohort": name} | backtest(wgr.read_plink(folder / name), y, *held_out, seed)


if __name__ == "__main__":
    rows = []
    for row in real() if sys.argv[1:] == ["real"] else simulated():
        rows.append(row)
        print(pd.DataFrame([row]).to_string(index=False, header=len(rows) == 1), flush=True)
    measures = {
        "error": "median",
        "sqrt_error": "median",
        "in_band": "mean",
        "band_width": "median",
    }
    print(pd.DataFrame(rows).groupby("cohort").agg(measures).round(3))
