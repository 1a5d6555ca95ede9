"""The fit of `wgr.fit`, as a regressor and as a classifier."""

import warnings
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from wgr.api.limits import limits
from wgr.api.terms import choose_priors
from wgr.genotypes.cohort import Cohort
from wgr.genotypes.floats import DenseMoments
from wgr.io.trait import Trait
from wgr.prediction.sums import Additive, additive_sums
from wgr.regression.covariates import Encoding
from wgr.runtime.arrays import Array, Floats
from wgr.runtime.device import Device
from wgr.runtime.errors import InputError
from wgr.sampler.plan import Plan
from wgr.sampler.posterior import Posterior
from wgr.settings.fit import Sampling
from wgr.settings.priors import Prior, PriorName
from wgr.sklearn.inputs import Estimator
from wgr.study.fit import as_model, probit_scale, sample_posterior
from wgr.study.loading import check_gpu_room
from wgr.study.specification import Specification

_DEFAULT = Sampling()


class _Bayesian(Estimator):
    def __init__(
        self,
        prior: Prior | PriorName = "bayesb",
        *,
        priors: Literal["weak", "bglr"] = "weak",
        chains: int = _DEFAULT.chains,
        iterations: int | None = None,
        burn_in: int | None = None,
        max_iterations: int = _DEFAULT.max_iterations,
        seed: int = 0,
        threads: int | None = None,
        device: Device | None = None,
    ) -> None:
        self.prior, self.priors, self.seed, self.threads = prior, priors, seed, threads
        self.chains, self.iterations, self.burn_in = chains, iterations, burn_in
        self.max_iterations, self.device = max_iterations, device

    def _fit(self, X: Cohort | Floats, y: Floats, levels: tuple[str, str] | None) -> Posterior:
        names = ("chains", "iterations", "burn_in", "max_iterations")
        plan = Plan(Sampling(**{name: getattr(self, name) for name in names}))
        specification = Specification(choose_priors(self.prior, self.priors), plan, self.seed)
        nothing = pd.DataFrame(index=range(len(y)))
        trait = Trait("y", np.arange(len(y)), y, nothing, nothing, levels=levels)
        with limits(self.threads, self.seed, self.device):
            check_gpu_room(*X.shape)
            moments = X.counts() if isinstance(X, Cohort) else DenseMoments.of(X)
            posterior = sample_posterior(X, moments, trait, np.ones((len(y), 1)), specification)
        self.model_ = None
        if isinstance(X, Cohort):
            self.model_ = as_model(posterior, X, moments, trait, Encoding(), specification)
        self.coef_, self.sd_, self.pip_ = posterior.effects, posterior.sds, posterior.pips
        self.intercept_, self.means_ = float(posterior.coefficients[0]), moments.means
        self.trace_, self.converged_ = posterior.trace, posterior.converged
        self.h2_ = float(posterior.trace["h2"].mean())
        if not posterior.converged:
            message = "The chains had not converged. Allow more iterations."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return posterior

    def _linear_predictor(self, X: Any) -> Floats:
        check_is_fitted(self)
        if isinstance(X, Cohort) and self.model_ is not None:
            return self.model_.predict(X, threads=self.threads)["predicted"].to_numpy(copy=True)
        X = self._by_position(X)
        with limits(self.threads):
            if isinstance(X, Cohort):
                term = Additive(np.arange(X.shape[1]), self.coef_[:, None], self.means_)
                return self.intercept_ + additive_sums(X, [term])[0][:, 0]
            return self.intercept_ + np.where(np.isnan(X), self.means_, X) @ self.coef_


class BayesianRegressor(RegressorMixin, _Bayesian):
    """Bayesian regression on every column of a cohort or a dense matrix at once.

    A cohort stays packed. In a matrix, NaN takes the column's training mean.

    Parameters
    ----------
    prior
        The effects' prior, such as `wgr.BayesC(pi=0.01)`, or a name such as "brr".
    priors, chains, iterations, burn_in, max_iterations, seed, threads, device
        As for `wgr.fit`. By default the chains run until they converge. A GPU needs a cohort, and
        only trains on it: the fitted estimator predicts on any machine.

    Attributes
    ----------
    coef_, sd_, pip_
        Each column's posterior mean effect per unit, its SD and its probability of inclusion.
    intercept_, means_
        The intercept that goes with uncentred columns, and what a missing value counts as.
    h2_, trace_, converged_
        The share of variance that the columns explain, and the chains behind it.
    model_
        After training on a cohort, the `wgr.Model`, which matches another cohort's variants and
        alleles, and can be saved. Otherwise None, and columns are paired by position.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Sample the effects of the columns of `X` on `y`."""
        X, y = self._training_data(X, y)
        self._fit(X, y.astype(np.float64), None)
        return self

    def predict(self, X: Any) -> Floats:
        """The posterior mean of `y` for each sample."""
        return self._linear_predictor(X)


class BayesianClassifier(ClassifierMixin, _Bayesian):
    """Bayesian probit regression of two classes on a cohort or a dense matrix.

    It has the parameters and attributes of `BayesianRegressor`, on the scale of the liability.

    Attributes
    ----------
    classes_
        The two labels, sorted. Positive effects favour the second.
    probit_scale_
        The second class has the probability `Phi(decision_function(X) / probit_scale_)`.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Sample the effects of the columns of `X` on the liability of `y`."""
        X, y = self._training_data(X, y)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if classes.size != 2:
            raise InputError(
                f"Only binary classification is supported, and y has {classes.size:,} class(es)."
            )
        posterior = self._fit(X, codes.astype(np.float64), (str(classes[0]), str(classes[1])))
        self.classes_, self.probit_scale_ = classes, probit_scale(posterior)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Each sample's expected liability; above zero, the second class is the likelier."""
        return self._linear_predictor(X)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, (n_samples, 2)."""
        return ndtr(np.outer(self.decision_function(X), [-1, 1]) / self.probit_scale_)

    def predict(self, X: Any) -> Array:
        """The likelier class of each sample."""
        is_case = self.decision_function(X) > 0
        return self.classes_[is_case.astype(int)]
