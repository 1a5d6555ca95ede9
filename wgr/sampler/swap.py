"""A Metropolis move that lets two variants trade places: effects, components and variances.

A strong effect could otherwise reach a variant in tight LD only through a state that includes
both, which is so rare that one of them would get all the inclusion probability.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from wgr.runtime.arrays import Array, Flags, Floats
from wgr.runtime.jit import borrowing
from wgr.sampler.strides import add_row

_LEAST_Z_SQUARED = 9.0
"""Weaker effects come and go by themselves."""


class Swaps(NamedTuple):
    """Variant j may trade with j + `distance`, if they share a block. Zero means no swaps."""

    distance: int = 0
    uniforms: Floats = np.empty(0)
    least_z_squared: float = 0.0


def propose_swaps(n_variants: int, rng: Generator) -> Swaps:
    """Half of the time none; otherwise each doubling of the distance, up to 64, is as likely."""
    distance = int(2 ** (12 * rng.random() - 6))
    return Swaps(distance, rng.random(n_variants if distance else 0), _LEAST_Z_SQUARED)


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

    The prior treats all variants alike, so only the likelihood decides.
    """
    distance, uniforms, least_z_squared = swaps
    for first in range(products.size - distance):
        j, k = np.uint64(first), np.uint64(first + distance)
        both = squares[j] + squares[k]
        if max(effects[j] ** 2, effects[k] ** 2) * both <= 2 * least_z_squared * noise:
            continue
        cross = gram[j, k] if effects[j] else gram[k, j]  # That row is in the cache.
        sign = -1.0 if cross < 0 else 1.0
        moved = effects[j] - sign * effects[k]
        rise = moved * (2 * (products[j] - sign * products[k]) + moved * (both - 2 * abs(cross)))
        if rise < -2 * noise * np.log(uniforms[j]):
            effects[j], effects[k], swapped[j] = sign * effects[k], sign * effects[j], True
            add_row(products, np.float32(moved), gram, j, 0, products.size)
            add_row(products, np.float32(-sign * moved), gram, k, 0, products.size)


@borrowing
def follow_swaps(values: Array, swapped: Flags, distance: int) -> None:
    """Move what else belongs to the effects that were `swapped`."""
    for j in range(values.size - distance):
        if swapped[j]:
            values[j], values[j + distance] = values[j + distance], values[j]
