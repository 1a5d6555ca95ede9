"""A study's learning curves in both designs, their forecasts, and what theory projects."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from wgr.forecast.cohort import Projections, project_cohort
from wgr.forecast.curves import SERIES_COLUMNS, Forecast, forecast_curve
from wgr.forecast.series import Ceiling
from wgr.prediction.accuracy import auc
from wgr.runtime.arrays import Floats
from wgr.selection.segments import effective_segments, ld_spectrum
from wgr.settings.grid import PLAIN
from wgr.settings.priors import BayesB
from wgr.study.design import PANEL, Cell, Slot
from wgr.study.heritability import panel_ceiling
from wgr.study.surface import Surface

_N_REPLICATES = 1000
_SLAB_CLASSES = 4


class Series(NamedTuple):
    """The name of a curve. For `reselect`, `p` is the most variants that tuning may take."""

    design: str
    model: str
    strategy: str
    p: int


@dataclass(frozen=True, eq=False)
class Curves:
    points: pd.DataFrame
    forecasts: dict[Series, Forecast]
    headline: Series | None
    """The curve of the model that tuning prefers, with its variants selected afresh if possible."""
    projections: Projections | None

    @classmethod
    def of(cls, surface: Surface, heritabilities: pd.DataFrame) -> Self:
        design, known = (
            surface.design,
            heritabilities.set_index(["strategy", "p"]).dropna(subset="h2"),
        )
        points, forecasts, members = [], {}, _series(surface)
        for series, cells in members.items():
            ceiling = panel_ceiling(surface)
            if series.design == "fixed" and cells[0].top:
                own = known.reindex([series[2:]]).iloc[0]
                ceiling = Ceiling(*own[["h2", "low", "high"]]) if pd.notna(own["h2"]) else None
            table, forecasts[series] = _measure(surface, series, cells, ceiling)
            points.append(table)

        headline = projections = None
        if members:
            candidates = [
                cell for cell in design.curved if cell.model not in PLAIN
            ] or design.curved
            best = surface.choose([Slot(cell) for cell in candidates]).slot.cell
            headline = max((own for own in members if best in members[own]), key=lambda s: s.design)
            if headline.design == "reselect" and design.has_panel:
                projections = _project(surface, forecasts[headline])
        table = pd.concat(points) if points else pd.DataFrame(columns=[*SERIES_COLUMNS, "n", "r2"])
        return cls(table.reset_index(drop=True), forecasts, headline, projections)

    def table(self) -> pd.DataFrame:
        """The content of forecast.tsv."""
        tables = [(series, own.table()) for series, own in self.forecasts.items()]
        if self.headline and self.projections:
            tables.append((self.headline, self.projections.rows))
        return _stack(tables, ["curve", "n", "r2", "low", "high", "status"])

    def parameters(self) -> pd.DataFrame:
        """Each curve's parameters, the status of its plateau, and its back-test."""
        return _stack([(name, own.parameters()) for name, own in self.forecasts.items()], ["curve"])


def _stack(tables: list[tuple[Series, pd.DataFrame]], columns: list[str]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame(columns=[*SERIES_COLUMNS, *columns])
    stacked = pd.concat([own for _, own in tables], keys=[name for name, _ in tables])
    return stacked.droplevel(-1).rename_axis(SERIES_COLUMNS).reset_index()


def _series(surface: Surface) -> dict[Series, list[Cell]]:
    """Each curve, and the cells among which it chooses at each size."""
    design, total = surface.design, surface.setup.n_variants
    members: dict[Series, list[Cell]] = {}
    for name in design.designs if len(design.replicates) > 1 else ():
        for cell in design.curved:
            if name == "fixed":
                members[Series(name, cell.model, cell.strategy, cell.top or total)] = [cell]
            elif cell.top or design.tops == [None]:
                members[Series(name, cell.model, cell.strategy, design.tops[-1] or total)] = [
                    own
                    for own in design.curved
                    if own.model == cell.model and (own.strategy == cell.strategy or not own.top)
                ]
    return dict(sorted(members.items()))


def _measure(
    surface: Surface, series: Series, cells: list[Cell], ceiling: Ceiling | None
) -> tuple[pd.DataFrame, Forecast]:
    design, parts = surface.design, surface.design.parts()
    slots = [[design.slot(cell, *part, series.design) for cell in cells] for part in parts]
    if len(cells) == 1:
        taken = [own[0] for own in slots]
        columns = [surface.genetic(slot)[surface.tested] for slot in taken]
    else:
        choices = [surface.choose(own) for own in slots]
        taken, columns = [own.slot for own in choices], [own.genetic for own in choices]
    r2 = surface.on_scale(surface.moments(columns, _N_REPLICATES).forward_r2)
    levels, replicates = np.transpose(parts)
    sizes = np.array([surface.size(level) for level in range(len(design.replicates))])
    table = pd.DataFrame(
        {
            **series._asdict(),
            "n": sizes[levels],
            "replicate": replicates + 1,
            "r2": r2[0],
            "p_chosen": [slot.cell.top or surface.setup.n_variants for slot in taken],
            "converged": [all(r.get("converged", True) for r in surface.results[s]) for s in taken],
        }
    )
    if surface.setup.trait.binary:
        table["auc"] = auc(surface.values[surface.tested], np.column_stack(columns))[0]
    means = np.column_stack([r2[:, levels == level].mean(axis=1) for level in range(sizes.size)])
    forecast = forecast_curve(
        sizes,
        np.nan_to_num(means[0]),
        "fixed" if series.design == "fixed" else "reselect",
        replicates=means[1:],
        ceiling=ceiling,
        seed=surface.setup.settings.job.seed,
    )
    return table.sort_values(["n", "replicate"]), forecast


def _project(surface: Surface, forecast: Forecast) -> Projections:
    setup, fold, ceiling = surface.setup, surface.folds[0], forecast.series.ceiling
    assert ceiling is not None
    training, seed = fold.training.genotypes(fold.variants), setup.settings.job.seed
    # The theories count independent quantitative records: relatives and cases are neither.
    applies = not (setup.structure.structured or setup.trait.binary)
    pi = np.mean([own["pi"] for own in surface.results[Slot(PANEL)]])
    prior = setup.settings.priors()[PANEL.model].markers
    assert isinstance(prior, BayesB)
    return project_cohort(
        forecast,
        h2=ceiling.mean,
        markers=fold.variants.size,
        segments=effective_segments(training, seed) if applies else None,
        eigenvalues=ld_spectrum(training, seed) if applies else None,
        fractions=np.full(_SLAB_CLASSES, pi / _SLAB_CLASSES),
        variances=_slab_variances(prior.df),
    )


def _slab_variances(df: float) -> Floats:
    """BayesB's Student's t as equally likely normals: the mean variance in each quantile range."""
    quantiles = (np.arange(100 * _SLAB_CLASSES) + 0.5) / (100 * _SLAB_CLASSES)
    return (1 / gammaincinv(df / 2, quantiles)).reshape(_SLAB_CLASSES, -1).mean(axis=1)
