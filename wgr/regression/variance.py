"""The likelihood of a linear model with one random effect, as a function of one variance ratio."""

from dataclasses import dataclass

import numpy as np

from wgr.runtime.arrays import Floats

_LOG_RATIOS = np.arange(-12.0, 17.0, 2.0)


@dataclass(frozen=True, eq=False)
class Profile:
    """Records of covariance `residual variance x (I + ratio K)`, turned to K's eigenvectors.

    The data are a matrix of fixed-effect columns followed by the response.
    """

    eigenvalues: Floats
    """K's positive ones."""
    inside: Floats
    """The data along each of their eigenvectors."""
    outside: Floats
    """The cross-products of the rest of the data."""
    n_records: int
    reml: bool

    @property
    def divisor(self) -> int:
        return self.n_records - self.reml * (len(self.outside) - 1)

    def factor(self, ratio: float) -> Floats:
        """The lower Cholesky factor of the data's generalised cross-products."""
        products = self.outside + (self.inside.T / (1 + ratio * self.eigenvalues)) @ self.inside
        return np.linalg.cholesky(products)

    def log_likelihood(self, ratio: float) -> float:
        """At the best fixed effects and residual variance for this ratio."""
        *fixed, residual = np.diag(self.factor(ratio))
        deviance = self.divisor * (np.log(2 * np.pi * residual**2 / self.divisor) + 1)
        deviance += np.log1p(ratio * self.eigenvalues).sum() + 2 * self.reml * np.log(fixed).sum()
        return float(-deviance / 2)

    def best_ratio(self) -> float:
        """Search a grid first, since there can be more than one peak, and prefer 0 in a tie."""
        from scipy.optimize import minimize_scalar

        def loss(log_ratio: float) -> float:
            return -self.log_likelihood(np.exp(log_ratio))

        grid = _LOG_RATIOS - np.log(self.eigenvalues.mean())
        peak = min(grid, key=loss)
        best = minimize_scalar(loss, bounds=(peak - 2, peak + 2), options={"xatol": 1e-7})
        return float(np.exp(best.x)) if -best.fun > self.log_likelihood(0) + 1e-8 else 0.0
