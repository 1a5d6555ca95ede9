"""The shapes of learning curves, fitted by least squares to many replicates at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wgr.runtime.arrays import Floats

_LOG_REACH = 14.0
"""The search for b stops where a curve is, to six digits, flat or a pure power of n."""
_STEEPNESS = (0.3, 2.0)
_NEIGHBOURS = np.arange(-2.0, 3.0)
_REFINEMENTS, _SHRINK = 26, 0.7


@dataclass(frozen=True)
class Curves:
    """R2(n) = a / (1 + (b/n)^g)^power, with one a, b and g for each replicate.

    The square-root curve has g = 1 and power 1/2, the hyperbola g = 1 and power 1, and the
    anchored curve a free g and power 1.
    """

    a: Floats
    b: Floats
    g: Floats
    power: float

    def at(self, n: ArrayLike) -> Floats:
        """R2 of each replicate (rows) at each sample size (columns)."""
        ratio = self.b[:, None] / np.atleast_1d(np.asarray(n, dtype=float))
        return self.a[:, None] / (1 + ratio ** self.g[:, None]) ** self.power

    def n_for(self, r2: float) -> Floats:
        """The sample size at which each replicate reaches `r2`; infinite if it never does."""
        excess = np.maximum((self.a / r2) ** (1 / self.power) - 1, 0)
        with np.errstate(divide="ignore"):
            return self.b / excess ** (1 / self.g)


def fit_free(n: Floats, r2: Floats, power: float) -> Curves:
    """Fit a plateau (at most 1) and b to each row of `r2`."""
    return _search(n, r2, power, (1.0, 1.0), np.zeros(len(r2)), 0.0)


def fit_anchored(n: Floats, r2: Floats, anchor: Floats, firmness: float = 1e12) -> Curves:
    """Fit b and g to each row of `r2`, whose plateau is that row's `anchor`.

    `firmness` weighs the plateau's squared distance from the anchor against the squared
    residuals. The default does not let it move.
    """
    return _search(n, r2, 1.0, _STEEPNESS, anchor, firmness)


def _search(
    n: Floats,
    r2: Floats,
    power: float,
    steepness: tuple[float, float],
    anchor: Floats,
    firmness: float,
) -> Curves:
    """Search a shrinking grid of (level, g); the best plateau for each has a closed form.

    The level, g log(largest n / b), sets the curve's height at the last point whatever g is,
    so the two can be searched on a square grid.
    """
    log_n, rows, anchor = np.log(n / n.max()), np.arange(len(r2)), anchor[:, None]

    def best_of(level: Floats, g: Floats) -> tuple[Floats, Floats, Floats]:
        shape = (1 + np.exp(-level[..., None] - g[..., None] * log_n)) ** -power
        cross, square = (shape @ r2[..., None])[..., 0], np.einsum("rck,rck->rc", shape, shape)
        a = np.clip((cross + firmness * anchor) / (square + firmness), 0, 1)
        loss = a * (a * square - 2 * cross) + firmness * (a - anchor) ** 2
        best = rows, loss.argmin(axis=1)
        a, level, g = (own[best] for own in np.broadcast_arrays(a, level, g))
        return a, level, g

    free = steepness[0] < steepness[1]
    first = np.meshgrid(
        np.linspace(-_LOG_REACH, _LOG_REACH, 57), np.linspace(*steepness, 5 if free else 1)
    )
    a, level, g = best_of(*(own.reshape(1, -1) for own in first))
    level_moves, g_moves = (
        own.ravel() for own in np.meshgrid(_NEIGHBOURS, _NEIGHBOURS if free else [0.0])
    )
    for step in 0.3 * _SHRINK ** np.arange(_REFINEMENTS):
        a, level, g = best_of(
            np.clip(level[:, None] + step * level_moves, -_LOG_REACH, _LOG_REACH),
            np.clip(g[:, None] + step * g_moves, *steepness),
        )
    return Curves(a, n.max() * np.exp(-level / g), g, power)
