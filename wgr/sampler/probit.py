"""The latent liabilities of a binary trait (Albert and Chib)."""

import numpy as np
from numpy.random import Generator

from wgr.runtime.arrays import Floats
from wgr.runtime.jit import kernel


@kernel
def draw_liabilities(status: Floats, liabilities: Floats, residual: Floats, rng: Generator) -> None:
    """Redraw `liabilities` and `residual` in place: positive for cases, negative for controls."""
    for i in range(status.size):
        sign, mean = 2 * status[i] - 1, liabilities[i] - residual[i]
        bound = -sign * mean
        if bound < 0:
            deviate = rng.standard_normal()
            while deviate < bound:
                deviate = rng.standard_normal()
        else:
            # Robert's exponential envelope is as quick far out in the tail as near the middle.
            rate = (bound + np.sqrt(bound * bound + 4)) / 2
            deviate = bound + rng.standard_exponential() / rate
            while 2 * rng.standard_exponential() < (deviate - rate) ** 2:
                deviate = bound + rng.standard_exponential() / rate
        residual[i] = sign * deviate
        liabilities[i] = mean + residual[i]


def mirror_liabilities(status: Floats, liabilities: Floats, residual: Floats) -> None:
    """Move each liability, in place, to the opposite quantile of its truncated normal."""
    from scipy.special import ndtr, ndtri  # Too slow an import for every fit.

    outward, mean = 1 - 2 * status, liabilities - residual
    mirrored = outward * ndtri(ndtr(-outward * mean) - ndtr(outward * residual))
    np.copyto(residual, mirrored, where=np.isfinite(mirrored))  # The far tails underflow.
    np.add(mean, residual, out=liabilities)
