"""The accuracy of each cell, and which differences between cells the test set can tell."""

from dataclasses import dataclass
from itertools import chain, combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from wgr.prediction.accuracy import Moments, auc
from wgr.prediction.bootstrap import interval
from wgr.runtime.arrays import Floats
from wgr.settings.grid import PLAIN
from wgr.study.design import Cell, Slot
from wgr.study.surface import Choice, Surface

N_REPLICATES = 10_000
_LEAST_GAIN = 0.02
"""A smaller share of R2 is within what two runs of one model differ by: it makes no winner."""


def estimate(values: Floats, name: str = "r2") -> dict[str, Any]:
    """A statistic and its 95% interval, from the sample's row and the replicates' rows."""
    prefix = "" if name == "r2" else f"{name}_"
    return dict(zip([name, f"{prefix}low", f"{prefix}high"], interval(values), strict=True))


def describe_cells(surface: Surface, cells: list[Cell]) -> pd.DataFrame:
    """The `model`, `strategy` and `p` of each cell."""
    rows = [(cell.model, cell.strategy, cell.top or surface.setup.n_variants) for cell in cells]
    return pd.DataFrame(rows, columns=["model", "strategy", "p"])


@dataclass(frozen=True, eq=False)
class Comparison:
    choice: Choice
    """Among the Bayesian models, if there are any."""
    headline: dict[str, Any]
    """The choice's accuracy: `covariates` alone, the `full` model, and what `genotypes` add."""
    accuracy: pd.DataFrame
    """A row for each cell."""
    models: pd.DataFrame
    """A row for each model, with its number of variants chosen as the overall choice is."""
    tuned: list[Choice]
    """The choice behind each of those rows."""
    differences: pd.DataFrame
    """Paired differences in R2: between the models, from the first cell of each size, and of each
    list from its model's first cell."""

    @classmethod
    def of(cls, surface: Surface) -> Self:
        cells = surface.design.compared
        slots = [Slot(cell) for cell in cells]
        choice = surface.choose([slot for slot in slots if slot.cell.model not in PLAIN] or slots)
        strategy = next((cell.strategy for cell in cells if cell.top), "top-p")
        fair = [Slot(c) for c in cells if c.strategy == strategy or c.listed or not c.top]
        tuned = [
            surface.choose([slot for slot in fair if slot.cell.model == model])
            for model in dict.fromkeys(cell.model for cell in cells)
        ]
        columns = [surface.genetic(slot)[surface.tested] for slot in slots]
        rescaled = [surface.choose([slot]).genetic for slot in slots]
        moments = surface.moments([*columns, *(own.genetic for own in tuned)], N_REPLICATES)
        r2, own = surface.on_scale(moments.forward_r2), slice(len(cells))

        accuracy = describe_cells(surface, cells).assign(
            p_used=[surface.n_used(slot) for slot in slots],
            n=surface.size(0),
            **estimate(r2[:, own]),
            **estimate(moments.slope[:, own], "slope"),
            explained=moments.explained()[0, own],
            explained_rescaled=surface.moments(rescaled, 0).explained()[0],
            converged=[all(r.get("converged", True) for r in surface.results[s]) for s in slots],
        )
        if surface.setup.trait.binary:
            status, bootstrap = surface.values[surface.tested], surface.bootstrap(N_REPLICATES)
            areas = auc(status, np.column_stack(columns), bootstrap)
            accuracy = accuracy.assign(**estimate(areas, "auc"))
        of_models = r2[:, len(cells) :]
        models = describe_cells(surface, [own.slot.cell for own in tuned])
        models = models.assign(**estimate(of_models))
        differences = (
            _between_models(models, of_models),
            _between_cells(accuracy, r2[:, own]),
            _of_lists(cells, r2[:, own]),
        )
        table = pd.DataFrame(chain(*differences), columns=_DIFFERENCE_COLUMNS)
        return cls(choice, _headline(surface, choice), accuracy, models, tuned, table)


_DIFFERENCE_COLUMNS = ["first", "second", "p", "difference", "low", "high", "winner"]


def _difference(names: tuple[str, str], p: Any, pair: Floats, n_tests: int) -> list[Any]:
    """The winner must stand even after allowing for the number of comparisons."""
    gap = pair[:, 0] - pair[:, 1]
    _, low, high = interval(gap, 1 - 0.05 / n_tests)
    clear = low * high > 0 and abs(gap[0]) > _LEAST_GAIN * pair[0].max()
    return [*names, p, *map(float, interval(gap)), names[int(gap[0] < 0)] if clear else None]


def _between_models(models: pd.DataFrame, r2: Floats) -> list[list[Any]]:
    names, pairs = list(models["model"]), list(combinations(range(len(models)), 2))
    return [_difference((names[i], names[j]), "tuned", r2[:, [i, j]], len(pairs)) for i, j in pairs]


def _between_cells(accuracy: pd.DataFrame, r2: Floats) -> list[list[Any]]:
    names = list(accuracy["model"] + " " + accuracy["strategy"])
    return [
        _difference((names[i], names[first]), p, r2[:, [i, first]], len(others))
        for p, (first, *others) in accuracy.groupby("p").indices.items()
        for i in others
    ]


def _of_lists(cells: list[Cell], r2: Floats) -> list[list[Any]]:
    models, names = [cell.model for cell in cells], [f"{c.model} {c.strategy}" for c in cells]
    pairs = [(i, models.index(cell.model)) for i, cell in enumerate(cells) if cell.listed]
    pairs = [(i, j) for i, j in pairs if i != j]
    return [_difference((names[i], names[j]), "list", r2[:, [i, j]], len(pairs)) for i, j in pairs]


def _headline(surface: Surface, choice: Choice) -> dict[str, Any]:
    values, bootstrap = surface.values[surface.tested], surface.bootstrap(N_REPLICATES)
    added = surface.moments([choice.genetic], N_REPLICATES)
    headline = {
        "genotypes": estimate(surface.on_scale(added.forward_r2[:, 0]))
        | estimate(added.slope[:, 0], "slope")
    }
    columns = {"genotypes": choice.genetic, "full": choice.predicted}
    if surface.setup.n_fixed > 1:
        columns["covariates"] = surface.baseline[surface.tested]
    for name, column in columns.items():
        if name not in headline:
            headline[name] = estimate(
                surface.on_scale(Moments.of(values, column, bootstrap).forward_r2[:, 0])
            )
        if surface.setup.trait.binary:
            headline[name] |= estimate(auc(values, column, bootstrap)[:, 0], "auc")
    return {name: {key: float(own[key]) for key in own} for name, own in headline.items()}
