"""Which fits a study makes, and where else it tests them."""

from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from cyclopts import Parameter
from pydantic import Field, model_validator

from wgr.runtime.errors import InputError
from wgr.settings.base import CommaSeparated, Count, Flag, Names, Positive, Settings, Share, heading
from wgr.settings.priors import PRIORS
from wgr.settings.select import Strategy

SCORE = "score"
"""The baseline: each variant weighted by its own GWAS effect."""
PUBLISHED = "published"
Outside = Literal["published", "published-count"]
OUTSIDE = get_args(Outside)
"""The scores that take their variants, and their weights or risk alleles, from another study."""
PLAIN = (SCORE, "count", *OUTSIDE)
"""The models that need no sampler."""
STRATEGIES = get_args(Strategy)
SETS = "-sets"
"""After a prior's name: hyperparameters for each band of GWAS ranks."""
MODELS = (*PRIORS, *(name + SETS for name in PRIORS), *PLAIN)


@Parameter(group=heading("Grid"))
class Grid(Settings):
    models: Names = ("brr", "bayesb", "brr-sets", "bayesb-sets", SCORE)
    """Models to compare: any prior, the same with -sets, and the plain scores: score (GWAS
    weights), count (GWAS risk alleles), published and published-count."""
    top: Annotated[tuple[Count | Literal["all"], ...], CommaSeparated] = ()
    """Numbers of variants, such as 500,5000,all. Default: a few that suit the data, and all."""
    strategies: Annotated[tuple[Strategy, ...], CommaSeparated] = ()
    """Ways to pick them. Default: all three if the variants have positions."""
    lists: Annotated[tuple[Path, ...], CommaSeparated] = ()
    """Files of variants. The models are also fitted to each list, which takes its file's name."""
    published: Path | None = None
    """Weights from another study, in any additive form that wgr predict reads."""
    refit_score: Flag = False
    """Weigh the GWAS score by a regression in the training set, as the other plain scores are."""
    allelic: Flag = False
    """Rank and weight the variants by the allelic test of cases and controls."""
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
    full_grid: Flag = False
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
        taken = [*STRATEGIES, PUBLISHED, *(path.stem for path in self.lists)]
        mistakes += [
            f"The name of {path} is taken by another list or strategy. Rename the file."
            for path in self.lists
            if taken.count(path.stem) > 1
        ]
        if not self.models:
            mistakes.append("Name at least one model.")
        if mistakes:
            raise InputError("\n".join(mistakes))
        return self


@Parameter(group=heading("Preparation of each training set"))
class Preparation(Settings):
    prune: Share | None = None
    """Before ranking, drop variants with at least this r2 to a kept one that is more common."""
    priority: Path | None = None
    """File of variants that pruning considers first, in order."""
    adjust_for: Outside | None = None
    """Make this score of the --published variants a covariate, and model only the others."""
    sine: Names = ()
    """Covariates, such as age, that act as half a sine wave over their range, not as a line."""


@Parameter(group=heading("Validation"))
class Validation(Settings):
    by: str | None = None
    """Column of subgroups, such as ancestry, in each of which to report accuracy."""
    windows: Annotated[tuple[float, ...], CommaSeparated] = ()
    """Make the subgroups windows of a numeric --by, centred at these values, such as 10,20,30."""
    window_width: Positive | None = None
    """The whole width of each window."""
    detailed: Flag = False
    """Add each model's gain over the covariates, training accuracy, p-values and a GWAS."""
    validation_bfile: tuple[str, ...] = ()
    """An outside cohort to test in. Training then uses only the variants that both have."""
    validation_pheno: Path | None = None
    """Its trait and covariates. Default: the same files as for training."""
    validation_keep: Path | None = None
    """Use only these of its samples."""

    @property
    def subgroups(self) -> str | None:
        """The column of subgroups, unless it is cut into windows."""
        return None if self.windows else self.by

    @model_validator(mode="after")
    def _has_a_cohort(self) -> Self:
        if (self.validation_pheno or self.validation_keep) and not self.validation_bfile:
            raise InputError("validation_pheno and validation_keep need validation_bfile.")
        return self
