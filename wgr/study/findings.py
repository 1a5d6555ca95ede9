"""Conduct a whole study, and gather what it found."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from wgr.forecast.series import Ceiling
from wgr.genotypes.cohort import Cohort
from wgr.io.trait import Trait
from wgr.selection.gwas import associate
from wgr.study.comparison import Comparison, describe_cells
from wgr.study.curves import Curves
from wgr.study.design import Design
from wgr.study.executor import Executor
from wgr.study.final import Final
from wgr.study.heritability import panel_ceiling, set_heritabilities
from wgr.study.setup import Setup
from wgr.study.surface import Surface
from wgr.study.transfer import among_groups, in_outside_cohort, in_subgroups


@dataclass(frozen=True, eq=False)
class Tested:
    """Predictors compared in held-out samples: all of a cross-validation, and part of a study."""

    surface: Surface
    comparison: Comparison
    subgroups: pd.DataFrame | None

    @classmethod
    def test(cls, setup: Setup, design: Design, executor: Executor) -> Self:
        surface = Surface.measure(setup, design, design.slots(), executor, "Fitting the grid")
        comparison = Comparison.of(surface)
        return cls(surface, comparison, in_subgroups(surface, comparison.choice))

    def held_out_predictions(self) -> pd.DataFrame:
        """For each test record: its `fold`, its `observed` value and the choice's predictions."""
        surface, choice, own = self.surface, self.comparison.choice, self.surface.tested
        ids = surface.setup.everyone.cohort.samples[["FID", "IID"]].iloc[surface.rows[own]]
        table = ids.assign(
            fold=surface.fold_of[own] + 1,
            observed=surface.values[own],
            genetic=choice.genetic,
            predicted=choice.predicted,
        )
        return table.sort_index(kind="stable").reset_index(drop=True)

    def describe(self) -> dict[str, Any]:
        """The content of summary.json."""
        surface, comparison, setup = self.surface, self.comparison, self.surface.setup
        fits = [own for results in surface.results.values() for own in results if "sweeps" in own]
        between = comparison.differences[comparison.differences["p"] == "tuned"]
        return {
            "trait": setup.trait.name,
            "scale": "liability" if setup.trait.binary else "observed",
            "covariates": list(surface.folds[0].training.trait.covariates),
            "n_samples": setup.everyone.samples.size,
            "n_variants": setup.n_variants,
            "n_folds": len(setup.folds),
            "n_train": setup.n_train,
            "n_tune": setup.folds[0].tune.size,
            "n_test": np.unique(surface.rows[surface.tested]).size,
            "split_by": setup.settings.split.group or setup.settings.split.fold_column,
            "structured": setup.structure.structured,
            "chosen": describe_cells(surface, [comparison.choice.slot.cell]).iloc[0].to_dict()
            | {"rescaled_by": float(comparison.choice.slope)},
            "accuracy": comparison.headline,
            "models": comparison.models.to_dict("records"),
            "differences": between.drop(columns="p").to_dict("records"),
            "n_fits": len(fits),
            "n_unconverged": sum(not own["converged"] for own in fits),
        }


@dataclass(frozen=True, eq=False)
class Findings(Tested):
    ceiling: Ceiling | None
    heritabilities: pd.DataFrame
    curves: Curves
    groups: dict[str, Any] | None
    gwas: pd.DataFrame
    """In the training set, or in everyone if each sample trains in some fold."""
    final: Final
    validation: pd.DataFrame | None

    @classmethod
    def conduct(
        cls, setup: Setup, design: Design, executor: Executor, outside: tuple[Cohort, Trait] | None
    ) -> Self:
        tested = Tested.test(setup, design, executor)
        surface, choice = tested.surface, tested.comparison.choice
        heritabilities = set_heritabilities(surface, executor)
        groups = among_groups(surface, choice, executor)
        final = Final.of(surface, choice, executor)
        shown = surface.folds[0] if len(surface.folds) == 1 else final.fold
        (gwas,) = associate(setup.everyone.cohort[:, shown.variants], [shown.training.trait])
        return cls(
            **vars(tested),
            ceiling=panel_ceiling(surface),
            heritabilities=heritabilities,
            curves=Curves.of(surface, heritabilities),
            groups=groups,
            gwas=gwas,
            final=final,
            validation=outside and in_outside_cohort(surface, final.model.effects, *outside),
        )

    def describe(self) -> dict[str, Any]:
        summary, curves = super().describe(), self.curves
        forecast = curves.headline and curves.headline._asdict()
        if curves.headline and forecast:
            forecast |= curves.forecasts[curves.headline].summary()
        outside = self.validation
        return summary | {
            "h2": self.ceiling and asdict(self.ceiling),
            "forecast": forecast,
            "projections": curves.projections and curves.projections.errors.to_dict("records"),
            "groups": self.groups,
            "validation": None
            if outside is None
            else outside[outside["model"] == "final"].to_dict("records"),
            "converged": self.final.model.converged and not summary["n_unconverged"],
        }
