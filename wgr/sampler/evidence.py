"""What x'e says of each effect under its prior: Bayes factors and conditional moments.

`products` holds each variant's x'e with its own effect left out of e, and `noise` is e's variance.
"""

from typing import NamedTuple

import numpy as np

from wgr.runtime.arrays import Floats
from wgr.runtime.jit import borrowing, inlined, kernel

LOG_2 = float(np.log(2))
_ROUNDER = 1.5 * 2.0**52 + 1023
"""Adding it rounds to a whole number, and leaves that in the low bits as a biased exponent."""
_TILE = 512


class Slab(NamedTuple):
    """Effect j is N(0, variances[j] * multipliers[k]) with probability pi * proportions[k]."""

    variances: Floats
    """One for each variant, or one for all."""
    multipliers: Floats
    """In increasing order."""
    proportions: Floats
    pi: float


@inlined
def weigh(variance: float, product: float, squares: float, noise: float) -> tuple[float, ...]:
    """For one normal: the posterior mean per unit of x'e, and the Bayes factor as a * exp(b)."""
    inverse = 1 / (noise + squares * variance)
    shrinkage = variance * inverse
    return shrinkage, np.sqrt(noise * inverse), shrinkage * product * product * (0.5 / noise)


@inlined
def decay(x: float) -> float:
    """exp(-x) to nine digits, for positive x. Unlike a call to the library, it vectorises."""
    power = min(x, 700.0) * (-1 / LOG_2)
    rounded = np.float64(power + _ROUNDER)
    r = (power - (rounded - _ROUNDER)) * LOG_2
    r2 = r * r
    low = 1 + r + r2 * (1 / 2 + r * (1 / 6))
    high = 1 / 24 + r * (1 / 120) + r2 * (1 / 720 + r * (1 / 5040) + r2 * (1 / 40320))
    return (low + r2 * r2 * high) * np.int64(rounded.view(np.int64) << 52).view(np.float64)


@borrowing
def copy_variances(variances: Floats, start: int, out: Floats) -> None:
    """Give each variant from `start` on its own entry, so that loops over them vectorise."""
    if variances.size == 1:
        out[:] = variances[0]
    else:
        for i in range(out.size):
            out[i] = variances[np.uint64(start + i)]


@kernel
def _weigh_tile(
    slab: Slab, products: Floats, squares: Floats, noise: float, start: int, tile: Floats
) -> int:
    """Fill `tile` for the variants from `start`, and return their number.

    Its rows are the widest normal's exponent, and then, relative to its exponential: the weight
    of the spike, that of the slab, and the slab's times its mean shrinkage and mean square.
    """
    size = min(_TILE, products.size - start)
    products, squares = products[start:], squares[start:]
    tops, spike, weights, first, second = tile[0], tile[1], tile[2], tile[3], tile[4]
    variances, pi = tile[5, :size], slab.pi
    copy_variances(slab.variances, start, variances)
    multiplier, share = slab.multipliers[-1], pi * slab.proportions[-1]
    for i in range(size):
        first[i], root, tops[i] = weigh(variances[i] * multiplier, products[i], squares[i], noise)
        weights[i] = share * root
    for i in range(size):
        second[i], first[i] = weights[i] * first[i] ** 2, weights[i] * first[i]
    spike[:] = 0
    for i in range(size if pi < 1 else 0):
        spike[i] = (1 - pi) * decay(tops[i])
    for k in range(slab.multipliers.size - 1):
        multiplier, share = slab.multipliers[k], pi * slab.proportions[k]
        for i in range(size):
            shrinkage, root, top = weigh(variances[i] * multiplier, products[i], squares[i], noise)
            weight = share * root * decay(tops[i] - top)
            weights[i] += weight
            first[i] += weight * shrinkage
            second[i] += weight * shrinkage**2
    return size


@kernel
def conditional_moments(slab: Slab, products: Floats, squares: Floats, noise: float) -> Floats:
    """(3, n_variants): each effect's mean, mean square and probability of inclusion."""
    out, tile = np.empty((3, products.size)), np.empty((6, _TILE))
    spike, weights, first, second = tile[1], tile[2], tile[3], tile[4]
    for start in range(0, products.size, _TILE):
        size = _weigh_tile(slab, products, squares, noise, start, tile)
        own, means, mean_squares = products[start:], out[0, start:], out[1, start:]
        included = out[2, start:]
        for i in range(size):
            spike[i] = 1 / (spike[i] + weights[i])
            included[i] = weights[i] * spike[i]
        for i in range(size):
            means[i] = first[i] * own[i] * spike[i]
            mean_squares[i] = (second[i] * own[i] ** 2 + first[i] * noise) * spike[i]
    return out


@kernel
def log_evidence(slab: Slab, products: Floats, squares: Floats, noise: float) -> float:
    """The sum over variants of log(1 - pi + pi * Bayes factor)."""
    tile, logged, running = np.empty((6, _TILE)), 0.0, 1.0
    tops, spike, weights = tile[0], tile[1], tile[2]
    for start in range(0, products.size, _TILE):
        for i in range(_weigh_tile(slab, products, squares, noise, start, tile)):
            logged += tops[i]
            running *= spike[i] + weights[i]
            if running < 1e-150:
                logged, running = logged + np.log(running), 1.0
    return logged + np.log(running)
