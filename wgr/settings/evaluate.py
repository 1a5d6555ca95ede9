"""Settings of `wgr evaluate`."""

from typing import Annotated

from cyclopts import Parameter
from pydantic import Field

from wgr.settings.base import CommaSeparated, Flag, Names, Settings, Share, heading


@Parameter(group=heading("Evaluation"))
class Evaluating(Settings):
    columns: Names = ()
    """The scores to evaluate. Default: the genetic values, or failing those every column."""
    by: str | None = None
    """Also evaluate within each level of this column of the phenotype or covariate file."""
    repeated: Flag = False
    """A person may have several records."""
    prevalence: Share | None = None
    """The population's share of cases, for risks and liability R2. Default: the sample's."""
    risk_thresholds: Annotated[tuple[Share, ...], CommaSeparated] = ()
    """Risks that divide the categories of a net reclassification index, such as 0.1,0.2."""
    quantiles: Annotated[int, Field(ge=2, le=100)] = 5
    """How many equal groups of the score to compare with the lowest."""
    resamples: Annotated[int, Field(ge=100, le=100_000)] = 2000
    """Bootstrap resamples of people."""
