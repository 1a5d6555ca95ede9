"""A fitted predictor: all that scoring needs, and nothing about the people who trained it."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import Cohort
from wgr.io.align import align_covariates
from wgr.io.cohorts import as_cohort
from wgr.io.output import open_output
from wgr.prediction import storage
from wgr.prediction.scoring import MatchedScore, genetic_intervals, genetic_values, match_scores
from wgr.regression.covariates import Encoding
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError
from wgr.settings.inputs import Job
from wgr.settings.predict import Scoring

log = logging.getLogger(__name__)


def as_target(genotypes: Any, scores: Iterable[pd.DataFrame]) -> Cohort:
    """The cohort to score. Bare columns are named by place, so a lost one would shift the rest."""
    cohort = as_cohort(genotypes)
    bare = isinstance(genotypes, np.ndarray)
    if bare and not all(own["id"].isin(cohort.variants["id"]).all() for own in scores):
        raise InputError(
            f"The array's {cohort.shape[1]:,} columns have no names, and are not those of the "
            "array that trained the model. Give the same columns, or a cohort that names them."
        )
    return cohort


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Variant effects and covariate coefficients that predict one trait."""

    trait: str
    effects: pd.DataFrame
    """`matching.identify_variants(cohort)`, with the effect allele's training `frequency` and its
    `effect` per copy in trait units; optionally `sd`, `pip` and `set`."""
    encoding: Encoding = field(default_factory=Encoding)
    coefficients: Floats = field(default_factory=lambda: np.zeros(1))
    """One for each of `encoding.names`. The intercept goes with uncentred genotypes."""
    levels: tuple[str, str] | None = None
    """Control and case, for a binary trait."""
    probit_scale: float = 1.0
    """`probability = Phi(predicted / probit_scale)`."""
    odds_ratio: float | None = None
    """Multiplies the odds of `probability`, to correct for an ascertained sample."""
    draws: Floats | None = None
    """Posterior draws of the effects, float32, (n_draws, n_variants)."""
    provenance: dict[str, Any] = field(default_factory=dict)
    """How it was fitted, such as `prior`, `n_samples`, `h2` and `converged`."""

    def __post_init__(self) -> None:
        if absent := [name for name in storage.REQUIRED_COLUMNS if name not in self.effects]:
            raise InputError(f"The model's effects lack the columns {', '.join(absent)}.")
        frequencies, effects = self.effects[["frequency", "effect"]].to_numpy(float).T
        if (wrong := ~(np.isfinite(effects) & (np.abs(frequencies - 0.5) <= 0.5))).any():
            row = int(np.argmax(wrong))
            raise InputError(
                f"The model's variant {self.effects['id'].iloc[row]} has the effect {effects[row]} "
                f"and frequency {frequencies[row]}. It needs a number, and one from 0 to 1."
            )
        if np.shape(self.coefficients) != (len(self.encoding.names),):
            raise InputError(
                f"The model has {np.size(self.coefficients)} coefficients "
                f"for {len(self.encoding.names)} terms."
            )
        if self.draws is not None and self.draws.shape[1:] != effects.shape:
            raise InputError(
                f"The model has {effects.size:,} variants, but draws of shape {self.draws.shape}."
            )

    @property
    def converged(self) -> bool:
        """False only if the fit said so."""
        said = self.provenance.get("converged")
        return said is None or bool(said)

    def __repr__(self) -> str:
        return (
            f"Model({self.trait!r}, {len(self.effects):,} variants, "
            f"covariates {self.encoding.columns}{'' if self.converged else ', not converged'})"
        )

    def predict(
        self,
        cohort: Any,
        covariates: Any = None,
        *,
        min_match: float = Scoring().min_match,
        threads: int | None = None,
    ) -> pd.DataFrame:
        """Predict the trait. Each person's result depends on their own data alone.

        Parameters
        ----------
        cohort
            People genotyped on any array that shares most of the model's variants.
        covariates
            Indexed by id, or with a row for each sample in order. NaN gives a NaN prediction.
        min_match
            Stop unless this share of the variants, and of their weight, is in the cohort.
        threads
            The most threads to use. Default: every core.

        Returns
        -------
        DataFrame
            `FID`, `IID` and `genetic`; `genetic_low` and `genetic_high` if the model has draws;
            `predicted` if it needs no covariates or they are given, and then `probability` too
            for a binary trait.
        """
        cohort, settings = as_target(cohort, [self.effects]), Scoring(min_match=min_match)
        table = align_covariates(cohort.samples, covariates if self.encoding.columns else None)
        with Job(threads=threads).resources():
            (score,) = match_scores(cohort, {self.trait: self.effects}, settings)
            (genetic,) = genetic_values(cohort, [score])
            columns = self.complete(cohort, score, genetic, table)
        return cohort.samples[["FID", "IID"]].assign(**columns)

    def complete(
        self, cohort: Cohort, score: MatchedScore, genetic: Floats, covariates: pd.DataFrame | None
    ) -> dict[str, Floats]:
        """The columns of `predict`, given the genetic values and aligned covariates."""
        if not self.converged:
            log.warning("%s: %s", score.name, storage.NOT_CONVERGED)
        columns = {"genetic": genetic}
        if self.draws is not None:
            low, high = genetic_intervals(cohort, score, self.draws).T
            columns |= {"genetic_low": low, "genetic_high": high}
        if covariates is None and self.encoding.columns:
            needed = ", ".join(self.encoding.columns)
            log.info("%s: only genetic values, for want of the covariates %s.", score.name, needed)
            return columns
        table = cohort.samples[[]] if covariates is None else covariates
        fixed = (self.encoding.design(table) * self.coefficients).sum(axis=1)
        columns["predicted"] = fixed + genetic
        if self.levels is not None:
            columns["probability"] = self.probability(columns["predicted"])
        return columns

    def probability(self, predicted: Floats) -> Floats:
        """The chance of being a case, given the linear predictor."""
        from scipy.special import ndtr

        z = predicted / self.probit_scale
        case = ndtr(z) * (self.odds_ratio or 1.0)
        return case / (case + ndtr(-z))

    def write(self, folder: str | Path) -> None:
        """Write `model.json`, `effects.tsv`, `score.txt.gz` and any draws into `folder`."""
        description = storage.Description(
            trait=self.trait,
            n_variants=len(self.effects),
            n_draws=0 if self.draws is None else len(self.draws),
            converged=self.converged,
            encoding=self.encoding,
            coefficients=np.asarray(self.coefficients).tolist(),
            levels=self.levels,
            probit_scale=self.probit_scale,
            odds_ratio=self.odds_ratio,
            provenance=self.provenance,
        )
        storage.write_model(Path(folder), description, self.effects, self.draws)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Like `write`, but the files appear whole or not at all."""
        with open_output(Path(folder), "model", overwrite=overwrite) as output:
            self.write(output.staging)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read and validate a model's folder, or the results folder that holds it."""
        description, effects, draws = storage.read_model(Path(folder))
        try:
            return cls(
                trait=description.trait,
                effects=effects,
                encoding=description.encoding,
                coefficients=np.array(description.coefficients),
                levels=description.levels,
                probit_scale=description.probit_scale,
                odds_ratio=description.odds_ratio,
                draws=draws,
                provenance=description.provenance
                | ({} if description.converged else {"converged": False}),
            )
        except InputError as mistake:
            raise InputError(f"{folder} is damaged. {mistake}") from None
