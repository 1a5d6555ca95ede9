"""Settings for turning other genotype formats into a bed fileset."""

from pathlib import Path

from cyclopts import Parameter

from wgr.settings.base import Fraction, Settings, heading


@Parameter(group=heading("Conversion"))
class Conversion(Settings):
    certainty: Fraction = 0.9
    """A genotype less probable than this becomes a missing call."""
    min_quality: Fraction = 0.0
    """Leave out variants whose imputation quality (R2 or INFO) is lower, such as 0.8."""
    sample: Path | None = None
    """The sample file of a BGEN. Default: the one beside it, or the ids within it."""
