"""How well a normal log-risk score finds a rare disease (Chatterjee et al. 2013).

`sd` is the calibrated score's SD. It has mean zero in controls and mean sd^2 in cases.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from wgr.forecast.normal import tail, tail_point
from wgr.forecast.search import solve_rising


def auc(sd: float) -> float:
    return float(tail(-sd / np.sqrt(2)))


def cases_in_top(sd: float, fraction: float) -> float:
    """The share of all cases among the `fraction` of people who score highest."""
    return float(tail(tail_point(fraction) - sd))


def at_high_risk(sd: float, fold: float, of: Literal["mean", "median"]) -> tuple[float, float]:
    """The shares of people, and of cases, with at least `fold` times the mean or median risk."""
    cut = np.log(fold) / sd + (sd / 2 if of == "mean" else 0)
    return float(tail(cut)), float(tail(cut - sd))


def at_risk_of_any(shares: Iterable[float]) -> float:
    """The share of people at high risk of at least one of several independent diseases."""
    return float(1 - np.prod([1 - share for share in shares]))


@dataclass(frozen=True)
class FamilyHistory:
    """Having an affected relative, as a second predictor."""

    rate: float
    """Its frequency in controls."""
    odds_ratio: float

    @property
    def rate_in_cases(self) -> float:
        return self.odds_ratio * self.rate / (1 - self.rate + self.odds_ratio * self.rate)

    @property
    def auc_alone(self) -> float:
        return (1 + self.rate_in_cases - self.rate) / 2

    def weight(self, sd: float, relationship: float) -> float:
        """Its log odds ratio beside the score, which already carries part of its effect."""
        return float(np.log(self.odds_ratio) - relationship * sd**2)

    def auc(self, sd: float) -> float:
        """The AUC of the score and the history together."""
        case, control = self.rate_in_cases, self.rate
        only_case, only_control = case * (1 - control), control * (1 - case)
        chances = np.array([1 - only_case - only_control, only_case, only_control])
        leads = sd**2 + np.log(self.odds_ratio) * np.array([0, 1, -1])
        return float(chances @ tail(-leads / (sd * np.sqrt(2))))

    def cases_in_top(self, sd: float, fraction: float) -> float:
        """The share of all cases in the top `fraction`, ranked by score and history together."""
        shift = np.log(self.odds_ratio)

        def above(cut: float, rate: float) -> float:
            return float((1 - rate) * tail(cut / sd) + rate * tail((cut - shift) / sd))

        reach = 10 * sd + abs(shift)
        cut = solve_rising(lambda cut: 1 - above(cut, self.rate), 1 - fraction, -reach, reach)
        return above(cut - sd**2, self.rate_in_cases)
