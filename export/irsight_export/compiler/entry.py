"""Translate one kernel module to LLVM IR whose entry points take NumPy array objects directly.

An entry point reads the array's C structure, which is part of NumPy's stable ABI. Checking and passing an array
then takes nanoseconds, against microseconds in Python.
"""

import inspect
import json
from importlib import import_module
from typing import Any, get_args

import numba
import numpy as np
from llvmlite import binding, ir
from numba.np import arrayobj

from irsight.native.abi import BAD_ARGUMENT, KERNEL_FAILED, PREFIX, SIGNATURE_PREFIX

BYTE, INT, LONG = ir.IntType(8), ir.IntType(32), ir.IntType(64)
POINTER = BYTE.as_pointer()
SCALARS = {int: numba.int64, bool: numba.int64, float: numba.float64}

# Byte offsets in PyArrayObject and PyArray_Descr, the same in NumPy 1 and 2.
OBJECT_TYPE, DATA, RANK, SHAPE, DESCRIPTOR, FLAGS = 8, 16, 24, 32, 56, 64
BYTE_ORDER, TYPE_NUMBER = 26, 28


def _cast_index(context: Any, builder: Any, value_type: Any, index: Any, size: Any) -> Any:
    return context.cast(builder, index, value_type, numba.intp)


# Wrapping negative indices puts a select in every address, which stops loops from being vectorised.
assert hasattr(arrayobj, "fix_integer_index")
arrayobj.fix_integer_index = _cast_index


def _get_numba_type(annotation: Any) -> Any:
    if annotation in SCALARS:
        return SCALARS[annotation]
    _, dtype, rank = get_args(annotation)
    return numba.types.Array(getattr(numba, dtype), rank, "C")


def _load_field(builder: Any, base: Any, offset: int, value_type: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(base, [LONG(offset)]), value_type.as_pointer()))


def _emit_body(module: Any, compiled: Any, name: str) -> Any:
    """Call the kernel from plain pointers, marked as not aliasing so that loops need no overlap tests."""
    context, signature = compiled.target_context, compiled.signature
    parameters = []
    for value_type in signature.args:
        is_array = isinstance(value_type, numba.types.Array)
        parameters += (
            [POINTER] + [LONG] * value_type.ndim if is_array else [context.get_value_type(value_type)]
        )
    function = ir.Function(module, ir.FunctionType(LONG, parameters), f"body_{name}")
    builder = ir.IRBuilder(function.append_basic_block())
    arguments, values = iter(function.args), []
    for value_type in signature.args:
        value = next(arguments)
        if isinstance(value_type, numba.types.Array):
            value.add_attribute("noalias")
            shape = [next(arguments) for _ in range(value_type.ndim)]
            strides = [LONG(value_type.dtype.bitwidth // 8)]
            for size in shape[:0:-1]:
                strides.insert(0, builder.mul(strides[0], size))
            array = context.make_array(value_type)(context, builder)
            data = builder.bitcast(value, array.data.type)
            arrayobj.populate_array(array, data, shape, strides, strides[-1], meminfo=None)
            value = array._getvalue()
        values.append(value)
    callee = context.declare_function(module, compiled.fndesc)
    status, result = context.call_conv.call_function(
        builder, callee, signature.return_type, signature.args, values
    )
    result = result if signature.return_type == numba.int64 else LONG(0)
    builder.ret(builder.select(status.is_error, LONG(KERNEL_FAILED), result))
    return function


def _emit_entry(module: Any, compiled: Any, name: str) -> None:
    """`int64 entry(ndarray_type, arguments...)`: check each array, unpack it, and call the body."""
    numba_types = compiled.signature.args
    parameters = [
        POINTER
        if isinstance(value_type, numba.types.Array)
        else compiled.target_context.get_value_type(value_type)
        for value_type in numba_types
    ]
    function = ir.Function(module, ir.FunctionType(LONG, [POINTER, *parameters]), PREFIX + name)
    builder = ir.IRBuilder(function.append_basic_block())

    def reject_if(index: int, operator: str, left: Any, right: Any) -> None:
        with builder.if_then(builder.icmp_unsigned(operator, left, right), likely=False):
            builder.ret(LONG(BAD_ARGUMENT + index))

    values = []
    for index, (value_type, value) in enumerate(zip(numba_types, function.args[1:], strict=True)):
        if not isinstance(value_type, numba.types.Array):
            values.append(value)
            continue
        reject_if(index, "!=", _load_field(builder, value, OBJECT_TYPE, POINTER), function.args[0])
        reject_if(index, "!=", _load_field(builder, value, RANK, INT), INT(value_type.ndim))
        reject_if(index, "==", builder.and_(_load_field(builder, value, FLAGS, INT), INT(1)), INT(0))
        descriptor = _load_field(builder, value, DESCRIPTOR, POINTER)
        reject_if(
            index,
            "!=",
            _load_field(builder, descriptor, TYPE_NUMBER, INT),
            INT(np.dtype(value_type.dtype.name).num),
        )
        reject_if(index, "==", _load_field(builder, descriptor, BYTE_ORDER, BYTE), BYTE(ord(">")))
        shape = _load_field(builder, value, SHAPE, POINTER)
        values.append(_load_field(builder, value, DATA, POINTER))
        values += [_load_field(builder, shape, 8 * axis, LONG) for axis in range(value_type.ndim)]
    builder.ret(builder.call(_emit_body(module, compiled, name), values))


def _emit_signature(module: Any, name: str, parameters: dict[str, Any]) -> None:
    """Store the parameters' names and types in the library, for the loader."""
    descriptions = {
        key: f"{value_type.ndim}-D {value_type.dtype}"
        if isinstance(value_type, numba.types.Array)
        else str(value_type)
        for key, value_type in parameters.items()
    }
    text = bytearray(json.dumps(descriptions).encode() + b"\0")
    constant = ir.GlobalVariable(module, ir.ArrayType(BYTE, len(text)), SIGNATURE_PREFIX + name)
    constant.global_constant = True
    constant.initializer = ir.Constant(constant.value_type, text)


def generate_portable_ir(kernel_module: str) -> str:
    """Return the unoptimised IR of every entry point in a module of the kernel package."""
    source = import_module(f"irsight_export.kernels.{kernel_module}")
    linked = binding.parse_assembly("")
    for name, dispatcher in vars(source).items():
        if not getattr(dispatcher, "is_entry", False) or dispatcher.__module__ != source.__name__:
            continue
        annotations = inspect.get_annotations(dispatcher.py_func, eval_str=True)
        returns = numba.void if annotations.pop("return") is None else numba.int64
        parameters = {key: _get_numba_type(annotation) for key, annotation in annotations.items()}
        dispatcher.compile(returns(*parameters.values()))
        compiled = dispatcher.overloads[tuple(parameters.values())]
        module = compiled.target_context.create_module(name)
        _emit_entry(module, compiled, name)
        _emit_signature(module, name, parameters)
        kernel_ir = binding.parse_assembly(compiled.library.get_llvm_str())
        kernel_ir.link_in(binding.parse_assembly(str(module)))
        for symbol in (*kernel_ir.functions, *kernel_ir.global_variables):
            if not symbol.is_declaration and not symbol.name.startswith((PREFIX, "llvm.")):
                symbol.linkage = "internal"
        linked.link_in(kernel_ir)
    return str(linked)
