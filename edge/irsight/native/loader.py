"""Select the library that suits this processor, and bind its entry points on first use."""

import ctypes
import json
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from irsight.core.errors import InputError
from irsight.native.abi import BAD_ARGUMENT, KERNEL_FAILED, PREFIX, SIGNATURE_PREFIX
from irsight.native.library_path import resolve_library

__all__ = ["Kernels", "get_host_target", "resolve_library"]

_V3_FLAGS = {"avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe"}
# The x86-64-v4 library also uses VNNI, so an AVX-512 processor without it loads x86-64-v3.
_V4_FLAGS = _V3_FLAGS | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512_vnni"}
_AT_HWCAP = 16
# The extensions of a Cortex-A76 that the compiler may use: CRC32, ATOMICS, FPHP, ASIMDHP, ASIMDRDM, LRCPC, ASIMDDP.
_DOTPROD_HWCAPS = sum(1 << bit for bit in (7, 8, 9, 10, 12, 15, 20))
_SCALARS: dict[str, Any] = {"int64": ctypes.c_int64, "float64": ctypes.c_double}


def select_x86_target(flags: set[str]) -> str:
    """Return the fastest target that a processor with these `/proc/cpuinfo` flags can run."""
    return "x86-64-v4" if flags >= _V4_FLAGS else "x86-64-v3" if flags >= _V3_FLAGS else "x86-64-v2"


def select_arm_target(hwcaps: int) -> str:
    """Return the fastest target that a processor with these `AT_HWCAP` bits can run."""
    return "aarch64-dotprod" if hwcaps & _DOTPROD_HWCAPS == _DOTPROD_HWCAPS else "aarch64"


def get_host_target() -> str:
    """Return the name of the fastest target that this processor can run."""
    machine = os.uname().machine if sys.platform == "linux" else sys.platform
    # The entry points depend on the object layout of 64-bit CPython with the GIL.
    if machine not in ("aarch64", "x86_64") or object.__basicsize__ != 16:
        raise InputError(
            f"this Python ({machine}) cannot load irsight's library; "
            "use a standard 64-bit Python on Linux, on x86-64 or aarch64"
        )
    if machine == "aarch64":
        return select_arm_target(ctypes.CDLL(None).getauxval(ctypes.c_ulong(_AT_HWCAP)))
    with open("/proc/cpuinfo") as lines:
        return select_x86_target(set(next(line for line in lines if line.startswith("flags")).split()))


class Kernels:
    """The library's entry points, as attributes. Calls release the GIL."""

    def __init__(self, target: str | None = None) -> None:
        self.target = target
        self._library: ctypes.CDLL | None = None
        self._load_lock = threading.Lock()

    def __getattr__(self, name: str) -> Callable[..., int]:
        if name.startswith("_"):
            raise AttributeError(name)
        with self._load_lock:
            if self._library is None:
                self._library = ctypes.CDLL(str(resolve_library(self.target or get_host_target())))
        entry = self._library[PREFIX + name]
        text = ctypes.c_char.in_dll(self._library, SIGNATURE_PREFIX + name)
        parameters = list(json.loads(ctypes.string_at(ctypes.addressof(text))).items())
        entry.argtypes = [ctypes.py_object, *(_SCALARS.get(kind, ctypes.py_object) for _, kind in parameters)]
        entry.restype = ctypes.c_int64
        array_type = np.ndarray

        def call(*arguments: Any) -> int:
            result = entry(array_type, *arguments)
            if result > KERNEL_FAILED:
                return result
            if result == KERNEL_FAILED:
                raise IndexError(f"kernel {name} failed: an index was out of bounds")
            parameter, kind = parameters[result - BAD_ARGUMENT]
            raise TypeError(f"kernel {name}: {parameter} must be a C-contiguous {kind} array")

        setattr(self, name, call)
        return call
