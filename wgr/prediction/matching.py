"""Find one table's variants in another, whatever their ids, order, strand and counted allele."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wgr.genotypes.cohort import VARIANT_COLUMNS, Cohort
from wgr.prediction.alleles import ANY, UNSEEN, Codes, count_earlier, pair_codes
from wgr.runtime.arrays import Flags, Integers


@dataclass(frozen=True, eq=False)
class Matches:
    """Where each source variant is in the target."""

    rows: Integers
    """The target's row, or -1 if the variant is lost."""
    swapped: Flags
    """The target counts the other allele."""
    kinds: dict[str, Flags]
    """The ways matched variants differ. One variant can differ in several."""
    losses: dict[str, Flags]
    """Why variants were lost. Each has one reason."""

    @property
    def found(self) -> Flags:
        return self.rows >= 0

    @property
    def signs(self) -> Integers:
        """What turns a source effect into one for the target's counted allele; 0 if lost."""
        return np.where(self.swapped, -1, 1) * self.found


def identify_variants(cohort: Cohort) -> pd.DataFrame:
    """A cohort's variants, as a model should record them.

    Some filesets list variants that agree in id, position and alleles. Only then is there a
    column `occurrence`, which tells them apart by their order in the whole fileset.
    """
    variants, everything = cohort.variants[VARIANT_COLUMNS], cohort.all_variants
    if everything["id"].is_unique:
        return variants
    occurrence = count_earlier(_identities(Codes.of(everything, everything[:0])))
    if not occurrence.any():
        return variants
    return variants.assign(occurrence=occurrence[cohort.variant_rows])


def match_variants(source: pd.DataFrame, target: pd.DataFrame) -> Matches:
    """Match variants by position and id, and check their alleles.

    A/T and C/G variants look the same on both strands, so they are kept only if no other
    variant shows a strand flip.

    Parameters
    ----------
    source, target
        Tables with `chromosome`, `position` (0 if unknown), `id` (`.` if unknown),
        `effect_allele` and `other_allele` (empty if unknown), such as `Cohort.variants`.

    Returns
    -------
    Matches
        One entry for each row of `source`.
    """
    codes = Codes.of(source, target)
    n = codes.n_source
    identities = _identities(codes)
    occurrence = [
        table["occurrence"].to_numpy() if "occurrence" in table else count_earlier(own)
        for table, own in ((source, identities[:n]), (target, identities[n:]))
    ]
    exact = pair_codes(identities, np.concatenate(occurrence))
    hits = _look_up(codes, exact, np.ones(n, bool), first_of_twins=True)
    if (hits[0] < 0).any():
        _match_the_rest(codes, hits)
    return _classify(codes, *hits)


def _identities(codes: Codes) -> Integers:
    """Equal for variants with the same position, id and pair of alleles."""
    upper = codes.alphabet.upper
    effect, other = upper[codes.effect], upper[codes.other]
    pair = np.minimum(effect, other) * upper.size + np.maximum(effect, other)
    return pair_codes(pair_codes(codes.locus, codes.id), pair)


def _match_the_rest(codes: Codes, hits: Integers) -> None:
    """Fill `hits` by position or by id, whichever finds more, and by the other if it agrees.

    Positions from another genome build, and ids that merely number the variants, would
    otherwise match a few variants by chance.
    """
    wanted = hits[0] < 0
    tries = [
        (keys, _look_up(codes, keys, wanted, first_of_twins=keys is codes.locus))
        for keys in (codes.locus, codes.id)
    ]
    tries.sort(key=lambda own: -np.count_nonzero(own[1][0] >= 0))
    (_, best), (keys, second) = tries
    hits[:, wanted] = best[:, wanted]
    found = hits[0] >= 0
    ours, theirs = keys[: codes.n_source][found], keys[codes.n_source + hits[0, found]]
    if np.sum((ours == theirs) & (ours >= 0)) >= np.sum((ours >= 0) & (theirs >= 0)) / 2:
        hits[:, ~found] = second[:, ~found]


def _look_up(codes: Codes, keys: Integers, wanted: Flags, *, first_of_twins: bool) -> Integers:
    """The target row, and whether it is swapped and flipped, for the `wanted` source variants."""
    n = codes.n_source
    hits = np.zeros((3, n), np.int64)
    hits[0] = -1
    left = np.flatnonzero(wanted & (keys[:n] >= 0))
    index, rows = _index_target(codes, keys, left, first_of_twins)
    half_seen = codes.alphabet.blank[[codes.effect[n + rows], codes.other[n + rows]]].any(axis=0)
    for first, second, swapped, flipped in _spellings(codes):
        if not left.size or not index.size:
            break
        sought = _entries(codes, keys[left], first[left], second[left])
        places = np.minimum(np.searchsorted(index, sought), index.size - 1)
        places[index[places] != sought] = -1
        if flipped:  # Where the target has seen only G, a C is as likely its other allele.
            places[np.append(half_seen, True)[places]] = -1
        found = left[places >= 0]
        hits[0, found], hits[1, found], hits[2, found] = rows[places[places >= 0]], swapped, flipped
        left = left[places < 0]
    return hits


def _entries(codes: Codes, keys: Integers, first: Integers, second: Integers) -> Integers:
    size = codes.alphabet.upper.size
    return (keys * size + first) * size + second


def _index_target(
    codes: Codes, keys: Integers, sought: Integers, first_of_twins: bool
) -> tuple[Integers, Integers]:
    """Each target variant that has a sought key, under both its alleles and under each alone."""
    n, alphabet = codes.n_source, codes.alphabet
    rows = np.flatnonzero(np.isin(keys[n:], keys[sought]))
    written = np.array([codes.effect[n + rows], codes.other[n + rows]])
    upper = alphabet.upper[written]
    # `D` and `d` are different alleles when one variant has both.
    alleles = np.where(upper[0] == upper[1], written, upper)
    first, second = np.where(alphabet.blank[alleles], UNSEEN, alleles)
    pairs = _entries(codes, keys[n + rows], first, second)
    usable = _sorted_singles(pairs, first_of_twins)
    index, rows, first, second = pairs[usable], rows[usable], first[usable], second[usable]
    if not (alphabet.blank[codes.effect[sought]] | alphabet.blank[codes.other[sought]]).any():
        return index, rows
    anything = np.full(rows.size, ANY)
    halves = [
        _entries(codes, keys[n + rows], *own) for own in ((first, anything), (anything, second))
    ]
    index = np.concatenate([index, *halves])
    unique = _sorted_singles(index, first_of_twins=False)
    return index[unique], np.tile(rows, 3)[unique]


def _sorted_singles(entries: Integers, first_of_twins: bool) -> Integers:
    """The places of the entries that occur once, by increasing value."""
    order = np.argsort(entries, kind="stable")
    changes = np.diff(entries[order], prepend=-1, append=-1) != 0
    return order[changes[:-1] & (changes[1:] | first_of_twins)]


def _spellings(codes: Codes) -> Iterator[tuple[Integers, Integers, bool, bool]]:
    """How the target might write each source variant's alleles, likeliest first."""
    alphabet = codes.alphabet
    written = np.array([codes.effect[: codes.n_source], codes.other[: codes.n_source]])
    blank = alphabet.blank[written]
    unseen = np.full(codes.n_source, UNSEEN)

    def both_orders(pair: Integers, flipped: bool) -> Iterator[tuple]:
        yield pair[0], pair[1], False, flipped
        yield pair[1], pair[0], True, flipped

    yield from both_orders(np.where(blank, UNSEEN, written), False)
    known = np.where(blank & ~blank[::-1], ANY, written)
    yield from both_orders(known, False)
    yield from both_orders(upper := alphabet.upper[known], False)
    yield from both_orders(alphabet.complement[known], True)
    # Where the target has seen only one allele, that one must fit.
    upper = np.where(blank.any(axis=0), written, upper)
    yield from both_orders(np.array([upper[0], unseen]), False)
    yield from both_orders(np.array([unseen, upper[1]]), False)


def _classify(codes: Codes, rows: Integers, swapped: Integers, flipped: Integers) -> Matches:
    n, alphabet = codes.n_source, codes.alphabet
    theirs = np.where(rows >= 0, n + rows, 0)

    def palindromic(at: Integers | slice) -> Flags:
        return alphabet.complement[codes.effect[at]] == alphabet.upper[codes.other[at]]

    def differs(values: Integers) -> Flags:
        return values[:n] != values[theirs]

    def present(keys: Integers) -> Flags:
        return (keys[:n] >= 0) & np.isin(keys[:n], keys[n:])

    ambiguous = (rows >= 0) & (palindromic(theirs) | palindromic(slice(n)))
    dropped = ambiguous & np.any((flipped > 0) & ~ambiguous)
    found = (rows >= 0) & ~dropped
    lower_case = (alphabet.upper[codes.effect] != codes.effect) & (
        alphabet.upper[codes.effect] != alphabet.upper[codes.other]
    )
    out_of_order = np.zeros(n, bool)
    out_of_order[np.flatnonzero(found)[1:]] = np.diff(rows[found]) < 0
    kinds = {
        "swapped_alleles": swapped > 0,
        "flipped_strand": flipped > 0,
        "other_case": differs(lower_case),
        "other_chromosome_label": differs(codes.written_chromosome) & ~differs(codes.locus),
        "other_id": differs(codes.id) & (codes.id[:n] >= 0),
        "other_position": differs(codes.locus) & (codes.locus[:n] >= 0),
        "other_order": out_of_order,
        "ambiguous_kept": ambiguous,
    }
    seen = present(codes.locus) | present(codes.id)
    losses = {
        "absent": (rows < 0) & ~seen,
        "alleles_differ": (rows < 0) & seen,
        "ambiguous_dropped": dropped,
    }
    kinds = {name: flags & found for name, flags in kinds.items()}
    return Matches(np.where(found, rows, -1), kinds["swapped_alleles"], kinds, losses)
