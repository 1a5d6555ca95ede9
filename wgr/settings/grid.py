"""Which fits a study makes, and where else it tests them."""

from pathlib import Path
from typing import Annotated, Literal, Self

from cyclopts import Parameter
from pydantic import Field, model_validator

from wgr.runtime.errors import InputError
from wgr.settings.base import CommaSeparated, Count, Names, Settings
from wgr.settings.priors import PRIORS
from wgr.settings.select import Strategy

SCORE = "score"
"""The baseline: each variant weighted by its own GWAS effect."""
SETS = "-sets"
"""After a prior's name: hyperparameters for each band of GWAS ranks."""
MODELS = (*PRIORS, *(name + SETS for name in PRIORS), SCORE)


@Parameter(group="Grid")
class Grid(Settings):
    models: Names = ("brr", "bayesb", "brr-sets", "bayesb-sets", SCORE)
    """Models to compare: any prior, the same with -sets, and the plain GWAS-weighted score."""
    top: Annotated[tuple[Count | Literal["all"], ...], CommaSeparated] = ()
    """Numbers of variants, such as 500,5000,all. Default: a few that suit the data, and all."""
    strategies: Annotated[tuple[Strategy, ...], CommaSeparated] = ()
    """Ways to pick them. Default: all three if the variants have positions."""
    sumstats: Path | None = None
    """Rank the variants by these outside summary statistics, not by a GWAS of the training set."""
    curve_models: Names = ()
    """Models that get learning curves. Default: brr and bayesb, or else the first."""
    designs: Annotated[tuple[Literal["fixed", "reselect"], ...], CommaSeparated] = (
        "fixed",
        "reselect",
    )
    """Whether the curves keep the whole training set's variants, or select afresh at each size."""
    halvings: Annotated[int, Field(ge=0, le=10)] | None = None
    """How many times the training set is halved. Default: 4, or fewer for a small cohort."""
    replicates: Count | None = None
    """The most disjoint parts to fit at each size. Default: 1 to 4, as the noise requires."""
    full_grid: Annotated[bool, Parameter(negative=())] = False
    """Fit every model with every strategy at every size, not the default slice."""

    @model_validator(mode="after")
    def _known_models(self) -> Self:
        mistakes = [
            f"{name!r} is not a model. Choose from {', '.join(MODELS)}."
            for name in self.models
            if name not in MODELS
        ]
        mistakes += [
            f"curve_models has {name!r}, so add it to models."
            for name in self.curve_models
            if name not in self.models
        ]
        if not self.models:
            mistakes.append("Name at least one model.")
        if mistakes:
            raise InputError("\n".join(mistakes))
        return self


@Parameter(group="Validation")
class Validation(Settings):
    by: str | None = None
    """Column of subgroups, such as ancestry, in each of which to report accuracy."""
    validation_bfile: tuple[str, ...] = ()
    """An outside cohort to test in. Training then uses only the variants that both have."""
    validation_pheno: Path | None = None
    """Its trait and covariates. Default: the same files as for training."""
    validation_keep: Path | None = None
    """Use only these of its samples."""

    @model_validator(mode="after")
    def _has_a_cohort(self) -> Self:
        if (self.validation_pheno or self.validation_keep) and not self.validation_bfile:
            raise InputError("validation_pheno and validation_keep need validation_bfile.")
        return self
