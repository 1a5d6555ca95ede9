"""Draw a block's effects one at a time, from X'e and the block's Gram matrix.

This is the single-site Gibbs sampler with each effect integrated out of its inclusion draw.
It never sees a genotype, so it serves any kind of matrix.
"""

from typing import NamedTuple

import numpy as np

from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.jit import inlined, kernel

_STRIDE = np.uint64(64)


class Slab(NamedTuple):
    """Effect j is N(0, variances[j] * multipliers[k]) with probability pi * proportions[k]."""

    variances: Floats
    """One for each variant, or one for all."""
    multipliers: Floats
    """In increasing order."""
    proportions: Floats
    pi: float


class Given(NamedTuple):
    """All that a sweep is conditional on, its random numbers included."""

    slab: Slab
    effects: Floats
    residual_variance: float
    normals: Floats
    uniforms: Floats
    backwards: bool = False
    overshoot: float = 0.0
    """Adler's over-relaxation: how far a redrawn effect leans to the other side of its mean."""


class Drawn(NamedTuple):
    """What a sweep yields for each variant."""

    effects: Floats
    components: Integers
    """0 for the spike, then the slab's components from 1."""
    products: Floats
    """x'e at the variant's turn, with its own effect left out of e."""
    moments: Floats
    """(3, n_variants): the conditional mean, mean square and probability of inclusion."""


@kernel
def allocate_drawn(n_variants: int) -> Drawn:
    n = n_variants
    return Drawn(np.empty(n), np.empty(n, np.int8), np.empty(n), np.empty((3, n)))


@inlined
def _weigh(
    variance: float, product: float, squares: float, residual_variance: float
) -> tuple[float, float, float]:
    """For one normal: the posterior mean per unit of x'e, and the Bayes factor as a * exp(b)."""
    inverse = 1 / (residual_variance + squares * variance)
    shrinkage = variance * inverse
    exponent = shrinkage * product * product * (0.5 / residual_variance)
    return shrinkage, np.sqrt(residual_variance * inverse), exponent


@kernel
def draw_block(
    grams: Floats,
    all_squares: Floats,
    products: Floats,
    start: int,
    given: Given,
    drawn: Drawn,
    changed: Integers,
    falls: Floats,
) -> int:
    """Redraw the effects from `start` on into `drawn`, correcting float32 `products` as it goes.

    Lists the variants whose effect `changed` and how far each `falls`, and returns their number.
    """
    variances, multipliers, proportions, pi = given.slab
    _, effects, residual_variance, normals, uniforms, backwards, overshoot = given
    new_effects, components, own_products, moments = drawn
    size, widest, n_changed = products.size, multipliers.size - 1, 0
    shrinkages, weights = np.empty(widest + 1), np.empty(widest + 1)
    gram = grams[start // grams.shape[1]]
    damping = np.sqrt(1 - overshoot**2)
    for turn in range(size):
        i = np.uint64(size - 1 - turn if backwards else turn)
        j = np.uint64(start) + i
        squares, variance = all_squares[j], variances[j if variances.size > 1 else np.uint64(0)]
        product = own_products[j] = products[i] + squares * effects[j]

        # Weights are relative to the widest normal's exponential, so that none overflows.
        shrinkage, root, top = _weigh(
            variance * multipliers[widest], product, squares, residual_variance
        )
        weight = slab = pi * proportions[widest] * root
        first, second, chosen = weight * shrinkage, weight * shrinkage**2, widest + 1
        for k in range(widest):
            shrinkages[k], root, exponent = _weigh(
                variance * multipliers[k], product, squares, residual_variance
            )
            weights[k] = pi * proportions[k] * root * np.exp(exponent - top)
            slab += weights[k]
            first += weights[k] * shrinkages[k]
            second += weights[k] * shrinkages[k] ** 2
        total = slab + (1 - pi) * np.exp(-top) if pi < 1 else slab
        share = 1 / total
        moments[0, j] = first * product * share
        moments[1, j] = (second * product**2 + first * residual_variance) * share
        moments[2, j] = slab * share

        effect, pick = 0.0, uniforms[j] * total if uniforms.size else 0.0
        if pick >= slab:
            chosen = 0
        else:
            for k in range(widest):
                pick -= weights[k]
                if pick < 0:
                    chosen, shrinkage = k + 1, shrinkages[k]
                    break
            mean, noise = shrinkage * product, np.sqrt(shrinkage * residual_variance) * normals[j]
            if widest == 0 and effects[j] != 0:  # It stays in the same normal.
                noise = overshoot * (mean - effects[j]) + damping * noise
            effect = mean + noise
        new_effects[j], components[j] = effect, chosen
        if effect != effects[j]:
            changed[n_changed], falls[n_changed] = j, effects[j] - effect
            n_changed += 1
            change = np.float32(effect - effects[j])
            # Only the variants still to come, but in whole strides: ragged ends mispredict.
            edge = i - i % _STRIDE
            low = np.uint64(0) if backwards else edge
            high = min(edge + _STRIDE, np.uint64(size)) if backwards else np.uint64(size)
            for other in range(low, high):
                products[other] -= change * gram[i, other]
    return n_changed


@kernel
def log_evidence(slab: Slab, products: Floats, squares: Floats, residual_variance: float) -> float:
    """The sum over variants of log(1 - pi + pi * Bayes factor), each at its own `products`."""
    variances, multipliers, proportions, pi = slab
    widest, logged, running = multipliers.size - 1, 0.0, 1.0
    for j in range(products.size):
        variance = variances[j if variances.size > 1 else 0]
        _, root, top = _weigh(
            variance * multipliers[widest], products[j], squares[j], residual_variance
        )
        total = (1 - pi) * np.exp(-top) + pi * proportions[widest] * root
        for k in range(widest):
            _, root, exponent = _weigh(
                variance * multipliers[k], products[j], squares[j], residual_variance
            )
            total += pi * proportions[k] * root * np.exp(exponent - top)
        logged += top
        running *= total
        if running < 1e-150:
            logged, running = logged + np.log(running), 1.0
    return logged + np.log(running)
