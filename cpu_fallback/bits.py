"""Bit instructions that Numba does not expose."""

from typing import Any

from llvmlite import ir
from numba import types

from gpu_lollipop.cpu_fallback.machine import _address, _instruction

LANES = 16


@_instruction
def equal_lanes(_: Any, array: Any, position: Any, value: Any) -> Any:
    """A bit for each of the LANES items from array[position] on, set where it equals `value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(args[2].type, LANES)
        address = builder.bitcast(_address(context, builder, signature, args), vector.as_pointer())
        wanted = vector(None)
        for lane in range(LANES):
            wanted = builder.insert_element(wanted, args[2], ir.IntType(32)(lane))
        equal = builder.icmp_unsigned("==", builder.load(address, align=1), wanted)
        return builder.zext(builder.bitcast(equal, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(array, position, array.dtype), emit


@_instruction
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""
    return types.uint64(types.int64), lambda _, builder, __, args: builder.cttz(
        args[0], ir.IntType(1)(0)
    )


@_instruction
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])
