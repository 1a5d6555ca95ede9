"""Match the ids of a table with a cohort's samples, as text."""

import logging
from unicodedata import normalize

import numpy as np
import pandas as pd

from wgr.io.text import shorten, some
from wgr.runtime.arrays import Array, Integers
from wgr.runtime.errors import InputError

log = logging.getLogger(__name__)


def match_samples(
    samples: pd.DataFrame, ids: pd.DataFrame, source: object, *, required: bool = True
) -> Integers:
    """For each row of `ids` (`IID`, and perhaps `FID`), its row in `samples`, or -1.

    No match at all is an error if one is `required`.
    """
    with_family = _families_matter(samples, ids)
    own, theirs = _keys(samples, with_family), _keys(ids, with_family)
    if np.array_equal(own, theirs) and 0 < len(own) == len(set(own.tolist())):
        return np.arange(len(own))
    codes, distinct = pd.factorize(np.concatenate([own, theirs]))
    own_codes, their_codes = codes[: len(own)], codes[len(own) :]
    ambiguous = np.bincount(own_codes, minlength=len(distinct))[their_codes] > 1
    if ambiguous.any():
        fix = "Make their ids distinct" if with_family else f"Add an FID column to {source}"
        raise InputError(
            f"The id {shorten(theirs[ambiguous][0])} of {source} belongs to several samples of "
            f"the cohort. {fix}."
        )
    row_of_code = np.full(len(distinct), -1)
    row_of_code[own_codes] = np.arange(len(own))
    rows = row_of_code[their_codes]
    if required and not (rows >= 0).any():
        raise _nothing_in_common(own, theirs, source, with_family)
    return rows


def count_matches(samples: pd.DataFrame, ids: pd.DataFrame) -> int:
    """How many of `samples` are among `ids`."""
    with_family = _families_matter(samples, ids)
    return len(set(_keys(samples, with_family)).intersection(_keys(ids, with_family)))


def report_join(samples: pd.DataFrame, ids: pd.DataFrame, rows: Integers, source: object) -> None:
    """Count who is lost on each side."""
    n_matched = np.count_nonzero(np.bincount(rows[rows >= 0]))
    extra = ids["IID"][rows < 0]
    if n_matched < len(samples) or len(extra):
        log.info(
            "%s has %s of the %s samples; %s of its rows match no sample%s.",
            source,
            f"{n_matched:,}",
            f"{len(samples):,}",
            f"{len(extra):,}",
            f" ({some(extra, 3)})" if len(extra) else "",
        )


def _families_matter(samples: pd.DataFrame, ids: pd.DataFrame) -> bool:
    """Programs fill an unused FID with 0 or with the IID, and these need not agree."""
    if "FID" not in ids or "FID" not in samples:
        return False
    unused = any(
        table["FID"][table["FID"] != table["IID"]].isin(["0", "", "NA"]).all()
        for table in (samples, ids)
    )
    return not (unused and samples["IID"].is_unique)


def _keys(table: pd.DataFrame, with_family: bool) -> Array:
    keys = table["IID"].astype(str).to_numpy(object)
    if with_family:
        keys = table["FID"].astype(str).to_numpy(object) + " " + keys
    if "".join(map(str, keys.tolist())).isascii() and not pd.isna(keys).any():
        return keys
    # macOS stores an accent apart from its letter.
    return np.array([normalize("NFC", str(key)) for key in keys], object)


def _nothing_in_common(own: Array, theirs: Array, source: object, with_family: bool) -> InputError:
    if not len(theirs):
        return InputError(f"{source} has no rows.")
    fix = "Ids are compared as text, so 007, 7 and 7.0 differ."
    if with_family:
        fix += " FID and IID must both agree; to join on IID alone, remove the FID column."
    return InputError(
        f"No id of {source} is in the cohort. It has {some(theirs, 3)}; the cohort "
        f"has {some(own, 3)}\n{fix}"
    )
