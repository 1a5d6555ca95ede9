"""Genotypes in PLINK's own coding, a row of bytes for each variant, on disk or in memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wgr.runtime.arrays import Array, Floats, Integers
from wgr.runtime.errors import InputError

MAGIC = b"\x6c\x1b\x01"
"""The first bytes of a variant-major bed file."""
CALLS_PER_WORD = 32
LOW_BITS = np.uint64(0x5555_5555_5555_5555)
"""The lower bit of each code in a word."""
ONE = np.uint64(1)
_COPIES_OF_CODE = np.array([2, np.nan, 1, 0])
_CODE_OF_COPIES = np.array([3, 2, 0, 1], np.uint8)


@dataclass(frozen=True, eq=False)
class Bed:
    """A variant-major bed file whose size has been checked, or its rows as an array."""

    source: Path | Array
    n_samples: int
    n_variants: int

    def rows(self) -> Array:
        """The bytes, (n_variants, ceil(n_samples / 4)).

        Each call maps the file anew, so that its pages leave the process along with the result.
        """
        if isinstance(self.source, Path):
            shape = (self.n_variants, -(-self.n_samples // 4))
            return np.asarray(np.memmap(self.source, np.uint8, "r", len(MAGIC), shape))
        rows = self.source.view()
        rows.flags.writeable = False
        return rows


def encode(copies: Array) -> Array:
    """Bed rows for (n_samples, n_variants) allele counts; NaN or a negative number is missing."""
    missing = ~(copies >= 0)
    calls = np.where(missing, 3, copies).T
    invalid = (calls != np.floor(calls)) | ((calls > 2) & ~missing.T)
    if invalid.any():
        raise InputError(f"Genotypes must be 0, 1, 2 or missing, but one is {calls[invalid][0]}.")
    codes = np.zeros((calls.shape[0], -(-calls.shape[1] // 4) * 4), np.uint8)
    codes[:, : calls.shape[1]] = _CODE_OF_COPIES[calls.astype(np.uint8)]
    return codes[:, 0::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6


def decode(rows: Array, samples: Integers) -> Floats:
    """Allele counts of `samples` in bed `rows`, (n_samples, n_variants), NaN where missing."""
    return _COPIES_OF_CODE[rows[:, samples // 4] >> (2 * (samples % 4)).astype(np.uint8) & 3].T
