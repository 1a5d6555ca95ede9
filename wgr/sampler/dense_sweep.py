"""One Gibbs sweep over a dense matrix, on one thread."""

import numpy as np

from wgr.genotypes.floats import DenseMatrix
from wgr.runtime.arrays import Floats
from wgr.runtime.jit import kernel
from wgr.sampler.blocks import Blocks
from wgr.sampler.draw import Drawn, Given, allocate_drawn, allocate_workspace, draw_block
from wgr.sampler.team import Team


class DenseBlocks(Blocks):
    matrix: DenseMatrix

    def sweep(self, given: Given, residual: Floats, team: Team) -> tuple[Drawn, Floats]:
        after, drawn = residual.astype(np.float32), allocate_drawn(self.squares.size)
        _sweep(self.matrix.columns, self.gram, self.squares, given, drawn, after)
        return drawn, after.astype(np.float64)


@kernel
def _sweep(
    columns: Floats, gram: Floats, squares: Floats, given: Given, drawn: Drawn, residual: Floats
) -> None:
    """Redraw each block in turn, updating `residual` in place."""
    n_blocks, size = gram.shape[:2]
    work = allocate_workspace(size, given.window)
    for turn in range(n_blocks):
        block = n_blocks - 1 - turn if given.backwards else turn
        start = block * size
        products = np.dot(columns[start : start + size], residual)
        for k in range(draw_block(gram, squares, products, start, given, drawn, work)):
            column, fall = columns[work.changed[k]], np.float32(work.falls[k])
            for i in range(residual.size):
                residual[i] += fall * column[i]
