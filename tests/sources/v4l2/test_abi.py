"""The reader's structures and request numbers, checked by a C compiler against `linux/videodev2.h`."""

import ctypes
import subprocess
import sys

import pytest

from irsight.sources.v4l2 import abi


def iterate_members(structure, prefix="", base=0):
    for name, member in structure._fields_:
        if not name.startswith("_"):
            offset = base + getattr(structure, name).offset
            yield prefix + name, offset, ctypes.sizeof(member)
            if hasattr(member, "_fields_"):
                yield from iterate_members(member, f"{prefix}{name}.", offset)


def generate_assertions():
    for name, value in vars(abi).items():
        if name.startswith(("V4L2_", "VIDIOC_")):
            yield f"{name} == {value}u"
        elif name.startswith("v4l2_"):
            yield f"sizeof(struct {name}) == {ctypes.sizeof(value)}"
            for member, offset, size in iterate_members(value):
                yield f"offsetof(struct {name}, {member}) == {offset}"
                yield f"sizeof(((struct {name} *)0)->{member}) == {size}"


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_layouts_and_numbers_match_the_kernel_header(machine, tmp_path):
    pytest.importorskip("ziglang")  # It includes the kernel's headers for every architecture.
    lines = [
        f'_Static_assert({assertion}, "{assertion}");'
        for assertion in [*generate_assertions(), "VIDIOC_DQBUF == 0"]
    ]
    source = tmp_path / "check.c"
    source.write_text("\n".join(["#include <stddef.h>", "#include <linux/videodev2.h>", *lines, ""]))
    compiler = [sys.executable, "-m", "ziglang", "cc", "-target", f"{machine}-linux-gnu"]
    diagnostics = subprocess.run(
        [*compiler, "-c", source], cwd=tmp_path, capture_output=True, text=True
    ).stderr
    errors = [line for line in diagnostics.splitlines() if "error:" in line]
    # Only the last assertion is false, which shows that the compiler checked them all.
    assert len(lines) > 100
    assert len(errors) == 1 and "VIDIOC_DQBUF == 0" in errors[0], diagnostics
