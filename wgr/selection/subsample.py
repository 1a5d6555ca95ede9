"""Bounded parts of a cohort, for checks that must take a moment at any size."""

import numpy as np
import pandas as pd

from wgr.runtime.arrays import Flags, Integers

_NOT_AUTOSOMES = ("X", "Y", "XY", "M", "MT")


def at_most(count: int, total: int, rng: np.random.Generator) -> Integers:
    """`count` random rows out of `total`, or all of them, in increasing order."""
    return np.sort(rng.choice(total, min(count, total), replace=False))


def on_chromosomes(variants: pd.DataFrame, *labels: str) -> Flags:
    """Which variants lie on these chromosomes, whatever the case or `chr` prefix."""
    codes, names = pd.factorize(variants["chromosome"])
    wanted = {_bare(label) for label in labels}
    return np.array([_bare(name) in wanted for name in names], bool)[codes]


def autosomal(variants: pd.DataFrame, x_chromosome: str = "X") -> Flags:
    """Which variants are not labelled as sex-linked or mitochondrial. 23 is an autosome."""
    return ~on_chromosomes(variants, x_chromosome, *_NOT_AUTOSOMES)


def _bare(label: object) -> str:
    return str(label).upper().removeprefix("CHR")
