"""What a simulated cohort looks like."""

from math import sqrt
from typing import Annotated, Self

from cyclopts import Parameter
from pydantic import Field, model_validator

from wgr.settings.base import Count, Fraction, Portion, Settings, Share, heading


@Parameter(group=heading("Simulation"))
class Scenario(Settings):
    samples: Annotated[int, Field(ge=2)] = 2000
    """Number of people, all unrelated."""
    variants: Count = 5000
    """Number of variants, 5 kb apart on average."""
    h2: Fraction = 0.5
    """Heritability: of the trait less its covariates, or of liability."""
    causal: Portion = 0.05
    """Share of variants with an effect; 1 is the infinitesimal model."""
    missing: Annotated[float, Field(ge=0, lt=1)] = 0.004
    """Share of calls that are missing."""
    min_maf: Annotated[float, Field(ge=0.0005, le=0.5)] = 0.01
    """Lowest minor allele frequency in the population."""
    ld_length: Annotated[float, Field(ge=0)] = 100_000
    """Base pairs over which linkage disequilibrium fades; 0 makes variants independent."""
    prevalence: Share | None = None
    """Make the trait a disease of this share of the population."""
    case_share: Share | None = None
    """Share of cases in the cohort. Default: the prevalence."""
    env_r2: Annotated[float, Field(ge=0, lt=1)] = 0
    """Add an environmental score that explains this share of the trait or liability."""
    env_h2: Fraction = 0
    """Heritability of the environmental score."""
    rho: Annotated[float, Field(ge=-1, le=1)] = 0
    """Genetic correlation between the environmental score and the trait."""
    records: Annotated[float, Field(ge=1)] = 1
    """Mean number of records a person; above 1, the study is longitudinal."""
    permanent: Fraction = 0.5
    """Share of non-genetic variance that a person keeps from record to record."""
    second_samples: Annotated[int, Field(ge=2)] | None = None
    """Add a second cohort of this many new people, typed on another array."""
    overlap: Fraction = 0.9
    """Share of variants that the second array has too."""
    known: Count | None = None
    """Add a list of this many known variants, with their weights from an outside study."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.case_share and not self.prevalence:
            raise ValueError("--case-share needs --prevalence.")
        if self.records > 1 and (self.prevalence or self.env_r2):
            raise ValueError("--records cannot be combined with --prevalence or --env-r2.")
        if (self.env_h2 or self.rho) and not self.env_r2:
            raise ValueError(
                "--env-h2 and --rho describe the score that --env-r2 adds. Set it too."
            )
        if self.known and self.known > self.variants:
            raise ValueError(f"--known {self.known:,} is more than --variants {self.variants:,}.")
        if self.env_residual_covariance**2 > (1 - self.h2) * (1 - self.env_h2):
            raise ValueError(
                f"No environmental score has --env-r2 {self.env_r2}, --env-h2 {self.env_h2} and "
                f"--rho {self.rho} when --h2 is {self.h2}. Change one of them."
            )
        return self

    @property
    def env_residual_covariance(self) -> float:
        """The part of the score's correlation with the trait that genes do not explain."""
        return sqrt(self.env_r2) - self.rho * sqrt(self.h2 * self.env_h2)


SAMPLE_DATA = Scenario(samples=4000, variants=4000, h2=0.5, causal=0.02)
"""With seed 0, the cohort in `data-sample/`, which `wgr demo` makes afresh."""
