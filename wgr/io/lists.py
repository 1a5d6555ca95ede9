"""Lists of samples and of variants, and variants' sets."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from wgr.io.columns import label_column, near_duplicates
from wgr.io.ids import match_samples
from wgr.io.layout import Layout, read_layout
from wgr.io.people import PeopleFile
from wgr.io.tables import cell_error, read_text_table
from wgr.io.text import open_text, some
from wgr.runtime.arrays import Array, Flags, Integers
from wgr.runtime.errors import InputError

UNLISTED_SET = "other"
_ID_NAMES = ("id", "variant_id", "rsid", "snp", "variant", "marker")
log = logging.getLogger(__name__)


def read_samples(path: str | Path, samples: pd.DataFrame, *, required: bool = True) -> Flags:
    """Which of `samples` a file lists, by FID and IID or by IID alone; other columns are ignored.

    A list that has none of them is an error if some are `required`.
    """
    listed = np.zeros(len(samples), bool)
    if required or not _is_blank(Path(path)):
        ids = PeopleFile.open(path, samples, prefix="").read()
        rows = match_samples(samples, ids, path, required=required)
        listed[rows[rows >= 0]] = True
        _count_unknown(path, ids["IID"].to_numpy(), rows >= 0, "sample")
    return listed


def write_samples(path: str | Path, samples: pd.DataFrame) -> None:
    """List `samples` for `read_samples`, or for PLINK's --keep."""
    _write_lines(path, map("{}\t{}".format, samples["FID"].tolist(), samples["IID"].tolist()))


def read_variants(path: str | Path, variants: pd.DataFrame, *, required: bool = True) -> Integers:
    """The rows of `variants` that a file lists, in its order.

    The file has an id on each line, or is a bim or a table with an id column. A repeated id means
    every variant that has it. A list that has none of them is an error if some are `required`.
    """
    if not required and _is_blank(Path(path)):
        return np.empty(0, np.int64)
    ids = read_text_table(_variant_layout(Path(path), variants), ["id"])["id"].to_numpy(object)
    return pd.unique(_find_variants(path, ids, variants, required)[1])


def write_variants(path: str | Path, variants: pd.DataFrame, rows: Integers | None = None) -> None:
    """List `rows` of `variants` (default: all), so that `read_variants` finds exactly those.

    An id that is `.` or repeated in `variants` is written with its position and alleles.
    """
    labels = variants["id"].to_numpy(object, copy=True)
    if len({".", *labels.tolist()}) <= len(labels):
        unclear = np.flatnonzero(variants["id"].duplicated(keep=False) | (variants["id"] == "."))
        labels[unclear] = _full_labels(variants.iloc[unclear])
    _write_lines(path, (labels if rows is None else labels[rows]).tolist())


def read_sets(path: str | Path, variants: pd.DataFrame) -> Array:
    """Each variant's set, from the columns `id` and `set`; those not listed form `other`."""
    table = read_text_table(_variant_layout(Path(path), variants, "set"), ["id", "set"])
    table["set"] = label_column(table, "set", "value")
    table = table.dropna()
    if alike := near_duplicates(table["set"].to_numpy(object)):
        raise InputError(
            f"{path} has the sets {alike[0]!r} and {alike[1]!r}. Spell them alike, or more unlike."
        )
    places, rows = _find_variants(path, table["id"].to_numpy(object), variants, required=True)
    sets = table["set"].to_numpy(object)[places]
    labels = np.full(len(variants), UNLISTED_SET, object)
    labels[rows[::-1]] = sets[::-1]
    if (conflicts := np.flatnonzero(labels[rows] != sets)).size:
        problem = (
            f"is already in the set {labels[rows[conflicts[0]]]}. Put each variant in one set."
        )
        raise cell_error(table, "id", places[conflicts[0]], problem)
    if n_unlisted := len(variants) - len(np.unique(rows)):
        log.info("%s variants are not in %s and form the set %r.", n_unlisted, path, UNLISTED_SET)
    return labels


def _variant_layout(path: Path, variants: pd.DataFrame, *others: str) -> Layout:
    """The layout with its id column named `id`; a table without a header has `others` next."""
    layout = read_layout(path, {*_ID_NAMES, *others})
    names = list(layout.names)
    whole_line = (layout.separator or " ").join(names)
    if not others and variants["id"].isin([whole_line, whole_line.rpartition("@")[0]]).any():
        return Layout(path, None, ("id",), layout.skip - 1)
    if (found := layout.find(*_ID_NAMES)) is not None:
        names[names.index(found)] = "id"
        if len(names) == 2 == 1 + len(others) and not layout.find(*others):
            names[1 - names.index("id")] = others[0]
        return replace(layout, names=tuple(names))
    if len(names) == 6 and not others and names[3].isdigit():
        names = ["", "id", "", "", "", ""]
    elif not others and variants["id"].isin([n for n in names[1:] if not n.isdigit()]).any():
        raise InputError(f"{path} has ids beyond its first column. Give each a line of its own.")
    else:
        names = ["id", *others, *[""] * len(names)][: len(names)]
    return replace(layout, names=tuple(names), skip=layout.skip - 1)


def _find_variants(
    path: object, ids: Array, variants: pd.DataFrame, required: bool
) -> tuple[Integers, Integers]:
    """Every match of one of `ids` with a variant: its place in `ids`, and the variant's row."""
    known = pd.DataFrame({"id": variants["id"].to_numpy(object), "row": np.arange(len(variants))})
    if stems := {label.rpartition("@")[0] for label in ids if "@" in label}:
        rows = np.flatnonzero(variants["id"].isin(stems))
        labelled = pd.DataFrame({"id": _full_labels(variants.iloc[rows]), "row": rows})
        known = pd.concat([known, labelled]) if len(rows) else known
    listed = pd.DataFrame({"id": ids, "place": np.arange(len(ids))})
    pairs = listed.astype({"id": object}).merge(known.astype({"id": object}))
    pairs = pairs.sort_values(["place", "row"])
    if required and pairs.empty:
        raise InputError(
            f"No variant of {path} is in the genotypes. It has {some(ids, 3) or 'no rows'}; the "
            f"genotypes have {some(variants['id'], 3)}. List ids as the bim file spells them."
        )
    places = pairs["place"].to_numpy()
    _count_unknown(path, ids, np.bincount(places, minlength=len(ids)) > 0, "variant")
    return places, pairs["row"].to_numpy()


def _full_labels(variants: pd.DataFrame) -> Array:
    """`id@chromosome:position:effect:other`, and a count if even these repeat."""
    columns = ["id", "chromosome", "position", "effect_allele", "other_allele"]
    labels = pd.Series(["{}@{}:{}:{}:{}".format(*row) for row in variants[columns].to_numpy()])
    copies = labels.groupby(labels).cumcount()
    return np.array(
        [f"{a}:{k + 1}" if k else a for a, k in zip(labels, copies, strict=True)], object
    )


def _count_unknown(path: object, ids: Array, found: Flags, kind: str) -> None:
    if not found.all():
        level = logging.INFO if found.any() else logging.WARNING
        counts = f"{np.count_nonzero(~found):,} of its {len(ids):,}"
        log.log(level, "%s: %s ids match no %s (%s).", path, counts, kind, some(ids[~found], 3))


def _is_blank(path: Path) -> bool:
    with open_text(path) as file:
        return all(line.isspace() for line in file)


def _write_lines(path: str | Path, lines: Iterable[str]) -> None:
    Path(path).write_text("\n".join([*map(str, lines), ""]), encoding="utf-8")
