"""The processors that the kernels are compiled for."""

import platform
from typing import NamedTuple

from irsight.native.abi import CHECKED


class Target(NamedTuple):
    """LLVM's description of a processor, and the instruction set that its dot products use."""

    triple: str
    cpu: str
    instruction_set: str
    features: str = ""


_ARM, _X86 = "aarch64-unknown-linux-gnu", "x86_64-unknown-linux-gnu"
TARGETS = {
    # ARMv8.0 runs on every board. It is scheduled for the slowest core, which executes in order.
    "aarch64": Target(_ARM, "cortex-a53", "neon"),
    "aarch64-dotprod": Target(_ARM, "cortex-a76", "dotprod"),
    "x86-64-v2": Target(_X86, "x86-64-v2", "ssse3"),
    "x86-64-v3": Target(_X86, "x86-64-v3", "avx2"),
    "x86-64-v4": Target(_X86, "x86-64-v4", "vnni", "-prefer-256-bit,+avx512vnni"),
}
SHIPPED = tuple(TARGETS)
"""The libraries in a wheel."""
ARM_TARGETS = tuple(name for name, target in TARGETS.items() if target.triple == _ARM)
"""The libraries in a bundle."""
TARGETS[CHECKED] = TARGETS["aarch64" if platform.machine() == "aarch64" else "x86-64-v2"]
