"""How many independent segments the variants amount to, estimated from a bounded subsample."""

import numpy as np

from wgr.genotypes.cohort import Cohort
from wgr.genotypes.dense import dense_calls
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError
from wgr.runtime.threads import parallel_map, slices
from wgr.selection.ld import map_order
from wgr.selection.subsample import at_most

_SAMPLES, _CALLS = 2000, 2**24
_BLOCK, _MAX_BLOCKS = 512, 24


def effective_segments(cohort: Cohort, seed: int = 0) -> float:
    """Me = M^2 / (the sum of r2 over all pairs of the M varying variants), at any distance.

    It assumes unrelated samples of one ancestry.
    """
    rng = np.random.default_rng(seed)
    sample = _some_samples(cohort, rng)
    panel = sample[:, at_most(_CALLS // len(sample), cohort.shape[1], rng)]

    def products(variants: slice) -> tuple[int, Floats]:
        columns = unit_columns(panel[:, variants])
        return len(columns), columns.T @ columns

    # The sum of r2 is the same over pairs of samples as over pairs of variants.
    sizes, parts = zip(*parallel_map(products, slices(panel.shape[1], 2048)), strict=True)
    size = sum(sizes)
    _require_variation(size, cohort)
    total = size * cohort.shape[1] / panel.shape[1]
    linked = _true_r2(np.square(sum(parts)).sum(dtype=float), size, len(sample))
    return float(total / (1 + (total - 1) * linked / max(size * (size - 1), 1)))


def ld_spectrum(cohort: Cohort, seed: int = 0) -> Floats:
    """Eigenvalues of the correlations within runs of neighbouring variants, in decreasing order.

    Their mean is 1. Runs are spread along the genome, so with M variants in all, each value
    stands for M / len(result) eigenvalues. LD between runs is ignored.
    """
    sample = _some_samples(cohort, np.random.default_rng(seed))
    order = map_order(cohort.variants)[0]
    runs = np.array_split(order, max(1, -(-order.size // _BLOCK)))
    chosen = np.linspace(0, len(runs) - 1, min(len(runs), _MAX_BLOCKS)).round().astype(int)

    def eigenvalues(run: int) -> Floats:
        columns = unit_columns(sample[:, runs[run]])
        values = np.linalg.eigvalsh((columns @ columns.T).astype(float))
        # Sampling noise spreads eigenvalues apart; draw them in to the spread of the true r2.
        seen = float(values @ values)
        true = _true_r2(seen, values.size, len(sample))
        shrinkage = np.sqrt(min(1, true / max(seen - values.size, 1e-12)))
        return np.maximum(1 + shrinkage * (values - 1), 0)

    spectrum = np.concatenate(parallel_map(eigenvalues, list(chosen)))
    _require_variation(spectrum.size, cohort)
    return np.sort(spectrum)[::-1]


def _some_samples(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    if len(cohort) < 3:
        raise InputError(f"Measuring LD needs at least 3 samples, not {len(cohort)}.")
    return cohort[at_most(_SAMPLES, len(cohort), rng)]


def _require_variation(size: int, cohort: Cohort) -> None:
    if size == 0:
        raise InputError(f"Too few of the {cohort.shape[1]:,} variants vary to measure LD.")


def unit_columns(part: Cohort) -> Floats:
    """A centred row of length 1 for each variant that varies."""
    calls = part.calls()
    varies, scales = calls.counts.varies, calls.counts.scales * np.sqrt(len(part) - 1)
    return dense_calls(calls, calls.counts.means, 1 / np.where(varies, scales, 1))[varies]


def _true_r2(all_squares: float, size: int, n_samples: int) -> float:
    """The sum of r2 off the diagonal, each less the (1 - r2) / (n - 2) that chance adds."""
    seen = all_squares - size
    return max(0.0, seen - (size * (size - 1) - seen) / (n_samples - 2))
