"""The dot-product primitive: the only code in the library that depends on the instruction set.

One step multiplies four input bytes, broadcast to every 32-bit lane, by four weights per lane. VNNI and `sdot`
add the products straight to 32-bit sums. The other instruction sets add them to 16-bit accumulators, which
saves the slower widening instructions until `emit_widening`. All of them give the same integers, provided that
the caller widens before a 16-bit lane can overflow.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir

from irsight_export.kernels.convolution.ir_helpers import (
    INT,
    call_intrinsic,
    concatenate_vectors,
    make_opaque,
    select_lanes,
)


class DotProduct(NamedTuple):
    """An instruction set's dot product, and the register tile that suits it."""

    lane_count: int
    """Output channels per vector register."""
    pixel_count: int
    channel_count: int
    """The register tile is `pixel_count` pixels by `channel_count` channels."""
    narrow_pixel_count: int
    """The tile's pixels for a block of eight channels."""
    emit_step: Callable[[Any, Any, Any, Any], Any]
    """(builder, accumulator, inputs, weights) -> accumulator."""
    emit_widening: Callable[[Any, Any, Any], Any] | None = None
    """(builder, 32-bit sums, accumulator) -> sums. None if the accumulator is the sums."""
    shorts_per_lane: int = 0
    """The 16-bit accumulators per output channel."""
    steps_per_load: int = 1
    """Above 1 where the multiplication can select its input from a lane of a register."""
    is_arm: bool = False


def emit_rounding(builder: Any, values: Any, is_arm: bool) -> Any:
    """Convert float32 `values` to int32, rounding half to even, with one instruction per register."""
    count = values.type.count
    if not is_arm:
        return call_intrinsic(
            builder, f"llvm.lrint.v{count}i32.v{count}f32", ir.VectorType(INT, count), values
        )
    quads = (select_lanes(builder, values, range(first, first + 4)) for first in range(0, count, 4))
    name, result_type = "llvm.aarch64.neon.fcvtns.v4i32.v4f32", ir.VectorType(INT, 4)
    return concatenate_vectors(builder, [call_intrinsic(builder, name, result_type, quad) for quad in quads])


def _emit_vnni_step(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}"
    return call_intrinsic(builder, name, sums.type, sums, inputs, weights)


def _emit_sdot_step(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    return call_intrinsic(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, weights, inputs)


def _emit_x86_step(builder: Any, shorts: Any, inputs: Any, weights: Any) -> Any:
    name = "llvm.x86.avx2.pmadd.ub.sw" if shorts.type.count == 16 else "llvm.x86.ssse3.pmadd.ub.sw.128"
    return builder.add(shorts, call_intrinsic(builder, name, shorts.type, inputs, weights))


def _emit_x86_widening(builder: Any, sums: Any, shorts: Any) -> Any:
    name = "llvm.x86.avx2.pmadd.wd" if shorts.type.count == 16 else "llvm.x86.sse2.pmadd.wd"
    return builder.add(sums, call_intrinsic(builder, name, sums.type, shorts, shorts.type(1)))


def _emit_neon_step(builder: Any, shorts: Any, inputs: Any, weights: Any) -> Any:
    inputs = make_opaque(
        builder, inputs, "w"
    )  # a known broadcast is split in halves, which prevents `smlal2`
    return builder.add(
        shorts, builder.mul(builder.sext(inputs, shorts.type), builder.sext(weights, shorts.type))
    )


def _emit_neon_widening(builder: Any, sums: Any, shorts: Any) -> Any:
    halves = select_lanes(builder, shorts, range(8)), select_lanes(builder, shorts, range(8, 16))
    pairs = call_intrinsic(builder, "llvm.aarch64.neon.addp.v8i16", halves[0].type, *halves)
    return builder.add(
        sums, call_intrinsic(builder, "llvm.aarch64.neon.saddlp.v4i32.v8i16", sums.type, pairs)
    )


# Five pixels divide the tensor widths of 160, 320, 640 and 1280 pixel cameras at every stride up to 32.
DOT_PRODUCTS = {
    "ssse3": DotProduct(4, 5, 8, 5, _emit_x86_step, _emit_x86_widening, shorts_per_lane=2),
    "avx2": DotProduct(8, 5, 16, 10, _emit_x86_step, _emit_x86_widening, shorts_per_lane=2),
    "vnni": DotProduct(16, 10, 16, 10, _emit_vnni_step),
    "neon": DotProduct(4, 5, 8, 5, _emit_neon_step, _emit_neon_widening, shorts_per_lane=4, is_arm=True),
    "dotprod": DotProduct(4, 5, 16, 5, _emit_sdot_step, steps_per_load=4, is_arm=True),
}
