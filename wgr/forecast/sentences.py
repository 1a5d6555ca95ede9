"""A forecast in plain words."""

import numpy as np

from wgr.forecast.curves import Estimate, Forecast
from wgr.forecast.fitting import UNDETERMINED, VALIDATED_REACH


def describe_forecast(forecast: Forecast) -> list[str]:
    """What more samples buy, where that ends, and how the curve did in its back-test."""
    n, r2, fit = forecast.series.n[-1], forecast.series.r2[-1], forecast.headline
    sentences = [f"With {n:,.0f} training samples, the measured R² is {r2:.3f}."]
    doubled, quadrupled = forecast.at(2 * n), forecast.at(4 * n)
    if doubled.status == UNDETERMINED:
        return [*sentences, f"The forecast and the plateau are undetermined: {fit.doubt}."]
    variants = "the same variants" if forecast.design == "fixed" else "variants selected afresh"
    sentences.append(
        f"Doubling to {2 * n:,.0f}, with {variants}, should give {_band(doubled)}; "
        f"{4 * n:,.0f} should give {_band(quadrupled)}."
    )
    sentences.append(_plateau(forecast))
    if test := fit.backtest:
        sentences.append(
            f"From the smaller sizes alone, the curve predicted {test.predicted:.3f} at "
            f"{n:,.0f}, an error of {test.error:+z.0%}."
        )
    return sentences


def describe_size(forecast: Forecast, n: float) -> str:
    """The answer to "what R2 at n?"."""
    estimate = forecast.at(n)
    if estimate.status == UNDETERMINED:
        return f"R² with {n:,.0f} training samples is undetermined."
    return f"{n:,.0f} training samples should give R² {_band(estimate)}{_reach(forecast, n)}."


def describe_target(forecast: Forecast, r2: float) -> str:
    """The answer to "what n for this R2?"."""
    needed = forecast.n_for(r2)
    if np.isnan(needed):
        return f"The sample size needed for R² {r2:g} is undetermined."
    if np.isinf(needed):
        return f"R² {r2:g} is unreachable: it is not below the curve's plateau."
    return f"R² {r2:g} needs about {needed:,.0f} training samples{_reach(forecast, needed)}."


def _plateau(forecast: Forecast) -> str:
    plateau = forecast.at(np.inf)
    if plateau.status == UNDETERMINED:
        return f"The plateau is undetermined: {forecast.headline.doubt}."
    if plateau.status == "ceiling":
        return f"No sample size takes R² above the heritability, {_band(plateau)}."
    return f"The curve levels off at {_band(plateau)}: an estimate, often low, and not a limit."


def _band(estimate: Estimate) -> str:
    r2, low, high = (f"{own:.3f}" for own in (estimate.r2, estimate.low, estimate.high))
    return r2 if low == high else f"{r2} ({low} to {high})"


def _reach(forecast: Forecast, n: float) -> str:
    beyond = n > VALIDATED_REACH * forecast.series.n[-1]
    return "; this is unvalidated, at over four times the largest size" if beyond else ""
