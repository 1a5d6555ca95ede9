"""Choose where a study's tasks run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wgr.settings.cluster import Cluster
from wgr.study.executor import Executor


@contextmanager
def open_executor(settings: Cluster, folder: Path | None) -> Iterator[Executor]:
    """An executor that keeps its results in `folder`, if there is one."""
    yield Executor(folder)
