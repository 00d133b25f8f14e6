"""Compile the kernels, or print one kernel module's assembly."""

import argparse

from irsight_export.compiler.cache import list_kernel_modules
from irsight_export.compiler.library import build_all, read_assembly
from irsight_export.compiler.targets import SHIPPED, TARGETS

parser = argparse.ArgumentParser(prog="python -m irsight_export.compiler", description=__doc__)
parser.add_argument(
    "--assembly",
    metavar="MODULE",
    choices=list_kernel_modules(),
    help="a module of irsight_export.kernels, such as convolution.network",
)
parser.add_argument("--target", choices=TARGETS, help="default: all; with --assembly, aarch64")
arguments = parser.parse_args()
if arguments.assembly:
    print(read_assembly(arguments.assembly, arguments.target or "aarch64"))
else:
    print(*build_all([arguments.target] if arguments.target else SHIPPED), sep="\n")
