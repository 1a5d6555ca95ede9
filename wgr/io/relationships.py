"""Related pairs from the relationship matrices of GCTA and PLINK, read a row at a time."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from wgr.io.ids import match_samples
from wgr.io.people import PeopleFile
from wgr.io.text import open_text, require_file, shorten, some
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.errors import InputError
from wgr.runtime.memory import require_memory

_SUFFIXES = (".grm.bin", ".grm.gz", ".grm", ".grm.sp", ".rel.bin", ".rel.gz", ".rel")
_LINES_AT_ONCE = 2**16

Entries = tuple[Integers, Integers, Floats]
"""Rows, columns and values of a matrix."""


def read_relationships(path: str | Path, samples: pd.DataFrame, threshold: float) -> Entries:
    """The pairs of `samples` whose relationship in a file exceeds `threshold`.

    Parameters
    ----------
    path
        GCTA's .grm.bin, .grm.gz or .grm.sp, or PLINK's .rel, .rel.gz or .rel.bin, or the prefix
        of one. Its .id file must lie beside it and list every one of `samples`.

    Returns
    -------
    first, second, values
        Each pair once, as rows of `samples` with `first < second`, and its relationship.
    """
    matrix, suffix = _find(Path(path))
    id_file = Path(str(matrix).removesuffix(suffix) + suffix[:4] + ".id")
    rows = match_samples(samples, PeopleFile.open(id_file, samples, prefix="").read(), id_file)
    if (absent := np.setdiff1d(np.arange(len(samples)), rows)).size:
        raise InputError(
            f"{id_file} lacks {absent.size:,} samples ({some(samples['IID'].iloc[absent], 3)}), "
            f"whose relatives are therefore unknown. Leave them out with --keep {id_file}."
        )
    read = _binary if suffix.endswith(".bin") else _listed if ".grm" in suffix else _rows_of_text
    found: list[Entries] = [(rows[:0], rows[:0], np.empty(0))]
    n_found = 0
    for i, k, values in read(matrix, len(rows)):
        related = np.flatnonzero(values > threshold)
        one, other = rows[i[related]], rows[k[related]]
        first, second = np.minimum(one, other), np.maximum(one, other)
        kept = (first >= 0) & (first < second)
        found.append((first[kept], second[kept], values[related][kept]))
        n_found += int(kept.sum())
        require_memory(48 * n_found, f"Listing the pairs above {threshold:g} in {matrix}")
    first, second, values = (np.concatenate(column) for column in zip(*found, strict=True))
    return first, second, values


def _find(path: Path) -> tuple[Path, str]:
    for candidate in (path, *(Path(f"{path}{suffix}") for suffix in _SUFFIXES)):
        for suffix in _SUFFIXES:
            if candidate.name.endswith(suffix) and candidate.is_file():
                return candidate, suffix
    require_file(path)
    raise InputError(
        f"Cannot tell the format of {path}: its name must end in {' '.join(_SUFFIXES)}. "
        "Unpack a .zst file first, with plink2 --zst-decompress."
    )


def _binary(path: Path, n: int) -> Iterator[Entries]:
    """The size tells a triangle from a square, and single precision from double."""
    size, triangle = path.stat().st_size, n * (n + 1) // 2
    shapes = {
        n_values * width: (n_values != triangle, width)
        for n_values in (n * n, triangle)
        for width in (8, 4)
    }
    if size not in shapes:
        raise InputError(
            f"{path} has {size:,} bytes, but a triangle of {n:,} samples needs {4 * triangle:,} "
            "in single precision. It is cut short, or its id file belongs to another matrix."
        )
    square, width = shapes[size]
    with path.open("rb") as file:
        for i in range(n):
            row = np.frombuffer(file.read(width * (n if square else i + 1)), f"<f{width}")
            yield np.broadcast_to(i, i), np.arange(i), row[:i]


def _rows_of_text(path: Path, n: int) -> Iterator[Entries]:
    n_read = 0
    with open_text(path) as file:
        for i, line in enumerate(line for line in file if not line.isspace()):
            row = _numbers(path, [line])[0]
            if i >= n or len(row) not in (i + 1, n):
                raise _misfit(path, n, f"row {i + 1:,} has {len(row):,} values")
            yield np.broadcast_to(i, i), np.arange(i), row[:i]
            n_read += 1
    if n_read != n:
        raise _misfit(path, n, f"it has {n_read:,} rows")


def _listed(path: Path, n: int) -> Iterator[Entries]:
    """A pair on each line. Only the sparse form counts from 0, and may omit pairs."""
    sparse, n_read = path.suffix == ".sp", 0
    with open_text(path) as file:
        while lines := list(islice((line for line in file if not line.isspace()), _LINES_AT_ONCE)):
            table = _numbers(path, lines)
            places = table[:, :2] - (not sparse)
            if table.shape[1] != 4 - sparse or not ((places >= 0) & (places < n)).all():
                raise _misfit(path, n, "its lines are not pairs of them")
            yield places[:, 0].astype(int), places[:, 1].astype(int), table[:, -1]
            n_read += len(table)
    if not sparse and n_read != n * (n + 1) // 2:
        raise _misfit(path, n, f"it has {n_read:,} lines")


def _numbers(path: Path, lines: list[str]) -> Floats:
    try:
        return np.loadtxt(lines, ndmin=2, comments=None)
    except ValueError as mistake:
        raise InputError(f"{path} is not a table of numbers: {shorten(mistake)}.") from None


def _misfit(path: Path, n: int, problem: str) -> InputError:
    return InputError(
        f"{path} does not fit the {n:,} samples of its id file: {problem}. It is cut short, or "
        "the two are not from one run."
    )
