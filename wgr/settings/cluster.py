"""Where a study's tasks run."""

import re
from typing import Self

from cyclopts import Parameter
from pydantic import field_validator, model_validator

from wgr.runtime.errors import InputError
from wgr.settings.base import Count, MemorySize, Settings, heading


@Parameter(group=heading("Cluster"))
class Cluster(Settings):
    scheduler: str | None = None
    """Address of a running Dask scheduler. Default: work in this process."""
    slurm_jobs: Count | None = None
    """Submit this many SLURM jobs, and run the tasks in them."""
    slurm_interface: str | None = None
    """The network interface that joins this machine to the nodes, such as ib0."""
    slurm_queue: str | None = None
    """The jobs' partition."""
    slurm_account: str | None = None
    """The account to charge."""
    slurm_cores: Count = 4
    """Cores of each job."""
    slurm_memory: MemorySize = "16G"
    """Memory of each job."""
    slurm_walltime: str = "04:00:00"
    """Time limit of each job. One that ends early is replaced."""

    @field_validator("slurm_interface", "slurm_queue", "slurm_account")
    @classmethod
    def _is_a_name(cls, text: str | None) -> str | None:
        """SLURM's directives cannot be quoted reliably, so nothing that needs it gets in."""
        if text is not None and not re.fullmatch(r"\w[\w.,:@+/-]*", text):
            raise InputError(f"{text!r} is not a name. Use letters, digits and _ . , : @ + / -.")
        return text

    @field_validator("slurm_walltime")
    @classmethod
    def _is_a_duration(cls, text: str) -> str:
        if not re.fullmatch(r"([0-9]+-)?[0-9]+(:[0-9]+){0,2}", text):
            raise InputError(f"{text!r} is not a time limit. Write it like 04:00:00 or 2-00:00:00.")
        return text

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.scheduler and self.slurm_jobs:
            raise InputError("Give either scheduler or slurm_jobs, not both.")
        return self
