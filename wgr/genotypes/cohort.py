"""A lazy selection of samples and variants from one or more bed files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from wgr.genotypes.bed import Bed, decode, encode
from wgr.genotypes.calls import Calls
from wgr.genotypes.packed import Counts, PackedMatrix, allocate_codes
from wgr.genotypes.repack import SamplePicker, plan_picking, repack_rows
from wgr.runtime.arrays import Array, Floats, Integers
from wgr.runtime.errors import InputError
from wgr.runtime.progress import step
from wgr.runtime.threads import parallel_map, slices

Result = TypeVar("Result")

VARIANT_COLUMNS = ["chromosome", "position", "id", "effect_allele", "other_allele"]
_BATCH_BYTES = 2**23
_MAX_BATCH = 8192


def batch_length(n_samples: int) -> int:
    """How many variants are streamed at a time."""
    return min(max(4 * _BATCH_BYTES // max(n_samples, 1), 256), _MAX_BATCH)


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """Genotypes with their samples and variants. Index it as `cohort[samples, variants]`.

    Nothing is read until it is needed, and indexing copies no genotypes.
    """

    beds: tuple[Bed, ...]
    all_samples: pd.DataFrame
    all_variants: pd.DataFrame
    sample_rows: Integers
    variant_rows: Integers

    @classmethod
    def from_beds(cls, beds: Sequence[Bed], samples: pd.DataFrame, variants: pd.DataFrame) -> Self:
        """Join beds that hold the same samples; `variants` lists theirs in order."""
        rows = np.arange(len(samples)), np.arange(len(variants))
        return cls(tuple(beds), samples, variants, *rows)

    @classmethod
    def from_array(
        cls,
        copies: Array,
        samples: pd.DataFrame | None = None,
        variants: pd.DataFrame | None = None,
    ) -> Self:
        """Pack effect-allele counts, (n_samples, n_variants), with NaN for a missing call.

        `samples` and `variants` override columns of the default tables, which number both from 1.
        """
        copies = np.asarray(copies)
        if copies.ndim != 2:
            raise InputError(f"Genotypes must be samples by variants, not of shape {copies.shape}.")
        n_samples, n_variants = copies.shape
        ids = np.arange(1, n_samples + 1).astype(str)
        sample_table = pd.DataFrame({"FID": ids, "IID": ids})
        variant_table = pd.DataFrame(
            {
                "chromosome": "0",
                "position": 0,
                "id": [f"v{j + 1}" for j in range(n_variants)],
                "effect_allele": "A",
                "other_allele": "B",
            }
        )
        for table, given in ((sample_table, samples), (variant_table, variants)):
            for name, column in () if given is None else given.items():
                table[name] = np.asarray(column)
        bed = Bed(np.ascontiguousarray(encode(copies)), n_samples, n_variants)
        return cls.from_beds([bed], sample_table, variant_table)

    @property
    def shape(self) -> tuple[int, int]:
        return self.sample_rows.size, self.variant_rows.size

    @cached_property
    def samples(self) -> pd.DataFrame:
        """`FID` and `IID`, as text, and whatever else the fam file gave."""
        return self.all_samples.iloc[self.sample_rows].reset_index(drop=True)

    @cached_property
    def variants(self) -> pd.DataFrame:
        """`chromosome`, `position`, `id`, `effect_allele` (the one counted) and `other_allele`."""
        return self.all_variants.iloc[self.variant_rows].reset_index(drop=True)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"Cohort({self.shape[0]:,} samples x {self.shape[1]:,} variants)"

    def __getitem__(self, key: Any) -> Self:
        samples, variants = key if isinstance(key, tuple) else (key, slice(None))
        return replace(
            self,
            sample_rows=np.array(self.sample_rows[samples], ndmin=1),
            variant_rows=np.array(self.variant_rows[variants], ndmin=1),
        )

    def to_numpy(self) -> Floats:
        """Effect-allele counts with NaN for missing calls, at 8 bytes each: for small slices."""
        out = np.empty(self.shape)
        for bed, sources, targets in self._locate(self.variant_rows):
            out[:, targets] = decode(bed.rows()[sources], self.sample_rows)
        return out

    def pack(self, variants: slice | Integers = slice(None)) -> PackedMatrix:
        """Read the genotypes, or some variants, into memory at two bits each."""
        return self.calls(variants).standardised()

    def calls(self, variants: slice | Integers = slice(None)) -> Calls:
        """As `pack`, in less time, for work that takes no products."""
        rows = self.variant_rows[variants]
        codes = allocate_codes(len(self), rows.size)
        counts = np.empty((*codes.shape[:2], 3), np.int32)
        picker, words = self._picker, codes.view(np.uint64)

        def repack(batch: slice) -> None:
            for bed, sources, targets in self._locate(rows[batch]):
                repack_rows(bed.rows(), sources, picker, batch.start + targets, words, counts)

        parallel_map(repack, self._batches(rows.size))
        return Calls(codes, counts, len(self))

    def map_batches(
        self, description: str, function: Callable[[PackedMatrix, slice], Result]
    ) -> list[Result]:
        """Stream the variants through `function(matrix, variants)` in constant memory."""
        return self.map_calls(description, lambda calls, own: function(calls.standardised(), own))

    def map_calls(
        self, description: str, function: Callable[[Calls, slice], Result]
    ) -> list[Result]:
        """As `map_batches`, for work that takes no products."""

        def run(batch: slice) -> Result:
            result = function(self.calls(batch), batch)
            advance(batch.stop - batch.start)
            return result

        with step(description, self.shape[1]) as advance:
            return parallel_map(run, self._batches(self.shape[1]))

    def counts(self) -> Counts:
        """Count each variant's genotypes."""
        tables = self.map_calls("Counting alleles", lambda calls, _: calls.counts.table)
        return Counts(np.concatenate([np.empty((0, 4), np.int64), *tables]))

    @cached_property
    def _picker(self) -> SamplePicker:
        return plan_picking(self.sample_rows, self.beds[0].n_samples)

    def _batches(self, n_variants: int) -> list[slice]:
        return slices(n_variants, batch_length(self.beds[0].n_samples))

    def _locate(self, rows: Integers) -> list[tuple[Bed, Integers, Integers]]:
        """For each bed that has some of `rows`: its own row numbers, and their places in `rows`."""
        if len(self.beds) == 1:
            return [(self.beds[0], np.ascontiguousarray(rows), np.arange(rows.size))]
        starts = np.cumsum([0] + [bed.n_variants for bed in self.beds])
        owners = np.searchsorted(starts, rows, side="right") - 1
        places = [(owner, np.flatnonzero(owners == owner)) for owner in np.unique(owners)]
        return [(self.beds[owner], rows[own] - starts[owner], own) for owner, own in places]
