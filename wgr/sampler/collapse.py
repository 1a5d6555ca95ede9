"""Integrate a window's later effects out of the draws of its earlier ones.

With its neighbours in LD held fixed, a variant can hardly enter or leave, or take over an effect.
Integrating out those still to be drawn is a partially collapsed Gibbs sampler (van Dyk and Park).
It is a step of Cholesky's factorisation for each of them, so it is cheap where few are included.
"""

import numpy as np

from wgr.genotypes.vector import prefetch
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.jit import borrowing, inlined
from wgr.sampler.strides import add_row

_LEAST_PENALTY = 1e-4
"""As a share of x'x. A flatter prior would leave a duplicate's x'x to float32's rounding error."""


@borrowing
def collapse(
    gram: Floats,
    first: int,
    products: Floats,
    squares: Floats,
    gaps: Floats,
    effects: Floats,
    variances: Floats,
    noise: float,
    backwards: bool,
    included: Integers,
    factors: Floats,
) -> int:
    """Correct the `products` and `squares` of the window that starts at row `first` of `gram`.

    For each effect integrated out, `gaps` gets how far it lies below its conditional mean, and
    `factors` gets a row that is zero from that variant's turn on; their number is returned. The
    draws then see the Gram matrix less those rows' cross-product. The `variances` and `noise` are
    on the same scale. `included` and the last row of `factors` are scratch space.
    """
    width, n_included, count, absorbed = products.size, 0, 0, factors[-1]
    for k in range(width):
        included[np.uint64(n_included)], absorbed[k] = k, 0
        n_included += effects[k] != 0
    for k in included[:n_included]:
        fetch_row(gram, first, k)
    for k in included[:n_included][:: 1 if backwards else -1]:
        i = np.uint64(k)
        own, row, penalty = gram[np.uint64(first) + i, first:], factors[count], noise / variances[i]
        if penalty < _LEAST_PENALTY * own[i]:
            continue
        for other in range(width):
            row[other] = own[other]
        restore(factors[:count], int(i), -1.0, row[:width])
        pivot = row[i] + penalty
        gaps[i] = (products[i] - penalty * effects[i]) / pivot
        gap, unit = np.float32(gaps[i]), np.float32(1 / np.sqrt(pivot))
        low, high = (k + 1, width) if backwards else (0, k)
        for other in range(width):
            value = row[other] * np.float32((low <= other) & (other < high))
            products[other] -= gap * value
            row[other] = value = value * unit
            absorbed[other] += value * value
        count += 1
    for other in range(width):
        squares[other] -= absorbed[other]
    return count


@inlined
def fetch_row(gram: Floats, first: int, i: int) -> None:
    """Start to bring a variant's row of its window, up to 128 wide, into the cache."""
    for line in range(8):
        prefetch(gram, (first + i) * gram.shape[1] + first + 16 * line)


@inlined
def restore(factors: Floats, i: int, change: float, products: Floats) -> None:
    """Give back to `products` the part of a `change` in effect `i` that later effects absorb."""
    for row in range(len(factors)):
        weight = np.float32(change) * factors[row, i]
        if weight != 0:
            add_row(products, weight, factors, row, 0, products.size)
