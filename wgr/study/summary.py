"""A fit in numbers: each traced quantity's posterior and diagnostics."""

from typing import Any

import numpy as np
import pandas as pd

from wgr.sampler.convergence import ess_and_rhat
from wgr.study.fit import Fitted


def summarise_trace(trace: pd.DataFrame) -> pd.DataFrame:
    """A row for each traced quantity: `mean`, `sd`, a 95% interval, `ess` and `rhat`."""
    rows = {}
    for name, column in trace.drop(columns=["chain", "iteration"]).items():
        draws = column.to_numpy().reshape(trace["chain"].max(), -1)
        interval = np.quantile(draws, [0.025, 0.975])
        rows[name] = [draws.mean(), draws.std(ddof=1), *interval, *ess_and_rhat(draws)]
    return pd.DataFrame(rows, ["mean", "sd", "low", "high", "ess", "rhat"]).T


def summarise_fit(fitted: Fitted, parameters: pd.DataFrame) -> dict[str, Any]:
    """The content of summary.json, given `summarise_trace` of the fit."""
    model, by_name = fitted.model, parameters.to_dict("index")
    summary = {
        "trait": model.trait,
        **model.provenance,
        "n_skipped_variants": len(model.effects) - model.provenance["n_variants"],
        "chains": int(fitted.trace["chain"].max()),
        "burn_in": int(fitted.trace["iteration"].min()) - 1,
        "scale": "observed" if model.levels is None else "liability",
        "coefficients": dict(zip(model.encoding.names, model.coefficients, strict=True)),
        "random": {name: by_name.pop(f"variance:{name}") for name in fitted.random},
    }
    summary |= {name: by_name.pop(name) for name in ("h2", "residual_variance", "genetic_variance")}
    sets: dict[str, dict[str, Any]] = {}
    for key in [key for key in by_name if "[" in key]:
        name, _, label = key[:-1].partition("[")
        sets.setdefault(label, {})[name] = by_name.pop(key)
    return summary | {"hyperparameters": by_name, "sets": sets}
