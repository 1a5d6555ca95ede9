"""Conduct a whole study, and gather what it found."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from wgr.forecast.series import Ceiling
from wgr.genotypes.cohort import Cohort
from wgr.io.trait import Trait
from wgr.study.comparison import Comparison, describe_cells
from wgr.study.curves import Curves
from wgr.study.design import Design
from wgr.study.details import fold_by_fold, fold_means, full_models
from wgr.study.executor import Executor
from wgr.study.final import Final
from wgr.study.folds import prepare_everyone
from wgr.study.heritability import panel_ceiling, set_heritabilities
from wgr.study.nongenetic import compare_shapes
from wgr.study.setup import Setup
from wgr.study.surface import Surface
from wgr.study.transfer import among_groups, in_outside_cohort, in_subgroups
from wgr.study.windows import in_windows


@dataclass(frozen=True, eq=False)
class Tested:
    """Predictors compared in held-out samples: all of a cross-validation, and part of a study."""

    surface: Surface
    comparison: Comparison
    subgroups: pd.DataFrame | None
    windows: pd.DataFrame | None
    full_models: pd.DataFrame | None
    folds: pd.DataFrame | None
    shapes: pd.DataFrame | None
    gwas: pd.DataFrame | None
    """This and `shapes` describe the training set, or everyone if each trains in some fold."""

    @classmethod
    def test(cls, setup: Setup, design: Design, executor: Executor, *, gwas: bool = False) -> Self:
        surface = Surface.measure(setup, design, design.slots(), executor, "Fitting the grid")
        comparison, sines = Comparison.of(surface), setup.settings.preparation.sine
        full = folds = shapes = tests = None
        if detailed := setup.settings.validation.detailed:
            full, folds = full_models(surface), fold_by_fold(surface)
            full = full if folds is None else full.merge(fold_means(folds))
        if gwas or detailed or sines:
            single = len(surface.folds) == 1
            shown = surface.folds[0] if single else prepare_everyone(setup, design, [], executor)
            tests = shown.association().table() if gwas or detailed else None
            records = shown.with_derived(setup.trait.of_samples(shown.fold.train))
            shapes = compare_shapes(sines, records) if sines else None
        by_column = in_subgroups(surface, comparison.choice), in_windows(surface, comparison)
        return cls(surface, comparison, *by_column, full, folds, shapes, tests)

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
        split, choice = setup.settings.split, comparison.choice
        tested = surface.rows[surface.tested]
        cases = np.unique(tested[surface.values[surface.tested] == 1]).size
        return {
            "trait": setup.trait.name,
            "scale": "liability" if setup.trait.binary else "observed",
            "covariates": list(surface.folds[0].training.trait.covariates),
            "n_samples": setup.everyone.samples.size,
            "n_variants": setup.n_variants,
            "n_folds": len(setup.folds),
            "n_train": setup.n_train,
            "n_tune": setup.folds[0].tune.size,
            "n_test": np.unique(tested).size,
            "n_test_cases": cases if setup.trait.binary else None,
            "split_by": split.fold_column or (None if split.test_ids else split.group),
            "structured": setup.structure.structured,
            "chosen": describe_cells(surface, [choice.slot.cell]).iloc[0].to_dict()
            | {"p_used": surface.n_used(choice.slot), "rescaled_by": float(choice.slope)},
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
    final: Final
    validation: pd.DataFrame | None

    @classmethod
    def conduct(
        cls, setup: Setup, design: Design, executor: Executor, outside: tuple[Cohort, Trait] | None
    ) -> Self:
        tested = Tested.test(setup, design, executor, gwas=True)
        surface, choice = tested.surface, tested.comparison.choice
        heritabilities = set_heritabilities(surface, executor)
        groups = among_groups(surface, choice, executor)
        final = Final.of(surface, choice, executor)
        return cls(
            **vars(tested),
            ceiling=panel_ceiling(surface),
            heritabilities=heritabilities,
            curves=Curves.of(surface, heritabilities),
            groups=groups,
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
            "model_converged": self.final.model.converged,
            "converged": self.final.model.converged and not summary["n_unconverged"],
        }
