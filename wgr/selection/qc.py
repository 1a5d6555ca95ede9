"""Filters on samples and on variants, with an account of what each removed."""

import logging
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.packed import Counts
from wgr.io.relationships import read_relationships
from wgr.io.trait import Trait
from wgr.runtime.arrays import Array, Flags, Integers
from wgr.runtime.errors import InputError
from wgr.selection.components import principal_components
from wgr.selection.frequencies import hardy_weinberg, inbreeding, minor_frequencies, tally_samples
from wgr.selection.graph import Pairs
from wgr.selection.relationships import related_pairs, unrelated
from wgr.selection.subsample import autosomal, on_chromosomes
from wgr.settings.qc import Qc

log = logging.getLogger(__name__)

_OUTLIER_COMPONENTS = 2
_MALE_BELOW, _FEMALE_ABOVE = 0.5, 0.8
"""Inbreeding on X that contradicts each sex. It is near 1 in males and 0 in outbred females."""


@dataclass(eq=False)
class Filtered:
    """The samples or variants of a cohort, and the filter that removed each."""

    kind: str
    reasons: Array
    """For each row, the first filter that it failed, or an empty string."""
    rows: Integers
    """The rows that passed, in increasing order."""
    steps: list[tuple[str, str, str, int, int]] = field(default_factory=list)

    @classmethod
    def start(cls, kind: str, size: int) -> "Filtered":
        return cls(kind, np.full(size, "", object), np.arange(size))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each filter, in the order applied."""
        table = pd.DataFrame(self.steps, columns=["kind", "filter", "rule", "removed", "remaining"])
        return table.astype({"removed": int, "remaining": int})

    def remove(self, name: str, rule: str, failed: Flags, confirmed: bool) -> None:
        """Drop the remaining rows that are flagged in `failed`."""
        count, before = int(failed.sum()), self.rows.size
        account = f"The filter {name} ({rule}) removes {count:,} of {before:,} {self.kind}"
        if count == before:
            raise InputError(f"{account}, which leaves nothing to analyse.")
        if 2 * count > before and not confirmed:
            raise InputError(f"{account}. Relax it, or add --confirm-loss if that is intended.")
        if count:
            log.info(f"{account}.")
        self.reasons[self.rows[failed]] = name
        self.rows = self.rows[~failed]
        self.steps.append((self.kind, name, rule, count, self.rows.size))


def filter_variants(cohort: Cohort, settings: Qc = Qc(), counts: Counts | None = None) -> Filtered:
    """Apply the variant filters, judging by these samples alone.

    Pass `counts` if they are at hand, to save a pass over the genotypes.
    """
    counts, confirmed = counts or cohort.counts(), settings.confirm_loss
    out = Filtered.start("variants", cohort.shape[1])
    # These two lose no information, so they need no confirmation however many they remove.
    out.remove("uncalled", "missing in every sample", counts.called == 0, True)
    out.remove("constant", "one genotype in every sample", ~counts.varies[out.rows], True)
    if settings.geno is not None:
        failed = counts.table[out.rows, 3] / len(cohort) > settings.geno
        out.remove("geno", f"share of missing calls above {settings.geno:g}", failed, confirmed)
    if settings.hwe is not None:
        failed = hardy_weinberg(Counts(counts.table[out.rows])) < settings.hwe
        failed &= autosomal(cohort.variants, settings.x_chromosome)[out.rows]
        out.remove("hwe", f"Hardy-Weinberg p-value below {settings.hwe:g}", failed, confirmed)
    if settings.maf is not None:
        failed = minor_frequencies(counts)[out.rows] < settings.maf
        out.remove("maf", f"minor allele frequency below {settings.maf:g}", failed, confirmed)
    return out


def filter_samples(
    cohort: Cohort,
    settings: Qc = Qc(),
    trait: Trait | None = None,
    seed: int = 0,
    missing_calls: Integers | None = None,
) -> Filtered:
    """Apply the sample filters. They define the cohort, so they come before any split.

    With default settings nothing is read or removed. Among relatives, samples with a record of
    `trait` are kept first. Pass each sample's `missing_calls` if they are at hand.
    """
    out, confirmed = Filtered.start("samples", len(cohort)), settings.confirm_loss
    if settings.trait_min is not None or settings.trait_max is not None:
        rule, rows = _out_of_range(settings, trait)
        out.remove("trait-range", rule, np.isin(out.rows, rows), confirmed)
    if settings.mind is not None:
        missing_calls = tally_samples(cohort)[0] if missing_calls is None else missing_calls
        failed = missing_calls[out.rows] / cohort.shape[1] > settings.mind
        out.remove("mind", f"share of missing calls above {settings.mind:g}", failed, confirmed)
    if settings.check_sex:
        failed = _contradicts_sex(cohort[out.rows], settings.x_chromosome)
        out.remove("check-sex", "X chromosome contradicts the stated sex", failed, confirmed)
    if settings.pc_outliers is not None:
        panel = _clean_autosomes(cohort[out.rows], settings)
        scores = principal_components(panel, settings.pcs or _OUTLIER_COMPONENTS, seed).scores
        rule = f"over {settings.pc_outliers:g} SD out on one of {scores.shape[1]} components"
        out.remove("pc-outliers", rule, abs(scores).max(axis=1) > settings.pc_outliers, confirmed)
    if settings.max_relatedness is not None:
        pairs = _relatives(cohort[out.rows], settings, settings.max_relatedness)
        recorded = np.isin(out.rows, trait.rows if trait else [])
        rule = f"relationship above {settings.max_relatedness:g}"
        out.remove("max-relatedness", rule, ~unrelated(pairs, recorded), confirmed)
    return out


def autosomes_among(rows: Integers, cohort: Cohort, settings: Qc) -> Integers:
    """The variants of `rows` that can show ancestry without showing sex."""
    return rows[autosomal(cohort.variants, settings.x_chromosome)[rows]]


def _out_of_range(settings: Qc, trait: Trait | None) -> tuple[str, Integers]:
    if trait is None:
        raise InputError("--trait-min and --trait-max need a trait: give --pheno and --trait.")
    low = -np.inf if settings.trait_min is None else settings.trait_min
    high = np.inf if settings.trait_max is None else settings.trait_max
    outside = (trait.values < low) | (trait.values > high)
    return f"{trait.name} outside {low:g} to {high:g}", trait.rows[outside]


def _contradicts_sex(cohort: Cohort, x_chromosome: str) -> Flags:
    on_x = on_chromosomes(cohort.variants, x_chromosome)
    if not on_x.any():
        raise InputError(
            f"--check-sex found no variant on chromosome {x_chromosome}. "
            "Name its label with --x-chromosome."
        )
    stated = np.asarray(cohort.samples.get("sex", 0))
    male, female = stated == 1, stated == 2
    if not (male | female).any():
        raise InputError("--check-sex needs 1 (male) or 2 (female) in the fam file's fifth column.")
    found = inbreeding(cohort[:, on_x])
    return (male & (found < _MALE_BELOW)) | (female & (found > _FEMALE_ABOVE))


def _clean_autosomes(cohort: Cohort, settings: Qc) -> Cohort:
    """Rare and badly called variants would make false outliers and relatives."""
    return cohort[:, autosomes_among(filter_variants(cohort, settings).rows, cohort, settings)]


def _relatives(cohort: Cohort, settings: Qc, threshold: float) -> Pairs:
    if settings.grm is None:
        return related_pairs(_clean_autosomes(cohort, settings), threshold)
    return Pairs(*read_relationships(settings.grm, cohort.samples, threshold))
