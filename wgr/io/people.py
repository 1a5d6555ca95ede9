"""Tables with a row for each person, or record: find their ids, with or without a header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from wgr.io.columns import label_column, looks_numeric, typed_column
from wgr.io.ids import count_matches
from wgr.io.layout import Layout, read_layout
from wgr.io.tables import MISSING, read_text_table
from wgr.runtime.errors import InputError
from wgr.settings.base import MinusNine

_INDIVIDUAL = ("iid", "eid", "f.eid", "participant.eid", "id_2")
_PERHAPS_INDIVIDUAL = ("id", "sample", "individual", "sample_id", "sample.id", "sampleid")
_FAMILY = ("fid", "id_1")
_MARKS = frozenset((*_INDIVIDUAL, *_PERHAPS_INDIVIDUAL, *_FAMILY))
_PEDIGREE = ("sid", "pat", "mat")


@dataclass(frozen=True, eq=False)
class PeopleFile:
    """A table whose id columns are known, and named `IID` and, if there are two, `FID`."""

    layout: Layout

    @classmethod
    def open(
        cls, path: str | Path, samples: pd.DataFrame | None = None, prefix: str = "PHENO"
    ) -> Self:
        """`samples` settles what the header leaves open; unnamed columns are `prefix`1, 2...

        A list, whose other columns do not matter, has no `prefix`.
        """
        layout = read_layout(path, _MARKS)
        names = list(layout.names)
        if (
            not prefix
            and samples is not None
            and 2 < len(names) == samples["IID"].isin(names).sum()
        ):
            raise InputError(f"{path} has several ids on one line. Give each a line of its own.")
        headed = _is_header(names, samples, has_values=bool(prefix))
        layout = replace(layout, skip=layout.skip - (not headed))
        choices = _id_choices(layout, headed, has_values=bool(prefix))
        places = choices[0]
        if samples is not None and len(choices) > 1:
            places = _best_choice(layout, choices, samples)
        if not headed:
            names = [f"{prefix}{k + 1 - len(places)}" for k in range(len(names))]
        for name, place in places.items():
            names[place] = name
        return cls(replace(layout, names=tuple(names)))

    @property
    def ids(self) -> list[str]:
        return [name for name in ("FID", "IID") if name in self.layout.names]

    @property
    def columns(self) -> list[str]:
        """The named columns that are not ids."""
        others = {"", "fid", "iid", *_PEDIGREE}
        names = [name for name in self.layout.names if name.lower() not in others]
        return [name for name in names if not re.fullmatch(r"Unnamed: \d+", name)]

    def read(self, columns: Sequence[str] = ()) -> pd.DataFrame:
        """The ids and `columns`, as text."""
        return read_text_table(self.layout, [*self.ids, *columns])


def _is_header(cells: list[str], samples: pd.DataFrame | None, has_values: bool) -> bool:
    if any(cell.lower() in _INDIVIDUAL for cell in cells):
        return True
    if samples is not None and samples["IID"].isin(cells[:2]).any():
        return False
    if any(cell.lower() in _MARKS for cell in cells):
        return True
    values = [cell for cell in cells[1:] if cell]
    return has_values and not any(cell in MISSING or looks_numeric(cell) for cell in values)


def _id_choices(layout: Layout, headed: bool, has_values: bool) -> list[dict[str, int]]:
    """Where the ids may be, the likeliest first."""
    names = layout.names
    first, pair = {"IID": 0}, [{"FID": 0, "IID": 1}] * (len(names) >= 2 + has_values)
    if not headed:
        return [*pair, first]
    family = {"FID": names.index(found)} if (found := layout.find(*_FAMILY)) else {}
    if individual := layout.find(*_INDIVIDUAL):
        return [{**family, "IID": names.index(individual)}]
    named = [{**family, "IID": k} for k, n in enumerate(names) if n.lower() in _PERHAPS_INDIVIDUAL]
    if family:
        return named or pair or [first]
    after_row_numbers = [{"IID": 1}] * (names[0] == "" and len(names) > 2)
    return [*named, first, *after_row_numbers]


def _best_choice(
    layout: Layout, choices: list[dict[str, int]], samples: pd.DataFrame
) -> dict[str, int]:
    """The first of those that find the most samples; bare row numbers only as a last resort."""
    numbered = tuple(map(str, range(len(layout.names))))
    wanted = {str(place) for choice in choices for place in choice.values()}
    table = read_text_table(replace(layout, names=numbered), sorted(wanted))

    def merit(choice: dict[str, int]) -> tuple[int, bool]:
        ids = pd.DataFrame({name: table[str(place)] for name, place in choice.items()})
        return count_matches(samples, ids), layout.names[choice["IID"]] != ""

    return max(choices, key=merit)


def read_table(
    path: str | Path,
    columns: Sequence[str] | None = None,
    *,
    categorical: Sequence[str] = (),
    minus_nine: MinusNine = None,
) -> pd.DataFrame:
    """Read phenotypes or covariates, for functions that then align them with a cohort by id.

    Parameters
    ----------
    path
        A table in any form that `--pheno` takes.
    columns
        The columns to read. Default: all.
    categorical
        Columns to keep as text although they hold numbers.
    minus_nine
        Whether -9 is "missing" or a "value". Default: missing, unless other values lie near it.

    Returns
    -------
    DataFrame
        Float and text columns with NaN for missing values, indexed by `IID`, or by `FID` and
        `IID` if the file has both.
    """
    file = PeopleFile.open(path)
    names = file.columns if columns is None else list(columns)
    labels = {file.layout.require(name).lower() for name in categorical}
    table = file.read(names)
    typed = {
        name: label_column(table, name, minus_nine)
        if name.lower() in labels
        else typed_column(table, name, minus_nine, "If these are labels, name it in `categorical`.")
        for name in names
    }
    return pd.DataFrame(typed, table.set_index(file.ids).index)
