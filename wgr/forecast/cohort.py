"""What theory expects of one cohort, set against what was measured in it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wgr.forecast.curves import Forecast
from wgr.forecast.fitting import UNDETERMINED, Fit
from wgr.forecast.joint import Architecture, Spectrum, daetwyler, quadratic
from wgr.forecast.mixture import Mixture
from wgr.forecast.score import Score

_LEAST_H2 = 1e-6


class Projections(NamedTuple):
    rows: pd.DataFrame
    """Rows of `forecast.tsv`: `curve`, `n`, `r2` and `status`. Projections have no band."""
    errors: pd.DataFrame
    """For each `curve`: `rmse` over the measured points; and at the largest n, its `r2` and its
    `error` as a share of the measured R2."""


def project_cohort(
    forecast: Forecast,
    *,
    h2: float,
    markers: int,
    segments: float | None,
    eigenvalues: ArrayLike | None = None,
    fractions: ArrayLike = 1.0,
    variances: ArrayLike = 1.0,
) -> Projections:
    """Project a cohort's accuracy by each theory, at the sample sizes of its forecast.

    Parameters
    ----------
    forecast
        The cohort's `reselect` series.
    h2, markers
        The panel's heritability, on the scale of the measured R2, and its number of markers.
    segments
        The effective number of independent segments. Pass None for a related or structured
        cohort: only `goddard_fitted` does not rest on it.
    eigenvalues
        Of the markers' correlation matrix, or of a sample of its blocks.
    fractions, variances
        The share of markers in each class of normal effects, and the classes' relative
        variances. The null class may be left out, so a causal fraction alone will do.
    """
    series, sizes = forecast.series, forecast.sizes
    free = Fit("hyperbola", series, forecast.design, forecast.headline.seed)
    curves = {"goddard_fitted": free.curve.at(sizes)[0]}
    if segments is not None:
        architecture = _architecture(markers, h2, fractions, variances)
        spectrum = None if eigenvalues is None else Spectrum(np.maximum(eigenvalues, 0), markers)
        theories = _theories(architecture, min(segments, markers), spectrum)
        # The last size is infinite, where every theory reaches the heritability.
        for name, theory in theories.items():
            curves[name] = np.array([*map(theory, sizes[:-1]), architecture.h2])
    wide = pd.DataFrame(curves, index=pd.Index(sizes, name="n"))
    rows = wide.reset_index().melt("n", var_name="curve", value_name="r2")
    rows["status"] = [
        UNDETERMINED
        if curve == "goddard_fitted" and free.status(n, r2) == UNDETERMINED
        else "projection"
        for n, curve, r2 in rows.itertuples(index=False)
    ]
    measured = wide.loc[series.n]
    errors = {
        "rmse": measured.sub(series.r2, axis=0).pow(2).mean() ** 0.5,
        "r2": measured.iloc[-1],
        "error": measured.iloc[-1] / (series.r2[-1] or np.nan) - 1,
    }
    return Projections(
        rows[["curve", "n", "r2", "status"]],
        pd.DataFrame(errors).rename_axis("curve").reset_index(),
    )


def _architecture(
    markers: int, h2: float, fractions: ArrayLike, variances: ArrayLike
) -> Architecture:
    shares = np.atleast_1d(np.multiply(fractions, variances, dtype=float))
    causal = shares > 0
    if not causal.any():
        return _architecture(markers, h2, 1 / markers, 1.0)
    own = np.broadcast_to(np.asarray(fractions, dtype=float), shares.shape)[causal]
    return Architecture(markers, max(h2, _LEAST_H2), own, shares[causal] / shares.sum())


def _theories(
    architecture: Architecture, segments: float, spectrum: Spectrum | None
) -> dict[str, Callable[[float], float]]:
    h2, linked = architecture.h2, architecture.in_segments(segments)
    score = Score(segments, h2, 1 - linked.effective_fraction)
    panel = Mixture(segments * linked.fractions, linked.variances).among(segments)

    def joint(n: float) -> float:
        own = architecture.in_segments(spectrum.segments_at(n, h2)) if spectrum else linked
        return own.joint(n)

    theories: dict[str, Callable[[float], float]] = {
        "daetwyler": lambda n: daetwyler(n, h2, segments),
        "goddard": lambda n: quadratic(n, h2, segments),
        "joint": joint,
        "dudbridge": lambda n: float(score.accuracy(n, score.best_p(n))[0]),
        "chatterjee": lambda n: panel.r2(n, panel.best_alpha(n)),
    }
    if spectrum:
        theories["ridge_spectrum"] = lambda n: spectrum.ridge(n, h2)
    return theories
