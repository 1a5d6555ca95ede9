"""Estimate genomic heritability."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from wgr.api.fit import Fit, fit
from wgr.api.limits import limits
from wgr.io.cohorts import as_cohort
from wgr.regression.mixed import RemlHeritability
from wgr.study.heritability import reml_where_possible


@dataclass(frozen=True, eq=False, repr=False)
class Heritability(Fit):
    """A fit that is kept for its variance components."""

    reml: RemlHeritability | None = None

    @cached_property
    def summary(self) -> dict[str, Any]:
        return super().summary | {"reml": self.reml and asdict(self.reml)}

    def __repr__(self) -> str:
        reml = self.reml and f"\nREML: h2 {self.reml.h2:.3f} (SE {self.reml.standard_error:.3f})"
        return super().__repr__() + (reml or "")

    def write(self, folder: Path) -> None:
        self._write_summary(folder, None)


def heritability(cohort: Any, y: Any, **options: Any) -> Heritability:
    """The share of a trait's variance that the variants explain, with REML beside it if n allows.

    It takes the arguments of `fit`. Variants that were chosen for their association with `y`
    in these samples give an estimate that is far too high: use other samples for them.
    """
    cohort = as_cohort(cohort)
    result = fit(cohort, y, **options)
    with limits(options.get("threads")):
        reml = reml_where_possible(cohort, result.trait, tuple(result.random))
    return Heritability(**{own.name: getattr(result, own.name) for own in fields(Fit)}, reml=reml)
