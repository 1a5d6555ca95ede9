"""How single variants are tested."""

from cyclopts import Parameter

from wgr.settings.base import Flag, Settings, heading


@Parameter(group=heading("Association"))
class Association(Settings):
    allelic: Flag = False
    """Compare allele counts in cases and controls, without covariates."""
    repeated: Flag = False
    """Allow several records a sample, and give each sample a random effect."""
    weights: str | None = None
    """Column of record weights, inversely proportional to the residual variance."""
    report: bool = True
    """Draw the Manhattan and QQ plots."""
