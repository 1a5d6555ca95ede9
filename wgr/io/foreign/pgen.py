"""PLINK 2 filesets, through pgenlib."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wgr.io.foreign.site import Site, Source
from wgr.io.layout import read_layout
from wgr.io.plink import FAM_COLUMNS, read_rows
from wgr.io.tables import read_text_table
from wgr.io.text import require_file
from wgr.runtime.extras import import_extra

_PSAM_NAMES = dict(zip(("FID", "IID", "PAT", "MAT", "SEX", "PHENO1"), FAM_COLUMNS, strict=True))


def open_pgen(path: Path) -> Source:
    """ALT is counted, as plink2 --make-bed does."""
    pgenlib = import_extra("pgenlib", "pgen", path)
    samples = _read_psam(path.with_suffix(".psam"))
    compressed = path.with_suffix(".pvar.zst")
    pvar_path = compressed if compressed.exists() else path.with_suffix(".pvar")
    require_file(pvar_path)
    pvar = pgenlib.PvarReader(os.fsencode(pvar_path))
    pgen = pgenlib.PgenReader(os.fsencode(path), raw_sample_ct=len(samples), pvar=pvar)
    return Source(samples, pvar.get_variant_ct(), _sites(pgen, pvar, len(samples)))


def _read_psam(path: Path) -> pd.DataFrame:
    layout = read_layout(path, {"iid"})
    if not layout.find("IID"):
        return read_rows(path, FAM_COLUMNS, FAM_COLUMNS)
    table = read_text_table(layout, [name for name in _PSAM_NAMES if layout.find(name)])
    return table.rename(columns=_PSAM_NAMES)


def _sites(pgen: Any, pvar: Any, n_samples: int) -> Iterator[Site | None]:
    with pgen, pvar:
        for j in range(pvar.get_variant_ct()):
            if pvar.get_allele_ct(j) > 2:
                yield None
                continue
            dosages = np.empty(n_samples, np.float32)
            pgen.read_dosages(j, dosages)
            dosages[dosages < 0] = np.nan
            alt, ref = (pvar.get_allele_code(j, k).decode() for k in (1, 0))
            chromosome, name = pvar.get_variant_chrom(j).decode(), pvar.get_variant_id(j).decode()
            yield Site((chromosome, pvar.get_variant_pos(j), name, alt, ref), dosages)
