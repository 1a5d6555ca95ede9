"""Choose where a study's tasks run."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from wgr.runtime.errors import InputError
from wgr.runtime.extras import install_advice
from wgr.settings.cluster import Cluster
from wgr.study.executor import Executor


@contextmanager
def open_executor(settings: Cluster, folder: Path | None) -> Iterator[Executor]:
    """An executor that keeps its results in `folder`, if there is one."""
    check_cluster(settings)
    if folder:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if settings.slurm_jobs:
        from wgr.study.remote.slurm import on_slurm

        with on_slurm(settings, folder) as executor:
            yield executor
    elif settings.scheduler:
        from wgr.study.remote.client import on_scheduler

        with on_scheduler(settings.scheduler, folder) as executor:
            yield executor
    else:
        yield Executor(folder)


def check_cluster(settings: Cluster) -> None:
    """Refuse a cluster that this machine cannot use, without contacting it."""
    if settings.scheduler:
        _require("distributed")
    if not settings.slurm_jobs:
        return
    import shutil

    import psutil

    _require("distributed", "dask_jobqueue", "cryptography")
    if settings.slurm_interface not in (interfaces := psutil.net_if_addrs()):
        raise InputError(
            "Set slurm_interface to the network that joins this machine to the nodes. This "
            f"machine has: {', '.join(interfaces)}."
        )
    if not shutil.which("sbatch"):
        raise InputError("slurm_jobs needs the program sbatch. Run wgr where jobs are submitted.")


def _require(*packages: str) -> None:
    if missing := [name for name in packages if not find_spec(name)]:
        raise InputError(
            f"Running on a cluster needs the package {missing[0]}. {install_advice('cluster')}"
        )
