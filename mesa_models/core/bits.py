"""Work on the bits of numbers. Compiled code does each of these in an instruction or two."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload


def equal_bits(values: tuple[Any, ...], wanted: Any) -> int:
    """A bit for each of the values that equals the one wanted."""
    return sum([1 << index for index, value in enumerate(values) if value == wanted])


def count_bits(bits: int) -> int:
    return bits.bit_count()


def lowest_bit(bits: int) -> int:
    """The index of the lowest that is set."""
    return (bits & -bits).bit_length() - 1


def reaches(amount: float, bound: float) -> int:
    """1 if the amount is at least this positive bound, else 0."""
    return int(amount >= bound)


@overload(reaches, strict=False, jit_options={"forceinline": True})
def _reaches_compiled(amount: float, bound: float) -> Any:
    def by_bits(amount: float, bound: float) -> int:
        # Positive floats rank as their bits do, and whole numbers compare in a third of the time.
        last_short = np.int64(np.float32(bound).view(np.int32)) - (np.float32(bound) >= bound)
        return -(last_short - np.float32(amount).view(np.int32) >> 63)  # type: ignore[return-value]

    return by_bits if amount == types.float32 else reaches


@intrinsic(prefer_literal=True)
def is_blank(typing_context: Any, values: Any, start: Any, length: Any) -> Any:
    """In compiled code, whether no bit is set in this fixed length of a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = builder.gep(context.make_array(values)(context, builder, arguments[0]).data, [arguments[1]])
        lanes = ir.VectorType(ir.IntType(values.dtype.bitwidth), length.literal_value)
        is_set = builder.icmp_unsigned(
            "!=", builder.load(builder.bitcast(data, lanes.as_pointer()), align=1), lanes(None)
        )
        flags = builder.bitcast(is_set, ir.IntType(lanes.count))
        return builder.icmp_unsigned("==", flags, flags.type(0))

    return (types.boolean(values, start, length), build) if values.layout == "C" else None


@intrinsic
def _compare_lanes(typing_context: Any, values: Any, wanted: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = second = ir.Constant(ir.VectorType(context.get_value_type(kind), len(values)), ir.Undefined)
        sought = context.cast(builder, arguments[1], wanted, kind)
        for lane, value in enumerate(cgutils.unpack_tuple(builder, arguments[0])):
            first = builder.insert_element(
                first, context.cast(builder, value, values[lane], kind), ir.IntType(32)(lane)
            )
            second = builder.insert_element(second, sought, ir.IntType(32)(lane))
        lanes = builder.bitcast(builder.fcmp_ordered("==", first, second), ir.IntType(len(values)))
        return builder.zext(lanes, ir.IntType(64))

    kind = types.float32 if {*values, wanted} == {types.float32} else types.float64
    return types.int64(values, wanted), build


@intrinsic
def _count(typing_context: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def _trailing_zeros(typing_context: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, arguments: builder.cttz(arguments[0], cgutils.false_bit)


overload(equal_bits, inline="always")(lambda values, wanted: lambda values, wanted: _compare_lanes(values, wanted))
overload(count_bits, inline="always")(lambda bits: lambda bits: _count(bits))
overload(lowest_bit, inline="always")(lambda bits: lambda bits: _trailing_zeros(bits))
