"""Whether genotypes are multiplied on a GPU, and a refusal at once if they cannot be."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from wgr.runtime.errors import InputError
from wgr.runtime.extras import install_advice
from wgr.runtime.memory import format_size

Device = Literal["cpu", "cuda"]

_device: ContextVar[Device] = ContextVar("device", default="cpu")


@contextmanager
def use_device(device: Device | None) -> Iterator[None]:
    """Multiply genotypes on `device` inside this block. None keeps the present one."""
    if device == "cuda":
        _require_gpu()
    token = _device.set(device or _device.get())
    try:
        yield
    finally:
        _device.reset(token)


def on_gpu() -> bool:
    return _device.get() == "cuda"


def free_gpu_memory() -> int:
    import cupy

    cupy.get_default_memory_pool().free_all_blocks()
    return int(cupy.cuda.Device().mem_info[0])


def require_gpu_memory(n_bytes: float, purpose: str) -> None:
    """Refuse to go on if `purpose`, a phrase such as "Fitting 9 variants", needs too much."""
    if n_bytes > (free := free_gpu_memory()):
        raise InputError(
            f"{purpose} needs about {format_size(n_bytes)} on the GPU, which has "
            f"{format_size(free)} free. Use --device cpu, or fewer variants or samples."
        )


def _require_gpu() -> None:
    try:
        import cupy
    except ModuleNotFoundError:
        raise InputError(f"--device cuda needs CuPy. {install_advice('cuda')}") from None
    try:
        cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise InputError(
            f"--device cuda needs an NVIDIA GPU and its driver, but CUDA reports: {error}. "
            "Use --device cpu, or move to a machine with a GPU."
        ) from None
