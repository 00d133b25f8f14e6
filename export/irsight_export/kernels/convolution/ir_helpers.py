"""Small llvmlite building blocks for the convolution's register tile."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

BYTE, SHORT, INT, LONG = (ir.IntType(width) for width in (8, 16, 32, 64))
FLOAT, POINTER = ir.FloatType(), BYTE.as_pointer()


def call_intrinsic(builder: Any, name: str, result_type: Any, *operands: Any) -> Any:
    """Emit a call of the LLVM intrinsic `name`."""
    signature = ir.FunctionType(result_type, [operand.type for operand in operands])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, operands)


def select_lanes(builder: Any, vector: Any, indices: Sequence[int], second: Any = None) -> Any:
    """Emit a shuffle that takes `indices` from the concatenation of `vector` and `second`."""
    mask = ir.Constant(ir.VectorType(INT, len(indices)), list(indices))
    return builder.shuffle_vector(vector, vector if second is None else second, mask)


def concatenate_vectors(builder: Any, vectors: list[Any]) -> Any:
    """Emit the concatenation of `vectors`, whose count is a power of two."""
    while len(vectors) > 1:
        indices = range(2 * vectors[0].type.count)
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [select_lanes(builder, low, indices, high) for low, high in pairs]
    return vectors[0]


def offset_pointer(builder: Any, pointer: Any, byte_count: Any) -> Any:
    """Emit `pointer + byte_count`, for an int or an IR value."""
    return builder.gep(pointer, [LONG(byte_count) if isinstance(byte_count, int) else byte_count])


def load_unaligned(builder: Any, pointer: Any, byte_offset: Any, value_type: Any) -> Any:
    """Emit a load of `value_type` from `pointer + byte_offset`."""
    address = builder.bitcast(offset_pointer(builder, pointer, byte_offset), value_type.as_pointer())
    return builder.load(address, align=1, typ=value_type)


def make_opaque(builder: Any, value: Any, register_class: str = "r") -> Any:
    """Return `value` through an empty assembly statement, so that LLVM cannot rewrite its arithmetic.

    Left alone, LLVM's strength reduction adds an address calculation per pixel to the innermost loop.
    """
    statement = ir.InlineAsm(ir.FunctionType(value.type, [value.type]), "", f"={register_class},0")
    return builder.call(statement, [value], attrs=("readnone", "nounwind"))


@contextmanager
def emit_loop(builder: Any, start: Any, stop: Any, step: int) -> Iterator[Any]:
    """Emit a loop that runs at least once. Its index is opaque, so it is neither unrolled nor rewritten."""
    entry, body, end = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(LONG)
    yield index
    next_index = make_opaque(builder, builder.add(index, LONG(step)))
    index.add_incoming(start, entry)
    index.add_incoming(next_index, builder.block)
    builder.cbranch(builder.icmp_signed("<", next_index, stop), body, end)
    builder.position_at_end(end)
