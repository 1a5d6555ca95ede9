"""Whatever a library caller has for genotypes, as a `Cohort`."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from wgr.genotypes.bed import Bed, encode
from wgr.genotypes.cohort import Cohort
from wgr.io.plink import read_plink, sex_codes
from wgr.runtime.errors import InputError
from wgr.runtime.memory import require_memory
from wgr.runtime.threads import slices

_BATCH_CALLS = 2**22


def as_cohort(genotypes: Any, *, counted: Literal["a0", "a1"] | None = None) -> Cohort:
    """Accept genotypes in any form that the library takes.

    Parameters
    ----------
    genotypes
        A `Cohort`; the prefix of a bed fileset, or a list of them; allele counts as an array or
        a data frame, samples by variants, with NaN for missing calls; or what pandas-plink's
        `read_plink1_bin` or `read_plink` returns.
    counted
        The allele that a pandas-plink array counts. Needed only once it has been computed, when
        it no longer tells.

    Returns
    -------
    Cohort
        From pandas-plink, the same cohort as `read_plink` gives: it counts the bim's first allele.
    """
    if isinstance(genotypes, Cohort):
        return genotypes
    if isinstance(genotypes, str | Path):
        return read_plink(genotypes)
    if isinstance(genotypes, list | tuple) and genotypes:
        if all(isinstance(item, str | Path) for item in genotypes):
            return read_plink(*genotypes)
        if len(genotypes) == 3 and isinstance(genotypes[0], pd.DataFrame):
            bim, fam, bed = genotypes
            return _from_pandas_plink(bed.T, fam, bim, counted)
    if {"a0", "a1", "iid"} <= set(getattr(genotypes, "coords", ())):
        array = genotypes.transpose("sample", "variant")
        return _from_pandas_plink(array.data, array.coords, array.coords, counted)
    return _from_counts(genotypes)


def _from_counts(genotypes: Any) -> Cohort:
    samples = variants = None
    if isinstance(genotypes, pd.DataFrame):
        if not isinstance(genotypes.index, pd.RangeIndex):
            ids = genotypes.index.to_frame().astype(str)
            samples = pd.DataFrame({"FID": ids.iloc[:, 0], "IID": ids.iloc[:, -1]})
        if not isinstance(genotypes.columns, pd.RangeIndex):
            variants = pd.DataFrame({"id": genotypes.columns.astype(str)})
    copies = np.asarray(genotypes)
    if copies.dtype.kind not in "fiub" or copies.ndim != 2 or not copies.size:
        raise InputError(
            "Genotypes must be a Cohort, a PLINK prefix or a matrix of allele counts, not "
            f"{type(genotypes).__name__} of type {copies.dtype} and shape {copies.shape}."
        )
    if np.nanmin(copies, initial=0) == -1:
        raise InputError(
            "The genotypes contain -1, which may be a missing call or a -1/0/1 coding. Use counts "
            "of 0, 1 and 2, with NaN for a missing call."
        )
    return Cohort.from_array(copies, samples, variants)


def _from_pandas_plink(copies: Any, fam: Any, bim: Any, counted: str | None) -> Cohort:
    """pandas-plink calls the bim's alleles a0 and a1, and by default counts a1, unlike PLINK."""
    counted = counted or _allele_in_graph(copies)
    if counted not in ("a0", "a1"):
        raise InputError(
            "This pandas-plink array does not tell which allele it counts. Pass it before "
            "computing it, or as wgr.as_cohort(array, counted='a1'); 'a0' if read with ref='a0'."
        )
    samples = _table(fam, FID="fid", IID="iid", sex="gender", phenotype="trait")
    variants = _table(
        bim, chromosome="chrom", position="pos", id="snp", effect_allele="a0", other_allele="a1"
    )
    samples["sex"] = sex_codes(samples["sex"])
    variants["position"] = variants["position"].astype(np.int64)
    n_samples, n_variants = copies.shape
    if (n_samples, n_variants) != (len(samples), len(variants)):
        raise InputError(
            f"The array has {n_samples:,} samples and {n_variants:,} variants, but its tables "
            f"have {len(samples):,} and {len(variants):,}. Subset all three alike."
        )
    require_memory(n_samples * n_variants / 4, "Packing a pandas-plink array")
    rows = np.empty((n_variants, -(-n_samples // 4)), np.uint8)
    for batch in slices(n_variants, max(256, _BATCH_CALLS // max(n_samples, 1))):
        calls = np.asarray(copies[:, batch])
        rows[batch] = encode(calls if counted == "a0" else np.where(calls >= 0, 2 - calls, np.nan))
    return Cohort.from_beds([Bed(rows, n_samples, n_variants)], samples, variants)


def _table(columns: Any, **names: str) -> pd.DataFrame:
    return pd.DataFrame({ours: np.asarray(columns[own]).astype(str) for ours, own in names.items()})


def _allele_in_graph(copies: Any) -> str | None:
    """A lazy array keeps its `ref` only as an argument of the tasks that read the bed."""
    tasks = copies.__dask_graph__().values() if hasattr(copies, "__dask_graph__") else ()
    alleles = {
        argument.name
        for task in tasks
        for argument in (task if isinstance(task, tuple) else getattr(task, "args", ()))
        if type(argument).__name__ == "Allele"
    }
    return alleles.pop() if len(alleles) == 1 else None
