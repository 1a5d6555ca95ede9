"""Stream pgen, BGEN or VCF files into one bed fileset, counting what is lost."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from wgr.genotypes.bed import MAGIC, encode
from wgr.genotypes.cohort import VARIANT_COLUMNS
from wgr.io.filesets import FOREIGN_SUFFIXES
from wgr.io.foreign.bgen import open_bgen
from wgr.io.foreign.pgen import open_pgen
from wgr.io.foreign.site import Site, Source
from wgr.io.foreign.vcf import open_vcf
from wgr.io.plink import (
    BIM_COLUMNS,
    FAM_COLUMNS,
    format_rows,
    require_same_samples,
)
from wgr.io.text import require_file
from wgr.runtime.arrays import Array
from wgr.runtime.errors import InputError
from wgr.runtime.progress import step
from wgr.settings.convert import Conversion

_BATCH_CALLS = 2**22
log = logging.getLogger(__name__)


@dataclass
class Tally:
    """What a conversion kept and lost."""

    n_samples: int = 0
    n_variants: int = 0
    multiallelic_variants: int = 0
    low_quality_variants: int = 0
    missing_calls: int = 0
    """In the kept variants, before conversion."""
    uncertain_calls: int = 0
    """Made missing by the conversion."""


def find_source(name: Path) -> list[Path]:
    """The genotype file that `name` means, and then the files that go with it."""
    stem = name.with_suffix("") if name.suffix in (".pvar", ".psam") else name
    pgen = Path(f"{stem}.pgen")
    path = pgen if pgen.is_file() else name
    require_file(path)
    if not path.name.endswith(FOREIGN_SUFFIXES):
        raise InputError(
            f"Cannot convert {path}: its name must end in {' '.join(FOREIGN_SUFFIXES)}."
        )
    companions = {".pgen": (".pvar", ".pvar.zst", ".psam"), ".bgen": (".sample",)}
    beside = (path.with_suffix(suffix) for suffix in companions.get(path.suffix, ()))
    return [path, *(file for file in beside if file.exists())]


def convert_files(paths: Sequence[Path], prefix: Path, settings: Conversion) -> Tally:
    """Write the variants of `paths`, which must hold the same samples, as one fileset."""
    tally, samples = Tally(), None
    with (
        Path(f"{prefix}.bed").open("wb") as bed,
        Path(f"{prefix}.bim").open("w", encoding="utf-8") as bim,
    ):
        bed.write(MAGIC)
        for path in paths:
            source = _open(path, settings)
            if samples is None:
                samples, tally.n_samples = source.samples, len(source.samples)
                Path(f"{prefix}.fam").write_text(format_rows(samples, FAM_COLUMNS), "utf-8")
            require_same_samples(paths[0], samples, path, source.samples)
            for variants, calls in _batches(path, source, settings, tally):
                bim.write(format_rows(variants, BIM_COLUMNS))
                bed.write(encode(calls.T).tobytes())
    _report(tally, settings)
    return tally


def _open(path: Path, settings: Conversion) -> Source:
    with _reading(path):
        if path.suffix == ".pgen":
            source = open_pgen(path)
        else:
            source = open_bgen(path, settings.sample) if path.suffix == ".bgen" else open_vcf(path)
    samples = source.samples
    if samples.empty:
        raise InputError(f"{path} has no samples, so there are no genotypes to convert.")
    sex = samples["sex"].replace("NA", "0") if "sex" in samples else "0"
    return source._replace(samples=samples.assign(FID=samples.get("FID", "0"), sex=sex))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """The three libraries report a damaged file with exceptions of many kinds."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as damage:
        said = damage.args[0] if damage.args else damage
        reason = (said.decode(errors="replace") if isinstance(said, bytes) else str(damage)).strip()
        raise InputError(
            f"Cannot read {path}: {reason.rstrip('.')}. Check that it is whole and of that format."
        ) from None


def _batches(
    path: Path, source: Source, settings: Conversion, tally: Tally
) -> Iterator[tuple[pd.DataFrame, Array]]:
    size = min(max(1, _BATCH_CALLS // tally.n_samples), 4096)
    n_read = 0
    with step(f"Converting {path.name}", source.n_variants or 0) as advance, _reading(path):
        while batch := [_call(site, settings, tally) for site in islice(source.sites, size)]:
            if kept := [item for item in batch if item is not None]:
                labels, calls = zip(*kept, strict=True)
                yield pd.DataFrame(labels, columns=VARIANT_COLUMNS), np.stack(calls)
            n_read += len(batch)
            advance(len(batch))
    if source.n_variants not in (None, n_read):
        raise InputError(
            f"{path} ends after {n_read:,} of its {source.n_variants:,} variants. Fetch it again."
        )


def _call(site: Site | None, settings: Conversion, tally: Tally) -> tuple[tuple, Array] | None:
    if site is None:
        tally.multiallelic_variants += 1
        return None
    if settings.min_quality and site.quality() < settings.min_quality - 1e-6:
        tally.low_quality_variants += 1
        return None
    calls = site.calls(settings.certainty)
    n_missing = int(np.count_nonzero(np.isnan(site.dosages)))
    tally.n_variants += 1
    tally.missing_calls += n_missing
    tally.uncertain_calls += int(np.count_nonzero(calls < 0)) - n_missing
    return site.label, calls


def _report(tally: Tally, settings: Conversion) -> None:
    dropped = (
        f"{tally.multiallelic_variants:,} with more than two alleles and "
        f"{tally.low_quality_variants:,} below --min-quality were left out"
    )
    if not tally.n_variants:
        raise InputError(f"There is no variant to write: {dropped}.")
    log.info("Kept %s variants; %s.", f"{tally.n_variants:,}", dropped)
    share = tally.uncertain_calls / (tally.n_samples * tally.n_variants)
    log.log(
        logging.WARNING if share > 0.05 else logging.INFO,
        "%s calls (%.2f%%) were less than %g certain and are now missing; %s already were.",
        f"{tally.uncertain_calls:,}",
        100 * share,
        settings.certainty,
        f"{tally.missing_calls:,}",
    )
