import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import irsight
from irsight.native import kernels
from irsight.native.abi import CHECKED
from irsight.native.loader import get_host_target, resolve_library, select_arm_target, select_x86_target

GREY = np.arange(64, dtype=np.uint8).reshape(8, 8)
HASWELL = {"avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe"}
SKYLAKE_X = HASWELL | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}


@pytest.mark.parametrize("array", [GREY.astype(np.uint16), GREY.ravel(), GREY[:, ::2], GREY.tolist(), None])
def test_a_kernel_rejects_an_array_of_the_wrong_type(array):
    with pytest.raises(TypeError, match="image must be a C-contiguous 2-D uint8"):
        kernels.build_pyramid(array, np.empty(32, np.uint8))


def test_the_checked_library_detects_an_index_out_of_bounds_in_reference_tests():
    if kernels.target != CHECKED:
        pytest.skip("runs with --checked-kernels")
    with pytest.raises(IndexError):
        kernels.compute_sort_keys(np.ones((2, 6), np.float32), np.empty(3, np.int64))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (HASWELL - {"avx2"}, "x86-64-v2"),
        (HASWELL, "x86-64-v3"),
        (SKYLAKE_X | {"avx512_vbmi2"}, "x86-64-v3"),
        (SKYLAKE_X | {"avx512_vnni"}, "x86-64-v4"),
    ],
)
def test_an_x86_processor_gets_only_instructions_that_it_has(flags, expected):
    assert select_x86_target(flags) == expected


@pytest.mark.parametrize(
    ("hwcaps", "expected"),
    [(0x887, "aarch64"), (0x119FFF, "aarch64-dotprod"), (0x119F87, "aarch64-dotprod"), (0x11FFF, "aarch64")],
    ids=["Cortex-A72", "Cortex-A76", "no cryptography", "ARMv8.2 without dot products"],
)
def test_an_arm_processor_gets_only_instructions_that_it_has(hwcaps, expected):
    assert select_arm_target(hwcaps) == expected


def test_an_installed_runtime_needs_no_training_package(tmp_path):
    library = resolve_library(get_host_target())
    package = tmp_path / "irsight"
    shutil.copytree(
        Path(irsight.__file__).parent, package, ignore=shutil.ignore_patterns("*.so", "*.irs", "tmp*")
    )
    script = f"""
import sys
sys.path.insert(0, {str(tmp_path)!r})
sys.modules["irsight_export"] = sys.modules["numba"] = None
import numpy, irsight
print(irsight.__file__, irsight.Pipeline.load("hotspot").process(numpy.zeros((64, 64), "u2")).targets)
"""
    missing = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "the compiled library is missing; install irsight again" in missing.stderr
    shutil.copy(library, package / "native")
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        str(package / "__init__.py"),
        "[]",
    ]


def test_the_runtime_imports_no_training_library_and_starts_no_thread():
    script = """
import os, sys, numpy, irsight
before = len(os.listdir("/proc/self/task"))
irsight.Pipeline.load("sea").process(numpy.zeros((64, 64), "u2"))
print(sorted({"irsight_export", "numba", "llvmlite", "sklearn", "scipy", "onnx", "torch"} & set(sys.modules)))
print(os.environ["ORT_DISABLE_TELEMETRY"], len(os.listdir("/proc/self/task")) - before <= 1)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["[]", "1", "True"]
