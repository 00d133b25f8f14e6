"""numba intrinsics for the convolution kernels: calls of the emitted row functions, and atomic operations."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from irsight.native import convolution_abi as abi
from irsight_export.kernels.convolution import register_tile
from irsight_export.kernels.convolution.ir_helpers import INT, LONG, POINTER, call_intrinsic, select_lanes
from irsight_export.kernels.convolution.register_tile import ROW_FUNCTION_TYPE


@intrinsic
def get_address(_: Any, array: Any, index: Any) -> Any:
    """Return a pointer to element `index` of the flattened array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.bitcast(builder.gep(data, [arguments[1]]), POINTER)

    return types.voidptr(array, types.int64), generate


@intrinsic
def convolve_row(_: Any, block_width: Any, is_output: Any, pointers: Any, sizes: Any) -> Any:
    """Compute one block of channels for a run of pixels.

    `pointers` is (source, target, packed block, segments). `sizes` is (segment count, pixel count, source bytes
    per output pixel, target bytes per pixel).
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        operands = [
            *cgutils.unpack_tuple(builder, arguments[2]),
            *cgutils.unpack_tuple(builder, arguments[3]),
        ]
        for width in (abi.WIDE_BLOCK, abi.NARROW_BLOCK):
            for flag in (False, True):
                matches_width = builder.icmp_signed("==", arguments[0], LONG(width))
                matches_flag = arguments[1] if flag else builder.not_(arguments[1])
                with builder.if_then(builder.and_(matches_width, matches_flag)):
                    _call(
                        builder, register_tile.get_row_function_name(width, flag), ROW_FUNCTION_TYPE, operands
                    )

    return types.void(types.int64, types.boolean, pointers, sizes), generate


@intrinsic
def has_16_bit_accumulators(_: Any) -> Any:
    """Return 1 if this target's dot product accumulates in 16 bits, otherwise 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, register_tile.NARROW_QUERY, ir.FunctionType(LONG, []), [])

    return types.int64(), generate


@intrinsic
def has_lane_at_least(_: Any, address: Any, threshold: Any) -> Any:
    """Return whether one of the four float32 values at `address` is at least `threshold`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector_type = ir.VectorType(ir.FloatType(), 4)
        values = builder.load(
            builder.bitcast(arguments[0], vector_type.as_pointer()), align=4, typ=vector_type
        )
        limits = select_lanes(
            builder, builder.insert_element(vector_type(None), arguments[1], INT(0)), [0] * 4
        )
        lanes = builder.fcmp_ordered(">=", values, limits)
        return call_intrinsic(builder, "llvm.vector.reduce.or.v4i1", ir.IntType(1), lanes)

    return types.boolean(address, types.float32), generate


@intrinsic
def increment_atomically(_: Any, address: Any) -> Any:
    """Add 1 to the int32 at `address` and return its old value. Earlier writes become visible with it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", builder.bitcast(arguments[0], INT.as_pointer()), INT(1), "release")

    return types.int32(address), generate


@intrinsic
def load_atomically(_: Any, address: Any) -> Any:
    """Return the int32 at `address`, with acquire ordering."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(builder.bitcast(arguments[0], INT.as_pointer()), "acquire", 4, typ=INT)

    return types.int32(address), generate


@intrinsic
def yield_processor(_: Any) -> Any:
    """Let another thread run on this core."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _call(builder, "sched_yield", ir.FunctionType(INT, []), [])

    return types.void(), generate


def _call(builder: Any, name: str, function_type: Any, operands: list[Any]) -> Any:
    if not binding.address_of_symbol(name):
        binding.add_symbol(
            name, 1
        )  # numba links its JIT copy, which never runs, before the compiler defines `name`
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), operands)
