"""Training, tuning and test sets that never separate a person, a duplicate or a group."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wgr.io.lists import read_samples
from wgr.io.trait import Trait
from wgr.runtime.arrays import Array, Flags, Floats, Integers
from wgr.runtime.errors import InputError
from wgr.runtime.memory import require_memory
from wgr.selection.graph import connect
from wgr.settings.split import Split

log = logging.getLogger(__name__)

MIN_HELD_OUT = 1000
"""With fewer samples in a held-out part, one split is too noisy and folds take its place."""
_HELD_OUT_SHARE = 0.1
_DEFAULT_FOLDS = 5
_UNUSED, _TRAIN, _TUNE, _TEST = -1, 0, 1, 2


@dataclass(frozen=True, eq=False)
class Fold:
    """Disjoint, increasing rows of the cohort. `tune` is empty in cross-validation."""

    train: Integers
    tune: Integers
    test: Integers


def split_samples(
    trait: Trait,
    groups: Array | None = None,
    settings: Split = Split(),
    seed: int = 0,
    *,
    samples: pd.DataFrame | None = None,
) -> list[Fold]:
    """Divide the samples that have a record. Random splits share out the cases evenly.

    Parameters
    ----------
    trait
        Its `factors` hold `settings.columns`.
    groups
        A label for each row of the cohort, as from `find_duplicates` or `join_groups`. Samples
        with one label stay on one side.
    samples
        `cohort.samples`, needed only to read lists of ids.

    Returns
    -------
    list of Fold
        One split, or folds whose test sets cover each sample once.
    """
    rows, rng = trait.samples, np.random.default_rng(seed)
    units = np.arange(rows.size) if groups is None else pd.factorize(np.asarray(groups)[rows])[0]
    if settings.fold_column:
        return _folds(rows, _given_folds(trait, settings.fold_column, units))
    whole = _with_column(trait, units, settings.group) if settings.group else units
    cases = _cases(trait, rows)
    if settings.test_ids:
        if samples is None:
            raise InputError("A split from lists of ids needs the cohort's table of samples.")
        sides = _listed_sides(settings, samples, rows, units)
        if not (settings.train_ids or settings.tune_ids):
            rest = sides == _TRAIN
            n_tune = _count(settings.tune_size, int(rest.sum()))
            sizes = _sizes(int(rest.sum()), n_tune)
            sides[rest] = _deal(pd.factorize(whole[rest])[0], cases[rest], sizes, rng)
        return [_one_split(rows, sides)]
    if settings.test_size:
        held_out = (_count(size, rows.size) for size in (settings.tune_size, settings.test_size))
        return [_one_split(rows, _deal(whole, cases, _sizes(rows.size, *held_out), rng))]
    return _random_folds(rows, whole, cases, settings, rng)


def nested_halves(trait: Trait, rows: Integers, seed: int, depth: int = 4) -> list[list[Integers]]:
    """Divide `rows` into 1, 2, 4, ... `2**depth` disjoint parts with equal shares of cases.

    Part `i` of one level is the union of parts `i` and `i + len(level)` of the next.
    """
    shuffled = np.random.default_rng(seed).permutation(rows)
    order = shuffled[np.argsort(_cases(trait, shuffled), kind="stable")]
    return [[np.sort(order[i :: 2**level]) for i in range(2**level)] for level in range(depth + 1)]


def join_groups(*labels: Array) -> Integers:
    """The smallest groups that keep whole every group of each labelling."""
    size = len(labels[0])
    leaders = np.concatenate([_first_of_kind(own) for own in labels])
    return connect(size, np.tile(np.arange(size), len(labels)), leaders)


def _first_of_kind(labels: Array) -> Integers:
    codes = pd.factorize(np.asarray(labels), use_na_sentinel=False)[0]
    return np.unique(codes, return_index=True)[1][codes]


def _cases(trait: Trait, rows: Integers) -> Flags:
    return np.isin(rows, trait.rows[(trait.values == 1) & trait.binary])


def _column(trait: Trait, name: str) -> Array:
    if name not in trait.factors:
        raise InputError(f"The split needs the column {name!r} among the trait's factors.")
    return np.asarray(trait.factors[name])


def _with_column(trait: Trait, units: Integers, name: str) -> Integers:
    """Merge units that share a value of the column in any record."""
    _, first_records, owners = np.unique(trait.rows, return_index=True, return_inverse=True)
    return join_groups(units[owners], _column(trait, name))[first_records]


def _random_folds(
    rows: Integers, units: Integers, cases: Flags, settings: Split, rng: np.random.Generator
) -> list[Fold]:
    n_units = int(units.max()) + 1
    if n_units < (settings.folds or 2):
        raise InputError(
            f"{settings.folds or 2} folds need as many independent groups, but the {rows.size:,} "
            f"samples form {n_units:,} once duplicates, groups and each person's records are "
            "kept together. Use fewer folds or a finer --group."
        )
    if settings.leave_one_out:
        return _folds(rows, units)
    held_out = int(_HELD_OUT_SHARE * rows.size)
    if not settings.folds and held_out >= MIN_HELD_OUT:
        sides = _deal(units, cases, _sizes(rows.size, held_out, held_out), rng)
        if np.bincount(sides, minlength=3).min() >= MIN_HELD_OUT:
            return [_one_split(rows, sides)]
    n_folds = settings.folds or min(_DEFAULT_FOLDS, n_units)
    return _folds(rows, _deal(units, cases, np.full(n_folds, rows.size / n_folds), rng))


def _count(size: float | None, total: int) -> int:
    size = _HELD_OUT_SHARE if size is None else size
    return round(size if size >= 1 else size * total)


def _sizes(total: int, *held_out: int) -> Floats:
    if sum(held_out) >= total:
        raise InputError(
            f"Holding out {sum(held_out):,} of {total:,} samples leaves none for training. "
            "Lower --test-size or --tune-size."
        )
    return np.array([total - sum(held_out), *held_out], float)


def _deal(units: Integers, cases: Flags, sizes: Floats, rng: np.random.Generator) -> Integers:
    """Give each sample a part, keeping units whole and sizes and case shares near their aims."""
    members = np.column_stack([np.bincount(units, ~cases), np.bincount(units, cases)])
    unit_sizes, totals = members.sum(axis=1), np.maximum(members.sum(axis=0), 1)
    shares, open_parts = sizes / sizes.sum(), np.flatnonzero(sizes)
    parts, loads = np.empty(len(members), np.int64), np.zeros((sizes.size, 2))

    # Large units go first, each where it raises the squared relative loads least.
    large = unit_sizes > max(1, sizes[open_parts].min() / 100)
    jittered = unit_sizes * rng.uniform(0.5, 1, unit_sizes.size)
    for unit in np.flatnonzero(large)[np.argsort(-jittered[large])]:
        own = members[unit] / totals
        costs = (loads[open_parts] / totals + own / 2) @ own / shares[open_parts]
        parts[unit] = open_parts[costs.argmin()]
        loads[parts[unit]] += members[unit]

    # Small ones fill what is left: first of the cases, then of the places.
    for with_cases, counted in ((True, [0, 1]), (False, [1, 1])):
        own = rng.permutation(np.flatnonzero(~large & ((members[:, 1] > 0) == with_cases)))
        if own.size:
            weights = members[own] @ counted
            room = np.maximum(shares * (members @ counted).sum() - loads @ counted, 0).cumsum()
            middles = (weights.cumsum() - weights / 2) / weights.sum()
            parts[own] = np.searchsorted(room / room[-1], middles)
            np.add.at(loads, parts[own], members[own])
    return parts[units]


def _listed_sides(settings: Split, samples: pd.DataFrame, rows: Integers, units: Array) -> Integers:
    sides = np.full(rows.size, _UNUSED)
    paths = (settings.train_ids, settings.tune_ids, settings.test_ids)
    for side, path in enumerate(paths):
        listed = read_samples(path, samples)[rows] if path else np.zeros(rows.size, bool)
        twice = np.flatnonzero(listed & (sides != _UNUSED))
        if twice.size:
            raise InputError(
                f"{twice.size:,} samples of {path}, such as {samples['IID'].iloc[rows[twice[0]]]}, "
                f"are also in {paths[sides[twice[0]]]}. List each sample once."
            )
        sides[listed] = side
    if not settings.train_ids:
        sides[sides == _UNUSED] = _TRAIN
    return np.where(sides == _UNUSED, _UNUSED, _reunite(sides, units))


def _given_folds(trait: Trait, name: str, units: Integers) -> Integers:
    labels = pd.Series(_column(trait, name))
    numbers = pd.to_numeric(labels, errors="coerce")
    codes = pd.factorize(numbers if numbers.notna().all() else labels, sort=True)[0]
    _, first_records, owners = np.unique(trait.rows, return_index=True, return_inverse=True)
    folds = _reunite(codes, units[owners])[first_records]
    if np.unique(folds).size < 2:
        raise InputError(
            f"The column {name!r} leaves one fold once duplicates and each person's records are "
            "kept together. Give each person one of at least two values."
        )
    return folds


def _reunite(sides: Integers, units: Integers) -> Integers:
    """Move each unit that a given split divides to the last of its sides."""
    last = np.full(units.max() + 1, _UNUSED)
    np.maximum.at(last, units, sides)
    if moved := np.count_nonzero((last[units] != sides) & (sides != _UNUSED)):
        log.warning(
            f"The given split separates duplicates or a person's records; {moved:,} were moved "
            "to join the others."
        )
    return last[units]


def _one_split(rows: Integers, sides: Integers) -> Fold:
    fold = Fold(*(rows[sides == side] for side in (_TRAIN, _TUNE, _TEST)))
    if not (fold.train.size and fold.test.size):
        raise InputError(
            f"The split leaves {fold.train.size:,} training and {fold.test.size:,} test samples "
            "with a record. Check its sizes, groups or lists of ids."
        )
    return fold


def _folds(rows: Integers, labels: Integers) -> list[Fold]:
    names = np.unique(labels)
    require_memory(rows.nbytes * names.size, f"Listing {names.size:,} folds")
    return [Fold(rows[labels != own], rows[:0], rows[labels == own]) for own in names]
