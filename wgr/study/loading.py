"""Where a fit keeps its genotypes, and how much memory it needs there."""

from wgr.genotypes.chunks import chunk_shape
from wgr.genotypes.cohort import Cohort, batch_length
from wgr.genotypes.floats import DenseMatrix
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.device import on_gpu, require_gpu_memory
from wgr.runtime.errors import InputError
from wgr.runtime.progress import Advance, unseen
from wgr.runtime.threads import limit_threads, thread_budget
from wgr.sampler.blocks import Blocks
from wgr.sampler.dense_sweep import DenseBlocks
from wgr.sampler.plan import Plan
from wgr.sampler.sweep import PackedBlocks

_SENDERS = 8
"""Threads that each pack a batch and send it to the GPU. So many fill the bus."""


def load_blocks(X: Cohort | Floats, columns: Integers, advance: Advance = unseen) -> Blocks:
    """Some columns of `X`, ready to be swept on the present device."""
    if not isinstance(X, Cohort):
        if on_gpu():
            raise InputError("A GPU takes packed genotypes. Pass wgr.Cohort.from_array(X) for X.")
        return DenseBlocks.of(DenseMatrix.of(X, columns), advance)
    if not on_gpu():
        return PackedBlocks.of(X.pack(columns), advance)
    from wgr.sampler.cuda_sweep import CudaBlocks

    check_gpu_room(len(X), columns.size)
    with limit_threads(min(thread_budget(), _SENDERS)):
        return CudaBlocks.load(X[:, columns], advance)


def fit_memory(n_samples: int, n_variants: int, plan: Plan) -> int:
    """A little more than the peak bytes of a fit on the host."""
    if on_gpu():
        from wgr.sampler.cuda_sweep import CudaBlocks

        genotypes = 4 * CudaBlocks.size * n_variants + 3 * _in_transit(n_samples, n_variants)
    else:
        genotypes = 4 * PackedBlocks.size * n_variants + int(1.1 * _packed(n_samples, n_variants))
    sums = len(plan.starts) * 20 * 8 * (4 * n_variants + 2 * n_samples)
    return genotypes + sums + 32 * plan.sampling.draws * n_variants + 2**28


def fit_gpu_memory(n_samples: int, n_variants: int) -> int:
    """A little more than the peak bytes of a fit on a GPU."""
    return _packed(n_samples, n_variants) + _in_transit(n_samples, n_variants) + 2**29


def check_gpu_room(n_samples: int, n_variants: int) -> None:
    """Refuse a fit that is too large for the GPU, if one is used."""
    if on_gpu():
        purpose = f"Fitting {n_samples:,} samples x {n_variants:,} variants"
        require_gpu_memory(fit_gpu_memory(n_samples, n_variants), purpose)


def _packed(n_samples: int, n_variants: int) -> int:
    n_chunks, length = chunk_shape(n_samples)
    return n_variants * n_chunks * length // 4


def _in_transit(n_samples: int, n_variants: int) -> int:
    return _packed(n_samples, min(_SENDERS * batch_length(n_samples), n_variants))
