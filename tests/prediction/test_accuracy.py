import numpy as np
import pytest
from scipy.stats import linregress, norm
from sklearn.metrics import r2_score, roc_auc_score

from wgr.prediction.accuracy import Moments, auc
from wgr.prediction.bootstrap import Bootstrap, interval
from wgr.runtime.threads import limit_threads


def noisy_predictions(n, k, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=n)
    return y, 0.5 * y[:, None] + rng.normal(size=(n, k))


def test_moments_give_the_textbook_measures_whatever_the_origin():
    y, predictions = noisy_predictions(300, 20)
    y, predictions = y + 1e6, predictions + 1e6 + 0.3
    moments = Moments.of(y, predictions)
    for j in (0, 19):
        line = linregress(predictions[:, j], y)
        assert moments.r2[0, j] == pytest.approx(line.rvalue**2)
        assert moments.slope[0, j] == pytest.approx(line.slope)
        assert moments.explained()[0, j] == pytest.approx(r2_score(y, predictions[:, j]))
        assert moments.explained(line.intercept, line.slope)[0, j] == pytest.approx(line.rvalue**2)


def test_a_constant_prediction_explains_nothing():
    y = np.arange(30.0)
    bootstrap = Bootstrap.of(np.arange(30), 50)
    assert (Moments.of(y, np.full(30, 0.1), bootstrap).r2 == 0).all()
    assert auc(y > 12, np.full(30, 0.1), bootstrap) == pytest.approx(0.5)


@pytest.mark.parametrize("n", [2_000, 30_000])
def test_bootstrap_error_of_r2_is_the_normal_theory_one(n):
    y, predictions = noisy_predictions(n, 10)
    r2 = Moments.of(y, predictions, Bootstrap.of(np.arange(n), 1000)).r2
    assert r2[1:].std(axis=0).mean() == pytest.approx(2 * 0.2**0.5 * 0.8 / n**0.5, rel=0.06)


def test_repeating_every_record_does_not_narrow_an_interval():
    y, predictions = noisy_predictions(200, 1)
    once = Moments.of(y, predictions, Bootstrap.of(np.arange(200), 300)).r2
    people = np.tile(np.arange(200), 5)
    assert Moments.of(y[people], predictions[people], Bootstrap.of(people, 300)).r2 == (
        pytest.approx(once)
    )


def test_pairing_resolves_a_difference_that_separate_intervals_hide():
    y, predictions = noisy_predictions(1000, 1)
    both = np.column_stack([predictions, predictions[:, 0] + 0.03 * y])
    r2 = Moments.of(y, both, Bootstrap.of(np.arange(1000))).r2
    _, low, high = interval(r2)
    assert low[1] < high[0]
    assert interval(r2[:, 1] - r2[:, 0])[1] > 0


def test_replicates_do_not_depend_on_the_threads():
    y, predictions = noisy_predictions(500, 40)
    results = []
    for threads in (1, 2):
        with limit_threads(threads):
            results.append(Moments.of(y, predictions, Bootstrap.of(np.arange(500), 600, 3)).r2)
    assert np.array_equal(*results)


def test_auc_counts_ties_as_half_and_has_the_error_of_a_full_bootstrap():
    y, predictions = noisy_predictions(400, 1)
    cases, scores = y > 0.5, np.round(predictions[:, 0])
    values = auc(cases, scores, Bootstrap.of(np.arange(400)))[:, 0]
    assert values[0] == pytest.approx(roc_auc_score(cases, scores))
    picks = np.random.default_rng(1).integers(400, size=(1000, 400))
    reranked = [auc(cases[own], scores[own])[0, 0] for own in picks]
    assert values[1:].std() == pytest.approx(np.std(reranked), rel=0.1)


def test_liability_r2_is_recovered_from_an_ascertained_sample():
    rng = np.random.default_rng(2)
    score = rng.normal(size=400_000) * 0.15**0.5
    cases = score + rng.normal(size=score.size) * 0.85**0.5 > norm.isf(0.05)
    chosen = cases | (rng.random(score.size) < 0.05)
    moments = Moments.of(cases[chosen], score[chosen])
    assert moments.liability_r2(0.05)[0, 0] == pytest.approx(0.15, abs=0.008)
