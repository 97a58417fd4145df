"""Vector registers as values in numba code, for the loops that its own vectoriser leaves at half their speed.

`lanes` must be a constant. Places count elements from the start of a C-contiguous array, and are not checked.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, register_model

_TOLD = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = (codegen.get_host_cpu_features() if _TOLD is None else _TOLD).split(",")
LANES = 16 if "+avx512bw" in _FEATURES else 8  # 32-bit numbers in a register
HAS_PAIR_PRODUCTS = "+avx2" in _FEATURES
_PAIR_PRODUCTS = {8: "llvm.x86.avx2.pmadd.wd", 16: "llvm.x86.avx512.pmaddw.d.512"}
_ROUNDER = 1.5 * 2**23  # a float32 of this size has no fraction, so adding it rounds a number into the low bits


class SimdVector(types.Type):
    def __init__(self, scalar: types.Type, lanes: int) -> None:
        self.scalar, self.lanes = scalar, lanes
        super().__init__(f"SimdVector({scalar} x {lanes})")


@register_model(SimdVector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: SimdVector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.scalar).get_value_type(), vector.lanes))


_operation: Callable[[Any], Any] = intrinsic(prefer_literal=True)


@_operation
def load(typing: Any, array: Any, place: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, array, values, vector), align=4)

    return SimdVector(array.dtype, lanes.literal_value)(array, types.intp, lanes), build


@_operation
def store(typing: Any, array: Any, place: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values, values[2].type), align=4)

    return types.none(array, types.intp, vector), build


@_operation
def splat(typing: Any, number: Any, lanes: Any) -> Any:
    """The number in every lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        empty = context.get_value_type(signature.return_type)(None)
        return _lanes(builder, builder.insert_element(empty, values[0], ir.IntType(32)(0)), [0] * empty.type.count)

    return SimdVector(number, lanes.literal_value)(number, lanes), build


@_operation
def add(typing: Any, a: Any, b: Any) -> Any:
    return a(a, b), lambda context, builder, signature, values: builder.fadd(*values)


@_operation
def multiply(typing: Any, a: Any, b: Any) -> Any:
    return a(a, b), lambda context, builder, signature, values: builder.fmul(*values)


@_operation
def add_product(typing: Any, total: Any, a: Any, b: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{a.lanes}f32", values[0].type, *values[1:], values[0])

    return total(total, a, b), build


@_operation
def at_least(typing: Any, vector: Any, floor: Any) -> Any:
    return vector(vector, floor), lambda context, builder, signature, values: _bounded(builder, "<", *values)


@_operation
def at_most(typing: Any, vector: Any, ceiling: Any) -> Any:
    return vector(vector, ceiling), lambda context, builder, signature, values: _bounded(builder, ">", *values)


@_operation
def to_floats(typing: Any, integers: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(values[0], context.get_value_type(signature.return_type))

    return SimdVector(types.float32, integers.lanes)(integers), build


@_operation
def larger_size(typing: Any, sizes: Any, vector: Any) -> Any:
    """The larger of `sizes` and the absolute values. Their bits are compared, so that NaN wins."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        old, new = (_as_integers(builder, value, 32) for value in values)
        new = builder.and_(new, new.type([0x7FFFFFFF] * sizes.lanes))
        return builder.bitcast(builder.select(builder.icmp_signed(">", new, old), new, old), values[0].type)

    return sizes(sizes, vector), build


@_operation
def largest_lane(typing: Any, sizes: Any) -> Any:
    """The largest lane of a vector of absolute values, as `larger_size` returns. NaN wins."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.smax.v{sizes.lanes}i32"
        bits = _call(builder, name, ir.IntType(32), _as_integers(builder, values[0], 32))
        return builder.bitcast(bits, ir.FloatType())

    return types.float32(sizes), build


@_operation
def to_pairs(typing: Any, low: Any, high: Any, factor: Any) -> Any:
    """Two vectors times `factor`, rounded to 16-bit integers, as the halves of each lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, lanes = values[0].type, low.lanes
        name, rounder = f"llvm.fmuladd.v{lanes}f32", kind([_ROUNDER] * lanes)
        first, second = (
            _as_integers(builder, _call(builder, name, kind, v, values[2], rounder), 32) for v in values[:2]
        )
        halves = builder.and_(first, first.type([0xFFFF] * lanes)), builder.shl(second, first.type([16] * lanes))
        return builder.or_(*halves)

    return SimdVector(types.int32, low.lanes)(low, high, factor), build


@_operation
def add_pair_products(typing: Any, totals: Any, a: Any, b: Any) -> Any:
    """Adds low x low + high x high of two registers of pairs to each of two of totals. Needs HAS_PAIR_PRODUCTS."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        register, parts = ir.VectorType(ir.IntType(32), LANES), []
        for lanes in range(LANES), range(LANES, 2 * LANES):
            pairs = (_as_integers(builder, _lanes(builder, value, list(lanes)), 16) for value in values[1:])
            parts.append(_call(builder, _PAIR_PRODUCTS[LANES], register, *pairs))
        return builder.add(values[0], _lanes(builder, parts[0], list(range(2 * LANES)), parts[1]))

    return totals(totals, a, b), build


@_operation
def never_inline(typing: Any) -> Any:
    """Keeps the calling function whole. Copies of a long one take time to compile, and save none."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.function.attributes.add("noinline")

    return types.none(), build


def _address(context: Any, builder: Any, array: Any, values: Any, vector: Any) -> Any:
    """`values` begin with the array and the place in it."""
    assert array.layout == "C"
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]], inbounds=True), vector.as_pointer())


def _bounded(builder: Any, beyond: str, vector: Any, bound: Any) -> Any:
    """`bound` in the lanes where `vector` is beyond it ("<" or ">"), else `vector`. NaN stays NaN."""
    return builder.select(builder.fcmp_ordered(beyond, vector, bound), bound, vector)


def _lanes(builder: Any, vector: Any, lanes: list[int], more: Any = None) -> Any:
    return builder.shuffle_vector(vector, more or vector, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _as_integers(builder: Any, vector: Any, bits: int) -> Any:
    return builder.bitcast(vector, ir.VectorType(ir.IntType(bits), vector.type.count * 32 // bits))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)
