"""PLINK 1 filesets: a bed of genotypes, a bim of variants and a fam of samples."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

from wgr.genotypes.bed import MAGIC, Bed, decode, encode
from wgr.genotypes.cohort import VARIANT_COLUMNS, Cohort
from wgr.io.filesets import find_filesets
from wgr.io.layout import Layout
from wgr.io.tables import cell_error, parse_numbers, read_text_table
from wgr.io.text import shorten
from wgr.runtime.arrays import Array
from wgr.runtime.errors import InputError
from wgr.runtime.memory import require_memory
from wgr.runtime.threads import slices

FAM_COLUMNS = ("FID", "IID", "father", "mother", "sex", "phenotype")
BIM_COLUMNS = ("chromosome", "id", "cm", "position", "effect_allele", "other_allele")
_DEFAULTS = {"father": "0", "mother": "0", "sex": "0", "phenotype": "-9", "cm": "0"}
_PROBED_VARIANTS = 256
_SEXES = {"1": 1, "2": 2, "M": 1, "F": 2, "m": 1, "f": 2}


def read_plink(prefix: str | Path, *more: str | Path) -> Cohort:
    """Open PLINK bed filesets as one cohort, without reading their genotypes.

    Parameters
    ----------
    prefix, *more
        The name that a bed, bim and fam share. Several, or one holding `{chr}`, must list the
        same samples in the same order.

    Returns
    -------
    Cohort
        Counts of the bim's first allele (A1), as in PLINK.
    """
    filesets = find_filesets([prefix, *more])
    first_fam = filesets[0][2]
    samples = _read_fam(first_fam)
    beds, tables = [], []
    for bed, bim, fam in filesets:
        if fam != first_fam and fam.read_bytes() != first_fam.read_bytes():
            require_same_samples(first_fam, samples, fam, _read_fam(fam))
        tables.append(_read_bim(bim))
        beds.append(_open_bed(bed, len(samples), len(tables[-1])))
    return Cohort.from_beds(beds, samples, pd.concat(tables, ignore_index=True))


def read_rows(path: Path, names: tuple[str, ...], wanted: Sequence[str]) -> pd.DataFrame:
    """The `wanted` columns of a file that has `names`, no header and blanks between cells."""
    table = read_text_table(Layout(path, None, names), wanted)
    if table.empty:
        raise InputError(f"{path} is empty.")
    return table


def _read_fam(path: Path) -> pd.DataFrame:
    table = read_rows(path, FAM_COLUMNS, ["FID", "IID", "sex", "phenotype"])
    if table["IID"].iloc[0].upper() == "IID" and table["FID"].iloc[0].upper() in ("FID", "#FID"):
        table = table.iloc[1:].copy()
    table["sex"] = sex_codes(table["sex"])
    table.attrs.clear()
    return table.reset_index(drop=True)


def sex_codes(cells: pd.Series) -> pd.Series:
    """1 for male, 2 for female and 0 for anything else."""
    return pd.Series(np.fromiter(map(_SEXES.get, cells.tolist(), repeat(0)), np.int8), cells.index)


def _read_bim(path: Path) -> pd.DataFrame:
    table = read_rows(path, BIM_COLUMNS, VARIANT_COLUMNS)
    positions = np.nan_to_num(parse_numbers(table, "position"))
    wrong = (positions != np.floor(positions)) | (np.abs(positions) > 2**53)
    if wrong.any():
        problem = "is not a whole number of base pairs. Check the order of the columns."
        raise cell_error(table, "position", int(wrong.argmax()), problem)
    table["position"] = positions.astype(np.int64)
    table.attrs.clear()
    return table


def require_same_samples(path: Path, own: pd.DataFrame, other: Path, theirs: pd.DataFrame) -> None:
    ids, other_ids = ((table["FID"] + " " + table["IID"]).to_numpy() for table in (own, theirs))
    if len(ids) != len(other_ids):
        difference = f"they have {len(ids):,} and {len(other_ids):,}"
    elif (ids != other_ids).any():
        row = (ids != other_ids).argmax()
        difference = f"sample {row + 1} is {shorten(ids[row])} and {shorten(other_ids[row])}"
    else:
        return
    raise InputError(
        f"{path} and {other} must list the same samples in the same order, but {difference}. "
        "Align them with plink2 --keep and --indiv-sort."
    )


def _open_bed(path: Path, n_samples: int, n_variants: int) -> Bed:
    with path.open("rb") as file:
        start = file.read(len(MAGIC))
    if start not in (MAGIC, MAGIC[:2] + b"\0"):
        raise InputError(
            f"{path} is not a PLINK bed file: it begins with the bytes [{start.hex(' ')}], not "
            f"[{MAGIC.hex(' ')}]. Write it again with plink2 --make-bed."
        )
    n_rows, length = (n_variants, n_samples) if start == MAGIC else (n_samples, n_variants)
    expected, actual = len(MAGIC) + n_rows * -(-length // 4), path.stat().st_size
    if actual != expected:
        raise InputError(
            f"{path} has {actual:,} bytes, but the {n_samples:,} samples of its fam and the "
            f"{n_variants:,} variants of its bim need {expected:,}. The bed is cut short, or "
            "the three files are not from one fileset."
        )
    source = path.resolve() if start == MAGIC else _transpose(path, n_samples, n_variants)
    bed = Bed(source, n_samples, n_variants)
    if n_samples % 4 and _has_another_sample(bed):
        raise InputError(
            f"{path} has the expected {actual:,} bytes, but holds genotypes beyond the "
            f"{n_samples:,} samples of its fam. The fam has lost lines, or is of another fileset."
        )
    return bed


def _has_another_sample(bed: Bed) -> bool:
    """Rows are padded to whole bytes, so a fam can be three lines short and still fit.

    Padding is constant or, from careless programs, random and so a quarter missing.
    """
    rows = bed.rows()[:: 1 + bed.n_variants // _PROBED_VARIANTS, -1:]
    calls = decode(rows, np.array([bed.n_samples % 4]))[0]
    called = calls[~np.isnan(calls)]
    return bool(len(calls) >= 100 and len(called) > 0.9 * len(calls) and np.ptp(called) > 0)


def _transpose(path: Path, n_samples: int, n_variants: int) -> Array:
    """Variant-major rows of an individual-major bed, which cannot be mapped as it is."""
    from bed_reader import open_bed

    require_memory(path.stat().st_size, f"Transposing the individual-major {path}")
    rows = np.empty((n_variants, -(-n_samples // 4)), np.uint8)
    with open_bed(path, iid_count=n_samples, sid_count=n_variants, num_threads=1) as bed:
        for batch in slices(n_variants, max(4, 2**22 // n_samples)):
            rows[batch] = encode(bed.read(np.s_[:, batch], dtype="int8"))
    return rows


def write_plink(
    prefix: str | Path, samples: pd.DataFrame, variants: pd.DataFrame, batches: Iterable[Array]
) -> None:
    """Write a bed fileset.

    Parameters
    ----------
    prefix
        The path of the three files, without their endings.
    samples, variants
        Tables like those of a `Cohort`.
    batches
        Runs of variants, in order, as `wgr.genotypes.bed.encode` gives them.
    """
    with Path(f"{prefix}.bed").open("wb") as bed:
        bed.write(MAGIC)
        n_bytes = sum(bed.write(rows.tobytes()) for rows in batches)
    if n_bytes != len(variants) * -(-len(samples) // 4):
        raise InputError(
            f"{n_bytes:,} bytes of genotypes do not fit {len(samples):,} samples and "
            f"{len(variants):,} variants."
        )
    Path(f"{prefix}.fam").write_text(format_rows(samples, FAM_COLUMNS), encoding="utf-8")
    Path(f"{prefix}.bim").write_text(format_rows(variants, BIM_COLUMNS), encoding="utf-8")


def format_rows(table: pd.DataFrame, names: tuple[str, ...]) -> str:
    """The lines of a fam or bim."""
    columns = [
        list(map(str, table[name].tolist())) if name in table else [_DEFAULTS[name]] * len(table)
        for name in names
    ]
    for name, cells in zip(names, columns, strict=True):
        if " ".join(cells).split() != cells:
            cell = next(cell for cell in cells if cell.split() != [cell])
            raise InputError(
                f"The {name} {shorten(cell)} is empty or has a blank, which PLINK files cannot "
                "hold. Rename it."
            )
    return "".join("\t".join(row) + "\n" for row in zip(*columns, strict=True))
