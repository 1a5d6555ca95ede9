"""The `seed`, `threads` and `device` that public functions share."""

from contextlib import AbstractContextManager

from wgr.runtime.device import Device
from wgr.settings.inputs import DeviceJob


def limits(
    threads: int | None, seed: int = 0, device: Device | None = None
) -> AbstractContextManager[None]:
    """Check them as the command line does, and hold a block to those threads and that device."""
    return DeviceJob(seed=seed, threads=threads, device=device).resources()
