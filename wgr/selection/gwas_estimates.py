"""What each kind of single-variant test gives back."""

from collections.abc import Callable
from enum import IntEnum
from math import nan
from typing import NamedTuple

from wgr.genotypes.packed import PackedMatrix
from wgr.runtime.arrays import Floats, Integers

REDUNDANT = 1e-5
"""A variant equals a covariate if the covariates leave less than this share of its variance."""


class Note(IntEnum):
    """Why a variant was skipped or treated differently."""

    NONE = 0
    FIRTH = 1
    NOT_CONVERGED = 2
    EQUAL_TO_COVARIATE = 3
    CONSTANT = 4
    ALL_MISSING = 5


NOTE_TEXTS = (nan, "Firth", "no convergence", "equal to a covariate", "constant", "all missing")


class Estimates(NamedTuple):
    """For a batch of variants. The numbers of a skipped one are never used."""

    beta: Floats
    standard_error: Floats
    statistic: Floats
    notes: Integers


class Scan(NamedTuple):
    """A test that is ready to run on any batch of one trait's samples."""

    run: Callable[[PackedMatrix, slice], Estimates]
    degrees_of_freedom: float
