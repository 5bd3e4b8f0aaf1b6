"""Compiling loops, and the instructions that Numba does not expose."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gpu_lollipop.base.workers import Task, Workers
from gpu_lollipop.cpu_fallback import loop_cache

# An unsigned index spares Numba's check for a negative one.
index: Any = np.uintp
# `whole(x)` truncates a float, or reads an unsigned value as signed, to int64 inside a loop.
whole: Any = np.int64
# Items between a prefetch and its use: enough to cover a trip to memory.
AHEAD = 16

# Loops never allocate, so reference counting is off: it would cost two atomics per helper call.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def loop[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, and keep the machine code for later runs where a folder allows it."""
    compiled = numba.njit(**_OPTIONS)(function)
    loop_cache.keep(compiled)
    compiled.compile = partial(_uninterrupted, compiled.compile)
    return cast(Function, compiled)


def _uninterrupted(compile_for: Callable[[Any], Any], signature: Any) -> Any:
    """Ctrl-C in Numba's compiler or loader can leave a lock held, and other threads stuck on it."""
    if threading.get_ident() != threading.main_thread().ident:
        return compile_for(signature)
    with Workers() as aside:  # signals reach only the main thread
        return aside.offer(Task(partial(compile_for, signature))).result()


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A step that is compiled into the loops that call it."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))


def _instruction(function: Callable[..., Any]) -> Any:
    return intrinsic(function)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [context.cast(builder, args[1], signature.args[1], types.intp)])


@_instruction
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start loading array[position]. A position out of range is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(array, position), emit


@_instruction
def fetch_add(_: Any, array: Any, position: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.atomic_rmw("add", address, args[2], "monotonic")

    return array.dtype(array, position, array.dtype), emit


@_instruction
def swap_if(_: Any, array: Any, position: Any, expected: Any, wanted: Any) -> Any:
    """Atomically replace `expected` by `wanted`, and say whether it was there."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(address, args[2], args[3], "monotonic"), 1)

    return types.boolean(array, position, array.dtype, array.dtype), emit


@_instruction
def load_once(_: Any, array: Any, position: Any) -> Any:
    """array[position], where another thread may be writing it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.load_atomic(address, "monotonic", array.dtype.bitwidth // 8)

    return array.dtype(array, position), emit


@_instruction
def load_word(_: Any, array: Any, position: Any) -> Any:
    """The eight bytes from array[position], aligned or not."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, position), emit


@_instruction
def exponent(_: Any, value: Any) -> Any:
    """floor(log2(abs(value))), read from a double's bits; -1023 for zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        biased = builder.and_(builder.lshr(builder.bitcast(args[0], word), word(52)), word(0x7FF))
        return builder.sub(biased, word(1023))

    return types.int64(types.float64), emit


@_instruction
def equal_lanes(_: Any, array: Any, position: Any, value: Any) -> Any:
    """A bit for each of the 16 items from array[position] on, set where it equals `value`."""
    lanes = 16

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(args[2].type, lanes)
        address = builder.bitcast(_address(context, builder, signature, args), vector.as_pointer())
        wanted = vector(None)
        for lane in range(lanes):
            wanted = builder.insert_element(wanted, args[2], ir.IntType(32)(lane))
        equal = builder.icmp_unsigned("==", builder.load(address, align=1), wanted)
        return builder.zext(builder.bitcast(equal, ir.IntType(lanes)), ir.IntType(64))

    return types.int64(array, position, array.dtype), emit


@_instruction
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.uint64(types.int64), emit


@_instruction
def count_bits(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), emit


@helper
def mix(key: Any) -> Any:
    """A 64-bit hash in which every bit of the key reaches every bit."""
    value = np.uint64(key)
    value = (value ^ (value >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return value ^ (value >> np.uint64(32))


@helper
def claim(job: Any) -> tuple[int, int]:
    """The next range of a job that threads share; empty when it is finished."""
    first = fetch_add(job, 0, job[2])
    return first, min(first + job[2], job[1])
