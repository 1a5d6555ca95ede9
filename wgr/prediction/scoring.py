"""Apply tables of weights to a cohort, accounting for every variant."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import VARIANT_COLUMNS, Cohort
from wgr.prediction.alleles import count_earlier
from wgr.prediction.matching import Matches, identify_variants, match_variants
from wgr.prediction.sums import Additive, additive_sums, expected_weights, genotype_sums
from wgr.runtime.arrays import Flags, Floats
from wgr.runtime.errors import InputError
from wgr.runtime.memory import memory_limit
from wgr.runtime.threads import slices, thread_budget
from wgr.settings.predict import Scoring

log = logging.getLogger(__name__)

_GENOTYPE_WEIGHTS = ["weight_0", "weight_1", "weight_2"]


@dataclass(frozen=True, eq=False)
class MatchedScore:
    """A table of weights, located in one cohort."""

    name: str
    variants: pd.DataFrame
    matches: Matches
    weights: Floats
    """(n_variants, 3): what 0, 1 and 2 effect alleles add."""
    frequencies: Floats
    """Of the effect allele; NaN where the score gives none."""

    @property
    def influence(self) -> Floats:
        """Each variant's share of the score's variance, were the variants independent."""
        p = np.where(np.isnan(self.frequencies), 0.5, np.clip(self.frequencies, 1e-4, 1 - 1e-4))
        relative = self.weights / (np.abs(self.weights).max(initial=0) or 1)
        variance = expected_weights((relative - expected_weights(relative, p)[:, None]) ** 2, p)
        return variance / (variance.sum() or 1)

    def summary(self) -> pd.DataFrame:
        """The variants, and the share of the weight, of each kind of match and loss."""
        found, influence = self.matches.found, self.influence
        kinds = {"total": np.ones_like(found), "matched": found, **self.matches.kinds}
        kinds |= {"lost": ~found, **self.matches.losses}
        rows = [(self.name, kind, own.sum(), influence[own].sum()) for kind, own in kinds.items()]
        return pd.DataFrame(rows, columns=["score", "kind", "variants", "weight_share"])

    def omissions(self) -> pd.DataFrame:
        """The lost variants, the weightiest first."""
        lost = ~self.matches.found
        reasons = [own[lost] for own in self.matches.losses.values()]
        table = self.variants.loc[lost, ["chromosome", "position", "id", "effect_allele"]].assign(
            reason=np.select(reasons, list(self.matches.losses), ""),
            weight_share=self.influence[lost],
        )
        table.insert(0, "score", self.name)
        return table.sort_values("weight_share", ascending=False, kind="stable", ignore_index=True)


def match_scores(
    cohort: Cohort, scores: Mapping[str, pd.DataFrame], settings: Scoring = Scoring()
) -> list[MatchedScore]:
    """Locate each score's variants in a cohort, and stop if too much of one is lost.

    Parameters
    ----------
    cohort
        The people to score.
    scores
        By name, tables of variants with an `effect` for each copy of `effect_allele`. Optional
        columns: `frequency`; `weight_0`, `weight_1` and `weight_2`, which replace `effect` where
        given; and `unsupported`, true for rows that are not a single variant.
    settings
        How much loss is too much.
    """
    whole = np.array_equal(cohort.variant_rows, np.arange(len(cohort.all_variants)))
    target = cohort.variants if whole else identify_variants(cohort)
    matched = [_match(name, variants, target) for name, variants in scores.items()]
    for score in matched:
        _check_losses(score, settings.min_match)
    return matched


def _match(name: str, variants: pd.DataFrame, target: pd.DataFrame) -> MatchedScore:
    def column(label: str) -> Floats:
        return variants.reindex(columns=[label])[label].to_numpy(float)

    if absent := [own for own in [*VARIANT_COLUMNS, "effect"] if own not in variants]:
        raise InputError(f"The score {name} lacks the columns {', '.join(absent)}.")
    if (wrong := ~(np.abs(column("effect")) < 1e150)).any():
        first = variants[wrong].iloc[0]
        raise InputError(f"{name}: {first['id']} has the effect {first['effect']}. Correct it.")
    weights = column("effect")[:, None] * np.arange(3)
    if _GENOTYPE_WEIGHTS[0] in variants:
        given = variants[_GENOTYPE_WEIGHTS].to_numpy(float)
        weights = np.where(np.isnan(given), weights, given)
    unsupported = column("unsupported") == 1
    sought = variants
    if unsupported.any():
        sought = variants.assign(
            id=variants["id"].mask(unsupported, "."), position=variants["position"] * ~unsupported
        )
    matches = match_variants(sought, target)
    losses = {reason: own & ~unsupported for reason, own in matches.losses.items()}
    losses["haplotype_or_interaction"] = unsupported
    rows = np.where(unsupported, -1, matches.rows)
    matches = Matches(rows, matches.swapped, matches.kinds, losses)
    frequencies = np.where(unsupported, np.nan, column("frequency"))
    return MatchedScore(name, variants, matches, weights, frequencies)


def _check_losses(score: MatchedScore, least: float) -> None:
    found, weighty = score.matches.found, score.weights.any(axis=1)
    if found.all():
        log.info("%s: all %s variants match.", score.name, f"{found.size:,}")
        return
    lost_variants = np.sum(weighty & ~found) / max(weighty.sum(), 1)
    omissions = score.omissions()
    lost_weight = omissions["weight_share"].sum()
    reasons = omissions["reason"].value_counts().items()
    largest = [
        f"{row.id if row.id != '.' else _locate(row)} ({row.weight_share:.1%})"
        for row in omissions.head(5).itertuples()
    ]
    account = (
        f"{score.name}: {found.sum():,} of {found.size:,} variants match the cohort; "
        f"{lost_variants:.1%} of the variants and {lost_weight:.1%} of the weight are lost "
        f"({', '.join(f'{count:,} ' + reason.replace('_', ' ') for reason, count in reasons)}). "
        f"Largest omissions: {', '.join(largest)}."
    )
    if not found.any() or max(lost_variants, lost_weight) > 1 - least + 1e-12:
        advice = " To accept the loss, lower --min-match." if found.any() else ""
        raise InputError(f"{account} Check that both use the same genome build.{advice}")
    log.warning("%s", account)


def _locate(row: pd.Series) -> str:
    return f"{row.chromosome}:{row.position}" if row.position else row.effect_allele


def genetic_values(
    cohort: Cohort, scores: list[MatchedScore], reference: pd.DataFrame | None = None
) -> list[Floats]:
    """Each score's sum of weight x copies, all from one pass over the genotypes.

    A missing call or lost variant adds its expected weight at the score's frequency. Without
    one, a missing call takes the frequency in `reference` (variants with a `frequency`) or else
    the cohort's, and a lost variant adds nothing.
    """
    fallback = _reference_means(cohort, reference)
    terms, rests = [], []
    for score in scores:
        matches = score.matches
        weights = np.where(matches.swapped[:, None], score.weights[:, ::-1], score.weights)
        used = matches.found & weights.any(axis=1)
        means = np.where(np.isnan(score.frequencies), fallback[matches.rows], _target_means(score))
        if unknown := np.count_nonzero(np.isnan(means[used])):
            log.warning(
                "%s gives no frequency for %s variants, so their missing calls take this cohort's "
                "and depend on who is scored. Give --read-freq to fix them.",
                score.name,
                f"{unknown:,}",
            )
        slopes = (weights[:, 2] - weights[:, 0]) / 2
        packed = used & (weights[:, 0] + slopes == weights[:, 1])
        packed &= count_earlier(np.where(packed, matches.rows, -1)) == 0
        order = _in_cohort_order(matches, packed)
        terms.append(Additive(matches.rows[order], slopes[order, None], means[order]))
        rest, lost = used & ~packed, ~matches.found
        rests.append(
            genotype_sums(cohort, matches.rows[rest], weights[rest], means[rest])
            + weights[packed, 0].sum()
            + np.nansum(expected_weights(score.weights[lost], score.frequencies[lost]))
        )
    sums = additive_sums(cohort, terms)
    return [own[:, 0] + rest for own, rest in zip(sums, rests, strict=True)]


def genetic_intervals(cohort: Cohort, score: MatchedScore, draws: Floats) -> Floats:
    """95% intervals, (n_samples, 2), from draws of the effects, (n_draws, n_variants).

    Genotypes are centred first: the intercept absorbs each draw's mean, which is no one's
    uncertainty.
    """
    matches = score.matches
    order = _in_cohort_order(matches, matches.found)
    rows, firsts = np.unique(matches.rows[order], return_index=True)
    weights = np.add.reduceat(draws.T[order] * np.float32(matches.signs[order, None]), firsts)
    term = Additive(rows, weights, _target_means(score)[order[firsts]])
    shift = np.sum(2 * score.frequencies * score.weights[:, 1])
    shift -= np.einsum("j,jk->k", term.means, weights)
    block = max(1024, memory_limit() // 4 // (32 * len(draws) * thread_budget()))
    parts = [
        np.quantile(additive_sums(cohort[samples], [term])[0] + shift, [0.025, 0.975], axis=1).T
        for samples in slices(len(cohort), block)
    ]
    return np.concatenate(parts)


def _in_cohort_order(matches: Matches, chosen: Flags) -> np.ndarray:
    return np.flatnonzero(chosen)[np.argsort(matches.rows[chosen], kind="stable")]


def _target_means(score: MatchedScore) -> Floats:
    return 2 * np.where(score.matches.swapped, 1 - score.frequencies, score.frequencies)


def _reference_means(cohort: Cohort, reference: pd.DataFrame | None) -> Floats:
    means = np.full(cohort.shape[1], np.nan)
    if reference is not None:
        matches = match_variants(reference, cohort.variants)
        if not matches.found.any():
            raise InputError(
                f"None of the {len(reference):,} variants with a reference frequency is in the "
                "cohort. Check that both use the same ids or genome build."
            )
        given = reference["frequency"].to_numpy(float)
        counted = np.where(matches.swapped, 1 - given, given)
        means[matches.rows[matches.found]] = 2 * counted[matches.found]
    return means
