"""From what a user gives `--bfile` to the files it means."""

import glob
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from wgr.runtime.errors import InputError

SUFFIXES = (".bed", ".bim", ".fam")
FOREIGN_SUFFIXES = (".pgen", ".bgen", ".vcf", ".vcf.gz", ".vcf.bgz", ".bcf")


def find_filesets(names: Iterable[str | Path]) -> list[tuple[Path, ...]]:
    """The bed, bim and fam paths of each prefix; `{chr}` expands in chromosome order."""
    filesets: dict[Path, tuple[Path, ...]] = {}
    for name in names:
        given = str(Path(name).expanduser())
        whole = given.endswith(SUFFIXES) and not Path(given + ".bed").exists()
        for prefix in _expand(given[:-4] if whole else given):
            files = tuple(Path(prefix + suffix) for suffix in SUFFIXES)
            _require(prefix, files)
            if filesets.setdefault(files[0].resolve(), files) is not files:
                raise InputError(f"{files[0]} is given twice. Give each fileset once.")
    if not filesets:
        raise InputError("No genotypes were given. Name a PLINK bed fileset with --bfile PREFIX.")
    return list(filesets.values())


def _expand(template: str) -> list[str]:
    if "{chr}" not in template:
        return [template]
    first, *others = template.split("{chr}")
    pattern = re.escape(first) + r"(\d+[A-Z]?|XY|MT|PAR[12]|[XYMZW])"
    pattern += r"(?:\1)".join(map(re.escape, others)) + r"\.(?:bed|bim|fam)"
    paths = glob.glob(glob.escape(template).replace("{chr}", "*") + ".*")  # noqa: PTH207
    labels = {match[1] for path in paths if (match := re.fullmatch(pattern, path))}
    if not labels:
        raise InputError(f"No fileset matches {template}.bed, with a chromosome for {{chr}}.")
    return [template.replace("{chr}", label) for label in sorted(labels, key=_chromosome_order)]


def _chromosome_order(label: str) -> tuple[float, bool, str]:
    number = re.match(r"\d+", label)
    return int(number[0]) if number else float("inf"), label.startswith("M"), label


def _require(prefix: str, files: tuple[Path, ...]) -> None:
    absent = [str(file) for file in files if not file.is_file()]
    if not absent:
        return
    stem = re.sub(r"\.(pvar|psam|sample)$", "", prefix)
    for other in (prefix, *(stem + suffix for suffix in FOREIGN_SUFFIXES)):
        if other.endswith(FOREIGN_SUFFIXES) and Path(other).is_file() and not files[0].exists():
            raise InputError(
                f"{other} is not a bed fileset. Convert it once, then use --bfile "
                f"converted/genotypes:\n  wgr convert {shlex.quote(other)} --out converted"
            )
    raise InputError(
        f"Cannot find {', '.join(absent)}. --bfile takes the name that a bed, a bim and a fam "
        "file share, without its ending."
    )
