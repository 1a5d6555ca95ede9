"""Integrate a window's later effects out of the draws of its earlier ones.

With its neighbours in LD held fixed, a variant can hardly enter or leave, or take over an effect.
Integrating out those still to be drawn is a partially collapsed Gibbs sampler (van Dyk and Park).
It is a step of Cholesky's factorisation for each of them, so it is cheap where few are included.
"""

from typing import NamedTuple

import numpy as np

from wgr.runtime.arrays import Floats
from wgr.runtime.jit import inlined, kernel

_LEAST_PENALTY = 1e-4
"""As a share of x'x. A flatter prior would leave a duplicate's x'x to float32's rounding error."""


class Collapsed(NamedTuple):
    """A window's Gram matrix less `factors.T @ factors` is what its draws see."""

    factors: Floats
    """A row for each effect integrated out, which is zero from that variant's turn on."""
    absorbed: Floats
    """What each variant's x'x loses."""
    gaps: Floats
    """How far each effect integrated out lay below its conditional mean; NaN for the others."""


@kernel
def allocate_collapsed(width: int) -> Collapsed:
    factors = np.empty((width, width), np.float32)
    return Collapsed(factors, np.zeros(width, np.float32), np.full(width, np.nan))


@kernel
def collapse(
    gram: Floats,
    first: int,
    products: Floats,
    effects: Floats,
    variances: Floats,
    noise: float,
    backwards: bool,
    out: Collapsed,
) -> int:
    """Correct the `products` of the window that starts at row `first`. Returns the rows of factors.

    The `variances`, one for each variant or one for all, and `noise` are on the same scale.
    """
    factors, absorbed, gaps = out
    width, count = products.size, 0
    absorbed[:], gaps[:] = 0, np.nan
    for turn in range(width):
        i = turn if backwards else width - 1 - turn
        if effects[i] == 0:
            continue
        own, penalty = gram[first + i, first:], noise / variances[i if variances.size > 1 else 0]
        if penalty < _LEAST_PENALTY * own[i]:
            continue
        row = factors[count]
        for other in range(width):
            row[other] = own[other]
        restore(factors, count, i, -1.0, row[:width])
        pivot = row[i] + penalty
        gaps[i] = (products[i] - penalty * effects[i]) / pivot
        gap, unit = np.float32(gaps[i]), np.float32(1 / np.sqrt(pivot))
        low, high = (i + 1, width) if backwards else (0, i)
        for other in range(width):
            value = row[other] if low <= other < high else np.float32(0)
            products[other] -= gap * value
            row[other] = value = value * unit
            absorbed[other] += value * value
        count += 1
    return count


@inlined
def restore(factors: Floats, count: int, i: int, change: float, products: Floats) -> None:
    """Give back to `products` the part of a `change` in effect `i` that later effects absorb."""
    for row in range(count):
        weight = np.float32(change) * factors[row, i]
        if weight != 0:
            for other in range(products.size):
                products[other] += weight * factors[row, other]
