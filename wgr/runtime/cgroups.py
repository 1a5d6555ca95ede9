"""The Linux control groups whose limits apply to this process."""

from collections.abc import Iterator
from pathlib import Path


def own_groups(root: Path) -> Iterator[Path]:
    """Containers limit the top group; batch schedulers limit one on the way down to ours."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            yield root / "sys/fs/cgroup" / controller / level
