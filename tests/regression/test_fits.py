import numpy as np
import pytest
import statsmodels.api as sm
from scipy import integrate, stats

from wgr import InputError
from wgr.regression.fit import neg_log_10_p
from wgr.regression.linear import fit_linear
from wgr.regression.logistic import fit_logistic


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    design = np.column_stack([np.ones(300), rng.normal(size=(300, 3))])
    return design, design @ [0.3, 1, 0, -0.5] + rng.logistic(size=300), rng.uniform(0.5, 3, 300)


def assert_same_fit(fit, peer):
    np.testing.assert_allclose(fit.coefficients, peer.params, rtol=1e-8)
    np.testing.assert_allclose(fit.standard_errors, peer.bse, rtol=1e-8)
    np.testing.assert_allclose(fit.p_values, peer.pvalues, rtol=1e-6)
    assert fit.log_likelihood == pytest.approx(peer.llf)


def test_weighted_least_squares_matches_statsmodels(data):
    design, y, weights = data
    assert_same_fit(fit_linear(design, y, weights), sm.WLS(y, design, weights).fit())


def test_logistic_regression_matches_statsmodels(data):
    design, y, _ = data
    assert_same_fit(fit_logistic(design, 1.0 * (y > 0)), sm.Logit(y > 0, design).fit(disp=0))


@pytest.mark.parametrize("fit", [fit_linear, fit_logistic])
def test_units_and_redundant_columns_change_no_fit(data, fit):
    design, y = data[0], 1.0 * (data[1] > 0)
    awkward = np.column_stack([design * [1, 1e-8, 1e8, 1] + [0, 0, 0, 1e6], design[:, 1]])
    plain, other = fit(design, y), fit(awkward, y)
    np.testing.assert_allclose(other.fitted, plain.fitted, atol=1e-7)
    np.testing.assert_allclose(other.p_values[1:4], plain.p_values[1:], rtol=1e-6)
    assert other.coefficients[4] == 0 and np.isnan(other.standard_errors[4])


def test_separation_gives_the_odds_ratio_with_a_half_added_to_each_cell():
    exposed, y = np.repeat([0.0, 0, 1], [30, 10, 8]), np.repeat([0.0, 1, 1], [30, 10, 8])
    fit = fit_logistic(np.column_stack([np.ones(48), exposed]), y)
    assert fit.coefficients[1] == pytest.approx(np.log(8.5 / 0.5 / (10.5 / 30.5)), rel=1e-4)
    assert fit.log_likelihood == pytest.approx(30 * np.log(0.75) + 10 * np.log(0.25))


def test_complete_separation_stays_finite(data):
    fit = fit_logistic(data[0], 1.0 * (data[0][:, 1] > 0))
    assert np.isfinite(fit.standard_errors).all() and fit.coefficients[1] > 5
    assert fit.log_likelihood == pytest.approx(0, abs=1e-6)


def test_a_saturated_model_is_refused(data):
    with pytest.raises(InputError, match="4 records are too few"):
        fit_linear(data[0][:4], data[1][:4])


@pytest.mark.parametrize(("t", "df"), [(3, 10), (45, 80_000), (300, 2_000), (1e4, 200)])
def test_p_values_below_the_smallest_float_match_the_integrated_density(t, df):
    peak = stats.t.logpdf(t, df)
    area, _ = integrate.quad(lambda u: np.exp(stats.t.logpdf(t * u, df) - peak), 1, np.inf)
    expected = -(np.log(2 * t * area) + peak) / np.log(10)
    assert neg_log_10_p(np.array([t], float), df)[0] == pytest.approx(expected, rel=1e-8)
