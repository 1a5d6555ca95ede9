"""Plain NumPy helpers that tests share, and the way they find outside data and programs."""

import os
from pathlib import Path

import numpy as np
import pytest


def from_environment(variable):
    """The path that `variable` names; the calling test is skipped without it."""
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to run this test")
    return Path(os.environ[variable])


def outside_data(relative):
    """A path under the folder of public data and reference values."""
    return from_environment("WGR_DATA") / relative


def random_copies(n, p, missing, rng):
    """Independent variants as allele counts, with NaN for missing calls."""
    copies = rng.binomial(2, rng.uniform(0.05, 0.95, p), (n, p)).astype(float)
    copies[rng.random((n, p)) < missing] = np.nan
    return copies


def standardise(copies):
    """Centre, impute and scale, as the packed matrix does."""
    means = np.nansum(copies, axis=0) / np.maximum((~np.isnan(copies)).sum(axis=0), 1)
    centred = np.nan_to_num(copies - means)
    scales = np.sqrt((centred**2).sum(axis=0) / max(len(copies) - 1, 1))
    return centred / np.where(scales > 0, scales, 1)
