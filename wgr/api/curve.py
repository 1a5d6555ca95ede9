"""Learning curves through a table of sample sizes and accuracies."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from wgr.api.columns import as_text, numbers_within
from wgr.api.limits import limits
from wgr.api.result import Result
from wgr.forecast.binary import with_liability
from wgr.forecast.curves import SERIES_COLUMNS, Forecast, forecast_curve
from wgr.forecast.fitting import UNDETERMINED
from wgr.forecast.sentences import describe_forecast, describe_size, describe_target
from wgr.forecast.series import Ceiling
from wgr.io.tables import cell_error
from wgr.io.write import write_json, write_table
from wgr.runtime.errors import InputError
from wgr.settings.curve import CurveSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Key = tuple[str, ...]


@dataclass(frozen=True, repr=False)
class LearningCurves(Result):
    """Curves through each series of a table of points."""

    points: pd.DataFrame
    series: dict[Key, Forecast]
    """By design, model, strategy and p. Each answers `.at(n)` and `.n_for(r2)`."""
    settings: CurveSettings

    @cached_property
    def forecast(self) -> pd.DataFrame:
        """The rows of `forecast.tsv`."""
        tables = {
            key: own.table(sorted({*own.sizes, *self.settings.at}))
            for key, own in self.series.items()
        }
        return self._on_all_scales(_stack(tables))

    @property
    def parameters(self) -> pd.DataFrame:
        """Each curve's fitted parameters, the status of its plateau, and its back-test."""
        return _stack({key: own.parameters() for key, own in self.series.items()})

    def plot(self, design: str | None = None) -> "Figure":
        """The points and curves of one design; by default `reselect`, if the table has it."""
        from wgr.report.curves import headline_figure, panel_figure

        design = design or max(key[0] for key in self.series)
        alone = sum(key[0] == design for key in self.series) == 1
        tables = (own[own["design"] == design] for own in (self.points, self.forecast))
        return (headline_figure if alone else panel_figure)(*tables)

    def write(self, folder: Path) -> None:
        from wgr.report.curves import QUESTIONS
        from wgr.report.page import Block, Plot, Section, Table, write_report

        write_table(self.forecast, folder / "forecast.tsv")
        write_json({"series": list(map(self._summary, self.series))}, folder / "summary.json")
        sections, parameters = [], self.parameters
        for design, question in QUESTIONS.items():
            if keys := [key for key in self.series if key[0] == design]:
                blocks: list[Block] = [
                    Plot(f"curve_{design}", "Dashed lines are forecasts.", self.plot(design)),
                    [self._paragraph(key) for key in keys],
                    Table("Fitted curves", parameters[parameters["design"] == design]),
                ]
                sections.append(Section(question, blocks))
        write_report(folder, "Learning curves", sections)

    def __repr__(self) -> str:
        return "\n\n".join(map(self._paragraph, self.series))

    def _on_all_scales(self, rows: pd.DataFrame) -> pd.DataFrame:
        own = self.settings
        return with_liability(rows, own.prevalence, own.case_share) if own.prevalence else rows

    def _paragraph(self, key: Key) -> str:
        forecast, own = self.series[key], self.settings
        sentences = describe_forecast(forecast) + [describe_size(forecast, n) for n in own.at]
        if own.target_r2:
            sentences.append(describe_target(forecast, own.target_r2))
        if own.prevalence:
            rows = forecast.headline.rows(forecast.series.n[-1] * pd.Series([1, 2, 4]))
            sentences += [
                f"At {row.n:,.0f}: liability R² {row.liability_r2:.3f}, AUC {row.auc:.3f}."
                for row in self._on_all_scales(rows[rows["status"] != UNDETERMINED]).itertuples()
            ]
        label = f"{', '.join(filter(None, key))}: " if len(self.series) > 1 else ""
        return label + " ".join(sentences)

    def _summary(self, key: Key) -> dict[str, Any]:
        forecast, own = self.series[key], self.settings
        summary = dict(zip(SERIES_COLUMNS, key, strict=True)) | forecast.summary()
        if own.at:
            summary["at"] = [{"n": n} | forecast.at(n)._asdict() for n in own.at]
        if own.target_r2:
            summary["n_needed"] = forecast.n_for(own.target_r2)
        return summary


def curve(points: pd.DataFrame, *, seed: int = 0, **settings: Any) -> LearningCurves:
    """Fit learning curves, and forecast what more samples will buy.

    Parameters
    ----------
    points
        Columns `n` and `r2`; rows with the same n are averaged. Any of the columns `design`,
        `model`, `strategy` and `p` split the table into series, as in `points.tsv`.
    seed
        Fixes the draws behind the bands.
    **settings
        The options of `wgr curve`, such as `h2`, `design`, `at` and `target_r2`.
    """
    own = CurveSettings(**settings)
    tidy = _tidy(as_text(points), own.design)
    ceiling = None
    if own.h2 is not None:
        ceiling = Ceiling(
            own.h2, own.h2 if own.h2_low is None else own.h2_low, own.h2_high or own.h2
        )
    groups = tidy.groupby(SERIES_COLUMNS, sort=False)
    if groups["n"].nunique().max() < 2:
        raise InputError("A learning curve needs R2 at two sample sizes or more in one series.")
    series = {}
    with limits(None, seed):
        for key, rows in groups:
            means = rows.groupby("n")["r2"].mean()
            series[key] = forecast_curve(means.index, means, key[0], ceiling=ceiling, seed=seed)
    return LearningCurves(tidy, series, own)


def _tidy(table: pd.DataFrame, design: str) -> pd.DataFrame:
    labels = {name: table.get(name, "") for name in SERIES_COLUMNS} | {"design": design}
    if "design" in table:
        labels["design"] = designs = table["design"].str.lower()
        if (wrong := ~designs.isin(["fixed", "reselect"])).any():
            raise cell_error(table, "design", int(wrong.argmax()), "must be fixed or reselect.")
    numbers = {"n": numbers_within(table, "n", low=1), "r2": numbers_within(table, "r2", high=1)}
    return pd.DataFrame(labels | numbers, index=table.index).replace("NA", "")


def _stack(tables: dict[Key, pd.DataFrame]) -> pd.DataFrame:
    return (
        pd.concat(tables, names=SERIES_COLUMNS).reset_index(SERIES_COLUMNS).reset_index(drop=True)
    )
