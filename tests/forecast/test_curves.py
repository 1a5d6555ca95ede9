"""Learning curves recover known shapes, and admit what the points do not determine."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

from wgr.forecast.curves import forecast_curve
from wgr.forecast.sentences import describe_forecast
from wgr.forecast.series import Ceiling
from wgr.forecast.shapes import fit_anchored, fit_free

N = np.array([1000.0, 2000, 4000, 8000, 16000])
H2 = Ceiling(0.5, 0.45, 0.55)
UNDETERMINED = {
    "flat": [0.2] * 5,
    "falling": [0.3, 0.28, 0.25, 0.2, 0.18],
    "noisy": [0.1, 0.2, 0.12, 0.26, 0.19],
    "linear": N / 1e5,
    "zero": [0.0] * 5,
    "negative": [-0.1, -0.05, -0.02, -0.01, 0],
    "two points": [0.2, 0.22],
    "one point": [0.2],
}


def square_root(n, a=0.3, b=3000):
    return a * np.sqrt(n / (n + b))


def anchored(n, b=20000, g=1.2):
    return 0.5 / (1 + (b / n) ** g)


def test_grid_search_finds_the_least_squares_fit_of_every_replicate():
    noise = np.random.default_rng(0).normal(0, 0.005, (20, 5))
    free = fit_free(N, square_root(N) + noise, 0.5)
    held = fit_anchored(N, anchored(N) + noise, np.full(20, 0.5))
    for row, own in enumerate(noise):
        best = curve_fit(square_root, N, square_root(N) + own, [0.3, 3000])[0]
        assert [free.a[row], free.b[row]] == pytest.approx(best, rel=1e-3)
        best = curve_fit(anchored, N, anchored(N) + own, [20000, 1])[0]
        assert [held.b[row], held.g[row]] == pytest.approx(best, rel=1e-3)


def test_square_root_curve_gives_back_its_plateau_and_inverts():
    forecast = forecast_curve(N[::-1], square_root(N)[::-1], "fixed", ceiling=H2)
    assert forecast.at(np.inf).status == "plateau"
    assert forecast.at(np.inf).r2 == pytest.approx(0.3, rel=1e-4)
    assert forecast.n_for(square_root(30000)) == pytest.approx(30000, rel=0.01)
    assert forecast.n_for(0.31) == np.inf
    assert abs(forecast.headline.backtest.error) < 1e-4


def test_plateau_above_the_heritability_is_undetermined_and_caps_the_forecast():
    forecast = forecast_curve(N, square_root(N), "fixed", ceiling=Ceiling(0.282, 0.28, 0.285))
    assert forecast.at(np.inf).status == "undetermined"
    assert forecast.at(np.inf).r2 == pytest.approx(0.3, rel=1e-4)
    assert forecast.at(1e6).high == 0.285


def test_anchored_curve_uses_the_last_three_points_and_marks_its_reach():
    r2 = anchored(N) * [0.2, 0.5, 1, 1, 1]
    table = forecast_curve(N, r2, "reselect", ceiling=H2).table()
    rows = table[table["curve"] == "anchored"].set_index("n")
    assert rows.loc[64000, "r2"] == pytest.approx(anchored(64000), rel=1e-3)
    statuses = rows.loc[[16000, 32000, 64000, 128000, np.inf], "status"].tolist()
    assert statuses == ["fitted", "forecast", "forecast", "unvalidated", "ceiling"]
    assert rows["high"].max() == H2.high


@pytest.mark.parametrize(("b", "error"), [(100_000, 0.38), (30_000, 0.19), (14_000, 0.11)])
def test_band_is_no_narrower_than_the_simulated_error(b, error):
    r2, low, high, _ = forecast_curve(N, anchored(N, b), "reselect", ceiling=H2).at(64000)
    assert low <= r2 * (1 - error) and high >= r2 * (1 + error)


def test_band_is_no_narrower_than_the_back_test_error():
    forecast = forecast_curve(N, anchored(N, 1e5) * [1, 1, 1, 1, 2], "reselect", ceiling=H2)
    assert forecast.headline.backtest.error == pytest.approx(-0.5, abs=1e-3)
    r2, low, high, _ = forecast.at(32000)
    assert low <= 0.501 * r2 and high >= 1.5 * r2


def test_bootstrap_band_holds_the_true_plateau():
    rng, held = np.random.default_rng(1), 0

    def resampled(r2, size):
        return r2 * (1 + rng.normal(0, 0.04, (size, 1))) + rng.normal(0, 0.003, (size, 5))

    for _ in range(40):
        r2 = resampled(square_root(N), 1)[0]
        plateau = forecast_curve(N, r2, "fixed", replicates=resampled(r2, 100)).at(np.inf)
        held += plateau.low < 0.3 < plateau.high < 1.6 * plateau.low
    assert held >= 36


@pytest.mark.parametrize("ceiling", [Ceiling(0.07, 0.03, 0.11), Ceiling(0.07, 0.068, 0.072, False)])
def test_forecast_is_not_clamped_to_an_undetermined_ceiling(ceiling):
    forecast = forecast_curve(N[2:], [0.025, 0.042, 0.067], "reselect", ceiling=ceiling)
    assert forecast.at(64000).r2 > 0.08
    assert forecast.at(np.inf).status == "undetermined"


def test_a_rise_within_the_test_sets_noise_forecasts_nothing():
    r2 = square_root(N, a=0.02)
    replicates = r2 + np.random.default_rng(2).normal(0, 0.02, (200, 5))
    forecast = forecast_curve(N, r2, "reselect", replicates=replicates, ceiling=H2)
    assert forecast.at(32000).status == "undetermined"
    assert np.isnan(forecast.n_for(0.1))


@pytest.mark.parametrize("design", ["fixed", "reselect"])
@pytest.mark.parametrize("ceiling", [None, H2, Ceiling(0, 0, 0)])
@pytest.mark.parametrize("shape", UNDETERMINED)
def test_uninformative_points_give_no_plateau_and_stay_in_bounds(shape, ceiling, design):
    r2 = UNDETERMINED[shape]
    forecast = forecast_curve(N[: len(r2)], r2, design, ceiling=ceiling)
    table = forecast.table()
    assert "plateau" not in set(table["status"])
    assert (np.diff(table[["low", "r2", "high"]]) >= 0).all()
    assert table["low"].min() >= 0 and table["high"].max() <= 1
    assert not any("levels off" in sentence for sentence in describe_forecast(forecast))
