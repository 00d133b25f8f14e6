"""How kernels are declared.

A kernel takes C-contiguous arrays that do not overlap, and scalars. It allocates nothing, and its indices are
neither checked nor wrapped around. numba widens integer arithmetic to 64 bits, so hot loops cast after each
step to stay in narrow vector lanes.
"""

from collections.abc import Callable
from typing import Annotated, Any

import numba
import numpy as np

U8_1 = Annotated[np.ndarray, "uint8", 1]
U8_2 = Annotated[np.ndarray, "uint8", 2]
U8_3 = Annotated[np.ndarray, "uint8", 3]
U16_1 = Annotated[np.ndarray, "uint16", 1]
U16_2 = Annotated[np.ndarray, "uint16", 2]
U16_3 = Annotated[np.ndarray, "uint16", 3]
I16_1 = Annotated[np.ndarray, "int16", 1]
I16_2 = Annotated[np.ndarray, "int16", 2]
I16_3 = Annotated[np.ndarray, "int16", 3]
U32_1 = Annotated[np.ndarray, "uint32", 1]
U32_2 = Annotated[np.ndarray, "uint32", 2]
I32_1 = Annotated[np.ndarray, "int32", 1]
I32_2 = Annotated[np.ndarray, "int32", 2]
I32_3 = Annotated[np.ndarray, "int32", 3]
I32_4 = Annotated[np.ndarray, "int32", 4]
I64_1 = Annotated[np.ndarray, "int64", 1]
I64_2 = Annotated[np.ndarray, "int64", 2]
F32_1 = Annotated[np.ndarray, "float32", 1]
F32_2 = Annotated[np.ndarray, "float32", 2]
F32_3 = Annotated[np.ndarray, "float32", 3]
F64_1 = Annotated[np.ndarray, "float64", 1]
F64_2 = Annotated[np.ndarray, "float64", 2]
F64_3 = Annotated[np.ndarray, "float64", 3]

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def inline(function: Callable[..., Any]) -> Any:
    """Declare a helper, which is compiled into each calling kernel for the argument types of the call."""
    return numba.njit(**_OPTIONS)(function)


def view(function: Callable[..., Any]) -> Any:
    """Declare a helper that returns part of an array, which numba allows only if it inlines the helper."""
    return numba.njit(inline="always", **_OPTIONS)(function)


def kernel(function: Callable[..., Any] | None = None, *, fastmath: bool = False) -> Any:
    """Declare an entry point, whose annotations are its signature. `fastmath` lets x86 and ARM differ."""

    def declare(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(fastmath=fastmath, **_OPTIONS)(function)
        dispatcher.is_entry = True
        return dispatcher

    return declare(function) if function else declare
