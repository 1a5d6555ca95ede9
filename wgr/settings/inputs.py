"""Settings that commands share: where the data are, and what a job may use."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from pydantic import Field

from wgr.runtime.device import Device, use_device
from wgr.runtime.memory import limit_memory
from wgr.runtime.threads import limit_threads
from wgr.settings.base import Count, Flag, MemorySize, MinusNine, Names, Settings, heading


@Parameter(group=heading("Genotypes"))
class GenotypeFiles(Settings):
    bfile: tuple[str, ...] = ()
    """Prefix of a PLINK bed fileset. Repeat it, or write {chr}, for one per chromosome."""
    keep: Path | None = None
    """Use only the samples in this file."""
    remove: Path | None = None
    """Leave out the samples in this file."""
    extract: Path | None = None
    """Use only the variants in this file."""
    exclude: Path | None = None
    """Leave out the variants in this file."""


@Parameter(group=heading("Trait"))
class TraitFiles(Settings):
    pheno: Path | None = None
    """Table of phenotypes. Default: the fam file's sixth column."""
    trait: str | None = None
    """The column to analyse."""
    trait_type: Literal["quantitative", "binary"] | None = None
    """Default: binary if the trait has two values."""
    covar: Path | None = None
    """Table of covariates. Default: the phenotype file."""
    covar_names: Names = ()
    """Covariates, separated by commas; PC1-PC10 is a run of columns. Default: all of --covar."""
    categorical: Names = ()
    """Covariates whose numbers are labels, such as a batch or a centre."""
    minus_nine: MinusNine = None
    """What -9 means. Default: missing, but stop if other values lie near it."""


@Parameter(group=heading("Running"))
class Job(Settings):
    out: Path = Path("out")
    """Folder for the results."""
    overwrite: Flag = False
    """Replace results that came from other inputs."""
    seed: Annotated[int, Field(ge=0)] = 0
    """Fixes every random choice."""
    threads: Count | None = None
    """Default: every core this process may use."""
    memory: MemorySize | None = None
    """Memory limit, such as 8G. Default: what the machine or container allows."""

    @contextmanager
    def resources(self) -> Iterator[None]:
        """Run a block with what this job may use."""
        with limit_threads(self.threads), limit_memory(self.memory):
            yield


@Parameter(group=heading("Running"))
class DeviceJob(Job):
    device: Device | None = None
    """Where genotypes are multiplied: cpu, the default, or cuda for an NVIDIA GPU."""

    @contextmanager
    def resources(self) -> Iterator[None]:
        with use_device(self.device), super().resources():
            yield
