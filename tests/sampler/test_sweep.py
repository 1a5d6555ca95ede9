"""The packed, blocked, threaded sweep against the single-site sampler in plain NumPy."""

import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import norm, truncnorm
from support import random_copies, standardise

from wgr import Cohort
from wgr.runtime.threads import CancelledError, limit_threads, stop_if_cancelled
from wgr.sampler import sweep, team
from wgr.sampler.draw import Given, allocate_drawn, allocate_workspace, draw_block
from wgr.sampler.evidence import Slab, conditional_moments, decay, log_evidence
from wgr.sampler.probit import draw_liabilities
from wgr.study.loading import load_blocks


def plain_sweep(X, residual, given):
    (variances, multipliers, proportions, pi), effects, noise, normals, uniforms = given[:5]
    effects, residual = effects.copy(), residual.copy()
    moments, evidence = np.empty((3, effects.size)), 0
    for j in range(effects.size)[:: -1 if given.backwards else 1]:
        x = X[:, j]
        residual += x * effects[j]
        product, squares, prior = x @ residual, x @ x, variances[j % variances.size] * multipliers
        log_factors = norm.logpdf(product, 0, np.sqrt(squares * (noise + squares * prior)))
        log_factors -= norm.logpdf(product, 0, np.sqrt(squares * noise))
        with np.errstate(divide="ignore"):
            log_weights = np.append(np.log(pi * proportions) + log_factors, np.log(1 - pi))
        evidence += np.logaddexp.reduce(log_weights)
        weights = np.exp(log_weights - np.logaddexp.reduce(log_weights))
        spreads = np.append(noise / (squares + noise / prior), 0)
        means = spreads * product / noise
        moments[:, j] = weights @ means, weights @ (means**2 + spreads), 1 - weights[-1]
        k = np.searchsorted(weights.cumsum(), uniforms[j])
        lean = given.overshoot if multipliers.size == 1 and k == 0 and effects[j] else 0
        spread = np.sqrt((1 - lean**2) * spreads[k])
        effects[j] = means[k] - lean * (effects[j] - means[k]) + spread * normals[j]
        residual -= x * effects[j]
    return effects, residual, moments, evidence


def slab_of(model, p, rng):
    one = np.ones(1)
    return {
        "ridge": Slab(np.array([1e-3]), one, one, 1.0),
        "spike": Slab(rng.exponential(0.01, p), one, one, 0.2),
        "mixture": Slab(np.array([0.05]), np.array([0.01, 0.1, 1]), np.array([0.5, 0.3, 0.2]), 0.4),
    }[model]


def blocks_of(copies):
    return load_blocks(Cohort.from_array(copies), np.arange(copies.shape[1]))


def packed_sweep(blocks, residual, given, threads=1):
    with limit_threads(threads), team.Team() as helpers:
        return blocks.sweep(given, residual, helpers)


@pytest.mark.parametrize("model", ["ridge", "spike", "mixture"])
@pytest.mark.parametrize(
    ("n", "p", "missing", "backwards"),
    [
        (101, 7, 0, False),
        (5003, 300, 0.01, True),
        (700, 257, 0.25, False),
        (900, 1100, 0.004, True),
        (800, 1025, 0, False),
    ],
)
def test_packed_sweep_matches_its_plain_twin(model, n, p, missing, backwards):
    rng = np.random.default_rng(n)
    copies = random_copies(n, p, missing, rng)
    copies[:, 1::2] = np.where(rng.random((n, p // 2)) < 0.8, copies[:, :-1:2], copies[:, 1::2])
    X, effects = standardise(copies), 0.05 * rng.standard_normal(p) * (rng.random(p) < 0.3)
    residual = rng.standard_normal(n) + 0.8 * X[:, 3]
    slab = slab_of(model, p, rng)
    given = Given(slab, effects, 0.9, rng.standard_normal(p), rng.random(p), backwards, 0.5)
    blocks = blocks_of(copies)

    drawn, after = packed_sweep(blocks, residual, given)
    effects, residual, moments, evidence = plain_sweep(X, residual, given)
    posterior_sd = 1 / np.sqrt(n)
    np.testing.assert_allclose(drawn.effects, effects, atol=2e-3 * posterior_sd)
    np.testing.assert_array_equal(drawn.components == 0, effects == 0)
    np.testing.assert_allclose(after, residual, atol=1e-3)
    seen = slab, drawn.products, blocks.squares, 0.9
    np.testing.assert_allclose(
        conditional_moments(*seen), moments, atol=2e-3 * posterior_sd, rtol=5e-3
    )
    assert log_evidence(*seen) == pytest.approx(evidence, 1e-4)


def test_decay_is_the_exponential_to_nine_digits():
    x = np.r_[0, np.geomspace(1e-9, 700, 2000)]
    np.testing.assert_allclose([decay(own) for own in x], np.exp(-x), rtol=1e-9)
    assert 0 < decay(1e300) < 1e-300


@pytest.mark.parametrize("model", ["spike", "mixture"])
def test_no_variant_that_would_come_in_is_screened_out(model):
    rng, p = np.random.default_rng(4), 4000
    slab = slab_of(model, p, rng)
    squares, products = np.exp(rng.uniform(0, 13, p)), rng.standard_normal(p)
    products = (products * np.sqrt(squares) * rng.choice([0.1, 1, 3], p)).astype(np.float32)
    included = conditional_moments(slab, products.astype(float), squares, 0.9)[2]
    for factor in (1 - 1e-6, 1 + 1e-6):
        given = Given(slab, np.zeros(p), 0.9, np.ones(p), np.minimum(factor * included, 1 - 1e-16))
        drawn, work = allocate_drawn(p), allocate_workspace(1, 0)
        for j in range(p):
            draw_block(np.zeros((p, 1, 1), "f4"), squares, products[[j]], j, given, drawn, work)
        assert np.all((drawn.components[included < 0.99] > 0) == (factor < 1))


def test_rounding_stays_far_below_monte_carlo_error_with_an_outlier_and_singletons():
    rng = np.random.default_rng(1)
    n, p = 40_000, 128
    copies = random_copies(n, p, 0.004, rng)
    copies[:, ::4] = np.eye(n, p)[:, ::4]
    residual = rng.standard_normal(n)
    residual[-1] = 1e6  # So large that it is all of the residual variance: the worst case.
    noise, X = residual.var(), standardise(copies)
    slab = Slab(np.array([noise / p]), np.ones(1), np.ones(1), 1.0)
    given = Given(slab, np.zeros(p), noise, rng.standard_normal(p), rng.random(p), False)
    blocks = blocks_of(copies)
    drawn, after = packed_sweep(blocks, residual, given)
    effects = plain_sweep(X, residual, given)[0]
    assert np.abs(drawn.effects - effects).max() < 0.01 * np.sqrt(noise / n)
    assert (after - (residual - X @ drawn.effects)).std() < 1e-3 * (X @ effects).std()


def test_two_threads_give_the_same_sweep_as_one():
    rng = np.random.default_rng(2)
    n, p = 20_000, 600
    blocks = blocks_of(random_copies(n, p, 0.01, rng))
    slab, residual = slab_of("spike", p, rng), rng.standard_normal(n)
    given = Given(slab, np.zeros(p), 1.0, rng.standard_normal(p), rng.random(p), False)
    (one, after_one), (two, after_two) = (packed_sweep(blocks, residual, given, t) for t in (1, 2))
    np.testing.assert_array_equal(one.effects, two.effects)
    np.testing.assert_array_equal(after_one, after_two)


def test_one_team_serves_sweeps_in_a_row_on_any_number_of_threads():
    rng, n, p = np.random.default_rng(5), 20_000, 200
    blocks = sweep.PackedBlocks.of(Cohort.from_array(random_copies(n, p, 0.01, rng)).pack())
    given = Given(slab_of("spike", p, rng), np.zeros(p), 1.0, rng.random(p), rng.random(p))
    residual, before = rng.standard_normal(n), threading.active_count()
    with team.Team() as helpers:
        results = [blocks._sweep_on(k, given, residual, helpers) for k in (1, 2, 2, 4, 3, 1, 4)]
    assert threading.active_count() == before
    for drawn, after in results[1:]:
        np.testing.assert_array_equal(drawn.effects, results[0][0].effects)
        np.testing.assert_array_equal(after, results[0][1])


def test_a_sweep_that_gets_half_a_core_gives_up_a_thread_and_later_tries_again(monkeypatch):
    clock = SimpleNamespace(wall=0.0, own=0.0)
    fake = SimpleNamespace(perf_counter=lambda: clock.wall, thread_time=lambda: clock.own)
    monkeypatch.setattr(team, "time", fake)
    crowding, used = team.Crowding(), []
    for share in [1, 1, 0.5] + [1] * 10:
        with crowding.threads(4) as n_threads:
            used.append(n_threads)
            clock.wall, clock.own = clock.wall + 1, clock.own + share
    assert used == [4] * 3 + [3] * 8 + [4] * 2


@pytest.mark.parametrize("failing", [0, 1])
def test_a_thread_that_fails_does_not_leave_the_other_waiting(failing, monkeypatch):
    rng, n, p = np.random.default_rng(3), 20_000, 600
    blocks = sweep.PackedBlocks.of(Cohort.from_array(random_copies(n, p, 0, rng)).pack())
    given = Given(slab_of("spike", p, rng), np.zeros(p), 1.0, rng.random(p), rng.random(p))
    compiled = sweep._sweep

    def flaky(*arguments):
        if arguments[-1] == failing:
            raise MemoryError
        return compiled(*arguments)

    monkeypatch.setattr(sweep, "_sweep", flaky)
    monkeypatch.setattr(sweep, "thread_budget", lambda: 2)
    with pytest.raises(MemoryError):
        packed_sweep(blocks, rng.standard_normal(n), given)


def test_an_interrupt_cancels_a_helper_that_is_still_busy():
    started, cancelled = threading.Event(), []

    def part(_, thread):
        if thread == 0:
            started.wait()
            raise KeyboardInterrupt
        started.set()
        try:
            for _ in range(1000):
                stop_if_cancelled()
                time.sleep(0.01)
        except CancelledError:
            cancelled.append(thread)

    with pytest.raises(KeyboardInterrupt), team.Team() as helpers:
        helpers.share(part, 2)
    assert cancelled == [1]


def test_a_slab_of_no_variance_lets_variants_in_at_the_prior_rate():
    rng, n, p = np.random.default_rng(6), 300, 200
    slab, uniforms = Slab(np.zeros(1), np.ones(1), np.ones(1), 0.3), np.linspace(0.28, 0.32, p)
    given = Given(slab, np.zeros(p), 1.0, rng.standard_normal(p), uniforms)
    drawn, _ = packed_sweep(blocks_of(random_copies(n, p, 0, rng)), rng.standard_normal(n), given)
    np.testing.assert_array_equal(drawn.components > 0, uniforms < 0.3)
    assert not drawn.effects.any()


@pytest.mark.parametrize("mean", [-30, -1.5, 0, 2])
@pytest.mark.parametrize("status", [0, 1])
def test_liabilities_are_truncated_normal(mean, status):
    n = 20_000
    liabilities, residual = np.full(n, float(mean)), np.zeros(n)
    draw_liabilities(np.full(n, float(status)), liabilities, residual, np.random.default_rng(3))
    exact = truncnorm(*((-mean, np.inf) if status else (-np.inf, -mean)))
    np.testing.assert_allclose(liabilities, mean + residual)
    gap = exact.cdf(np.sort(residual)) - np.arange(n) / n
    assert np.abs(gap).max() < 1.95 / np.sqrt(n)  # Kolmogorov-Smirnov at the 0.1% level.
