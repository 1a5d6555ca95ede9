"""The results of a study and of a cross-validation."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from wgr.api.result import Result
from wgr.forecast.curves import Forecast
from wgr.io.write import write_json, write_table
from wgr.prediction.model import Model
from wgr.report.answers import answers, cautions
from wgr.runtime.errors import InputError
from wgr.selection.components import trait_explained
from wgr.selection.duplicates import count_duplicates
from wgr.selection.gwas_file import write_gwas
from wgr.study.findings import Findings, Tested

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wgr.report.page import Section


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Result):
    """Predictors compared in samples that trained none of them."""

    _found: Tested

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        summary = self._found.describe()
        return summary | {"cautions": cautions(summary)}

    @property
    def answers(self) -> list[str]:
        """The findings, in plain sentences."""
        return answers(self.summary, None)

    @property
    def accuracy(self) -> pd.DataFrame:
        """Test R2 and calibration for each `model`, `strategy` and number of variants `p`."""
        return self._found.comparison.accuracy

    @property
    def differences(self) -> pd.DataFrame:
        """Paired differences in R2, and the `winner` where the data can tell."""
        return self._found.comparison.differences

    @property
    def held_out(self) -> pd.DataFrame:
        """The chosen predictor's values for each test record."""
        return self._found.held_out_predictions()

    @property
    def full_models(self) -> pd.DataFrame | None:
        """With `detailed`: each whole prediction's gain, and its means over the `folds`."""
        return self._found.full_models

    @property
    def folds(self) -> pd.DataFrame | None:
        """With `detailed`: training and test accuracy, and the score's p-value, in each fold."""
        return self._found.folds

    @property
    def windows(self) -> pd.DataFrame | None:
        """With `windows`: what each model adds in each, without and with the previous record."""
        return self._found.windows

    @property
    def shapes(self) -> pd.DataFrame | None:
        """With `sine`: the AIC of each such covariate as a line and as a sine."""
        return self._found.shapes

    @property
    def gwas(self) -> pd.DataFrame | None:
        """Single-variant tests; in a cross-validation, only with `detailed`."""
        return self._found.gwas

    def __repr__(self) -> str:
        return "\n".join([*self.summary["cautions"], *self.answers])

    def plot(self) -> "Figure":
        """Test R2 of each model against the number of variants."""
        from wgr.report.comparison import models_figure

        return models_figure(self.accuracy)

    def write(self, folder: Path) -> None:
        from wgr.report.page import Caution, Section, write_report
        from wgr.report.study import methods

        for name, table in self._tables().items():
            if table is not None:
                write_table(table, folder / f"{name}.tsv")
        if self.gwas is not None:
            write_gwas(self.gwas, folder / "gwas.tsv")
        write_json(self.summary, folder / "summary.json")
        settings = self._found.surface.setup.settings
        (folder / "study.toml").write_text(self._resolved().to_toml(), encoding="utf-8")
        opening = Section("Answers", [*map(Caution, self.summary["cautions"]), self.answers])
        closing = [self._quality(), Section("Methods", [methods(self.summary, settings)])]
        title = f"Predicting {self.summary['trait']}"
        write_report(folder, title, [opening, *self._sections(), *closing])

    def _resolved(self) -> Any:
        """The settings, with the defaults that depended on the data written out."""
        setup, design = self._found.surface.setup, self._found.surface.design
        grid = {
            "top": [top or "all" for top in design.tops],
            "strategies": list(
                dict.fromkeys(c.strategy for c in design.compared if c.top and not c.listed)
            ),
            "curve_models": list(dict.fromkeys(cell.model for cell in design.curved)),
        }
        if isinstance(self._found, Findings):
            grid["halvings"] = len(design.replicates) - 1
        return setup.settings.of(setup.settings.options() | grid)

    def _tables(self) -> dict[str, pd.DataFrame | None]:
        return {
            "accuracy": self.accuracy,
            "differences": self.differences,
            "held_out": self.held_out,
            "subgroups": self._found.subgroups,
            "windows": self.windows,
            "full_models": self.full_models,
            "folds": self.folds,
            "shapes": self.shapes,
            "qc": self._filters(),
        }

    def _filters(self) -> pd.DataFrame:
        setup = self._found.surface.setup
        return pd.concat([setup.samples.table, setup.variants.table], ignore_index=True)

    def _sections(self) -> list["Section"]:
        from wgr.report.comparison import comparison_section, transfer_section

        comparison = self._found.comparison
        return [
            comparison_section(self.accuracy, comparison.models, self.differences, None),
            transfer_section(None, self._found.subgroups, None),
            *self._details(),
        ]

    def _details(self) -> list["Section"]:
        from wgr.report.details import folds_section, full_models_section, windows_section
        from wgr.report.gwas import gwas_section

        surface = self._found.surface
        tops = [top for top in surface.design.tops if top]
        return [
            full_models_section(self.full_models, self.shapes),
            folds_section(self.full_models),
            windows_section(self.windows, surface.setup.settings.validation.by),
            *([] if self.gwas is None else [gwas_section(self.gwas, top=tops)]),
        ]

    def _quality(self) -> "Section":
        from wgr.report.qc import qc_section

        setup, fold = self._found.surface.setup, self._found.surface.folds[0]
        variance = None
        if n_components := fold.components.shape[1]:
            explained = trait_explained(fold.components, fold.training.trait)
            names = list(fold.training.trait.covariates)[-n_components:]
            variance = pd.DataFrame({"component": names, "cumulative_trait_r2": explained})
        duplicates = count_duplicates(setup.duplicates)
        return qc_section(
            self._filters(), duplicates=duplicates, structure=setup.structure, variance=variance
        )


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult(CrossValidation):
    """A study's comparison of predictors, its learning curves, and its final model."""

    _found: Findings

    @property
    def model(self) -> Model:
        """The chosen model, refitted on everyone."""
        return self._found.final.model

    @property
    def answers(self) -> list[str]:
        return answers(self.summary, self.curve)

    @property
    def curve(self) -> Forecast | None:
        """The headline learning curve: ask it `at(n)` or `n_for(r2)`."""
        curves = self._found.curves
        return curves.forecasts[curves.headline] if curves.headline else None

    @property
    def points(self) -> pd.DataFrame:
        """The measured R2 of each curve at each training size."""
        return self._found.curves.points

    @cached_property
    def forecast(self) -> pd.DataFrame:
        """Each fitted curve and projection on a grid of sample sizes."""
        return self._found.curves.table()

    @property
    def heritability(self) -> pd.DataFrame:
        """Of each selected set in held-out samples, and of the whole panel in training ones."""
        return self._found.heritabilities

    @property
    def validation(self) -> pd.DataFrame | None:
        """Accuracy in the outside cohort, if there was one."""
        return self._found.validation

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The final model's genetic values for the samples that did not train it."""
        everyone = self._found.surface.setup.everyone
        others = np.setdiff1d(np.arange(len(everyone.cohort)), everyone.samples)
        if not others.size:
            return pd.DataFrame(columns=["FID", "IID", "genetic"])
        return self.model.predict(everyone.cohort[others])

    def plot(self, kind: Literal["forecast", "fixed", "models"] = "forecast") -> "Figure":
        """The headline curve, the curve of each fixed set of variants, or the models compared."""
        from wgr.report.study import fixed_figure, forecast_figure

        if kind == "models":
            return super().plot()
        if not (headline := self._found.curves.headline):
            raise InputError("This study has no learning curves: its training set was not halved.")
        if kind == "fixed":
            if "fixed" not in self._found.surface.design.designs:
                raise InputError('This study has no fixed curves. Add "fixed" to designs.')
            return fixed_figure(self.points, self.forecast)
        return forecast_figure(self.points, self.forecast, headline._asdict())

    def write(self, folder: Path) -> None:
        self.model.write(folder / "model")
        super().write(folder)

    def _tables(self) -> dict[str, pd.DataFrame | None]:
        fold, pcs = self._found.final.fold, None
        if fold.components.size:
            names = [f"PC{k + 1}" for k in range(fold.components.shape[1])]
            ids = fold.training.cohort.samples[["FID", "IID"]]
            pcs = ids.join(pd.DataFrame(fold.components, columns=names))
        return super()._tables() | {
            "points": self.points,
            "forecast": self.forecast,
            "curves": self._found.curves.parameters(),
            "heritability": self.heritability,
            "validation": self.validation,
            "predictions": self.predictions if len(self.predictions) else None,
            "pcs": pcs,
        }

    def _sections(self) -> list["Section"]:
        from wgr.report.comparison import comparison_section, transfer_section
        from wgr.report.fit import effect_blocks
        from wgr.report.page import Section
        from wgr.report.study import curve_sections

        found = self._found
        compared = (self.accuracy, found.comparison.models, self.differences)
        return [
            *curve_sections(self.summary, self.points, self.forecast, found.curves.parameters()),
            comparison_section(*compared, self.heritability),
            transfer_section(found.groups, found.subgroups, self.validation),
            *self._details(),
            Section("The saved model", effect_blocks(self.model, found.final.windows)),
        ]
