"""The scale move: multiply a term's effects by c and its variances by c squared.

Single-site updates change a term's overall size very slowly; this changes it at once.
"""

import math
from typing import Protocol

from numpy.random import Generator

from wgr.runtime.arrays import Floats
from wgr.runtime.jit import kernel
from wgr.sampler.scales import RIVALS, accept, mirror


class Rescalable(Protocol):
    def log_ratio(self, factor: float) -> float:
        """The change in log hyperprior, on the log scale, if the variances grow by `factor`."""

    def rescale(self, c: float) -> None:
        """Multiply the effects by `c`, and their variances by its square."""


def scale_move(
    term: Rescalable, values: Floats, residual: Floats, precision: float | Floats, rng: Generator
) -> None:
    """Mirror c in the regression of the partial residual on `values`; updates `residual`."""
    shared = isinstance(precision, float)
    weighted, unit = (values, float(precision)) if shared else (values * precision, 1.0)
    squares = float(weighted @ values)
    if squares > 0:
        mean = 1 + float(weighted @ residual) / squares
        c = mirror(1.0, rng.normal(mean, (unit * squares) ** -0.5, RIVALS))
        if accept(term.log_ratio(c * c) - math.log(abs(c)), rng):
            subtract(residual, c - 1, values)
            term.rescale(c)


@kernel
def subtract(residual: Floats, times: float, values: Floats) -> None:
    """`residual -= times * values`, in one pass."""
    for i in range(residual.size):
        residual[i] -= times * values[i]
