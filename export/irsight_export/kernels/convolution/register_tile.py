"""Emit the innermost convolution loop: a tile of pixels by channels whose accumulators stay in registers.

numba cannot express vector registers, so this loop is written with llvmlite, once for all instruction sets.
`intrinsics.convolve_row` calls the emitted functions from the numba kernels.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

from llvmlite import ir

from irsight.native import convolution_abi as abi
from irsight_export.kernels.convolution.dot_product import DOT_PRODUCTS, DotProduct, emit_rounding
from irsight_export.kernels.convolution.ir_helpers import (
    BYTE,
    FLOAT,
    INT,
    LONG,
    POINTER,
    SHORT,
    call_intrinsic,
    concatenate_vectors,
    emit_loop,
    load_unaligned,
    make_opaque,
    offset_pointer,
    select_lanes,
)

ROW_FUNCTION_TYPE = ir.FunctionType(ir.VoidType(), [POINTER] * 4 + [LONG] * 4)
NARROW_QUERY = "has_16_bit_accumulators"
_VALUES_PER_PACK = 32
"""Results are narrowed to bytes in groups of this size, which fill whole registers on every target."""


def get_row_function_name(block_width: int, is_output: bool) -> str:
    """Return the symbol of the function for a block width, with float32 or 7-bit results."""
    return f"convolve_row_{block_width}_{'float' if is_output else 'byte'}"


def emit_target_ir(instruction_set: str) -> str:
    """Return the IR of the row functions. The compiler links it into the kernels that import this module."""
    module, dot_product = ir.Module(), DOT_PRODUCTS[instruction_set]
    for block_width in (abi.WIDE_BLOCK, abi.NARROW_BLOCK):
        for is_output in (False, True):
            function = ir.Function(module, ROW_FUNCTION_TYPE, get_row_function_name(block_width, is_output))
            function.attributes.add("noinline")  # the tile needs every register
            function.attributes.add("nounwind")
            _RowEmitter(function, dot_product, block_width, is_output).emit_row()
    query = ir.Function(module, ir.FunctionType(LONG, []), NARROW_QUERY)
    ir.IRBuilder(query.append_basic_block()).ret(LONG(int(dot_product.emit_widening is not None)))
    return str(module)


class _RowEmitter:
    """Emits a function that computes one block of channels for a run of pixels in one row."""

    def __init__(self, function: Any, dot_product: DotProduct, block_width: int, is_output: bool) -> None:
        self.builder = builder = ir.IRBuilder(function.append_basic_block())
        self.source, self.target, self.block, self.segments = function.args[:4]
        self.segment_count, self.width, self.source_step, self.target_step = function.args[4:]
        self.dot_product, self.block_width, self.is_output = dot_product, block_width, is_output
        self.lane_count = min(dot_product.lane_count, block_width)
        self.channel_count = min(dot_product.channel_count, block_width)
        is_narrow = block_width == abi.NARROW_BLOCK
        self.pixels = range(dot_product.narrow_pixel_count if is_narrow else dot_product.pixel_count)
        self.vectors = range(self.channel_count // self.lane_count)
        self.keys = list(product(self.pixels, self.vectors))
        self.sum_type = self.accumulator_type = ir.VectorType(INT, self.lane_count)
        if dot_product.emit_widening:
            self.accumulator_type = ir.VectorType(SHORT, self.lane_count * dot_product.shorts_per_lane)
        self.accumulators = {key: builder.alloca(self.accumulator_type) for key in self.keys}
        # The 32-bit sums of 16-bit accumulators stay in memory. `current_sums` points to `biases` until the
        # first widening, and to `partial_sums` after it, so that no tile has to initialise them.
        self.biases, self.partial_sums = (builder.alloca(self.sum_type, len(self.keys)) for _ in range(2))
        self.current_sums = builder.alloca(self.biases.type)
        self.weight_cursor = builder.alloca(POINTER)
        self.source_cursors = [builder.alloca(POINTER) for _ in self.pixels]

    def emit_row(self) -> None:
        """The last tile moves back to end at the last pixel. In a short run, tile pixels repeat the last one."""
        builder = self.builder
        last_pixel = builder.sub(self.width, LONG(1))
        pixels = [self._emit_min(LONG(pixel), last_pixel) for pixel in self.pixels]
        sources = [
            offset_pointer(builder, self.source, builder.mul(pixel, self.source_step)) for pixel in pixels
        ]
        targets = [
            offset_pointer(builder, self.target, builder.mul(pixel, self.target_step)) for pixel in pixels
        ]
        sources = [make_opaque(builder, source) for source in sources]
        last_start = builder.sub(last_pixel, pixels[-1])
        for channel in range(0, self.block_width, self.channel_count):
            for index, (_, vector) in enumerate(self.keys):
                bias = load_unaligned(
                    builder, self.block, 4 * (channel + vector * self.lane_count), self.sum_type
                )
                builder.store(bias, builder.gep(self.biases, [INT(index)]))
            with emit_loop(builder, LONG(0), self.width, len(pixels)) as start:
                x = self._emit_min(start, last_start)
                sums = self._emit_sums(sources, builder.mul(x, self.source_step), channel)
                offset = builder.mul(x, self.target_step)
                self._emit_results(
                    sums, [offset_pointer(builder, target, offset) for target in targets], channel
                )
        builder.ret_void()

    def _emit_sums(self, sources: list[Any], tile_offset: Any, channel: int) -> list[Any]:
        """Return the 32-bit sums of one register tile, in the order of `keys`."""
        builder, dot_product = self.builder, self.dot_product
        builder.store(self.biases, self.current_sums)
        self._reset_accumulators()
        weights_offset = abi.PARAMETER_BYTES * self.block_width + abi.STEP_BYTES * channel
        builder.store(offset_pointer(builder, self.block, weights_offset), self.weight_cursor)
        segment_bytes = 8 * abi.SEGMENT_COLUMNS
        with emit_loop(
            builder, LONG(0), builder.mul(self.segment_count, LONG(segment_bytes)), segment_bytes
        ) as offset:
            segment = offset_pointer(builder, self.segments, offset)
            start, end, widen = (
                load_unaligned(builder, segment, 8 * column, LONG)
                for column in (abi.START, abi.END, abi.WIDEN)
            )
            self._emit_segment(sources, builder.add(start, tile_offset), builder.add(end, tile_offset))
            if dot_product.emit_widening:
                with builder.if_then(builder.icmp_signed("!=", widen, LONG(0))):
                    for index, sums in enumerate(self._emit_widening()):
                        builder.store(sums, builder.gep(self.partial_sums, [INT(index)]))
                    builder.store(self.partial_sums, self.current_sums)
                    self._reset_accumulators()
        if dot_product.emit_widening:
            return list(self._emit_widening())
        return [builder.load(self.accumulators[key]) for key in self.keys]

    def _reset_accumulators(self) -> None:
        builder = self.builder
        for index, key in enumerate(self.keys):
            if self.dot_product.emit_widening:
                builder.store(self.accumulator_type(0), self.accumulators[key])
            else:
                builder.store(builder.load(builder.gep(self.biases, [INT(index)])), self.accumulators[key])

    def _emit_widening(self) -> Iterator[Any]:
        builder, emit_widening = self.builder, self.dot_product.emit_widening
        assert emit_widening is not None
        current_sums = builder.load(self.current_sums)
        for index, key in enumerate(self.keys):
            sums = builder.load(builder.gep(current_sums, [INT(index)]))
            yield emit_widening(builder, sums, builder.load(self.accumulators[key]))

    def _emit_segment(self, sources: list[Any], start: Any, end: Any) -> None:
        builder, steps_per_load = self.builder, self.dot_product.steps_per_load
        if steps_per_load == 1:
            self._emit_steps(sources, start, end, 1)
            return
        remainder = builder.urem(builder.sub(end, start), LONG(abi.STEP_BYTES * steps_per_load))
        with builder.if_else(builder.icmp_signed("==", remainder, LONG(0))) as branches:
            for branch, step_count in zip(branches, (steps_per_load, 1), strict=True):
                with branch:
                    self._emit_steps(sources, start, end, step_count)

    def _emit_steps(self, sources: list[Any], start: Any, end: Any, steps_per_load: int) -> None:
        builder, dot_product = self.builder, self.dot_product
        vector_type = ir.VectorType(BYTE, abi.STEP_BYTES * self.lane_count)
        word_type = ir.VectorType(INT, steps_per_load)
        # ARM's broadcasting load has no indexed form, but it can increment its own pointer.
        increments_pointers = dot_product.is_arm and steps_per_load == 1
        if increments_pointers:
            for source, cursor in zip(sources, self.source_cursors, strict=True):
                builder.store(offset_pointer(builder, source, start), cursor)
        with emit_loop(builder, start, end, abi.STEP_BYTES * steps_per_load) as offset:
            if increments_pointers:
                pointers = [self._advance(cursor, abi.STEP_BYTES) for cursor in self.source_cursors]
            else:
                pointers = [offset_pointer(builder, source, offset) for source in sources]
            words = [load_unaligned(builder, pointer, 0, word_type) for pointer in pointers]
            step_bytes = abi.STEP_BYTES * self.block_width
            weight_pointer = self._advance(self.weight_cursor, steps_per_load * step_bytes)
            for step in range(steps_per_load):
                offsets = (step * step_bytes + index * vector_type.count for index in self.vectors)
                weights = [load_unaligned(builder, weight_pointer, at, vector_type) for at in offsets]
                inputs = [select_lanes(builder, word, [step] * self.lane_count) for word in words]
                for (pixel, vector), accumulator in self.accumulators.items():
                    operands = builder.bitcast(inputs[pixel], vector_type), weights[vector]
                    builder.store(
                        dot_product.emit_step(builder, builder.load(accumulator), *operands), accumulator
                    )

    def _advance(self, cursor: Any, byte_count: int) -> Any:
        """Return the pointer in the variable `cursor`, and move the variable on by `byte_count`."""
        pointer = self.builder.load(cursor)
        self.builder.store(
            make_opaque(self.builder, offset_pointer(self.builder, pointer, byte_count)), cursor
        )
        return pointer

    def _emit_results(self, sums: list[Any], targets: list[Any], channel: int) -> None:
        builder, vector_count = self.builder, len(self.vectors)
        float_type = ir.VectorType(FLOAT, self.channel_count)
        multipliers = load_unaligned(builder, self.block, 4 * (self.block_width + channel), float_type)
        values = []
        for first in range(0, len(sums), vector_count):
            pixel_sums = concatenate_vectors(builder, sums[first : first + vector_count])
            values.append(builder.fmul(builder.sitofp(pixel_sums, float_type), multipliers))
        if not self.is_output:
            values = self._emit_activation(values)
        for target, value in zip(targets, values, strict=True):
            address = offset_pointer(builder, target, channel * (4 if self.is_output else 1))
            builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)

    def _emit_activation(self, values: list[Any]) -> list[Any]:
        """Round half to even and saturate to 0..127, as a sequence that maps to packing instructions."""
        builder, count = self.builder, self.channel_count
        group_size, size = _VALUES_PER_PACK // count, _VALUES_PER_PACK
        results = []
        for first in range(0, len(values), group_size):
            group = values[first : first + group_size]
            rounded = [emit_rounding(builder, value, self.dot_product.is_arm) for value in group]
            packed = concatenate_vectors(builder, rounded + rounded[-1:] * (group_size - len(group)))
            for narrower in (SHORT, BYTE):
                limit, suffix = 1 << (narrower.width - 1), f"v{size}i{2 * narrower.width}"
                packed = call_intrinsic(
                    builder, f"llvm.smin.{suffix}", packed.type, packed, packed.type(limit - 1)
                )
                packed = call_intrinsic(
                    builder, f"llvm.smax.{suffix}", packed.type, packed, packed.type(-limit)
                )
                packed = builder.trunc(packed, ir.VectorType(narrower, size))
            packed = call_intrinsic(builder, f"llvm.smax.v{size}i8", packed.type, packed, packed.type(0))
            results += [
                select_lanes(builder, packed, range(i * count, (i + 1) * count)) for i in range(len(group))
            ]
        return results

    def _emit_min(self, left: Any, right: Any) -> Any:
        return call_intrinsic(self.builder, "llvm.smin.i64", LONG, left, right)
