"""The pieces of the sampler's moves, each against its distribution or plain linear algebra."""

import numpy as np
import pytest
from numba import njit
from scipy.stats import gamma, kstest, recipinvgauss, truncnorm

from wgr.sampler.collapse import collapse, restore
from wgr.sampler.priors.lasso import draw_variances
from wgr.sampler.probit import mirror_liabilities
from wgr.sampler.scales import RIVALS, mirror
from wgr.sampler.strides import add_row


def test_mirroring_keeps_a_skewed_distribution_and_crosses_its_median():
    rng = np.random.default_rng(0)
    before = rng.standard_gamma(2, 5000)
    after = np.array([mirror(x, rng.standard_gamma(2, RIVALS)) for x in before])
    assert kstest(after, gamma(2).cdf).pvalue > 1e-3
    assert np.corrcoef(gamma(2).cdf([before, after]))[0, 1] < -0.95


def test_a_mirrored_value_has_the_opposite_rank():
    rivals = np.array([4.0, 1, 3, 2])
    assert [mirror(x, rivals) for x in (0, 1.5, 2.5, 3.5, 5)] == [4, 3, 2.5, 2, 1]


@pytest.mark.parametrize(("low", "high"), [(0, 0), (0, 31), (32, 96), (3, 100)])
def test_adding_part_of_a_row_leaves_the_rest(low, high):
    rows = np.random.default_rng(0).standard_normal((3, 100), np.float32)
    target, expected = rows[0].copy(), rows[0].copy()
    expected[low:high] += np.float32(0.3) * rows[2, low:high]
    njit(lambda own, rows: add_row(own, 0.3, rows, 2, low, high))(target, rows)
    np.testing.assert_array_equal(target, expected)


@pytest.mark.parametrize("mean", [-30, -1.5, 0, 2])
@pytest.mark.parametrize("status", [0, 1])
def test_a_mirrored_liability_takes_the_opposite_quantile(mean, status):
    exact = truncnorm(*((-mean, np.inf) if status else (-np.inf, -mean)))
    quantiles = np.linspace(0.001, 0.999, 50)
    residual = exact.ppf(quantiles)
    liabilities = mean + residual
    mirror_liabilities(np.full(50, float(status)), liabilities, residual)
    np.testing.assert_allclose(exact.cdf(residual), 1 - quantiles, atol=1e-8)
    np.testing.assert_allclose(liabilities, mean + residual)


def test_a_liability_too_far_out_to_mirror_stays_where_it_is():
    liabilities, residual = np.array([0.01, 60.0]), np.array([50.01, 10.0])
    mirror_liabilities(np.ones(2), liabilities, residual)
    np.testing.assert_allclose(liabilities, [0.01, 60])


@pytest.mark.parametrize("effect", [-2, 1e-3, 0.3])
def test_the_lassos_variances_are_reciprocal_inverse_gaussian(effect):
    rng, n, mean = np.random.default_rng(1), 20_000, 0.7
    drawn = draw_variances(np.full(n, float(effect)), mean, rng.standard_normal(n), rng.random(n))
    exact = recipinvgauss(np.sqrt(mean / 2) / abs(effect), scale=mean / 2)
    assert kstest(drawn, exact.cdf).pvalue > 1e-3


@pytest.mark.parametrize("backwards", [False, True])
def test_collapsing_integrates_the_later_included_effects_out(backwards):
    rng, first, width, noise = np.random.default_rng(2), 3, 12, 0.8
    whole = rng.standard_normal((40, 20)).cumsum(axis=1) / 3
    gram, X = (whole.T @ whole).astype(np.float32), whole[:, first : first + width]
    effects, variances = rng.standard_normal(width), rng.exponential(0.3, width)
    effects[[0, 4, 5, 9]], variances[7] = 0, 1e6
    residual, gaps, net_squares = rng.standard_normal(40), np.zeros(width), (X**2).sum(axis=0)
    products = (X.T @ residual).astype(np.float32)
    prior = effects, variances, noise
    room = np.empty(width, np.int64), np.empty((width + 1, width), np.float32)
    count = collapse(gram, first, products, net_squares, gaps, *prior, backwards, *room)
    factors = room[1][:count]

    integrated = (effects != 0) & (variances < 1e6)
    np.testing.assert_array_equal(gaps != 0, integrated)
    corrected = (X.T @ X).astype(np.float32)
    for i in range(width):
        restore(factors, i, -1.0, corrected[i])
    order = np.arange(width)[:: -1 if backwards else 1]
    for turn, j in enumerate(order):
        earlier, later = order[:turn], order[turn + 1 :]
        later = later[integrated[later]]
        covariance = np.eye(40) + X[:, later] * variances[later] / noise @ X[:, later].T
        seen = np.linalg.solve(covariance, X[:, j])
        product, squares = seen @ (residual + X[:, later] @ effects[later]), seen @ X[:, j]
        assert products[j] == pytest.approx(product, abs=1e-3)
        assert net_squares[j] == pytest.approx(squares, abs=1e-3)
        np.testing.assert_allclose(corrected[earlier, j], seen @ X[:, earlier], atol=1e-3)
        if integrated[j]:
            mean = (product + squares * effects[j]) / (squares + noise / variances[j])
            assert gaps[j] == pytest.approx(mean - effects[j], abs=1e-4)
