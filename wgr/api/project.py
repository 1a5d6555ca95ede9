"""Accuracy projected from theory, without data."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wgr.api.columns import as_text, numbers_within
from wgr.api.result import Result
from wgr.forecast.discoveries import Discovery, calibrate, fit_mixture
from wgr.forecast.joint import Spectrum
from wgr.forecast.liability import Disease
from wgr.forecast.mixture import Mixture, rare_variant_panels
from wgr.forecast.plans import JointPlan, MixturePlan, Plan, ScorePlan, score_information
from wgr.forecast.score import Environment, Score
from wgr.forecast.score_fit import fit_score
from wgr.forecast.search import size_needed
from wgr.io.write import write_json, write_table
from wgr.runtime.errors import InputError
from wgr.runtime.threads import limit_threads
from wgr.settings.project import (
    CaseControlSettings,
    JointSettings,
    MixtureSettings,
    ProjectionSettings,
    ScoreSettings,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TABLE_ROWS, _DEFAULT_REACH, _TYPICAL_SIZE = 25, 16, 250_000


@dataclass(frozen=True, repr=False)
class Projection(Result):
    """Projected accuracy. `projection["r2"]` reads one of its `values`."""

    values: dict[str, Any]
    """Every measure at the size given; failing that at the size needed, or the range's top."""
    settings: ProjectionSettings
    _plan: Plan

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    @cached_property
    def table(self) -> pd.DataFrame:
        """The measures over `n_range`; by default from a sixteenth to 16 times the size."""
        n = self["n"] if np.isfinite(self["n"]) else _TYPICAL_SIZE
        low, high = self.settings.n_range or (max(n / _DEFAULT_REACH, 1), n * _DEFAULT_REACH)
        sizes = np.unique(np.geomspace(low, high, _TABLE_ROWS).round())
        return pd.DataFrame([{"n": n} | self._plan.measures(n) for n in sizes.tolist()])

    def plot(self) -> "Figure":
        """Accuracy against sample size."""
        from wgr.report.projections import projection_figure

        return projection_figure(self.table)

    def write(self, folder: Path) -> None:
        from wgr.report.page import Plot, Section, Table, write_report

        write_json(self.values, folder / "summary.json")
        write_table(self.table, folder / "projection.tsv")
        given = self.settings.model_dump(exclude_defaults=True)
        blocks: list[Plot | Table] = [
            Plot("projection", "Projected accuracy against sample size.", self.plot()),
            Table("Results", _listing(self.values)),
            Table("Assumptions", _listing(given)),
        ]
        write_report(folder, "Projected accuracy", [Section("From theory", blocks)])

    def __repr__(self) -> str:
        width = max(map(len, self.values))
        return "\n".join(f"{name:{width}}  {_show(own)}" for name, own in self.values.items())


@limit_threads(None)
def project_score(observed: pd.DataFrame | None = None, **settings: Any) -> Projection:
    """Project the accuracy of a thresholded polygenic score (Dudbridge et al. 2018).

    Parameters
    ----------
    observed
        Scores already tested, all trained on the size given: columns `p_threshold` and `r2` (of
        the liability, for a disease) or `auc`, and optionally `p_above`. Whichever of `h2` and
        `pi0` is not given is fitted to them.
    **settings
        The options of `wgr project score`, such as `markers`, `h2`, `pi0` and `n`.
    """
    own = ScoreSettings(**settings)
    if observed is not None:
        score, model = _fit_observed(as_text(observed), own)
    elif own.h2 is None or own.fit_covariance:
        raise InputError("Give --observed scores to fit, or else --h2 and no --fit-covariance.")
    else:
        score, model = Score(own.markers, own.h2, own.pi0 or 0.0, own.covariance), {}
    if environment := _environment(own, score.h2):
        environment.check(score.h2)
    return _project(own, ScorePlan(own, replace(score, environment=environment)), model)


@limit_threads(None)
def project_mixture(discoveries: pd.DataFrame | None = None, **settings: Any) -> Projection:
    """Project accuracy under a mixture of exponential effect sizes (Chatterjee et al. 2013).

    Parameters
    ----------
    discoveries
        Independent significant markers to fit the mixture to: columns `beta` (per allele; for a
        disease the log odds ratio) and `effect_allele_frequency`.
    **settings
        The options of `wgr project mixture`, such as `counts`, `mean_effects` and `n`.
    """
    own = MixtureSettings(**settings)
    if (discoveries is not None) + bool(own.counts) + bool(own.genes) != 1:
        raise InputError("Describe the effects by one of --counts, --discoveries and --genes.")
    if own.genes:
        # The settings have checked that all of these are given.
        design: list[Any] = [
            own.genes,
            own.causal_genes,
            own.variants_per_gene,
            own.causal_per_gene,
        ]
        design.append(own.h2 or own.log_risk_variance)
        return _project(own, MixturePlan(own, *rare_variant_panels(*design)), {})
    mixture = _mixture(own, discoveries)
    model = {
        "counts": mixture.counts.tolist(),
        "mean_effects": mixture.means.tolist(),
        "log_risk_variance" if own.cases else "h2": mixture.variance,
    }
    return _project(own, MixturePlan(own, mixture.among(own.markers)), model)


@limit_threads(None)
def project_joint(eigenvalues: ArrayLike | None = None, **settings: Any) -> Projection:
    """Project the accuracy of whole-genome regression with the right prior.

    Parameters
    ----------
    eigenvalues
        Of the markers' correlation matrix, or of a sample of its blocks.
    **settings
        The options of `wgr project joint`, such as `markers`, `h2`, `pi0` and `n`.
    """
    own = JointSettings(**settings)
    if eigenvalues is None:
        return _project(own, JointPlan(own), {})
    if own.segments:
        raise InputError("--segments and --spectrum conflict: give only one.")
    values = np.ravel(np.asarray(eigenvalues, dtype=float))
    if not (np.isfinite(values).all() and values.sum() > 0 and values.min() > -1e-6):
        raise InputError("Eigenvalues must be finite and not negative, and not all zero.")
    spectrum = Spectrum(values.clip(0), own.markers)
    if not 0.99 <= spectrum.segments <= 1.01 * own.markers:
        raise InputError(
            f"These eigenvalues imply {spectrum.segments:,.1f} independent segments among "
            f"{own.markers:,.0f} markers. Give all those of each block's correlation matrix."
        )
    return _project(own, JointPlan(own, spectrum), {})


def _project(settings: ProjectionSettings, plan: Plan, model: dict[str, Any]) -> Projection:
    needed: dict[str, Any] = {}
    if settings.target:
        measure, goal = settings.target
        total = size_needed(lambda n: plan.accuracy(n)[measure], goal)
        needed = {"reachable": bool(np.isfinite(total)), "n_needed": total}
        if isinstance(settings, CaseControlSettings) and settings.case_share:
            needed["cases_needed"] = float(np.ceil(total * settings.case_share))
    n = settings.size or needed.get("n_needed") or settings.n_range[1]
    measures = {name: float(own) for name, own in plan.measures(n).items()}
    limits = {
        f"{name}_limit": float(own)
        for name, own in plan.accuracy(np.inf).items()
        if name in ("r2", "auc")
    }
    return Projection({"n": n} | measures | limits | needed | model, settings, plan)


def _environment(own: ScoreSettings, h2: float) -> Environment | None:
    if own.midparent_h2:
        return Environment.midparent(h2, own.midparent_h2, own.combine)
    r2 = Disease(own.prevalence).r2_for_auc(own.env_auc) if own.env_auc and own.prevalence else None
    r2 = r2 or own.env_r2
    return Environment(r2, own.env_h2, own.rho, own.combine) if r2 else None


def _fit_observed(table: pd.DataFrame, own: ScoreSettings) -> tuple[Score, dict[str, Any]]:
    if own.size is None or np.isinf(own.size):
        raise InputError("--observed needs the finite sample size that trained those scores.")
    if own.covariance is not None:
        raise InputError("With --observed, use --fit-covariance in place of --covariance.")
    if own.prevalence and "auc" in table and "r2" not in table:
        convert = Disease(own.prevalence).r2_for_auc
        r2 = np.array([convert(auc) for auc in numbers_within(table, "auc", 0, 1)])
    else:
        r2 = numbers_within(table, "r2", 0, 1)
    p = numbers_within(table, "p_threshold", 1e-300, 1)
    above = numbers_within(table, "p_above", 0, 1) if "p_above" in table else np.zeros_like(p)
    if (above >= p).any():
        raise InputError("In the observed scores, each p_above must be below its p_threshold.")
    n = own.size * score_information(own)
    score = fit_score(
        own.markers, n, p, above, r2, h2=own.h2, pi0=own.pi0, free_covariance=own.fit_covariance
    )
    model = {"h2": score.h2, "pi0": score.pi0}
    if score.covariance is not None:
        model["covariance"] = score.covariance
    misfit = score.accuracy(n, p, above)[0] - r2
    return score, model | {"fit_rmse": float(np.sqrt(np.mean(misfit**2)))}


def _mixture(own: MixtureSettings, discoveries: pd.DataFrame | None) -> Mixture:
    if discoveries is None:
        mixture = Mixture(np.array(own.counts), np.array(own.mean_effects))
    else:
        table = as_text(discoveries)
        frequency = numbers_within(table, "effect_allele_frequency", 0, 1)
        beta = numbers_within(table, "beta") / own.trait_sd
        effects = 2 * frequency * (1 - frequency) * beta**2
        mixture = fit_mixture(effects, _discovery(own), replicated=own.replicated)
    if not own.cases and mixture.variance > 1 + 1e-9:
        raise InputError(
            f"These effects explain {mixture.variance:.3g} times the trait's variance. They must "
            "be those of independent markers, in units of the trait's SD (see --trait-sd)."
        )
    if (causal := mixture.counts.sum()) > own.markers:
        raise InputError(
            f"These effects need {causal:,.0f} causal markers, but --markers is {own.markers:,.0f}."
        )
    total = own.h2 or own.log_risk_variance
    return calibrate(mixture, _discovery(own), total, own.markers) if total else mixture


def _discovery(own: MixtureSettings) -> Discovery:
    cases, controls = own.discovery_cases, own.discovery_controls
    n = cases * controls / (cases + controls) if cases and controls else own.discovery_n
    if n is None:
        raise InputError(
            "--discoveries needs the size of their study: --discovery-n, or for a disease "
            "--discovery-cases and --discovery-controls."
        )
    return Discovery(n, own.discovery_alpha)


def _listing(values: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({"name": list(values), "value": map(_show, values.values())})


def _show(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_show, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)
