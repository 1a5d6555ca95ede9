"""Draw a block's effects one at a time, from X'e and the block's Gram matrix.

This is the single-site Gibbs sampler with each effect integrated out of its inclusion draw, and
optionally its included neighbours too.
It never sees a genotype, so it serves any kind of matrix.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from wgr.runtime.arrays import Flags, Floats, Integers
from wgr.runtime.jit import borrowing, inlined
from wgr.sampler.collapse import collapse, fetch_row, restore
from wgr.sampler.evidence import LOG_2, Slab, copy_variances, decay, weigh
from wgr.sampler.strides import STRIDE, add_row
from wgr.sampler.swap import Swaps, swap_effects

_STRIDE = np.uint64(STRIDE)
_OUT = -1
_ROWS_AHEAD = 6
_LEAST_PI_TO_LINE = 0.15
"""Above it, every variant's draw is prepared in case it comes in."""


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
    swaps: Swaps = Swaps()


class Drawn(NamedTuple):
    """What a sweep yields for each variant."""

    effects: Floats
    components: Integers
    """0 for the spike, then the slab's components from 1."""
    products: Floats
    """x'e at the variant's turn, with its own effect left out of e."""
    squares: Floats
    """x'x. Both are net of any effects that were integrated out."""
    swapped: Flags
    """Whether its effect then traded places with a later one. The other fields do not follow."""


@register_jitable
def allocate_drawn(n_variants: int) -> Drawn:
    n = n_variants
    return Drawn(np.zeros(n), np.zeros(n, np.int8), np.empty(n), np.empty(n), np.zeros(n, np.bool_))


class Workspace(NamedTuple):
    """What `draw_block` writes, besides the draws."""

    changed: Integers
    """The variants whose effect changed."""
    falls: Floats
    """How far each of them fell."""
    table: Floats
    likely: Integers
    factors: Floats
    products: Floats


@register_jitable
def allocate_workspace(block_size: int, window: int) -> Workspace:
    n, width = block_size, min(window, block_size)
    factors = np.empty((width + 1, width), np.float32)
    changed, likely = np.empty(n, np.int64), np.empty(n, np.int64)
    products = np.empty(n, np.float32)
    return Workspace(changed, np.empty(n), np.empty((6, n)), likely, factors, products)


@borrowing
def draw_block(
    grams: Floats,
    all_squares: Floats,
    products: Floats,
    start: int,
    given: Given,
    drawn: Drawn,
    work: Workspace,
) -> int:
    """Redraw the effects from `start` on into `drawn`, correcting float32 `products` as it goes.

    Returns how many have changed; `work` lists them.
    """
    gram, width, n_changed = grams[start // grams.shape[1]], given.window or products.size, 0
    n_windows = (products.size + width - 1) // width
    kept = work.products[: products.size if given.swaps.uniforms.size else 0]
    for i in range(kept.size):
        kept[i] = products[i]
    for stage in range(n_windows):
        first = width * (n_windows - 1 - stage if given.backwards else stage)
        window = gram, all_squares, products, start, first
        n_changed = _draw_window(*window, given, drawn, work, n_changed)
    if kept.size:
        return _swap(gram, all_squares, kept, start, given, drawn, work, n_changed)
    return n_changed


@borrowing
def _swap(
    gram: Floats,
    all_squares: Floats,
    products: Floats,
    start: int,
    given: Given,
    drawn: Drawn,
    work: Workspace,
    n_changed: int,
) -> int:
    """End `draw_block` with swaps, given the `products` from before its draws."""
    changed, falls, own = work.changed, work.falls, slice(start, start + products.size)
    old, new, (distances, uniforms, least) = given.effects[own], drawn.effects[own], given.swaps
    for k in range(n_changed):
        add_row(products, np.float32(falls[k]), gram, changed[k] - start, 0, products.size)
    chances = given.residual_variance, Swaps(distances[own], uniforms[own], least)
    swap_effects(gram, all_squares[own], products, *chances, new, drawn.swapped[own])
    count = np.uint64(0)
    for i in range(new.size):
        changed[count], falls[count] = start + i, old[i] - new[i]
        count += np.uint64(old[i] != new[i])
    return int(np.int64(count))


@borrowing
def _draw_window(
    gram: Floats,
    all_squares: Floats,
    products: Floats,
    start: int,
    first: int,
    given: Given,
    drawn: Drawn,
    work: Workspace,
    n_changed: int,
) -> int:
    """Carry on `draw_block` through the window that begins `first` variants into the block."""
    all_variances, multipliers, proportions, pi = given.slab
    noise, backwards, overshoot = given.residual_variance, given.backwards, given.overshoot
    near = products[first : first + (given.window or products.size)]
    size, own = near.size, slice(start + first, start + first + near.size)
    effects, normals, uniforms = given.effects[own], given.normals[own], given.uniforms[own]
    new_effects, components = drawn.effects[own], drawn.components[own]
    seen, squares, full_squares = drawn.products[own], drawn.squares[own], all_squares[own]
    changed, falls, table, likely, factors, _ = work
    variances, gaps, slopes, rests = table[0, :size], table[1], table[2], table[3]
    out_below, in_above = table[4], table[5]
    least, most, one_normal = multipliers[0], multipliers[-1], multipliers.size == 1
    lean = overshoot if one_normal else 0.0

    copy_variances(all_variances, start + first, variances)
    for k in range(size):
        squares[k], gaps[k] = full_squares[k], 0
    n_factors = 0
    if given.window:
        prior = effects, variances, noise / most
        n_factors = collapse(gram, first, near, squares, gaps, *prior, backwards, likely, factors)

    # What does not depend on the products is done first, in loops that vectorise.
    for k in range(size):
        out_below[k], in_above[k] = 0, 0 if one_normal else np.inf
    for k in range(size if pi < 1 else 0):
        variance = variances[k]
        bar, slack = _bar(least * variance, most * variance, squares[k], noise, pi, uniforms[k])
        out_below[k], in_above[k] = bar, in_above[k] + bar + slack if variance else np.inf
    lined = one_normal and pi > _LEAST_PI_TO_LINE
    for k in range(size if lined else 0):
        variance = most * variances[k]
        slopes[k], rests[k] = _line(variance, squares[k], noise, normals[k], effects[k], lean)

    # Waiting for the Gram matrix would take longer than the draws, so fetch the likely rows ahead.
    n_likely = 0
    for turn in range(size):
        i = np.uint64(size - 1 - turn if backwards else turn)
        likely[np.uint64(n_likely)] = i
        n_likely += pi == 1 or (effects[i] != 0) | (near[i] * near[i] >= out_below[i])
    n_fetched = min(_ROWS_AHEAD, n_likely)
    for k in range(n_fetched):
        fetch_row(gram, first, likely[k])

    for turn in range(size):
        i = np.uint64(size - 1 - turn if backwards else turn)
        old, chosen, slope, rest = effects[i], 0, slopes[i], rests[i]
        product = seen[i] = near[i] + squares[i] * old
        if uniforms.size:
            evidence, variance, square = product * product, variances[i], squares[i]
            if (old == 0) & (evidence < out_below[i]):
                continue
            chosen = _OUT if evidence < out_below[i] else 0
            if (evidence >= out_below[i]) & (evidence <= in_above[i]):
                chosen = _choose(
                    multipliers, proportions, pi, variance, product, square, noise, uniforms[i]
                )
            if not lined:
                variance *= multipliers[chosen]
                slope, rest = _line(variance, square, noise, normals[i], old, lean)
            if gaps[i]:  # Its mean has moved since, so it leans away from where it lay before.
                slope, rest = slope / (1 + lean), rest + lean * (old + gaps[i])
        effect, row = 0.0 if chosen == _OUT else slope * product + rest, np.uint64(first) + i
        new_effects[i], components[i] = effect, chosen + 1
        place = np.uint64(n_changed)  # Written either way, which saves a branch.
        changed[place], falls[place] = np.uint64(start) + row, old - effect
        n_changed += effect != old
        if n_fetched < n_likely:
            fetch_row(gram, first, likely[np.uint64(n_fetched)])
            n_fetched += 1
        # Only the variants still to come, but in whole strides: ragged ends mispredict.
        edge, fall, end = row - row % _STRIDE, np.float32(old - effect), np.uint64(products.size)
        low, high = (np.uint64(0), min(edge + _STRIDE, end)) if backwards else (edge, end)
        add_row(products, fall, gram, row, low, high)
        if n_factors:
            restore(factors[:n_factors], int(i), float(-fall), near)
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
) -> tuple[float, float]:
    """A square of x'e below which a variant surely stays out, for a slab with these variances.

    If the two are equal, it surely comes in above that bar and the slack returned with it.
    """
    odds = uniform * (1 - pi) / ((1 - uniform) * pi)
    # A float's bits are a straight line between powers of two: at most 0.087 below its logarithm.
    bits = np.float64(odds * odds * (1 + squares * least * (1 / noise))).view(np.int64)
    unit = LOG_2 * noise * (noise / most + squares)
    return (np.int32(bits >> 32) * 2.0**-20 - 1023.001) * unit, 0.089 * unit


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
