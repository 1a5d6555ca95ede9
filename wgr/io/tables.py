"""The one reader behind every text table. Cells stay text until a caller asks for numbers."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from wgr.io.cells import read_cells
from wgr.io.layout import Layout, read_layout
from wgr.io.text import shorten
from wgr.runtime.arrays import Array, Flags, Floats
from wgr.runtime.errors import InputError

_MISSING = {"", ".", "NA", "N/A", "NaN", "#NA", "#N/A", "<NA>", "NULL"}
MISSING = frozenset(
    case(word) for word in _MISSING for case in (str, str.lower, str.upper, str.title)
)
_ONE_MARK = "Write numbers with one kind of decimal mark and no thousands separator."
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_text_table(
    path: str | Path | Layout, columns: Sequence[str] | None = None, *, marks: Collection[str] = ()
) -> pd.DataFrame:
    """Read a table with a header, however it was saved.

    Parameters
    ----------
    path
        A file, or its `read_layout`, which tells the column names and comments beforehand.
    columns
        The columns to keep, matched in any case and named as given here. Default: all.
    marks
        Lower-case column names that tell the header from a title above it.

    Returns
    -------
    DataFrame
        Text cells, indexed by line number, with the file in `attrs["path"]`.
    """
    layout = path if isinstance(path, Layout) else read_layout(path, marks)
    wanted = [name for name in layout.names if name] if columns is None else columns
    if columns is None and len(set(wanted)) == len(wanted):
        places = {name: place for place, name in enumerate(layout.names) if name}
    else:
        places = {name: layout.names.index(layout.require(name)) for name in wanted}
    cells, numbers = read_cells(layout, list(places.values()) or [0])
    index = pd.Index(numbers, name="line")
    table = pd.DataFrame(dict(zip(places, cells, strict=False)), index, dtype=str, copy=False)
    table.attrs.update(path=str(layout.path), separator=layout.separator)
    table.attrs.update(decimal_commas=layout.decimal_commas)
    return table


def is_missing(cells: Array) -> Flags:
    return np.frombuffer(bytearray(map(MISSING.__contains__, cells.tolist())), bool)


def parse_numbers(table: pd.DataFrame, column: str, advice: str = "") -> Floats:
    """A column of `read_text_table` as finite numbers, with NaN for the missing ones.

    Anything else is refused with its file, line and value, and then `advice`.
    """
    cells = table[column].to_numpy(object)
    present = ~is_missing(cells)
    text = cells[present]
    together = "".join(text.tolist())
    if "−" in together:
        text = np.array([cell.replace("−", "-") for cell in text], object)
    if "," in together and "." not in together and _commas_are_decimal(table, text):
        text = np.array([cell.replace(",", ".") for cell in text], object)
    values = np.full(len(cells), np.nan)
    try:
        values[present] = text.astype(float) if "_" not in together else list(map(_number, text))
    except ValueError:
        values[present] = list(map(_number, text))
    if table.attrs.get("decimal_commas") and "." in together:
        _refuse_thousands_points(table, column, cells, present)
    wrong = present & ~np.isfinite(values)
    if wrong.any():
        first = int(wrong.argmax())
        fix = "Correct it, or write NA if it is missing."
        if re.fullmatch(r"[-+]?[\d.]+,[\d.,]+", cells[first]):
            fix = _ONE_MARK
        problem = f"is not a finite number. {fix} {advice}"
        raise cell_error(table, column, first, problem.strip())
    return values


def cell_error(table: pd.DataFrame, column: str, row: int, problem: str) -> InputError:
    """Name the file, line, column and value of the cell in position `row`."""
    source, unit = table.attrs.get("path", "The table"), table.index.name or "row"
    return InputError(
        f"{source}, {unit} {table.index[row]}, column {column}: "
        f"{shorten(table[column].iloc[row])} {problem}"
    )


def _refuse_thousands_points(
    table: pd.DataFrame, column: str, cells: Array, present: Flags
) -> None:
    pointed = [row for row in np.flatnonzero(present) if "." in cells[row]]
    if all(_THOUSANDS.fullmatch(cells[row].replace(".", ",")) for row in pointed):
        problem = f"may have a thousands point, as other numbers have decimal commas. {_ONE_MARK}"
        raise cell_error(table, column, int(pointed[0]), problem)


def _commas_are_decimal(table: pd.DataFrame, text: Array) -> bool:
    """1,234 could be either, unless semicolons or another cell settle it."""
    if table.attrs.get("separator") == ";" or table.attrs.get("decimal_commas"):
        return True
    return any(cell.count(",") == 1 and not _THOUSANDS.fullmatch(cell) for cell in text)


def _number(cell: str) -> float:
    """Python would read 1_3, a common label, as 13."""
    try:
        return np.nan if "_" in cell else float(cell)
    except ValueError:
        return np.nan
