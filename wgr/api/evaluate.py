"""Measure the accuracy of predictions."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from wgr.api.limits import limits
from wgr.api.result import Result
from wgr.io.align import as_trait, ids_of
from wgr.io.trait import Trait
from wgr.io.write import write_json, write_table
from wgr.prediction.evaluation import Evaluator, Predictions
from wgr.prediction.risk import roc_curve
from wgr.runtime.errors import InputError
from wgr.settings.evaluate import Evaluating

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

Columns = dict[str, dict[str, str]]
_FEWEST_PEOPLE, _MOST_GROUPS, _MOST_SCORES = 10, 200, 200


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """The accuracy of one or more scores in the same people."""

    sample: dict[str, Any]
    accuracy: pd.DataFrame
    """`score`, `model` (what was used to predict), `measure`, `value`, `low` and `high`."""
    quantiles: pd.DataFrame
    roc: pd.DataFrame | None
    subgroups: pd.DataFrame | None
    """Like `accuracy`, with a `group` and its `n_samples`."""

    @property
    def summary(self) -> dict[str, Any]:
        """The sample, and `scores[score][model][measure]` with its `value`, `low` and `high`."""
        scores: dict[str, Any] = {}
        for score, model, measure, *numbers in self.accuracy.itertuples(index=False):
            own = scores.setdefault(score, {}).setdefault(model, {})
            own[measure] = dict(zip(("value", "low", "high"), numbers, strict=True))
        return self.sample | {"scores": scores}

    def __repr__(self) -> str:
        main = self.accuracy[self.accuracy["measure"].isin(["r2", "auc"])]
        table = main.to_string(index=False, float_format="{:.3f}".format)
        return (
            f"Evaluation of {self.sample['trait']} in {self.sample['n_samples']:,} people\n{table}"
        )

    def plot(self) -> "Figure":
        """Effects by quantile of the score, with calibration and the ROC curve."""
        from wgr.report.evaluation import evaluation_figure

        return evaluation_figure(self.quantiles, self.roc)

    def write(self, folder: Path) -> None:
        from wgr.report.evaluation import evaluation_sections
        from wgr.report.page import write_report

        write_json(self.summary, folder / "summary.json")
        names = ("accuracy", "quantiles", "roc", "subgroups")
        tables = {name: getattr(self, name) for name in names}
        for name, table in tables.items():
            if table is not None:
                write_table(table, folder / f"{name}.tsv")
        title = f"Accuracy for {self.sample['trait']}"
        write_report(folder, title, evaluation_sections(self.sample, **tables))


def evaluate(
    predictions: Any,
    y: Any,
    *,
    covariates: Any = None,
    by: Any = None,
    trait_type: Literal["quantitative", "binary"] | None = None,
    seed: int = 0,
    threads: int | None = None,
    **settings: Any,
) -> Evaluation:
    """Measure how well scores predict a trait in people who did not train them.

    Parameters
    ----------
    predictions
        The result of `predict`, a table such as `Model.predict` returns, or a series indexed by
        id. Without ids, they are in the order of `y`.
    y
        The trait, NaN where missing, or a `Trait`.
    covariates
        What the scores must add to, such as age, sex or an environmental risk score.
    by
        A label for each sample, to evaluate within each subgroup too.
    trait_type
        Overrides the guess from `y`.
    seed, threads
        The seed fixes the bootstrap, whatever the threads.
    **settings
        The options of `wgr evaluate`, such as `prevalence`, `risk_thresholds` and `resamples`.
    """
    factors = None
    if by is not None and not isinstance(by, str):
        factors = by if isinstance(by, pd.DataFrame) else pd.DataFrame({"group": by})
        by = next(str(name) for name in factors if name not in ("FID", "IID"))
    own, table = Evaluating(by=by, **settings), _as_table(predictions, y)
    given = {"covariates": covariates, "factors": factors, "trait_type": trait_type}
    trait = as_trait(table[["FID", "IID"]], y, repeated=own.repeated, **given)
    if by is not None and by not in trait.factors:
        raise InputError(f"by takes the column itself, such as table[{by!r}].")
    with limits(threads, seed):
        return _measure(table, trait, own, seed)


def _measure(table: pd.DataFrame, trait: Trait, settings: Evaluating, seed: int) -> Evaluation:
    columns = choose_columns(list(table), settings.columns)
    trait = _with_predictions(trait, table, columns)
    if problem := _obstacle(trait):
        raise InputError(f"{trait.name} cannot be evaluated: {problem}.")
    evaluator, scores = Evaluator(trait, settings, seed), _at_records(table, columns, trait)
    curves = {
        name: roc_curve(trait.values, own.score) for name, own in scores.items() if trait.binary
    }
    return Evaluation(
        _describe(trait, settings),
        _stack({name: evaluator.measures(own) for name, own in scores.items()}),
        _stack({name: evaluator.quantiles(own) for name, own in scores.items()}),
        _stack(curves) if curves else None,
        _subgroups(table, columns, trait, settings.by, settings, seed) if settings.by else None,
    )


def _as_table(predictions: Any, y: Any) -> pd.DataFrame:
    """The scores with `FID` and `IID`: their own, or else those of `y`, or else row numbers."""
    predictions = getattr(predictions, "predictions", predictions)
    if np.ndim(predictions) == 1:
        predictions = pd.Series(predictions, name="genetic")
    table = pd.DataFrame(predictions).rename(columns=str)
    ids = ids_of(table, "predictions")
    if ids is None and isinstance(y, pd.Series | pd.DataFrame):
        ids = ids_of(pd.DataFrame(y), "trait")
    if ids is None:
        ids = pd.DataFrame({"IID": np.arange(len(table)).astype(str)})
    if len(ids) != len(table):
        raise InputError(
            f"There are {len(table):,} predictions without ids for {len(ids):,} values of the "
            "trait. Give one for each, or index them by id."
        )
    return table.reset_index(drop=True).assign(FID=ids.iloc[:, 0], IID=ids["IID"])


def choose_columns(header: list[str], chosen: tuple[str, ...]) -> Columns:
    """For each score, the column that holds each field of `Predictions`, named in any case."""
    available = [name for name in header if name not in ("FID", "IID")]

    def find(name: str) -> str | None:
        alike = [own for own in available if own.lower() == name.lower()]
        return name if name in alike else next(iter(alike), None)

    if absent := [name for name in chosen if find(name) is None]:
        raise InputError(f"The predictions have no column {absent[0]}, only {available}.")
    genetic = [name for name in available if name.partition(":")[0].lower() == "genetic"]
    names = [find(name) or name for name in chosen] or genetic or available
    if not 0 < len(names) <= _MOST_SCORES:
        raise InputError(f"There are {len(names):,} scores. Give from 1 to {_MOST_SCORES}.")
    columns = {}
    for name in names:
        kind, colon, label = name.partition(":")
        fields = ("predicted", "probability") if kind.lower() in ("genetic", "predicted") else ()
        own = {field: found for field in fields if (found := find(field + colon + label))}
        columns[label if name in genetic and label else name] = {"score": name, **own}
    return columns


def _with_predictions(trait: Trait, table: pd.DataFrame, columns: Columns) -> Trait:
    """The same people serve for every score, so that their figures can be compared."""
    used = table[[name for own in columns.values() for name in own.values()]]
    try:
        complete = np.isfinite(used.to_numpy(float, na_value=np.nan)).all(axis=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"Predictions must be numbers ({error}). Choose the columns.") from None
    if lost := np.count_nonzero(~complete[trait.samples]):
        log.warning("Left out %s people who lack a prediction.", f"{lost:,}")
    return trait.of_samples(np.flatnonzero(complete))


def _at_records(table: pd.DataFrame, columns: Columns, trait: Trait) -> dict[str, Predictions]:
    return {
        name: Predictions(**{f: table[c].to_numpy(float)[trait.rows] for f, c in own.items()})
        for name, own in columns.items()
    }


def _obstacle(trait: Trait) -> str | None:
    if trait.samples.size < _FEWEST_PEOPLE:
        return f"{trait.samples.size} people have every value, and it takes {_FEWEST_PEOPLE}"
    return None if np.ptp(trait.values) else "everyone has the same value"


def _subgroups(
    table: pd.DataFrame,
    columns: Columns,
    trait: Trait,
    by: str,
    settings: Evaluating,
    seed: int,
) -> pd.DataFrame:
    labels = trait.factors[by]
    if labels.nunique() > _MOST_GROUPS:
        raise InputError(
            f"{by} has {labels.nunique():,} levels. Bin it into {_MOST_GROUPS} or fewer."
        )
    parts = {}
    for level in sorted(labels.unique()):
        own = _records(trait, (labels == level).to_numpy())
        if problem := _obstacle(own):
            log.warning("Skipped the subgroup %s = %s: %s.", by, level, problem)
            continue
        evaluator, scores = Evaluator(own, settings, seed), _at_records(table, columns, own)
        parts[level] = _stack({name: evaluator.measures(score) for name, score in scores.items()})
        parts[level].insert(0, "n_samples", own.samples.size)
    if not parts:
        raise InputError(f"No level of {by} has {_FEWEST_PEOPLE} people whose trait varies.")
    return _stack(parts, "group")


def _records(trait: Trait, chosen: np.ndarray) -> Trait:
    """Subgroups such as age windows divide one person's records."""
    covariates = trait.covariates[chosen].reset_index(drop=True)
    varying = covariates.loc[:, covariates.nunique() > 1]
    rows, values = trait.rows[chosen], trait.values[chosen]
    return Trait(trait.name, rows, values, varying, varying[[]], levels=trait.levels)


def _stack(tables: dict[str, pd.DataFrame], name: str = "score") -> pd.DataFrame:
    return pd.concat(tables, names=[name, None]).reset_index(name).reset_index(drop=True)


def _describe(trait: Trait, settings: Evaluating) -> dict[str, Any]:
    sample = {
        "trait": trait.name,
        "n_samples": trait.samples.size,
        "n_records": len(trait),
        "covariates": [str(name) for name in trait.covariates],
    }
    if not trait.binary:
        return sample
    return sample | {
        "n_cases": np.unique(trait.rows[trait.values == 1]).size,
        "prevalence": settings.prevalence or float(trait.values.mean()),
        "prevalence_given": settings.prevalence is not None,
    }
