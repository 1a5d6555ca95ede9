"""Settings for projections from theory, and the conflicts among them."""

from math import isclose, isinf
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from cyclopts import Parameter
from pydantic import Field, model_validator

from wgr.settings.base import (
    CommaSeparated,
    Flag,
    Fraction,
    Portion,
    Positive,
    Settings,
    Share,
    heading,
)

Size = Annotated[float, Field(ge=1, allow_inf_nan=True)]
"""A number of samples; `inf` gives the limit."""
Many = Annotated[float, Field(ge=1)]
NullFraction = Annotated[float, Field(ge=0, lt=1)]
Correlation = Annotated[float, Field(ge=-1, le=1)]
Portions = Annotated[tuple[Portion, ...], CommaSeparated]
Shares = Annotated[tuple[Share, ...], CommaSeparated]
Positives = Annotated[tuple[Positive, ...], CommaSeparated]


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


@Parameter(group=heading("Output"))
class Printing(Settings):
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False
    """Print one JSON object."""
    out: Path | None = None
    """Also write the results, a table over sample sizes and its plot to this folder."""
    overwrite: Flag = False
    """Replace results that came from other inputs."""


class ProjectionSettings(Settings):
    n: Size | None = None
    """Training samples; inf gives the limit."""
    n_range: Annotated[tuple[Many, ...], CommaSeparated] = ()
    """LOW,HIGH: also project over this range of training samples."""
    target_r2: Share | None = None
    """Find the sample size that reaches this R2."""

    _needs: ClassVar[dict[str, str]] = {}
    """For a setting, those it is meaningless without. `a|b` means either."""
    _rivals: ClassVar[tuple[str, ...]] = ()
    """Groups of settings of which at most one may be given."""

    @property
    def size(self) -> float | None:
        """The number of training samples, if one was given."""
        return self.n

    @property
    def target(self) -> tuple[str, float] | None:
        """The measure to reach, and its value."""
        return ("r2", self.target_r2) if self.target_r2 else None

    def _given(self, name: str) -> bool:
        return getattr(self, name) != type(self).model_fields[name].default

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for group in self._rivals:
            if len(given := [_option(own) for own in group.split() if self._given(own)]) > 1:
                raise ValueError(f"{' and '.join(given)} conflict: give only one.")
        for name, needs in self._needs.items():
            for either in (need.split("|") for need in needs.split()):
                if self._given(name) and not any(map(self._given, either)):
                    raise ValueError(f"{_option(name)} needs {' or '.join(map(_option, either))}.")
        if self.n_range and not (len(self.n_range) == 2 and self.n_range[0] < self.n_range[1]):
            raise ValueError("--n-range takes two increasing sizes, such as 1000,1000000.")
        if not (self.size or self.n_range or self.target):
            raise ValueError("Give a sample size such as --n, or --n-range, or a target to reach.")
        return self


class CaseControlSettings(ProjectionSettings):
    cases: Size | None = None
    """Training cases, for a disease."""
    controls: Size | None = None
    """Training controls. A range or a target keeps their ratio to the cases."""
    target_auc: Annotated[float, Field(gt=0.5, lt=1)] | None = None
    """Find the sample size that reaches this AUC."""
    top_shares: Shares = (0.1, 0.2, 0.5)
    """Report the share of cases among these top fractions of the score."""

    @property
    def size(self) -> float | None:
        return self.cases + self.controls if self.cases and self.controls else self.n

    @property
    def target(self) -> tuple[str, float] | None:
        return ("auc", self.target_auc) if self.target_auc else super().target

    @property
    def case_share(self) -> float | None:
        if not (self.cases and self.controls):
            return None
        return 0.5 if isinf(self.cases) else self.cases / (self.cases + self.controls)

    @model_validator(mode="after")
    def _both_or_neither_infinite(self) -> Self:
        if self.cases and self.controls and isinf(self.cases) != isinf(self.controls):
            raise ValueError("--cases and --controls must both be inf, or neither.")
        return self


@Parameter(group=heading("Score"))
class ScoreSettings(CaseControlSettings):
    markers: Many
    """Independent markers in the panel."""
    h2: Portion | None = None
    """The variance they can explain; for a disease, of its liability."""
    pi0: NullFraction | None = None
    """The fraction of markers with no effect. Default: 0, or fitted to --observed."""
    p_threshold: Portion | None = None
    """Keep markers with smaller p-values. Default: the threshold that maximises R2."""
    p_above: NullFraction = 0.0
    """Keep only markers with larger p-values."""
    covariance: Correlation | None = None
    """The genetic covariance of the training and target traits, if they differ."""
    fit_covariance: Flag = False
    """Fit that covariance to --observed too."""
    prevalence: Share | None = None
    """Makes the trait a disease. With --n, training is a sample of the population."""
    risk_threshold: Share | None = None
    """An absolute risk at which to report sensitivity, specificity and reclassification."""
    env_r2: Share | None = None
    """The variance that an environmental score explains."""
    env_auc: Annotated[float, Field(gt=0.5, lt=1)] | None = None
    """Or that score's AUC."""
    env_h2: Fraction = 0.0
    """The environmental score's own heritability from these markers."""
    rho: Correlation = 0.0
    """Its genetic correlation with the trait."""
    midparent_h2: Portion | None = None
    """Use the parents' mean phenotype as the second score, given this total heritability."""
    combine: Literal["ls", "sum"] = "ls"
    """Weigh the two scores by least squares, or just add them."""

    _needs: ClassVar = {
        "cases": "controls prevalence",
        "controls": "cases",
        "target_auc": "prevalence",
        "top_shares": "prevalence",
        "risk_threshold": "prevalence",
        "env_auc": "prevalence",
        "env_h2": "env_r2|env_auc",
        "rho": "env_r2|env_auc",
        "p_above": "p_threshold",
    }
    _rivals: ClassVar = (
        "n cases",
        "target_r2 target_auc",
        "env_r2 env_auc midparent_h2 covariance fit_covariance",
    )

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.p_threshold and self.p_above >= self.p_threshold:
            raise ValueError("--p-above must be below --p-threshold.")
        if self.h2 and self.covariance and self.covariance**2 > self.h2:
            raise ValueError(
                f"--covariance {self.covariance:g} implies a genetic correlation above 1: with "
                f"--h2 {self.h2:g} it can be at most {self.h2**0.5:.3g}."
            )
        _check_panel(self.markers, self.pi0)
        _check_total("midparent_h2", self.midparent_h2, self.h2)
        return self


@Parameter(group=heading("Mixture"))
class MixtureSettings(CaseControlSettings):
    markers: Many = 200_000
    """Independent markers in the panel."""
    counts: Positives = ()
    """Causal markers in each exponential class."""
    mean_effects: Positives = ()
    """Each class's mean squared effect per genotype SD."""
    discovery_n: Many | None = None
    """Samples in the study that made the discoveries."""
    discovery_cases: Many | None = None
    """Or its cases."""
    discovery_controls: Many | None = None
    """And its controls."""
    discovery_alpha: Share = 5e-8
    """Its significance level."""
    replicated: Flag = False
    """The discoveries' effects come from other samples, so carry no winner's curse."""
    trait_sd: Positive = 1.0
    """The trait's SD, in the units of the discoveries' beta."""
    h2: Portion | None = None
    """Add a class of small effects, to reach this heritability."""
    log_risk_variance: Positive | None = None
    """The same for a disease: 2 ln(sibling relative risk), if the panel explains it all."""
    rule: Literal["hard", "soft"] = "hard"
    """Drop markers below the threshold, or also shrink the rest as the lasso does."""
    p_threshold: Portion | None = None
    """The significance level. Default: the one that maximises accuracy."""
    fold: Annotated[float, Field(gt=1)] = 2.0
    """Report the share of people at this multiple of the average risk."""
    fold_of: Literal["mean", "median"] = "mean"
    """Which average."""
    other_shares: Shares = ()
    """That share for other, independent diseases: reports the share at risk of any."""
    history_rate: Share | None = None
    """The share of controls with an affected relative."""
    history_odds_ratio: Annotated[float, Field(ge=1)] | None = None
    """The odds ratio of having one."""
    relationship: Portion = 0.5
    """That relative's relationship: 0.5 for the first degree."""
    genes: Many | None = None
    """Compare testing rare variants singly and collapsed, in this many genes."""
    causal_genes: Many | None = None
    """Genes with causal variants."""
    variants_per_gene: Many | None = None
    """Equally frequent variants in each gene."""
    causal_per_gene: Many | None = None
    """Causal variants in each causal gene, all with one effect."""

    _needs: ClassVar = {
        "cases": "controls",
        "controls": "cases",
        "counts": "mean_effects",
        "mean_effects": "counts",
        "discovery_cases": "discovery_controls cases",
        "discovery_controls": "discovery_cases",
        "h2": "discovery_n|genes",
        "log_risk_variance": "cases discovery_cases|genes",
        "history_rate": "history_odds_ratio cases",
        "history_odds_ratio": "history_rate",
        "genes": "causal_genes variants_per_gene causal_per_gene h2|log_risk_variance",
        **dict.fromkeys(["causal_genes", "variants_per_gene", "causal_per_gene"], "genes"),
        **dict.fromkeys(["target_auc", "top_shares", "fold", "fold_of", "other_shares"], "cases"),
    }
    _rivals: ClassVar = (
        "n cases",
        "target_r2 cases",
        "discovery_n cases",
        "trait_sd cases",
        "genes counts",
        "genes markers",
    )

    @model_validator(mode="before")
    @classmethod
    def _no_liability_scale(cls, values: dict[str, object]) -> dict[str, object]:
        if values.get("h2") and values.get("cases"):
            raise ValueError(
                "--h2 does not apply to a disease, whose effects here are log odds ratios. Give "
                "--log-risk-variance, or use `wgr project score` for a liability-scale h2."
            )
        return values

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if len(self.counts) != len(self.mean_effects):
            raise ValueError("Give one of --mean-effects for each of --counts.")
        if (self.causal_genes or 0) > (self.genes or 0):
            raise ValueError("--causal-genes cannot exceed --genes.")
        if (self.causal_per_gene or 0) > (self.variants_per_gene or 0):
            raise ValueError("--causal-per-gene cannot exceed --variants-per-gene.")
        return self


@Parameter(group=heading("Joint"))
class JointSettings(ProjectionSettings):
    markers: Many
    """Markers in the panel; independent unless --segments or --spectrum says otherwise."""
    h2: Portion
    """The variance they can explain."""
    pi0: NullFraction = 0.0
    """The fraction of markers with no effect."""
    fractions: Portions = ()
    """Or the fraction of markers in each of several classes of normal effects."""
    shares: Portions = ()
    """Each class's share of the heritability."""
    segments: Many | None = None
    """The effective number of independent segments, Me."""
    population_size: Many | None = None
    """The effective population size, Ne: adds Goddard's 2009 formula."""
    total_h2: Portion | None = None
    """The trait's total heritability: adds Goddard's 2011 formula."""

    _needs: ClassVar = {"fractions": "shares", "shares": "fractions", "total_h2": "segments"}
    _rivals: ClassVar = ("pi0 fractions",)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if len(self.fractions) != len(self.shares):
            raise ValueError("Give one of --shares for each of --fractions.")
        if sum(self.fractions) > 1 + 1e-9:
            raise ValueError(f"--fractions add up to {sum(self.fractions):g}, more than 1.")
        if self.shares and not isclose(sum(self.shares), 1, abs_tol=0.011):
            raise ValueError(f"--shares add up to {sum(self.shares):g}; they must add up to 1.")
        if (self.segments or 0) > self.markers:
            raise ValueError("--segments cannot exceed --markers.")
        _check_panel(self.markers, self.pi0)
        _check_total("total_h2", self.total_h2, self.h2)
        return self


def _check_panel(markers: float, pi0: float | None) -> None:
    if pi0 and markers * (1 - pi0) < 0.999:
        raise ValueError(
            f"--pi0 {pi0} leaves less than one causal marker among {markers:,.0f}. Lower it."
        )


def _check_total(name: str, total: float | None, h2: float | None) -> None:
    if total and h2 and total < h2:
        raise ValueError(
            f"{_option(name)} {total:g} is the total heritability, so cannot be below --h2 {h2:g}."
        )
