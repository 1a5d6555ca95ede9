"""Commands that are really killed, and run again, end in the results of unbroken ones.

Runs are forked from this process, so that the kills land in the work and not in the imports.
"""

import multiprocessing
import os
import shlex
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from wgr.cli import main
from wgr.sampler.run import Run
from wgr.study import fit as fitting
from wgr.study.store import load_arrays

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="forks"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]
DATA = "--bfile data/cohort --pheno data/pheno.tsv --trait trait --covar-names age"
STUDY = "--test-size 0.3 --top 30,all --models brr,bayesb,score --halvings 1 --iterations 120"


@pytest.fixture(autouse=True)
def frequent_checkpoints(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", 0.02)
    monkeypatch.setattr(fitting, "_WORK_PER_CHECKPOINT", 2)
    # Drawing would take most of the time, and so most of the kills.
    monkeypatch.setattr("wgr.report.page.write_report", lambda *_: None)


def wgr(command):
    return main(shlex.split(command))


def start(command):
    process = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(wgr(command)))
    process.start()
    return process


def results(folder):
    """The bytes of each result, less the two files that record the command line."""
    files = {path.relative_to(folder): path for path in Path(folder).rglob("*") if path.is_file()}
    return {
        str(name): path.read_bytes()
        for name, path in files.items()
        if name.parts[0] not in ("work", ".wgr", "provenance.json", "study.toml")
    }


def assert_same(folder, expected):
    found = results(folder)
    assert found.keys() == expected.keys()
    assert [name for name in expected if found[name] != expected[name]] == []
    assert not list(Path(folder).rglob("*.partial"))


@pytest.mark.parametrize(
    ("stop", "status", "scenario", "model"),
    [
        (signal.SIGKILL, -signal.SIGKILL, "", "bayesb"),
        (signal.SIGTERM, 130, "--prevalence 0.3", "bayesr --maf-sets 0.2"),
        (signal.SIGINT, 130, "--records 2", "lasso --repeated --draws 20"),
    ],
)
def test_a_stopped_fit_continues_its_chains(monkeypatch, stop, status, scenario, model):
    assert wgr(f"simulate --samples 300 --variants 300 {scenario} --out data") == 0
    command = f"fit {DATA} --model {model} --iterations 500"
    assert wgr(f"{command} --out unbroken --threads 1") == 0

    process = start(f"{command} --out stopped")
    while not (checkpoints := list(Path("stopped/work").glob("*/*.npz"))):
        assert process.is_alive()
        time.sleep(0.01)
    os.kill(process.pid, stop)
    process.join()
    assert process.exitcode == status
    assert not results("stopped")
    saved = int(load_arrays(checkpoints[0])["tallies.0.chain.sweeps"])

    one_round, starts = Run._round, []
    monkeypatch.setattr(Run, "_round", lambda run: (starts.append(run.sweeps), one_round(run)))
    assert wgr(f"{command} --out stopped") == 0
    assert 0 < starts[0] == saved
    assert_same("stopped", results("unbroken"))
    assert not list(Path("stopped").glob("work/*"))


def test_twenty_kills_at_random_moments_change_nothing():
    assert wgr("simulate --samples 300 --variants 300 --out data") == 0
    command = f"run {DATA} {STUDY}"
    assert wgr(f"{command} --out unbroken --threads 1") == 0
    expected, began = results("unbroken"), time.monotonic()
    start(f"{command} --out timed").join()
    duration = time.monotonic() - began
    assert_same("timed", expected)

    rng, kills, folder = np.random.default_rng(0), 0, 0
    while kills < 20:
        process = start(f"{command} --out {folder}")
        process.join(rng.uniform(0, 0.6 * duration))
        if process.is_alive():
            os.kill(process.pid, signal.SIGTERM if kills % 4 == 3 else signal.SIGKILL)
            process.join()
            kills += 1
            assert results(str(folder)).items() <= expected.items()
        else:
            assert process.exitcode == 0
            assert_same(str(folder), expected)
            folder += 1
    assert wgr(f"{command} --out {folder}") == 0
    assert_same(str(folder), expected)
