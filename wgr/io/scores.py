"""Published weights: PGS Catalog files, PLINK score files and summary statistics."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from wgr.io.columns import looks_numeric
from wgr.io.layout import Layout
from wgr.io.sumstats import STATISTICS, log_ratios, read_sumstats
from wgr.io.tables import MISSING, cell_error, is_missing, parse_numbers
from wgr.io.variant_columns import (
    SPELLINGS,
    Spellings,
    numbers,
    open_variant_table,
    parse_variants,
    read_columns,
)
from wgr.runtime.arrays import Flags, Floats
from wgr.runtime.errors import InputError

log = logging.getLogger(__name__)

_COMPLEX = ("is_haplotype", "is_diplotype", "is_interaction")
_CATALOG: Spellings = {
    "weight": ("effect_weight", "weight", "score"),
    "odds_ratio": STATISTICS["odds_ratio"],
    **{f"weight_{copies}": (f"dosage_{copies}_weight",) for copies in range(3)},
    **{name: (name,) for name in ("is_dominant", "is_recessive", *_COMPLEX)},
    **{name: (name,) for name in ("weight_type", "inclusion_criteria")},
}
_RATIO_TYPE = re.compile(r"(or|hr|or/hr|(odds|hazard)[ _]?ratio)", re.IGNORECASE)
_HEADER_LINE = re.compile(r'"?#\s*([^=#]+?)\s*=\s*(.*?)[\s,;"]*')
_PRS_CS = ("chr", "id", "pos", "a1", "a2", "weight")


def read_scores(path: str | Path) -> dict[str, pd.DataFrame]:
    """Read a file of weights.

    Parameters
    ----------
    path
        A PGS Catalog scoring file; a PLINK score file (id, allele and one or more columns of
        weights, with or without a header); PRS-CS output; or summary statistics.

    Returns
    -------
    dict
        By name, tables with the columns of `Cohort.variants`, `frequency` and `effect`. Rows that
        are not additive have `weight_0`, `weight_1` and `weight_2`, one for each genotype, and
        haplotypes and interactions are marked `unsupported`.
    """
    layout = open_variant_table(path)
    header = _read_header(layout)
    keys = ("pgs_id", "omicspred_id", "pgs_name")
    stem = re.sub(r"(\.(txt|tsv|csv))?(\.b?gz)?$", "", layout.path.name)
    name = " ".join(next((header[key] for key in keys if header.get(key)), stem).split())
    if _is_prs_cs(layout):
        layout = replace(layout, names=_PRS_CS, skip=layout.skip - 1)
    elif _is_plink_score(layout):
        return _read_plink_scores(layout, name)
    if layout.find(*_CATALOG["weight"][:2], "dosage_1_weight", "is_dominant", *_COMPLEX) or (
        layout.find(*_CATALOG["weight"]) and not layout.find(*STATISTICS["p_value"])
    ):
        return {name: _read_catalog(layout, header)}
    return {name: _with_effects(read_sumstats(path), path)}


def _read_header(layout: Layout) -> dict[str, str]:
    """Format 1.0 writes `# PGS ID = x` where 2.0 writes `#pgs_id=x`."""
    lines = [_HEADER_LINE.fullmatch(line[:500]) for line in layout.preamble]
    return {line[1].lower().replace(" ", "_"): line[2] for line in lines if line}


def _is_prs_cs(layout: Layout) -> bool:
    numeric = [looks_numeric(cell) for cell in layout.names[1:]]
    return numeric == [False, True, False, False, True]


def _is_plink_score(layout: Layout) -> bool:
    """An id, an allele, and then only columns that mean nothing else."""
    if len(layout.names) < 3:
        return False
    known = {name for own in (SPELLINGS, STATISTICS, _CATALOG) for n in own.values() for name in n}
    rest = {name.lower() for name in layout.names[2:]}
    if looks_numeric(layout.names[2]) or layout.names[2] in MISSING - {""}:
        return True
    return layout.names[1].lower() in SPELLINGS["effect_allele"] and not rest & (known | {"n"})


def _read_plink_scores(layout: Layout, name: str) -> dict[str, pd.DataFrame]:
    headed = layout.names[1].lower() in SPELLINGS["effect_allele"]
    labels = [own for own in layout.names[2:] if own]
    if not headed:
        labels = [f"{name}_{k + 1}" for k in range(len(labels))]
    layout = replace(layout, names=("ID", "A1", *labels), skip=layout.skip - (not headed))
    table, names = read_columns(layout, {f"score {own}": (own,) for own in labels})
    variants = parse_variants(table, names)
    scores = {own: variants.assign(effect=parse_numbers(table, own)) for own in labels}
    return {
        own if len(labels) > 1 else name: _with_effects(score, layout.path)
        for own, score in scores.items()
    }


def _with_effects(table: pd.DataFrame, path: object) -> pd.DataFrame:
    given = table["effect"].notna()
    if not given.any():
        raise InputError(f"{path} gives no effects, so it cannot score. Add a BETA or OR column.")
    if not given.all():
        log.warning("%s: skipped %s variants that have no effect.", path, f"{(~given).sum():,}")
    return table[given].reset_index(drop=True)


def _read_catalog(layout: Layout, header: dict[str, str]) -> pd.DataFrame:
    table, names = read_columns(layout, _CATALOG)
    unsupported = np.any([_flag(table, names, name) for name in _COMPLEX], axis=0)
    codes, alleles = pd.factorize(table[names["effect_allele"]])
    unsupported |= np.asarray(alleles.str.contains(";|_x_"))[codes]
    for name in (names[ours] for ours in ("position", "frequency") if ours in names):
        table[name] = table[name].mask(unsupported, "NA")  # They list one for each part.
    effects = _catalog_effects(table, names, header.get("weight_type", ""))
    weights = np.column_stack([numbers(table, names, f"weight_{copies}") for copies in range(3)])
    unset = np.isnan(weights).any(axis=1)
    weights[unset] = np.nan
    for flag, pattern in (("is_dominant", [0, 1, 1]), ("is_recessive", [0, 0, 1])):
        own = _flag(table, names, flag) & unset
        weights[own] = effects[own, None] * pattern
    effects = np.where(unset, effects, (weights[:, 2] - weights[:, 0]) / 2)
    score = parse_variants(table, names).assign(effect=effects, unsupported=unsupported)
    if not np.isnan(weights).all():
        score[["weight_0", "weight_1", "weight_2"]] = weights
    _note_caveats(table, names, header)
    return _with_effects(score, layout.path)


def _catalog_effects(table: pd.DataFrame, names: dict[str, str], weight_type: str) -> Floats:
    weights, path = numbers(table, names, "weight"), table.attrs["path"]
    ratios = np.full(len(table), bool(_RATIO_TYPE.fullmatch(weight_type)))
    if "weight_type" in names:
        ratios = table[names["weight_type"]].str.fullmatch(_RATIO_TYPE).to_numpy(bool)
    if (ratios := ratios & ~np.isnan(weights)).any():
        # Authors also use this label for logarithms, which lie near 0 where ratios lie near 1.
        if weights[ratios].min() > 0 and np.median(weights[ratios]) > 0.5:
            log.warning("%s: the weights are ratios, so their logarithms are used.", path)
            weights[ratios] = np.log(weights[ratios])
        else:
            log.warning("%s: the weights are labelled ratios, but are used as logarithms.", path)
    if (absent := np.isnan(weights)).any():
        weights[absent] = log_ratios(table[absent], names)
    return weights


def _flag(table: pd.DataFrame, names: dict[str, str], ours: str) -> Flags:
    if ours not in names:
        return np.zeros(len(table), bool)
    cells = table[names[ours]].str.upper()
    true, false = cells.isin(["TRUE", "T", "1", "YES"]), cells.isin(["FALSE", "F", "0", "NO"])
    if (wrong := ~(true | false).to_numpy() & ~is_missing(cells.to_numpy(object))).any():
        raise cell_error(table, names[ours], int(wrong.argmax()), "is neither TRUE nor FALSE.")
    return true.to_numpy()


def _note_caveats(table: pd.DataFrame, names: dict[str, str], header: dict[str, str]) -> None:
    path = table.attrs["path"]
    stated = header.get("variants_number") or header.get("number_of_variants")
    if stated and stated != str(len(table)):
        log.warning("%s lists %d variants, but its header says %s.", path, len(table), stated)
    if "inclusion_criteria" in names and (table[names["inclusion_criteria"]] != "").any():
        log.warning("%s: its inclusion_criteria are free text, and are not applied.", path)
    if "warning" in header:
        log.warning("%s: %s", path, header["warning"])


def read_frequencies(path: str | Path) -> pd.DataFrame:
    """Variants with a `frequency`, from PLINK's .afreq or .frq, or from summary statistics."""
    layout = open_variant_table(path)
    spellings: Spellings = {}
    if layout.find("alt_freqs", "alt1_freq"):
        spellings = {"effect_allele": SPELLINGS["alt"], "frequency": ("alt_freqs", "alt1_freq")}
    elif layout.find("nchrobs"):
        spellings = {"frequency": ("maf",)}  # In a .frq, and only there, this is A1's.
    table, names = read_columns(layout, spellings)
    if "frequency" not in names:
        raise InputError(f"{path} has no column of allele frequencies. Make it with plink2 --freq.")
    biallelic = ~table[names["effect_allele"]].str.contains(",")
    return parse_variants(table[biallelic], names).dropna().reset_index(drop=True)
