"""From a table of covariates to a design matrix, the same way in training and in prediction."""

import logging
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from wgr.io.columns import as_labels
from wgr.io.text import some
from wgr.regression.basis import Basis
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError

log = logging.getLogger(__name__)

_GLANCE = 100
"""Records that are usually enough to see that a covariate varies."""


class Term(BaseModel):
    """One column of the design: a numeric covariate, or one level of a text one."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    column: str
    level: str | None = None

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}={self.level}"


class Encoding(BaseModel):
    """The design columns that training chose. `Encoding()` is the intercept alone."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    terms: tuple[Term, ...] = ()
    shares: dict[str, dict[str, float]] = {}
    """For each text covariate, the share of training records at each level."""

    @classmethod
    def learn(cls, covariates: pd.DataFrame) -> Self:
        """Choose design columns of full rank, naming the covariates that had to go.

        Parameters
        ----------
        covariates
            Complete numeric or text columns. Text gets an indicator for each level but the first.
        """
        terms: list[Term] = []
        shares = {}
        for label, values in covariates.items():
            column = str(label)
            if values.head(_GLANCE).nunique() < 2 and values.nunique() < 2:
                log.warning("Dropped the covariate %s: it is constant.", column)
            elif pd.api.types.is_numeric_dtype(values):
                terms.append(Term(column=column))
            else:
                levels, counts = np.unique(as_labels(values.to_numpy(object)), return_counts=True)
                shares[column] = dict(zip(levels, (counts / len(values)).tolist(), strict=True))
                terms += [Term(column=column, level=level) for level in levels[1:]]
        if not terms:
            return cls()
        kept = Basis.of(cls(terms=tuple(terms), shares=shares).design(covariates)).kept[1:] - 1
        if dropped := [terms[j].name for j in np.setdiff1d(np.arange(len(terms)), kept)]:
            log.warning("Dropped as collinear with earlier covariates: %s.", some(dropped, 10))
        used = {terms[j].column for j in kept}
        return cls(
            terms=tuple(terms[j] for j in kept),
            shares={column: own for column, own in shares.items() if column in used},
        )

    @property
    def names(self) -> list[str]:
        """A name for each design column, such as `intercept`, `age` and `sex=M`."""
        return ["intercept", *(term.name for term in self.terms)]

    @property
    def columns(self) -> list[str]:
        """The covariates that `design` needs."""
        return list(dict.fromkeys(term.column for term in self.terms))

    def design(self, covariates: pd.DataFrame) -> Floats:
        """The design matrix, intercept first, in the covariates' own units.

        A missing value gives NaN. A level that training did not see takes the training average.
        """
        covariates = covariates.rename(columns=str)
        if absent := [column for column in self.columns if column not in covariates]:
            raise InputError(f"The model needs the covariates {some(absent)}. Supply them too.")
        design = np.ones((len(covariates), 1 + len(self.terms)), order="F")
        for column in self.columns:
            places = [j for j, term in enumerate(self.terms, 1) if term.column == column]
            encode = self._indicators if column in self.shares else _numbers
            design[:, places] = encode(column, covariates[column])
        return design

    def _indicators(self, column: str, values: pd.Series) -> Floats:
        shares, text, missing = (
            self.shares[column],
            as_labels(values.to_numpy(object)),
            values.isna().to_numpy(),
        )
        levels = [str(term.level) for term in self.terms if term.column == column]
        indicators = (pd.Index(levels).get_indexer(text)[:, None] == np.arange(len(levels))) * 1.0
        unseen = (pd.Index(list(shares)).get_indexer(text) < 0) & ~missing
        if unseen.any():
            log.warning(
                "%s: training saw no level %s. Those %d records take the average over its levels.",
                column,
                some(sorted(set(text[unseen]))),
                unseen.sum(),
            )
        indicators[unseen], indicators[missing] = [shares[level] for level in levels], np.nan
        return indicators


def _numbers(column: str, values: pd.Series) -> Floats:
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := ~np.isfinite(numbers) & values.notna().to_numpy()).any():
        raise InputError(
            f"The covariate {column} must be numeric, but holds '{values[wrong].iloc[0]}'. "
            "Code it as it was in training."
        )
    return numbers[:, None]
