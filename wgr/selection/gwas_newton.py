"""Newton's method for one logistic regression after another, each with one new column.

Records come in tiles that fit the processor's first cache. Arithmetic within a tile is float32,
and tiles are added up in float64. Padding has a count of zero.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from wgr.runtime.arrays import Floats, Integers
from wgr.runtime.jit import kernel
from wgr.selection.gwas_estimates import REDUNDANT

CONVERGED, FIRTH, NOT_CONVERGED, EQUAL_TO_COVARIATE = range(4)
"""Outcomes, numbered as `Note` is."""

_MAX_STEPS = 100
_ROUGH_STEPS = 2
"""The first steps keep the null model's information on the covariates, which is the identity."""
_SETTLED = 2e-5
"""A step in log odds per allele that is small enough to be the last."""
_NEAR = 1e-6
"""The same, in squared standard errors, for all the coefficients together."""
_LONGEST_STEP = 3.0
_SEPARATED = 50.0
"""Once the standard error has grown this many times, the likelihood is taken to have no maximum."""
_ONE, _HALF = np.float32(1), np.float32(0.5)


@kernel
def fit_each(
    covariates: Floats,
    records: Floats,
    columns: Floats,
    counts: Floats,
    out: Floats,
    notes: Integers,
) -> None:
    """Set each row of `out` to the coefficient and standard error of one of `columns`.

    Parameters
    ----------
    covariates
        (n_tiles, n_covariates, tile), orthonormal under the null model's weights.
    records
        (n_tiles, 2, tile): the null model's log odds, and -1 for a control or 1 for a case.
    columns
        (n_variants, n_tiles, tile), in copies of the allele.
    counts
        How many people each record stands for: like `columns`, or one row for all of them.
    notes
        Arrive as `FIRTH` where there is no use in seeking a maximum, or else 0; leave as outcomes.
    """
    scratch = np.empty((4, covariates.shape[2]), np.float32)
    for j in range(columns.shape[0]):
        data = covariates, records, columns[j], counts[min(j, counts.shape[0] - 1)]
        for penalised in range(notes[j], FIRTH + 1):
            notes[j] = _search(data, penalised == FIRTH, scratch, out[j])
            if notes[j] != NOT_CONVERGED:
                break


@kernel
def _search(data: Any, firth: bool, scratch: Floats, estimate: Floats) -> int:
    k, promised, null_error = data[0].shape[1] + 1, 0.0, 0.0
    coefficients, steps, score, inverse = np.zeros(k), np.zeros(k), np.zeros(k), np.zeros((k, k))
    for attempt in range(_MAX_STEPS):
        rough = attempt < _ROUGH_STEPS and not firth
        for again in range(1 + firth):
            left = _derivatives(data, coefficients, rough, again > 0, score, inverse, scratch)
            if attempt == 0 and not left > REDUNDANT:
                return EQUAL_TO_COVARIATE
            if not again:
                estimate[1] = np.sqrt(inverse[-1, -1])
        if attempt == 0:
            null_error = estimate[1]
        slope = _inner(score, steps)
        if not (inverse[-1, -1] > 0 and (slope > -promised / 4 or promised < _NEAR)):
            # The last step went well past the peak, so take half of it back.
            _move(coefficients, steps, -0.5)
            promised /= 2
            continue
        if estimate[1] > _SEPARATED * null_error and not firth:
            break
        for a in range(k):
            steps[a] = _inner(inverse[a], score)
        _move(coefficients, steps, min(1.0, _LONGEST_STEP / abs(steps[-1])))
        promised = _inner(score, steps)
        if not rough and abs(steps[-1]) < _SETTLED and promised < _NEAR:
            estimate[0] = coefficients[-1]
            return FIRTH if firth else CONVERGED
    return NOT_CONVERGED


@kernel
def _move(coefficients: Floats, steps: Floats, share: float) -> None:
    """Take a share of `steps`, and leave there the distance from where the move began."""
    for a in range(steps.size):
        coefficients[a] += share * steps[a]
        steps[a] *= abs(share)


@kernel
def _inner(left: Floats, right: Floats) -> float:
    total = 0.0
    for a in range(left.size):
        total += left[a] * right[a]
    return total


@kernel
def _derivatives(
    data: Any,
    coefficients: Floats,
    rough: bool,
    firth: bool,
    score: Floats,
    inverse: Floats,
    scratch: Floats,
) -> float:
    """Set `score` and `inverse` information; return the share of the column's that is its own.

    With `firth`, `inverse` must arrive as the plain one at these coefficients.
    """
    covariates, records, column, counts = data
    k, information = coefficients.size, np.zeros(inverse.shape)
    weights, residuals, leverages, work = scratch[0], scratch[1], scratch[2], scratch[3]
    score[:], leverages[:] = 0, 0
    for t in range(column.shape[0]):
        own, x = covariates[t], column[t]
        if firth:
            _leverages(own, x, inverse, leverages, work)
        _combine(own, x, coefficients, work)
        _linearise(work, records[t], counts[t], leverages, weights, residuals)
        for a in range(k):
            row = own[a] if a < k - 1 else x
            score[a] += _dot(row, residuals)
            if a == k - 1 or not rough:
                for i in range(work.size):
                    work[i] = row[i] * weights[i]
                information[a, a] += _dot(work, row)
                for b in range(a):
                    information[a, b] += _dot(work, own[b])
    for a in range(k):
        for b in range(a + 1):
            inverse[a, b] = inverse[b, a] = information[a, b] + (rough and a == b and a < k - 1)
    _invert(inverse)
    return 1 / (inverse[-1, -1] * information[-1, -1])


@kernel
def _combine(covariates: Floats, x: Floats, coefficients: Floats, out: Floats) -> None:
    factor = np.float32(coefficients[-1])
    for i in range(out.size):
        out[i] = factor * x[i]
    for a in range(covariates.shape[0]):
        factor, row = np.float32(coefficients[a]), covariates[a]
        for i in range(out.size):
            out[i] = _add_product(out[i], factor, row[i])


@kernel
def _leverages(covariates: Floats, x: Floats, inverse: Floats, out: Floats, work: Floats) -> None:
    """Each record's z' inverse z: its leverage, but for its weight."""
    out[:] = 0
    for a in range(inverse.shape[0]):
        _combine(covariates, x, inverse[a], work)
        row = covariates[a] if a < covariates.shape[0] else x
        for i in range(out.size):
            out[i] += work[i] * row[i]


@kernel
def _linearise(
    change: Floats,
    records: Floats,
    counts: Floats,
    leverages: Floats,
    weights: Floats,
    residuals: Floats,
) -> None:
    """Firth's penalty adds half a case and half a control to a record, times its leverage."""
    null, signs = records[0], records[1]
    for i in range(change.size):
        odds = _exp(signs[i] * (null[i] + change[i]))
        wrong = _ONE / (_ONE + odds)
        variance = odds * wrong * wrong
        added = leverages[i] * variance
        weights[i] = counts[i] * variance * (_ONE + added)
        residuals[i] = counts[i] * signs[i] * (wrong + added * (wrong - _HALF))


@kernel
def _exp(x: Any) -> Any:
    """To float32's precision, in a form that vectorises: a power of two times a short series."""
    x = min(max(x, np.float32(-40)), np.float32(40))
    twos = np.rint(x * np.float32(1.442695041))
    rest = x - twos * np.float32(0.693359375) + twos * np.float32(2.12194440e-4)
    series = np.float32(1 / 5040)
    for coefficient in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = _add_product(np.float32(coefficient), series, rest)
    return series * np.int32((np.int32(twos) + 127) << 23).view(np.float32)


@kernel
def _invert(matrix: Floats) -> None:
    """Gauss-Jordan elimination in place, which a positive definite matrix needs no pivots for."""
    for a in range(matrix.shape[0]):
        pivot, matrix[a, a] = 1 / matrix[a, a], 1
        for c in range(matrix.shape[0]):
            matrix[a, c] *= pivot
        for b in range(matrix.shape[0]):
            if b != a:
                factor, matrix[b, a] = matrix[b, a], 0
                for c in range(matrix.shape[0]):
                    matrix[b, c] -= factor * matrix[a, c]


@kernel
def _dot(left: Floats, right: Floats) -> np.float32:
    total = np.float32(0)
    for i in range(left.size):
        total = _add_product(total, left[i], right[i])
    return total


@intrinsic
def _add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """`total + left * right`, with leave to reorder the sum, without which it cannot vectorise."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = ("reassoc", "contract")
        return builder.fadd(values[0], builder.fmul(*values[1:], flags=flags), flags=flags)

    return total(total, left, right), emit
