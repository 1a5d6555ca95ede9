"""A population's variants: their map, alleles, frequencies and linkage disequilibrium."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wgr.genotypes.haplotypes import CIRCLE, NO_CROSSOVER
from wgr.runtime.arrays import Floats, Integers
from wgr.settings.simulate import Scenario

_SPACING = 5000
_CHROMOSOMES, _SHORTEST_CHROMOSOME = 22, 500
_HOTSPOT_SD = 1.2
_PROXY_SHARE, _PROXY_REACH = 0.6, 4
"""How many variants arose on the same branch as an earlier one, and how far back that is."""
_FINEST_CROSSOVER = 3
_PAIRS = np.array([["A", "G"], ["C", "T"], ["A", "C"], ["G", "T"], ["A", "T"], ["C", "G"]])
_PAIR_SHARES = [0.38, 0.38, 0.09, 0.09, 0.03, 0.03]
_SWAPPED_SHARE, _FLIPPED_SHARE = 0.3, 0.1
_COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A"}
_ALLELES = ["effect_allele", "other_allele"]


@dataclass(frozen=True, eq=False)
class Panel:
    """The variants of one array, in the terms of `wgr.genotypes.haplotypes`."""

    variants: pd.DataFrame
    arcs: Integers
    crossovers: Integers

    @property
    def frequencies(self) -> Floats:
        """The effect alleles' frequencies in the population."""
        return (self.arcs[:, 1] - self.arcs[:, 0]) % CIRCLE / CIRCLE


def draw_panel(scenario: Scenario, rng: np.random.Generator) -> Panel:
    """Variants on up to 22 chromosomes. The effect allele is the minor one."""
    p = scenario.variants
    n_chromosomes = min(max(p // _SHORTEST_CHROMOSOME, 1), _CHROMOSOMES)
    chromosomes = 1 + np.arange(p) * n_chromosomes // p
    gaps = 1 + rng.geometric(1 / _SPACING, p)
    variants = pd.DataFrame(
        {
            "chromosome": chromosomes.astype(str),
            "position": pd.Series(gaps).groupby(chromosomes).cumsum(),
            "id": [f"snp{j + 1}" for j in range(p)],
        }
    )
    pairs = _PAIRS[rng.choice(len(_PAIRS), p, p=_PAIR_SHARES)]
    variants[_ALLELES] = np.where(rng.random((p, 1)) < 0.5, pairs, pairs[:, ::-1])
    arcs = _draw_arcs(p, scenario.min_maf, rng)
    crossovers = _draw_crossovers(gaps, scenario.ld_length, rng)
    crossovers[np.diff(chromosomes, prepend=0) > 0] = 0
    return Panel(variants, arcs, crossovers)


def another_array(panel: Panel, scenario: Scenario, rng: np.random.Generator) -> Panel:
    """An array that has some of the variants, as another lab would code them, and some its own."""
    p, variants, arcs = scenario.variants, panel.variants.copy(), panel.arcs.copy()
    own = rng.permutation(p) >= round(scenario.overlap * p)
    arcs[own] = _draw_arcs(p, scenario.min_maf, rng)[own]
    variants.loc[own, "position"] += 1
    variants.loc[own, "id"] += "b"
    swapped, flipped = rng.random(p) < _SWAPPED_SHARE, rng.random(p) < _FLIPPED_SHARE
    arcs[swapped] = arcs[swapped, ::-1]
    variants.loc[swapped, _ALLELES] = variants.loc[swapped, _ALLELES[::-1]].to_numpy()
    for column in _ALLELES:
        variants[column] = variants[column].mask(flipped, variants[column].map(_COMPLEMENT))
    return Panel(variants, arcs, panel.crossovers)


def _draw_arcs(p: int, min_maf: float, rng: np.random.Generator) -> Integers:
    # The neutral spectrum, 1 / (f (1 - f)), is uniform in log odds.
    rarest = np.log(min_maf / (1 - min_maf))
    log_odds, starts = rng.uniform(rarest, 0, p), rng.integers(CIRCLE, size=p)
    steps = rng.geometric(1 / _PROXY_REACH, p) * (rng.random(p) < _PROXY_SHARE)
    branches = np.maximum(np.arange(p) - steps, 0)
    while (branches != branches[branches]).any():
        branches = branches[branches]
    log_odds = np.clip(log_odds[branches] + rng.normal(0, 0.15, p), rarest, 0)
    lengths = np.ceil(CIRCLE / (1 + np.exp(-log_odds))).astype(np.int64)
    return np.column_stack([starts[branches], (starts[branches] + lengths) % CIRCLE])


def _draw_crossovers(gaps: Integers, ld_length: float, rng: np.random.Generator) -> Integers:
    """Masks come in shares of 1, 1/2, 1/4 and 1/8, so take the next one up, or at times none."""
    if ld_length == 0:
        return np.zeros(gaps.size, np.int64)
    rates = rng.lognormal(-(_HOTSPOT_SD**2) / 2, _HOTSPOT_SD, gaps.size)
    shares = -np.expm1(-gaps * rates / ld_length)
    halvings = np.minimum(-np.log2(shares), _FINEST_CROSSOVER).astype(np.int64)
    return np.where(rng.random(gaps.size) < shares * 2**halvings, halvings, NO_CROSSOVER)
