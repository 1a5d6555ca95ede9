"""Add a multiple of a float32 row to a vector, without the compiler's checks for overlap.

A row of a block is so short that those checks would cost as much as the sum.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

STRIDE = 32

_INDEX = ir.IntType(64)


@intrinsic
def add_row(_: Any, target: Any, times: Any, rows: Any, row: Any, low: Any, high: Any) -> Any:
    """`target[low:high] += times * rows[row, low:high]`, quickest in whole strides."""

    def emit(context: Any, b: Any, signature: Any, values: Any) -> None:
        times, (row, low, high) = values[1], values[3:]
        out, matrix = (context.make_array(signature.args[i])(context, b, values[i]) for i in (0, 2))
        source = b.gep(matrix.data, [b.mul(row, b.extract_value(matrix.shape, 1))])
        edge = b.sub(high, b.urem(b.sub(high, low), _INDEX(STRIDE)))
        for start, stop, width in ((low, edge, STRIDE), (edge, high, 1)):
            kind, lanes = ir.VectorType(times.type, width), ir.VectorType(ir.IntType(32), width)
            first = b.insert_element(kind(None), times, _INDEX(0))
            factor = b.shuffle_vector(first, first, lanes(None))
            with cgutils.for_range_slice(b, start, stop, _INDEX(width)) as (at, _):
                here, there = (
                    b.bitcast(b.gep(own, [at]), kind.as_pointer()) for own in (out.data, source)
                )
                change = b.fmul(factor, b.load(there, align=4))
                b.store(b.fadd(b.load(here, align=4), change), here, align=4)

    if not all(own.layout == "C" and own.dtype == types.float32 for own in (target, rows)):
        return None
    index = types.int64
    return types.void(target, types.float32, rows, index, index, index), emit
