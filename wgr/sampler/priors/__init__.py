"""Priors on marker effects."""

from wgr.sampler.priors.base import MarkerPrior, Setting
from wgr.sampler.priors.lasso import DoubleExponential
from wgr.sampler.priors.mixture import Mixture
from wgr.settings.priors import Lasso, Prior


def start_prior(settings: Prior, setting: Setting) -> MarkerPrior:
    """The state of the prior that `settings` describes, at a chain's start."""
    if isinstance(settings, Lasso):
        return DoubleExponential(settings, setting)
    return Mixture(settings, setting)
