"""The vector instructions behind every product, as portable LLVM IR.

Genotypes are multiplied by 16-bit integers, so each sum is exact and the same on any processor.
One load brings a group of 128 samples as sixteen 16-bit words, and sample `8 * w + k` is field `k`
of word `w`. A vector that multiplies a group is stored in *lane order*, with that sample at
`16 * k + w`. Fields are masked where they lie, which multiplies them by a power of four that is
divided out later; that saves a shift for most of them. Where registers hold 512 bits, two such
vectors go side by side in each.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import cycle
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

GROUP = 128
"""Samples in one vector load."""
MAX_CHUNK = 64 * GROUP
"""The most samples that `dot_row` sums without overflow."""
MAX_ADDED = 256
"""The most rows that `add_eight_rows` gathers without overflow."""
LIST_PADDING = 8
"""`add_at` may read a list of lanes this far past its end."""

_WORDS = ir.VectorType(ir.IntType(16), 16)
_SUMS = ir.VectorType(ir.IntType(32), 8)
_INDEX = ir.IntType(64)
_MASKS = 4
_PREFETCHED_GROUPS = 96
# x86 interleaves two vectors within each 128-bit half, so sums come out in this order.
_WOVEN = (0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15)

Value = Any


class _Emitter:
    """Vector operations on the arguments of one intrinsic."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.b, self.types, self.values = context, builder, signature.args, arguments
        self.abreast = 2 if "+avx512bw" in context.codegen().magic_tuple()[2] else 1
        self.sums = ir.VectorType(_SUMS.element, _SUMS.count * self.abreast)

    def array(self, argument: int) -> Any:
        return self.context.make_array(self.types[argument])(
            self.context, self.b, self.values[argument]
        )

    def vectors(self, argument: int, kind: ir.VectorType) -> Value:
        return self.b.bitcast(self.array(argument).data, kind.as_pointer())

    def at(self, vectors: Value, index: Value, stride: int = 1, offset: int = 0) -> Value:
        return self.b.gep(vectors, [self.b.add(self.b.mul(index, _INDEX(stride)), _INDEX(offset))])

    def load(self, pointer: Value) -> Value:
        return self.b.load(pointer, align=1)

    def whole_register(self, pointer: Value) -> Value:
        """Point to a vector and to any that go beside it."""
        kind = pointer.type.pointee
        wide = ir.VectorType(kind.element, kind.count * self.abreast)
        return self.b.bitcast(pointer, wide.as_pointer())

    def shuffle(self, left: Value, right: Value, lanes: list[int]) -> Value:
        order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
        return self.b.shuffle_vector(left, right, order)

    def splat(self, scalar: Value, lanes: int) -> Value:
        empty = ir.Constant(ir.VectorType(scalar.type, lanes), None)
        first = self.b.insert_element(empty, scalar, _INDEX(0))
        return self.shuffle(first, first, [0] * lanes)

    def groups(self) -> Value:
        """Groups in a row of the codes, which are always the first argument."""
        return self.b.lshr(self.b.extract_value(self.array(0).shape, 2), _INDEX(5))

    def row(self, chunk: Value, variant: Value) -> Value:
        row = self.b.add(self.b.mul(chunk, self.b.extract_value(self.array(0).shape, 1)), variant)
        return self.b.gep(self.vectors(0, _WORDS), [self.b.mul(row, self.groups())])

    def plane(self, pointer: Value, missing: bool) -> Value:
        """A group's codes, or 1 where the call is missing."""
        words = self.load(pointer)
        if not missing:
            return words
        return self.b.and_(self.b.and_(words, self.b.lshr(words, _WORDS(1))), _WORDS(0x5555))

    def fields(self, words: Value, ks: Sequence[int]) -> Value:
        """Field `k` of each word, times `4 ** (k % _MASKS)`, with a `k` for each vector abreast."""
        masks = [3 << 2 * (k % _MASKS) for k in ks for _ in range(_WORDS.count)]
        shifted = self.b.lshr(words, words.type(2 * (ks[0] - ks[0] % _MASKS)))
        return self.b.and_(shifted, words.type(masks))

    def multiply_pairs(self, left: Value, right: Value) -> Value:
        """Multiply 16-bit lanes and add neighbours: one instruction on x86."""
        n = left.type.count
        wide = ir.VectorType(ir.IntType(32), n)
        product = self.b.mul(self.b.sext(left, wide), self.b.sext(right, wide))
        return self.b.add(*(self.shuffle(product, product, [*range(s, n, 2)]) for s in (0, 1)))

    def prefetch(self, pointer: Value) -> None:
        byte, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, flag, flag, flag])
        function = cgutils.get_or_insert_function(self.b.module, kind, "llvm.prefetch.p0")
        self.b.call(function, [self.b.bitcast(pointer, byte), flag(0), flag(3), flag(1)])


def _codegen(emit: Callable[..., Value]) -> Callable[..., Value]:
    return lambda context, builder, signature, arguments: emit(
        _Emitter(context, builder, signature, arguments), builder, *arguments
    )


@intrinsic(prefer_literal=True)
def dot_row(_: Any, codes: Any, chunk: Any, variant: Any, vector: Any, missing: Any) -> Any:
    """A row of `codes[chunk]` times an int16 `vector` in lane order.

    `missing` must be a literal: True multiplies the row's missing-call indicators instead.
    """

    def emit(e: _Emitter, b: Any, _: Value, chunk: Value, variant: Value, *rest: Value) -> Value:
        row = e.row(chunk, variant)
        sums = [cgutils.alloca_once_value(b, e.sums(0)) for _ in range(_MASKS)]
        turns = [range(k, k + e.abreast) for k in range(0, 8, e.abreast)]
        ahead = b.gep(row, [_INDEX(_PREFETCHED_GROUPS)])
        with cgutils.for_range(b, e.groups()) as group:
            words = e.plane(e.at(row, group.index), missing.literal_value)
            e.prefetch(e.at(ahead, group.index))
            words = e.shuffle(words, words, [*range(_WORDS.count)] * e.abreast)
            for ks, slot in zip(turns, cycle(sums)):
                values = e.whole_register(e.at(e.vectors(3, _WORDS), group.index, 8, ks[0]))
                term = e.multiply_pairs(e.fields(words, ks), e.load(values))
                b.store(b.add(b.load(slot), term), slot)
        kind = ir.FunctionType(_SUMS.element, [e.sums])
        name = f"llvm.vector.reduce.add.v{e.sums.count}i32"
        add_lanes = cgutils.get_or_insert_function(b.module, kind, name)
        unscaled = [
            b.ashr(b.load(slot), e.sums([2 * (k % _MASKS) for k in ks for _ in range(_SUMS.count)]))
            for ks, slot in zip(turns, sums, strict=False)
        ]
        return b.call(add_lanes, [reduce(b.add, unscaled)])

    return types.int32(codes, types.int64, types.int64, vector, missing), _codegen(emit)


@intrinsic(prefer_literal=True)
def add_eight_rows(
    _: Any, codes: Any, chunk: Any, rows: Any, weights: Any, start: Any, sums: Any, missing: Any
) -> Any:
    """Add eight `rows` of `codes[chunk]`, from `start`, times int16 `weights` to int32 `sums`.

    The next eight are fetched meanwhile. Only `drain_sums` can read `sums`. `missing` is as in
    `dot_row`.
    """

    def emit(e: _Emitter, b: Any, *arguments: Value) -> None:
        chunk, start = arguments[1], arguments[4]
        named = [e.row(chunk, b.load(e.at(e.array(2).data, start, 1, r))) for r in range(16)]
        pointers, coming = named[:8], named[8:]
        scalars = [e.splat(b.load(e.at(e.array(3).data, start, 1, r)), 1) for r in range(8)]
        pairs = [e.shuffle(scalars[r], scalars[r + 1], [0, 1] * e.sums.count) for r in (0, 2, 4, 6)]
        with cgutils.for_range(b, e.groups()) as group:
            for row in coming:
                e.prefetch(e.at(row, group.index))
            for half in range(0, 2, e.abreast):
                lanes = _WOVEN[8 * half :][: e.sums.count]
                words = [e.plane(e.at(row, group.index), missing.literal_value) for row in pointers]
                order = [lane + side for lane in lanes for side in (0, 16)]
                woven = [e.shuffle(words[r], words[r + 1], order) for r in range(0, 8, 2)]
                for k in range(8):
                    slot = e.at(e.vectors(5, _SUMS), group.index, 16, 2 * k + half)
                    slot, ks = e.whole_register(slot), [k] * e.abreast
                    terms = map(e.multiply_pairs, [e.fields(word, ks) for word in woven], pairs)
                    b.store(reduce(b.add, terms, e.load(slot)), slot, align=1)

    index = types.int64
    return types.void(codes, index, rows, weights, index, sums, missing), _codegen(emit)


@intrinsic
def drain_sums(_: Any, sums: Any, unit: Any, offset: Any, target: Any, chunk: Any) -> Any:
    """Add `sums * unit + offset` to `target[chunk]`, in lane order, and reset `sums` to zero."""

    def emit(e: _Emitter, b: Any, _: Value, unit: Value, offset: Value, *rest: Value) -> None:
        floats = ir.VectorType(unit.type, 16)
        order = [_WOVEN.index(lane) for lane in range(16)]
        groups = b.lshr(e.array(0).nitems, _INDEX(7))
        row = e.at(e.vectors(3, floats), b.mul(rest[1], groups), 8)
        units = [e.splat(b.fmul(unit, unit.type(0.25**k)), 16) for k in range(_MASKS)]
        with cgutils.for_range(b, groups) as group:
            for k in range(8):
                slots = [e.at(e.vectors(0, _SUMS), group.index, 16, 2 * k + h) for h in (0, 1)]
                total = b.sitofp(e.shuffle(e.load(slots[0]), e.load(slots[1]), order), floats)
                change = b.fadd(b.fmul(total, units[k % _MASKS]), e.splat(offset, 16))
                place = e.at(row, group.index, 8, k)
                b.store(b.fadd(e.load(place), change), place, align=1)
                for slot in slots:
                    b.store(_SUMS(0), slot, align=1)

    return types.void(sums, target.dtype, target.dtype, target, types.int64), _codegen(emit)


@intrinsic
def add_at(_: Any, target: Any, lanes: Any, start: Any, stop: Any, change: Any) -> Any:
    """`target[lanes[start:stop]] += change`, in whole eights whose spare places add zero."""

    def emit(e: _Emitter, b: Any, *arguments: Value) -> None:
        start, stop, change = arguments[2:]
        with cgutils.for_range_slice(b, start, stop, _INDEX(8)) as (at, _):
            left = e.splat(b.trunc(b.sub(stop, at), _SUMS.element), 8)
            wanted, changes = b.icmp_signed(">", left, _SUMS(list(range(8)))), e.splat(change, 8)
            changes = b.select(wanted, changes, changes.type(None))
            for k in range(8):
                lane = b.zext(b.load(e.at(e.array(1).data, at, 1, k)), _INDEX)
                place = e.at(e.array(0).data, lane)
                b.store(b.fadd(b.load(place), b.extract_element(changes, _INDEX(k))), place)

    return types.void(target, lanes, types.int64, types.int64, target.dtype), _codegen(emit)


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """The number of set bits in a 64-bit word."""
    return types.int64(types.uint64), _codegen(lambda e, b, word: b.ctpop(word))


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to fetch the cache line `offset` items into an array. Any offset is safe."""

    def emit(e: _Emitter, b: Any, _: Value, offset: Value) -> None:
        e.prefetch(b.gep(e.array(0).data, [offset]))

    return types.void(array, types.int64), _codegen(emit)
