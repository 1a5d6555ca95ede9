"""One Gibbs sweep over a matrix on a GPU, which multiplies while the host draws."""

from dataclasses import dataclass, field
from threading import local
from typing import Self

from wgr.genotypes.calls import Calls
from wgr.genotypes.cohort import Cohort
from wgr.genotypes.cuda import CudaMatrix, ResidentVector
from wgr.runtime.arrays import Floats
from wgr.runtime.progress import Advance
from wgr.sampler.blocks import Blocks
from wgr.sampler.draw import Drawn, Given, allocate_drawn, allocate_workspace, draw_block
from wgr.sampler.team import Team


@dataclass(frozen=True, eq=False)
class CudaBlocks(Blocks):
    matrix: CudaMatrix
    size = 1024
    by_thread: local = field(default_factory=local)
    """Chains share the blocks, but each needs buffers of its own."""

    @classmethod
    def load(cls, cohort: Cohort, advance: Advance) -> Self:
        """Stream the genotypes to the GPU: the host never holds them all."""
        matrix = CudaMatrix(*cohort.shape)

        def send(calls: Calls, batch: slice) -> None:
            matrix.place(batch, calls.codes, calls.counts.means, calls.counts.inverse_scales)

        cohort.map_calls("Copying to the GPU", send)
        return cls.of(matrix, advance)

    def sweep(self, given: Given, residual: Floats, team: Team) -> tuple[Drawn, Floats]:
        n_variants, size = self.matrix.shape[1], self.gram.shape[1]
        if not hasattr(self.by_thread, "vector"):
            self.by_thread.vector = ResidentVector(self.matrix, size)
        drawn, vector = allocate_drawn(n_variants), self.by_thread.vector
        vector.write(residual)
        work = allocate_workspace(size, given.window)
        work = work._replace(changed=vector.variants, falls=vector.weights)
        for start in range(0, n_variants, size)[:: -1 if given.backwards else 1]:
            products = vector.products(start, min(size, n_variants - start))
            vector.add(draw_block(self.gram, self.squares, products, start, given, drawn, work))
        return drawn, vector.read()
