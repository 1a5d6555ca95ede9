import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wgr.genotypes.cohort import VARIANT_COLUMNS
from wgr.prediction.matching import match_variants


def table(*lines):
    rows = [[cell.strip("_") for cell in line.split()] for line in lines]
    return pd.DataFrame(rows, columns=VARIANT_COLUMNS).astype({"position": int})


@pytest.mark.parametrize(
    ("source", "target", "sign", "kind"),
    [
        ("1 5 rs1 A G", "1 5 rs1 G A", -1, "swapped_alleles"),
        ("1 5 rs1 A G", "1 5 rs1 T C", 1, "flipped_strand"),
        ("1 5 rs1 A G", "1 5 rs1 C T", -1, "flipped_strand"),
        ("1 5 rs1 A G", "1 5 rs1 g a", -1, "other_case"),
        ("1 5 rs1 a gt", "1 5 rs1 A GT", 1, "other_case"),
        ("X 5 . A G", "chrX 5 . A G", 1, "other_chromosome_label"),
        ("1 5 rs1 A G", "1 5 1:5:A:G A G", 1, "other_id"),
        ("1 5 rs1 A G", "1 99 rs1 A G", 1, "other_position"),
        ("1 5 rs1 A T", "1 5 rs1 T A", -1, "ambiguous_kept"),
        ("1 5 rs1 A _", "1 5 rs1 G A", -1, "swapped_alleles"),
        ("1 5 rs1 d _", "1 5 rs1 D d", -1, "swapped_alleles"),
        ("1 5 rs1 d D", "1 5 rs1 D d", -1, "swapped_alleles"),
        ("1 5 rs1 G A", "1 5 rs1 0 G", -1, "swapped_alleles"),
        ("1 5 rs1 0 G", "1 5 rs1 G A", -1, "swapped_alleles"),
        ("1 5 rs1 0 1", "1 5 rs1 1 0", -1, "swapped_alleles"),
        ("0 0 m1 P A", "0 0 m1 A P", -1, "swapped_alleles"),
        ("1 5 rs1 A G", "1 5 rs1 A C", 0, "alleles_differ"),
        ("1 5 rs1 A G", "1 5 rs1 0 C", 0, "alleles_differ"),
        ("1 5 rs1 C _", "1 5 rs1 0 G", 0, "alleles_differ"),
        ("1 5 rs1 A AT", "1 5 rs1 T TA", 0, "alleles_differ"),
        ("X 5 . A G", "23 5 . A G", 0, "absent"),
        ("0 0 m1 P A", "0 0 m2 P A", 0, "absent"),
    ],
)
def test_each_difference_is_resolved_and_named(source, target, sign, kind):
    matches = match_variants(table(source), table(target))
    assert matches.signs.tolist() == [sign]
    assert (matches.kinds | matches.losses)[kind].all()


def test_palindromes_are_dropped_once_another_variant_is_flipped():
    source = table("1 1 a A G", "1 2 b A T", "1 3 c C G")
    assert match_variants(source, source).found.all()
    matches = match_variants(source, table("1 1 a T C", "1 2 b A T", "1 3 c C G"))
    assert matches.rows.tolist() == [0, -1, -1]
    assert matches.losses["ambiguous_dropped"].sum() == 2


def test_alleles_choose_among_variants_at_one_position():
    target = table("1 5 . C A", "1 5 . G A", "1 5 . AT A")
    source = table("1 5 rs1 A AT", "1 5 rs2 G _", "1 5 rs3 A _")
    assert match_variants(source, target).rows.tolist() == [2, 1, -1]


def test_positions_from_another_build_match_nothing_by_chance():
    source = table("1 10 a A G", "1 20 b A G", "1 30 c A G", "1 40 gone T C")
    target = table("1 20 a A G", "1 40 b A G", "1 60 c A G")
    assert match_variants(source, target).rows.tolist() == [0, 1, 2, -1]


def test_ids_that_only_number_the_variants_match_nothing_by_chance():
    source = table("1 10 v1 A G", "1 20 v2 A C", "1 30 v3 A G", "1 40 v4 A C")
    target = table("1 20 v1 A C", "1 30 v2 A G", "1 40 v3 A C", "1 50 v4 A G")
    assert match_variants(source, target).rows.tolist() == [-1, 0, 1, 2]
    target.loc[3, "id"], target.loc[0, "id"] = "v1", "v4"
    assert match_variants(source, target).rows.tolist() == [-1, 0, 1, 2]


ALLELES = ["A G", "A T", "0 G", "0 0", "A A", "1 2", "D d", "P A", "A B", "AT A", "c t", "NA N"]
variant_lines = st.builds(
    "{} {} {} {}".format,
    st.sampled_from(["0", "1", "chr1", "X"]),
    st.integers(0, 2),
    st.sampled_from([".", "rs1", "rs2", "NA"]),
    st.sampled_from(ALLELES),
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(variant_lines, min_size=1, max_size=12))
def test_any_fileset_matches_itself_with_its_alleles_either_way_round(lines):
    source = table(*lines)
    same = match_variants(source, source)
    assert same.rows.tolist() == list(range(len(lines)))
    assert not same.swapped.any()
    effect, other = source["effect_allele"], source["other_allele"]
    swapped = match_variants(source, source.assign(effect_allele=other, other_allele=effect))
    assert np.array_equal(swapped.rows, same.rows)
    assert np.array_equal(swapped.swapped, effect != other)
