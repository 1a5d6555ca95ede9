"""Work out from a table's first lines how its cells are separated and where its header is."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from wgr.io.text import not_text, open_text, shorten, some, split_cells
from wgr.runtime.errors import InputError

MAX_COLUMNS = 100_000
_MAX_LINE = 2**24
_SAMPLE_LINES = 100
_SEPARATORS = ("\t", ";", ",", None)
_DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))")
_NUMBER = re.compile(r"-?[\d.,]*\d")
_COMMENT = re.compile(r"\"?(#(#|\s|$|[^\t,;]*=)|sep=)")


@dataclass(frozen=True)
class Layout:
    """The shape of a text table."""

    path: Path
    separator: str | None
    """None for runs of spaces and tabs."""
    names: tuple[str, ...]
    """The cells of the top row, without a leading #."""
    skip: int = 0
    """How many lines precede the data."""
    preamble: tuple[str, ...] = ()
    """The titles and comments above the top row."""
    decimal_commas: bool = False
    """Whether the first rows have a number that can only be read with a decimal comma."""

    def find(self, *spellings: str) -> str | None:
        """The column that has the first of these names; an exact match beats one in other case."""
        for spelling in spellings:
            alike = [name for name in self.names if name.lower() == spelling.lower()]
            matches = [name for name in alike if name == spelling] or alike
            if len(matches) > 1:
                raise InputError(
                    f"{self.path} has {len(matches)} columns named {shorten(spelling)}. "
                    "Rename all but one."
                )
            if matches:
                return matches[0]
        return None

    def require(self, name: str) -> str:
        """As `find`, but the column must exist."""
        found = self.find(name)
        if found is None:
            raise unknown_column(name, self.names, self.path)
        return found


def unknown_column(name: str, names: Sequence[str], source: object) -> InputError:
    spellings = {other.lower(): other for other in names}
    closest = [spellings[match] for match in get_close_matches(name.lower(), spellings, 5, 0.5)]
    hint = f"The closest are {some(closest)}" if closest else f"It has {some(names, 12) or 'none'}"
    return InputError(f"{source} has no column {shorten(name)}. {hint}.")


def read_layout(path: str | Path, marks: Collection[str] = ()) -> Layout:
    """Find the separator and the header. `marks` are lower-case names that betray a header."""
    path = Path(path)
    lines = _first_lines(path)
    rows = [line for line in lines.values() if not line.startswith("#")] or [*lines.values()]
    separator, width = _choose_separator(rows)
    if width > MAX_COLUMNS:
        raise InputError(
            f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}. Cut it down."
        )
    top = _find_top_row(lines, separator, width, marks)
    names = _header_cells(lines[top], separator)
    below = [_cells(line, separator) for number, line in lines.items() if number > top]
    if below and all(len(cells) == len(names) + 1 for cells in below):
        # Either each row ends in a separator, or R wrote row names, which get no heading.
        if not any(cells[-1] for cells in below):
            names = [*names, ""]
        elif lines[top].startswith('"') or not any(name.lower() in marks for name in names):
            names = ["", *names]
    preamble = tuple(line.rstrip() for number, line in lines.items() if number < top)
    commas = any(_DECIMAL_COMMA.fullmatch(cell) for cells in below for cell in cells if "," in cell)
    return Layout(path, separator, tuple(names), top, preamble, commas)


def _first_lines(path: Path) -> dict[int, str]:
    """The first lines that hold anything, by line number."""
    lines: dict[int, str] = {}
    n_rows = 0
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
            if "\0" in line:
                raise not_text(path)
            if len(line) == _MAX_LINE:
                raise InputError(
                    f"{path}, line {number} is over the limit of {_MAX_LINE:,} letters."
                )
            if line.strip(' \t\n,;"'):
                lines[number] = line.rstrip("\n")
                n_rows += not line.startswith("#")
            if n_rows == _SAMPLE_LINES:
                break
    if not lines:
        raise InputError(f"{path} is empty.")
    return lines


def _cells(line: str, separator: str | None) -> list[str]:
    try:
        cells = split_cells(line, separator)
    except csv.Error:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def _header_cells(line: str, separator: str | None) -> list[str]:
    cells = _cells(line.removeprefix("#"), separator) or [""]
    if len(cells) == 1 and separator == "\t":
        cells = cells[0].split() or [""]
    return [cells[0].removeprefix("#"), *cells[1:]]


def _choose_separator(rows: list[str]) -> tuple[str | None, int]:
    """The separator that cuts most rows into the same number of cells, and that number."""
    votes = []
    unpadded = [re.sub(r" ?([,;]) ?", r"\1", " ".join(row.split())) for row in rows]
    for preference, separator in enumerate(_SEPARATORS):
        widths = [len(_cells(row, separator)) for row in (rows if separator else unpadded)]
        tally = Counter(width for width in reversed(widths) if width > 1)
        n_titles = next((k for k, width in enumerate(widths) if width > 1), 0)
        if tally and 2 * tally.total() > len(rows) - min(n_titles, tally.total()):
            width, count = tally.most_common(1)[0]
            # A title may have as many words as there are columns, but is no evidence against tabs.
            votes.append((count + n_titles * (separator == "\t"), width, -preference))
    if not votes:
        return None, 1
    _, width, preference = max(votes)
    return _SEPARATORS[-preference], width


def _find_top_row(
    lines: dict[int, str], separator: str | None, width: int, marks: Collection[str]
) -> int:
    """The line number of the header or, if there is none, of the first row."""
    ranked = []
    for number, line in lines.items():
        cells = [cell.lower() for cell in _header_cells(line, separator)]
        filled = sum(map(bool, cells))
        fits, full = len(cells) in (width - 1, width) or filled == width, filled >= min(width, 2)
        # Among numbers, a marked word is more likely a value, or part of a title.
        has_numbers = any(map(_NUMBER.fullmatch, cells))
        n_marks = sum(cell in marks for cell in (cells[:2] if has_numbers else cells))
        if n_marks and full and (fits or cells[0] in marks):
            ranked.append(((0 if fits else 1, -n_marks, has_numbers), number))
        elif fits and not _COMMENT.match(line):
            ranked.append(((2 if full else 3, 0, False), number))
    return min(ranked)[1] if ranked else next(iter(lines))
