"""The one reader behind every text table. Cells stay text until a caller asks for numbers."""

import csv
import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from wgr.io.layout import Layout, read_layout
from wgr.io.text import open_text, shorten, split_cells
from wgr.runtime.arrays import Array, Flags, Floats
from wgr.runtime.errors import InputError
from wgr.runtime.memory import require_memory

MAX_ROWS = 200_000_000
_MISSING = {"", ".", "NA", "N/A", "NaN", "#NA", "#N/A", "<NA>", "NULL"}
MISSING = frozenset(
    case(word) for word in _MISSING for case in (str, str.lower, str.upper, str.title)
)
_BYTES_PER_CELL = 80
_ROWS_PER_CHECK = 2**16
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
    cells, numbers = _read_cells(layout, list(places.values()) or [0])
    if layout.separator is not None:
        cells = list(map(str.strip, cells))
    grid = np.array(cells, object).reshape(len(numbers), max(len(places), 1))
    index = pd.Index(np.array(numbers, np.int64), name="line")
    table = pd.DataFrame(grid[:, : len(places)], index, list(places), dtype=str)
    table.attrs.update(path=str(layout.path), separator=layout.separator)
    return table


def _read_cells(layout: Layout, places: list[int]) -> tuple[list[str], list[int]]:
    """The cells at `places`, row after row, and each row's line number."""
    separator, width, last = layout.separator, len(layout.names), max(places)
    pick = itemgetter(*places) if len(places) > 1 else itemgetter(slice(last, last + 1))
    cells: list[str] = []
    numbers: list[int] = []
    with open_text(layout.path) as file:
        lines = zip(count(1), file)
        for number, line in lines:
            if number <= layout.skip:
                continue
            # A wide table is mostly unwanted: count its cells, but cut out only the first ones.
            if separator is None:
                row = line.split()
                plain = len(row) == width
            else:
                row = line.split(separator, last + 1)
                plain = line.count(separator) == width - 1
            if not plain or '"' in line or line[0] in "#\t,; \n":
                row = _unusual_row(layout, number, line, map(itemgetter(1), lines))
                if not row:
                    continue
            cells += pick(row)
            numbers.append(number)
            if not len(numbers) % _ROWS_PER_CHECK:
                _check_size(layout.path, len(numbers), len(places), file.buffer.fileno())
    return cells, numbers


def _unusual_row(layout: Layout, number: int, line: str, following: Iterator[str]) -> list[str]:
    """The cells of a line that is quoted, padded or ragged; none if it is blank or a comment."""
    width = len(layout.names)
    if line.startswith(("# ", "##")) or not line.strip(' \t\n,;"') or line.isspace():
        return []
    try:
        row = split_cells(line, layout.separator, following)
    except csv.Error:
        raise InputError(
            f"{layout.path}, line {number} has a quotation mark that is not closed where its cell "
            "ends. Close or remove it."
        ) from None
    if len(row) >= width and not "".join(row[width:]).strip():
        return row
    if line.startswith("#"):
        return []
    raise InputError(
        f"{layout.path}, line {number} has {len(row)} cells where {width} are expected: "
        f"{shorten(line.strip())}. Give each row every cell, with NA for a missing value."
    )


def _check_size(path: Path, n_read: int, n_columns: int, descriptor: int) -> None:
    """Project the table's size from the share of the file read so far, to refuse it early."""
    n_rows = int(n_read * path.stat().st_size / max(os.lseek(descriptor, 0, os.SEEK_CUR), 1))
    if n_rows > MAX_ROWS:
        raise InputError(
            f"{path} has about {n_rows:,} rows; the limit is {MAX_ROWS:,}. Cut it down."
        )
    require_memory(n_rows * n_columns * _BYTES_PER_CELL, f"Reading {path}")


def is_missing(cells: Array) -> Flags:
    return np.fromiter(map(MISSING.__contains__, cells), bool, len(cells))


def parse_numbers(table: pd.DataFrame, column: str, advice: str = "") -> Floats:
    """A column of `read_text_table` as finite numbers, with NaN for the missing ones.

    Anything else is refused with its file, line and value, and then `advice`.
    """
    cells = table[column].to_numpy(object)
    present = ~is_missing(cells)
    text = cells[present]
    together = "".join(text)
    if "−" in together:
        text = np.array([cell.replace("−", "-") for cell in text], object)
    if "," in together and "." not in together and _commas_are_decimal(table, text):
        text = np.array([cell.replace(",", ".") for cell in text], object)
    values = np.full(len(cells), np.nan)
    try:
        values[present] = text.astype(float) if "_" not in together else list(map(_number, text))
    except ValueError:
        values[present] = list(map(_number, text))
    wrong = present & ~np.isfinite(values)
    if wrong.any():
        first = int(wrong.argmax())
        fix = "Correct it, or write NA if it is missing."
        if re.fullmatch(r"[-+]?[\d.]+,[\d.,]+", cells[first]):
            fix = "Write numbers with one kind of decimal mark and no thousands separator."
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


def _commas_are_decimal(table: pd.DataFrame, text: Array) -> bool:
    """1,234 could be either, unless semicolons or another cell settle it."""
    return table.attrs.get("separator") == ";" or any(
        cell.count(",") == 1 and not _THOUSANDS.fullmatch(cell) for cell in text
    )


def _number(cell: str) -> float:
    """Python would read 1_3, a common label, as 13."""
    try:
        return np.nan if "_" in cell else float(cell)
    except ValueError:
        return np.nan
