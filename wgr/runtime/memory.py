"""How much memory a job may use, and a refusal before it starts if it needs more."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from wgr.runtime.cgroups import own_groups
from wgr.runtime.errors import InputError

_UNITS = "KMGT"
_SIZE = re.compile(rf"(\d{{1,12}}(?:\.\d+)?) *(?:([{_UNITS}])(?:I?B)?)?")

_limit: ContextVar[int | None] = ContextVar("limit", default=None)


def parse_size(text: str) -> int:
    """The bytes in a size such as `8G` or `1.5 GiB`. A bare number is megabytes, as in PLINK."""
    size = _SIZE.fullmatch(text.strip().upper())
    n_bytes = int(float(size[1]) * 1024 ** (_UNITS.index(size[2] or "M") + 1)) if size else 0
    if not n_bytes:
        raise InputError(f"{text!r} is not an amount of memory. Write it like 8G or 500M.")
    return n_bytes


def format_size(n_bytes: float) -> str:
    """A size that `parse_size` reads back, rounded up."""
    power = 1 + sum(n_bytes >= 1024**larger for larger in (2, 3, 4))
    return f"{-(-10 * n_bytes // 1024**power) / 10:.1f}{_UNITS[power - 1]}"


def memory_limit() -> int:
    """The bytes this job may use: `--memory`, or else what the machine or container allows."""
    return _limit.get() or _allowed_memory()


@contextmanager
def limit_memory(size: str | None) -> Iterator[None]:
    """Plan the work inside this block to fit in `size`."""
    token = _limit.set(min(parse_size(size), _allowed_memory()) if size else _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def require_memory(n_bytes: float, purpose: str) -> None:
    """Refuse to go on if `purpose`, a phrase such as "Fitting 9 variants", needs too much."""
    if n_bytes > memory_limit():
        chosen = memory_limit() < _allowed_memory()
        remedy = "Raise --memory" if chosen else "Move to a larger machine"
        raise InputError(
            f"{purpose[:1].upper()}{purpose[1:]} needs about {format_size(n_bytes)} of memory, but "
            f"the limit is {format_size(memory_limit())}. {remedy}, or use fewer variants or "
            "samples."
        )


@cache
def _allowed_memory() -> int:
    import psutil

    return min([psutil.virtual_memory().total, *_cgroup_limits(Path("/"))])


def _cgroup_limits(root: Path) -> Iterator[int]:
    for group in own_groups(root):
        for path in (group / "memory.max", group / "memory.limit_in_bytes"):
            if path.exists() and (text := path.read_text().strip()).isdigit():
                yield int(text)
