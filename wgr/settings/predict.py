"""Settings of `wgr predict`."""

from pathlib import Path

from cyclopts import Parameter

from wgr.settings.base import Fraction, MinusNine, Portion, Settings, heading


@Parameter(group=heading("Scores"))
class ScoreFiles(Settings):
    model: tuple[Path, ...] = ()
    """A saved model's folder. Repeat it for several."""
    score: tuple[Path, ...] = ()
    """A PGS Catalog file, PLINK score file or summary statistics. Repeat it for several."""
    read_freq: Path | None = None
    """Allele frequencies (PLINK's .afreq or .frq), for scores that give none."""
    covar: Path | None = None
    """Table of the models' covariates. Default: the phenotype file."""
    pheno: Path | None = None
    """Table of phenotypes, read only for the models' covariates."""
    minus_nine: MinusNine = None
    """What -9 means in a covariate. Default: missing, but stop if other values lie near it."""


@Parameter(group=heading("Scores"))
class Scoring(Settings):
    min_match: Fraction = 0.5
    """Stop unless this share of a score's variants, and of its weight, is in the cohort."""
    p_threshold: Portion | None = None
    """Use only the variants of summary statistics whose p-value is at most this."""
