"""BGEN files, through the bgen package."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wgr.io.foreign.site import Site, Source
from wgr.io.layout import read_layout
from wgr.io.tables import read_text_table
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError
from wgr.runtime.extras import import_extra


def open_bgen(path: Path, sample_file: Path | None) -> Source:
    """The second allele is counted. Ids come from the sample file, or else from the BGEN."""
    # The package logs to the root logger, which gives itself a console if it has no handler.
    logging.root.addHandler(silence := logging.NullHandler())
    try:
        reader = import_extra("bgen", "bgen", path).BgenReader(path.absolute(), delay_parsing=True)
    finally:
        logging.root.removeHandler(silence)
    beside = path.with_suffix(".sample")
    sample_file = sample_file or (beside if beside.exists() else None)
    own_ids = list(reader.samples) if reader.header.has_sample_ids else None
    if sample_file is not None:
        samples = _read_sample_file(sample_file)
        _require_fit(path, reader.header.nsamples, own_ids, sample_file, list(samples["IID"]))
    elif own_ids is not None:
        samples = pd.DataFrame({"IID": own_ids})
    else:
        raise InputError(f"{path} holds no sample ids. Give its sample file with --sample.")
    return Source(samples, reader.header.nvariants, _sites(reader))


def _read_sample_file(path: Path) -> pd.DataFrame:
    layout = read_layout(path, {"id_1", "id"})
    ids = {"FID": layout.find("ID_1"), "IID": layout.find("ID_2")}
    columns = ids if all(ids.values()) else {"IID": layout.names[0]}
    columns |= {"sex": layout.find("sex")}
    table = read_text_table(layout, [name for name in columns.values() if name])
    table = table.rename(columns={theirs: ours for ours, theirs in columns.items()})
    if table.empty or table["IID"].iloc[0] != "0":
        raise InputError(f"{path} is not a sample file: its second line must give types, 0 0 0.")
    return table.iloc[1:]


def _require_fit(
    path: Path, n_samples: int, own_ids: list[str] | None, sample_file: Path, ids: list[str]
) -> None:
    if len(ids) != n_samples:
        problem = f"lists {len(ids):,} samples, but {path} has {n_samples:,}"
    elif own_ids is not None and own_ids != ids and sorted(own_ids) == sorted(ids):
        problem = f"lists the samples of {path} in another order"
    else:
        return
    raise InputError(f"{sample_file} {problem}. Use the sample file that was made with it.")


def _sites(reader: Any) -> Iterator[Site | None]:
    with reader:
        for variant in reader:
            if len(variant.alleles) != 2:
                yield None
                continue
            chances = _diploid_probabilities(variant)
            name = variant.rsid if variant.rsid not in ("", ".") else variant.varid or "."
            label = (
                variant.chrom or "0",
                variant.pos,
                name,
                variant.alleles[1],
                variant.alleles[0],
            )
            yield Site(label, chances[:, 1] + 2 * chances[:, 2], chances)


def _diploid_probabilities(variant: Any) -> Floats:
    """A haploid sample counts as homozygous, as in a bed file."""
    stored, ploidy = variant.probabilities, variant.ploidy
    if ploidy.max() > 2:
        raise InputError(f"The variant {variant.rsid} is polyploid, which a bed file cannot hold.")
    haploid = np.column_stack([stored[:, 0], 0 * stored[:, 0], stored[:, 1]]) if 1 in ploidy else 0
    if ploidy.max() < 2:
        return haploid + np.zeros((len(ploidy), 3))
    if variant.is_phased:
        a0, a1, b0, b1 = stored.T
        stored = np.column_stack([a0 * b0, a0 * b1 + a1 * b0, a1 * b1])
    return np.where(ploidy[:, None] == 1, haploid, stored)
