"""Phenotype and covariate tables as users have them, joined with a cohort."""

import gzip
import logging
import re

import numpy as np
import pandas as pd
import pytest

from wgr.io.inputs import load_covariates, load_trait, load_traits
from wgr.runtime.errors import InputError
from wgr.settings.inputs import TraitFiles

IDS = ["007", "7", "NA", "a#1", "Zoë"]
SAMPLES = pd.DataFrame(
    {"FID": list("ffggh"), "IID": IDS, "sex": [1, 2, 0, 1, 2], "phenotype": "-9"}
)
Y = [1.5, -2.25, 3.0, 40.125, 0.5]
CLEAN = "FID\tIID\ty\tage\n" + "".join(
    f"{fid}\t{iid}\t{y}\t{30 + k}\n"
    for k, (fid, iid, y) in enumerate(zip("ffggh", IDS, Y, strict=True))
)
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BY_IID = re.sub(r"(?m)^\w+\t", "", CLEAN)


def load(path, samples=SAMPLES, **settings):
    return load_trait(samples, TraitFiles(pheno=path, **settings))


def column(*values, name="y"):
    return f"IID,{name}\n" + "".join(f"{iid},{v}\n" for iid, v in zip(IDS, values, strict=True))


def quoted(text):
    return re.sub(r"[^\t\n]+", r'"\g<0>"', text)


FORMS = {
    "tabs": CLEAN,
    "spaces": CLEAN.replace("\t", "   ").replace("\n", " \n "),
    "tabs and spaces": CLEAN.replace("\t", " ", 9),
    "header typed with spaces": HEADER.replace("\t", " ") + "".join(ROWS),
    "commas": CLEAN.replace("\t", ","),
    "padded commas": CLEAN.replace("\t", " , "),
    "semicolons": CLEAN.replace("\t", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace("\t", " ").replace(".", ","),
    "quoted decimal commas": quoted(CLEAN.replace(".", ",")).replace("\t", ","),
    "quoted with spaces": quoted(CLEAN).replace("\t", " "),
    "R's row names": quoted(HEADER + "".join(f"{k}\t{row}" for k, row in enumerate(ROWS))),
    "pandas' index": "\t" + HEADER + "".join(f"{k}\t{row}" for k, row in enumerate(ROWS)),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n\t\t\t\n"),
    "title": "Sample weights in 2024\n\n" + CLEAN,
    "padded title": ("Weights\t\t\t\n" + CLEAN).replace("\t", ","),
    "comments": "## made by hand\n" + HEADER + "# first the f family\n" + "".join(ROWS),
    "trailing separator": HEADER + "".join(ROWS).replace("\n", "\t\n"),
    "header case": HEADER.swapcase() + "".join(ROWS),
    "shuffled": HEADER + "".join(ROWS[::-1]),
    "copied row": CLEAN + ROWS[1],
    "accent apart": CLEAN.replace("ë", "e\u0308"),
    "typeset minus": CLEAN.replace("-", "−"),
    "#FID": "#" + CLEAN,
    "FID 0": re.sub(r"(?m)^[fgh]\t", "0\t", CLEAN),
    **{name: BY_IID.replace("IID", name) for name in ("IID", "#IID", "eid", "f.eid", "animal")},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_a_table_gives_the_same_trait(save, form):
    trait = load(save(FORMS[form]), trait="y", covar_names="age")
    assert (trait.rows.tolist(), trait.values.tolist()) == ([0, 1, 2, 3, 4], Y)
    assert trait.covariates.to_dict("list") == {"age": [30, 31, 32, 33, 34]}


def test_gzip_is_read_and_other_bytes_are_refused_by_name(save):
    zipped = gzip.compress(CLEAN.encode())
    assert load(save(zipped, "t.tsv.gz"), trait="y").values.tolist() == Y
    with pytest.raises(InputError, match=r"t\.gz is not a whole gzip file"):
        load(save(zipped[:-9], "t.gz"), trait="y")
    for encoding in ("utf-16", "utf-16-le", "latin-1"):
        with pytest.raises(InputError, match=r"table\.txt is not UTF-8"):
            load(save(CLEAN.encode(encoding)), trait="y")


@pytest.mark.parametrize("text", [CLEAN, BY_IID])
def test_a_table_without_a_header_loses_no_row_and_fits_no_id(save, text):
    path = save(text.split("\n", 1)[1])
    trait = load(path, trait="PHENO1", covar_names="PHENO2")
    assert (trait.values.tolist(), trait.covariates["PHENO2"][0]) == (Y, 30)


def test_a_column_named_sample_is_not_the_id_if_the_first_fits_better(save):
    samples = pd.DataFrame({"FID": "0", "IID": ["1", "2", "3"]})
    path = save("line,sample,y\n3,1,0.3\n1,2,0.1\n2,2,0.2\n")
    assert load(path, samples, trait="y").values.tolist() == [0.1, 0.2, 0.3]


def test_the_fam_gives_the_trait_and_sex_unless_a_file_does(save):
    samples = SAMPLES.assign(phenotype=["5", "-9", "6", "NA", "8.5"])
    assert load(None, samples).values.tolist() == [5, 6, 8.5]
    assert load(None, samples, covar_names="sex").covariates["sex"].tolist() == [1, 2]
    assert load(save(column(*Y)), samples).values.tolist() == Y
    with pytest.raises(InputError, match=r"no phenotypes.*--pheno"):
        load(None)


def test_extra_and_absent_people_are_counted(save, caplog):
    with caplog.at_level(logging.INFO):
        trait = load(save("IID y\n07 1\na#1 2\n7 3\nNA 4\n7.0 5\n"))
    assert (trait.rows.tolist(), trait.values.tolist()) == ([1, 2, 3], [3, 4, 2])
    assert "3 of the 5 samples; 2 of its rows match no sample ('07', '7.0')" in caplog.text


def test_an_iid_shared_by_families_needs_its_fid(save):
    samples = pd.DataFrame({"FID": ["a", "b", "a"], "IID": ["1", "1", "2"]})
    assert load(save("b 1 5\na 2 6\na 1 4\n"), samples).values.tolist() == [4, 5, 6]
    with pytest.raises(InputError, match=r"'1'.*several samples.*FID column"):
        load(save("IID y\n1 5\n2 6\n"), samples)


@pytest.mark.parametrize("missing", ["NA", "nan", ".", "", "-9", "-9.0", "#N/A"])
def test_each_spelling_of_a_missing_value(save, missing):
    assert load(save(column(1, missing, 3, 4, 5))).rows.tolist() == [0, 2, 3, 4]


def test_minus_nine_among_similar_values_has_to_be_settled(save):
    path = save(column(-8.5, -9, 3, 4, 5))
    with pytest.raises(InputError, match=r"line 3.*\(-8\.5\).*--minus-nine"):
        load(path)
    assert load(path, minus_nine="missing").values.tolist() == [-8.5, 3, 4, 5]
    assert load(path, minus_nine="value").values.tolist() == [-8.5, -9, 3, 4, 5]


@pytest.mark.parametrize(
    ("control", "case"),
    [("0", "1"), ("1", "2"), ("control", "case"), ("FALSE", "TRUE"), ("unaffected", "affected")],
)
def test_two_values_are_binary_and_the_coding_is_said(save, caplog, control, case):
    with caplog.at_level(logging.INFO):
        trait = load(save(column(case, control, "-9", control, control)))
    assert (trait.values.tolist(), trait.levels) == ([1, 0, 0, 0], (control, case))
    assert f"3 controls (coded {control}) and 1 cases (coded {case})" in caplog.text


def test_zero_one_two_is_case_control_in_a_fam_and_ambiguous_in_a_table(save):
    codes = ["2", "1", "0", "1", "2"]
    assert load(None, SAMPLES.assign(phenotype=codes)).values.tolist() == [1, 0, 0, 1]
    path = save(column(*codes))
    for samples in (SAMPLES, SAMPLES[1:4]):
        with pytest.raises(InputError, match="--trait-type"):
            load(path, samples)
    assert load(path, trait_type="binary").values.tolist() == [1, 0, 0, 1]
    assert load(path, trait_type="quantitative").values.tolist() == [2, 1, 0, 1, 2]


@pytest.mark.parametrize("stray", ["dead", "inf", "1e999", "1_0", "<5", '"1,234"'])
def test_a_stray_cell_is_named_and_never_retypes_its_column(save, stray):
    path = save(column(1, 2, stray, 4, 5, name="x"), "x.csv")
    message = rf"x\.csv, line 4, column x: '{stray.strip(chr(34))}'"
    with pytest.raises(InputError, match=message):
        load(path)
    with pytest.raises(InputError, match=message):
        load(save(column(*Y)), covar=path)


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("IID y\nx 1\nz 2\n", {}, "It has 'x', 'z'; the cohort has '007', '7'"),
        (CLEAN + "f\t7\t8\t31\n", {"trait": "y"}, "'7' more than once, with y = -2.25 and 8"),
        (CLEAN + "f\t7\t8\t31\n", {"trait": "y"}, "--repeated"),
        (CLEAN, {"trait": "ages"}, "no column 'ages'. The closest are 'age'"),
        (CLEAN, {}, r"\('y', 'age'\). Choose one with --trait"),
        (CLEAN, {"trait": "iid"}, "holds the ids"),
        (CLEAN, {"trait": "y", "covar_names": "Y"}, "is the trait"),
        (CLEAN.replace("age", "y"), {"trait": "y"}, "2 columns named 'y'"),
        (CLEAN.replace("\t3.0", ""), {"trait": "y"}, "line 4 has 3 cells where 4"),
        (CLEAN.replace("3.0", '"3.0'), {"trait": "y"}, "line 4 has a quotation mark"),
        ("IID;y;x\n7;1.234;0,5\nNA;987;1,5\n", {"trait": "y"}, "'1.234' may have a thousands"),
        (column(3, 3, 3, 3, 3), {}, "is 3 in all 5"),
        (column(*"abcab"), {}, "holds words"),
        (column(*Y), {"trait_type": "binary"}, "cannot be binary"),
        ("IID y s\n7 1 M\nNA 2 m\n007 3 F\n", {"covar_names": "s"}, "both 'M' and 'm'"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_with_its_cause(save, text, settings, message):
    with pytest.raises(InputError, match=message):
        load(save(text), **settings)


def test_dates_are_not_fitted_as_a_level_for_each_person(save):
    samples = pd.DataFrame({"IID": [f"s{k}" for k in range(28)]})
    path = save("IID y day\n" + "".join(f"s{k} {k} 2024-02-{k + 1:02}\n" for k in range(28)))
    with pytest.raises(InputError, match="28 different values"):
        load(path, samples, covar_names="day")


COVARIATES = "IID PC1 PC2 site batch\n7 1 2 b 01\n007 3 4 a 2\nNA NA 6 a 2\nZoë 7 8 1_3 01\n"


def test_a_covariate_file_is_used_whole_and_an_incomplete_person_is_left_out(save):
    trait = load(save(column(*Y)), covar=save(COVARIATES, "c"), categorical="batch")
    assert (trait.rows.tolist(), trait.values.tolist()) == ([0, 1, 4], [1.5, -2.25, 0.5])
    assert trait.covariates.to_dict("list") == {
        "PC1": [3, 1, 7],
        "PC2": [4, 2, 8],
        "site": ["a", "b", "1_3"],
        "batch": ["2", "01", "01"],
    }


def test_covariates_come_from_either_file_and_in_runs(save):
    trait = load(save(CLEAN), trait="y", covar=save(COVARIATES, "c"), covar_names="age,PC1-PC2")
    assert trait.covariates.to_numpy().tolist() == [[30, 3, 4], [31, 1, 2], [34, 7, 8]]


def test_covariates_for_prediction_have_a_row_for_everyone(save):
    table = load_covariates(SAMPLES, TraitFiles(covar=save(COVARIATES)), ["site", "pc1"])
    np.testing.assert_array_equal(table["pc1"], [3, 1, np.nan, np.nan, 7])
    assert table["site"].isna().tolist() == [False, False, False, True, False]


def test_each_of_several_traits_keeps_its_own_people(save):
    files = TraitFiles(pheno=save(COVARIATES), trait="PC1,PC2")
    assert [t.rows.tolist() for t in load_traits(SAMPLES, files)] == [[0, 1, 4], [0, 1, 2, 4]]


def test_repeated_records_take_covariates_by_record_or_by_person(save):
    path = save("IID y year w\n7 1 2011 1\n007 2 2011 2\n7 3 2012 4\n7 NA 2013 1\n007 5 2012 1\n")
    files = TraitFiles(pheno=path, trait="y", covar=save(COVARIATES, "c"), covar_names="PC1,year")
    trait = load_trait(SAMPLES, files, factors=["site", "year"], weights="w", repeated=True)
    assert (trait.rows.tolist(), trait.values.tolist()) == ([0, 0, 1, 1], [2, 5, 1, 3])
    assert trait.covariates.to_dict("list") == {"PC1": [3, 3, 1, 1], "year": [2011, 2012] * 2}
    assert trait.factors.to_dict("list") == {"site": list("aabb"), "year": ["2011", "2012"] * 2}
    assert trait.weights.tolist() == [2, 1, 1, 4]


@pytest.mark.parametrize("values", [np.array(Y) * 1e-8, np.array(Y) * 1e8, np.array(Y) / 7 + 1e6])
def test_values_of_any_scale_are_read_to_the_last_digit(save, values):
    assert load(save(column(*values.tolist()))).values.tolist() == values.tolist()
