"""VCF and BCF files, through cyvcf2."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wgr.io.foreign.site import Site, Source
from wgr.runtime.arrays import Flags, Floats
from wgr.runtime.errors import InputError
from wgr.runtime.extras import import_extra

_QUALITY_KEYS = ("R2", "DR2", "INFO")
_MISSING_ALLELE, _NO_ALLELE = -1, -2
_ERRORS_ONLY = 1
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def open_vcf(path: Path) -> Source:
    """ALT is counted. Each sample's GP field is used, or else its DS, or else its GT."""
    cyvcf2 = import_extra("cyvcf2", "vcf", path)
    if hasattr(cyvcf2.cyvcf2, "set_htslib_log_level"):  # The releases for numpy 1 lack it.
        cyvcf2.cyvcf2.set_htslib_log_level(_ERRORS_ONLY)
    _require_end_marker(path)
    reader = cyvcf2.VCF(str(path.absolute()))
    return Source(pd.DataFrame({"IID": reader.samples}), None, _sites(path, reader))


def _require_end_marker(path: Path) -> None:
    """htslib only warns of a bgzipped file that was cut between two blocks."""
    with path.open("rb") as file:
        start = file.read(len(_BGZF_END))
        file.seek(-len(start), os.SEEK_END)
        if start[:4] + start[12:14] == b"\x1f\x8b\x08\x04BC" and file.read() != _BGZF_END:
            raise InputError(f"{path} is cut short: it lacks bgzip's end marker. Fetch it again.")


def _sites(path: Path, reader: Any) -> Iterator[Site | None]:
    n_samples = len(reader.samples)
    with closing(reader):
        for number in count(1):
            try:
                record = next(reader, None)
            except Exception:
                raise InputError(
                    f"{path}: record {number:,} is cut short, or its fields do not fit its FORMAT "
                    "column and the header. Correct it, or fetch the file again."
                ) from None
            if record is None:
                return
            yield _site(record, n_samples) if len(record.ALT) <= 1 else None


def _site(record: Any, n_samples: int) -> Site:
    fields, place = record.FORMAT, f"{record.CHROM}:{record.POS}"
    if not {"GT", "DS", "GP"} & set(fields):
        raise InputError(f"The variant at {place} has no GT, DS or GP field, so no genotypes.")
    dosages, haploid = np.full(n_samples, np.nan), np.zeros(n_samples, bool)
    if "GT" in fields:
        dosages, haploid = _called_copies(record, place)
    if "DS" in fields:
        stated = _numbers(record, "DS", place)[:, 0]
        # Some programs write a haploid dosage from 0 to 1, and others from 0 to 2.
        stated = np.where(haploid & ~(stated[haploid] > 1.001).any(), 2 * stated, stated)
        if ((stated < 0) | (stated > 2.001)).any():
            raise InputError(f"The variant at {place} has a dosage (DS) outside 0 to 2.")
        dosages = np.where(np.isnan(stated), dosages, stated)
    chances = _probabilities(_numbers(record, "GP", place)) if "GP" in fields else None
    if chances is not None:
        dosages = np.where(np.isnan(chances[:, 1]), dosages, chances[:, 1] + 2 * chances[:, 2])
    label = (record.CHROM, record.POS, record.ID or ".", (record.ALT or ["."])[0], record.REF)
    stated_qualities = (record.INFO.get(key) for key in _QUALITY_KEYS)
    quality = next((q for q in stated_qualities if isinstance(q, float)), None)
    return Site(label, dosages, chances, quality, haploid)


def _called_copies(record: Any, place: str) -> tuple[Floats, Flags]:
    """A haploid call counts as homozygous, and half a call as missing."""
    alleles = record.genotype.array()[:, :-1]
    if (alleles[:, 2:] >= 0).any():
        raise InputError(f"The variant at {place} is polyploid, which a bed file cannot hold.")
    if (alleles > len(record.ALT)).any():
        raise InputError(f"The variant at {place} has a call of an allele that it does not list.")
    first, second = alleles[:, 0], alleles[:, min(1, alleles.shape[1] - 1)]
    haploid = (second == _NO_ALLELE) | (alleles.shape[1] == 1)
    second = np.where(haploid, first, second)
    called = np.minimum(first, second) > _MISSING_ALLELE
    return np.where(called, first + second, np.nan), haploid & called


def _numbers(record: Any, field: str, place: str) -> Floats:
    values = record.format(field)
    if values.dtype.kind not in "fi":
        raise InputError(f"The header must declare {field}, used at {place}, with Type=Float.")
    # htslib marks missing values with signalling NaNs, or with the lowest integers.
    with np.errstate(invalid="ignore"):
        return np.where(values > -(2**30), values.astype(float), np.nan)


def _probabilities(stored: Floats) -> Floats | None:
    """None if GP is phred-scaled, as it could be before VCF 4.3."""
    padded = np.pad(
        stored[:, :3], ((0, 0), (0, max(0, 3 - stored.shape[1]))), constant_values=np.nan
    )
    none, one, two = padded.T
    haploid = np.isnan(two)
    chances = np.column_stack([none, np.where(haploid, 0 * one, one), np.where(haploid, one, two)])
    chances[~(chances.sum(axis=1) > 0)] = np.nan
    return None if (chances > 1).any() or np.isnan(chances).all() else chances
