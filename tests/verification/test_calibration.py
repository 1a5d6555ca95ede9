"""Default fits on real genotypes, where the truth is known."""

import numpy as np
import pandas as pd
import pytest
from support import outside_data, standardise

import wgr
from wgr.settings.priors import PRIORS


@pytest.fixture(scope="module")
def wheat():
    return wgr.read_plink(outside_data("real/wheat/wheat"))


@pytest.mark.parametrize("n_sets", [1, 3])
@pytest.mark.parametrize("model", PRIORS)
def test_heritability_of_pure_noise_reaches_zero(wheat, model, n_sets, record_property):
    noise = np.random.default_rng(0).standard_normal(len(wheat))
    sets = np.arange(wheat.shape[1]) % n_sets
    h2 = wgr.fit(wheat, noise, prior=PRIORS[model](), sets=sets, threads=1).summary["h2"]
    record_property("low", f"{h2['low']:.4f}")
    assert h2["low"] < 0.03


def test_heritability_intervals_cover_the_truth(wheat, record_property):
    X, covered = standardise(wheat.to_numpy()), 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        h2, causal = rng.uniform(0.1, 0.8), np.exp(rng.uniform(np.log(0.01), 0))
        genetic = X @ (rng.standard_normal(X.shape[1]) * (rng.random(X.shape[1]) < causal))
        y = genetic * np.sqrt(h2) / genetic.std(ddof=1) + rng.normal(0, np.sqrt(1 - h2), len(X))
        found = wgr.fit(wheat, y, seed=seed, threads=1).summary["h2"]
        covered += found["low"] <= h2 <= found["high"]
    record_property("covered", covered)
    assert covered >= 88


def test_albino_mice_give_finite_results_with_the_signal_on_chromosome_7():
    table = pd.read_csv(outside_data("real/mice/pheno.tsv"), sep="\t")
    fit = wgr.fit(wgr.read_plink(outside_data("real/mice/mice")), table["albino"], iterations=2000)
    assert np.isfinite(fit.fitted[["genetic", "predicted", "probability"]]).all(axis=None)
    assert np.isfinite(fit.trace).all(axis=None)
    best = fit.windows.loc[fit.windows["pip"].idxmax()]
    assert (best["chromosome"], best["start"] // 10**6) == ("7", 87)
    # Four variants have the same genotypes, and the last lies in the next window.
    effects = fit.model.effects.query("chromosome == '7'").set_index("position")
    twins = effects["pip"][[87_247_609, 87_704_924, 87_826_279, 88_160_940]]
    assert twins.sum() > 0.9
    np.testing.assert_allclose(twins, twins.mean(), atol=0.1)
