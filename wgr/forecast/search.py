"""The one-dimensional searches that projections share."""

from collections.abc import Callable

import numpy as np

from wgr.forecast.normal import tail
from wgr.runtime.arrays import Floats

_CUTOFFS = np.concatenate([np.arange(0, 7, 0.25), np.arange(7, 21, 1.0)])
_LARGEST_SIZE = 1e15


def best_threshold(accuracy: Callable[[Floats], Floats]) -> float:
    """The p-value threshold that maximises `accuracy`, a function of an array of z cutoffs.

    Of equally good thresholds it takes the most lenient, which may be 1.
    """
    cutoffs: Floats = _CUTOFFS
    for _ in range(8):
        values = accuracy(cutoffs)
        best = int(np.argmax(values >= values.max() * (1 - 1e-13)))
        chosen = cutoffs[best]
        cutoffs = np.linspace(cutoffs[max(best - 1, 0)], cutoffs[: best + 2][-1], 9)
    return float(2 * tail(chosen))


def solve_rising(
    function: Callable[[float], float], target: float, low: float, high: float
) -> float:
    """Where an increasing function reaches `target`, by bisection between `low` and `high`."""
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if function(middle) < target else (low, middle)
    return high


def size_needed(accuracy: Callable[[float], float], target: float) -> float:
    """The smallest sample size whose accuracy reaches `target`; infinite if none does."""
    if accuracy(_LARGEST_SIZE) < target:
        return np.inf
    log_n = solve_rising(lambda log_n: accuracy(np.exp(log_n)), target, -1, np.log(_LARGEST_SIZE))
    return float(np.ceil(np.exp(log_n)))
