"""The thread budget follows the machine's limits, and work under it can be stopped."""

import os
import subprocess
import sys
import threading
import time

import pytest

from wgr.runtime import threads
from wgr.runtime.threads import limit_threads, parallel_map, stop_if_cancelled, thread_budget


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(threads, "available_cores", lambda: 8)


def python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_cores_follow_the_affinity():
    code = (
        "import os; from wgr.runtime.threads import available_cores;"
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); print(available_cores())"
    )
    assert python(code) == "1"


def version_1(quota):
    return {"cpu,cpuacct/cpu.cfs_quota_us": quota, "cpu,cpuacct/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "350000 100000"}, 3),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/job/step", {"job/cpu.max": "400000 100000", "job/step/cpu.max": "max 100000"}, 4),
        ("3:cpu,cpuacct:/docker/abc", version_1("200000"), 2),
        ("3:cpu,cpuacct:/", version_1("-1"), 64),
    ],
)
def test_cores_follow_the_tightest_quota(tmp_path, monkeypatch, membership, files, cores):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    own_groups = threads.own_groups
    monkeypatch.setattr(threads, "own_groups", lambda _: own_groups(tmp_path))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert threads.available_cores.__wrapped__() == cores


def test_jobs_share_the_budget(eight_cores):
    assert parallel_map(lambda _: thread_budget(), range(2)) == [4, 4]
    assert parallel_map(lambda _: thread_budget(), range(9), at_once=4) == [2] * 9
    with limit_threads(100):
        assert thread_budget() == 8


@pytest.mark.parametrize("failure", [ZeroDivisionError, KeyboardInterrupt])
def test_a_failure_stops_nested_jobs_and_starts_no_more(eight_cores, failure):
    running, started, outlasted = threading.Barrier(3, timeout=30), [], []

    def long_loop(item):
        running.wait()
        for _ in range(3000):
            stop_if_cancelled()
            time.sleep(0.01)
        outlasted.append(item)

    def job(item):
        started.append(item)
        if item == 1:
            running.wait()
            raise failure
        parallel_map(long_loop, range(2))

    with pytest.raises(failure):
        parallel_map(job, range(100), at_once=2)
    assert sorted(started) == [0, 1]
    assert not outlasted


def test_blas_that_is_imported_later_is_serial_too():
    code = (
        "from wgr.runtime.threads import limit_threads; import threadpoolctl\n"
        "with limit_threads(2):\n"
        "    import scipy.linalg\n"
        "    print({own['num_threads'] for own in threadpoolctl.threadpool_info()})"
    )
    assert python(code) == "{1}"
