"""Every measure that each kind of projection reports, as a function of the training size."""

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wgr.forecast import joint, log_risk
from wgr.forecast.liability import Disease
from wgr.forecast.mixture import Panel
from wgr.forecast.score import Score
from wgr.settings.project import JointSettings, MixtureSettings, ScoreSettings

log = logging.getLogger(__name__)
Measures = dict[str, float]


class Plan(ABC):
    """A planned study. `n` counts all training samples, cases and controls alike."""

    @abstractmethod
    def accuracy(self, n: float) -> Measures:
        """The measures that can be a target."""

    @abstractmethod
    def measures(self, n: float) -> Measures:
        """Those and all the others."""


def score_information(settings: ScoreSettings) -> float:
    """What one training sample is worth, in samples of a quantitative trait."""
    if settings.prevalence is None:
        return 1.0
    return Disease(settings.prevalence).information(settings.case_share or settings.prevalence)


@dataclass(frozen=True)
class ScorePlan(Plan):
    settings: ScoreSettings
    score: Score

    @cached_property
    def _disease(self) -> Disease | None:
        return Disease(self.settings.prevalence) if self.settings.prevalence else None

    def accuracy(self, n: float) -> Measures:
        n *= score_information(self.settings)
        p = self.settings.p_threshold or self.score.best_p(n)
        return self._with_auc(self.score.accuracy(n, p, self.settings.p_above)[0]) | {
            "p_threshold": p
        }

    def measures(self, n: float) -> Measures:
        found, score, p_above = self.accuracy(n), self.score, self.settings.p_above
        n, p = n * score_information(self.settings), found["p_threshold"]
        null, causal = score.selected(n, p, p_above)
        found |= {"markers_selected": null + causal, "fdr": null / max(null + causal, 1e-300)}
        if self._disease:
            found |= self._screening(self._disease, found["r2"])
        if score.environment:
            alone = Score(score.markers, score.h2, score.pi0).accuracy(n, p, p_above)[0]
            found |= self._with_auc(alone, "_polygenic")
            found |= self._with_auc(score.environment.r2, "_environment")
            if self._disease:
                shared = score.accuracy(n, p, p_above)[1]
                found |= self._gains(self._disease, found["r2"], score.environment.r2, shared)
        return found

    def _with_auc(self, r2: float, suffix: str = "") -> Measures:
        found = {f"r2{suffix}": min(r2, 1.0)}
        return found | ({f"auc{suffix}": self._disease.auc(r2)} if self._disease else {})

    def _screening(self, disease: Disease, r2: float) -> Measures:
        found = {
            f"cases_in_top_{f:g}": disease.cases_in_top(r2, f) for f in self.settings.top_shares
        }
        if risk := self.settings.risk_threshold:
            found["sensitivity"], found["specificity"] = disease.classify(r2, risk)
        return found

    def _gains(self, disease: Disease, new: float, old: float, shared: float) -> Measures:
        """What the combined score adds to the environmental score."""
        found = {"idi": disease.discrimination(new) - disease.discrimination(old)}
        pairs = {
            "continuous_nri": disease.continuous_nri(new, old, shared),
            "score_nri": disease.continuous_nri(new, old, shared, on_risks=False),
        }
        if risk := self.settings.risk_threshold:
            after, before = disease.classify(new, risk), disease.classify(old, risk)
            pairs["nri"] = after[0] - before[0], after[1] - before[1]
        for name, (cases, controls) in pairs.items():
            found |= {f"{name}_cases": cases, f"{name}_controls": controls}
        return found


@dataclass(frozen=True)
class MixturePlan(Plan):
    settings: MixtureSettings
    panel: Panel
    collapsed: Panel | None = None

    def accuracy(self, n: float) -> Measures:
        return self._accuracy(self.panel, n)

    def measures(self, n: float) -> Measures:
        found = self.accuracy(n)
        if "log_risk_sd" in found:
            found |= self._screening(found["log_risk_sd"]) | self._history(found["log_risk_sd"])
        if self.collapsed:
            other = self._accuracy(self.collapsed, n)
            found |= {f"{name}_collapsed": value for name, value in other.items()}
        return found

    def _accuracy(self, panel: Panel, n: float) -> Measures:
        rule, cases = self.settings.rule, self.settings.case_share
        n = n * cases * (1 - cases) if cases else n
        alpha = self.settings.p_threshold or panel.best_alpha(n, rule)
        r2 = panel.r2(n, alpha, rule)
        if not cases:
            return {"r2": r2, "correlation": r2**0.5, "p_threshold": alpha}
        sd = max(r2**0.5, 1e-12)
        return {"auc": log_risk.auc(sd), "log_risk_sd": sd, "p_threshold": alpha}

    def _screening(self, sd: float) -> Measures:
        own = self.settings
        found = {f"cases_in_top_{f:g}": log_risk.cases_in_top(sd, f) for f in own.top_shares}
        people, cases = log_risk.at_high_risk(sd, own.fold, own.fold_of)
        level = f"above_{own.fold:g}x_{own.fold_of}_risk"
        found |= {f"people_{level}": people, f"cases_{level}": cases}
        if own.other_shares:
            found[f"people_{level}_of_any"] = log_risk.at_risk_of_any([people, *own.other_shares])
        return found

    def _history(self, sd: float) -> Measures:
        own = self.settings
        if not (own.history_rate and own.history_odds_ratio):
            return {}
        history = log_risk.FamilyHistory(own.history_rate, own.history_odds_ratio)
        weight = history.weight(sd, own.relationship)
        if weight < 0:
            log.warning(
                "The score alone implies a larger family-history odds ratio than %g, so the "
                "figures with history are inconsistent wherever history_weight is negative.",
                own.history_odds_ratio,
            )
        return {
            "auc_history": history.auc_alone,
            "auc_with_history": history.auc(sd),
            "history_weight": weight,
            **{
                f"cases_in_top_{f:g}_with_history": history.cases_in_top(sd, f)
                for f in own.top_shares
            },
        }


@dataclass(frozen=True)
class JointPlan(Plan):
    settings: JointSettings
    spectrum: joint.Spectrum | None = None

    def accuracy(self, n: float) -> Measures:
        return {"r2": self._architecture(n).joint(n)}

    def measures(self, n: float) -> Measures:
        own, architecture, r2 = self.settings, self._architecture(n), self.accuracy(n)["r2"]
        segments = self.spectrum.segments if self.spectrum else own.segments or own.markers
        found = {
            "r2": r2,
            "reliability": r2 / own.h2,
            "r2_marginal": architecture.marginal(n),
            "r2_ridge": joint.quadratic(n, own.h2, architecture.markers),
            "r2_daetwyler": joint.daetwyler(n, own.h2, segments),
            "segments": segments,
        }
        if own.population_size:
            found["r2_goddard2009"] = joint.goddard_2009(n, own.h2, segments, own.population_size)
        if own.total_h2:
            found["r2_goddard2011"] = joint.goddard_2011(n, own.total_h2, segments, own.markers)
        if (upper := architecture.joint(n, start=own.h2)) > r2 + 1e-3:
            log.info("The theory has a second, higher solution, which a fit is unlikely to find.")
            found["r2_second_solution"] = upper
        return found

    def _architecture(self, n: float) -> joint.Architecture:
        own = self.settings
        fractions, shares = np.array(own.fractions or [1 - own.pi0]), np.array(own.shares or [1.0])
        whole = joint.Architecture(own.markers, own.h2, fractions, shares / shares.sum())
        segments = self.spectrum.segments_at(n, own.h2) if self.spectrum else own.segments
        return whole.in_segments(segments) if segments else whole
