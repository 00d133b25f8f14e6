"""The ahead-of-time compiler: numba kernels in, one plain shared library per target out."""

from irsight_export.compiler.library import build, build_all
from irsight_export.compiler.targets import ARM_TARGETS, SHIPPED, TARGETS

__all__ = ["ARM_TARGETS", "SHIPPED", "TARGETS", "build", "build_all"]
