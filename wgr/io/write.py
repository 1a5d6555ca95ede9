"""Tables and JSON as wgr writes them. `open_output` makes them appear whole or not at all."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Tab-separated with a header, NA for a missing value and numbers that read back exactly."""
    compression = {"method": "gzip", "mtime": 0} if Path(path).suffix == ".gz" else None
    frame.to_csv(
        path, sep="\t", index=False, na_rep="NA", lineterminator="\n", compression=compression
    )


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
