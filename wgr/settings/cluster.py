"""Where a study's tasks run."""

from cyclopts import Parameter

from wgr.settings.base import Settings


@Parameter(group="Cluster")
class Cluster(Settings):
    scheduler: str | None = None
    """Address of a running Dask scheduler. Default: work in this process."""
