"""The files that may hold a trait or covariate, and which of them holds each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from wgr.io.ids import match_samples, report_join
from wgr.io.layout import Layout, unknown_column
from wgr.io.people import PeopleFile
from wgr.io.text import some
from wgr.runtime.arrays import Integers
from wgr.runtime.errors import InputError
from wgr.settings.inputs import TraitFiles


@dataclass(frozen=True, eq=False)
class Fam(PeopleFile):
    """The fam file's own columns, which the cohort has already read."""

    samples: pd.DataFrame

    @classmethod
    def of(cls, samples: pd.DataFrame) -> "Fam":
        names = tuple(name for name in ("FID", "IID", "phenotype", "sex") if name in samples)
        return cls(Layout(Path("The fam file"), None, names), samples)

    def read(self, columns: Sequence[str] = ()) -> pd.DataFrame:
        cells = self.samples[list(self.layout.names)].astype(str)
        if "sex" in cells:
            cells["sex"] = cells["sex"].where(cells["sex"] != "0", "NA")
        table = pd.DataFrame({name: cells[self.layout.require(name)] for name in columns})
        table.index = pd.RangeIndex(1, len(cells) + 1, name="sample")
        table.attrs["path"] = str(self.layout.path)
        return table


@dataclass(frozen=True, eq=False)
class Sources:
    """A column is sought in the covariate file, then the phenotype file, then the fam."""

    samples: pd.DataFrame
    files: TraitFiles

    @cached_property
    def fam(self) -> Fam:
        return Fam.of(self.samples)

    @cached_property
    def pheno(self) -> PeopleFile:
        return PeopleFile.open(self.files.pheno, self.samples) if self.files.pheno else self.fam

    @cached_property
    def covar(self) -> PeopleFile:
        pheno, covar = self.files.pheno, self.files.covar
        if covar is None or (pheno and covar.resolve() == pheno.resolve()):
            return self.pheno
        return PeopleFile.open(covar, self.samples, "COVAR")

    def holder(self, name: str) -> PeopleFile:
        for file in (self.covar, self.pheno, self.fam):
            if file.layout.find(name):
                return file
        raise unknown_column(name, self.covar.columns, self.covar.layout.path)

    def read(self, file: PeopleFile, names: Sequence[str]) -> tuple[pd.DataFrame, Integers]:
        """Text columns of a file, and each row's place in `samples`, or -1."""
        text = file.read(names)
        if file is self.fam:
            return text, np.arange(len(text))
        rows = match_samples(self.samples, text, file.layout.path)
        report_join(self.samples, text, rows, file.layout.path)
        return text, rows

    def trait_names(self, taken: Sequence[str]) -> list[str]:
        """Those of `--trait`, or else the one column that has no other use."""
        trait, layout = self.files.trait, self.pheno.layout
        if self.pheno is self.fam and (trait or "phenotype").lower() != "phenotype":
            raise InputError(f"--trait {trait} names a column, so give its table with --pheno.")
        if self.pheno is self.fam:
            if "phenotype" not in self.samples or self.samples["phenotype"].isin(_NONE).all():
                raise InputError("The fam file has no phenotypes. Give a table with --pheno.")
            return ["phenotype"]
        if trait:
            names = [trait] if layout.find(trait) else [name.strip() for name in trait.split(",")]
            for name in names:
                if layout.require(name) in self.pheno.ids:
                    raise InputError(f"{name} holds the ids of {layout.path}. Name a trait.")
            return list(dict.fromkeys(names))
        free = _without(self.pheno.columns, [*taken, *self.expand(self.files.covar_names)])
        if len(free) != 1:
            raise InputError(
                f"{layout.path} has {len(free):,} columns that could be the trait "
                f"({some(free, 12) or 'only ids'}). Choose one with --trait."
            )
        return free

    def covariate_names(self, taken: Sequence[str]) -> list[str]:
        """Those of `--covar-names`, or else every column of `--covar` that has no other use."""
        if self.files.covar and not self.files.covar_names:
            if not self.covar.columns:
                raise InputError(f"{self.files.covar} has no columns besides its ids.")
            return _without(self.covar.columns, taken)
        return self.expand(self.files.covar_names)

    def expand(self, names: Sequence[str]) -> list[str]:
        """Spell out runs of columns, such as PC1-PC10."""
        expanded = []
        for name in names:
            expanded += self._run(name) or [name]
        return list({name.lower(): name for name in expanded}.values())

    def _run(self, name: str) -> list[str]:
        layout = self.covar.layout
        for dash in () if layout.find(name) else re.finditer("-", name):
            first, last = layout.find(name[: dash.start()]), layout.find(name[dash.end() :])
            if first and last:
                return list(layout.names[layout.names.index(first) : layout.names.index(last) + 1])
        return []


_NONE = ["-9", "0", "NA", "nan"]


def _without(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    lowered = {name.lower() for name in taken}
    return [name for name in names if name.lower() not in lowered]
