"""The standard normal distribution, in one and two dimensions."""

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri, owens_t

Numbers = Any
"""A number, or an array of them."""


def density(x: Numbers) -> Numbers:
    return np.exp(-0.5 * np.square(x)) / np.sqrt(2 * np.pi)


def tail(x: Numbers) -> Numbers:
    """The chance of exceeding `x`."""
    return ndtr(-x)


def tail_point(chance: Numbers) -> Numbers:
    """The value exceeded with this chance."""
    return -ndtri(chance)


def cutoff_for(p: Numbers) -> Numbers:
    """The size of z statistic whose two-sided p-value is `p`."""
    return np.abs(ndtri(p / 2))


def joint_tail(a: float, b: float, correlation: float) -> float:
    """The chance that two correlated normals exceed `a` and `b` (by Owen's T function)."""
    # The formula divides by each bound and by the spread, but is continuous through zero.
    a, b = a or 1e-100, b or 1e-100
    spread = np.sqrt(max(1 - correlation**2, 1e-30))
    both = (tail(a) + tail(b)) / 2 - (0.5 if (a < 0) != (b < 0) else 0)
    both -= owens_t(a, (b - correlation * a) / (a * spread))
    both -= owens_t(b, (a - correlation * b) / (b * spread))
    return float(np.clip(both, 0, min(tail(a), tail(b))))
