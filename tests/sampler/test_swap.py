"""The swap move, against its plain twin and against the symmetry that it must restore."""

import numpy as np
import pytest
from scipy.special import expit
from support import random_copies, standardise

import wgr
from wgr.sampler.draw import Given
from wgr.sampler.evidence import Slab
from wgr.sampler.swap import Swaps, follow_swaps
from wgr.sampler.team import Team
from wgr.study.loading import load_blocks


def plain_swaps(X, effects, residual, noise, swaps):
    """Also returns where each variant's effect came from."""
    effects, origins = effects.copy(), np.arange(effects.size)
    for j in range(effects.size - 1):
        pair = [j, j + swaps.distances[j]]
        own, old = X[:, pair], effects[pair]
        if (old**2).max() * (own**2).sum() / 2 / noise <= swaps.least_z_squared:
            continue
        new = np.sign(own[:, 0] @ own[:, 1]) * old[::-1]
        after = residual - own @ (new - old)
        if swaps.uniforms[j] < expit((residual @ residual - after @ after) / (2 * noise)):
            effects[pair], origins[pair], residual = new, origins[pair[::-1]], after
    return effects, origins, residual


@pytest.mark.parametrize(("window", "least"), [(0, 0.0), (128, 9.0), (32, 1.0)])
def test_swaps_after_a_sweep_match_their_plain_twin(window, least):
    rng, n, p = np.random.default_rng(window), 400, 120
    copies = np.repeat(random_copies(n, p // 6, 0.01, rng), 6, axis=1)
    copies = np.where(rng.random((n, p)) < 0.02, random_copies(n, p, 0, rng), copies)
    copies[:, ::3] = 2 - copies[:, ::3]
    X, blocks = standardise(copies), load_blocks(wgr.Cohort.from_array(copies), np.arange(p))
    slab = Slab(rng.exponential(0.1, p), np.ones(1), np.ones(1), 0.1)
    effects = 0.3 * rng.standard_normal(p) * (rng.random(p) < 0.3)
    given = Given(slab, effects, 0.9, rng.standard_normal(p), rng.random(p), window=window)
    swaps, residual = Swaps(blocks.partner_distances, rng.random(p), least), rng.standard_normal(n)
    with Team() as team:
        unswapped, between = blocks.sweep(given, residual, team)
        drawn, after = blocks.sweep(given._replace(swaps=swaps), residual, team)

    effects, origins, residual = plain_swaps(X, unswapped.effects, between, 0.9, swaps)
    followed = np.arange(p)
    follow_swaps(followed, drawn.swapped, swaps.distances)
    later = np.triu(np.abs(X.T @ X), 1)
    np.testing.assert_allclose(later[range(p), range(p) + swaps.distances], later.max(1), 1e-6)
    assert drawn.swapped.any()
    np.testing.assert_array_equal(followed, origins)
    np.testing.assert_array_equal(drawn.effects, effects)
    np.testing.assert_allclose(after, residual, atol=1e-3)


@pytest.mark.parametrize("prior", ["bayesa", "bayesb", "bayesc", "bayesr"])
def test_variants_with_the_same_genotypes_share_a_strong_effect(prior):
    rng, twins, signs = np.random.default_rng(0), [140, 141, 250], np.array([1, -1, 1])
    copies = random_copies(500, 1000, 0, rng)
    copies[:, twins] = 1 + (rng.binomial(2, 0.4, (500, 1)) - 1) * signs
    y = 2 * copies[:, 140] + rng.standard_normal(500)
    fit = wgr.fit(wgr.Cohort.from_array(copies), y, prior=prior, iterations=4000)
    own = fit.model.effects.iloc[twins]
    shares = own["effect"] * signs
    assert shares.sum() == pytest.approx(2, abs=0.2)
    np.testing.assert_allclose(shares / shares.sum(), 1 / 3, atol=0.08)
    np.testing.assert_allclose(own["pip"], own["pip"].mean(), atol=0.08)
