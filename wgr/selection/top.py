"""The best variants of a ranking, with or without a cap on each LD block."""

import numpy as np
import pandas as pd

from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.errors import InputError
from wgr.settings.select import Strategy

_PER_BLOCK = {"top-p-LD1": 1, "top-p-LD2": 2}


def rank_variants(neg_log_10_p: Floats) -> Integers:
    """Rows from the strongest association down. Ties keep their order and NaN comes last."""
    return np.argsort(-np.asarray(neg_log_10_p, float), kind="stable")


def select_top(
    ranking: Integers,
    count: int | None,
    strategy: Strategy = "top-p",
    blocks: Integers | None = None,
) -> Integers:
    """The first `count` rows of `ranking` that the strategy allows, best first.

    Fewer come back when the ranking or the blocks run out. `blocks` is from `ld_blocks`.
    """
    if strategy != "top-p":
        if blocks is None:
            raise InputError(f"The strategy {strategy} needs LD blocks.")
        place_in_block = pd.Series(ranking).groupby(blocks[ranking]).cumcount().to_numpy()
        ranking = ranking[place_in_block < _PER_BLOCK[strategy]]
    return ranking[:count]
