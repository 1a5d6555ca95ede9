"""From genetic values to the table a study would collect."""

from math import ceil, sqrt

import numpy as np
import pandas as pd

from wgr.runtime.arrays import Floats, Integers
from wgr.settings.simulate import Scenario

_MALE_EFFECT, _AGE_EFFECT, _BMI_EFFECT = 0.5, 0.02, 0.04
_YOUNGEST, _OLDEST = 4, 48
"""The span of a longitudinal study, over which the trait climbs half a sine wave."""


def population_size(scenario: Scenario, n: int) -> int:
    """How many people it takes to find the cohort's cases and controls."""
    if not (scenario.prevalence and scenario.case_share):
        return n
    share, prevalence = scenario.case_share, scenario.prevalence
    return ceil(max((n * share + 1) / prevalence, (n * (1 - share) + 1) / (1 - prevalence)))


def observe(scenario: Scenario, genetic: Floats, n: int, rng: np.random.Generator) -> pd.DataFrame:
    """The records of `n` people, indexed by their rows in `genetic`.

    `genetic` has a column for the trait and one for the environmental score.
    """
    size = len(genetic)
    male, noise = rng.random(size) < 0.5, rng.normal(size=size)
    table = pd.DataFrame(
        {
            "trait": genetic[:, 0] + sqrt(1 - scenario.h2) * noise,
            "sex": np.where(male, "M", "F"),
            "age": rng.uniform(40, 70, size).round(1),
            "genetic": genetic[:, 0],
        }
    )
    if scenario.env_r2:
        table.insert(3, "environment", genetic[:, 1] + _score_noise(scenario, noise, rng))
    if scenario.prevalence:
        return _diagnose(table, n, scenario.prevalence, scenario.case_share, rng)
    if scenario.records > 1:
        table = _follow_up(table, scenario, rng)
    else:
        table["trait"] += _AGE_EFFECT * (table["age"] - 55)
    table["trait"] += _MALE_EFFECT * (table["sex"] == "M")
    return table


def _score_noise(scenario: Scenario, trait_noise: Floats, rng: np.random.Generator) -> Floats:
    shared = scenario.env_residual_covariance / sqrt(1 - scenario.h2) if scenario.h2 < 1 else 0
    own = sqrt(max(1 - scenario.env_h2 - shared**2, 0))
    return shared * trait_noise + own * rng.normal(size=trait_noise.size)


def _diagnose(
    table: pd.DataFrame,
    n: int,
    prevalence: float,
    case_share: float | None,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The top of the liability distribution are cases; recruit at random within each group."""
    ranked: Integers = np.argsort(-table["trait"].to_numpy())
    cases, controls = np.split(ranked, [round(prevalence * len(table))])
    table = table.assign(liability=table["trait"], trait=table.index.isin(cases).astype(int))
    n_cases = round(n * (case_share or prevalence))
    recruited = [rng.permutation(cases)[:n_cases], rng.permutation(controls)[: n - n_cases]]
    return table.iloc[np.sort(np.concatenate(recruited))]


def _follow_up(people: pd.DataFrame, scenario: Scenario, rng: np.random.Generator) -> pd.DataFrame:
    n = len(people)
    visits = 1 + rng.multinomial(round(n * (scenario.records - 1)), np.full(n, 1 / n))
    who = np.repeat(np.arange(n), visits)
    ages = rng.uniform(_YOUNGEST, _OLDEST, who.size).round(1)
    ages = ages[np.lexsort((ages, who))]
    bmi = (17 + 0.25 * ages + rng.normal(0, 2.5, n)[who] + rng.normal(0, 1.2, who.size)).round(1)
    table = people.iloc[who].assign(age=ages)
    table.insert(3, "bmi", bmi)
    lasting = sqrt(scenario.permanent) * (table["trait"] - table["genetic"])
    passing = sqrt((1 - scenario.permanent) * (1 - scenario.h2)) * rng.normal(size=who.size)
    trend = -np.cos(np.pi * (ages - _YOUNGEST) / (_OLDEST - _YOUNGEST))
    table["trait"] = table["genetic"] + lasting + passing + trend + _BMI_EFFECT * (bmi - 23)
    return table
