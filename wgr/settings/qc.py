"""Filters on samples and variants. By default only variants with no information are dropped."""

from pathlib import Path
from typing import Annotated, Literal, Self

from cyclopts import Parameter
from pydantic import Field, model_validator

from wgr.settings.base import Flag, Fraction, Positive, Settings, Share, heading

TransformName = Literal["log", "rank-normal"]


@Parameter(group=heading("Quality control"))
class Qc(Settings):
    maf: Annotated[float, Field(ge=0, le=0.5)] | None = None
    """Drop variants with a lower minor allele frequency."""
    geno: Fraction | None = None
    """Drop variants with a larger share of missing calls."""
    hwe: Share | None = None
    """Drop autosomal variants with a lower Hardy-Weinberg exact p-value."""
    mind: Fraction | None = None
    """Drop samples with a larger share of missing calls."""
    trait_min: float | None = None
    """Drop samples with a lower value of the trait."""
    trait_max: float | None = None
    """Drop samples with a higher value of the trait."""
    check_sex: Flag = False
    """Drop samples whose X chromosome contradicts the sex in the fam file."""
    x_chromosome: str = "X"
    """The X chromosome's label, such as 23 in human data."""
    pc_outliers: Positive | None = None
    """Drop samples this many standard deviations out on a leading principal component."""
    max_relatedness: Positive | None = None
    """Drop samples until no pair has a larger genomic relationship, such as 0.03."""
    grm: Path | None = None
    """Read those relationships from a GCTA or PLINK file instead of computing them."""
    pcs: Annotated[int, Field(ge=0)] = 0
    """Number of principal components to compute as covariates."""
    transform: TransformName | None = None
    """Transform a quantitative trait."""
    confirm_loss: Flag = False
    """Go on even if a filter removes over half the samples or variants."""

    @property
    def needs_trait(self) -> bool:
        return (self.trait_min, self.trait_max, self.transform) != (None, None, None)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.grm and self.max_relatedness is None:
            raise ValueError("grm needs max_relatedness.")
        low, high = self.trait_min, self.trait_max
        if low is not None and high is not None and low > high:
            raise ValueError(f"trait_min ({low:g}) is above trait_max ({high:g}).")
        return self
