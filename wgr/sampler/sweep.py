"""One Gibbs sweep over a packed matrix: a loop over blocks, with threads sharing the samples."""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from wgr.genotypes.chunks import (
    Chunks,
    add_columns,
    aligned_empty,
    aligned_sums,
    dot_columns,
    from_lanes,
    round_to_int16,
    to_lanes,
)
from wgr.genotypes.packed import PackedMatrix
from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.jit import kernel
from wgr.runtime.threads import thread_budget
from wgr.sampler.barrier import linger, meet, ring
from wgr.sampler.blocks import Blocks
from wgr.sampler.draw import Drawn, Given, allocate_drawn, allocate_workspace, draw_block
from wgr.sampler.team import Crowding, Team

_PRECISION = 2.0**-12
"""The most that a block's update may err, relative to its largest change; usually 2^-15."""
_GENOTYPES_FOR_A_THREAD = 10**7


@dataclass(frozen=True, eq=False)
class PackedBlocks(Blocks):
    matrix: PackedMatrix
    crowding: Crowding = field(default_factory=Crowding)

    def sweep(self, given: Given, residual: Floats, team: Team) -> tuple[Drawn, Floats]:
        worthwhile = 1 + math.prod(self.matrix.shape) // _GENOTYPES_FOR_A_THREAD
        wanted = min(thread_budget(), len(self.matrix.chunks.codes), worthwhile)
        if wanted == 1:
            return self._sweep_on(1, given, residual, team)
        with self.crowding.threads(wanted) as n_threads:
            return self._sweep_on(n_threads, given, residual, team)

    def _sweep_on(
        self, n_threads: int, given: Given, residual: Floats, team: Team
    ) -> tuple[Drawn, Floats]:
        X = self.matrix.chunks
        after, partials = np.empty(X.n_samples), np.empty((2, len(X.codes), self.gram.shape[1]))
        drawn = allocate_drawn(self.squares.size)
        shared = (X, self.gram, self.squares, given, drawn, residual, after, partials, team.bell)
        team.share(partial(_sweep, *shared), n_threads)
        return drawn, after


@kernel
def _sweep(
    X: Chunks,
    gram: Floats,
    squares: Floats,
    given: Given,
    result: Drawn,
    before: Floats,
    after: Floats,
    partials: Floats,
    bell: Integers,
    barrier: Integers,
    thread: int,
) -> None:
    """One thread's part: it multiplies its own chunks of samples, and draws every effect itself.

    The threads make the same draws from the same numbers, so they meet only once a block.
    """
    if thread == 0:
        ring(bell)
    n_chunks, n_variants, n_bytes = X.codes.shape
    n_blocks, size = gram.shape[:2]
    first = thread * n_chunks // len(barrier)
    n_own = (thread + 1) * n_chunks // len(barrier) - first
    residual = aligned_empty(n_own * 4 * n_bytes, np.float32).reshape((n_own, 4 * n_bytes))
    rounded, units = aligned_empty(residual.size, np.int16).reshape(residual.shape), np.empty(n_own)
    for c in range(n_own):
        to_lanes(before, first + c, residual[c])

    drawn, sums = allocate_drawn(n_variants) if thread else result, aligned_sums(X)
    products, work = np.empty(size, np.float32), allocate_workspace(size, given.window)
    changed, falls = work.changed, work.falls
    n_changed = 1
    for turn in range(n_blocks):
        block = n_blocks - 1 - turn if given.backwards else turn
        start = block * size
        width, shares = min(size, n_variants - start), partials[turn % 2]
        for c in range(n_own):
            if n_changed:
                units[c] = round_to_int16(residual[c], rounded[c])
            dot_columns(X, first + c, start, rounded[c], units[c], shares[first + c, :width])
        if not meet(barrier, thread):
            return
        products[:] = 0
        for c in range(n_chunks):
            for i in range(width):
                products[i] += shares[c, i]

        n_changed = draw_block(gram, squares, products[:width], start, given, drawn, work)
        add_columns(X, first, changed[:n_changed], falls[:n_changed], _PRECISION, residual, sums)

    for c in range(n_own):
        from_lanes(residual[c], first + c, after)
    linger(barrier, thread, bell)
