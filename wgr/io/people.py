"""Tables with a row for each person, or record: find their ids, with or without a header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from wgr.io.columns import MinusNine, looks_numeric, typed_column
from wgr.io.layout import Layout, read_layout
from wgr.io.tables import MISSING, read_text_table

_INDIVIDUAL = (
    *("iid", "eid", "f.eid", "participant.eid", "id_2", "id", "sample_id", "sampleid"),
    *("sample id", "sample.id", "individual_id", "individual id", "sample", "individual"),
)
_FAMILY = ("fid", "id_1")
_PEDIGREE = ("sid", "pat", "mat")


@dataclass(frozen=True, eq=False)
class PeopleFile:
    """A table whose id columns are known, and named `IID` and, if there are two, `FID`."""

    layout: Layout

    @classmethod
    def open(
        cls, path: str | Path, samples: pd.DataFrame | None = None, prefix: str = "PHENO"
    ) -> Self:
        """`samples` settles what the header leaves open; unnamed columns are `prefix`1, 2..."""
        layout = read_layout(path, {*_INDIVIDUAL, *_FAMILY})
        names = list(layout.names)
        individual = layout.find(*_INDIVIDUAL)
        if individual is not None:
            family = layout.find(*_FAMILY)
            renamed = {family: "FID", individual: "IID"}
            return cls(replace(layout, names=tuple(renamed.get(name, name) for name in names)))
        headed = _is_header(names, samples, has_values=bool(prefix))
        layout = replace(layout, skip=layout.skip - (not headed))
        ids = ["FID", "IID"] if _has_two_ids(layout, samples, headed, bool(prefix)) else ["IID"]
        if not headed:
            names[len(ids) :] = [f"{prefix}{k + 1}" for k in range(len(names) - len(ids))]
        return cls(replace(layout, names=(*ids, *names[len(ids) :])))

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
    if samples is not None and samples["IID"].isin(cells[:2]).any():
        return False
    values = [cell for cell in cells[1:] if cell]
    return has_values and not any(cell in MISSING or looks_numeric(cell) for cell in values)


def _has_two_ids(
    layout: Layout, samples: pd.DataFrame | None, headed: bool, has_values: bool
) -> bool:
    """FID and IID, as in PLINK and GCTA, unless the first column fits the samples better."""
    if len(layout.names) < 2 + has_values:
        return False
    if samples is None:
        return not headed
    names = ("FID", "IID", *[""] * (len(layout.names) - 2))
    table = read_text_table(replace(layout, names=names), ["FID", "IID"])
    first, second = (samples["IID"].isin(table[name]).sum() for name in ("FID", "IID"))
    return bool(second >= first and (second > 0 or not headed))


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
        name: typed_column(table, name, minus_nine, as_text=name.lower() in labels)
        for name in names
    }
    return pd.DataFrame(typed, table.set_index(file.ids).index)
