"""Symbol names and error codes that the compiler and the loader share.

Table indices that a kernel shares with its caller are in the sibling `*_abi` modules. The build hash covers
all of them.
"""

PREFIX = "irsight_"
SIGNATURE_PREFIX = PREFIX + "signature_"

KERNEL_FAILED = -(2**62)
BAD_ARGUMENT = KERNEL_FAILED - 1024
"""An entry point returns this plus the index of the argument that it rejects."""

CHECKED = "checked"
"""The target that tests use: this machine's baseline instruction set, with bounds checks."""
