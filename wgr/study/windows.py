"""What the models add in windows of a numeric column, such as age."""

import numpy as np
import pandas as pd

from wgr.prediction.accuracy import Moments
from wgr.prediction.bootstrap import Bootstrap
from wgr.regression.basis import Basis
from wgr.runtime.arrays import Flags, Floats, Integers
from wgr.study.comparison import N_REPLICATES, Comparison, estimate
from wgr.study.setup import numbers_of
from wgr.study.surface import Surface

_FEWEST_IN_A_WINDOW = 20


def in_windows(surface: Surface, comparison: Comparison) -> pd.DataFrame | None:
    """R2 in each `window`, without and with each model's score and the `previous` record."""
    settings, own = surface.setup.settings.validation, surface.tested
    if not (settings.by and settings.window_width):
        return None
    times = np.concatenate([numbers_of(fold.held_out.trait, settings.by) for fold in surface.folds])
    times, people, values = times[own], surface.rows[own], surface.values[own]
    baseline = surface.baseline[own] * (surface.setup.n_fixed > 1)
    earlier = previous_values(people, times, surface.adjusted[own])
    scores, tables = np.column_stack([choice.genetic for choice in comparison.tuned]), []
    for previous, given in ((False, baseline[:, None]), (True, np.c_[baseline, earlier])):
        for centre in settings.windows:
            distances = np.abs(times - centre)
            usable = (distances <= settings.window_width / 2) & ~np.isnan(given[:, -1])
            records = nearest_records(people, distances, usable)
            if records.size >= _FEWEST_IN_A_WINDOW and np.ptp(values[records]):
                found = _gains(surface, records, given[records], scores[records])
                place = {"window": centre, "previous": previous, "n": records.size}
                tables.append(
                    comparison.models[["model", "strategy", "p"]].assign(**place, **found)
                )
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["window"])


def previous_values(people: Integers, times: Floats, values: Floats) -> Floats:
    """For each record, its person's mean value at the last earlier time; NaN if there is none."""
    visits = pd.Series(values).groupby([people, times]).mean()
    before = visits.groupby(level=0).shift()
    return before.reindex(pd.MultiIndex.from_arrays([people, times])).to_numpy()


def nearest_records(people: Integers, distances: Floats, usable: Flags) -> Integers:
    """Each person's usable record with the least distance."""
    order = np.flatnonzero(usable)[np.argsort(distances[usable], kind="stable")]
    return order[np.unique(people[order], return_index=True)[1]]


def _gains(surface: Surface, records: Integers, given: Floats, scores: Floats) -> dict[str, Floats]:
    values, setup = surface.values[surface.tested][records], surface.setup
    designs = [given, *(np.c_[given, own] for own in scores.T)]
    predictions = np.column_stack([_from_the_others(own, values) for own in designs])
    people = setup.duplicates[surface.rows[surface.tested][records]]
    bootstrap = Bootstrap.of(people, N_REPLICATES, setup.settings.job.seed)
    # With nothing to go on, the others' mean correlates negatively with the value left out.
    r2 = surface.on_scale(Moments.of(values, predictions, bootstrap).forward_r2)
    gain = estimate(r2[:, 1:] - r2[:, :1], "gain")
    return {"r2_without": r2[0, 0], **estimate(r2[:, 1:]), **gain}


def _from_the_others(columns: Floats, values: Floats) -> Floats:
    """Each value as predicted by a least-squares fit to all the others."""
    basis = Basis.of(np.c_[np.ones(len(values)), columns]).vectors
    leverages = np.minimum((basis**2).sum(axis=1), 1 - 1e-6)
    return values - (values - basis @ (values @ basis)) / (1 - leverages)
