"""Heritability in the population, from a probit fit to a sample in which cases are over-sampled."""

import numpy as np

from wgr.runtime.arrays import Floats

_HERITABILITIES = np.linspace(0, 0.98, 50)
_SCORING_STEPS = 40


def population_h2(sample_h2: Floats, prevalence: float, case_share: float) -> Floats:
    """Invert what a probit fit would find in an endless such sample, were genetic values normal."""
    found = [_sample_h2(h2, prevalence, case_share) for h2 in _HERITABILITIES]
    return np.interp(sample_h2, [*found, 1], [*_HERITABILITIES, 1])


def _sample_h2(h2: float, prevalence: float, case_share: float) -> float:
    from scipy.special import log_ndtr, ndtr, ndtri  # Too slow an import for every fit.

    genetic = np.linspace(-7, 7, 561)
    density = np.exp(-(genetic**2) / 2)
    risk = ndtr((np.sqrt(h2) * genetic + ndtri(prevalence)) / np.sqrt(1 - h2))
    cases = case_share * density * risk / (density @ risk)
    controls = (1 - case_share) * density * (1 - risk) / (density @ (1 - risk))
    everyone = cases + controls

    design, coefficients = np.column_stack([np.ones_like(genetic), genetic]), np.zeros(2)
    for _ in range(_SCORING_STEPS):
        z = design @ coefficients
        up, down = (np.exp(-z * z / 2 - log_ndtr(own)) / np.sqrt(2 * np.pi) for own in (z, -z))
        information = design.T * (everyone * up * down) @ design
        coefficients += np.linalg.solve(information, design.T @ (cases * up - controls * down))
    variance = coefficients[1] ** 2 * (everyone @ genetic**2 - (everyone @ genetic) ** 2)
    return float(variance / (1 + variance))
