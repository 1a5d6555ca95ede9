"""The innermost loop of r2, as portable LLVM IR. `linkage` explains the planes that it reads."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WORDS_AT_ONCE = 4

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, WORDS_AT_ONCE)
_BYTES, _FLAG = ir.IntType(8).as_pointer(), ir.IntType(32)


@intrinsic
def vector_shortfall(_: Any, left: Any, j: Any, right: Any, k: Any, ahead: Any, chunk: Any) -> Any:
    """The sum of 1 - xy for `left[chunk, j]` and `right[chunk, k]`, over whole vectors of words.

    Meanwhile `right[chunk, ahead]` is fetched into the cache. Each term is 0, 1 or 2, so it is
    added to a running low bit, and only the carries need counting.
    """

    def emit(context: Any, b: Any, signature: Any, values: Any) -> Any:
        def call(name: str, result: ir.Type, *arguments: Any) -> Any:
            kind = ir.FunctionType(result, [argument.type for argument in arguments])
            return b.call(cgutils.get_or_insert_function(b.module, kind, name), arguments)

        def count(bits: Any) -> Any:
            return call("llvm.ctpop.v4i64", _VECTOR, bits)

        def planes(words: Any, variant: Any) -> list[Any]:
            row = b.add(b.mul(values[5], b.extract_value(words.shape, 1)), variant)
            low = b.gep(words.data, [b.mul(row, b.shl(half, _WORD(1)))])
            return [b.bitcast(own, _VECTOR.as_pointer()) for own in (low, b.gep(low, [half]))]

        own, other = (context.make_array(signature.args[i])(context, b, values[i]) for i in (0, 2))
        half = b.lshr(b.extract_value(own.shape, 2), _WORD(1))
        rows, coming = planes(own, values[1]) + planes(other, values[3]), planes(other, values[4])
        ones, twos = (cgutils.alloca_once_value(b, _VECTOR(0)) for _ in range(2))
        with cgutils.for_range(b, b.udiv(half, _WORD(WORDS_AT_ONCE))) as loop:
            line = b.bitcast(b.gep(coming[0], [b.shl(loop.index, _WORD(1))]), _BYTES)
            call("llvm.prefetch.p0", ir.VoidType(), line, _FLAG(0), _FLAG(3), _FLAG(1))
            bits = [b.load(b.gep(row, [loop.index]), align=1) for row in rows]
            zero, opposed, odd = b.or_(bits[0], bits[2]), b.xor(bits[1], bits[3]), b.load(ones)
            carries = b.xor(b.and_(b.xor(odd, opposed), zero), opposed)
            b.store(b.xor(odd, zero), ones)
            b.store(b.add(b.load(twos), count(carries)), twos)
        total = b.add(count(b.load(ones)), b.shl(b.load(twos), _VECTOR(1)))
        return call("llvm.vector.reduce.add.v4i64", _WORD, total)

    index = types.int64
    return index(left, index, right, index, index, index), emit
