"""A disease's learning curve on the scales that compare across studies."""

import numpy as np
import pandas as pd

from wgr.forecast.liability import Disease
from wgr.prediction.accuracy import to_liability_scale


def with_liability(rows: pd.DataFrame, prevalence: float, case_share: float | None) -> pd.DataFrame:
    """Add `liability_r2` and `auc` to the rows of `forecast.tsv`, each with `_low` and `_high`.

    `case_share` is the test set's share of cases; None if R2 is already of the liability.
    """
    r2 = rows[["r2", "low", "high"]].to_numpy(float)
    if case_share is not None:
        converted = to_liability_scale(r2, prevalence, case_share)
        # The conversion passes through infinity beyond the R2 that a perfect score would have.
        r2 = np.where(converted < 0, 1, np.minimum(converted, 1))
    scales = {"liability_r2": r2, "auc": Disease(prevalence).auc(r2)}
    return rows.assign(
        **{
            name + end: values[:, place]
            for name, values in scales.items()
            for place, end in enumerate(["", "_low", "_high"])
        }
    )
