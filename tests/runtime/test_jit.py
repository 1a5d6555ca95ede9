"""A cached kernel is never stale, and kernels run where nothing can be written."""

import importlib
import os
import subprocess
import sys
from pathlib import Path
from threading import Event

import numba
import pytest

import wgr
from wgr.runtime import jit
from wgr.runtime.threads import CancelledError, cancelled_by

HEADER = "from wgr.runtime.jit import kernel\n"
SOURCES = {
    "constants": "STEP = 1\n",
    "inner": HEADER + "@kernel\ndef inner(x):\n    return 2 * x\n",
    "middle": HEADER
    + "from wgr.inner import inner\n@kernel\ndef middle(x):\n    return inner(x)\n",
    "outer": HEADER
    + "from wgr.constants import STEP\nfrom wgr.middle import middle\n"
    + "@kernel\ndef outer(x):\n    return middle(x) + STEP\n",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import a chain of kernels as a new process would, from `tmp_path / "source"`."""
    source = tmp_path / "source"
    source.mkdir()
    for name, text in SOURCES.items():
        (source / f"{name}.py").write_text(text)
    monkeypatch.setattr(wgr, "__path__", [*wgr.__path__, str(source)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(jit, "user_cache_path", lambda _: tmp_path / "home/cache")

    def forget():
        for name in SOURCES:
            sys.modules.pop(f"wgr.{name}", None)
            vars(wgr).pop(name, None)
        jit._source_key.cache_clear()

    def load():
        forget()
        return importlib.import_module("wgr.outer").outer

    yield load
    forget()


def test_an_unchanged_kernel_comes_from_the_cache(load):
    assert load()(10) == 21
    again = load()
    assert again(10) == 21
    assert again.stats.cache_hits


def test_a_new_process_runs_cached_kernels_without_the_compiler():
    code = (
        "import sys, numpy, wgr\n"
        "table = wgr.Cohort.from_array(numpy.eye(3)).counts().table\n"
        "print(table[0].tolist(), 'numba.np.linalg' in sys.modules)"
    )
    outputs = [subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)]
    assert outputs[1].strip() == "[2, 1, 0, 0] False"


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"), [("inner", "2", "3", 31), ("constants", "1", "5", 25)]
)
def test_an_edit_to_what_a_kernel_imports_recompiles_it(load, tmp_path, module, old, new, expected):
    assert load()(10) == 21
    (tmp_path / f"source/{module}.py").write_text(SOURCES[module].replace(old, new))
    assert load()(10) == expected


def test_kernels_run_without_a_writable_home_and_leave_the_install_alone(load, tmp_path):
    (tmp_path / "home").touch()  # Unlike permissions, a file in the way also stops root.
    assert load()(10) == 21
    written = [Path(folder, name) for folder, _, names in os.walk(tmp_path) for name in names]
    assert {path.stem for path in written} == {"home", *SOURCES}


def test_cancelled_work_stops_compiling_and_can_compile_later(load):
    outer, cancelled = load(), Event()
    with cancelled_by(cancelled), pytest.raises(CancelledError):
        cancelled.set()
        outer(10)
    assert not outer.signatures
    assert outer(10) == 21
