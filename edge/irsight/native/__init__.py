"""The compiled library. `kernels.NAME(...)` calls the kernel NAME in `irsight_export/kernels`."""

from irsight.native.loader import Kernels

kernels = Kernels()
