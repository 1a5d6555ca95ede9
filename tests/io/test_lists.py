"""Lists of samples and variants, sets, and relationship files."""

import gzip

import numpy as np
import pandas as pd
import pytest

from wgr.io.lists import read_samples, read_sets, read_variants, write_samples, write_variants
from wgr.io.relationships import read_relationships
from wgr.runtime.errors import InputError

SAMPLES = pd.DataFrame({"FID": list("ffgg"), "IID": ["007", "7", "NA", "a#1"]})
VARIANTS = pd.DataFrame(
    {
        "chromosome": "1",
        "position": [1, 2, 3, 4, 4, 4, 5, 6],
        "id": [".", "rs1", ".", "rs2", "rs2", "rs2", "1", "a;b,c"],
        "effect_allele": list("AAAACCAA"),
        "other_allele": "G",
    }
)


@pytest.mark.parametrize(
    "text",
    [
        "g NA\nf 007\n",
        "NA\r\n007",
        "#FID\tIID\ng\tNA\nf\t007\n",
        '"id"\n"NA"\n"007"\n"other"\n',
        "g NA 0 0 1 -9\nf 007 0 0 2 -9\n",
        "NA,tall\n007,short\n",
        "People to keep\n\nIID;why\nNA;\n007;because\n",
    ],
)
def test_sample_lists_in_any_form_name_the_same_people(save, text):
    assert read_samples(save(text), SAMPLES).tolist() == [True, False, True, False]


def test_a_list_that_matches_nothing_is_refused_unless_it_only_removes(save):
    for read, table in ((read_samples, SAMPLES), (read_variants, VARIANTS)):
        with pytest.raises(InputError, match="It has 'x'"):
            read(save("x\n"), table)
        assert not read(save("x\n"), table, required=False).any()
        assert not read(save(""), table, required=False).any()


def test_several_ids_on_a_line_are_not_taken_for_one(save):
    with pytest.raises(InputError, match="a line of its own"):
        read_samples(save("007,7,NA\n"), SAMPLES)
    with pytest.raises(InputError, match="a line of its own"):
        read_variants(save("rs1 rs2\n"), VARIANTS)


def test_written_samples_read_back(tmp_path):
    write_samples(tmp_path / "list", SAMPLES.iloc[[3, 1]])
    assert read_samples(tmp_path / "list", SAMPLES).tolist() == [False, True, False, True]


@pytest.mark.parametrize("rows", [[2], [5, 0, 7], [7], [4, 3], [6, 1], list(range(8))])
def test_written_variants_read_back_despite_dots_and_repeats(tmp_path, rows):
    write_variants(tmp_path / "list", VARIANTS, np.array(rows))
    assert read_variants(tmp_path / "list", VARIANTS).tolist() == rows


@pytest.mark.parametrize(
    "text",
    ["1\nrs1\nabsent\n1\n", "CHR SNP P\n1 1 0.1\n1 rs1 0.2\n", "1 1 0 5 A G\n1 rs1 0 2 A G\n"],
)
def test_variant_lists_in_any_form_keep_their_order(save, text):
    assert read_variants(save(text), VARIANTS).tolist() == [6, 1]


def test_sets_label_every_variant_once(save):
    labels = read_sets(save("set,id\nnear genes,rs2\n2,rs1\n2,absent\n"), VARIANTS)
    assert labels.tolist() == ["other", "2", "other", *["near genes"] * 3, "other", "other"]
    with pytest.raises(InputError, match=r"line 3.*'rs1' is already in the set a"):
        read_sets(save("id set\nrs1 a\nrs1 b\n"), VARIANTS)


MATRIX = np.eye(5)
MATRIX[[2, 3, 4, 4], [0, 1, 0, 3]] = [0.5, 0.015625, 0.25, 0.125]
MATRIX += np.tril(MATRIX, -1).T
LOWER = list(zip(*np.tril_indices(5), strict=True))
LISTED = "".join(f"{i + 1}\t{k + 1}\t99\t{MATRIX[i, k]}\n" for i, k in LOWER)
MATRICES = {
    "x.grm.bin": MATRIX[np.tril_indices(5)].astype("<f4").tobytes(),
    "x.grm": LISTED,
    "x.grm.gz": gzip.compress(LISTED.encode()),
    "x.grm.sp": "".join(f"{i} {k} {MATRIX[i, k]}\n" for i, k in LOWER if MATRIX[i, k]),
    "x.rel": "".join("\t".join(map(str, row[: i + 1])) + "\n" for i, row in enumerate(MATRIX)),
    "x.rel.bin": MATRIX.astype("<f8").tobytes(),
}
MATRIX_IDS = "g\ta#1\nf\t7\nx\tother\ng\tNA\nf\t007\n"


@pytest.mark.parametrize("name", MATRICES)
def test_every_relationship_format_gives_the_same_related_pairs(save, tmp_path, name):
    save(MATRIX_IDS, name[:5] + ".id")
    for path in (save(MATRICES[name], name), tmp_path / "x"):
        pairs = zip(*read_relationships(path, SAMPLES, 0.05), strict=True)
        assert sorted(pairs) == [(0, 2, 0.125), (0, 3, 0.25)]


@pytest.mark.parametrize("name", MATRICES)
def test_a_relationship_file_must_fit_its_ids_and_cover_the_cohort(save, name):
    path = save(MATRICES[name], name)
    save(MATRIX_IDS.replace("x\tother\n", ""), name[:5] + ".id")
    with pytest.raises(InputError, match="cut short"):
        read_relationships(path, SAMPLES, 0.05)
    save(MATRIX_IDS.replace("007", "008"), name[:5] + ".id")
    with pytest.raises(InputError, match=r"lacks 1 samples \('007'\)"):
        read_relationships(path, SAMPLES, 0.05)
