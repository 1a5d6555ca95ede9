"""`--device cuda` gives the CPU's answers, or says at once why it cannot run."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import wgr
from wgr.cli import main
from wgr.genotypes.bed import Bed
from wgr.sklearn import BayesianRegressor


@pytest.fixture(scope="module")
def simulated():
    return wgr.simulate(samples=9001, variants=2500, causal=0.02, threads=1)


def test_without_cupy_the_message_names_the_extra_before_any_file_is_read(
    tmp_path, monkeypatch, capsys
):
    for name in [name for name in sys.modules if name.startswith("cupy.")]:
        monkeypatch.delitem(sys.modules, name)  # Its lazy modules would import it when inspected.
    monkeypatch.setitem(sys.modules, "cupy", None)
    for command in ("run", "cv", "fit", "heritability", "gwas", "predict"):
        arguments = [command, "--device", "cuda", "--out", str(tmp_path / "out")]
        assert main(arguments + ["--score", "absent"] * (command == "predict")) == 2
        assert "pip install 'wgr[cuda]'" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_without_a_gpu_the_message_gives_cudas_reason(simulated, monkeypatch):
    def count():
        raise RuntimeError("cudaErrorNoDevice")

    runtime = SimpleNamespace(getDeviceCount=count, CUDARuntimeError=RuntimeError)
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=SimpleNamespace(runtime=runtime)))
    with pytest.raises(wgr.InputError, match=r"needs an NVIDIA GPU.*cudaErrorNoDevice"):
        wgr.fit(simulated.cohort, simulated.phenotypes["trait"], device="cuda")


def test_a_cluster_is_refused_rather_than_left_on_its_cpus(simulated):
    with pytest.raises(wgr.InputError, match="workers use no GPU"):
        wgr.run(simulated.cohort, simulated.phenotypes["trait"], device="cuda", slurm_jobs=2)


def test_a_fit_too_large_for_the_gpu_is_refused_before_any_genotype_is_read(gpu, tmp_path):
    n, p = 1_000_000, 4_000_000
    ids = np.arange(n).astype(str)
    samples, variants = pd.DataFrame({"FID": ids, "IID": ids}), pd.DataFrame(index=range(p))
    cohort = wgr.Cohort.from_beds([Bed(tmp_path / "absent.bed", n, p)], samples, variants)
    with pytest.raises(wgr.InputError, match=r"needs about 9\d\d.\dG on the GPU"):
        wgr.fit(cohort, np.arange(n) % 7.0, checkpoints=tmp_path)


def test_a_dense_matrix_is_refused_rather_than_left_on_the_cpu(gpu):
    X = np.random.default_rng(0).standard_normal((30, 4))
    with pytest.raises(wgr.InputError, match="packed genotypes"):
        BayesianRegressor(device="cuda").fit(X, X[:, 0])


def test_both_devices_give_one_gwas_one_posterior_and_one_score(gpu, simulated):
    cohort, table = simulated.cohort, simulated.phenotypes
    data = {"y": table["trait"], "covariates": table[["age", "sex"]]}
    scans = [wgr.gwas(cohort, **data, device=own).table for own in ("cpu", "cuda")]
    np.testing.assert_allclose(scans[1]["beta"], scans[0]["beta"], rtol=1e-6)

    fits = [wgr.fit(cohort, **data, device=own) for own in ("cpu", "cuda", "cuda")]
    genetic = [fit.fitted["genetic"] for fit in fits]
    assert (genetic[1] - genetic[0]).var() < 0.02 * genetic[0].var()  # The rule allows 1% each.
    h2 = [fit.summary["h2"] for fit in fits]
    assert abs(h2[1]["mean"] - h2[0]["mean"]) < 4 * np.sqrt(2 / 400) * fits[0].trace["h2"].std()
    np.testing.assert_array_equal(genetic[2], genetic[1])

    scores = [wgr.predict(cohort, fits[0].model, device=own) for own in ("cpu", "cuda")]
    pd.testing.assert_frame_equal(scores[1].predictions, scores[0].predictions, atol=1e-7)
