"""The estimators against scikit-learn's own checks, `wgr.fit` and `wgr.gwas`."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import wgr
from wgr.sklearn import BayesianClassifier, BayesianRegressor, GwasSelector, align

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SHORT = {"iterations": 100, "chains": 1, "threads": 1}


@pytest.mark.parametrize(
    "estimator",
    [
        BayesianRegressor(iterations=20, chains=1),
        BayesianClassifier(iterations=20, chains=1),
        GwasSelector(top=2),
    ],
    ids=lambda own: type(own).__name__,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_estimators_pass_scikit_learns_checks(estimator):
    results = check_estimator(estimator)
    assert sum(own["status"] == "passed" for own in results) > 40


def test_the_regressor_gives_the_model_of_fit(study):
    cohort, table = study
    ours = BayesianRegressor("bayesc", seed=3, **SHORT).fit(cohort, table["trait"])
    theirs = wgr.fit(cohort, table["trait"], prior=wgr.BayesC(), seed=3, **SHORT)
    np.testing.assert_array_equal(ours.coef_, theirs.model.effects["effect"])
    np.testing.assert_allclose(ours.predict(cohort), theirs.fitted["predicted"], atol=1e-6)
    assert ours.h2_ == pytest.approx(theirs.summary["h2"]["mean"])


def test_the_classifier_gives_the_probabilities_of_fit(study):
    cohort, table = study
    y = np.where(table["trait"] > table["trait"].quantile(0.7), "yes", "no")
    ours = BayesianClassifier(**SHORT).fit(cohort, y)
    probabilities = wgr.fit(cohort, y, **SHORT).fitted["probability"]
    np.testing.assert_allclose(ours.predict_proba(cohort)[:, 1], probabilities, atol=1e-6)
    np.testing.assert_array_equal(ours.predict(cohort) == "yes", probabilities > 0.5)


def test_a_dense_fit_with_fixed_variances_is_ridge_regression():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(300, 20)) * rng.uniform(1, 50, 20)
    scales = X.std(axis=0, ddof=1)
    y = X / scales @ rng.normal(0, 0.3, 20) + rng.standard_normal(300)
    ours = BayesianRegressor(wgr.BRR(variance=0.02), iterations=1000).fit(X, y)
    exact = Ridge(alpha=ours.trace_["residual_variance"].mean() / 0.02).fit(X / scales, y)
    assert np.abs((ours.coef_ - exact.coef_ / scales) / ours.sd_).max() < 0.1
    np.testing.assert_allclose(ours.predict(X), exact.predict(X / scales), atol=0.03)


def test_packed_and_dense_genotypes_train_and_score_alike(study):
    cohort, table = study
    copies, y = cohort.to_numpy(), table["trait"].to_numpy()
    assert np.isnan(copies).any()
    packed, dense = (BayesianRegressor("brr", **SHORT).fit(X, y) for X in (cohort, copies))
    np.testing.assert_allclose(dense.coef_, packed.coef_, atol=0.01 * packed.sd_.mean())
    for own in (packed, dense):
        np.testing.assert_allclose(own.predict(copies), own.predict(cohort), atol=1e-6)


def test_the_selector_gives_the_p_values_of_gwas(study):
    cohort, table = study
    expected = wgr.gwas(cohort, table["trait"])
    for X in (cohort, cohort.to_numpy()):
        selector = GwasSelector(top=20).fit(X, table["trait"])
        significance = expected.table["neg_log_10_p_value"]
        np.testing.assert_allclose(selector.scores_, significance, rtol=1e-4, atol=1e-5)
    for settings in ({"top": 20, "strategy": "top-p-LD1"}, {"top": None, "p_threshold": 0.01}):
        ours = GwasSelector(**settings).fit_transform(cohort, table["trait"])
        assert ours.variants.equals(wgr.select(cohort, expected, **settings).cohort.variants)


def test_a_search_prefers_the_true_sparse_prior_without_unpacking(study, monkeypatch):
    cohort, table = study
    monkeypatch.setattr(wgr.Cohort, "to_numpy", lambda _: pytest.fail("unpacked"))
    pipeline = make_pipeline(GwasSelector(top=250), BayesianRegressor(**SHORT))
    grid = {"bayesianregressor__prior": ["brr", wgr.BayesC()]}
    search = GridSearchCV(pipeline, grid, cv=ShuffleSplit(3, test_size=0.3, random_state=0))
    search.fit(cohort, table["genetic"] + np.random.default_rng(0).normal(0, 0.6, len(cohort)))
    assert search.best_index_ == 1
    assert search.best_score_ > 0.45
    restored = pickle.loads(pickle.dumps(search))
    np.testing.assert_array_equal(restored.predict(cohort), search.predict(cohort))


def test_selection_inside_the_folds_finds_nothing_in_noise(study):
    cohort, y = study[0], np.random.default_rng(1).integers(2, size=500)
    pipeline = make_pipeline(GwasSelector(top=20), BayesianClassifier("brr", **SHORT))
    assert abs(cross_val_score(pipeline, cohort, y, scoring="roc_auc").mean() - 0.5) < 0.08


def test_a_pipeline_follows_reordered_variants_and_swapped_alleles(study):
    cohort, table = study
    pipeline = make_pipeline(GwasSelector(top=30), BayesianRegressor(**SHORT))
    pipeline.fit(cohort, table["trait"])
    swap = {"effect_allele": "other_allele", "other_allele": "effect_allele"}
    other = wgr.Cohort.from_array(2 - cohort.to_numpy(), None, cohort.variants.rename(columns=swap))
    np.testing.assert_allclose(
        pipeline.predict(other[:, ::-1]), pipeline.predict(cohort), atol=1e-6
    )


def test_a_trait_in_another_order_is_refused_until_it_is_aligned(study):
    cohort, table = study
    shuffled = table["trait"].iloc[::-1]
    with pytest.raises(wgr.InputError, match="align"):
        GwasSelector().fit(cohort, shuffled)
    X, y = align(cohort, shuffled.iloc[:400])
    assert X.samples.equals(cohort[100:].samples)
    np.testing.assert_array_equal(y, table["trait"].iloc[100:])


def test_short_chains_warn(study):
    with pytest.warns(ConvergenceWarning):
        BayesianRegressor(iterations=20).fit(study[0], study[1]["trait"])


def test_a_missing_scikit_learn_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import wgr.sklearn"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'wgr[sklearn]'" in result.stderr
