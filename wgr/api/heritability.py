"""Estimate genomic heritability."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from wgr.api.fit import Fit, fit
from wgr.genotypes.cohort import Cohort
from wgr.regression.mixed import RemlHeritability
from wgr.runtime.threads import limit_threads
from wgr.study.heritability import reml_where_possible


@dataclass(frozen=True, eq=False, repr=False)
class Heritability(Fit):
    """A fit that is kept for its variance components."""

    reml: RemlHeritability | None = None

    @cached_property
    def summary(self) -> dict[str, Any]:
        return super().summary | {"reml": self.reml and asdict(self.reml)}

    def write(self, folder: Path) -> None:
        self._write_summary(folder, None)


def heritability(cohort: Cohort, y: Any, **options: Any) -> Heritability:
    """The share of a trait's variance that the variants explain, with REML beside it if n allows.

    It takes the arguments of `fit`. Variants that were chosen for their association with `y`
    in these samples give an estimate that is far too high: use other samples for them.
    """
    result = fit(cohort, y, **options)
    with limit_threads(options.get("threads")):
        reml = reml_where_possible(cohort, result.trait, tuple(result.random))
    return Heritability(**{own.name: getattr(result, own.name) for own in fields(Fit)}, reml=reml)
