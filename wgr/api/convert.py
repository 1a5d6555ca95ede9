"""Turn other genotype formats into a bed fileset."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from wgr.genotypes.cohort import Cohort
from wgr.io.foreign.convert import convert_files, find_source
from wgr.io.output import open_output
from wgr.io.plink import read_plink
from wgr.io.write import write_json
from wgr.settings.convert import Conversion

PREFIX = "genotypes"


def convert(
    source: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    overwrite: bool = False,
    **settings: Any,
) -> Cohort:
    """Convert pgen, BGEN or VCF files, in constant memory, and open the result.

    Parameters
    ----------
    source
        A file, or several that hold the same samples.
    out
        The folder for `genotypes.bed`, `.bim` and `.fam`, and `summary.json`, which counts losses.
    overwrite
        Replace an earlier conversion in that folder.
    **settings
        `certainty`, `min_quality` and `sample`, as for `wgr convert`.
    """
    names = [source] if isinstance(source, str | Path) else source
    paths, conversion = [find_source(Path(name))[0] for name in names], Conversion(**settings)
    with open_output(out, "convert", overwrite=overwrite) as output:
        write_converted(paths, output.staging, conversion)
    return read_plink(Path(out) / PREFIX)


def write_converted(paths: Sequence[Path], folder: Path, settings: Conversion) -> None:
    """Write the fileset and its summary into an existing folder."""
    tally = convert_files(paths, folder / PREFIX, settings)
    thresholds = settings.model_dump(exclude={"sample"})
    write_json({**asdict(tally), **thresholds}, folder / "summary.json")
