"""How the chosen predictor fares elsewhere: in new families, in subgroups, in another cohort."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import Cohort
from wgr.io.trait import Trait
from wgr.prediction.accuracy import Moments, auc, to_liability_scale
from wgr.prediction.bootstrap import Bootstrap
from wgr.prediction.matching import identify_variants
from wgr.prediction.scoring import genetic_values, match_scores
from wgr.regression.covariates import Encoding
from wgr.regression.linear import fit_linear
from wgr.runtime.arrays import Array, Floats
from wgr.selection.splits import join_groups, split_samples
from wgr.selection.structure import genomic_clusters
from wgr.settings.split import Split
from wgr.study.comparison import N_REPLICATES, describe_cells, estimate
from wgr.study.design import Slot
from wgr.study.executor import Executor
from wgr.study.setup import Setup
from wgr.study.surface import Choice, Surface

_FEWEST_GROUPS, _FEWEST_IN_A_SUBGROUP, _MOST_SUBGROUPS = 3, 20, 50


def among_groups(surface: Surface, choice: Choice, executor: Executor) -> dict[str, Any] | None:
    """In a related cohort: R2 among relatives, in new groups, and from group means alone."""
    setup, split = surface.setup, surface.setup.settings.split
    if not (split.group or setup.structure.structured):
        return None
    source, groups = _groups(setup)
    whole = join_groups(groups, setup.duplicates)
    if (n_groups := np.unique(whole[setup.everyone.samples]).size) < _FEWEST_GROUPS:
        return None

    # A split that the user gave may part the groups or keep them whole, so it stands for neither.
    own = None if split.fold_column or split.test_ids else (surface, choice.genetic)
    apart, mixed = (own, None) if split.group else (None, own)
    apart = apart or _split_again(surface, choice, whole, executor)
    mixed = mixed or _split_again(surface, choice, setup.duplicates, executor)
    if not (apart and mixed):
        return None
    return {
        "source": source,
        "n_groups": n_groups,
        "with_relatives": _r2(*mixed),
        "new_groups": _r2(*apart),
        "group_means": _r2(mixed[0], _group_means(mixed[0], groups)),
    }


def _split_again(
    surface: Surface, choice: Choice, units: Array, executor: Executor
) -> tuple[Surface, Floats] | None:
    """The choice's test predictions in a random split that keeps these units whole."""
    setup, design = surface.setup, replace(surface.design, replicates=[1])
    folds = split_samples(setup.trait, units, Split(), setup.settings.job.seed)
    if min(fold.train.size for fold in folds) < setup.n_train / 4:
        return None  # One unit holds nearly everyone.
    other = Surface.measure(setup.with_folds(folds), design, [choice.slot], executor, "Other split")
    return other, other.choose([choice.slot]).genetic


def _groups(setup: Setup) -> tuple[str, Array]:
    """Their source, and a number for each row of the cohort. Those outside the study are alone."""
    everyone, column = setup.everyone, setup.settings.split.group
    groups = len(setup.trait) + np.arange(len(everyone.cohort))
    if column:
        groups[setup.trait.rows] = pd.factorize(setup.trait.factors[column])[0]
        return column, groups
    cohort = everyone.genotypes(setup.variants.rows)
    families, names = pd.factorize(cohort.samples["FID"])
    if _FEWEST_GROUPS <= len(names) <= len(cohort) / 2:  # FID is often a constant, or the IID.
        groups[everyone.samples] = families
        return "FID", groups
    groups[everyone.samples] = genomic_clusters(cohort, seed=setup.settings.job.seed)
    return "genomic clusters", groups


def _group_means(surface: Surface, groups: Array) -> Floats:
    predictions = []
    for fold in surface.folds:
        trait = fold.training.trait
        means = pd.Series(trait.values - fold.from_covariates(trait)).groupby(groups[trait.rows])
        predictions.append(means.mean().reindex(groups[fold.held_out.trait.rows], fill_value=0))
    return np.concatenate(predictions)[surface.tested]


def _r2(surface: Surface, predictions: Floats) -> dict[str, float]:
    r2 = surface.on_scale(surface.moments([predictions], N_REPLICATES).forward_r2[:, 0])
    return {name: float(value) for name, value in estimate(r2).items()}


def in_subgroups(surface: Surface, choice: Choice) -> pd.DataFrame | None:
    """The choice's accuracy in the test samples of each subgroup."""
    if not (column := surface.setup.settings.validation.subgroups):
        return None
    own = surface.tested
    labels = np.concatenate([fold.held_out.trait.factors[column] for fold in surface.folds])[own]
    records = (surface.rows[own], surface.values[own], surface.adjusted[own])
    return _by_group(surface.setup, labels, *records, choice.genetic[:, None]).drop(
        columns="column"
    )


def in_outside_cohort(
    surface: Surface, final: pd.DataFrame, cohort: Cohort, trait: Trait
) -> pd.DataFrame:
    """Accuracy of the `final` effects, and of each cell as the first fold trained it."""
    setup, fold, cells = surface.setup, surface.folds[0], surface.design.compared
    variants, tables = identify_variants(setup.everyone.cohort), {"final": final}
    for cell in cells:
        trained = {key: surface.results[Slot(cell)][0][key] for key in ("effect", "frequency")}
        name = f"{cell.model}, {cell.strategy}, {cell.top or 'all'} variants"
        tables[name] = variants.iloc[fold.task(Slot(cell)).variants].assign(**trained)
    cohort = cohort[trait.samples]
    scores = np.column_stack(genetic_values(cohort, match_scores(cohort, tables)))
    scores = scores[np.searchsorted(trait.samples, trait.rows)]

    # Another cohort has its own mean, and its own effects of age and sex.
    trait = fold.sines.apply(fold.transform.apply(trait))
    design = Encoding.learn(trait.covariates).design(trait.covariates)
    adjusted = trait.values - design @ fit_linear(design, trait.values).coefficients
    groupings = [np.full(len(trait), "all")]
    if setup.settings.validation.subgroups in trait.factors:
        groupings.append(trait.factors[setup.settings.validation.subgroups].to_numpy())
    records = (trait.rows, trait.values, adjusted)
    table = pd.concat([_by_group(setup, labels, *records, scores) for labels in groupings])
    names = describe_cells(surface, [cells[0], *cells])
    names.loc[0] = ["final", "", len(final)]
    return names.join(table.set_index("column"), how="inner").reset_index(drop=True)


def _by_group(
    setup: Setup, labels: Array, rows: Array, values: Floats, adjusted: Floats, scores: Floats
) -> pd.DataFrame:
    """A row for each `group` and `column` of scores. Tiny groups could identify people."""
    tables = [pd.DataFrame(columns=["column", "group", "n", "r2", "low", "high"])]
    sizes = pd.Series(rows).groupby(labels).nunique().nlargest(_MOST_SUBGROUPS)
    for label, size in sizes[sizes >= _FEWEST_IN_A_SUBGROUP].items():
        own = labels == label
        bootstrap = Bootstrap.of(rows[own], N_REPLICATES, setup.settings.job.seed)
        moments = Moments.of(adjusted[own], scores[own], bootstrap)
        r2, extra = moments.forward_r2, {"slope": moments.slope[0]}
        if setup.trait.binary and 0 < (share := float(values[own].mean())) < 1:
            r2 = to_liability_scale(r2, setup.settings.records.prevalence or share, share)
            extra = estimate(auc(values[own], scores[own], bootstrap), "auc")
        named = {"column": np.arange(scores.shape[1]), "group": label, "n": size}
        tables.append(pd.DataFrame(named | estimate(r2) | extra))
    return pd.concat(tables[1:] or tables, ignore_index=True)
