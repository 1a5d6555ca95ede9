"""scikit-learn estimators, for packed cohorts and for any dense matrix."""

from importlib.util import find_spec

from wgr.runtime.extras import install_advice

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        f"wgr.sklearn needs scikit-learn. {install_advice('sklearn')}",
        name="sklearn",
    )

from wgr.sklearn.inputs import align
from wgr.sklearn.regression import BayesianClassifier, BayesianRegressor
from wgr.sklearn.selection import GwasSelector

__all__ = ["BayesianClassifier", "BayesianRegressor", "GwasSelector", "align"]
