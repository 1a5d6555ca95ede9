"""Settings for fitting learning curves to a table of points."""

from typing import Annotated, Literal, Self

from cyclopts import Parameter
from pydantic import Field, model_validator

from wgr.settings.base import CommaSeparated, Fraction, Settings, Share, heading


@Parameter(group=heading("Learning curve"))
class CurveSettings(Settings):
    design: Literal["fixed", "reselect"] = "reselect"
    """For a table with no design column: whether one set of variants served every size."""
    h2: Fraction | None = None
    """The heritability that anchors the forecast, on the scale of the table's R2."""
    h2_low: Fraction | None = None
    """The lower end of its 95% interval."""
    h2_high: Fraction | None = None
    """The upper end of its 95% interval."""
    at: Annotated[tuple[Annotated[float, Field(ge=1)], ...], CommaSeparated] = ()
    """Sample sizes at which to forecast R2."""
    target_r2: Share | None = None
    """Find the sample size that reaches this R2."""
    prevalence: Share | None = None
    """For a disease: adds liability R2 and AUC."""
    case_share: Share | None = None
    """The test set's share of cases, if R2 is with the 0/1 trait rather than the liability."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        interval = (self.h2_low, self.h2, self.h2_high)
        if (self.h2_low, self.h2_high) != (None, None):
            known = [own for own in interval if own is not None]
            if len(known) < 3 or known != sorted(known):
                raise ValueError("Give --h2-low, --h2 and --h2-high together, in increasing order.")
        if self.case_share and not self.prevalence:
            raise ValueError("--case-share needs --prevalence.")
        return self
