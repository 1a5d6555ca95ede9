"""Groups of variants: sets that share hyperparameters, and windows along the genome."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from wgr.runtime.arrays import Floats, Integers

WINDOW_BASES = 1_000_000


def sets_by_rank(order: Integers, cuts: Sequence[int]) -> pd.Categorical:
    """Cut the variants, which `order` lists best first, after each of these ranks."""
    edges = [0, *sorted({cut for cut in cuts if cut < order.size}), order.size]
    ranks = np.empty(order.size, np.int64)
    ranks[order] = np.arange(order.size)
    names = [f"rank {low + 1}-{high}" for low, high in pairwise(edges)]
    return pd.Categorical.from_codes(np.digitize(ranks, edges[1:-1]), names)


def sets_by_frequency(frequencies: Floats, cuts: Sequence[float]) -> pd.Categorical:
    """Cut the variants at these minor allele frequencies; each cut belongs to the set above it."""
    edges = [0, *sorted(set(cuts)), 0.5]
    names = [f"MAF {low:g}-{high:g}" for low, high in pairwise(edges)]
    minor = np.minimum(frequencies, 1 - frequencies).round(12)
    return pd.Categorical.from_codes(np.digitize(minor, edges[1:-1]), names)


def windows_of(variants: pd.DataFrame) -> tuple[Integers, pd.DataFrame]:
    """Each variant's window, and a table of the windows. An unplaced variant has its own."""
    positions = variants["position"].to_numpy()
    placed = (positions > 0) & (variants["chromosome"] != "0").to_numpy()
    stretch = np.where(placed, (positions - 1) // WINDOW_BASES, -1 - np.arange(positions.size))
    groups = variants.groupby([variants["chromosome"].to_numpy(), stretch], sort=False)
    table = groups.agg(
        chromosome=("chromosome", "first"),
        start=("position", "min"),
        end=("position", "max"),
        first_id=("id", "first"),
        n_variants=("id", "size"),
    )
    return groups.ngroup().to_numpy(), table.reset_index(drop=True)
