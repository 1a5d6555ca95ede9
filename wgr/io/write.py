"""Tables and JSON as wgr writes them. `open_output` makes them appear whole or not at all."""

import gzip
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from wgr.runtime.threads import slices

_CELLS_AT_ONCE = 2**16


def write_table(
    frame: pd.DataFrame, path: str | Path, *, preamble: str = "", missing: str = "NA"
) -> None:
    """Tab-separated with a header, and numbers that read back exactly."""
    zipped = Path(path).suffix == ".gz"
    with (
        gzip.GzipFile(path, "wb", compresslevel=1, mtime=0)
        if zipped
        else Path(path).open("wb") as file
    ):
        header = "\t".join(_cells(frame.columns.to_series(), missing))
        file.write(f"{preamble}{header}\n".encode())
        for rows in slices(len(frame), max(1, _CELLS_AT_ONCE // max(frame.shape[1], 1))):
            columns = [_cells(column, missing) for _, column in frame.iloc[rows].items()]
            file.write(("\n".join(map("\t".join, zip(*columns, strict=True))) + "\n").encode())


def _cells(column: pd.Series, missing: str) -> list[str]:
    if column.dtype in (np.float64, np.int64):
        # This prints the shortest exact digits, as repr does, several times faster.
        text = to_json(column.tolist(), inf_nan_mode="constants").decode()[1:-1]
        return text.replace("NaN", missing).replace("Infinity", "inf").split(",")
    if column.dtype == np.float32:
        cells = np.where(column.isna(), missing, column.to_numpy().astype(str)).tolist()
    else:
        cells = np.where(column.isna(), missing, column.to_numpy(object)).tolist()
    try:
        together = "".join(cells)
    except TypeError:
        cells = list(map(str, cells))
        together = "".join(cells)
    return list(map(_quoted, cells)) if _needs_quotes(together) else cells


def _needs_quotes(text: str) -> bool:
    return any(mark in text for mark in '\t\n\r"')


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _needs_quotes(cell) else cell


def write_json(data: Any, path: str | Path) -> None:
    """Strict JSON: a number that is not finite becomes null."""
    text = json.dumps(plain(data), indent=2, allow_nan=False)
    Path(path).write_text(text + "\n", encoding="utf-8")


def plain(value: Any) -> Any:
    """`value` as the dictionaries, lists, text and finite numbers that JSON holds."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if hasattr(value, "model_dump"):
        return plain(value.model_dump(mode="json"))
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
