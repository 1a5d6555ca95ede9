"""Products of standardised genotypes with vectors, one chunk of samples at a time.

A code is the number of effect alleles, or 3 for a missing call. With C the codes and M the
missing-call indicator, a standardised column is `(C + (mean - 3) M - mean) / scale`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from wgr.genotypes.vector import (
    GROUP,
    LIST_PADDING,
    MAX_ADDED,
    MAX_CHUNK,
    add_at,
    add_eight_rows,
    dot_row,
    drain_sums,
    prefetch,
)
from wgr.runtime.arrays import Array, Flags, Floats, Integers
from wgr.runtime.jit import kernel

MISSING = 3
_INT16_MAX = 32767.0


class Chunks(NamedTuple):
    """What kernels see of a packed matrix."""

    codes: Array
    """uint8, (n_chunks, n_variants, bytes per chunk). Padding is zero."""
    means: Floats
    inverse_scales: Floats
    often_missing: Flags
    """Variants whose missing calls are quicker to find in the codes than in a list."""
    missing_lanes: Integers
    """uint16 positions of the other variants' missing calls within their chunk, and padding."""
    missing_starts: Integers
    """(n_chunks, n_variants + 1) offsets into `missing_lanes`."""
    n_samples: int


def chunk_shape(n_samples: int) -> tuple[int, int]:
    """The number and length of the chunks. They fix the order of sums, so depend on n alone."""
    n_chunks = 1 if n_samples <= MAX_CHUNK // 8 else 2 * -(-n_samples // (2 * MAX_CHUNK))
    length = GROUP * max(1, -(-n_samples // (n_chunks * GROUP)))
    return max(1, -(-n_samples // length)), length


@register_jitable
def aligned_empty(size: int, dtype: Any) -> Array:
    """An array that starts on a cache line, so that no vector load straddles two."""
    memory = np.empty(size + 64, dtype)
    start = -np.int64(memory.ctypes.data) % 64 // memory.itemsize
    return memory[start : start + size]


@kernel
def aligned_sums(X: Chunks) -> Integers:
    """The scratch space of `add_columns`."""
    sums = aligned_empty(4 * X.codes.shape[2], np.int32)
    sums[:] = 0
    return sums


@kernel
def lane_of(sample: int) -> int:
    """Where a sample stands in lane order."""
    return (sample & -GROUP) | ((sample & 7) << 4) | ((sample >> 3) & 15)


@kernel
def to_lanes(values: Floats, chunk: int, lanes: Floats) -> None:
    """Copy one chunk of `values` into `lanes`, in lane order."""
    own = values[chunk * lanes.size : (chunk + 1) * lanes.size]
    lanes[:] = 0
    for i in range(own.size):
        lanes[np.uint64(lane_of(i))] = own[i]


@kernel
def from_lanes(lanes: Floats, chunk: int, values: Floats) -> None:
    """The inverse of `to_lanes`."""
    own = values[chunk * lanes.size : (chunk + 1) * lanes.size]
    for i in range(own.size):
        own[i] = lanes[np.uint64(lane_of(i))]


@kernel
def round_to_int16(lanes: Floats, rounded: Integers) -> float:
    """Set `rounded * unit` as near to float32 `lanes` as 16 bits allow, and return the unit."""
    # Magnitudes order as their bit patterns do, and only the integer maximum vectorises.
    bits = lanes.view(np.int32)
    largest = np.int32(0)
    for i in range(bits.size):
        largest = max(largest, np.int32(bits[i] & 0x7FFFFFFF))
    unit = max(np.float64(np.int32(largest).view(np.float32)) / _INT16_MAX, 1e-37)
    factor = np.float32(1 / unit)
    for i in range(lanes.size):
        rounded[i] = np.int32(np.rint(lanes[i] * factor))
    return float(unit)


@kernel
def dot_columns(
    X: Chunks, chunk: int, start: int, vector: Integers, unit: float, out: Floats
) -> None:
    """Set `out` to the columns from `start` on, times `vector * unit`, within one chunk.

    `vector` is int16 in lane order, and zero in the padding.
    """
    codes, own = X.codes, slice(start, start + out.size + 1)
    means, inverse_scales, often = X.means[own], X.inverse_scales[own], X.often_missing[own]
    starts, lanes = X.missing_starts[chunk, own], X.missing_lanes
    total = np.int32(0)
    for i in range(vector.size):
        total = np.int32(total + vector[i])
    for j in range(out.size):
        prefetch(lanes, starts[j])
        out[j] = dot_row(codes, chunk, start + j, vector, False)
        if often[j]:
            out[j] += (means[j] - MISSING) * dot_row(codes, chunk, start + j, vector, True)

    if starts[-1] > starts[0]:
        # One flat running sum, because a loop for each short list mispredicts its end.
        listed = lanes[starts[0] : starts[-1]]
        running, so_far = np.empty(listed.size + 1, np.int32), 0
        running[0] = 0
        for i in range(listed.size):
            so_far += vector[listed[i]]
            running[i + 1] = so_far  # It may wrap around, but no one list's sum does.
        for j in range(out.size):
            first, last = np.uint64(starts[j] - starts[0]), np.uint64(starts[j + 1] - starts[0])
            out[j] += (means[j] - MISSING) * np.int32(running[last] - running[first])
    for j in range(out.size):
        out[j] = (out[j] - means[j] * total) * (inverse_scales[j] * unit)


@kernel
def add_columns(
    X: Chunks,
    first_chunk: int,
    variants: Integers,
    weights: Floats,
    precision: float,
    target: Floats,
    sums: Integers,
) -> None:
    """Add at most `MAX_ADDED` weighted columns to `target`, a row for each chunk in lane order.

    No weight is off by more than `precision` times the largest. `sums` comes from `aligned_sums`,
    and is left as it was.
    """
    assert variants.size <= MAX_ADDED
    means, inverse_scales, often = X.means, X.inverse_scales, X.often_missing
    lanes, remainders = X.missing_lanes, np.empty((2, variants.size))
    per_code, per_missing, offset, any_often = remainders[0], remainders[1], 0.0, False
    for i in range(variants.size):
        j = np.uint64(variants[i])
        per_code[i] = weights[i] * inverse_scales[j]
        per_missing[i] = per_code[i] * (means[j] - MISSING)
        offset -= per_code[i] * means[j]
        any_often |= often[j]

    for c in range(target.shape[0] if lanes.size > LIST_PADDING else 0):
        starts, row = X.missing_starts[first_chunk + c], target[c]
        for i in range(variants.size):
            j, change = np.uint64(variants[i]), target.dtype.type(per_missing[i])
            add_at(row, lanes, starts[j], starts[j + np.uint64(1)], change)
    for i in range(variants.size if any_often else 0):
        per_missing[i] *= often[variants[i]]

    rows, digits = np.empty(variants.size + 16, np.int64), np.empty(variants.size + 16, np.int16)
    tolerance = precision * _largest(weights)
    for of_missing in range(1 + any_often):
        remainder = remainders[of_missing]
        while True:
            largest = _largest(remainder)
            if not tolerance < largest < np.inf:
                break
            unit = largest / _INT16_MAX
            count = _take_digits(variants, remainder, unit, rows, digits)
            for c in range(target.shape[0]):
                for i in range(0, count, 8):
                    if of_missing:
                        add_eight_rows(X.codes, first_chunk + c, rows, digits, i, sums, True)
                    else:
                        add_eight_rows(X.codes, first_chunk + c, rows, digits, i, sums, False)
                drain_sums(sums, unit, offset, target, c)
            offset = 0.0

    for c in range(target.shape[0]):
        n_real = X.n_samples - (first_chunk + c) * target.shape[1]
        for padding in range(n_real, target.shape[1]):
            target[c, lane_of(padding)] = 0


@kernel
def _largest(values: Floats) -> float:
    """The largest magnitude, found among the bit patterns as in `round_to_int16`."""
    bits, largest = values.view(np.int64), np.int64(0)
    for i in range(bits.size):
        largest = max(largest, bits[i] & 0x7FFF_FFFF_FFFF_FFFF)
    return np.int64(largest).view(np.float64)


@kernel
def _take_digits(
    variants: Integers, remainder: Floats, unit: float, rows: Integers, digits: Integers
) -> int:
    """Move whole units of `remainder` into `digits`, padded with zeros to eights; count them."""
    factor, count = 1 / unit, np.uint64(0)
    for i in range(remainder.size):
        digit = np.rint(remainder[i] * factor)
        remainder[i] -= digit * unit
        rows[count], digits[count] = variants[i], np.int32(digit)
        count += np.uint64(digit != 0)
    for i in range(count, count + np.uint64(16)):
        rows[i], digits[i] = variants[0], 0
    return int(np.int64(count))
