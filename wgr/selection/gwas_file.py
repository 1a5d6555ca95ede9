"""`gwas.tsv`, written several times faster than pandas can: it may take longer than the tests."""

from pathlib import Path

import numpy as np
import pandas as pd

from wgr.runtime.threads import slices

_ROWS_AT_ONCE = 50_000


def write_gwas(table: pd.DataFrame, path: Path) -> None:
    """Write a table from `associate`, with eight significant digits and NA for a missing value."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(table.columns) + "\n")
        for rows in slices(len(table), _ROWS_AT_ONCE):
            file.write(_format(table.iloc[rows]))


def _format(table: pd.DataFrame) -> str:
    """One `%` for all the cells, with a template for each pattern of missing ones."""
    fields = ["%.8g" if dtype.kind == "f" else "%s" for dtype in table.dtypes]
    missing = table.isna().to_numpy()
    _, firsts, patterns = np.unique(
        missing @ (1 << np.arange(len(fields))), return_index=True, return_inverse=True
    )
    lines = ["\t".join(np.where(missing[row], "NA", fields)) + "\n" for row in firsts]
    return "".join(np.array(lines, object)[patterns]) % tuple(table.to_numpy(object)[~missing])
