"""Cut chosen columns out of a text table, a block of lines at a time."""

import csv
import io
import os
from collections.abc import Iterator
from itertools import chain
from typing import TextIO

import numpy as np

from wgr.io.layout import Layout
from wgr.io.text import open_text, shorten, split_cells
from wgr.runtime.arrays import Array, Integers
from wgr.runtime.errors import InputError
from wgr.runtime.memory import require_memory

MAX_ROWS = 200_000_000
_BLOCK = 2**18
_BYTES_PER_CELL = 80
_NEWLINE, _QUOTE, _HASH = b'\n"#'


def read_cells(layout: Layout, places: list[int]) -> tuple[list[Array], Integers]:
    """The column of cells at each of `places`, and each row's line number."""
    columns: list[list[Array]] = [[np.empty(0, object)] for _ in places]
    numbers: list[Integers] = [np.empty(0, np.int64)]
    with open_text(layout.path) as file:
        n_lines = sum(1 for _ in zip(range(layout.skip), file, strict=False))
        while block := file.read(_BLOCK) + file.readline():
            block += "" if block.endswith("\n") else "\n"
            if cells := _cut_regular(block, layout, places):
                own: Integers = np.arange(len(cells) // len(places)) + 1 + n_lines
                n_lines += len(own)
            else:
                cells, own, n_lines = _cut_by_line(block, file, n_lines, layout, places)
            grid = np.fromiter(cells, object, len(cells)).reshape(len(places), len(own))
            for column, part in zip(columns, grid, strict=True):
                column.append(part)
            numbers.append(own)
            if len(numbers) % 16 == 0:
                _check_size(layout, file, sum(map(len, numbers)), len(places))
    return list(map(np.concatenate, columns)), np.concatenate(numbers)


def _cut_regular(block: str, layout: Layout, places: list[int]) -> list[str] | None:
    """Cut with array operations; None unless every line is a plain row of the right width.

    Most of a biobank's table is unwanted, and this never makes strings of it. The cells come
    column after column, which keeps a column's strings together in memory.
    """
    data, width = np.frombuffer(block.encode(), np.uint8), len(layout.names)
    line_ends = np.flatnonzero(data == _NEWLINE)
    starts, ends = _cell_bounds(data, layout.separator)
    if len(starts) != width * len(line_ends):
        return None
    starts, ends = starts.reshape(-1, width), ends.reshape(-1, width)
    if (ends[:, -1] > line_ends).any() or (starts[1:, 0] <= line_ends[:-1]).any():
        return None
    initials, first_lengths = data[starts[:, 0]], ends[:, 0] - starts[:, 0]
    maybe_blank = (first_lengths <= 2 * (initials == _QUOTE)) | (initials <= ord(" "))
    if (maybe_blank | (initials == _HASH)).any():
        return None
    text = _gather(data, starts.T[places].ravel(), ends.T[places].ravel())
    if '"' in block:
        # Quotes that enclose whole cells hide no separator, so the bounds are right.
        quoted = (data[starts] == _QUOTE) & (data[ends - 1] == _QUOTE) & (ends - starts > 1)
        if 2 * np.count_nonzero(quoted) != np.count_nonzero(data == _QUOTE):
            return None
        text = text.replace('"', "")
    cells = text.split("\n")
    padded = " " in text or "\t" in text or not text.isascii()
    return list(map(str.strip, cells)) if padded else cells


def _cell_bounds(data: Array, separator: str | None) -> tuple[Integers, Integers]:
    if separator is None:
        edges = np.flatnonzero(np.diff(data > ord(" "), prepend=False))
        return edges[0::2], edges[1::2]
    ends = np.flatnonzero((data == ord(separator)) | (data == _NEWLINE))
    return np.concatenate([[0], ends[:-1] + 1]), ends


def _gather(data: Array, starts: Integers, ends: Integers) -> str:
    """These stretches of `data`, one to a line."""
    sizes = ends + 1 - starts
    stops = sizes.cumsum()
    picked = data[np.repeat(ends + 1 - stops, sizes) + np.arange(stops[-1])]
    picked[stops - 1] = _NEWLINE
    return picked[:-1].tobytes().decode()


def _cut_by_line(
    block: str, file: TextIO, n_lines: int, layout: Layout, places: list[int]
) -> tuple[list[str], Integers, int]:
    """The cells, column after column; the rows' line numbers; and the number of lines now read."""
    own_lines, rows, numbers = io.StringIO(block), [], []

    def following() -> Iterator[str]:
        nonlocal n_lines
        for line in chain(own_lines, file):
            n_lines += 1
            yield line

    for line in own_lines:
        number = n_lines = n_lines + 1
        if row := _split_row(layout, number, line, following()):
            rows.append(row)
            numbers.append(number)
    cells = [row[place].strip() for place in places for row in rows]
    return cells, np.array(numbers, np.int64), n_lines


def _split_row(layout: Layout, number: int, line: str, following: Iterator[str]) -> list[str]:
    """The cells of one line; none if it is blank or a comment."""
    width, below_header = len(layout.names), layout.skip > 0
    if (below_header and line.startswith(("# ", "##"))) or not line.strip(' \t\n,;"').strip():
        return []
    runs_on = line.startswith('"') and line.count('"') % 2
    blanks_for_tabs = layout.separator == "\t" and "\t" not in line and not runs_on
    separator = None if blanks_for_tabs else layout.separator
    try:
        row = split_cells(line, separator, following)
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


def _check_size(layout: Layout, file: TextIO, n_read: int, n_columns: int) -> None:
    """Project the table's size from the share of the file read so far, to refuse it early."""
    path = layout.path
    n_rows = n_read * path.stat().st_size // max(os.lseek(file.fileno(), 0, os.SEEK_CUR), 1)
    if n_rows > MAX_ROWS:
        raise InputError(
            f"{path} has about {n_rows:,} rows; the limit is {MAX_ROWS:,}. Cut it down."
        )
    require_memory(n_rows * n_columns * _BYTES_PER_CELL, f"Reading {path}")
