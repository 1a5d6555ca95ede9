"""Properties of the table reader and writer, and the limits on memory."""

import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wgr.io import cells
from wgr.io.inputs import load_trait
from wgr.io.layout import Layout
from wgr.io.lists import read_samples, read_sets, read_variants
from wgr.io.people import read_table
from wgr.io.tables import parse_numbers, read_text_table
from wgr.io.write import write_table
from wgr.runtime.errors import InputError
from wgr.runtime.memory import _cgroup_limits, limit_memory, parse_size, require_memory
from wgr.settings.inputs import Job, TraitFiles

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
TEXT = st.text('ab1 .,;\t\n"é#', max_size=4).map(str.strip)


@seeded
@given(
    rows=st.lists(st.tuples(TEXT.map("x{}".format), TEXT, TEXT), max_size=12),
    separator=st.sampled_from("\t,;"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.integers(1, 60),
)
def test_cells_read_back_as_the_csv_module_wrote_them(
    save, monkeypatch, rows, separator, quoting, block
):
    monkeypatch.setattr(cells, "_BLOCK", block)
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    table = read_text_table(Layout(save(text.getvalue()), separator, ("a", "b", "c")), ["c", "a"])
    assert table.to_numpy().tolist() == [[c, a] for a, _, c in rows]
    heights = [1 + "".join(row).count("\n") for row in rows]
    assert table.index.tolist() == np.cumsum([1, *heights])[:-1].tolist()


@seeded
@given(st.lists(st.floats(allow_infinity=False), min_size=1, max_size=8))
def test_written_numbers_read_back_exactly(tmp_path, values):
    frame = pd.DataFrame({"id": 'a "b"\tc', "value": values, "count": 3})
    write_table(frame, tmp_path / "t.tsv.gz")
    table = read_text_table(tmp_path / "t.tsv.gz")
    np.testing.assert_array_equal(parse_numbers(table, "value"), values)
    assert table[["id", "count"]].to_numpy().tolist() == [['a "b"\tc', "3"]] * len(values)


PIECES = [
    *'\t\t\n\n\n  ,;"#.-@\r\0\x1c\xa0',
    "FID",
    "IID",
    "id",
    "set",
    "y",
    "NA",
    "-9",
    "1",
    "2",
    "a",
]


@settings(seeded, max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_is_read_or_refused_with_a_message(save, text):
    path = save(text)
    samples = pd.DataFrame({"FID": ["1", "1", "a"], "IID": ["1", "2", "a"], "phenotype": "-9"})
    variants = pd.DataFrame({"id": ["1", "a", "."], "chromosome": "1", "position": 1})
    variants = variants.assign(effect_allele="A", other_allele="G")
    checks = [
        lambda: len(read_table(path)) <= len(text),
        lambda: np.isfinite(load_trait(samples, TraitFiles(pheno=path, covar=path)).values).all(),
        lambda: read_samples(path, samples).any(),
        lambda: read_variants(path, variants).max() < 3,
        lambda: len(read_sets(path, variants)) == 3,
    ]
    for check in checks:
        with suppress(InputError):
            assert check()


def test_tables_past_the_limits_are_refused_before_they_are_read(save, monkeypatch):
    with pytest.raises(InputError, match="100,001 columns; the limit is 100,000"):
        read_text_table(save("a," * 100_000 + "a\n"))
    monkeypatch.setattr(cells, "_BLOCK", 1000)
    path = save("a,b\n" * 100_000 + "a row that is never reached\n")
    with limit_memory("1M"), pytest.raises(InputError, match=r"Reading .* needs about 1\d\.\dM"):
        read_text_table(path)
    monkeypatch.setattr(cells, "MAX_ROWS", 50_000)
    with pytest.raises(InputError, match="the limit is 50,000"):
        read_text_table(path)


def test_memory_sizes_are_binary_and_bare_numbers_are_megabytes():
    assert [parse_size(s) >> 20 for s in ("8G", "1.5 GiB", "500mb", "300")] == [
        8192,
        1536,
        500,
        300,
    ]
    for text in ("lots", "-1G", "0", "8X"):
        with pytest.raises(InputError, match="not an amount of memory"):
            Job(memory=text)


def test_a_job_past_its_limit_is_told_what_it_needs():
    with limit_memory("100M"):
        require_memory(100 * 2**20, "Fitting")
        with pytest.raises(
            InputError, match=r"needs about 1\.5G.*limit is 100\.0M. Raise --memory"
        ):
            require_memory(1.5 * 2**30, "Fitting")


def test_limits_of_containers_and_batch_jobs_are_found(tmp_path):
    files = {
        "proc/self/cgroup": "0::/slurm/job/step\n4:memory:/old\n",
        "sys/fs/cgroup/slurm/job/step/memory.max": "max\n",
        "sys/fs/cgroup/slurm/job/memory.max": "4000\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "9000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(_cgroup_limits(tmp_path)) == [4000, 9000]
