"""Which variants go into a model."""

from pathlib import Path
from typing import Literal, Self

from cyclopts import Parameter
from pydantic import model_validator

from wgr.settings.base import Count, Portion, Positive, Settings, Share, heading

Strategy = Literal["top-p", "top-p-LD1", "top-p-LD2"]


@Parameter(group=heading("Linkage disequilibrium"))
class Ld(Settings):
    ld_r2: Portion = 0.8
    """Variants with at least this r2 share an LD block."""
    ld_window_kb: Positive = 250
    """Compare only variants at most this far apart."""


@Parameter(group=heading("Selection"))
class Select(Settings):
    top: Count | None = None
    """Keep this many variants, those with the smallest p-values."""
    p_threshold: Portion | None = None
    """Keep only variants with a p-value at most this."""
    strategy: Strategy = "top-p"
    """LD1 and LD2 take at most one or two variants from each LD block."""
    clump: Share | None = None
    """Drop variants with at least this r2 to a kept one that has a smaller p-value."""
    prune: Share | None = None
    """Drop variants with at least this r2 to a kept one that is more common. Needs no p-values."""
    priority: Path | None = None
    """File of variants that pruning considers first, in order."""

    @property
    def needs_ranking(self) -> bool:
        return bool(self.top or self.p_threshold or self.clump or self.strategy != "top-p")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.priority and not self.prune:
            raise ValueError("priority needs prune.")
        return self
