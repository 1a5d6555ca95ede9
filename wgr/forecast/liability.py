"""How well a calibrated normal score finds a disease, under the liability threshold model."""

from dataclasses import dataclass

import numpy as np

from wgr.forecast.normal import Numbers, density, joint_tail, tail, tail_point
from wgr.forecast.search import solve_rising

_EDGE = 1e-12
"""Keeps a score's R2 off 0 and 1, where the formulas have only limits."""


@dataclass(frozen=True)
class Disease:
    """Each method takes `r2`, the share of the liability's variance that a score explains."""

    prevalence: float

    @property
    def threshold(self) -> float:
        return float(tail_point(self.prevalence))

    def information(self, case_share: float) -> float:
        """What one case-control sample is worth, in samples whose liability is measured."""
        spread = self.prevalence * (1 - self.prevalence)
        return float(case_share * (1 - case_share) * (density(self.threshold) / spread) ** 2)

    def auc(self, r2: Numbers) -> Numbers:
        """The area under the ROC curve, taking the scores of cases and of controls as normal."""
        t = self.threshold
        above, below = density(t) / self.prevalence, density(t) / (1 - self.prevalence)
        spread = 2 - r2 * (above * (above - t) + below * (below + t))
        return tail(-(above + below) * np.sqrt(r2 / spread))

    def r2_for_auc(self, auc: float) -> float:
        return solve_rising(self.auc, auc, 0, 1)

    def cases_in_top(self, r2: float, fraction: float) -> float:
        """The share of all cases among the `fraction` of people who score highest."""
        return joint_tail(tail_point(fraction), self.threshold, np.sqrt(r2)) / self.prevalence

    def classify(self, r2: float, risk: float) -> tuple[float, float]:
        """The sensitivity and specificity of flagging everyone above this absolute risk."""
        cut = (self.threshold - np.sqrt(1 - r2) * tail_point(risk)) / np.sqrt(max(r2, _EDGE))
        found = joint_tail(cut, self.threshold, np.sqrt(r2))
        return found / self.prevalence, float(1 - (tail(cut) - found) / (1 - self.prevalence))

    def discrimination(self, r2: float) -> float:
        """The mean risk of cases less that of controls. A difference of two is the IDI."""
        both = joint_tail(self.threshold, self.threshold, r2)
        return (both - self.prevalence**2) / (self.prevalence * (1 - self.prevalence))

    def continuous_nri(
        self, new: float, old: float, covariance: float, *, on_risks: bool = True
    ) -> tuple[float, float]:
        """The net shares of cases moved up, and of controls moved down, by the new score.

        `new` and `old` are the scores' R2. Without `on_risks` the scores themselves are compared.
        """
        a, b = (max(1 - r2, _EDGE) ** -0.5 if on_risks else 1.0 for r2 in (new, old))
        variance = a**2 * new + b**2 * old - 2 * a * b * covariance
        if variance < _EDGE:
            return 0.0, 0.0
        sd = np.sqrt(variance)
        cut = self.threshold * (a - b) / sd
        cases_up = joint_tail(cut, self.threshold, (a * new - b * old) / sd)
        controls_up = float(tail(cut)) - cases_up
        return 2 * cases_up / self.prevalence - 1, 1 - 2 * controls_up / (1 - self.prevalence)
