"""The columns that name a variant, in every spelling that weights and statistics come in."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from wgr.io.layout import Layout, read_layout
from wgr.io.tables import cell_error, is_missing, parse_numbers, read_text_table
from wgr.io.text import some
from wgr.runtime.arrays import Array, Floats
from wgr.runtime.errors import InputError

Spellings = Mapping[str, Sequence[str]]
"""For each of our names, the lower-case names a file may use, the preferred first."""

SPELLINGS: Spellings = {
    "chromosome": ("hm_chr", "chr_name", "chromosome", "chrom", "chr"),
    "position": ("hm_pos", "chr_position", "base_pair_location", "position", "pos", "bp", "genpos"),
    "harmonised_id": ("hm_rsid",),
    "id": ("rsid", "rs_id", "snp", "id", "snpid", "markername", "markerid", "marker"),
    "spare_id": ("variant_id",),
    "effect_allele": ("effect_allele", "a1", "allele1", "ea", "allele"),
    "other_allele": (
        *("other_allele", "non_effect_allele", "reference_allele", "a2", "allele0", "allele2"),
        *("a0", "nea", "oa", "omitted", "ax"),
    ),
    "inferred_allele": ("hm_inferotherallele",),
    "ref": ("ref",),
    "alt": ("alt", "alt1"),
    "frequency": (
        *("effect_allele_frequency", "allelefrequency_effect", "frequency", "a1_freq", "a1freq"),
        *("eaf", "af1", "freq", "freq1", "af_allele2"),
    ),
}
_HEADER_MARKS = frozenset((*SPELLINGS["id"], *SPELLINGS["effect_allele"], *SPELLINGS["chromosome"]))
_TOTAL = re.compile(r"(grand )?(total|sum)s?:?", re.IGNORECASE)
_LONGEST_FOOTER = 10

log = logging.getLogger(__name__)


def open_variant_table(path: str | Path) -> Layout:
    """The layout of a table of variants, with `Effect Allele` read as `Effect_Allele`."""
    layout = read_layout(path, _HEADER_MARKS)
    names = ["_".join(name.removeprefix("#").split()) for name in layout.names]
    return replace(layout, names=tuple(names))


def read_columns(layout: Layout, spellings: Spellings) -> tuple[pd.DataFrame, dict[str, str]]:
    """The text of the variant columns and of `spellings`, and the file's name for each found."""
    found = {ours: layout.find(*theirs) for ours, theirs in {**SPELLINGS, **spellings}.items()}
    names = {ours: theirs for ours, theirs in found.items() if theirs is not None}
    if layout.find("af_allele2", "ac_allele2"):  # SAIGE, unlike METAL, reports the second allele.
        names |= {"effect_allele": layout.require("allele2")}
        names |= {"other_allele": layout.require("allele1")}
    if "effect_allele" not in names:
        raise InputError(
            f"{layout.path} has no column for the effect allele (such as effect_allele or A1), so "
            f"its effects have no direction. It has {some(layout.names, 12)}."
        )
    if not ({"id", "spare_id"} & set(names) or {"chromosome", "position"} <= set(names)):
        raise InputError(
            f"{layout.path} does not say which variants it lists. It needs a column such as rsid "
            f"or ID, or chromosome and position, and has {some(layout.names, 12)}."
        )
    table = _without_footer(read_text_table(layout, list(dict.fromkeys(names.values()))), names)
    if table.empty:
        raise InputError(f"{layout.path} lists no variants.")
    return table, names


def _without_footer(table: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Drop the totals and notes below the last variant: they have no allele, or say Total."""
    alleles = [names[ours] for ours in ("effect_allele", "other_allele") if ours in names]

    def is_footer(row: pd.Series) -> bool:
        return not any(row[alleles]) or any(map(_TOTAL.fullmatch, row))

    last = table.tail(_LONGEST_FOOTER)
    size = sum(1 for _ in takewhile(is_footer, (row for _, row in last[::-1].iterrows())))
    if not size:
        return table
    path, line = table.attrs["path"], table.index[-size]
    log.warning("%s: skipped %d rows from line %d on, which are not variants.", path, size, line)
    return table.iloc[:-size].copy()


def parse_variants(table: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """The columns of `Cohort.variants`, and `frequency`, from those of `read_columns`."""

    def text(*preferred: str, blank: str = "") -> Array:
        cells = np.full(len(table), blank, object)
        for name in reversed([names[ours] for ours in preferred if ours in names]):
            own = table[name].to_numpy(object)
            cells = np.where(is_missing(own), cells, own)
        return cells

    effect, other = text("effect_allele"), text("other_allele", "inferred_allele")
    if "ref" in names and "alt" in names:
        reference, alternative = text("ref"), text("alt")
        opposite = np.where(effect == reference, alternative, reference)
        other = np.where(other == "", opposite, other)
    codes, spelt = pd.factorize(other)
    several = np.array(["/" in allele or "," in allele for allele in spelt], bool)[codes]
    positions = numbers(table, names, "position")
    require(table, names, "position", positions, (positions % 1 == 0) & (abs(positions) < 2**53))
    frequencies = numbers(table, names, "frequency")
    require(table, names, "frequency", frequencies, abs(frequencies - 0.5) <= 0.5)
    return pd.DataFrame(
        {
            "chromosome": text("chromosome", blank="0"),
            "position": np.nan_to_num(positions).astype(np.int64),
            "id": text("harmonised_id", "id", "spare_id", blank="."),
            "effect_allele": effect,
            "other_allele": np.where(several, "", other),
            "frequency": frequencies,
        }
    )


def numbers(table: pd.DataFrame, names: dict[str, str], ours: str) -> Floats:
    """A numeric column by our name for it; NaN throughout if the file lacks it."""
    return parse_numbers(table, names[ours]) if ours in names else np.full(len(table), np.nan)


def require(
    table: pd.DataFrame, names: dict[str, str], ours: str, values: Floats, valid: Array
) -> None:
    """Refuse the first value that is present and not `valid`."""
    if (wrong := ~valid & ~np.isnan(values)).any():
        problem = f"is not a possible {ours.replace('_', ' ')}. Correct it, or remove the row."
        raise cell_error(table, names[ours], int(wrong.argmax()), problem)
