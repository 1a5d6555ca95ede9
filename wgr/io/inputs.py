"""Load what the shared options name: the cohort, the trait and its covariates."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import Cohort
from wgr.io.coding import Origin, code_trait
from wgr.io.columns import as_labels, label_column, near_duplicates, numeric_column, typed_column
from wgr.io.filesets import find_filesets
from wgr.io.lists import read_samples, read_variants
from wgr.io.people import PeopleFile
from wgr.io.plink import read_plink
from wgr.io.records import Records, complete_trait
from wgr.io.sources import Sources
from wgr.io.text import some
from wgr.io.trait import Trait
from wgr.runtime.arrays import Array
from wgr.runtime.errors import InputError
from wgr.settings.inputs import GenotypeFiles, TraitFiles

UNKNOWN = "unknown"
_FEW_LEVELS = 20
log = logging.getLogger(__name__)


def load_cohort(files: GenotypeFiles) -> Cohort:
    """Open the filesets and apply the lists of samples and variants. Both keep their order."""
    cohort = read_plink(*(bed for bed, _, _ in find_filesets(files.bfile)))
    samples = np.ones(cohort.shape[0], bool)
    variants = np.full(cohort.shape[1], files.extract is None)
    if files.keep:
        samples &= read_samples(files.keep, cohort.samples)
    if files.remove:
        samples &= ~read_samples(files.remove, cohort.samples, required=False)
    if files.extract:
        variants[read_variants(files.extract, cohort.variants)] = True
    if files.exclude:
        variants[read_variants(files.exclude, cohort.variants, required=False)] = False
    if not samples.any():
        raise InputError(f"No sample is left once those in {files.remove} are removed.")
    if not variants.any():
        raise InputError(f"No variant is left once those in {files.exclude} are excluded.")
    log.info("Genotypes: %s samples and %s variants.", f"{samples.sum():,}", f"{variants.sum():,}")
    return cohort if samples.all() and variants.all() else cohort[samples, variants]


def load_trait(
    samples: pd.DataFrame,
    files: TraitFiles,
    *,
    factors: Sequence[str] = (),
    subgroups: str | None = None,
    weights: str | None = None,
    repeated: bool = False,
) -> Trait:
    """Join one trait with `samples`. See `load_traits`."""
    trait, *others = load_traits(
        samples, files, factors=factors, subgroups=subgroups, weights=weights, repeated=repeated
    )
    if others:
        raise InputError(f"This analysis takes one trait, not {files.trait}. Run it once for each.")
    return trait


def load_traits(
    samples: pd.DataFrame,
    files: TraitFiles,
    *,
    factors: Sequence[str] = (),
    subgroups: str | None = None,
    weights: str | None = None,
    repeated: bool = False,
) -> list[Trait]:
    """Join each trait of `--trait A,B` with `samples`, keeping its own complete records.

    Parameters
    ----------
    samples
        `FID` and `IID`; from a fam file, also `sex` and `phenotype`.
    files
        Where the columns are, and how to read them.
    factors, weights
        Further columns: labels that are not covariates, and a weight for each record.
    subgroups
        One more column of labels, whose missing values lose no record: they are "unknown".
    repeated
        Allow several records a sample. Columns of the phenotype file then go with the record,
        and those of another file with the sample.
    """
    sources = Sources(samples, files)
    optional = [subgroups] if subgroups and subgroups not in factors else []
    factors = [*factors, *optional]
    extras = [*factors, *([weights] if weights else [])]
    traits = sources.trait_names(extras)
    covariates = sources.covariate_names([*traits, *extras])
    _check_roles(traits, covariates, sources.expand(files.categorical))
    labels = [*sources.expand(files.categorical), *(f for f in factors if f not in covariates)]
    labels.append("FID")
    wanted = _by_file(sources, [*covariates, *extras])

    text, rows = sources.read(sources.pheno, [*traits, *wanted.get(sources.pheno, [])])
    origin: Origin = "table" if files.pheno else "fam"
    coded = {
        name: code_trait(name, typed_column(text, name, files.minus_nine), files.trait_type, origin)
        for name in traits
    }
    own = _typed(text, wanted.pop(sources.pheno, []), files, labels, weights)
    own |= {name: values for name, (values, _) in coded.items()}
    records = Records.joined(sources.pheno.layout.path, rows, own)
    records = records if repeated else records.one_per_sample(samples)
    columns = {**records.columns, **_by_sample(sources, wanted, records.rows, labels, weights)}
    for name in covariates:
        if columns[name].dtype == object and name.lower() not in map(str.lower, labels):
            _check_levels(name, columns[name])
    groupings = {factor: as_labels(columns[factor]) for factor in factors}
    for name in optional:
        groupings[name][pd.isna(groupings[name])] = UNKNOWN
    return [
        complete_trait(
            name,
            records.rows,
            columns[name],
            {covariate: columns[covariate] for covariate in covariates},
            groupings,
            columns[weights] if weights else None,
            levels,
        )
        for name, (_, levels) in coded.items()
    ]


def load_covariates(samples: pd.DataFrame, files: TraitFiles, names: Sequence[str]) -> pd.DataFrame:
    """The covariates `names` with a row for each sample, and NaN where one is missing."""
    sources = Sources(samples, files)
    labels = [*sources.expand(files.categorical), "FID"]
    columns = _by_sample(sources, _by_file(sources, names), np.arange(len(samples)), labels)
    return pd.DataFrame({name: columns[name] for name in names}, range(len(samples)))


def _by_file(sources: Sources, names: Sequence[str]) -> dict[PeopleFile, list[str]]:
    wanted: dict[PeopleFile, list[str]] = {}
    for name in dict.fromkeys(names):
        wanted.setdefault(sources.holder(name), []).append(name)
    return wanted


def _by_sample(
    sources: Sources,
    wanted: Mapping[PeopleFile, list[str]],
    rows: Array,
    labels: Sequence[str],
    weights: str | None = None,
) -> dict[str, Array]:
    """The values of cohort `rows` in files that have one record a sample."""
    columns: dict[str, Array] = {}
    for file, names in wanted.items():
        text, own_rows = sources.read(file, names)
        typed = _typed(text, names, sources.files, labels, weights)
        columns |= Records.joined(file.layout.path, own_rows, typed).at(rows, sources.samples)
    return columns


def _typed(
    text: pd.DataFrame,
    names: Sequence[str],
    files: TraitFiles,
    labels: Sequence[str],
    weights: str | None,
) -> dict[str, Array]:
    lowered = {name.lower() for name in labels}
    advice = "If the column holds labels, name it in --categorical."

    def convert(name: str) -> Array:
        if name == weights:
            return numeric_column(text, name, files.minus_nine)
        if name.lower() in lowered:
            return label_column(text, name, files.minus_nine)
        return typed_column(text, name, files.minus_nine, advice)

    return {name: convert(name) for name in names}


def _check_roles(traits: list[str], covariates: list[str], categorical: list[str]) -> None:
    lowered = {name.lower() for name in covariates}
    for name in covariates:
        if name.lower() in {trait.lower() for trait in traits} | {"iid"}:
            raise InputError(f"{name} is the trait or the id. Take it out of --covar-names.")
    for name in categorical:
        if name.lower() not in lowered:
            raise InputError(f"--categorical names {name}, so add it to --covar-names.")


def _check_levels(name: str, labels: Array) -> None:
    """Dates, names, numbers with units and slips of the hand would each be fitted as a level."""
    present = labels[~pd.isna(labels)]
    levels = pd.unique(present)
    if len(levels) > max(_FEW_LEVELS, len(present) / 2):
        problem = f"{len(levels):,} different values in {len(present):,} records"
        problem += f" ({some(levels, 3)}). Turn it into plain numbers"
    elif alike := near_duplicates(levels):
        problem = f"both {alike[0]!r} and {alike[1]!r}. Spell them alike"
    else:
        return
    raise InputError(
        f"The covariate {name} is text with {problem}, or name it in --categorical if these are "
        "its levels."
    )
