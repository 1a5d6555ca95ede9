"""Lines of a text file, and the cells of a line."""

import csv
import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TextIO

from wgr.runtime.errors import InputError

GZIP_SUFFIXES = (".gz", ".bgz")


def require_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        raise InputError(f"{path} is a folder or a pipe. Give an ordinary file.")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open UTF-8 text with any line ending; a name that ends in .gz or .bgz is unzipped."""
    require_file(path)
    opener = gzip.open if path.suffix.lower() in GZIP_SUFFIXES else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise not_text(path) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as damage:
        raise InputError(f"{path} is not a whole gzip file ({damage}). Fetch it again.") from None


def not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8'); "
        "if it is gzipped, end its name in .gz."
    )


def split_cells(line: str, separator: str | None, following: Iterable[str] = ()) -> list[str]:
    """Cut at `separator`, or at runs of blanks if it is None. Raises `csv.Error` for bad quotes.

    A quoted cell may run on into the `following` lines.
    """
    if '"' not in line:
        return line.split(separator)
    if separator is None:
        line, following = line.replace("\t", " ").strip(), ()
    lines = chain([line.rstrip(" \n") + "\n"], following)
    return next(csv.reader(lines, delimiter=separator or " ", skipinitialspace=True, strict=True))


def shorten(value: object) -> str:
    """A user's value as messages quote it."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def some(values: Iterable[object], limit: int = 5) -> str:
    """The first few of `values`, for a message."""
    shown = [shorten(value) for value, _ in zip(values, range(limit + 1), strict=False)]
    return ", ".join(shown[:limit] + ["..."] * (len(shown) > limit))
