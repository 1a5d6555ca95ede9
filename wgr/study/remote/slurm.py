"""Start a scheduler here and workers in SLURM jobs, joined by TLS with a key made for the run."""

import logging
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
from distributed import Client, Security, Status

from wgr.runtime.errors import InputError
from wgr.runtime.memory import parse_size
from wgr.settings.cluster import Cluster
from wgr.study.executor import Executor
from wgr.study.remote.client import using

# Importing dask-jobqueue makes Ctrl-C exit with the status of a success.
_on_interrupt = signal.getsignal(signal.SIGINT)
from dask_jobqueue.slurm import SLURMCluster, SLURMJob  # noqa: E402

signal.signal(signal.SIGINT, _on_interrupt)

_LOOPBACK = "127.0.0.1:0"
"""Every Dask process opens an HTTP port, even without a dashboard."""
log = logging.getLogger(__name__)


class _Job(SLURMJob):
    """dask-jobqueue would write the paths of the key files into the script unquoted."""

    def __init__(self, *args: Any, **options: Any) -> None:
        files = options.pop("security").get_tls_config_for_role("worker")
        arguments = [
            *("--tls-ca-file", files["ca_file"]),
            *("--tls-cert", files["cert"]),
            *("--tls-key", files["key"]),
            *("--no-dashboard", "--dashboard-address", _LOOPBACK),
        ]
        super().__init__(*args, worker_extra_args=[shlex.join(arguments)], **options)

    async def close(self) -> None:
        await super().close()
        self.status = Status.closed  # Or a refused job fails the cluster's own closing check.


class _Cluster(SLURMCluster):
    job_cls = _Job


@contextmanager
def on_slurm(settings: Cluster, folder: Path | None) -> Iterator[Executor]:
    """An executor on new jobs, which are cancelled afterwards."""
    shared = (folder or Path()).resolve()
    with (
        TemporaryDirectory(prefix=".wgr-tls-", dir=shared) as keys,
        dask.config.set({"distributed.scheduler.http.routes": []}),
        _cluster(settings, _write_keys(Path(keys))) as cluster,
    ):
        for _ in range(settings.slurm_jobs or 0):
            cluster.worker_spec.update(cluster.new_worker_spec())
        _submit_missing_jobs(cluster)
        log.info("Submitted %d SLURM jobs. Each logs to slurm-JOB.out.", settings.slurm_jobs)
        client = Client(cluster, set_as_default=False)
        with using(client, folder, partial(_submit_missing_jobs, cluster)) as executor:
            yield executor


def _write_keys(folder: Path) -> Security:
    made, certificate, key = Security.temporary(), folder / "certificate.pem", folder / "key.pem"
    certificate.write_text(made.tls_ca_file)
    key.touch(mode=0o600)
    key.write_text(made.tls_worker_key)
    files = {"tls_ca_file": str(certificate)}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_cert": str(certificate), f"tls_{role}_key": str(key)}
    return Security(require_encryption=True, **files)


def _cluster(settings: Cluster, security: Security) -> SLURMCluster:
    return _Cluster(
        job_name="wgr",
        queue=settings.slurm_queue,
        account=settings.slurm_account,
        cores=settings.slurm_cores,
        memory=parse_size(settings.slurm_memory),
        walltime=settings.slurm_walltime,
        processes=1,
        nanny=False,
        python=shlex.quote(sys.executable),
        interface=settings.slurm_interface,
        security=security,
        scheduler_options={"dashboard": False, "dashboard_address": _LOOPBACK},
    )


def _submit_missing_jobs(cluster: SLURMCluster) -> None:
    """At first all of them, and later one for each whose worker has gone."""

    async def submit() -> None:
        await cluster  # Unlike `scale`, this reports a refusal.

    if len(cluster.workers) < len(cluster.worker_spec):
        try:
            cluster.sync(submit)
        except (RuntimeError, ValueError) as refusal:
            reason = str(refusal).rpartition("stderr:")[2].strip()
            raise InputError(f"SLURM refused a job: {reason}\nCheck the slurm_ settings.") from None
