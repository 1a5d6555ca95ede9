"""Results appear whole or not at all, and spoil nothing that was there."""

import errno
import json
import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from wgr import __version__
from wgr.cli.job import running
from wgr.genotypes.cohort import Cohort
from wgr.io import fingerprint as digests
from wgr.io.fingerprint import fingerprint
from wgr.io.output import open_output
from wgr.runtime.errors import InputError
from wgr.settings.inputs import Job, TraitFiles

FIRST = {"summary.json": "1", "model/effects.tsv": "1", "plots/old.png": "1"}
SECOND = {"summary.json": "2", "model/effects.tsv": "2", "trace.tsv": "2"}


def run(folder, files, command="fit", inputs="same", failure=None, **options):
    with open_output(folder, command, inputs=lambda: inputs, **options) as output:
        for name, text in files.items():
            (output.staging / name).parent.mkdir(exist_ok=True)
            (output.staging / name).write_text(text)
        if failure:
            raise failure


def contents(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and ".wgr" not in path.parts]
    files = {path.relative_to(folder).as_posix(): path.read_text() for path in paths}
    return {name: text for name, text in files.items() if not name.endswith("provenance.json")}


def test_a_rerun_replaces_its_own_files_and_no_others(tmp_path):
    run(tmp_path, FIRST)
    mine = {"notes.txt": "mine", "model/notes.txt": "mine"}
    for name, text in mine.items():
        (tmp_path / name).write_text(text)
    run(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND | mine
    assert not (tmp_path / "plots").exists()


@pytest.mark.parametrize("inputs", ["other", None])
def test_other_or_unknown_inputs_need_overwrite(tmp_path, inputs):
    run(tmp_path, FIRST)
    with pytest.raises(InputError, match="overwrite"):
        run(tmp_path, SECOND, inputs=inputs)
    assert contents(tmp_path) == FIRST
    run(tmp_path, SECOND, inputs=inputs, overwrite=True)
    assert contents(tmp_path) == SECOND


def test_even_overwrite_spares_a_users_file_and_the_results_are_not_lost(tmp_path):
    (tmp_path / "trace.tsv").write_text("mine")
    with pytest.raises(InputError, match=r"'trace\.tsv'.*results\.fit"):
        run(tmp_path, SECOND, overwrite=True)
    assert contents(tmp_path / "results.fit") == SECOND
    assert (tmp_path / "trace.tsv").read_text() == "mine"


def test_a_result_that_the_user_edited_is_kept(tmp_path):
    run(tmp_path, SECOND)
    (tmp_path / "summary.json").write_text("edited")
    run(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND | {"summary.edited.json": "edited"}


def test_stages_in_one_folder_keep_each_others_results(tmp_path):
    gwas, select = (
        {"gwas.tsv": "g", "summary.json": "g"},
        {"variants.txt": "s", "summary.json": "s"},
    )
    for _ in range(2):
        run(tmp_path, gwas, "gwas")
        run(tmp_path, select, "select", inputs="gwas.tsv")
        assert contents(tmp_path) == gwas | select | {"summary.gwas.json": "g"}


@pytest.mark.parametrize(
    "failure", [InputError("bad"), KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")]
)
def test_a_failure_leaves_earlier_results_and_no_new_folder(tmp_path, failure):
    run(tmp_path / "old", FIRST)
    before = sorted(tmp_path.rglob("*"))
    for folder in (tmp_path / "old", tmp_path / "new/deeper"):
        with pytest.raises(type(failure)):
            run(folder, SECOND, failure=failure)
    assert (sorted(tmp_path.rglob("*")), contents(tmp_path / "old")) == (before, FIRST)


def test_checkpoints_outlive_a_failure_and_are_private(tmp_path):
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path / "out", "run") as output:
        (output.work / "checkpoint").write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path / "out") == {"work/checkpoint": "half"}
    assert output.work.stat().st_mode & 0o077 == 0


KILLED_RUN = """
import os, signal, sys
from wgr.io.output import open_output

def run_until(folder, n_steps):
    def step(event, _):
        nonlocal n_steps
        n_steps -= event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir")
        if n_steps < 0 and event != "os.kill":
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(step)
    with open_output(folder, "fit", inputs=lambda: "same") as output:
        (output.staging / "model").mkdir()
        for name in sys.argv[3:]:
            (output.staging / name).write_text("2")
    os._exit(0)

for n_steps in range(int(sys.argv[2])):
    if not os.fork():
        run_until(f"{sys.argv[1]}/{n_steps}", n_steps)
    print(os.wait()[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_step_leaves_whole_files_and_a_free_lock(tmp_path):
    run(tmp_path / "first", FIRST)
    folders = [shutil.copytree(tmp_path / "first", tmp_path / str(k)) for k in range(32)]
    arguments = [sys.executable, "-c", KILLED_RUN, tmp_path, str(len(folders)), *SECOND]
    statuses = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.split()
    assert (statuses[0], statuses[-1]) == ("9", "0")
    for folder in folders:
        assert {contents(folder).get(name) for name in FIRST.keys() & SECOND} <= {"1", "2"}
        run(folder, {}, "qc")
        assert contents(folder) in (FIRST, SECOND)


def test_an_interruption_between_renames_finishes_them(tmp_path, monkeypatch):
    run(tmp_path, FIRST)
    rename, calls = Path.replace, count()

    def interrupted(path, target):
        if next(calls) == 2:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND


def test_two_live_runs_cannot_share_a_folder(tmp_path):
    with open_output(tmp_path, "gwas") as output:
        (output.staging / "gwas.tsv").write_text("g")
        with pytest.raises(InputError, match="Another run"):
            run(tmp_path, FIRST)
    assert contents(tmp_path) == {"gwas.tsv": "g"}


@pytest.mark.parametrize("large", [0, 2**28])
def test_a_job_is_recorded_and_its_inputs_are_the_content_and_the_trait(
    tmp_path, save, monkeypatch, large
):
    monkeypatch.setattr("wgr.cli.job._LARGE_FILE", large)

    def job(seed=3, **settings):
        files = TraitFiles(**{"pheno": save("one", "p"), "trait": "y"} | settings)
        with running("fit", Job(out=tmp_path / "out", seed=seed), files) as output:
            (output.staging / "summary.json").write_text("{}")

    job()
    job(seed=4, pheno=save("one", "moved"), covar_names="age")
    record = json.loads((tmp_path / "out/provenance.json").read_text())["commands"]["fit"]
    assert (record["command"], record["seed"]) == ("wgr fit", 4)
    assert (record["versions"]["wgr"], len(record["input_fingerprint"])) == (__version__, 32)
    for other in ({"trait": "z"}, {"pheno": save("two", "changed")}):
        with pytest.raises(InputError, match="--overwrite"):
            job(**other)


def test_fingerprints_follow_content(save, monkeypatch):
    copies = np.array([[0, 1], [2, 1], [1, np.nan]])
    cohort, frame = Cohort.from_array(copies), pd.DataFrame({"a": ["x", "y"]})
    assert fingerprint(cohort, frame) == fingerprint(
        Cohort.from_array(copies), frame.astype(object)
    )
    different = [cohort, cohort[:2], cohort[:, ::-1], Cohort.from_array(2 - copies), frame]
    different += [frame[::-1], ("a", "b"), ("ab",), 1, "1", Job(seed=1), Job(seed=2)]
    assert len(set(map(fingerprint, different))) == len(different)

    monkeypatch.setattr(digests, "_PIECE", 2**20)
    data = bytes(3 * 2**20 + 5)
    whole, misses = fingerprint(save(data, "a")), digests._large_file_digest.cache_info().misses
    assert whole == fingerprint(copy := save(data, "b")) == fingerprint(copy)
    assert digests._large_file_digest.cache_info().misses == misses + 1
    assert whole != fingerprint(save(data[:-1] + b"\1", "c"))
