"""Fit one Bayesian whole-genome regression."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from wgr.api.limits import limits
from wgr.api.result import Result
from wgr.api.terms import choose_priors, choose_sets
from wgr.io.align import as_trait
from wgr.io.cohorts import as_cohort
from wgr.io.fingerprint import fingerprint
from wgr.io.trait import Trait
from wgr.io.write import write_json, write_table
from wgr.prediction.model import Model
from wgr.runtime.device import Device
from wgr.sampler.chain import PERSON
from wgr.sampler.plan import Plan
from wgr.settings.fit import Records, Sampling, Sets
from wgr.settings.priors import Prior, PriorName, Variance
from wgr.study.fit import Fitted, fit_model
from wgr.study.loading import check_gpu_room
from wgr.study.specification import Specification
from wgr.study.summary import summarise_fit, summarise_trace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

_RANK_CAUTION = (
    "The sets come from a GWAS of these same samples, which inflates the heritability and the "
    "top sets' shares. Estimate heritability without --rank-sets."
)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Fitted, Result):
    """A fitted `model`, with its `trace`, `summary` and `fitted` values."""

    samples: pd.DataFrame
    trait: Trait
    cautions: tuple[str, ...] = ()
    """What the reader must know, beyond whether the chains converged."""

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """Each traced quantity's `mean`, `sd`, 95% interval, `ess` and `rhat`."""
        return summarise_trace(self.trace)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        summary = summarise_fit(self, self.parameters)
        cautions = list(self.cautions)
        if not summary["converged"]:
            cautions.append(
                f"The chains had not converged after {summary['iterations']:,} sweeps, so every "
                "figure is provisional. Allow more iterations."
            )
        if not summary["pip_reliable"]:
            cautions.append(
                "The chains disagree about the share of variants with an effect, so inclusion "
                "probabilities are unreliable. Run more iterations, or fix pi."
            )
        return summary | {"cautions": cautions}

    @cached_property
    def fitted(self) -> pd.DataFrame:
        """For each record: `genetic`, `predicted` (with covariates) and any `random` effects."""
        trait, model = self.trait, self.model
        genetic = self.genetic[np.searchsorted(trait.samples, trait.rows)]
        predicted = model.encoding.design(trait.covariates) @ model.coefficients + genetic
        table = self.samples[["FID", "IID"]].iloc[trait.rows].reset_index(drop=True)
        table = table.assign(genetic=genetic, predicted=predicted)
        if trait.binary:
            table["probability"] = model.probability(predicted)
        if self.random:
            table["random"] = sum(self.random[name][self._levels(name)[0]] for name in self.random)
        return table

    @property
    def random_effects(self) -> pd.DataFrame:
        """The posterior mean `effect` of each `level` of each random `factor`."""
        rows = [
            (name, level, effect)
            for name, effects in self.random.items()
            for level, effect in zip(self._levels(name)[1], effects, strict=True)
        ]
        return pd.DataFrame(rows, columns=["factor", "level", "effect"])

    def _levels(self, name: str) -> tuple[Any, Any]:
        if name != PERSON:
            return pd.factorize(self.trait.factors[name])
        codes, rows = pd.factorize(self.trait.rows)
        return codes, self.samples["IID"].to_numpy()[rows]

    def posterior(self) -> dict[str, np.ndarray]:
        """Each traced quantity as (chain, draw), which ArviZ's `convert_to_dataset` takes."""
        shape = (self.summary["chains"], -1)
        return {name: self.trace[name].to_numpy().reshape(shape) for name in self.parameters.index}

    def __repr__(self) -> str:
        own, h2 = self.summary, self.summary["h2"]
        return (
            f"{own['prior']} fit of {own['trait']}: {own['n_samples']:,} samples x "
            f"{own['n_variants']:,} variants, h2 {h2['mean']:.3f} ({h2['low']:.3f} to "
            f"{h2['high']:.3f}), {'converged' if own['converged'] else 'NOT converged'} after "
            f"{own['iterations']:,} sweeps"
        )

    def plot(self, kind: Literal["effects", "inclusion", "trace"] = "effects") -> "Figure":
        """Draw the effects or their inclusion probabilities along the genome, or the chains."""
        from wgr.report import fit as figures

        if kind == "trace":
            return figures.trace_figure(self.trace)
        if kind == "inclusion":
            return figures.inclusion_figure(self.model.effects, self.windows)
        return figures.effects_figure(self.model.effects)

    def write(self, folder: Path) -> None:
        self.model.write(folder / "model")
        write_table(self.fitted.assign(converged=self.model.converged), folder / "fitted.tsv")
        if self.random:
            write_table(self.random_effects, folder / "random_effects.tsv")
        if self.windows is not None:
            write_table(self.windows, folder / "windows.tsv")
        self._write_summary(folder, self.model)

    def _write_summary(self, folder: Path, model: Model | None) -> None:
        from wgr.report.fit import fit_sections
        from wgr.report.page import write_report

        write_table(self.trace.assign(converged=self.model.converged), folder / "trace.tsv")
        write_json(self.summary, folder / "summary.json")
        sections = fit_sections(self.summary, self.parameters, self.trace, model, self.windows)
        write_report(folder, f"{self.trait.name}: {self.summary['prior']}", sections)


def fit(
    cohort: Any,
    y: Any,
    *,
    prior: Prior | PriorName = "bayesb",
    covariates: Any = None,
    sets: Any = None,
    rank_sets: Any = (),
    maf_sets: Any = (),
    random: Any = None,
    weights: Any = None,
    repeated: bool = False,
    trait_type: Literal["quantitative", "binary"] | None = None,
    prevalence: float | None = None,
    priors: Literal["weak", "bglr"] = "weak",
    residual_prior: Variance = Variance(),
    random_prior: Variance = Variance(),
    seed: int = 0,
    threads: int | None = None,
    device: Device | None = None,
    checkpoints: str | Path | None = None,
    **sampling: Any,
) -> Fit:
    """Regress a trait on every variant at once, sampling until the chains converge.

    Parameters
    ----------
    cohort
        Anything that `as_cohort` takes. Samples without a complete record are left out.
    y
        The trait: a value for each sample, or a series indexed by id. Two values mean binary.
    prior
        `BRR()`, `BayesA()`, `BayesB()`, `BayesC()`, `BayesR()` or `Lasso()`; or for their
        defaults the name that `--model` takes, such as "brr".
    covariates, random, weights
        Columns of fixed effects, columns of labels that get random effects, and record weights.
    sets
        A label for each variant, a series of them indexed by variant id, or a file as for
        `--sets`. Each set gets its own hyperparameters.
    rank_sets, maf_sets
        Make the sets instead by cutting at these GWAS ranks, or minor allele frequencies.
    repeated
        Allow several records a sample, and give each sample a random effect.
    trait_type
        Overrides the guess from `y`.
    prevalence
        Of a binary trait in the population, if cases were over-sampled.
    priors
        Where hyperparameters that are not set come from: weak defaults, or BGLR's.
    residual_prior, random_prior
        The priors of the residual variance and of each random effect's.
    seed, threads
        The seed fixes the result, whatever the threads.
    device
        "cuda" multiplies the genotypes on an NVIDIA GPU.
    checkpoints
        A folder in which to keep the chains' state, so that the same call continues them.
    **sampling
        `chains`, `iterations`, `burn_in`, `max_iterations` and `draws`, as on the command line.

    Examples
    --------
    >>> result = wgr.fit(cohort, table["height"], covariates=table[["age", "sex"]])
    >>> result.model.predict(other_cohort)
    """
    plan, records = Plan(Sampling(**sampling)), Records(prevalence=prevalence)
    chosen = choose_priors(prior, priors, residual_prior, random_prior)
    cuts, cohort = Sets(rank_sets=rank_sets, maf_sets=maf_sets), as_cohort(cohort)
    trait = as_trait(
        cohort.samples,
        y,
        covariates=covariates,
        factors=random,
        weights=weights,
        trait_type=trait_type,
        repeated=repeated,
    )
    with limits(threads, seed, device):
        check_gpu_room(trait.samples.size, cohort.shape[1])
        specification = Specification(
            priors=chosen,
            plan=plan,
            seed=seed,
            sets=choose_sets(cohort, trait, sets, cuts),
            random=tuple(trait.factors),
            prevalence=records.prevalence,
        )
        checkpoint = None
        if checkpoints is not None:
            checkpoint = Path(checkpoints) / f"{fingerprint(cohort, trait, specification)}.npz"
        fitted = fit_model(cohort, trait, specification, checkpoint)
    cautions = (_RANK_CAUTION,) if cuts.rank_sets else ()
    result = Fit(**vars(fitted), samples=cohort.samples, trait=trait, cautions=cautions)
    if skipped := result.summary["n_skipped_variants"]:
        log.info("%s variants are constant or wholly missing, and get no effect.", f"{skipped:,}")
    for caution in result.summary["cautions"]:
        log.warning("%s", caution)
    return result
