"""Interruptions, reruns and threads change no result, and nothing stale or damaged is reused."""

import logging
import shutil
from contextlib import suppress
from itertools import count, cycle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import random_copies

import wgr
from wgr.genotypes.bed import MAGIC, encode
from wgr.genotypes.vector import MAX_CHUNK
from wgr.io.fingerprint import fingerprint
from wgr.io.plink import write_plink
from wgr.runtime import threads
from wgr.sampler import run, sweep
from wgr.settings.priors import PRIORS
from wgr.study import fit as fitting
from wgr.study import store
from wgr.study.executor import Executor
from wgr.study.store import load_arrays, save_arrays
from wgr.study.training import Train

N, P = 150, 60
_rng = np.random.default_rng(0)
COPIES = random_copies(N, P, 0.01, _rng)
Y = np.nan_to_num(COPIES[:, :8]).sum(axis=1) + _rng.normal(size=N)
AGE = _rng.normal(size=(N, 1))
COHORT = wgr.Cohort.from_array(COPIES)
GRID = {"models": "brr,score", "top": "10,all", "test_size": 0.3, "iterations": 40}


@pytest.fixture
def computed(monkeypatch):
    """The tasks whose results were computed, and not found."""
    keep, tasks = Executor._keep, []

    def record(self, task, *rest):
        keep(self, task, *rest)
        tasks.append(task)

    monkeypatch.setattr(Executor, "_keep", record)
    return tasks


def keys(tasks):
    return sorted(task.key for task in tasks)


def validate(work=None, cohort=COHORT, y=Y, covariates=AGE, **options):
    """A digest of a small study's held-out predictions and accuracies."""
    result = wgr.cv(cohort, y, covariates=covariates, work=work, **GRID | options)
    return fingerprint(result.held_out, result.accuracy)


def test_a_rerun_after_a_crash_computes_only_what_is_missing(tmp_path, computed, monkeypatch):
    expected, everything = validate(), keys(computed)
    computed.clear()
    run, calls = Train.run, count()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Train, "run", lambda *own: 1 / 0 if next(calls) else run(*own))
        validate(tmp_path, threads=1)
    assert 0 < len(computed) < len(everything)
    (tmp_path / "cache/killed.npz.0.partial").touch()
    assert validate(tmp_path) == expected
    assert keys(computed) == everything
    assert not list(tmp_path.rglob("*.partial"))


def test_one_more_model_computes_only_its_own_fits(tmp_path, computed):
    validate(tmp_path)
    computed.clear()
    extended = validate(tmp_path, models="brr,score,bayesb")
    assert [task.specification.priors.markers.label for task in computed] == ["BayesB"] * 2
    assert extended == validate(models="brr,score,bayesb")


@pytest.mark.parametrize("sample", [0, 1])
@pytest.mark.parametrize("changed", ["cohort", "y", "covariates"])
def test_one_changed_value_never_meets_a_stale_result(tmp_path, changed, sample):
    values = {"cohort": COPIES, "y": Y, "covariates": AGE}[changed].copy()
    cell = (sample, 0)[: values.ndim]
    values[cell] = 0 if values[cell] else 2
    data = {changed: wgr.Cohort.from_array(values) if changed == "cohort" else values}
    before = validate(tmp_path)
    assert before != validate(tmp_path, **data) == validate(**data)


def test_a_bed_rewritten_in_place_never_meets_a_stale_result(tmp_path):
    write_plink(tmp_path / "own", COHORT.samples, COHORT.variants, [encode(COPIES)])
    before = validate(tmp_path, wgr.read_plink(tmp_path / "own"))
    (tmp_path / "own.bed").write_bytes(MAGIC + encode(COPIES[::-1]).tobytes())
    cohort = wgr.read_plink(tmp_path / "own")
    assert before != validate(tmp_path, cohort) == validate(None, cohort)


def digest(fit):
    return fingerprint(fit.model.effects, fit.model.draws, fit.trace, fit.fitted, fit.windows)


RESPONSES = {
    "plain": {"y": Y, "draws": 5},
    "binary with sets": {"y": 1.0 * (np.median(Y) < Y), "sets": np.arange(P) % 2},
    "weighted and random": {
        "y": Y,
        "weights": 1.0 + np.arange(N) % 3,
        "random": pd.DataFrame({"cage": np.arange(N) % 7}),
        "priors": "bglr",
    },
    "repeated": {
        "y": pd.Series(np.r_[Y, Y[:90] + AGE[:90, 0]], [*map(str, 1 + np.arange(240) % N)]),
        "repeated": True,
    },
}


def stop_at_every_checkpoint(monkeypatch, folder, **arguments):
    """Fit again and again, each time for one round. Returns the fit and the number of stops."""

    def save_and_stop(path, state):
        save_arrays(path, state)
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fitting, "save_arrays", save_and_stop)
    for stops in range(100):
        with suppress(KeyboardInterrupt):
            return wgr.fit(COHORT, checkpoints=folder, **arguments), stops
    pytest.fail("The fit does not continue from its checkpoints.")


@pytest.mark.parametrize(("prior", "response"), list(zip([*PRIORS] * 2, cycle(RESPONSES))))
def test_a_fit_stopped_after_every_round_equals_an_unbroken_one(
    tmp_path, monkeypatch, prior, response
):
    arguments = RESPONSES[response] | {"prior": PRIORS[prior](), "iterations": 17, "burn_in": 7}
    monkeypatch.setattr("wgr.sampler.run.ROUND", 5)
    resumed, stops = stop_at_every_checkpoint(monkeypatch, tmp_path, **arguments)
    assert stops > 5
    assert digest(resumed) == digest(wgr.fit(COHORT, **arguments))


def test_a_resumed_fit_judges_its_convergence_as_an_unbroken_one_does(tmp_path, monkeypatch):
    arguments = {"y": Y, "max_iterations": 1200, "draws": 20}
    monkeypatch.setattr(run, "MIN_ESS", 1000)  # So that the first check does not end it.
    resumed, stops = stop_at_every_checkpoint(monkeypatch, tmp_path, **arguments)
    assert stops > 10
    assert digest(resumed) == digest(wgr.fit(COHORT, **arguments))


def test_results_do_not_depend_on_the_threads(monkeypatch):
    monkeypatch.setattr(threads, "available_cores", lambda: 4)
    monkeypatch.setattr(sweep, "_GENOTYPES_FOR_A_THREAD", 1)
    rng = np.random.default_rng(1)
    copies = random_copies(2 * MAX_CHUNK + 5, P, 0.01, rng)
    cohort = wgr.Cohort.from_array(copies)
    y = np.nan_to_num(copies[:, :8]).sum(axis=1) + rng.normal(size=len(copies))
    fits = {digest(wgr.fit(cohort, y, iterations=20, chains=1, threads=k)) for k in (1, 2, 3)}
    assert len(fits) == 1
    studies = [wgr.run(COHORT, Y, threads=k, halvings=1, **GRID) for k in (1, 3)]
    assert len({fingerprint(own.points, own.accuracy, own.model.effects) for own in studies}) == 1


def test_no_damage_to_a_saved_file_goes_unnoticed(tmp_path):
    path, arrays = tmp_path / "state.npz", {"effects": np.arange(12.0), "sweeps": np.array(7)}
    save_arrays(path, arrays)
    whole = path.read_bytes()
    for place in range(0, len(whole), 7):
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            path.write_bytes(content)
            found = load_arrays(path)
            assert found is None or fingerprint(found) == fingerprint(arrays)


def test_a_checkpoint_of_format_1_continues(tmp_path, caplog):
    """The fixture is this fit after its first 54 sweeps, under the name that the fit looks for."""
    shutil.copytree(Path(__file__).with_name("checkpoint-1"), tmp_path, dirs_exist_ok=True)
    cohort = wgr.Cohort.from_array(np.arange(120).reshape(20, 6) % 7 % 3)
    with caplog.at_level(logging.INFO):
        fit = wgr.fit(
            cohort,
            np.arange(20.0),
            iterations=90,
            burn_in=0,
            max_iterations=20_000,
            checkpoints=tmp_path,
        )
    assert "Continuing from the checkpoint at sweep 54" in caplog.text
    assert len(fit.trace) == 2 * 90


def test_a_damaged_checkpoint_is_made_again(tmp_path, caplog):
    expected = digest(wgr.fit(COHORT, Y, iterations=20, checkpoints=tmp_path))
    (checkpoint,) = tmp_path.iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with caplog.at_level(logging.INFO):
        assert digest(wgr.fit(COHORT, Y, iterations=20, checkpoints=tmp_path)) == expected
    assert "is damaged" in caplog.text
    assert "Continuing" not in caplog.text


def test_a_checkpoint_of_a_newer_format_is_refused_and_kept(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", 2)
        wgr.fit(COHORT, Y, iterations=20, checkpoints=tmp_path)
    with pytest.raises(wgr.InputError, match=r"has format 2.*Upgrade wgr"):
        wgr.fit(COHORT, Y, iterations=20, checkpoints=tmp_path)
    assert len(list(tmp_path.iterdir())) == 1
