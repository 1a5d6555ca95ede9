"""A study on Dask gives the in-process results. Everything here listens on loopback."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import random_copies
from threadpoolctl import threadpool_info

import wgr
from wgr.cli import main
from wgr.genotypes.bed import encode
from wgr.io.align import as_trait
from wgr.io.fingerprint import fingerprint
from wgr.io.plink import write_plink
from wgr.settings.cluster import Cluster
from wgr.settings.study import Study
from wgr.study import cluster
from wgr.study.cluster import open_executor
from wgr.study.executor import Executor
from wgr.study.part import Part
from wgr.study.upstream import Associate

N, P = 300, 200
LOOPBACK = next(
    name
    for name, addresses in psutil.net_if_addrs().items()
    if any(own.address == "127.0.0.1" for own in addresses)
)
ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
STUDY = shlex.split(
    "run --bfile cohort --pheno pheno.tsv --trait y --test-size 0.4 --top 20,all --halvings 1 "
    "--models brr,bayesb,score --iterations 100"
)


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Files in the working folder, which the workers do not share. Gives a part of everyone."""
    rng = np.random.default_rng(0)
    copies = random_copies(N, P, 0.01, rng)
    y = np.nan_to_num(copies[:, :10]).sum(axis=1) + rng.normal(size=N)
    like = wgr.Cohort.from_array(copies)
    variants = like.variants.assign(chromosome="1", position=5000 * np.arange(1, P + 1))
    write_plink(tmp_path / "cohort", like.samples, variants, [encode(copies)])
    like.samples.assign(y=y).to_csv(tmp_path / "pheno.tsv", sep="\t", index=False)
    monkeypatch.chdir(tmp_path)
    cohort = wgr.read_plink("cohort")
    return Part(cohort, fingerprint(cohort), as_trait(cohort.samples, y))


def scans(part, count=2):
    return [Associate(part, np.arange(first, P), allelic=False) for first in range(count)]


def assert_same(found, expected):
    assert fingerprint(found) == fingerprint(expected)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def dask_process(kind, folder, *arguments, before=""):
    code = f"{before}\nfrom distributed.cli.dask_{kind} import main; main()"
    command = [sys.executable, "-c", code, *ON_LOOPBACK, *map(str, arguments)]
    impatient = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}  # With the dead.
    with subprocess.Popen(command, cwd=folder, env=impatient, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


class Dask:
    """A scheduler with two workers, each a process."""

    def __init__(self, folder, stack):
        from distributed import Client

        self.folder, file = folder, folder / "scheduler.json"
        stack.enter_context(dask_process("scheduler", folder, "--port=0", "--scheduler-file", file))
        self.client = stack.enter_context(Client(scheduler_file=str(file), set_as_default=False))
        self.address = self.client.scheduler.address
        self.workers = [stack.enter_context(self.worker(threads)) for threads in (1, 2)]
        self.client.wait_for_workers(2, timeout=120)

    def worker(self, threads=1, before=""):
        options = self.address, "--no-nanny", "--nthreads", threads, "--memory-limit", "4GiB"
        return dask_process("worker", self.folder, *options, before=before)

    def executor(self, folder=None):
        return open_executor(Cluster(scheduler=self.address), folder)


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    pytest.importorskip("distributed")
    with ExitStack() as stack:
        yield Dask(tmp_path_factory.mktemp("node"), stack)


def test_a_study_that_loses_a_worker_equals_the_in_process_one(data, dask, monkeypatch):
    monkeypatch.setattr("wgr.report.page.write_report", lambda *_: None)
    assert main([*STUDY, "--out", "here"]) == 0
    keep, fits = Executor._keep, []

    def keep_and_kill(self, task, *rest):
        keep(self, task, *rest)
        assert Path(f"there/work/cache/{task.key}.npz").exists()
        fits.extend([task] if type(task).__name__ == "Train" else [])
        if len(fits) == 2:
            dask.workers[0].kill()

    monkeypatch.setattr(Executor, "_keep", keep_and_kill)
    assert main([*STUDY, "--out", "there", "--scheduler", dask.address]) == 0
    assert len(fits) > 10
    assert len(dask.client.nthreads()) == 1
    for file in [*Path("here").rglob("*.tsv"), Path("here/summary.json")]:
        assert file.read_bytes() == Path("there", *file.parts[1:]).read_bytes(), file
    plugins = dask.client.run(lambda dask_worker: list(dask_worker.plugins))
    assert "wgr-" not in str(plugins)
    (libraries,) = dask.client.run(threadpool_info).values()
    assert {own["num_threads"] for own in libraries if own["user_api"] == "blas"} == {1}


def test_workers_get_the_tables_once_and_never_the_genotypes(data):
    pytest.importorskip("distributed")
    from wgr.study.remote.shipping import Shipper

    parcels = []
    shipper = Shipper(lambda parcel: str(parcels.append(parcel) or len(parcels)))
    packed = [shipper.pack(Associate(replace(data), np.arange(k), allelic=False)) for k in range(5)]
    assert len(parcels) == 2
    assert max(map(len, packed)) < 500
    assert not any(Path("cohort.bed").read_bytes()[3:50] in own.content for own in parcels)


def test_a_cohort_in_memory_is_sent_to_the_workers(data, dask):
    tasks = scans(replace(data, cohort=wgr.Cohort.from_array(data.cohort.to_numpy())))
    with dask.executor() as executor:
        assert_same(executor.run("GWAS", tasks), Executor().run("GWAS", tasks))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (Path.unlink, "cannot read .*cohort.bed"),
        (lambda bed: bed.write_bytes(bed.read_bytes()[::-1]), "finds other genotypes in"),
    ],
)
def test_a_worker_that_lacks_the_genotypes_says_so(data, dask, spoil, message):
    with dask.executor() as executor:
        executor.run("GWAS", scans(data, 1))
        spoil(Path("cohort.bed"))
        with pytest.raises(wgr.InputError, match=message):
            executor.run("GWAS", scans(data, 2))


def test_a_task_too_large_for_the_workers_is_refused(data, dask):
    (task,) = scans(data, 1)
    object.__setattr__(task, "memory", 5 * 2**30)
    with dask.executor() as executor, pytest.raises(wgr.InputError, match=r"5\.0G.*has 4\.0G"):
        executor.run("GWAS", [task])


def test_a_worker_of_another_version_is_refused_whenever_it_joins(data, dask):
    before = len(dask.client.nthreads())
    with dask.executor() as early, dask.worker(8, "import wgr; wgr.__version__ = '0.0.1'"):
        dask.client.wait_for_workers(before + 1, timeout=120)
        with pytest.raises(wgr.InputError, match=r"has wgr 0\.0\.1"), dask.executor():
            pass
        with pytest.raises(wgr.InputError, match=r"has wgr 0\.0\.1"):
            early.run("GWAS", scans(data, 20))
    wait_until(lambda: len(dask.client.nthreads()) == before)


def test_an_absent_scheduler_is_a_mistake():
    config = pytest.importorskip("dask.config")
    with socket.socket() as unused, config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        unused.bind(("127.0.0.1", 0))
        settings = Cluster(scheduler=f"127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(wgr.InputError, match="Cannot reach"), open_executor(settings, None):
            pass


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(wgr.InputError, match=r"pip install 'wgr\[cluster\]'"):
        cluster.check_cluster(Cluster(scheduler="127.0.0.1:8786"))


@pytest.mark.parametrize("name", ["queue", "account", "interface", "walltime", "memory"])
@pytest.mark.parametrize("text", ["1\necho", "1; echo", "$(echo)", "1 --exclusive"])
def test_settings_cannot_add_to_a_job_script(name, text):
    with pytest.raises(wgr.InputError, match=f"slurm_{name}"):
        Study.of({"slurm_jobs": 1, f"slurm_{name}": text})


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """`sbatch` runs the script here and keeps it as JOB.sh; the job's number is its process's."""
    pytest.importorskip("wgr.study.remote.slurm")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    folder = tmp_path / "slurm"
    folder.mkdir()
    programs = {
        "sbatch": 'grep -q -e "-p absent" "$1" && { echo "invalid partition" >&2; exit 1; }\n'
        'cd "$(dirname "$0")"; sed "/dask_worker/s/^/exec /" "$1" > $$.script\n'
        "bash $$.script > $$.log 2>&1 &\n"
        'cp $$.script $!.sh; echo "Submitted batch job $!"',
        "scancel": 'cd "$(dirname "$0")"; mv "$1.sh" "$1.cancelled" && kill -9 "$1"',
    }
    for name, text in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    yield folder
    for script in folder.glob("*.sh"):
        with suppress(psutil.NoSuchProcess):
            psutil.Process(int(script.stem)).kill()


def test_slurm_jobs_run_the_tasks_over_tls_and_are_replaced_and_cancelled(data, slurm):
    from dask import config
    from distributed import Client

    work = Path("it's $HOME; `a` folder")
    options = {"slurm_queue": "short", "slurm_cores": 2, "slurm_memory": "3G"}
    settings = Cluster(slurm_jobs=1, slurm_interface=LOOPBACK, **options)
    impatient = config.set({"distributed.deploy.lost-worker-timeout": "0.1s"})
    with impatient, open_executor(settings, work) as executor:
        executor.run("GWAS", scans(data, 1))
        (script,) = slurm.glob("*.sh")
        for directive in ("-p short", "--cpus-per-task=2", "--mem=3G", "-t 04:00:00"):
            assert f"#SBATCH {directive}\n" in script.read_text()

        worker, address = psutil.Process(int(script.stem)), executor.client.scheduler.address
        sockets = psutil.Process().net_connections() + worker.net_connections()
        assert {own.laddr.ip for own in sockets if own.status == "LISTEN"} == {"127.0.0.1"}
        assert all(own.startswith("tls://") for own in (address, *executor.client.nthreads()))
        with pytest.raises(OSError):
            Client(address.replace("tls", "tcp"), timeout=0.3, set_as_default=False)

        worker.kill()
        wait_until(lambda: not executor.client.cluster.workers)
        assert_same(executor.run("GWAS", scans(data)), Executor().run("GWAS", scans(data)))
    assert len(list(slurm.glob("*.cancelled"))) == 2
    assert {path.name for path in work.iterdir()} == {"cache", "checkpoints"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slurm_interface": LOOPBACK, "slurm_queue": "absent"}, "invalid partition"),
        ({}, "Set slurm_interface"),
    ],
)
def test_jobs_that_cannot_start_are_a_mistake(tmp_path, slurm, options, message):
    settings = Cluster(slurm_jobs=2, **options)
    with pytest.raises(wgr.InputError, match=message), open_executor(settings, tmp_path):
        pass
