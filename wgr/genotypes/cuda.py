"""A packed matrix in a GPU's memory. Its kernels are in `cuda.cu`, and need CuPy."""

from functools import cache
from pathlib import Path
from typing import Any, Self

import cupy
import cupyx
import numpy as np

from wgr.genotypes.chunks import Chunks, chunk_shape
from wgr.runtime.arrays import Array, Floats
from wgr.runtime.progress import Advance, unseen
from wgr.runtime.threads import slices, stop_if_cancelled

GpuArray = Any

_WARP, _DOT_WARPS, _ADD_TEAMS = 32, 4, 8
_RESIDENT_BLOCKS = 5
"""How many blocks of `dot_chunks` a multiprocessor holds; more would wait for a second wave."""
_VARIANTS_AT_ONCE = 4096
_CHUNKS_AT_ONCE = 8
_KERNELS = [
    f"{name}<{real}>"
    for name in ("dot_chunks", "gather_shares", "add_columns")
    for real in ("float", "double")
]


@cache
def _kernels() -> dict[str, Any]:
    names = [*_KERNELS, "expand_columns"]
    source = Path(__file__).with_suffix(".cu").read_text()
    module = cupy.RawModule(code=source, options=("--std=c++17",), name_expressions=names)
    return {name: module.get_function(name) for name in names}


def upload_vectors(vectors: Floats) -> GpuArray:
    """The columns of `vectors` as rows, padded with zeros to whole chunks."""
    n_chunks, length = chunk_shape(len(vectors))
    rows = cupy.zeros((vectors.shape[1], n_chunks * length))
    rows[:, : len(vectors)] = cupy.asarray(vectors).T
    return rows


class CudaMatrix:
    """A `Matrix` with the columns of packed matrices, which `place` copies in."""

    def __init__(self, n_samples: int, n_variants: int) -> None:
        self.shape = n_samples, n_variants
        self.n_chunks, self.length = chunk_shape(n_samples)
        # Outside CuPy's pool, which would carve small arrays out of it and then never free it.
        memory = cupy.cuda.Memory(self.n_chunks * n_variants * self.length // 4)
        layout = (self.n_chunks, n_variants, self.length // 16)
        self.codes = cupy.ndarray(layout, np.uint32, cupy.cuda.MemoryPointer(memory, 0))
        self.means, self.inverse_scales = cupy.empty((2, n_variants))
        pointers = [own.data.ptr for own in (self.codes, self.means, self.inverse_scales)]
        self.struct = np.array([(*pointers, *self.shape, layout[2])], "i8,i8,i8,i8,i8,i8")
        """The kernels' `Matrix`."""

    @classmethod
    def of(cls, chunks: Chunks) -> Self:
        matrix = cls(chunks.n_samples, chunks.means.size)
        matrix.place(slice(None), chunks.codes, chunks.means, chunks.inverse_scales)
        return matrix

    def place(self, variants: slice, codes: Array, means: Floats, inverse_scales: Floats) -> None:
        self.codes[:, variants] = cupy.asarray(codes.view(np.uint32))
        self.means[variants].set(means)
        self.inverse_scales[variants].set(inverse_scales)

    def transpose_times(self, vectors: Floats | GpuArray) -> Floats:
        """X'V. Pass V through `upload_vectors` once to use it many times."""
        rows = upload_vectors(vectors) if isinstance(vectors, np.ndarray) else vectors
        launcher = _Launcher(self, np.float64, _VARIANTS_AT_ONCE)
        out = cupy.empty((len(rows), self.shape[1]))
        for own in slices(self.shape[1], _VARIANTS_AT_ONCE):
            for row, products in zip(rows, out[:, own], strict=True):
                launcher.dot(own.start, products.size, row, products)
        return out.get().T

    def times(self, weights: Floats) -> Floats:
        columns = weights.reshape(len(weights), -1).T.astype(np.float64)
        launcher, out = _Launcher(self, np.float64, 0), cupy.zeros((len(columns), self.shape[0]))
        for column, target in zip(columns, out, strict=True):
            used = np.flatnonzero(column)
            launcher.add(cupy.asarray(used), cupy.asarray(column[used]), used.size, target)
        return out.get().T.reshape(self.shape[0], *weights.shape[1:])

    def gram_blocks(self, size: int, advance: Advance = unseen) -> Floats:
        blocks = slices(self.shape[1], size)
        gram = np.zeros((len(blocks), size, size), np.float32)
        for own, block in zip(gram, blocks, strict=True):
            stop_if_cancelled()
            width = block.stop - block.start
            own[:width, :width] = self._gram(block).astype(np.float32).get()
            advance(width)
        return gram

    def _gram(self, block: slice) -> GpuArray:
        width, scales = block.stop - block.start, self.inverse_scales[block]
        fractions = self.means[block] - cupy.rint(self.means[block])
        total = -self.shape[0] * cupy.outer(fractions, fractions)
        for chunks in slices(self.n_chunks, _CHUNKS_AT_ONCE):
            count = chunks.stop - chunks.start
            rows = cupy.empty((width, count * self.length), np.float32)
            arguments = self.struct, block.start, chunks.start, rows
            _kernels()["expand_columns"]((width, count), (256,), arguments)
            total += rows.dot(rows.T)
            del rows  # Or the next would need memory of its own.
        return total * cupy.outer(scales, scales)


class _Launcher:
    """Queues the kernels for one precision, and for at most `width` products at a time."""

    def __init__(self, matrix: CudaMatrix, dtype: type, width: int) -> None:
        real, self.matrix = "float" if dtype is np.float32 else "double", matrix
        self._dot, self._gather, self._add = (
            _kernels()[name] for name in _KERNELS if name.endswith(f"<{real}>")
        )
        self.n_rows = matrix.n_chunks * _DOT_WARPS
        self.shares = cupy.empty(self.n_rows * width, dtype)
        resident = _RESIDENT_BLOCKS * cupy.cuda.Device().attributes["MultiProcessorCount"]
        self.blocks_per_chunk = max(1, resident // matrix.n_chunks)

    def dot(self, start: int, width: int, vector: GpuArray, out: GpuArray | int) -> None:
        """Set `out` to the columns from `start` on, times `vector`."""
        X, grid = self.matrix.struct, (min(self.blocks_per_chunk, width), self.matrix.n_chunks)
        self._dot(grid, (_DOT_WARPS * _WARP,), (X, start, width, vector, self.shares))
        arguments = X, start, width, self.shares, self.n_rows, out
        self._gather((-(-width // _WARP),), (_WARP, _WARP), arguments)

    def add(self, variants: GpuArray, weights: GpuArray, count: int, target: GpuArray) -> None:
        """Add `count` weighted columns to `target`."""
        grid = -(-self.matrix.length // (16 * _WARP)), self.matrix.n_chunks
        self._add(grid, (_WARP, _ADD_TEAMS), (self.matrix.struct, variants, weights, count, target))


class ResidentVector:
    """A float32 vector that stays on the GPU while blocks of columns multiply and change it.

    Only a block's few numbers travel, through pinned host memory, which the GPU can address.
    """

    def __init__(self, matrix: CudaMatrix, block_size: int) -> None:
        self._launcher = _Launcher(matrix, np.float32, block_size)
        self._stream = cupy.cuda.get_current_stream()
        self._values = _Mirror(matrix.n_chunks * matrix.length, np.float32)
        self._samples = self._values.host[: matrix.shape[0]]
        self._products = cupyx.zeros_pinned(block_size, np.float32)
        self._products_address = self._products.ctypes.data
        self._update = _Mirror((2, block_size), np.int64)
        self._variants, self._weights = self._update.gpu
        self.variants, self.weights = self._update.host[0], self._update.host[1].view(np.float64)
        """What `add` adds. Write to them only after `products`, which waits for the GPU."""

    def write(self, values: Floats) -> None:
        self._samples[:] = values
        self._values.send(self._stream)

    def read(self) -> Floats:
        self._values.gpu.get(out=self._values.host)
        return self._samples.astype(np.float64)

    def products(self, start: int, width: int) -> Floats:
        """The columns from `start` on, times the vector. The next call overwrites the result."""
        self._launcher.dot(start, width, self._values.gpu, self._products_address)
        self._stream.synchronize()
        return self._products[:width]

    def add(self, count: int) -> None:
        """Add the first `count` of `variants`, times their `weights`."""
        if count:
            self._update.send(self._stream)
            self._launcher.add(self._variants, self._weights, count, self._values.gpu)


class _Mirror:
    """An array in pinned host memory, and its copy on the GPU."""

    def __init__(self, shape: int | tuple[int, int], dtype: type) -> None:
        self.host, self.gpu = cupyx.zeros_pinned(shape, dtype), cupy.empty(shape, dtype)
        self._source = self.host.ctypes.data, self.host.nbytes

    def send(self, stream: Any) -> None:
        """Queue the copy, without waiting for it."""
        self.gpu.data.copy_from_host_async(*self._source, stream)
