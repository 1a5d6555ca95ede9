"""Each cell's whole prediction, covariates included: over all test records, and fold by fold."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wgr.io.trait import Trait
from wgr.prediction.accuracy import Moments, auc
from wgr.prediction.fits import TraitFit
from wgr.runtime.arrays import Floats
from wgr.study.comparison import N_REPLICATES, describe_cells, estimate
from wgr.study.design import Slot
from wgr.study.surface import Surface
from wgr.study.training import plain_accuracy

_FEWEST_IN_A_FOLD = 20
"""A smaller test set has no accuracy of its own, and its figures could identify people."""


def full_models(surface: Surface) -> pd.DataFrame:
    """The covariates alone and then each cell: R2 or AUC, and its `gain` over the covariates."""
    values, bootstrap = surface.values[surface.tested], surface.bootstrap(N_REPLICATES)
    predictions, name = _predictions(surface), _measure(surface)
    if name == "auc":
        accuracy = auc(values, predictions, bootstrap)
    else:
        accuracy = Moments.of(values, predictions, bootstrap).forward_r2
    if surface.setup.n_fixed == 1:  # The folds' means differ only by who was held out.
        accuracy[:, 0] = 0.5 if name == "auc" else 0
    gain = estimate(accuracy - accuracy[:, :1], "gain")
    return _names(surface).assign(**estimate(accuracy, name), **gain)


def fold_by_fold(surface: Surface) -> pd.DataFrame | None:
    """For each cell and `fold`: training and test accuracy, and the score's `p_value` in the test.

    None if the folds are too small.
    """
    tests = [fold.held_out.trait.of_samples(fold.fold.test) for fold in surface.folds]
    if any(own.samples.size < _FEWEST_IN_A_FOLD or np.ptp(own.values) == 0 for own in tests):
        return None
    slots, name = [Slot(cell) for cell in surface.design.compared], _measure(surface)
    predictions, tables = _predictions(surface), []
    scores = np.column_stack([surface.genetic(slot)[surface.tested] for slot in slots])
    for i, (fold, test) in enumerate(zip(surface.folds, tests, strict=True)):
        own, trait = surface.fold_of[surface.tested] == i, fold.training.trait
        trained = [float(surface.results[slot][i]["training"]) for slot in slots]
        columns = {
            "fold": i + 1,
            f"train_{name}": [*plain_accuracy(trait, fold.from_covariates(trait)), *trained],
            f"test_{name}": plain_accuracy(test, predictions[own]),
            "p_value": [np.nan, *_p_values(test, predictions[own, 0], scores[own])],
        }
        tables.append(_names(surface).assign(**columns))
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def fold_means(folds: pd.DataFrame) -> pd.DataFrame:
    """Each column of `fold_by_fold` as its mean over the folds, with a 95% t interval."""
    cells = folds.drop(columns="fold").groupby(["model", "strategy", "p"], sort=False)
    means, margins = cells.mean(), cells.sem() * stdtrit(folds["fold"].max() - 1, 0.975)
    columns = {
        name + suffix: (means[name] + sign * margins[name] if sign else means[name]).clip(0, 1)
        for name in means
        for suffix, sign in (("", 0), ("_low", -1), ("_high", 1))
    }
    return pd.DataFrame(columns).reset_index()


def _measure(surface: Surface) -> str:
    return "auc" if surface.setup.trait.binary else "r2"


def _names(surface: Surface) -> pd.DataFrame:
    alone = pd.DataFrame({"model": ["covariates"], "strategy": "none", "p": 0})
    return pd.concat([alone, describe_cells(surface, surface.design.compared)], ignore_index=True)


def _predictions(surface: Surface) -> Floats:
    """A row for each test record, and a column for each of `_names`."""

    def whole(slot: Slot) -> Floats:
        if "regressed" not in surface.results[slot][0]:
            return surface.choose([slot]).predicted
        return np.concatenate([own["regressed"] for own in surface.results[slot]])[surface.tested]

    cells = [whole(Slot(cell)) for cell in surface.design.compared]
    return np.column_stack([surface.baseline[surface.tested], *cells])


def _p_values(test: Trait, baseline: Floats, scores: Floats) -> list[float]:
    """Of each score, given what the covariates predict."""
    without = TraitFit.of(test, np.ones(len(test)), baseline)
    return [10 ** -TraitFit.of(test, without.design, own).significance(without) for own in scores.T]
