"""True effects, and what an outside study would have published about them."""

from math import sqrt

import numpy as np
import pandas as pd

from wgr.runtime.arrays import Floats
from wgr.settings.simulate import Scenario
from wgr.simulation.genome import Panel

_OUTSIDE_STUDY_SIZE = 50_000


def draw_effects(scenario: Scenario, panel: Panel, rng: np.random.Generator) -> Floats:
    """Unscaled effects per allele, on the trait and on the environmental score: (n_variants, 2).

    A causal variant's expected share of the variance does not depend on its frequency.
    """
    p = scenario.variants
    causal = rng.permutation(p) < max(round(scenario.causal * p), 1)
    effects = rng.normal(size=(p, 2))
    effects[:, 1] = scenario.rho * effects[:, 0] + sqrt(1 - scenario.rho**2) * effects[:, 1]
    acting = np.outer(causal, [scenario.h2 > 0, scenario.env_h2 > 0])
    return np.where(acting, effects / _spreads(panel)[:, None], 0)


def publish(panel: Panel, effects: Floats, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """The `count` most significant estimates of `effects`, in the PGS Catalog's columns.

    As in a paper's table, each names the allele that raises the trait.
    """
    errors = 1 / (_spreads(panel) * sqrt(_OUTSIDE_STUDY_SIZE))
    estimates = rng.normal(effects, errors)
    variants, frequencies, raises = panel.variants, panel.frequencies, estimates > 0
    table = pd.DataFrame(
        {
            "rsID": variants["id"],
            "chr_name": variants["chromosome"],
            "chr_position": variants["position"],
            "effect_allele": variants["effect_allele"].where(raises, variants["other_allele"]),
            "other_allele": variants["other_allele"].where(raises, variants["effect_allele"]),
            "effect_weight": np.abs(estimates),
            "allelefrequency_effect": np.where(raises, frequencies, 1 - frequencies),
        }
    )
    return table.iloc[np.argsort(-np.abs(estimates) / errors)[:count]].reset_index(drop=True)


def _spreads(panel: Panel) -> Floats:
    return np.sqrt(2 * panel.frequencies * (1 - panel.frequencies))
