"""A move that lets two linked variants trade places: effects, components and variances.

A strong effect could otherwise reach a variant in tight LD only through a state that includes
both, which is so rare that one of them would get all the inclusion probability.
"""

from typing import NamedTuple

import numpy as np

from wgr.runtime.arrays import Array, Flags, Floats, Integers
from wgr.runtime.jit import borrowing, kernel
from wgr.sampler.strides import add_row


class Swaps(NamedTuple):
    """Variant j may trade with j + `distances[j]`. By default none does."""

    distances: Integers = np.empty(0, np.int16)
    uniforms: Floats = np.empty(0)
    least_z_squared: float = 0.0
    """One effect of the pair must be so strong."""


@kernel
def partner_distances(grams: Floats, n_variants: int) -> Integers:
    """How far on in its block each variant's closest match lies; zero for the last.

    Variants that are nearly the same are thus all joined, however far apart they lie.
    """
    size, distances = grams.shape[1], np.zeros(n_variants, np.int16)
    for j in range(n_variants):
        later, best = grams[j // size, j % size, j % size + 1 :], np.float32(0)
        for k in range(later.size):
            if abs(later[k]) > best:
                distances[j], best = k + 1, abs(later[k])
    return distances


@borrowing
def swap_effects(
    gram: Floats,
    squares: Floats,
    products: Floats,
    noise: float,
    swaps: Swaps,
    effects: Floats,
    swapped: Flags,
) -> None:
    """Try each pair of one block in turn, keeping `products` equal to X'e.

    The prior treats all variants alike, so only the likelihood decides. Barker's rule is used,
    since under that of Metropolis identical variants would trade every time.
    """
    distances, uniforms, least_z_squared = swaps
    for first in range(products.size):
        j, k = np.uint64(first), np.uint64(first + distances[first])
        both = squares[j] + squares[k]
        if max(effects[j] ** 2, effects[k] ** 2) * both <= 2 * least_z_squared * noise or j == k:
            continue
        cross = gram[j, k] if effects[j] else gram[k, j]  # That row is in the cache.
        sign = -1.0 if cross < 0 else 1.0
        moved = effects[j] - sign * effects[k]
        rise = moved * (2 * (products[j] - sign * products[k]) + moved * (both - 2 * abs(cross)))
        if rise < 2 * noise * np.log(1 / uniforms[j] - 1):
            effects[j], effects[k], swapped[j] = sign * effects[k], sign * effects[j], True
            add_row(products, np.float32(moved), gram, j, 0, products.size)
            add_row(products, np.float32(-sign * moved), gram, k, 0, products.size)


@borrowing
def follow_swaps(values: Array, swapped: Flags, distances: Integers) -> None:
    """Move what else belongs to the effects that were `swapped`, if each variant has its own."""
    for j in range(values.size if values.size == swapped.size else 0):
        if swapped[j]:
            values[j], values[j + distances[j]] = values[j + distances[j]], values[j]
