"""Draw a block's effects one at a time, from X'e and the block's Gram matrix.

This is the single-site Gibbs sampler with each effect integrated out of its inclusion draw, and
optionally its included neighbours too.
It never sees a genotype, so it serves any kind of matrix.
"""

from typing import NamedTuple

import numpy as np

from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.jit import inlined, kernel
from wgr.sampler.collapse import collapse, fetch_row, restore
from wgr.sampler.evidence import LOG_2, Slab, copy_variances, decay, weigh

_STRIDE = np.uint64(32)
_OUT = -1
_ROWS_AHEAD = 6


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
    window: int = 0
    """So many neighbours are collapsed together. It needs a spike, and a slab of one normal."""


class Drawn(NamedTuple):
    """What a sweep yields for each variant."""

    effects: Floats
    components: Integers
    """0 for the spike, then the slab's components from 1."""
    products: Floats
    """x'e at the variant's turn, with its own effect left out of e."""
    squares: Floats
    """x'x. Both are net of any effects that were integrated out."""


@kernel
def allocate_drawn(n_variants: int) -> Drawn:
    n = n_variants
    return Drawn(np.zeros(n), np.zeros(n, np.int8), np.empty(n), np.empty(n))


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
    gram, width, n_changed = grams[start // grams.shape[1]], given.window or products.size, 0
    n_windows = (products.size + width - 1) // width
    for stage in range(n_windows):
        first = width * (n_windows - 1 - stage if given.backwards else stage)
        lists = changed[n_changed:], falls[n_changed:]
        n_changed += _draw_window(gram, all_squares, products, start, first, given, drawn, *lists)
    return n_changed


@kernel
def _draw_window(
    gram: Floats,
    all_squares: Floats,
    products: Floats,
    start: int,
    first: int,
    given: Given,
    drawn: Drawn,
    changed: Integers,
    falls: Floats,
) -> int:
    """As `draw_block`, for the window that begins `first` variants into the block."""
    (all_variances, multipliers, proportions, pi), _, noise, _, _, backwards, overshoot, _ = given
    near = products[first : first + (given.window or products.size)]
    size, own = near.size, slice(start + first, start + first + near.size)
    effects, normals, uniforms = given.effects[own], given.normals[own], given.uniforms[own]
    new_effects, components = drawn.effects[own], drawn.components[own]
    seen, squares, full_squares = drawn.products[own], drawn.squares[own], all_squares[own]
    least, most = multipliers[0], multipliers[-1]
    lean = overshoot if multipliers.size == 1 else 0.0

    scratch = np.zeros((5, size))
    variances, bars, slopes, rests, gaps = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
    )
    copy_variances(all_variances, start + first, variances)
    for k in range(size):
        squares[k] = full_squares[k]
    factors = np.empty((0, size), np.float32)
    if given.window:
        prior = effects, variances, noise / most
        factors = collapse(gram, first, near, squares, gaps, *prior, backwards)

    # What does not depend on the products is done first, in loops that vectorise.
    for k in range(size if pi < 1 else 0):
        variance = variances[k]
        bars[k] = _bar(least * variance, most * variance, squares[k], noise, pi, uniforms[k])
    for k in range(0 if uniforms.size else size):
        variance = most * variances[k]
        slopes[k], rests[k] = _line(variance, squares[k], noise, normals[k], effects[k], lean)

    # Waiting for the Gram matrix would take longer than the draws, so fetch the likely rows ahead.
    likely, n_likely = np.empty(size, np.int64), 0
    for turn in range(size):
        i = np.uint64(size - 1 - turn if backwards else turn)
        likely[np.uint64(n_likely)] = i
        n_likely += (effects[i] != 0) | (near[i] * near[i] >= bars[i])
    n_changed, n_fetched = 0, min(_ROWS_AHEAD, n_likely)
    for k in range(n_fetched):
        fetch_row(gram, first, likely[k])

    for turn in range(size):
        i = np.uint64(size - 1 - turn if backwards else turn)
        old, chosen, slope, rest = effects[i], 0, slopes[i], rests[i]
        product = seen[i] = near[i] + squares[i] * old
        if uniforms.size:
            if (old == 0) & (product * product < bars[i]):
                continue
            variance, square, uniform = variances[i], squares[i], uniforms[i]
            chosen = _choose(
                multipliers, proportions, pi, variance, product, square, noise, uniform
            )
            if chosen != _OUT:
                slope, rest = _line(
                    variance * multipliers[chosen], square, noise, normals[i], old, lean
                )
                if gaps[i]:  # Its mean has moved since, so it leans away from where it lay before.
                    slope, rest = slope / (1 + lean), rest + lean * (old + gaps[i])
        effect, row = slope * product + rest, np.uint64(first) + i
        new_effects[i], components[i] = effect, chosen + 1
        changed[n_changed], falls[n_changed] = np.uint64(start) + row, old - effect
        n_changed += effect != old
        if n_fetched < n_likely:
            fetch_row(gram, first, likely[n_fetched])
            n_fetched += 1
        # Only the variants still to come, but in whole strides: ragged ends mispredict.
        edge, fall, end = row - row % _STRIDE, np.float32(old - effect), np.uint64(products.size)
        low, high = (np.uint64(0), min(edge + _STRIDE, end)) if backwards else (edge, end)
        for other in range(low, high):
            products[other] += fall * gram[row, other]
        if len(factors):
            restore(factors, int(i), float(-fall), near)
    return n_changed


@inlined
def _line(
    variance: float, squares: float, noise: float, normal: float, old: float, lean: float
) -> tuple[float, float]:
    """The draw from one normal, as slope * x'e + rest. An effect that was out cannot lean."""
    shrinkage, lean = weigh(variance, 0.0, squares, noise)[0], lean * (old != 0)
    spread = np.sqrt(shrinkage * noise * (1 - lean * lean))
    return (1 + lean) * shrinkage, spread * normal - lean * old


@inlined
def _bar(
    least: float, most: float, squares: float, noise: float, pi: float, uniform: float
) -> float:
    """A square of x'e below which a variant surely stays out, for a slab with these variances."""
    odds = uniform * (1 - pi) / ((1 - uniform) * pi)
    # A float's bits are a straight line between powers of two, so never above its logarithm.
    bits = np.float32(odds * odds * (1 + squares * least * (1 / noise))).view(np.int32)
    return (bits * 2.0**-23 - 127.001) * LOG_2 * noise * (noise / most + squares)


@inlined
def _choose(
    multipliers: Floats,
    proportions: Floats,
    pi: float,
    variance: float,
    product: float,
    squares: float,
    noise: float,
    uniform: float,
) -> int:
    """The slab's component, or `_OUT` for the spike."""
    widest = multipliers.size - 1
    _, root, top = weigh(variance * multipliers[widest], product, squares, noise)
    slab = proportions[widest] * root
    for k in range(widest):
        _, root, exponent = weigh(variance * multipliers[k], product, squares, noise)
        slab += proportions[k] * root * decay(top - exponent)
    pick = uniform * (slab + (1 - pi) / pi * decay(top))
    if pick >= slab:
        return _OUT
    for k in range(widest):
        _, root, exponent = weigh(variance * multipliers[k], product, squares, noise)
        pick -= proportions[k] * root * decay(top - exponent)
        if pick < 0:
            return k
    return widest
